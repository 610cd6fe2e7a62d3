/* Finds each weight's array, in a .keras file or a .h5 file, and reads it into the model. */
#include <stdlib.h>

#include "io/keras/config/custom.h"
#include "io/keras/loader.h"

#define FAIL_MISFIT(self, ...) FAIL_FILE(self, "its weights do not fit the model: " __VA_ARGS__)

berth_status bt_keras_take_array(hdf5_file *file, const char *array, const stored_weight *weight,
                                 void **data, size_t *bytes) {
    berth_weight_info info = berth_layer_weight_info(weight->layer, weight->index);
    const char *layer = berth_layer_name(weight->layer);
    berth_shape shape;
    if (!bt_hdf5_find(file, array, &shape)) {
        return FAIL_MISFIT(file, "%s is missing, for the %s of layer \"%.100s\"", array, info.name,
                           layer);
    }
    if (shape.rank != info.shape.rank ||
        memcmp(shape.dims, info.shape.dims, (size_t)shape.rank * sizeof *shape.dims) != 0) {
        return FAIL_MISFIT(file, "%s has the shape %s, but the %s of layer \"%.100s\" has %s",
                           array, bt_io_shape_text(shape).text, info.name, layer,
                           bt_io_shape_text(info.shape).text);
    }
    *bytes = (size_t)berth_shape_count(shape) * berth_dtype_size(info.dtype);
    *data = calloc(1, *bytes);
    return *data == NULL ? FAIL_ALLOCATION(file)
                         : bt_hdf5_take(file, array, bt_hdf5_type(info.dtype), *data);
}

static berth_status read_weight(const loader *self, hdf5_file *file, const stored_weight *weight,
                                const char *array) {
    void *data = NULL;
    size_t bytes = 0;
    berth_status status = bt_keras_take_array(file, array, weight, &data, &bytes);
    if (status == BERTH_OK && !self->checks_only) {
        status = berth_layer_set_weight(weight->layer, weight->index, data, bytes);
    }
    free(data);
    return status;
}

static berth_status start_list(loader *self) {
    size_t count = berth_model_weight_count(self->model);
    self->weights = bt_keras_allocate(self, count, sizeof *self->weights);
    return self->weights == NULL ? FAIL_ALLOCATION(self) : BERTH_OK;
}

static size_t own_weight_count(const blueprint *layer) {
    return layer->built == NULL ? 0 : berth_layer_weight_count(layer->built);
}

static bool has_weights(const blueprint *layer) {
    return own_weight_count(layer) > 0 ||
           berth_model_weight_count(berth_config_model(berth_layer_config(layer->built))) > 0;
}

static berth_status expect_none_left(const hdf5_file *file, const char *prefix) {
    const char *extra = bt_hdf5_leftover(file, prefix);
    return extra == NULL ? BERTH_OK : FAIL_MISFIT(file, "no layer has a place for %s", extra);
}

/* What TensorFlow 2.13 and 2.14 call "layers". */
static const char checkpoint_group[] = "_layer_checkpoint_dependencies";

/* Keras 2 files the sublayers of MultiHeadAttention under their private names. */
static array_path find_array(hdf5_file *file, const char *group, const stored_weight *weight) {
    array_path usual = bt_keras_weight_path(group, weight->layer, weight->index);
    array_path hidden =
        bt_keras_weight_path(bt_keras_path("%s_", group).text, weight->layer, weight->index);
    berth_shape shape;
    return !bt_hdf5_find(file, usual.text, &shape) && bt_hdf5_find(file, hidden.text, &shape)
               ? hidden
               : usual;
}

/* TensorFlow 2.13 counts each layer that has weights twice, and 2.14 once. A file of weights names
 * no version, but in the first kind the number after such a layer's is never used. */
static bool counts_twice(loader *self, hdf5_file *file, const blueprint *model,
                         const char *prefix) {
    json_t *counts = bt_keras_own_json(self, json_object());
    bool is_missing = false;
    for (size_t i = 0; i < model->layer_count && !is_missing && !self->exhausted; i++) {
        const blueprint *layer = &model->layers[i];
        short_text name;
        self->exhausted |=
            !bt_keras_name_group(counts, bt_keras_config_class(layer->config), 1, &name);
        array_path group = bt_keras_path("%s%s/%s/", prefix, checkpoint_group, name.text);
        berth_shape shape;
        if (own_weight_count(layer) > 0) {
            array_path first = find_array(file, group.text, &(stored_weight){layer->built});
            is_missing = !bt_hdf5_find(file, first.text, &shape);
        } else if (has_weights(layer)) {
            is_missing = bt_hdf5_leftover(file, group.text) == NULL;
        }
    }
    return is_missing;
}

static berth_status read_layers(loader *self, hdf5_file *file, const blueprint *model,
                                const char *prefix, const char *layers_group) {
    bool twice = layers_group == checkpoint_group && counts_twice(self, file, model, prefix);
    json_t *counts = bt_keras_own_json(self, json_object());
    for (size_t i = 0; i < model->layer_count; i++) {
        const blueprint *layer = &model->layers[i];
        size_t own = own_weight_count(layer);
        short_text name;
        if (self->exhausted || !bt_keras_name_group(counts, bt_keras_config_class(layer->config),
                                                    twice && has_weights(layer) ? 2 : 1, &name)) {
            return FAIL_ALLOCATION(self);
        }
        array_path group = bt_keras_path("%s%s/%s/", prefix, layers_group, name.text);
        for (size_t index = 0; index < own; index++) {
            stored_weight *weight = &self->weights[self->weight_count++];
            *weight = (stored_weight){layer->built, index};
            TRY(read_weight(self, file, weight, find_array(file, group.text, weight).text));
        }
        group = bt_keras_path("%s%s", group.text, model_folder(layer->built));
        TRY(layer->layer_count > 0 ? read_layers(self, file, layer, group.text, layers_group)
                                   : BERTH_OK);
    }
    return BERTH_OK;
}

/* A nested model that was once compiled has its own optimizer and metrics, which have no part in
 * training the outer one. */
static void drop_inner_training(hdf5_file *file) {
    const char *name = NULL;
    json_t *entry = NULL;
    void *next = NULL;
    json_object_foreach_safe(file->arrays, next, name, entry) {
        if (strstr(name, "/optimizer/") != NULL || strstr(name, "/metrics/") != NULL) {
            json_object_del(file->arrays, name);
        }
    }
}

berth_status bt_keras_read_weights(loader *self, hdf5_file *file) {
    const char *group = bt_hdf5_leftover(file, checkpoint_group) ? checkpoint_group : "layers";
    TRY(start_list(self));
    TRY(read_layers(self, file, &self->plan, "", group));
    drop_inner_training(file);
    TRY(expect_none_left(file, group));
    return expect_none_left(file, "vars/");
}

/* A list that is too long for one attribute is in numbered parts. */
static berth_status read_list(loader *self, hdf5_file *file, const char *group,
                              const char *attribute, json_t **texts) {
    *texts = bt_keras_own_json(self, json_array());
    if (*texts == NULL) {
        return FAIL_ALLOCATION(self);
    }
    TRY(bt_hdf5_read_texts(file, group, attribute, *texts));
    for (size_t part = 0, known = SIZE_MAX; known != json_array_size(*texts); part++) {
        known = json_array_size(*texts);
        TRY(bt_hdf5_read_texts(file, group, bt_io_format("%s%zu", attribute, part).text, *texts));
    }
    return BERTH_OK;
}

berth_status bt_keras_list_legacy_arrays(loader *self, hdf5_file *file, const char *group,
                                         json_t **paths) {
    TRY(read_list(self, file, group, "weight_names", paths));
    for (size_t i = 0; i < json_array_size(*paths); i++) {
        json_t *name = json_array_get(*paths, i);
        array_path path = bt_keras_path("%s/%s", group, json_string_value(name));
        if (json_string_set_nocheck(name, path.text) != 0) {
            return FAIL_ALLOCATION(self);
        }
    }
    return BERTH_OK;
}

static void list_weights(loader *self, const blueprint *layer) {
    for (size_t index = 0; index < own_weight_count(layer); index++) {
        self->weights[self->weight_count++] = (stored_weight){layer->built, index};
    }
    for (size_t i = 0; i < layer->layer_count; i++) {
        list_weights(self, &layer->layers[i]);
    }
}

/* The four weights of a BatchNormalization have one shape, so only names can show a wrong order. */
static berth_status check_role(const loader *self, const stored_weight *weight, const char *array) {
    const char *name = berth_layer_weight_info(weight->layer, weight->index).name;
    const char *stored = strrchr(array, '/');
    if ((strstr(name, "moving_") != NULL) !=
        (begins_with(stored, "/moving_") || strstr(stored, "_running_") != NULL)) {
        return FAIL_MISFIT(self, "%s is where the %s of layer \"%.100s\" should be", array, name,
                           berth_layer_name(weight->layer));
    }
    return BERTH_OK;
}

/* A nested model is one group. Its trained weights come first, unless Keras 3 froze the model. */
static berth_status read_legacy_layer(loader *self, hdf5_file *file, const blueprint *layer,
                                      array_path group) {
    stored_weight *weights = self->weights + self->weight_count;
    list_weights(self, layer);
    size_t count = (size_t)(self->weights + self->weight_count - weights);
    json_t *paths = NULL;
    TRY(bt_keras_list_legacy_arrays(self, file, group.text, &paths));
    if (json_array_size(paths) != count) {
        return FAIL_MISFIT(self, "layer \"%.100s\" has %zu, but the file lists %zu", layer->name,
                           count, json_array_size(paths));
    }
    bool in_order = layer->frozen && self->version >= KERAS_3;
    size_t next = 0;
    for (int round = 0; round < 2; round++) {
        for (stored_weight *weight = weights; weight < weights + count; weight++) {
            bool early = in_order || berth_layer_weight_info(weight->layer, weight->index).trained;
            if (early == (round == 0)) {
                const char *array = json_string_value(json_array_get(paths, next++));
                weight->name = array + strlen(group.text);
                TRY(check_role(self, weight, array));
                TRY(read_weight(self, file, weight, array));
            }
        }
    }
    return BERTH_OK;
}

berth_status bt_keras_read_legacy_weights(loader *self, hdf5_file *file) {
    TRY(start_list(self));
    for (size_t i = 0; i < self->plan.layer_count; i++) {
        const blueprint *layer = &self->plan.layers[i];
        TRY(read_legacy_layer(self, file, layer,
                              bt_keras_path(LEGACY_WEIGHTS_GROUP "%s", layer->name)));
    }
    return expect_none_left(file, LEGACY_WEIGHTS_GROUP);
}

berth_status bt_keras_list_legacy_layers(loader *self, hdf5_file *file, const char *root,
                                         json_t **names) {
    json_t *all = NULL;
    TRY(read_list(self, file, bt_keras_path("/%.*s", (int)strcspn(root, "/"), root).text,
                  "layer_names", &all));
    *names = bt_keras_own_json(self, json_array());
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *name = json_array_get(all, i);
        json_t *paths = NULL;
        TRY(read_list(self, file, bt_keras_path("%s%s", root, json_string_value(name)).text,
                      "weight_names", &paths));
        if (json_array_size(paths) > 0 && json_array_append(*names, name) != 0) {
            return FAIL_ALLOCATION(self);
        }
    }
    return BERTH_OK;
}

/* Keras goes by the order alone. Where the names are all the model's own, they are the surer guide.
 */
berth_status bt_keras_match_legacy_weights(loader *self, hdf5_file *file, const char *root,
                                           const json_t *names) {
    json_t *listed = bt_keras_own_json(self, json_object());
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        self->exhausted |= json_object_set_new_nocheck(listed, name, json_null()) != 0;
    }
    size_t count = 0;
    bool by_name = true;
    const blueprint *end = self->plan.layers + self->plan.layer_count;
    for (const blueprint *layer = self->plan.layers; layer < end; layer++) {
        count += has_weights(layer);
        by_name &= !has_weights(layer) || json_object_get(listed, layer->name) != NULL;
    }
    if (count != json_array_size(names)) {
        return FAIL_MISFIT(self, "%zu layers have weights, but the file has those of %zu", count,
                           json_array_size(names));
    }
    TRY(self->exhausted ? FAIL_ALLOCATION(self) : start_list(self));
    size_t next = 0;
    for (const blueprint *layer = self->plan.layers; layer < end; layer++) {
        if (has_weights(layer)) {
            const char *name =
                by_name ? layer->name : json_string_value(json_array_get(names, next++));
            TRY(read_legacy_layer(self, file, layer, bt_keras_path("%s%s", root, name)));
        }
    }
    return expect_none_left(file, root);
}
