/* Tells the format of a model's file or folder, and reads its texts and its version of Keras. */
#include "io/keras/formats.h"

#include <stdlib.h>

enum {
    MAX_JSON_BYTES = 32 << 20, /* The limit of 10,000 layers takes about 12 MiB. */
    /* A compressed model.weights.h5 may inflate to this much, for its groups and metrics, */
    SPARE_BYTES = 16 << 20,
    ARRAY_OVERHEAD_BYTES = 4096,
    /* and to this many arrays for each weight: itself, and more state than any optimizer has. */
    MAX_COPIES = 8
};

berth_status bt_keras_read_version(loader *self, const json_t *writer, json_t *root) {
    const char *text = bt_keras_text(writer, "keras_version");
    self->version_guessed = text[0] == '\0';
    if (self->version_guessed) {
        self->version = bt_keras_has_key(root, "batch_input_shape") ? KERAS_2_4 : KERAS_3;
        return BERTH_OK;
    }
    char *rest = (char *)text;
    for (int part = 0; part < 3; part++) {
        unsigned long number = strtoul(rest + (*rest == '.'), &rest, 10);
        self->version = self->version * 100 + (int)(number < 99 ? number : 99);
    }
    self->multi_backend = self->version < KERAS_2_4 && !same(rest, "-tf");
    if (self->version < KERAS_2) {
        return FAIL_AS(self, BERTH_ERROR_UNSUPPORTED,
                       "it is from Keras %.20s; load and save it with Keras 2 first", text);
    }
    if (same(bt_keras_text(writer, "backend"), "theano")) {
        self->subject = (short_text){"the model"};
        bt_keras_refuse(self, "its backend is theano, whose kernels are mirrored");
    }
    return BERTH_OK;
}

berth_status bt_keras_read_json(loader *self, const char *what, storage *bytes, json_t **value) {
    if (bytes->size > MAX_JSON_BYTES) {
        return FAIL_FILE(self, "%s is longer than the limit of %d bytes", what, MAX_JSON_BYTES);
    }
    char *text = bt_keras_allocate(self, bytes->size, 1);
    if (text == NULL) {
        return FAIL_ALLOCATION(self);
    }
    if (!bt_storage_read(bytes, 0, text, bytes->size)) {
        return FAIL_ERRNO(self, "read");
    }
    return bt_keras_parse(self, what, text, bytes->size, value);
}

/* Gives the root's attribute as text, or NULL if there is none. */
static berth_status read_attribute(loader *self, hdf5_file *file, const char *name, json_t **text) {
    json_t *texts = bt_keras_own_json(self, json_array());
    TRY(texts == NULL ? FAIL_ALLOCATION(self) : bt_hdf5_read_texts(file, "/", name, texts));
    *text = json_array_get(texts, 0);
    return BERTH_OK;
}

berth_status bt_keras_read_json_attribute(loader *self, hdf5_file *file, const char *name,
                                          json_t **value) {
    json_t *text = NULL;
    TRY(read_attribute(self, file, name, &text));
    storage bytes = {(const uint8_t *)json_string_value(text), .size = json_string_length(text)};
    return text == NULL ? BERTH_OK : bt_keras_read_json(self, name, &bytes, value);
}

berth_status bt_keras_read_writer(loader *self, hdf5_file *file, json_t **writer) {
    json_t *version = NULL;
    json_t *backend = NULL;
    TRY(read_attribute(self, file, "keras_version", &version));
    TRY(read_attribute(self, file, "backend", &backend));
    *writer = bt_keras_own_json(
        self, json_pack("{s:O?, s:O?}", "keras_version", version, "backend", backend));
    return *writer != NULL ? BERTH_OK : FAIL_ALLOCATION(self);
}

berth_status bt_keras_read_entry(loader *self, archive *zip, const char *name, json_t **value) {
    TRY(bt_archive_open_entry(zip, name, MAX_JSON_BYTES));
    return bt_keras_read_json(self, name, &zip->entry, value);
}

static uint64_t inflation_limit(const blueprint *layer) {
    uint64_t bytes = ARRAY_OVERHEAD_BYTES;
    for (size_t i = 0; layer->built != NULL && i < berth_layer_weight_count(layer->built); i++) {
        uint64_t count =
            (uint64_t)berth_shape_count(berth_layer_weight_info(layer->built, i).shape);
        bytes += MAX_COPIES * (ARRAY_OVERHEAD_BYTES + count * sizeof(float));
    }
    for (size_t i = 0; i < layer->layer_count; i++) {
        bytes += inflation_limit(&layer->layers[i]);
    }
    return bytes;
}

berth_status bt_keras_read_weights_entry(loader *self, archive *zip, hdf5_task task) {
    TRY(bt_archive_open_entry(zip, WEIGHTS_ENTRY, SPARE_BYTES + inflation_limit(&self->plan)));
    return bt_hdf5_read(self->context, self->path, &zip->entry, task, self);
}

/* Without `bytes`, the path is a folder with the archive's entries as files. */
static berth_status read_archive(loader *self, const storage *bytes,
                                 const format_readers *readers) {
    archive zip = {self->context, self->path, .entry.descriptor = NO_FILE};
    berth_status status = bytes != NULL ? bt_archive_open(&zip, bytes) : BERTH_OK;
    status = status != BERTH_OK ? status : readers->archive(self, &zip);
    bt_archive_close(&zip);
    return status;
}

berth_status bt_keras_read_bytes(loader *self, storage *bytes, const format_readers *readers) {
    char start[64] = "";
    if (!bt_storage_read(bytes, 0, start,
                         bytes->size < sizeof start ? bytes->size : sizeof start - 1)) {
        return FAIL_ERRNO(self, "read");
    }
    if (begins_with(start, "PK")) {
        return read_archive(self, bytes, readers);
    }
    if (begins_with(start, "\x89HDF")) {
        return bt_hdf5_read(self->context, self->path, bytes, readers->hdf5, self);
    }
    if (start[strspn(start, "\xEF\xBB\xBF \t\r\n")] == '{') {
        return readers->json(self, bytes);
    }
    if (begins_with(start, "version https://git-lfs")) {
        return FAIL_FILE(self, "it is only a pointer to Git LFS; run git lfs pull");
    }
    return FAIL_FILE(self, bytes->size == 0
                               ? "the file is empty"
                               : "it is not a .keras file, a .h5 file or Keras's JSON");
}

static berth_status read_folder(loader *self, const format_readers *readers) {
    char path[PATH_BYTES];
    if (bt_path_find_file(self->path, "saved_model.pb", path)) {
        return FAIL_AS(self, BERTH_ERROR_UNSUPPORTED,
                       "it is a TensorFlow SavedModel; load it in Keras 2, and save it under a "
                       "name that ends in .keras or .h5");
    }
    return read_archive(self, NULL, readers);
}

berth_status bt_keras_read_path(loader *self, const format_readers *readers) {
    if (kind_of_path(self->path) == PATH_FOLDER) {
        return read_folder(self, readers);
    }
    storage bytes;
    if (!bt_storage_open(&bytes, self->path)) {
        return FAIL_ERRNO(self, "open");
    }
    berth_status status =
        bt_file_inspect(bytes.descriptor).kind == PATH_FILE
            ? bt_keras_read_bytes(self, &bytes, readers)
            : FAIL_FILE(self, "it is a pipe or a device; name a .keras, .h5 or JSON file");
    bt_file_close(bytes.descriptor);
    return status;
}
