/* Loads each collection of the global heap when a reference first leads to it. */
#include "io/hdf5/global_heap.h"

static const char part[] = "heap of strings";

/* A collection's header and an object's are alike: 8 bytes, and then a padded size. */
enum { HEADER_BYTES = 16, INDEX_OF_FREE_SPACE = 0 };

typedef struct {
    h5_cursor bytes;
    const uint8_t *reference; /* The one that has named it, if any has. */
} heap_object;

static berth_status index_objects(h5_reader *self, h5_cursor collection, h5_map *objects) {
    while (collection.left >= HEADER_BYTES) {
        h5_cursor header = take_bytes(&collection, HEADER_BYTES);
        uint64_t index = take_number(&header, 2);
        if (index == INDEX_OF_FREE_SPACE) {
            break;
        }
        skip_bytes(&header, 6);
        uint64_t size = bt_h5_take_length(self, &header);
        heap_object *object = bt_region_alloc(&self->arena, 1, sizeof *object);
        if (object == NULL) {
            return FAIL_ALLOCATION(self);
        }
        object->bytes = take_bytes(&collection, size);
        REQUIRE(self, !collection.overrun, part);
        skip_bytes(&collection, padded(size) - size);
        TRY(bt_h5_add_unique(self, part, objects, range_key(index, 1), object));
    }
    return BERTH_OK;
}

/* Gives a collection's objects by their indices. */
static berth_status load_collection(h5_reader *self, uint64_t address, h5_map **objects) {
    REQUIRE(self, address < self->end, part);
    const h5_entry *known = bt_h5_map_find(&self->collections, range_key(address, 1));
    if (known != NULL) {
        *objects = known->value;
        return BERTH_OK;
    }
    h5_prefix prefix;
    TRY(bt_h5_peek(self, address, &prefix));
    REQUIRE(self, take_signature(&prefix.fields, "GCOL") && take_number(&prefix.fields, 1) == 1,
            part);
    skip_bytes(&prefix.fields, 3);
    h5_cursor collection;
    TRY(bt_h5_load(self, part, address, bt_h5_take_length(self, &prefix.fields), &collection));
    skip_bytes(&collection, HEADER_BYTES);
    *objects = bt_region_alloc(&self->arena, 1, sizeof **objects);
    TRY(*objects == NULL ? FAIL_ALLOCATION(self) : index_objects(self, collection, *objects));
    return bt_h5_add_unique(self, part, &self->collections, range_key(address, 1), *objects);
}

berth_status bt_h5_follow_reference(h5_reader *self, h5_cursor reference, h5_cursor *string) {
    const uint8_t *place = reference.next;
    uint64_t length = take_number(&reference, 4);
    uint64_t address = bt_h5_take_address(self, &reference);
    uint64_t index = take_number(&reference, 4);
    REQUIRE(self, !reference.overrun && reference.left == 0, part);
    if (length == 0) {
        *string = reference;
        return BERTH_OK;
    }
    h5_map *objects = NULL;
    TRY(load_collection(self, address, &objects));
    const h5_entry *found = bt_h5_map_find(objects, range_key(index, 1));
    REQUIRE(self, found != NULL, part);
    heap_object *object = found->value;
    REQUIRE(self, object->bytes.left == length, part);
    REQUIRE(self, object->reference == NULL || object->reference == place, part);
    object->reference = place;
    *string = object->bytes;
    return BERTH_OK;
}
