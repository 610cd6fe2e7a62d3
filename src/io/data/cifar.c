/* Loads CIFAR-10's binary batches. A record is a class number, then a plane each of red, green and
 * blue. */
#include <inttypes.h>
#include <string.h>

#include "base/paths.h"
#include "io/data/data.h"
#include "io/data/text_source.h"
#include "io/text.h"

enum { SIDE = 32, PIXELS = SIDE * SIDE, CHANNELS = 3, RECORD_BYTES = 1 + CHANNELS * PIXELS };
enum { CLASSES = 10, TRAINING_BATCHES = 5 };

static berth_status add_rows(const reader *file, int64_t rows, berth_array **x, berth_array **y) {
    if (*x == NULL) {
        TRY(bt_io_new_array(file->context, file->path, BERTH_UINT8,
                            BERTH_SHAPE(rows, SIDE, SIDE, CHANNELS), x));
        return bt_io_new_array(file->context, file->path, BERTH_UINT8, BERTH_SHAPE(rows), y);
    }
    rows += (*x)->shape.dims[0];
    TRY(bt_io_resize_array(file->context, file->path, *x, rows));
    return bt_io_resize_array(file->context, file->path, *y, rows);
}

static berth_status read_batch(reader *file, berth_array **x, berth_array **y) {
    TRY(bt_io_open(file));
    int64_t rows = (int64_t)(file->stored_bytes / RECORD_BYTES);
    if (rows == 0 || file->stored_bytes % RECORD_BYTES != 0) {
        return FAIL_FILE(file,
                         "it has %" PRIu64 " bytes, but a CIFAR-10 batch is records of %d each",
                         file->stored_bytes, RECORD_BYTES);
    }
    TRY(add_rows(file, rows, x, y));
    int64_t first = (*x)->shape.dims[0] - rows;
    for (int64_t row = 0; row < rows; row++) {
        uint8_t record[RECORD_BYTES];
        TRY(bt_io_read_header(file, record, sizeof record));
        if (record[0] >= CLASSES) {
            return FAIL_DAMAGED(file, "record %" PRId64 " has class %d, and CIFAR-10 has %d",
                                row + 1, record[0], CLASSES);
        }
        ((uint8_t *)(*y)->data)[first + row] = record[0];
        uint8_t *image = (uint8_t *)(*x)->data + (first + row) * CHANNELS * PIXELS;
        for (size_t i = 0; i < (size_t)CHANNELS * PIXELS; i++) {
            image[i] = record[1 + i % CHANNELS * PIXELS + i / CHANNELS];
        }
        bt_io_progress(&file->progress, (double)(row + 1) / (double)rows);
    }
    return BERTH_OK;
}

static berth_status load_batch(const data_load *self, const char *path, berth_array **x,
                               berth_array **y) {
    reader file = load_reader(self, path);
    berth_status status = read_batch(&file, x, y);
    bt_io_close(&file);
    return status;
}

/* Ten names fit in the first piece of the text. */
static berth_status read_names(const data_load *self, reader *file, text_source *source) {
    text_list *classes = &self->result->classes;
    uint8_t start[MAX_MARK_BYTES];
    size_t count = 0;
    TRY(bt_io_open(file));
    TRY(bt_io_read_some(file, start, sizeof start, &count));
    TRY(bt_source_open(source, file, start, count, self->options.encoding));
    TRY(bt_source_read_more(source));
    for (const char *line = source->decoded.text; *(line += strspn(line, " \n")) != '\0';
         line += strcspn(line, "\n")) {
        if (!bt_texts_add_bytes(classes, line, strcspn(line, "\n"))) {
            return FAIL_ALLOCATION(file);
        }
    }
    return classes->count == CLASSES
               ? BERTH_OK
               : FAIL_FILE(file, "it names %zu classes, not %d", classes->count, CLASSES);
}

/* The records hold numbers, which mean to a model what they mean here only if the names agree. */
static berth_status check_names(const data_load *self, const reader *file) {
    const berth_data_names *known = &self->known;
    const text_list *classes = &self->result->classes;
    for (size_t i = 0; known->class_count > 0 && i < CLASSES; i++) {
        if (i == known->class_count || strcmp(known->classes[i], classes->items[i]) != 0) {
            return FAIL_FILE(file, "its class %zu is \"%.100s\", but the model's is not", i,
                             classes->items[i]);
        }
    }
    return BERTH_OK;
}

static berth_status load_folder(data_load *self, const char *folder, bool *found) {
    berth_data_files *files = &self->result->view;
    char path[PATH_BYTES];
    int batches = 0;
    for (int b = 1; b <= TRAINING_BATCHES; b++) {
        if (bt_path_find_file(folder, bt_io_format("data_batch_%d.bin", b).text, path)) {
            *found = true;
            batches++;
            TRY(load_batch(self, path, &files->x, &files->y));
        }
    }
    if (batches == 0) {
        return bt_path_find_file(folder, "data_batch_1", path)
                   ? FAIL_FILE(self, "it is CIFAR-10's Python version, whose pickles could run "
                                     "code; get the binary version")
                   : BERTH_OK;
    }
    if (batches < TRAINING_BATCHES) {
        WARN(self, "it has only %d of CIFAR-10's %d training batches", batches, TRAINING_BATCHES);
    }
    TRY(bt_path_find_file(folder, "test_batch.bin", path)
            ? load_batch(self, path, &files->test_x, &files->test_y)
            : BERTH_OK);
    if (!bt_path_find_file(folder, "batches.meta.txt", path)) {
        return BERTH_OK;
    }
    reader names = {self->context, path};
    text_source source = {0};
    berth_status status = read_names(self, &names, &source);
    bt_source_close(&source);
    bt_io_close(&names);
    return status != BERTH_OK ? status : check_names(self, &names);
}

berth_status bt_load_cifar(data_load *self, bool *found) {
    char unpacked[PATH_BYTES];
    bool is_inside = bt_path_join(self->path, "cifar-10-batches-bin", unpacked) &&
                     kind_of_path(unpacked) == PATH_FOLDER;
    return load_folder(self, is_inside ? unpacked : self->path, found);
}
