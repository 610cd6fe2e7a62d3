/* Loads an array file: tells its format, and maps its elements or reads them into C order. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/mapping.h"
#include "io/data/reader.h"
#include "io/text.h"

/* Few enough for the stack of any thread. */
enum { CHUNK_ELEMENTS = 4096 };

/* A file is read if the free memory would hold it so many times over, which leaves room for the
 * model, for the validation data, and for other ranks on the same host. A larger one is mapped. */
enum { COMFORTABLE_COPIES = 4 };

typedef struct {
    berth_array view;
    void *mapping; /* NULL if the elements came from malloc(). */
    size_t mapped_bytes;
} owned_array;

void berth_array_destroy(berth_array *array) {
    owned_array *self = (owned_array *)array;
    if (self != NULL && self->mapping != NULL) {
        bt_file_unmap(self->mapping, self->mapped_bytes);
    } else if (self != NULL) {
        free((void *)array->data);
    }
    free(self);
}

static uint64_t array_bytes(berth_dtype dtype, berth_shape shape) {
    int64_t count = berth_shape_count(shape);
    return count < 0 ? 0 : (uint64_t)count * berth_dtype_size(dtype);
}

berth_status bt_io_resize_array(berth_context *context, const char *path, berth_array *array,
                                int64_t rows) {
    const reader place = {context, path};
    berth_shape shape = array->shape;
    shape.dims[0] = shape.rank > 0 ? rows : 0;
    uint64_t had = array->data == NULL ? 0 : array_bytes(array->dtype, array->shape);
    uint64_t bytes = array_bytes(array->dtype, shape);
    if (bytes == 0 || bytes > SIZE_MAX) {
        return FAIL_FILE(&place, "an array of %s has no elements, or more than 2^40",
                         bt_io_shape_text(shape).text);
    }
    TRY(berth_context_check_memory(context, path, bytes > had ? bytes - had : 0));
    void *moved = realloc((void *)array->data, (size_t)bytes);
    if (moved == NULL) {
        return FAIL_ALLOCATION(&place);
    }
    *array = (berth_array){moved, array->dtype, shape};
    return BERTH_OK;
}

static berth_status new_view(const reader *place, berth_dtype dtype, berth_shape shape,
                             berth_array **array) {
    owned_array *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return FAIL_ALLOCATION(place);
    }
    made->view = (berth_array){NULL, dtype, shape};
    *array = &made->view;
    return BERTH_OK;
}

static berth_status drop_if_failed(berth_array **array, berth_status status) {
    if (status != BERTH_OK) {
        berth_array_destroy(*array);
        *array = NULL;
    }
    return status;
}

berth_status bt_io_new_array(berth_context *context, const char *path, berth_dtype dtype,
                             berth_shape shape, berth_array **array) {
    TRY(new_view(&(reader){context, path}, dtype, shape, array));
    return drop_if_failed(array, bt_io_resize_array(context, path, *array, shape.dims[0]));
}

static berth_status parse_header(const reader *self, const uint8_t *magic, stored_layout *layout) {
    if (memcmp(magic, "\x93NUM", MAGIC_BYTES) == 0) {
        return bt_io_parse_npy(self, layout);
    }
    if (magic[0] == 0 && magic[1] == 0) {
        return bt_io_parse_idx(self, magic, layout);
    }
    if (memcmp(magic, "PK\3\4", MAGIC_BYTES) == 0) {
        return FAIL_FILE(
            self, "it is a zip or NPZ archive, not one array; berth_data_files_load() reads those");
    }
    return FAIL_FILE(self, "it is neither an NPY nor an IDX file");
}

static berth_status fail_truncated(const reader *self, size_t count, uint64_t held) {
    return FAIL_FILE(
        self, "the file is truncated: its header promises %zu elements, but it holds %" PRIu64,
        count, held);
}

/* A false header is found out before any memory is taken for it. */
static berth_status check_size(const reader *self, const stored_layout *layout, size_t count) {
    uint64_t bytes = (uint64_t)count * layout->size;
    if (!self->is_compressed && self->stored_bytes > 0) {
        uint64_t held =
            self->stored_bytes - (self->file != NULL ? (uint64_t)gztell(self->file) : 0);
        return held >= bytes ? BERTH_OK : fail_truncated(self, count, held / layout->size);
    }
    if (self->stored_bytes > 0 && bytes / MAX_INFLATION > self->stored_bytes) {
        return FAIL_FILE(self,
                         "the file is truncated: its header promises %zu elements, which %" PRIu64
                         " compressed bytes cannot hold",
                         count, self->stored_bytes);
    }
    if (self->is_compressed && bytes > MAX_INFLATED_BYTES) {
        return FAIL_FILE(
            self, "it inflates to %" PRIu64 " bytes, and the limit is %" PRIu64 "; unpack it first",
            bytes, MAX_INFLATED_BYTES);
    }
    return BERTH_OK;
}

static bool needs_mapping(const reader *self, const stored_layout *layout, size_t count) {
    if (self->file == NULL || self->is_compressed || layout->first_axis_fastest ||
        bt_io_needs_conversion(layout)) {
        return false;
    }
    size_t offset = (size_t)gztell(self->file);
    size_t bytes = offset + count * layout->size;
    return offset % layout->size == 0 && bytes == self->stored_bytes &&
           berth_context_check_memory(self->context, self->path,
                                      COMFORTABLE_COPIES * (uint64_t)bytes) != BERTH_OK;
}

static berth_status map_elements(reader *self, owned_array *array) {
    size_t offset = (size_t)gztell(self->file);
    TRY(bt_io_map(self, &array->mapping));
    array->mapped_bytes = (size_t)self->stored_bytes;
    array->view.data = (const char *)array->mapping + offset;
    return BERTH_OK;
}

/* Puts elements that are stored with the first axis fastest in their places. */
static void scatter(const berth_array *array, const char *elements, size_t first, size_t count) {
    size_t size = berth_dtype_size(array->dtype);
    size_t rows = (size_t)array->shape.dims[0];
    size_t stride = (size_t)berth_shape_count(array->shape) / rows;
    for (size_t done = 0; done < count;) {
        size_t rest = (first + done) / rows;
        size_t place = 0;
        for (int64_t axis = 1; axis < array->shape.rank; axis++) {
            size_t length = (size_t)array->shape.dims[axis];
            place = place * length + rest % length;
            rest /= length;
        }
        for (size_t row = (first + done) % rows; row < rows && done < count; row++, done++) {
            memcpy((char *)array->data + (row * stride + place) * size, elements + done * size,
                   size);
        }
    }
}

static berth_status read_elements(reader *self, const stored_layout *layout, size_t count,
                                  berth_array *array) {
    bool scatters = layout->first_axis_fastest && layout->shape.rank > 1;
    uint8_t chunk[CHUNK_ELEMENTS * sizeof(double)];
    float converted[CHUNK_ELEMENTS];
    size_t bytes = 0;
    for (size_t done = 0; done < count; done += bytes / layout->size) {
        size_t wanted = count - done < CHUNK_ELEMENTS ? count - done : CHUNK_ELEMENTS;
        TRY(bt_io_read_some(self, chunk, wanted * layout->size, &bytes));
        if (bytes < wanted * layout->size) {
            return fail_truncated(self, count, done + bytes / layout->size);
        }
        if (holds_doubles(layout) && array->dtype == BERTH_INT32 &&
            !bt_io_are_int32(layout, chunk, wanted)) {
            bt_io_make_floats(array, scatters && done > 0 ? count : done);
        }
        char *place = (char *)array->data + done * berth_dtype_size(array->dtype);
        TRY(bt_io_convert(self, layout, chunk, done, wanted, array->dtype,
                          scatters ? (char *)converted : place));
        if (scatters) {
            scatter(array, (const char *)converted, done, wanted);
        }
        bt_io_progress(&self->progress, (double)(done + wanted) / (double)count);
    }
    if (holds_doubles(layout)) {
        bt_io_settle_type(array);
    }
    /* Reading on to the end is also what has a checksum checked. */
    TRY(bt_io_read_some(self, chunk, 1, &bytes));
    return bytes == 0
               ? BERTH_OK
               : FAIL_FILE(self, "it holds more than the %zu elements that its header promises",
                           count);
}

berth_status bt_io_read_array(reader *self, const uint8_t *magic, berth_array **array) {
    stored_layout layout;
    TRY(parse_header(self, magic, &layout));
    int64_t stated = berth_shape_count(layout.shape);
    size_t count = (uint64_t)stated > SIZE_MAX / (2 * sizeof(double)) ? 0 : (size_t)stated;
    if (count == 0) {
        return FAIL_FILE(self, "its header gives a shape with no elements, or with more than 2^40");
    }
    TRY(check_size(self, &layout, count));
    TRY(new_view(self, bt_io_dtype(&layout), layout.shape, array));
    if (needs_mapping(self, &layout, count)) {
        return drop_if_failed(array, map_elements(self, (owned_array *)*array));
    }
    TRY(drop_if_failed(
        array, bt_io_resize_array(self->context, self->path, *array, layout.shape.dims[0])));
    return drop_if_failed(array, read_elements(self, &layout, count, *array));
}

berth_status bt_io_read_whole_array(reader *self, berth_array **array) {
    uint8_t magic[MAGIC_BYTES];
    size_t count = 0;
    TRY(bt_io_read_some(self, magic, sizeof magic, &count));
    if (count < sizeof magic) {
        return FAIL_FILE(self, count == 0 ? "the file is empty"
                                          : "the file is truncated: it ends in its header");
    }
    return bt_io_read_array(self, magic, array);
}

berth_status bt_io_load_array(reader file, berth_array **array) {
    berth_status status = bt_io_open(&file);
    status = status != BERTH_OK ? status : bt_io_read_whole_array(&file, array);
    bt_io_close(&file);
    return status;
}

berth_status berth_array_load(berth_context *context, const char *path, berth_array **array) {
    HOLD(context);
    if (context == NULL || path == NULL || array == NULL) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "berth_array_load: an argument is NULL");
    }
    *array = NULL;
    return bt_io_load_array((reader){context, path}, array);
}
