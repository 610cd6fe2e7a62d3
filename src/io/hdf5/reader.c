/* Reads a file's tree of objects into memory, and finds arrays and attributes in it. */
#include "io/hdf5/reader.h"

#include <stdio.h>
#include <stdlib.h>

#include "io/hdf5/dataset.h"
#include "io/hdf5/global_heap.h"
#include "io/hdf5/members.h"
#include "io/hdf5/superblock.h"

typedef struct h5_object {
    h5_dataset *dataset; /* NULL for a group. */
    h5_map links;
    h5_map attributes;
    int depth;
    char path[];
} h5_object;

typedef struct {
    h5_reader *reader;
    const h5_object *group;
} descent;

static berth_status read_object(h5_reader *self, uint64_t address, h5_object *object);

static berth_status follow_link(h5_entry *entry, void *user) {
    h5_reader *self = ((descent *)user)->reader;
    const h5_object *group = ((descent *)user)->group;
    h5_link *link = entry->value;
    size_t start = group->depth == 0 ? 0 : strlen(group->path) + 1;
    link->object =
        bt_region_alloc(&self->arena, 1, sizeof *link->object + start + entry->key.size + 1);
    if (link->object == NULL) {
        return FAIL_ALLOCATION(self);
    }
    link->object->depth = group->depth + 1;
    snprintf(link->object->path, start + 1, "%s/", group->path);
    memcpy(link->object->path + start, entry->key.name, entry->key.size);
    self->subject = link->object->path;
    if (link->kind != LINK_HARD) {
        return REFUSED(self, "is %s link", link->kind == LINK_SOFT ? "a soft" : "an external");
    }
    if (link->object->depth > MAX_HDF5_DEPTH || start + entry->key.size >= MAX_HDF5_PATH_BYTES) {
        return REFUSED(self, "is nested too deeply or has too long a name");
    }
    REQUIRE(self, link->address < self->end, "address");
    const h5_entry *known = bt_h5_map_find(&self->objects, range_key(link->address, 1));
    if (known != NULL) {
        return REFUSED(self, "is a second link to /%.200s", ((h5_object *)known->value)->path);
    }
    return read_object(self, link->address, link->object);
}

static berth_status read_object(h5_reader *self, uint64_t address, h5_object *object) {
    h5_message *messages = NULL;
    TRY(bt_h5_read_header(self, address, &messages));
    TRY(bt_h5_add_unique(self, "object header", &self->objects, range_key(address, 1), object));
    if (bt_h5_find_message(messages, MESSAGE_SYMBOL_TABLE, NULL) ||
        bt_h5_find_message(messages, MESSAGE_LINK_INFO, NULL)) {
        TRY(bt_h5_read_attributes(self, messages, &object->attributes));
        TRY(bt_h5_read_links(self, messages, &object->links));
        return bt_h5_map_visit(&object->links, follow_link, &(descent){self, object});
    }
    REQUIRE(self, object->depth > 0, "object header");
    if (bt_h5_find_message(messages, MESSAGE_DATATYPE, NULL) &&
        !bt_h5_find_message(messages, MESSAGE_DATASPACE, NULL) &&
        !bt_h5_find_message(messages, MESSAGE_LAYOUT, NULL)) {
        return REFUSED_SHARING(self);
    }
    object->dataset = bt_region_alloc(&self->arena, 1, sizeof *object->dataset);
    return object->dataset == NULL ? FAIL_ALLOCATION(self)
                                   : bt_h5_describe_dataset(self, messages, object->dataset);
}

berth_status bt_h5_open(berth_context *context, const char *path, storage *bytes,
                        h5_reader **reader) {
    h5_reader blank = {context, path, bytes, .subject = "it"};
    h5_reader *self = *reader = malloc(sizeof *self);
    if (self == NULL) {
        return FAIL_ALLOCATION(&blank);
    }
    *self = blank;
    uint64_t root = 0;
    TRY(bt_h5_read_superblock(self, &root));
    if (__builtin_mul_overflow(self->end, MAX_INFLATION, &self->array_allowance)) {
        self->array_allowance = UINT64_MAX;
    }
    self->subject = "";
    self->root = bt_region_alloc(&self->arena, 1, sizeof *self->root + 1);
    return self->root == NULL ? FAIL_ALLOCATION(self) : read_object(self, root, self->root);
}

void bt_h5_close(h5_reader *self) {
    if (self != NULL) {
        bt_region_free(&self->arena);
        free(self);
    }
}

typedef struct {
    h5_array_visitor visit;
    void *user;
} listing;

static berth_status list_link(h5_entry *entry, void *user) {
    const listing *list = user;
    const h5_object *object = ((h5_link *)entry->value)->object;
    return object->dataset == NULL
               ? bt_h5_map_visit(&object->links, list_link, user)
               : list->visit(object->path, object->dataset->elements.shape, list->user);
}

berth_status bt_h5_list_arrays(const h5_reader *self, h5_array_visitor visit, void *user) {
    return bt_h5_map_visit(&self->root->links, list_link, &(listing){visit, user});
}

/* Makes the object at a path the one in hand, or gives NULL. */
static const h5_object *find_object(h5_reader *self, const char *path) {
    const h5_object *object = self->root;
    for (h5_key name; take_path_name(&path, &name);) {
        const h5_entry *entry = bt_h5_map_find(&object->links, name);
        if (entry == NULL) {
            return NULL;
        }
        object = ((h5_link *)entry->value)->object;
    }
    self->subject = object->path;
    return object;
}

berth_status bt_h5_read_array(h5_reader *self, const char *name, hdf5_type type, void *data) {
    const h5_object *object = find_object(self, name);
    if (object == NULL || object->dataset == NULL) {
        return FAIL_DAMAGED(self, "%.200s is missing", name);
    }
    return bt_h5_read_dataset(self, object->dataset, type, data);
}

static berth_status append_text(h5_reader *self, h5_element_kind kind, h5_cursor string,
                                json_t *texts) {
    TRY(kind == ELEMENT_VARIABLE_STRING ? bt_h5_follow_reference(self, string, &string) : BERTH_OK);
    const char *text = (const char *)string.next;
    return json_array_append_new(texts,
                                 json_stringn_nocheck(text, bt_text_length(text, string.left))) == 0
               ? BERTH_OK
               : FAIL_ALLOCATION(self);
}

berth_status bt_h5_read_texts(h5_reader *self, const char *group, const char *attribute,
                              json_t *texts) {
    const h5_object *object = find_object(self, group);
    const h5_entry *entry = object == NULL ? NULL
                                           : bt_h5_map_find(&object->attributes,
                                                            name_key(attribute, strlen(attribute)));
    if (entry == NULL) {
        return BERTH_OK;
    }
    h5_attribute found = *(h5_attribute *)entry->value;
    if (found.is_shared) {
        return REFUSED_SHARING(self);
    }
    h5_elements elements;
    TRY(bt_h5_describe_elements(self, found.datatype, found.dataspace, &elements));
    /* An empty list has the type of NumPy's empty arrays, which is not text. */
    bool is_text =
        elements.kind == ELEMENT_FIXED_STRING || elements.kind == ELEMENT_VARIABLE_STRING;
    if (elements.bytes > found.data.left || (elements.count > 0 && !is_text)) {
        return DAMAGED(self, "has no text in its attribute %.100s", attribute);
    }
    for (uint64_t i = 0; i < elements.count; i++) {
        TRY(append_text(self, elements.kind, take_bytes(&found.data, elements.size), texts));
    }
    return BERTH_OK;
}
