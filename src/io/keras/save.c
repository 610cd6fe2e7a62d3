/* Saves a model as a .keras file. Its arrays go through memory one at a time. */
#include "io/keras/save.h"

#include <stdlib.h>
#include <string.h>

#include "io/keras/arrays/hdf5_file.h"
#include "io/keras/config/describe.h"
#include "io/keras/config/masks.h"
#include "io/keras/config/nonfinite.h"
#include "io/keras/loader.h"
#include "io/keras/record.h"
#include "io/saving.h"

/* The version whose meaning the file has: readers go by it, for `training` in calls. */
#define KERAS_VERSION "3.16.0"

enum { METADATA, CONFIG, TEXT_COUNT };

typedef struct {
    berth_context *context;
    const char *path;
    berth_model *model;
    save_request *request;
    storage weights; /* The HDF5 file, which has no name until it is in the archive. */
    text_entry texts[TEXT_COUNT];
    berth_variable **trained;
    size_t trained_count;
} saver;

static berth_status write_variable(hdf5_file *file, const char *name, berth_variable *variable) {
    berth_shape shape = berth_variable_shape(variable);
    berth_dtype dtype = berth_variable_dtype(variable);
    size_t bytes = (size_t)berth_shape_count(shape) * berth_dtype_size(dtype);
    void *data = malloc(bytes);
    berth_status status =
        data == NULL ? FAIL_ALLOCATION(file) : berth_variable_read(variable, data, bytes);
    if (status == BERTH_OK) {
        status = bt_hdf5_add_array(file, name, bt_hdf5_type(dtype), shape, data);
    }
    free(data);
    return status;
}

static berth_status write_model(saver *self, hdf5_file *file, berth_model *model,
                                const char *prefix);

static berth_status write_layer(saver *self, hdf5_file *file, berth_layer *layer,
                                const char *group) {
    berth_model *inner = berth_config_model(berth_layer_config(layer));
    if (inner != NULL && berth_layer_model(layer) == NULL) {
        TRY(bt_hdf5_add_group(file, bt_keras_path("%svars", group).text));
        return write_model(self, file, inner,
                           bt_keras_path("%s%s", group, model_folder(layer)).text);
    }
    if (inner != NULL) {
        if (berth_config_find(berth_layer_config(layer), "activity_regularizer")->config != NULL) {
            return FAIL_AS(self, BERTH_ERROR_UNSUPPORTED,
                           "layer \"%.100s\" is a model with an activity_regularizer, which Keras "
                           "does not save; give that to its last layer",
                           berth_layer_name(layer));
        }
        return write_model(self, file, inner, group);
    }
    if (is_operation(berth_layer_config(layer))) {
        return BERTH_OK;
    }
    TRY(bt_hdf5_add_group(file, bt_keras_path("%svars", group).text));
    for (size_t i = 0; i < berth_layer_weight_count(layer); i++) {
        berth_variable *weight = NULL;
        TRY(berth_layer_weight(layer, i, &weight));
        TRY(write_variable(file, bt_keras_weight_path(group, layer, i).text, weight));
        if (berth_layer_weight_info(layer, i).trained) {
            self->trained[self->trained_count++] = weight;
        }
    }
    return BERTH_OK;
}

static berth_status write_model(saver *self, hdf5_file *file, berth_model *model,
                                const char *prefix) {
    TRY(bt_hdf5_add_group(file, bt_keras_path("%svars", prefix).text));
    json_t *counts = json_object();
    berth_status status = BERTH_OK;
    for (size_t i = 0; status == BERTH_OK && i < berth_model_layer_count(model); i++) {
        berth_layer *layer = berth_model_layer(model, i);
        short_text name;
        status = bt_keras_name_group(counts, bt_keras_layer_class(layer), 1, &name)
                     ? write_layer(self, file, layer,
                                   bt_keras_path("%slayers/%s/", prefix, name.text).text)
                     : FAIL_ALLOCATION(self);
    }
    json_decref(counts);
    return status;
}

static berth_status write_state(const saver *self, hdf5_file *file, berth_optimizer *optimizer) {
    int64_t iterations = 0;
    bool afresh = berth_model_optimizer_is_outdated(self->model);
    TRY(afresh ? BERTH_OK : berth_optimizer_iterations(optimizer, &iterations));
    TRY(bt_hdf5_add_array(file, OPTIMIZER_GROUP "/0", HDF5_INT64, BERTH_SCALAR, &iterations));
    size_t scalars = 1;
    if (!bt_keras_has_schedule(optimizer)) {
        double rate = 0;
        TRY(berth_optimizer_learning_rate(optimizer, &rate));
        TRY(bt_hdf5_add_array(file, OPTIMIZER_GROUP "/1", HDF5_FLOAT32, BERTH_SCALAR,
                              &(float){(float)rate}));
        scalars++;
    }
    state_order order = bt_keras_state_order(optimizer, afresh ? 0 : self->trained_count);
    for (size_t weight = 0; weight < order.weights; weight++) {
        for (size_t piece = 0; piece < order.pieces; piece++) {
            berth_variable *state = NULL;
            TRY(berth_optimizer_state(optimizer, self->trained[weight], piece, &state));
            size_t place = scalars + bt_keras_state_place(order, weight, piece);
            TRY(write_variable(file, bt_keras_path(OPTIMIZER_GROUP "/%zu", place).text, state));
        }
    }
    size_t end = scalars + order.pieces * order.weights;
    for (size_t i = 0; !afresh && berth_optimizer_scalar(optimizer, i) != NULL; i++) {
        TRY(write_variable(file, bt_keras_path(OPTIMIZER_GROUP "/%zu", end + i).text,
                           berth_optimizer_scalar(optimizer, i)));
    }
    return BERTH_OK;
}

static berth_status write_arrays(hdf5_file *file, void *user) {
    saver *self = user;
    self->trained = calloc(berth_model_weight_count(self->model) + 1, sizeof *self->trained);
    if (self->trained == NULL) {
        return FAIL_ALLOCATION(self);
    }
    /* Any that have no values yet get those that training would give them. */
    for (size_t i = 0; i < berth_model_weight_count(self->model); i++) {
        berth_variable *weight = NULL;
        TRY(berth_model_weight(self->model, i, &weight));
    }
    TRY(write_model(self, file, self->model, ""));
    TRY(bt_record_write_states(self->model, file));
    berth_optimizer *optimizer = berth_model_optimizer(self->model);
    return optimizer == NULL ? BERTH_OK : write_state(self, file, optimizer);
}

/* Takes over `value`. */
static berth_status set_text(saver *self, size_t index, const char *name, json_t *value) {
    locale_switch entered = bt_enter_c_locale();
    self->texts[index] =
        (text_entry){name, value == NULL ? NULL : bt_keras_dumps(value, JSON_ENSURE_ASCII)};
    bt_leave_c_locale(entered);
    json_decref(value);
    return self->texts[index].text != NULL
               ? BERTH_OK
               : FAIL_FILE(self, "cannot write %s: a name is not UTF-8, or memory ran out", name);
}

static berth_status write_texts(saver *self) {
    berth_position position = berth_position_defaults();
    /* This fails for a mistake in the layers, the only kind that stands in the way of saving. */
    TRY(berth_model_position(self->model, &position));
    TRY(set_text(self, METADATA, METADATA_ENTRY,
                 json_pack("{s:s, s:o}", "keras_version", KERAS_VERSION, RECORD_KEY,
                           bt_record_describe(self->model, &position))));
    return set_text(self, CONFIG, CONFIG_ENTRY, bt_keras_describe(self->model));
}

/* A model that diverged may be saved to be looked into, but not at another's cost. */
static berth_status check_worth(const saver *self) {
    bool is_finite = true;
    if (!self->request->is_known_finite && path_has_contents(self->path)) {
        TRY(berth_model_weights_are_finite(self->model, &is_finite));
    }
    return is_finite ? BERTH_OK
                     : FAIL_FILE(self, "a weight is NaN or infinite, so the file is not replaced; "
                                       "to keep such a model, give it a new name");
}

static berth_status save(saver *self, temporary_file *file) {
    TRY(write_texts(self));
    TRY(berth_model_check_complete(self->model));
    TRY(check_worth(self));
    TRY(bt_keras_warn_of_saved_masks(self->model));
    char folder[PATH_BYTES];
    bt_path_folder(file->target, folder);
    self->weights.descriptor = bt_unnamed_file(folder);
    if (self->weights.descriptor == NO_FILE) {
        return FAIL_ERRNO(self, "write");
    }
    save_request *request = self->request;
    TRY(bt_hdf5_write(self->context, self->path, &self->weights, write_arrays, self));
    TRY(bt_archive_write(NAMED_FILE(self), file->descriptor, self->texts, TEXT_COUNT,
                         &self->weights, &request->written));
    return bt_run_commit(self->model, self->path, file, request->written, request->policy);
}

berth_status bt_keras_check_name(berth_context *context, const char *path) {
    const char *ending = strrchr(path, '.');
    if (ending != NULL && strcmp(ending, ".keras") == 0) {
        return BERTH_OK;
    }
    bt_io_report(context, path, BERTH_ERROR_ARGUMENT,
                 "Berth writes only the .keras format, which Keras does not read under this name; "
                 "give a name that ends in .keras");
    return BERTH_ERROR_ARGUMENT;
}

berth_status bt_keras_save(berth_model *model, const char *path, save_request *request) {
    saver self = {berth_model_context(model), path, model, request, {.descriptor = NO_FILE}};
    if (model == NULL || path == NULL) {
        return berth_context_fail(self.context, BERTH_ERROR_ARGUMENT,
                                  "berth_model_save: an argument is NULL");
    }
    TRY(bt_keras_check_name(self.context, path));
    temporary_file file;
    berth_status status = bt_io_begin_saving(self.context, path, &file);
    if (status == BERTH_OK) {
        status = save(&self, &file);
    }
    bt_temporary_close(&file);
    bt_file_close(self.weights.descriptor);
    for (size_t i = 0; i < TEXT_COUNT; i++) {
        free(self.texts[i].text);
    }
    free(self.trained);
    return status;
}

berth_status berth_model_save(berth_model *model, const char *path) {
    HOLD(berth_model_context(model));
    return bt_keras_save(model, path, &(save_request){OTHER_IS_REPLACED});
}

berth_status berth_model_save_keeping_previous(berth_model *model, const char *path) {
    HOLD(berth_model_context(model));
    return bt_keras_save(model, path, &(save_request){OTHER_IS_KEPT});
}
