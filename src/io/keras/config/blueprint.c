/* Reads the models and layers of a file's JSON into a blueprint. */
#include "io/keras/config/meanings.h"

/* Ten times NASNetLarge, the longest of Keras's applications. Finding a layer is a linear search.
 */
enum { MAX_LAYERS = 10000 };

/* As deep as libberth lets models nest. */
enum { MAX_NESTING = 32 };

/* Keras 2 allowed "/" in a name. Keras 3 does not, and Berth uses it in paths. */
static void set_name(loader *self, blueprint *layer) {
    char *name =
        layer->name[0] == '\0' ? NULL : bt_keras_allocate(self, strlen(layer->name) + 1, 1);
    if (name == NULL || layer->config == NULL) {
        return;
    }
    for (size_t i = 0; layer->name[i] != '\0'; i++) {
        name[i] = (char)(layer->name[i] == '/' ? '_' : layer->name[i]);
    }
    berth_set_text(layer->config, "name", name);
}

/* Only a stateful layer is held to the batch's size, even if that is fixed. */
static berth_status read_shape(loader *self, const json_t *sizes, berth_shape *shape) {
    *shape = (berth_shape){.rank = (int64_t)json_array_size(sizes) - 1};
    if (self->batch_size == 0) {
        self->batch_size = json_integer_value(json_array_get(sizes, 0));
    }
    if (shape->rank >= BERTH_MAX_RANK) {
        bt_keras_refuse(self, "it has %d axes, and the limit is %d", (int)shape->rank + 1,
                        BERTH_MAX_RANK);
        return BERTH_OK;
    }
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        const json_t *size = json_array_get(sizes, (size_t)axis + 1);
        shape->dims[axis] = json_is_null(size) ? BERTH_OPEN_SIZE : json_integer_value(size);
        if (shape->dims[axis] < 1 && !json_is_null(size)) {
            return FAIL_DAMAGED(
                self, "%s has a size of %s, which is not a positive integer with no point",
                self->subject.text, bt_keras_value_text(size).text);
        }
    }
    return BERTH_OK;
}

static json_t *batch_shape(const json_t *options) {
    json_t *sizes = json_object_get(options, "batch_shape");
    return sizes != NULL ? sizes : json_object_get(options, "batch_input_shape");
}

/* Keras marks an object that it wrote twice. Two copies do no harm unless it has weights. */
static void check_unshared(loader *self, json_t *entry) {
    json_t *id = json_object_get(entry, "shared_object_id");
    bool has_weights = false;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(entry, "config"), key, value) {
        has_weights |= strstr(key, "_initializer") || same(key, "variance") || same(key, "layers");
    }
    if (!json_is_integer(id) || !has_weights) {
        return;
    }
    short_text number = bt_io_format("%" PRId64, (int64_t)json_integer_value(id));
    if (json_object_get(self->shared_ids, number.text) != NULL) {
        bt_keras_refuse(self, "it is a layer of two models; call it twice within one instead");
    }
    self->exhausted |= json_object_set(self->shared_ids, number.text, id) != 0;
}

static berth_status read_model(loader *self, json_t *entry, const char *prefix, int depth,
                               blueprint *model);

/* Takes the model out of a TimeDistributed's options, since it is built apart. */
static berth_status read_wrapped(loader *self, json_t *options, const char *path, int depth,
                                 blueprint *layer) {
    json_t *entry = bt_keras_own_json(self, json_incref(json_object_get(options, "layer")));
    layer->wrapped = bt_keras_allocate(self, 1, sizeof *layer->wrapped);
    if (self->exhausted) {
        return FAIL_ALLOCATION(self);
    }
    short_text subject = self->subject;
    json_object_del(options, "layer");
    layer->wrapped->name = bt_keras_text(json_object_get(entry, "config"), "name");
    TRY(read_model(self, entry, bt_io_format("%s/", path).text, depth + 1, layer->wrapped));
    layer->layer_count = layer->wrapped->layer_count;
    layer->layers = layer->wrapped->layers;
    self->subject = subject;
    return BERTH_OK;
}

static berth_status read_layer(loader *self, json_t *entry, const char *prefix, int depth,
                               blueprint *layer) {
    json_t *options = json_object_get(entry, "config");
    const char *class_name = bt_keras_text(entry, "class_name");
    layer->name = bt_keras_text(json_object_get(entry, "name") != NULL ? entry : options, "name");
    short_text path = bt_io_format("%s%s", prefix, layer->name);
    self->subject = bt_io_format("layer \"%.120s\" (%.50s)", path.text, class_name);
    if (class_name[0] == '\0' || !(json_is_object(options) || is_model(entry))) {
        return FAIL_DAMAGED(self, "%s lacks a class or a config", self->subject.text);
    }
    check_unshared(self, entry);
    check_unshared(self, json_object_get(options, "layer"));
    check_unshared(self, json_object_get(options, "activation"));
    check_unshared(self, json_object_get(options, "backward_layer"));
    if (is_model(entry)) {
        return read_model(self, entry, bt_io_format("%s/", path.text).text, depth + 1, layer);
    }
    if (same(class_name, "TimeDistributed") && is_model(json_object_get(options, "layer"))) {
        TRY(read_wrapped(self, options, path.text, depth, layer));
    }
    if (same(class_name, "Embedding") && same(bt_keras_text(options, "dtype"), "int32")) {
        json_object_del(options, "dtype"); /* Early Keras 2 gave the type of the ids. */
    }
    if (!bt_keras_translate_op(self, entry) || !bt_keras_gather_options(self, entry)) {
        return BERTH_OK;
    }
    layer->config = bt_keras_read_config(self, entry, BERTH_CONFIG_LAYER);
    bt_keras_check_meaning(self, layer->config);
    set_name(self, layer);
    if (!is_class(layer, "InputLayer")) {
        return BERTH_OK;
    }
    if (depth > 0) {
        bt_keras_adapt_nested_input(self, layer->config);
    }
    return read_shape(self, batch_shape(options), &layer->shape);
}

/* A Sequential model without an InputLayer has its shape in one of three other places, or none. */
static berth_status imply_input(loader *self, const json_t *entry, const json_t *first,
                                blueprint *input) {
    const json_t *places[] = {
        json_object_get(json_object_get(entry, "config"), "build_input_shape"),
        json_object_get(json_object_get(entry, "build_config"), "input_shape"),
        batch_shape(json_object_get(first, "config")),
    };
    const json_t *sizes = NULL;
    for (size_t i = 0; i < COUNT_OF(places) && !json_is_array(sizes); i++) {
        sizes = places[i];
    }
    input->name = "";
    input->config = bt_keras_own_config(self, berth_config_from_class("InputLayer"));
    return is_class(input, "InputLayer") ? read_shape(self, sizes, &input->shape)
                                         : FAIL_ALLOCATION(self);
}

/* A model's dtype is only a default, which each of its layers states again. */
static void check_model_options(loader *self, json_t *options) {
    static const char *const known[] = {
        "name",   "trainable",    "dtype",        "build_input_shape",
        "layers", "input_layers", "output_layers"};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(options, key, value) {
        bool is_known = json_is_null(value);
        for (size_t i = 0; i < COUNT_OF(known); i++) {
            is_known = is_known || same(key, known[i]);
        }
        if (!is_known) {
            bt_keras_refuse(self, "%.100s is %s, but Berth has no such option", key,
                            bt_keras_value_text(value).text);
        }
    }
}

static berth_status read_model(loader *self, json_t *entry, const char *prefix, int depth,
                               blueprint *model) {
    json_t *options = json_object_get(entry, "config");
    /* Up to Keras 2.2.2, a Sequential model's config is its list of layers. */
    json_t *entries = json_is_array(options) ? options : json_object_get(options, "layers");
    bt_keras_drop_batch_sizes(self, entries);
    size_t count = json_array_size(entries);
    self->layer_count += count;
    if (depth > MAX_NESTING || self->layer_count > MAX_LAYERS) {
        return FAIL_AS(self, BERTH_ERROR_UNSUPPORTED,
                       "it has more than %d layers, or models nested more than %d deep", MAX_LAYERS,
                       MAX_NESTING);
    }
    if (count == 0) {
        return FAIL_FILE(self, "%s has no layers", self->subject.text);
    }
    bool sequential = same(bt_keras_text(entry, "class_name"), "Sequential");
    const json_t *first = json_array_get(entries, 0);
    size_t implied = sequential && !same(bt_keras_text(first, "class_name"), "InputLayer");
    check_model_options(self, options);
    model->frozen = json_is_false(json_object_get(options, "trainable"));
    model->config = bt_keras_own_config(
        self, berth_config_from_class(sequential ? "Sequential" : "Functional"));
    set_name(self, model);
    model->layers = bt_keras_allocate(self, implied + count, sizeof *model->layers);
    if (model->layers == NULL || berth_config_kind_of(model->config) != BERTH_CONFIG_MODEL) {
        return FAIL_ALLOCATION(self);
    }
    model->layer_count = implied + count;
    TRY(implied ? imply_input(self, entry, first, &model->layers[0]) : BERTH_OK);
    for (size_t i = 0; i < count; i++) {
        TRY(read_layer(self, json_array_get(entries, i), prefix, depth,
                       &model->layers[implied + i]));
    }
    return sequential ? BERTH_OK : bt_keras_read_calls(self, model, options, prefix);
}

const char *bt_keras_input_name(const blueprint *model, size_t input) {
    bool sequential = is_class(model, "Sequential");
    if (input >= (sequential ? 1 : model->inputs.count)) {
        return NULL;
    }
    if (model->inputs.keys != NULL) {
        return model->inputs.keys[input];
    }
    const blueprint *layer = sequential ? model->layers : model->inputs.items[input].layer;
    const char *name = berth_config_name(layer->config);
    return name != NULL ? name : "input_layer";
}

berth_status bt_keras_read_blueprint(loader *self, json_t *root) {
    const char *class_name = bt_keras_text(root, "class_name");
    if (class_name[0] == '\0') {
        return FAIL_FILE(self, "its JSON does not describe a Keras model");
    }
    if (!is_model(root)) {
        return FAIL_AS(self, BERTH_ERROR_UNSUPPORTED,
                       "its class is %.100s, whose code is not in the file; only Sequential and "
                       "Functional models can be read",
                       class_name);
    }
    self->subject = (short_text){"the model"};
    self->shared_ids = bt_keras_own_json(self, json_object());
    self->plan.name = bt_keras_text(json_object_get(root, "config"), "name");
    return read_model(self, root, "", 0, &self->plan);
}
