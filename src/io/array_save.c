/* Writes an array as an NPY file of version 1, or as CSV. */
#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "io/draft.h"
#include "io/text.h"

/* The magic and version, then the length of the rest. NumPy pads the header to 64 bytes. */
enum { MAGIC_BYTES = 8, PREFIX_BYTES = 10, ALIGNMENT = 64, MAX_HEADER_BYTES = 5 * ALIGNMENT };

static berth_status write_npy(draft *file, const berth_array *array) {
    static const char kinds[] = {[BERTH_FLOAT32] = 'f', [BERTH_INT32] = 'i', [BERTH_UINT8] = 'u'};
    const uint16_t probe = 1;
    const char *order = *(const uint8_t *)&probe == 0 ? ">" : "<";
    size_t size = berth_dtype_size(array->dtype);
    char header[MAX_HEADER_BYTES] = "\x93NUMPY\x01";
    size_t used = PREFIX_BYTES;
    used += (size_t)snprintf(header + used, sizeof header - used,
                             "{'descr': '%s%c%zu', 'fortran_order': False, 'shape': %s, }",
                             size == 1 ? "|" : order, kinds[array->dtype], size,
                             bt_io_shape_text(array->shape).text);
    size_t length = (used / ALIGNMENT + 1) * ALIGNMENT;
    memset(header + used, ' ', length - used);
    header[length - 1] = '\n';
    header[MAGIC_BYTES] = (char)((length - PREFIX_BYTES) & 0xFF);
    header[MAGIC_BYTES + 1] = (char)((length - PREFIX_BYTES) >> 8);
    size_t bytes = (size_t)berth_shape_count(array->shape) * size;
    if (!bt_io_write_at(file->descriptor, header, length, 0) ||
        !bt_io_write_at(file->descriptor, array->data, bytes, length)) {
        return FAIL_ERRNO(file, "write");
    }
    return bt_draft_commit(file);
}

static void write_element(FILE *stream, const berth_array *array, int64_t index) {
    if (array->dtype == BERTH_FLOAT32) {
        fprintf(stream, "%.*g", FLT_DECIMAL_DIG, (double)((const float *)array->data)[index]);
    } else if (array->dtype == BERTH_INT32) {
        fprintf(stream, "%" PRId32, ((const int32_t *)array->data)[index]);
    } else {
        fprintf(stream, "%d", ((const uint8_t *)array->data)[index]);
    }
}

typedef struct {
    const berth_array *array;
    const char *name;
} named_array;

static void print_csv(FILE *stream, void *subject) {
    const named_array *table = subject;
    const berth_array *array = table->array;
    int64_t count = berth_shape_count(array->shape);
    int64_t width = array->shape.rank == 0 ? 1 : count / array->shape.dims[0];
    for (int64_t column = 0; column < width; column++) {
        bt_io_write_cell(stream, "", table->name,
                         width == 1 ? "" : bt_io_format("_%" PRId64, column).text);
        fputc(column + 1 < width ? ',' : '\n', stream);
    }
    for (int64_t i = 0; i < count; i++) {
        write_element(stream, array, i);
        fputc((i + 1) % width != 0 ? ',' : '\n', stream);
    }
}

/* `name` is NULL for an NPY file. */
static berth_status save(berth_context *context, const char *path, const berth_array *array,
                         const char *name) {
    if (path == NULL || array == NULL || array->data == NULL) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "the path or the array to save is NULL");
    }
    if (berth_dtype_size(array->dtype) == 0 || berth_shape_count(array->shape) < 0) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "the type or shape of the array to save is not valid");
    }
    if (name != NULL) {
        return bt_io_save_text(context, path, print_csv, &(named_array){array, name});
    }
    draft file;
    berth_status status = bt_draft_open(&file, context, path);
    if (status == BERTH_OK) {
        status = write_npy(&file, array);
    }
    bt_draft_close(&file);
    return status;
}

berth_status berth_array_save(berth_context *context, const char *path, const berth_array *array) {
    return save(context, path, array, NULL);
}

berth_status berth_array_save_csv(berth_context *context, const char *path,
                                  const berth_array *array, const char *name) {
    return save(context, path, array, name != NULL ? name : "value");
}
