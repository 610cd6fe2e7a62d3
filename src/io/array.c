/* Loads an array file: tells its format, reads its elements, and puts them in C order. */
#include <stdlib.h>
#include <string.h>

#include "io/reader.h"

/* A multiple of every element's size, and small enough for the stack of any thread. */
enum { CHUNK_BYTES = 32 * 1024 };

static berth_status parse_header(const reader *self, stored_layout *layout) {
    uint8_t magic[MAGIC_BYTES];
    size_t count = 0;
    TRY(bt_io_read_some(self, magic, sizeof magic, &count));
    if (count < sizeof magic) {
        return FAIL_FILE(self, count == 0 ? "the file is empty"
                                          : "the file is truncated: it ends in its header");
    }
    if (memcmp(magic, "\x93NUM", sizeof magic) == 0) {
        return bt_io_parse_npy(self, layout);
    }
    if (magic[0] == 0 && magic[1] == 0) {
        return bt_io_parse_idx(self, magic, layout);
    }
    if (memcmp(magic, "PK\3\4", sizeof magic) == 0) {
        return FAIL_FILE(self, "it is a zip or NPZ archive; unpack it and name one NPY file");
    }
    return FAIL_FILE(self, "it is neither an NPY nor an IDX file");
}

/* Memory grows with what the file really holds, so a false header cannot make Berth take more. */
static berth_status read_elements(const reader *self, const stored_layout *layout, size_t count,
                                  berth_array *array) {
    size_t size = berth_dtype_size(array->dtype);
    size_t capacity = 0;
    uint8_t chunk[CHUNK_BYTES];
    size_t bytes = 0;
    for (size_t done = 0; done < count; done += bytes / layout->size) {
        size_t wanted =
            count - done < CHUNK_BYTES / layout->size ? count - done : CHUNK_BYTES / layout->size;
        TRY(bt_io_read_some(self, chunk, wanted * layout->size, &bytes));
        if (bytes < wanted * layout->size) {
            return FAIL_FILE(
                self, "the file is truncated: its header promises %zu elements, but it holds %zu",
                count, done + bytes / layout->size);
        }
        if (done == 0 || done + wanted > capacity) {
            capacity = 2 * (done + wanted) < count ? 2 * (done + wanted) : count;
            void *larger = realloc((void *)array->data, capacity * size);
            if (larger == NULL) {
                return FAIL_MEMORY(self);
            }
            array->data = larger;
        }
        TRY(bt_io_convert(self, layout, chunk, done, wanted, (void *)array->data));
    }
    /* Reading on to the end is also what makes zlib check its checksum. */
    TRY(bt_io_read_some(self, chunk, 1, &bytes));
    return bytes == 0
               ? BERTH_OK
               : FAIL_FILE(self, "it holds more than the %zu elements that its header promises",
                           count);
}

static berth_status to_c_order(const reader *self, berth_array *array, size_t count) {
    size_t size = berth_dtype_size(array->dtype);
    char *ordered = malloc(count * size);
    if (ordered == NULL) {
        return FAIL_MEMORY(self);
    }
    for (size_t stored = 0; stored < count; stored++) {
        size_t rest = stored;
        size_t place = 0;
        for (int64_t axis = 0; axis < array->shape.rank; axis++) {
            size_t length = (size_t)array->shape.dims[axis];
            place = place * length + rest % length;
            rest /= length;
        }
        memcpy(ordered + place * size, (const char *)array->data + stored * size, size);
    }
    free((void *)array->data);
    array->data = ordered;
    return BERTH_OK;
}

static berth_status load(reader *self, berth_array *array) {
    stored_layout layout;
    TRY(bt_io_open(self));
    TRY(parse_header(self, &layout));
    int64_t stated = berth_shape_count(layout.shape);
    size_t count = (uint64_t)stated > SIZE_MAX / (2 * sizeof(double)) ? 0 : (size_t)stated;
    if (count == 0) {
        return FAIL_FILE(self, "its header gives a shape with no elements, or with more than 2^40");
    }
    array->dtype = bt_io_dtype(&layout);
    array->shape = layout.shape;
    TRY(read_elements(self, &layout, count, array));
    return layout.first_axis_fastest ? to_c_order(self, array, count) : BERTH_OK;
}

berth_status berth_array_load(berth_context *context, const char *path, berth_array **array) {
    if (path == NULL || array == NULL) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "berth_array_load: an argument is NULL");
    }
    *array = calloc(1, sizeof **array);
    if (*array == NULL) {
        return berth_context_fail(context, BERTH_ERROR_MEMORY, NULL);
    }
    reader file = {context, path, NULL};
    berth_status status = load(&file, *array);
    gzclose(file.file);
    if (status != BERTH_OK) {
        berth_array_destroy(*array);
        *array = NULL;
    }
    return status;
}

void berth_array_destroy(berth_array *array) {
    if (array != NULL) {
        free((void *)array->data);
        free(array);
    }
}
