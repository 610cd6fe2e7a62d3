/* Writes a file from front to back: each array as it comes, and then the groups, each after its
 * members. Only the superblock is written out of turn. Addresses and lengths have 8 bytes. */
#include "io/hdf5/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "io/hdf5/group_output.h"
#include "io/hdf5/map.h"

enum { SUPERBLOCK_BYTES = 96, DATATYPE_BYTES = 24, FILL_VALUE_BYTES = 8, LAYOUT_BYTES = 24 };

typedef struct {
    bool is_array;
    uint64_t address; /* Of its header, once that is written. */
    h5_map members;
    char name[];
} object;

struct h5_writer {
    berth_context *context;
    const char *path;
    region arena;
    object *root;
    h5_output output;
};

static berth_status outcome(const h5_writer *self) {
    errno = self->output.bytes->error;
    return errno == 0        ? BERTH_OK
           : errno == ENOMEM ? FAIL_ALLOCATION(self)
                             : FAIL_ERRNO(self, "write");
}

static void put_datatype(h5_output *self, hdf5_type type) {
    /* The places and sizes of the exponent and the mantissa, and the exponent's bias. */
    static const uint8_t float_fields[] = {23, 8, 0, 23, 127, 0, 0, 0};
    bool is_float = type == HDF5_FLOAT32;
    uint64_t flags = is_float ? 31 << 8 | TYPE_IMPLIED_ONE : TYPE_SIGNED; /* 31 is the sign. */
    uint64_t end = bt_h5_begin_message(self, MESSAGE_DATATYPE, DATATYPE_BYTES);
    bt_h5_put_number(self, 1 << 4 | (is_float ? CLASS_FLOAT : CLASS_INTEGER), 1); /* Version 1. */
    bt_h5_put_number(self, flags | (HOST_IS_BIG_ENDIAN ? TYPE_BIG_ENDIAN : 0), 3);
    bt_h5_put_number(self, hdf5_type_size(type), 4);
    bt_h5_put_number(self, 0, 2); /* The first bit in use, and their count. */
    bt_h5_put_number(self, 8 * hdf5_type_size(type), 2);
    bt_h5_put_bytes(self, float_fields, is_float ? sizeof float_fields : 0);
    bt_h5_pad_to(self, end);
}

/* Returns the address of its header, which the data follows. */
static uint64_t put_array(h5_output *self, hdf5_type type, berth_shape shape, const void *data) {
    /* Version 2, allocated late, filled only if a value is set, and with the default value. */
    static const uint8_t fill_value[FILL_VALUE_BYTES] = {2, 2, 2, 1};
    uint64_t dataspace_size = 8 + 8 * (uint64_t)shape.rank;
    uint64_t address = bt_h5_begin_header(
        self, 4, dataspace_size + DATATYPE_BYTES + FILL_VALUE_BYTES + LAYOUT_BYTES);
    bt_h5_begin_message(self, MESSAGE_DATASPACE, dataspace_size);
    bt_h5_put_number(self, 1, 1); /* The version. */
    bt_h5_put_number(self, (uint64_t)shape.rank, 7);
    size_t size = hdf5_type_size(type);
    for (int64_t axis = 0; axis < shape.rank; axis++) {
        bt_h5_put_number(self, (uint64_t)shape.dims[axis], 8);
        size *= (size_t)shape.dims[axis];
    }
    put_datatype(self, type);
    bt_h5_begin_message(self, MESSAGE_FILL_VALUE, FILL_VALUE_BYTES);
    bt_h5_put_bytes(self, fill_value, sizeof fill_value);
    uint64_t end = bt_h5_begin_message(self, MESSAGE_LAYOUT, LAYOUT_BYTES);
    bt_h5_put_number(self, 3, 1); /* The version. */
    bt_h5_put_number(self, LAYOUT_CONTIGUOUS, 1);
    bt_h5_put_number(self, size == 0 ? UNDEFINED_ADDRESS : end, 8);
    bt_h5_put_number(self, size, 8);
    bt_h5_pad_to(self, end);
    bt_h5_put_bytes(self, data, size);
    bt_h5_pad_to(self, padded(self->end));
    return address;
}

static void put_superblock(h5_output *self, uint64_t size, uint64_t root) {
    bt_h5_put_bytes(self, HDF5_SIGNATURE, strlen(HDF5_SIGNATURE));
    bt_h5_put_number(self, 0, 5); /* The versions of it and of other structures. */
    bt_h5_put_number(self, 8, 1); /* The sizes of addresses and of lengths. */
    bt_h5_put_number(self, 8, 2);
    bt_h5_put_number(self, SYMBOLS_PER_NODE / 2, 2);
    bt_h5_put_number(self, CHILDREN_PER_NODE / 2, 2);
    bt_h5_put_number(self, 0, 4);                 /* The flags. */
    bt_h5_put_number(self, 0, 8);                 /* The base address. */
    bt_h5_put_number(self, UNDEFINED_ADDRESS, 8); /* Free space. */
    bt_h5_put_number(self, size, 8);
    bt_h5_put_number(self, UNDEFINED_ADDRESS, 8); /* A driver's information. */
    bt_h5_put_symbol(self, (h5_symbol){"", root});
}

berth_status bt_h5_create(berth_context *context, const char *path, storage *bytes,
                          h5_writer **writer) {
    h5_writer *self = *writer = calloc(1, sizeof *self);
    if (self == NULL) {
        return berth_context_fail(context, BERTH_ERROR_MEMORY, NO_MEMORY_TEXT);
    }
    self->context = context;
    self->path = path;
    self->output.bytes = bytes;
    self->output.end = SUPERBLOCK_BYTES;
    self->root = bt_region_alloc(&self->arena, 1, sizeof *self->root + 1);
    return self->root == NULL ? FAIL_ALLOCATION(self) : BERTH_OK;
}

static object *add_member(h5_writer *self, object *group, h5_key name) {
    object *member = bt_region_alloc(&self->arena, 1, sizeof *member + name.size + 1);
    if (member == NULL) {
        return NULL;
    }
    name.name = memcpy(member->name, name.name, name.size);
    return bt_h5_map_add(&group->members, &self->arena, name, member) ? member : NULL;
}

/* Gives a new object at a path. It and those that are made on the way begin as groups. */
static berth_status make_object(h5_writer *self, const char *path, object **made) {
    *made = self->root;
    bool is_new = false;
    const char *rest = path;
    for (h5_key name; !(*made)->is_array && take_path_name(&rest, &name);) {
        const h5_entry *entry = bt_h5_map_find(&(*made)->members, name);
        is_new = entry == NULL;
        *made = is_new ? add_member(self, *made, name) : entry->value;
        if (*made == NULL) {
            return FAIL_ALLOCATION(self);
        }
    }
    return is_new ? BERTH_OK : FAIL_FILE(self, "cannot write %.200s: the name is taken", path);
}

berth_status bt_h5_write_group(h5_writer *self, const char *name) {
    object *group = NULL;
    return make_object(self, name, &group);
}

berth_status bt_h5_write_array(h5_writer *self, const char *name, hdf5_type type, berth_shape shape,
                               const void *data) {
    object *array = NULL;
    TRY(make_object(self, name, &array));
    array->is_array = true;
    array->address = put_array(&self->output, type, shape, data);
    return outcome(self);
}

static berth_status put_group(h5_writer *self, object *group);

typedef struct {
    h5_writer *writer;
    h5_symbol_list symbols;
} listing;

static berth_status list_member(h5_entry *entry, void *user) {
    listing *list = user;
    object *member = entry->value;
    TRY(member->is_array ? BERTH_OK : put_group(list->writer, member));
    list->symbols.items[list->symbols.count++] = (h5_symbol){member->name, member->address};
    return BERTH_OK;
}

static berth_status put_group(h5_writer *self, object *group) {
    listing list = {self, {bt_region_alloc(&self->arena, group->members.count, sizeof(h5_symbol))}};
    TRY(list.symbols.items == NULL ? FAIL_ALLOCATION(self)
                                   : bt_h5_map_visit(&group->members, list_member, &list));
    group->address = bt_h5_put_group(&self->output, list.symbols);
    return BERTH_OK;
}

berth_status bt_h5_finish(h5_writer *self) {
    h5_output *output = &self->output;
    TRY(put_group(self, self->root));
    bt_h5_flush(output);
    output->bytes->size = output->end;
    output->end = 0;
    put_superblock(output, output->bytes->size, self->root->address);
    bt_h5_flush(output);
    return outcome(self);
}

void bt_h5_destroy(h5_writer *self) {
    if (self != NULL) {
        bt_region_free(&self->arena);
        free(self);
    }
}
