/* Loads a model: tells the file's format and its version of Keras, and takes the steps in order. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/keras/archive.h"
#include "io/keras/record.h"

enum {
    MAX_JSON_BYTES = 32 << 20, /* The limit of 10,000 layers takes about 12 MiB. */
    /* A compressed model.weights.h5 may inflate to this much, for its groups and metrics, */
    SPARE_BYTES = 16 << 20,
    ARRAY_OVERHEAD_BYTES = 4096,
    /* and to this many arrays for each weight: itself, and more state than any optimizer has. */
    MAX_COPIES = 8
};

/* `writer` has keras_version and backend, unless it is the output of Keras 3's to_json(). */
static berth_status read_version(loader *self, const json_t *writer, json_t *root) {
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
        self->subject = (brief_text){"the model"};
        bt_keras_refuse(self, "its backend is theano, whose kernels are mirrored");
    }
    return BERTH_OK;
}

static berth_status build(loader *self, const json_t *writer, json_t *root, json_t *compile) {
    TRY(read_version(self, writer, root));
    TRY(bt_keras_read_blueprint(self, root));
    TRY(bt_keras_read_compile(self, compile));
    TRY(bt_keras_report_refusals(self));
    return bt_keras_build(self);
}

static berth_status finish(loader *self) {
    TRY(bt_keras_freeze(self));
    return bt_keras_compile(self);
}

static berth_status read_json(loader *self, const char *what, storage *bytes, json_t **value) {
    if (bytes->size > MAX_JSON_BYTES) {
        return FAIL_FILE(self, "%s is longer than the limit of %d bytes", what, MAX_JSON_BYTES);
    }
    char *text = bt_keras_allocate(self, bytes->size, 1);
    if (text == NULL) {
        return FAIL_MEMORY(self);
    }
    if (!bt_storage_read(bytes, 0, text, bytes->size)) {
        return FAIL_ERRNO(self, "read");
    }
    return bt_keras_parse(self, what, text, bytes->size, value);
}

static berth_status load_json(loader *self, storage *bytes) {
    json_t *root = NULL;
    TRY(read_json(self, "its text", bytes, &root));
    TRY(build(self, root, root, json_object_get(root, "compile_config")));
    return finish(self);
}

/* Gives the root's attribute as text, or NULL if there is none. */
static berth_status read_attribute(loader *self, hdf5_file *file, const char *name, json_t **text) {
    json_t *texts = bt_keras_own_json(self, json_array());
    TRY(texts == NULL ? FAIL_MEMORY(self) : bt_hdf5_read_texts(file, "/", name, texts));
    *text = json_array_get(texts, 0);
    return BERTH_OK;
}

static berth_status read_json_attribute(loader *self, hdf5_file *file, const char *name,
                                        json_t **value) {
    json_t *text = NULL;
    TRY(read_attribute(self, file, name, &text));
    storage bytes = {(const uint8_t *)json_string_value(text), .size = json_string_length(text)};
    return text == NULL ? BERTH_OK : read_json(self, name, &bytes, value);
}

static berth_status load_legacy(hdf5_file *file, void *user) {
    loader *self = user;
    self->has_weights = true;
    json_t *root = NULL;
    json_t *compile = NULL;
    json_t *version = NULL;
    json_t *backend = NULL;
    TRY(read_json_attribute(self, file, "model_config", &root));
    if (root == NULL) {
        return FAIL_FILE(self, "it is an HDF5 file without a model_config; if it holds only "
                               "weights, save the whole model with model.save()");
    }
    TRY(read_json_attribute(self, file, "training_config", &compile));
    TRY(read_attribute(self, file, "keras_version", &version));
    TRY(read_attribute(self, file, "backend", &backend));
    json_t *writer = json_pack("{s:O?, s:O?}", "keras_version", version, "backend", backend);
    TRY(build(self, bt_keras_own_json(self, writer), root, compile));
    TRY(bt_keras_read_legacy_weights(self, file));
    TRY(finish(self));
    return bt_keras_read_legacy_state(self, file);
}

static berth_status read_entry(loader *self, archive *zip, const char *name, json_t **value) {
    TRY(bt_archive_open_entry(zip, name, MAX_JSON_BYTES));
    return read_json(self, name, &zip->entry, value);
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

static berth_status load_arrays(hdf5_file *file, void *user) {
    TRY(bt_keras_read_weights(user, file));
    TRY(finish(user));
    return bt_keras_read_state(user, file);
}

static berth_status load_archive(loader *self, archive *zip, const storage *bytes) {
    TRY(bt_archive_open(zip, bytes));
    self->has_weights = true;
    json_t *record = NULL;
    if (bt_archive_has(zip, BERTH_ENTRY)) {
        TRY(read_entry(self, zip, BERTH_ENTRY, &record));
        TRY(bt_record_check(self, record));
    }
    json_t *root = NULL;
    json_t *metadata = NULL;
    TRY(read_entry(self, zip, CONFIG_ENTRY, &root));
    TRY(read_entry(self, zip, METADATA_ENTRY, &metadata));
    TRY(build(self, metadata, root, json_object_get(root, "compile_config")));
    TRY(bt_archive_open_entry(zip, WEIGHTS_ENTRY, SPARE_BYTES + inflation_limit(&self->plan)));
    TRY(bt_hdf5_read(self->context, self->path, &zip->entry, load_arrays, self));
    return record != NULL ? bt_record_apply(self, record) : berth_model_set_seed(self->model, 0);
}

static berth_status load_any(loader *self, storage *bytes) {
    char start[64] = "";
    if (!bt_storage_read(bytes, 0, start,
                         bytes->size < sizeof start ? bytes->size : sizeof start - 1)) {
        return FAIL_ERRNO(self, "read");
    }
    if (begins_with(start, "PK")) {
        archive zip = {self->context, self->path};
        berth_status status = load_archive(self, &zip, bytes);
        bt_archive_close(&zip);
        return status;
    }
    if (begins_with(start, "\x89HDF")) {
        return bt_hdf5_read(self->context, self->path, bytes, load_legacy, self);
    }
    if (start[strspn(start, " \t\r\n")] == '{') {
        return load_json(self, bytes);
    }
    if (begins_with(start, "version https://git-lfs")) {
        return FAIL_FILE(self, "it is only a pointer to Git LFS; run git lfs pull");
    }
    return FAIL_FILE(self, bytes->size == 0
                               ? "the file is empty"
                               : "it is not a .keras file, a .h5 file or Keras's JSON");
}

static berth_status load(loader *self, storage *bytes, const berth_load_options *options,
                         berth_model **model) {
    self->options = berth_load_defaults();
    TRY(bt_io_read_options(self->context, &self->options, sizeof self->options, options));
    berth_status status = load_any(self, bytes);
    if (self->exhausted) { /* Whatever else seemed wrong may have followed from that. */
        status = FAIL_MEMORY(self);
    }
    if (status == BERTH_OK) {
        *model = self->model;
        self->model = NULL;
    }
    bt_keras_release(self);
    return status;
}

static berth_status load_file(loader *self, int descriptor, const berth_load_options *options,
                              berth_model **model) {
    struct stat found;
    if (fstat(descriptor, &found) != 0 || !S_ISREG(found.st_mode)) {
        return FAIL_FILE(self,
                         "it is a folder, a pipe or a device; name a .keras, .h5 or JSON file");
    }
    storage bytes = {.descriptor = descriptor, .size = (uint64_t)found.st_size};
    return load(self, &bytes, options, model);
}

berth_status berth_model_load(berth_context *context, const char *path,
                              const berth_load_options *options, berth_model **model) {
    if (model != NULL) {
        *model = NULL;
    }
    if (context == NULL || path == NULL || model == NULL) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "berth_model_load: an argument is NULL");
    }
    loader self = {context, path};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* A pipe would wait. */
    if (descriptor < 0) {
        return FAIL_ERRNO(&self, "open");
    }
    berth_status status = load_file(&self, descriptor, options, model);
    close(descriptor);
    return status;
}

berth_status berth_model_load_memory(berth_context *context, const void *data, size_t bytes,
                                     const berth_load_options *options, berth_model **model) {
    if (model != NULL) {
        *model = NULL;
    }
    if (context == NULL || data == NULL || model == NULL) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "berth_model_load_memory: an argument is NULL");
    }
    storage memory = {.memory = data, .descriptor = -1, .size = bytes};
    return load(&(loader){context, "the model in memory"}, &memory, options, model);
}
