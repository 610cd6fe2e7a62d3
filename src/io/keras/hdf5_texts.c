/* Reads the attributes in which a .h5 file keeps its JSON and its lists of names. */
#include <stdlib.h>
#include <string.h>

#include "io/keras/hdf5_file.h"

static bool read_padded_texts(storage *bytes, hid_t attribute, hid_t type, size_t count,
                              json_t *texts) {
    size_t size = H5Tget_size(type);
    char *padded = bt_storage_allocate(bytes, count, size);
    bool done = padded != NULL && H5Aread(attribute, type, padded) >= 0;
    for (size_t i = 0; done && i < count; i++) {
        const char *text = padded + i * size;
        done = json_array_append_new(texts, json_stringn_nocheck(text, strnlen(text, size))) == 0;
    }
    free(padded);
    return done;
}

/* A string of variable length is a reference to an object in a "global heap". HDF5 follows one
 * without checks, so that a changed byte can crash or hang it. Berth follows them itself. */
enum { REFERENCE_BYTES = 16, HEAP_HEADER_BYTES = 16, OBJECT_HEADER_BYTES = 16, ALIGNMENT = 8 };

static uint64_t little_endian(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    while (size > 0) {
        value = value << 8 | bytes[--size];
    }
    return value;
}

static bool read_within(storage *bytes, uint64_t offset, void *data, size_t size) {
    return offset <= bytes->size && size <= bytes->size - offset &&
           bt_storage_read(bytes, offset, data, size);
}

/* Where the object's bytes begin, or 0. Its header has its index first and its size last. */
static uint64_t find_object(storage *bytes, uint64_t heap, uint64_t index, uint64_t length) {
    uint8_t header[OBJECT_HEADER_BYTES];
    if (!read_within(bytes, heap, header, HEAP_HEADER_BYTES) || memcmp(header, "GCOL", 4) != 0) {
        return 0;
    }
    uint64_t offset = heap + HEAP_HEADER_BYTES;
    for (int i = 0; i < UINT16_MAX && read_within(bytes, offset, header, sizeof header); i++) {
        uint64_t found = little_endian(header, 2);
        uint64_t size = little_endian(header + 8, 8);
        offset += sizeof header;
        if (found == index || found == 0 || size > bytes->size) {
            return found == index && size == length ? offset : 0;
        }
        offset += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    return 0;
}

/* A reference is the length, the heap's address and the object's index. */
static bool follow(storage *bytes, const uint8_t *reference, uint64_t *allowance, json_t *texts) {
    uint64_t length = little_endian(reference, 4);
    uint64_t offset = find_object(bytes, little_endian(reference + 4, 8),
                                  little_endian(reference + 12, 4), length);
    if (length > *allowance || (length > 0 && offset == 0)) {
        return false;
    }
    *allowance -= length;
    char *text = bt_storage_allocate(bytes, length + 1, 1);
    bool done = text != NULL && read_within(bytes, offset, text, length) &&
                json_array_append_new(texts, json_string_nocheck(text)) == 0;
    free(text);
    return done;
}

/* A conversion that leaves references as they are in the file. */
static herr_t keep_references(hid_t from, hid_t to, H5T_cdata_t *state, size_t count, size_t stride,
                              size_t background_stride, void *data, void *background,
                              hid_t transfer) {
    (void)count;
    (void)stride;
    (void)background_stride;
    (void)data;
    (void)background;
    (void)transfer;
    return state->command != H5T_CONV_INIT || H5Tget_size(from) == H5Tget_size(to) ? 0 : -1;
}

static bool read_variable_texts(storage *bytes, hid_t attribute, hid_t type, size_t count,
                                json_t *texts) {
    uint8_t *references = bt_storage_allocate(bytes, count, REFERENCE_BYTES);
    hid_t raw = H5Tcreate(H5T_OPAQUE, REFERENCE_BYTES);
    bool done = references != NULL &&
                H5Tregister(H5T_PERS_SOFT, "berth", type, raw, keep_references) >= 0 &&
                H5Aread(attribute, raw, references) >= 0;
    H5Tunregister(H5T_PERS_SOFT, "berth", H5I_INVALID_HID, H5I_INVALID_HID, keep_references);
    H5Tclose(raw);
    uint64_t allowance = bytes->size;
    for (size_t i = 0; done && i < count; i++) {
        done = follow(bytes, references + i * REFERENCE_BYTES, &allowance, texts);
    }
    free(references);
    return done;
}

/* An empty list has the type of NumPy's empty arrays, which is not text. */
static bool read_attribute(const hdf5_file *self, hid_t attribute, json_t *texts) {
    hid_t type = H5Aget_type(attribute);
    hid_t space = H5Aget_space(attribute);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    size_t size = H5Tget_size(type);
    bool done = count == 0;
    if (count > 0 && size > 0 && (uint64_t)count <= self->bytes->size / size &&
        H5Tget_class(type) == H5T_STRING) {
        done = H5Tis_variable_str(type) > 0
                   ? read_variable_texts(self->bytes, attribute, type, (size_t)count, texts)
                   : read_padded_texts(self->bytes, attribute, type, (size_t)count, texts);
    }
    H5Sclose(space);
    H5Tclose(type);
    return done;
}

berth_status bt_hdf5_read_texts(hdf5_file *self, const char *group, const char *attribute,
                                json_t *texts) {
    if (H5Aexists_by_name(self->id, group, attribute, H5P_DEFAULT) <= 0) {
        return BERTH_OK;
    }
    hid_t opened = H5Aopen_by_name(self->id, group, attribute, H5P_DEFAULT, H5P_DEFAULT);
    bool done = read_attribute(self, opened, texts);
    H5Aclose(opened);
    return done ? BERTH_OK
                : FAIL_DAMAGED(self, "the attribute %s of %s cannot be read", attribute, group);
}
