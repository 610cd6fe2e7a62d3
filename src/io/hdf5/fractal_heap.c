/* Loads a fractal heap whole. Its blocks form a table, whose rows double in size from the third on.
 * A block that is too large to hold objects directly is a smaller table of the same kind. */
#include "io/hdf5/fractal_heap.h"

#include "io/hdf5/btree.h"
#include "io/hdf5/checksum.h"

static const char part[] = "fractal heap";

enum { BLOCKS_HAVE_CHECKSUMS = 0x02, ID_OF_MANAGED = 0x00, ID_OF_HUGE = 0x10, TREE_OF_HUGE = 1 };

typedef struct {
    h5_fractal_heap *heap;
    bool has_checksums;
    uint64_t width;
    uint64_t first_size;
    uint64_t max_direct_size;
} table;

/* The checksum is within the block, and counts itself as zeros. */
static bool take_block_checksum(h5_cursor block, h5_cursor *fields) {
    h5_cursor field = take_bytes(fields, CHECKSUM_BYTES);
    uint8_t *place = (uint8_t *)field.next;
    size_t size = field.left;
    uint64_t stored = take_number(&field, CHECKSUM_BYTES);
    memset(place, 0, size);
    return stored == bt_h5_lookup3(block.next, block.left);
}

static berth_status load_direct_block(h5_reader *self, const table *shape, uint64_t address,
                                      uint64_t size) {
    h5_cursor block;
    TRY(bt_h5_load(self, part, address, size, &block));
    h5_cursor fields = block;
    REQUIRE(self, take_signature(&fields, "FHDB") && take_number(&fields, 1) == 0, part);
    skip_bytes(&fields, self->address_size); /* Of the heap. */
    uint64_t offset = take_number(&fields, shape->heap->offset_size);
    REQUIRE(self, (!shape->has_checksums || take_block_checksum(block, &fields)) && !fields.overrun,
            part);
    return bt_h5_add_unique(self, part, &shape->heap->blocks, range_key(offset, size),
                            (void *)block.next);
}

static berth_status load_indirect_block(h5_reader *self, const table *shape, uint64_t address,
                                        uint64_t rows) {
    REQUIRE(self, rows + floor_log2(shape->first_size) < 64, part);
    size_t prefix_size = self->address_size + shape->heap->offset_size;
    h5_cursor fields;
    TRY(bt_h5_load_sealed(self, part, "FHIB", address,
                          prefix_size + rows * shape->width * self->address_size, &fields));
    skip_bytes(&fields, prefix_size);
    for (uint64_t i = 0; i < rows * shape->width; i++) {
        uint64_t row = i / shape->width;
        uint64_t size = shape->first_size << (row == 0 ? 0 : row - 1);
        uint64_t child = bt_h5_take_address(self, &fields);
        if (child != UNDEFINED_ADDRESS && size <= shape->max_direct_size) {
            TRY(load_direct_block(self, shape, child, size));
        } else if (child != UNDEFINED_ADDRESS) {
            REQUIRE(self, row > floor_log2(shape->width), part);
            TRY(load_indirect_block(self, shape, child, row - floor_log2(shape->width)));
        }
    }
    return BERTH_OK;
}

static berth_status load_huge_object(h5_reader *self, h5_cursor record, void *user) {
    h5_fractal_heap *heap = user;
    uint64_t address = bt_h5_take_address(self, &record);
    uint64_t size = bt_h5_take_length(self, &record);
    uint64_t number = bt_h5_take_length(self, &record);
    REQUIRE(self, !record.overrun, part);
    h5_cursor *object = bt_region_alloc(&self->arena, 1, sizeof *object);
    TRY(object == NULL ? FAIL_ALLOCATION(self) : bt_h5_load(self, part, address, size, object));
    return bt_h5_add_unique(self, part, &heap->huge, range_key(number, 1), object);
}

/* `fields` are those of the header from the table's width on. */
static berth_status load_table(h5_reader *self, table *shape, uint64_t max_object_size,
                               h5_cursor fields) {
    shape->width = take_number(&fields, 2);
    shape->first_size = bt_h5_take_length(self, &fields);
    shape->max_direct_size = bt_h5_take_length(self, &fields);
    uint64_t offset_bits = take_number(&fields, 2);
    skip_bytes(&fields, 2); /* The rows that the root began with. */
    uint64_t root = bt_h5_take_address(self, &fields);
    uint64_t rows = take_number(&fields, 2);
    REQUIRE(self, offset_bits <= 64, part);
    size_t by_block = (floor_log2(shape->max_direct_size) + 7) / 8;
    size_t by_object = bytes_for(max_object_size);
    shape->heap->offset_size = (offset_bits + 7) / 8;
    shape->heap->length_size = by_block < by_object ? by_block : by_object;
    if (root == UNDEFINED_ADDRESS) {
        return BERTH_OK;
    }
    return rows == 0 ? load_direct_block(self, shape, root, shape->first_size)
                     : load_indirect_block(self, shape, root, rows);
}

berth_status bt_h5_load_fractal_heap(h5_reader *self, uint64_t address, h5_fractal_heap *heap) {
    h5_prefix prefix; /* Filters would make the header longer. */
    TRY(bt_h5_peek(self, address, &prefix));
    REQUIRE(self, take_signature(&prefix.fields, "FRHP"), part);
    skip_bytes(&prefix.fields, 1);
    *heap = (h5_fractal_heap){take_number(&prefix.fields, 2)};
    if (take_number(&prefix.fields, 2) != 0) {
        return REFUSED(self, "has compressed links");
    }
    h5_cursor fields;
    TRY(bt_h5_load_sealed(self, part, "FRHP", address,
                          17 + 3 * self->address_size + 12 * self->length_size, &fields));
    skip_bytes(&fields, 4);
    table shape = {heap, (take_number(&fields, 1) & BLOCKS_HAVE_CHECKSUMS) != 0};
    uint64_t max_object_size = take_number(&fields, 4);
    skip_bytes(&fields, self->length_size); /* The next huge object's number. */
    uint64_t huge_tree = bt_h5_take_address(self, &fields);
    skip_bytes(&fields, self->address_size + 9 * self->length_size); /* Free space and counts. */
    TRY(load_table(self, &shape, max_object_size, fields));
    return huge_tree == UNDEFINED_ADDRESS
               ? BERTH_OK
               : bt_h5_walk_new_tree(self, huge_tree,
                                     (h5_walk){TREE_OF_HUGE, load_huge_object, heap});
}

static berth_status take_managed(h5_reader *self, h5_fractal_heap *heap, h5_cursor id,
                                 h5_cursor *object) {
    uint64_t offset = take_number(&id, heap->offset_size);
    uint64_t size = take_number(&id, heap->length_size);
    TRY(bt_h5_add_unique(self, part, &heap->taken, range_key(offset, size), NULL));
    const h5_entry *found = bt_h5_map_find(&heap->blocks, range_key(offset, 1));
    REQUIRE(self, found != NULL, part);
    h5_cursor block = {found->value, found->key.size};
    skip_bytes(&block, offset - found->key.start);
    *object = take_bytes(&block, size);
    return object->overrun ? BAD(self, part) : BERTH_OK;
}

static berth_status take_huge(h5_reader *self, h5_fractal_heap *heap, h5_cursor id,
                              h5_cursor *object) {
    REQUIRE(self, id.left < sizeof(uint64_t), part);
    h5_entry *found = bt_h5_map_find(&heap->huge, range_key(take_number(&id, id.left), 1));
    REQUIRE(self, found != NULL && found->value != NULL, part);
    *object = *(h5_cursor *)found->value;
    found->value = NULL;
    return BERTH_OK;
}

/* An ID could also be a tiny object itself, but no link or attribute is so small. */
berth_status bt_h5_find_heap_object(h5_reader *self, h5_fractal_heap *heap, h5_cursor id,
                                    h5_cursor *object) {
    uint64_t kind = take_number(&id, 1);
    REQUIRE(self, !id.overrun && (kind == ID_OF_MANAGED || kind == ID_OF_HUGE), part);
    return kind == ID_OF_HUGE ? take_huge(self, heap, id, object)
                              : take_managed(self, heap, id, object);
}
