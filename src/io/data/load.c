/* berth_data_files_load(): tells what kind of data a path holds, and hands it to its loader. */
#include <stdlib.h>
#include <string.h>

#include "base/paths.h"
#include "base/text.h"
#include "io/data/data.h"
#include "io/encoding.h"
#include "io/images/image.h"
#include "io/text.h"

static bool is_list(const char *const *texts, size_t count) {
    bool valid = texts != NULL || count == 0;
    for (size_t i = 0; valid && i < count; i++) {
        valid = texts[i] != NULL;
    }
    return valid;
}

static bool is_one_of(char letter, const char *letters) {
    return letter == '\0' || strchr(letters, letter) != NULL;
}

static berth_status read_options(data_load *self, const berth_data_options *given) {
    berth_data_options *options = &self->options;
    const berth_data_names *known = &self->known;
    *options = berth_data_defaults();
    TRY(bt_io_read_options(self->context, options, sizeof *options, given));
    TRY(bt_io_read_options(self->context, &self->known, sizeof self->known, options->names));
    if ((unsigned)options->part > BERTH_DATA_TARGETS ||
        (unsigned)options->header > BERTH_HEADER_ABSENT ||
        (unsigned)options->date_order > BERTH_MONTH_FIRST ||
        !is_one_of(options->separator, ",;\t ") || !is_one_of(options->decimal_mark, ".,")) {
        return FAIL_AS(self, BERTH_ERROR_ARGUMENT,
                       "the options' part, header, date order, separator or decimal mark is not "
                       "one that exists");
    }
    if (options->skipped_lines < 0 || options->skipped_lines > INT32_MAX) {
        return FAIL_AS(self, BERTH_ERROR_ARGUMENT, "skipped_lines must be from 0 to %d", INT32_MAX);
    }
    /* To iconv that would mean the locale's. */
    if (options->encoding != NULL && options->encoding[0] == '\0') {
        return FAIL_AS(self, BERTH_ERROR_ARGUMENT,
                       "the name for the data option encoding is empty");
    }
    if (!is_list(options->targets, options->target_count) ||
        !is_list(options->ignored, options->ignored_count) ||
        !is_list(options->categories, options->category_count) ||
        !is_list(options->numbers, options->number_count) ||
        !is_list(known->missing, known->missing_count) ||
        !is_list(options->missing, options->missing_count) ||
        !is_list(options->kept, options->kept_count) ||
        !is_list(known->inputs, known->input_count) ||
        !is_list(known->targets, known->target_count) ||
        !is_list(known->classes, known->class_count)) {
        return FAIL_AS(self, BERTH_ERROR_ARGUMENT,
                       "a list in the options, or one of its texts, is NULL");
    }
    bool valid = known->input_count == 0 || known->encoding_count == 0 ||
                 known->input_count == known->encoding_count;
    for (size_t i = 0; valid && i < known->encoding_count; i++) {
        valid = known->encodings != NULL && berth_column_is_valid(&known->encodings[i]);
    }
    return valid ? BERTH_OK
                 : FAIL_AS(self, BERTH_ERROR_ARGUMENT,
                           "the names do not have a valid encoding for each input column");
}

/* From here on, the options have the model's marks too. */
static berth_status merge_missing(data_load *self) {
    text_list *marks = &self->result->missing;
    bool added = bt_texts_add_all(marks, self->known.missing, self->known.missing_count);
    for (size_t i = 0; added && i < self->options.missing_count; i++) {
        added = bt_texts_find(marks, self->options.missing[i]) >= 0 ||
                bt_texts_add(marks, self->options.missing[i]);
    }
    self->options.missing = texts_of(marks);
    self->options.missing_count = marks->count;
    return added ? BERTH_OK : FAIL_ALLOCATION(self);
}

static berth_status load_folder(data_load *self) {
    bool found = false;
    if (self->options.part == BERTH_DATA_TARGETS) {
        return FAIL_FILE(self, "it is a folder, and targets alone come from a file");
    }
    if (self->options.part == BERTH_DATA_BOTH) {
        TRY(bt_load_mnist(self, &found));
        TRY(found ? BERTH_OK : bt_load_cifar(self, &found));
    }
    return found ? BERTH_OK : bt_load_images(self, true);
}

/* Text in UTF-32BE begins with two zeros as an IDX file does, but then has no type of element. */
static bool begins_array(const uint8_t start[MAGIC_BYTES], size_t count) {
    bool is_text = count == MAGIC_BYTES && (start[2] == 0 || bt_io_find_mark(start, count) != NULL);
    return memcmp(start, "\x93NUM", count) == 0 ||
           (count > 1 && start[0] == 0 && start[1] == 0 && !is_text);
}

/* Their libraries open them again, and seek in them. */
static berth_status require_plain(const reader *file, const char *kind) {
    return file->is_compressed || file->stored_bytes == 0
               ? FAIL_FILE(
                     file,
                     "%s cannot be read through gzip or a pipe; save it as a plain file first",
                     kind)
               : BERTH_OK;
}

static berth_status load_open_file(data_load *self, reader *file, bool *is_table) {
    uint8_t start[MAGIC_BYTES] = {0};
    size_t count = 0;
    TRY(bt_io_read_some(file, start, sizeof start, &count));
    if (count == 0) {
        return FAIL_FILE(self, "the file is empty");
    }
    if (memcmp(start, "PK\3\4", sizeof start) == 0 ||
        (count == sizeof start && memcmp(start, "PK\5\6", count) == 0)) {
        TRY(require_plain(file, "an NPZ archive"));
        return bt_load_npz(self, NULL);
    }
    if (memcmp(start, "\xD0\xCF\x11\xE0", sizeof start) == 0) {
        return FAIL_FILE(self,
                         "it is an Excel workbook, or another Office file; save the sheet as CSV");
    }
    bool is_array = begins_array(start, count);
    bool is_image =
        bt_begins_like_image(start) ||
        (!file->is_compressed && file->stored_bytes > 0 && bt_file_is_image(self->path));
    *is_table = !is_array && !is_image;
    if (*is_table) {
        return bt_load_csv(self, file, start, count);
    }
    if (self->options.part == BERTH_DATA_BOTH ||
        (is_image && self->options.part == BERTH_DATA_TARGETS)) {
        return FAIL_FILE(self, "it is one %s, and so does not hold samples with their targets",
                         is_array ? "array" : "image");
    }
    TRY(bt_io_read_header(file, start + count, sizeof start - count));
    TRY(is_image ? require_plain(file, "an image") : BERTH_OK);
    return is_array ? bt_io_read_array(file, start, single_array(self))
                    : bt_load_images(self, false);
}

static berth_status load_entry(data_load *self, const char *colon) {
    char archive[PATH_BYTES];
    snprintf(archive, sizeof archive, "%.*s", (int)(colon - self->path), self->path);
    data_load inner = *self;
    inner.path = archive;
    return kind_of_path(archive) == PATH_FILE ? bt_load_npz(&inner, colon + 1)
                                              : FAIL_ERRNO(&inner, "open");
}

/* The colon of "FILE.npz:ARRAY", or NULL. */
static const char *find_entry(const char *path) {
    for (const char *dot = strchr(path, '.'); dot != NULL; dot = strchr(dot + 1, '.')) {
        if (bt_same_in_any_case(bt_io_format("%.5s", dot).text, ".npz:")) {
            return strchr(dot, ':');
        }
    }
    return NULL;
}

static berth_status load_any(data_load *self, bool *is_table) {
    path_kind kind = kind_of_path(self->path);
    const char *colon = find_entry(self->path);
    if (kind == PATH_FOLDER) {
        return load_folder(self);
    }
    if (kind == PATH_MISSING && colon != NULL && self->options.part != BERTH_DATA_BOTH) {
        return load_entry(self, colon);
    }
    reader file = load_reader(self, self->path);
    berth_status status = bt_io_open(&file);
    status = status != BERTH_OK ? status : load_open_file(self, &file, is_table);
    bt_io_close(&file);
    return status;
}

static berth_status load(data_load *self, const berth_data_options *given) {
    data_files *files = self->result;
    bool is_table = false;
    TRY(read_options(self, given));
    TRY(merge_missing(self));
    TRY(load_any(self, &is_table));
    if (!is_table && self->options.target_count + self->options.ignored_count +
                             self->options.kept_count + self->options.category_count >
                         0) {
        WARN(self, "it is not a table, so no columns are chosen from it");
    }
    if (!is_table && self->options.labels && self->options.part != BERTH_DATA_SAMPLES &&
        files->classes.count == 0) {
        WARN(self, "it is not a table, so its targets stay the numbers that they are, and name no "
                   "classes");
    }
    files->names = (berth_data_names){
        sizeof files->names,       files->inputs.count,       texts_of(&files->inputs),
        files->targets.count,      texts_of(&files->targets), files->classes.count,
        texts_of(&files->classes), files->encoding_count,     files->encodings,
        files->missing.count,      texts_of(&files->missing)};
    files->view.names = &files->names;
    files->view.sample_files = texts_of(&files->sample_files[0]);
    return BERTH_OK;
}

berth_status berth_data_files_load(berth_context *context, const char *path,
                                   const berth_data_options *options, berth_data_files **files) {
    HOLD(context);
    if (context == NULL || path == NULL || files == NULL) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "berth_data_files_load: an argument is NULL");
    }
    *files = NULL;
    data_load self = {context, path, .result = calloc(1, sizeof(data_files))};
    if (self.result == NULL) {
        return FAIL_ALLOCATION(&self);
    }
    berth_status status = load(&self, options);
    if (status != BERTH_OK) {
        berth_data_files_destroy(&self.result->view);
        return status;
    }
    *files = &self.result->view;
    return BERTH_OK;
}

berth_status berth_data_files_read(berth_context *context, const berth_data_files *files,
                                   bool of_test, const int32_t *samples, int64_t count,
                                   void *result) {
    HOLD(context);
    const berth_array *x = files == NULL ? NULL : (of_test ? files->test_x : files->x);
    bool valid = x != NULL && x->shape.rank > 0 && samples != NULL && result != NULL && count >= 0;
    for (int64_t i = 0; valid && i < count; i++) {
        valid = samples[i] >= 0 && samples[i] < x->shape.dims[0];
    }
    if (!valid) {
        return berth_context_fail(
            context, BERTH_ERROR_ARGUMENT,
            "berth_data_files_read: an argument is NULL, or there is no such sample");
    }
    if (x->data == NULL) {
        return bt_decode_images(
            context, &((const data_files *)files)->sample_files[of_test], samples, count,
            BERTH_SHAPE(x->shape.dims[1], x->shape.dims[2], x->shape.dims[3]), (meter){0}, result);
    }
    size_t bytes =
        (size_t)(berth_shape_count(x->shape) / x->shape.dims[0]) * berth_dtype_size(x->dtype);
    for (int64_t i = 0; i < count; i++) {
        memcpy((char *)result + (size_t)i * bytes,
               (const char *)x->data + (size_t)samples[i] * bytes, bytes);
    }
    return BERTH_OK;
}

void berth_data_files_destroy(berth_data_files *files) {
    data_files *self = (data_files *)files;
    if (self == NULL) {
        return;
    }
    berth_array_destroy(files->x);
    berth_array_destroy(files->y);
    berth_array_destroy(files->test_x);
    berth_array_destroy(files->test_y);
    bt_texts_free(&self->inputs);
    bt_texts_free(&self->targets);
    bt_texts_free(&self->classes);
    bt_texts_free(&self->missing);
    bt_texts_free(&self->sample_files[0]);
    bt_texts_free(&self->sample_files[1]);
    for (size_t i = 0; self->kept_cells != NULL && i < files->kept_count; i++) {
        bt_texts_free(&self->kept_cells[i]);
    }
    bt_region_free(&self->memory);
    free(self);
}
