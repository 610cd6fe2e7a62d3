/* Loads a model: takes the steps that each format needs, in order. */
#include "io/keras/config/masks.h"
#include "io/keras/config/portable.h"
#include "io/keras/formats.h"
#include "io/keras/previous.h"
#include "io/keras/record.h"

static berth_status build(loader *self, const json_t *writer, json_t *root, json_t *compile) {
    TRY(bt_keras_read_version(self, writer, root));
    TRY(bt_keras_read_blueprint(self, root));
    TRY(bt_keras_read_compile(self, compile));
    TRY(bt_keras_report_refusals(self));
    TRY(bt_keras_build(self));
    bt_keras_warn_of_guessed_masks(self);
    return BERTH_OK;
}

static berth_status finish(loader *self) {
    TRY(bt_keras_freeze(self));
    return bt_keras_compile(self);
}

static berth_status load_json(loader *self, storage *bytes) {
    self->has_weights = self->options.weights != NULL;
    json_t *root = NULL;
    TRY(bt_keras_read_json(self, "its text", bytes, &root));
    TRY(build(self, root, root, json_object_get(root, "compile_config")));
    if (!self->options.untrained) {
        berth_model_await_weights(self->model);
    }
    return finish(self);
}

static berth_status load_legacy(hdf5_file *file, void *user) {
    loader *self = user;
    self->has_weights = true;
    json_t *root = NULL;
    json_t *compile = NULL;
    json_t *writer = NULL;
    TRY(bt_keras_read_json_attribute(self, file, "model_config", &root));
    if (root == NULL) {
        return FAIL_FILE(self, "it is an HDF5 file without a model_config; if it holds only "
                               "weights, name the model's JSON, and give this file to the load "
                               "option weights");
    }
    TRY(bt_keras_read_json_attribute(self, file, "training_config", &compile));
    TRY(bt_keras_read_writer(self, file, &writer));
    TRY(build(self, writer, root, compile));
    TRY(bt_keras_read_legacy_weights(self, file));
    TRY(finish(self));
    return bt_keras_read_legacy_state(self, file);
}

static berth_status load_arrays(hdf5_file *file, void *user) {
    loader *self = user;
    TRY(bt_keras_read_weights(self, file));
    TRY(finish(self));
    TRY(bt_keras_read_state(self, file));
    return bt_record_read_states(self, file);
}

static berth_status load_archive(loader *self, archive *zip) {
    self->has_weights = true;
    json_t *root = NULL;
    json_t *metadata = NULL;
    json_t *record = NULL;
    TRY(bt_keras_read_entry(self, zip, CONFIG_ENTRY, &root));
    TRY(bt_keras_read_entry(self, zip, METADATA_ENTRY, &metadata));
    TRY(bt_record_find(self, zip, metadata, &record));
    self->is_own = record != NULL;
    TRY(bt_keras_apply_patch(self, json_object_get(record, "config_patch"), root));
    TRY(build(self, metadata, root, json_object_get(root, "compile_config")));
    TRY(bt_keras_read_weights_entry(self, zip, load_arrays));
    TRY(record != NULL ? bt_record_apply(self, record) : berth_model_set_seed(self->model, 0));
    /* Without a fingerprint, nothing shows that a fit which resumes the file is the same run. */
    const berth_bookmark *mark = berth_model_bookmark(self->model);
    return mark != NULL && mark->fingerprint != 0
               ? bt_run_note_source(self->model, bt_archive_identify(zip))
               : BERTH_OK;
}

static berth_status read_model(loader *self, storage *bytes) {
    static const format_readers readers = {load_archive, load_legacy, load_json};
    TRY(bytes == NULL ? bt_keras_read_path(self, &readers)
                      : bt_keras_read_bytes(self, bytes, &readers));
    return self->options.weights != NULL
               ? bt_keras_load_weights(self->model, self->options.weights, false)
               : BERTH_OK;
}

/* Without `bytes` it reads the loader's path. */
static berth_status load(loader *self, storage *bytes, const berth_load_options *options,
                         berth_model **model) {
    self->options = berth_load_defaults();
    TRY(bt_io_read_options(self->context, &self->options, sizeof self->options, options));
    berth_status status = read_model(self, bytes);
    if (self->exhausted) { /* Whatever else seemed wrong may have followed from that. */
        status = FAIL_ALLOCATION(self);
    }
    if (status == BERTH_OK) {
        *model = self->model;
        self->model = NULL;
    }
    bt_keras_release(self);
    return status;
}

berth_status berth_model_load(berth_context *context, const char *path,
                              const berth_load_options *options, berth_model **model) {
    HOLD(context);
    if (model != NULL) {
        *model = NULL;
    }
    if (context == NULL || path == NULL || model == NULL) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "berth_model_load: an argument is NULL");
    }
    return load(&(loader){context, path}, NULL, options, model);
}

berth_status berth_model_load_memory(berth_context *context, const void *data, size_t bytes,
                                     const berth_load_options *options, berth_model **model) {
    HOLD(context);
    if (model != NULL) {
        *model = NULL;
    }
    if (context == NULL || data == NULL || model == NULL) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "berth_model_load_memory: an argument is NULL");
    }
    storage memory = {.memory = data, .descriptor = NO_FILE, .size = bytes};
    return load(&(loader){context, "the model in memory"}, &memory, options, model);
}
