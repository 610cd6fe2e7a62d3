/* Loads the arrays of an NPZ archive, which it knows by their names. */
#include <stdio.h>
#include <string.h>

#include "io/data/data.h"
#include "io/text.h"
#include "io/zip_file.h"

/* Samples and targets, in the order in which they are looked for. Case does not matter. */
typedef const char *const name_pair[2];
static name_pair training_names[] = {{"x_train", "y_train"},
                                     {"train_x", "train_y"},
                                     {"train_images", "train_labels"},
                                     {"x", "y"},
                                     {"images", "labels"},
                                     {"data", "labels"},
                                     {"data", "target"},
                                     {"arr_0", "arr_1"}};
static name_pair validation_names[] = {
    {"x_val", "y_val"}, {"x_valid", "y_valid"}, {"val_x", "val_y"}, {"val_images", "val_labels"}};
static name_pair test_names[] = {
    {"x_test", "y_test"}, {"test_x", "test_y"}, {"test_images", "test_labels"}};

enum { NO_ENTRY = -1, MOST_LISTED = 16 };

typedef struct {
    berth_context *context;
    const char *path;
    data_load *load;
    zip_t *zip;
    int64_t count;
    int64_t taken[4];
    size_t taken_count;
} npz_file;

static short_text entry_name(const npz_file *self, int64_t index) {
    const char *name = zip_get_name(self->zip, (zip_uint64_t)index, 0);
    size_t length = name == NULL ? 0 : strlen(name);
    length -= length > 4 && strcmp(name + length - 4, ".npy") == 0 ? 4 : 0;
    return bt_io_format("%.*s", (int)length, name == NULL ? "" : name);
}

static int64_t find_entry(const npz_file *self, const char *name) {
    const short_text file = bt_io_format("%s.npy", name);
    int64_t exact = zip_name_locate(self->zip, file.text, 0);
    return exact >= 0 ? exact : zip_name_locate(self->zip, file.text, ZIP_FL_NOCASE);
}

static short_text list_untaken(const npz_file *self) {
    short_text list = {""};
    for (int64_t i = 0; i < self->count && i < MOST_LISTED; i++) {
        bool is_taken = false;
        for (size_t t = 0; t < self->taken_count; t++) {
            is_taken |= self->taken[t] == i;
        }
        list = is_taken ? list
                        : bt_io_format("%s%s%.40s", list.text, list.text[0] == '\0' ? "" : ", ",
                                       entry_name(self, i).text);
    }
    return self->count > MOST_LISTED ? bt_io_format("%s and more", list.text) : list;
}

static berth_status take(npz_file *self, int64_t index, berth_array **array) {
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "%.3800s:%s", self->path, entry_name(self, index).text);
    reader entry = load_reader(self->load, path);
    zip_stat_t found;
    TRY(bt_zip_open_entry(NAMED_FILE(&entry), self->zip, (uint64_t)index, "its entry", &found,
                          &entry.entry));
    entry.is_compressed = found.comp_method == ZIP_CM_DEFLATE;
    entry.stored_bytes = found.comp_size;
    self->taken[self->taken_count++] = index;
    berth_status status = bt_io_read_whole_array(&entry, array);
    bt_io_close(&entry);
    return status;
}

static berth_status take_pair(npz_file *self, name_pair *names, size_t count, berth_array **x,
                              berth_array **y) {
    for (size_t i = 0; i < count; i++) {
        int64_t samples = find_entry(self, names[i][0]);
        int64_t targets = find_entry(self, names[i][1]);
        bool is_unnamed = strcmp(names[i][0], "arr_0") == 0;
        if (samples != NO_ENTRY && targets != NO_ENTRY && (!is_unnamed || self->count == 2)) {
            TRY(take(self, samples, x));
            return take(self, targets, y);
        }
    }
    return BERTH_OK;
}

static berth_status take_both(npz_file *self) {
    berth_data_files *files = &self->load->result->view;
    TRY(take_pair(self, training_names, COUNT_OF(training_names), &files->x, &files->y));
    if (files->x == NULL) {
        return FAIL_FILE(self,
                         "it has no arrays named x_train and y_train, or x and y, but only: %s",
                         list_untaken(self).text);
    }
    TRY(take_pair(self, validation_names, COUNT_OF(validation_names), &files->test_x,
                  &files->test_y));
    files->is_validation = files->test_x != NULL;
    TRY(files->is_validation
            ? BERTH_OK
            : take_pair(self, test_names, COUNT_OF(test_names), &files->test_x, &files->test_y));
    if ((int64_t)self->taken_count < self->count) {
        WARN(self, "these arrays are not used: %s", list_untaken(self).text);
    }
    return BERTH_OK;
}

static berth_status take_one(npz_file *self, const char *name) {
    int64_t index = name != NULL ? find_entry(self, name) : (self->count == 1 ? 0 : NO_ENTRY);
    if (index == NO_ENTRY) {
        return FAIL_FILE(self,
                         "name one of its arrays after a colon, as in FILE.npz:x_test; it has: %s",
                         list_untaken(self).text);
    }
    return take(self, index, single_array(self->load));
}

static berth_status take_arrays(npz_file *self, const char *entry) {
    self->count = zip_get_num_entries(self->zip, 0);
    if (zip_name_locate(self->zip, "xl/workbook.xml", 0) >= 0 ||
        zip_name_locate(self->zip, "xl/workbook.bin", 0) >= 0 ||
        zip_name_locate(self->zip, "content.xml", 0) >= 0 ||
        zip_name_locate(self->zip, "Index/Document.iwa", 0) >= 0) {
        return FAIL_FILE(self, "it is a spreadsheet's workbook; save the sheet as CSV");
    }
    return self->load->options.part == BERTH_DATA_BOTH ? take_both(self) : take_one(self, entry);
}

berth_status bt_load_npz(data_load *self, const char *entry) {
    zip_cursor cursor = {0};
    if (!bt_storage_open(&cursor.bytes, self->path)) {
        return FAIL_ERRNO(self, "open");
    }
    npz_file file = {self->context, self->path, self};
    berth_status status = bt_zip_read(NAMED_FILE(self), &cursor, &file.zip);
    if (status == BERTH_OK) {
        status = take_arrays(&file, entry);
        zip_discard(file.zip);
    }
    bt_file_close(cursor.bytes.descriptor);
    return status;
}
