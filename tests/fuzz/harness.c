/* Writes a target's files, and checks what comes of reading them. */
#include "fuzz/harness.h"

#include <stdio.h>
#include <zip.h>
#include <zlib.h>

static void require(bool condition) {
    if (!condition) {
        abort();
    }
}

berth_context *fuzz_context(void) {
    static berth_context *context;
    berth_context_options options = berth_context_defaults();
    options.threads = 1;
    options.cache_folder = "off";
    require(context != NULL || berth_context_create(&options, &context) == BERTH_OK);
    return context;
}

void fuzz_write(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wb");
    require(file != NULL && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

void fuzz_write_entry(const char *path, const char *name, const void *data, size_t size,
                      bool deflate) {
    zip_t *zip = zip_open(path, ZIP_CREATE, NULL);
    require(zip != NULL);
    zip_int64_t index =
        zip_file_add(zip, name, zip_source_buffer(zip, data, size, 0), ZIP_FL_OVERWRITE);
    require(index >= 0 &&
            zip_set_file_compression(zip, (zip_uint64_t)index,
                                     deflate ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 1) == 0 &&
            zip_close(zip) == 0);
}

void fuzz_check(berth_status status) {
    require(status == BERTH_OK ||
            (status != BERTH_ERROR_DEVICE && berth_error_message(fuzz_context())[0] != '\0'));
}

/* So that the compiler keeps the reads. */
static volatile uLong total;

static uLong sum_texts(const char *const *texts, size_t count) {
    uLong sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += strlen(texts[i]);
    }
    return sum;
}

void fuzz_load(const char *path, const berth_data_options *options) {
    berth_data_files *files = NULL;
    berth_status status = berth_data_files_load(fuzz_context(), path, options, &files);
    fuzz_check(status);
    require((status == BERTH_OK) == (files != NULL));
    if (files == NULL) {
        return;
    }
    const berth_data_names *names = files->names;
    total = sum_texts(names->inputs, names->input_count) +
            sum_texts(names->targets, names->target_count) +
            sum_texts(names->classes, names->class_count);
    const berth_array *arrays[] = {files->x, files->y, files->test_x, files->test_y};
    for (size_t a = 0; a < sizeof arrays / sizeof arrays[0]; a++) {
        size_t bytes = arrays[a] == NULL ? 0
                                         : (size_t)berth_shape_count(arrays[a]->shape) *
                                               berth_dtype_size(arrays[a]->dtype);
        for (size_t i = 0; i < bytes; i++) {
            total += ((const uint8_t *)arrays[a]->data)[i];
        }
    }
    berth_data_files_destroy(files);
}
