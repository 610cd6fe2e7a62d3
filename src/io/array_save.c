/* Writes an array as an NPY file of version 1. */
#include <stdio.h>
#include <string.h>

#include "io/saving.h"
#include "io/text.h"

/* The magic and version, then the length of the rest. NumPy pads the header to 64 bytes. */
enum { MAGIC_BYTES = 8, PREFIX_BYTES = 10, ALIGNMENT = 64, MAX_HEADER_BYTES = 5 * ALIGNMENT };

static void write_npy(FILE *file, void *subject) {
    const berth_array *array = subject;
    static const char kinds[] = {[BERTH_FLOAT32] = 'f', [BERTH_INT32] = 'i', [BERTH_UINT8] = 'u'};
    const char *order = HOST_IS_BIG_ENDIAN ? ">" : "<";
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
    fwrite(header, 1, length, file);
    fwrite(array->data, size, (size_t)berth_shape_count(array->shape), file);
}

berth_status berth_array_save(berth_context *context, const char *path, const berth_array *array) {
    HOLD(context);
    if (path == NULL || array == NULL || array->data == NULL) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "the path or the array to save is NULL");
    }
    if (berth_dtype_size(array->dtype) == 0 || berth_shape_count(array->shape) < 0) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "the type or shape of the array to save is not valid");
    }
    return bt_io_save_stream(context, path, write_npy, (void *)array);
}
