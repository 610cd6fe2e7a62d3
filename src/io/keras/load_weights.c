/* Gives a model that exists the weights of a file, as Keras's load_weights() does. */
#include "io/keras/formats.h"
#include "io/keras/record.h"

static bool trace_model(loader *self, berth_model *model, blueprint *plan) {
    plan->layer_count = berth_model_layer_count(model);
    plan->layers = bt_keras_allocate(self, plan->layer_count, sizeof *plan->layers);
    bool traced = plan->layers != NULL;
    for (size_t i = 0; traced && i < plan->layer_count; i++) {
        berth_layer *layer = berth_model_layer(model, i);
        berth_model *inner = berth_config_model(berth_layer_config(layer));
        const berth_config *config = berth_layer_model(layer) != NULL ? berth_model_config(inner)
                                                                      : berth_layer_config(layer);
        plan->layers[i] =
            (blueprint){berth_layer_name(layer), (berth_config *)config, .built = layer};
        traced = inner == NULL || trace_model(self, inner, &plan->layers[i]);
    }
    return traced;
}

static berth_status read_arrays(hdf5_file *file, void *user) {
    return bt_keras_read_weights(user, file);
}

static berth_status read_archive(loader *self, archive *zip) {
    json_t *metadata = NULL;
    json_t *record = NULL;
    TRY(bt_keras_read_entry(self, zip, METADATA_ENTRY, &metadata));
    TRY(bt_record_find(self, zip, metadata, &record));
    TRY(bt_keras_read_weights_entry(self, zip, read_arrays));
    return record == NULL || self->checks_only ? BERTH_OK : bt_record_apply_data(self, record);
}

static berth_status read_hdf5(hdf5_file *file, void *user) {
    loader *self = user;
    const char *root = bt_hdf5_leftover(file, LEGACY_WEIGHTS_GROUP) ? LEGACY_WEIGHTS_GROUP : "";
    json_t *names = NULL;
    TRY(bt_keras_list_legacy_layers(self, file, root, &names));
    if (json_array_size(names) == 0) {
        return bt_keras_read_weights(self, file);
    }
    json_t *writer = NULL;
    TRY(bt_keras_read_writer(self, file, &writer));
    TRY(bt_keras_read_version(self, writer, NULL));
    TRY(bt_keras_report_refusals(self));
    return bt_keras_match_legacy_weights(self, file, root, names);
}

static berth_status refuse_json(loader *self, storage *bytes) {
    (void)bytes;
    return FAIL_FILE(self, "it is JSON, which holds no weights; name a .h5 or .keras file");
}

berth_status bt_keras_load_weights(berth_model *model, const char *path, bool checks_only) {
    static const format_readers readers = {read_archive, read_hdf5, refuse_json};
    loader self = {berth_model_context(model), path, .checks_only = checks_only, .model = model};
    berth_status status =
        trace_model(&self, model, &self.plan) ? bt_keras_read_path(&self, &readers) : BERTH_OK;
    if (self.exhausted) {
        status = FAIL_ALLOCATION(&self);
    }
    self.model = NULL;
    bt_keras_release(&self);
    return status != BERTH_OK || checks_only ? status : berth_model_set_bookmark(model, NULL);
}

berth_status berth_model_load_weights(berth_model *model, const char *path) {
    HOLD(berth_model_context(model));
    if (model == NULL || path == NULL) {
        return berth_context_fail(berth_model_context(model), BERTH_ERROR_ARGUMENT,
                                  "berth_model_load_weights: an argument is NULL");
    }
    /* Both fail for a model that cannot take weights now. */
    TRY(berth_model_position(model, &(berth_position){sizeof(berth_position)}));
    TRY(berth_model_set_bookmark(model, berth_model_bookmark(model)));
    TRY(bt_keras_load_weights(model, path, true));
    return bt_keras_load_weights(model, path, false);
}
