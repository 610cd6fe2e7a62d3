/* Writes a model's layers, calls and compile() arguments as JSON. Each function here takes over the
 * JSON that it is given and passes on a NULL, as json_pack() does, so that one check serves all. */
#include "io/keras/config/describe.h"

#include <string.h>

#include "base/subscripts.h"
#include "io/keras/config/custom.h"
#include "io/keras/config/nonfinite.h"
#include "io/keras/config/origins.h"
#include "io/keras/config/portable.h"

static const char *const modules[] = {
    [BERTH_CONFIG_LAYER] = "keras.layers",
    [BERTH_CONFIG_INITIALIZER] = "keras.initializers",
    [BERTH_CONFIG_REGULARIZER] = "keras.regularizers",
    [BERTH_CONFIG_OPTIMIZER] = "keras.optimizers",
    [BERTH_CONFIG_SCHEDULE] = "keras.optimizers.schedules",
    [BERTH_CONFIG_LOSS] = "keras.losses",
    [BERTH_CONFIG_METRIC] = "keras.metrics",
    [BERTH_CONFIG_CONSTRAINT] = "keras.constraints",
};

static bool has_class(const berth_config *config, const char *class_name) {
    return same(berth_config_class(config), class_name);
}

static json_t *object_of(const char *module, const char *class_name, json_t *options) {
    return json_pack("{s:s, s:s, s:o, s:n}", "module", module, "class_name", class_name, "config",
                     options, "registered_name");
}

/* Nested lists with the `rank` sizes. */
static json_t *describe_numbers(const double *numbers, const int64_t *sizes, int64_t rank,
                                bool whole) {
    if (rank == 0) {
        return whole ? json_integer((json_int_t)numbers[0]) : bt_keras_real(numbers[0]);
    }
    int64_t stride = 1;
    for (int64_t axis = 1; axis < rank; axis++) {
        stride *= sizes[axis];
    }
    json_t *list = json_array();
    for (int64_t i = 0; i < sizes[0]; i++) {
        list = append(list, describe_numbers(numbers + i * stride, sizes + 1, rank - 1, whole));
    }
    return list;
}

static json_t *describe_list(const berth_option *option) {
    json_t *list = json_array();
    for (size_t i = 0; i < option->count; i++) {
        bool is_open = option->takes_open_size && option->numbers[i] == BERTH_OPEN_SIZE;
        list = append(list, is_open ? json_null()
                                    : describe_numbers(&option->numbers[i], NULL, 0,
                                                       option->type == BERTH_OPTION_INTEGERS));
    }
    return list;
}

static json_t *describe_config(const berth_config *config);

static json_t *describe_value(const berth_option *option) {
    switch (option->type) {
    case BERTH_OPTION_NONE:
        return json_null();
    case BERTH_OPTION_FLAG:
        return json_boolean(option->number != 0);
    case BERTH_OPTION_INTEGER:
    case BERTH_OPTION_NUMBER:
        return describe_numbers(&option->number, NULL, 0, option->type == BERTH_OPTION_INTEGER);
    case BERTH_OPTION_TEXT:
        return json_string(option->text);
    case BERTH_OPTION_INTEGERS:
    case BERTH_OPTION_NUMBERS:
        return describe_list(option);
    case BERTH_OPTION_EDGES:
        return describe_numbers(option->numbers, (const int64_t[]){(int64_t)option->count / 2, 2},
                                2, true);
    case BERTH_OPTION_CONFIG:
        return describe_config(option->config);
    }
    return NULL;
}

/* Whether an option is at a default that not every class and version of Keras takes. */
static bool is_off(const berth_option *option, const berth_option *initial) {
    bool may_be_unknown = option->type == BERTH_OPTION_NONE ||
                          same(option->name, "label_smoothing") ||
                          same(option->name, "data_format") || same(option->name, "antialias") ||
                          same(option->name, "use_gate") || same(option->name, "rms_scaling") ||
                          same(option->name, "mask_zero") || bt_keras_is_own_option(option->name);
    return may_be_unknown && option->type == initial->type && option->number == initial->number;
}

/* A config with the defaults of the options that another has. */
static berth_config *defaults_of(const berth_config *config) {
    if (!is_custom(config)) {
        return berth_config_from_class(berth_config_class(config));
    }
    bool is_layer = berth_config_kind_of(config) == BERTH_CONFIG_LAYER;
    return berth_config_from_class(is_layer ? "Identity" : "MeanSquaredError");
}

static json_t *describe_options(const berth_config *config) {
    berth_config *defaults = defaults_of(config);
    json_t *options = berth_config_mistake(defaults) == NULL ? json_object() : NULL;
    const berth_option *option = NULL;
    size_t first = berth_config_operand_count(config); /* Those are in its calls. */
    for (size_t i = first; options != NULL && (option = berth_config_option(config, i)) != NULL;
         i++) {
        const berth_option *initial = berth_config_find(defaults, option->name);
        if (initial != NULL && !is_off(option, initial)) {
            options = put(options, option->name, describe_value(option));
        }
    }
    berth_config_destroy(defaults);
    return options;
}

/* Keras 3 keeps a few of Keras 2's layers, but only for files. */
static const char *module_of_layer(const berth_config *config) {
    bool is_legacy = has_class(config, "ThresholdedReLU") || has_class(config, "RandomHeight") ||
                     has_class(config, "RandomWidth");
    return is_legacy ? "keras._legacy.layers" : modules[BERTH_CONFIG_LAYER];
}

/* `name` may be NULL. */
static json_t *describe_layer_config(const berth_config *config, const char *name,
                                     json_t *options) {
    /* Keras 3.16 refuses this option for the spatial dropouts. */
    if (is_operation(config) || strstr(berth_config_class(config), "SpatialDropout") != NULL) {
        json_object_del(options, "trainable");
    }
    if (!is_operation(config) && !has_class(config, "InputLayer")) {
        options = put(options, "dtype", json_string("float32"));
    }
    options = name == NULL ? options : put(options, "name", json_string(name));
    if (is_custom(config)) {
        return bt_keras_describe_custom(config, options);
    }
    class_origin class = bt_keras_origin(berth_config_class(config));
    if (class.module == NULL) {
        return object_of(module_of_layer(config), class.name, options);
    }
    return put(object_of(class.module, class.name, options), "registered_name",
               json_string(class.name));
}

static json_t *describe_model(const berth_model *model, const char *name, bool trainable);

static json_t *describe_config(const berth_config *config) {
    if (has_class(config, "Model")) {
        return describe_model(berth_config_model(config), berth_config_name(config),
                              berth_config_find(config, "trainable")->number != 0);
    }
    if (berth_config_kind_of(config) == BERTH_CONFIG_LAYER) {
        return describe_layer_config(config, berth_config_name(config), describe_options(config));
    }
    if (is_custom(config)) {
        return bt_keras_describe_custom(config, describe_options(config));
    }
    const char *class_name =
        has_class(config, "IdentityInitializer") ? "Identity" : berth_config_class(config);
    return object_of(modules[berth_config_kind_of(config)], class_name, describe_options(config));
}

json_t *bt_keras_describe_config(const berth_config *config) {
    return describe_config(config);
}

/* Open sizes, like the batch's, are null. */
static json_t *describe_batch_shape(const berth_value *value) {
    const berth_config *config = berth_layer_config(berth_value_call(value)->layer);
    const berth_option *open = berth_config_find(config, "open_axes");
    berth_shape shape = berth_value_shape(value);
    json_t *sizes = json_pack("[n]");
    for (int64_t axis = 0; axis < shape.rank; axis++) {
        bool is_open = shape.dims[axis] == BERTH_OPEN_SIZE;
        sizes = append(sizes, is_open ? json_null() : json_integer(shape.dims[axis]));
    }
    for (size_t i = 0; open != NULL && i < open->count; i++) {
        json_array_set_new(sizes, (size_t)open->numbers[i], json_null());
    }
    return sizes;
}

/* Keras wants Normalization's given statistics in the shape of the axes that it keeps. */
static json_t *shape_statistics(json_t *options, const berth_layer *layer) {
    static const char *const names[] = {"mean", "variance"};
    const berth_config *config = berth_layer_config(layer);
    const berth_option *axes = berth_config_find(config, "axis");
    berth_shape input = berth_value_shape(berth_layer_call(layer, 0)->inputs[0]);
    berth_shape kept = {0};
    for (int64_t axis = 0; axis < input.rank; axis++) {
        bool is_kept = false;
        for (size_t i = 0; i < axes->count; i++) {
            is_kept |= (int64_t)axes->numbers[i] == axis + 1 ||
                       (int64_t)axes->numbers[i] == axis - input.rank;
        }
        kept.dims[kept.rank] = input.dims[axis];
        kept.rank += is_kept;
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const berth_option *given = berth_config_find(config, names[i]);
        if (given->count > 1) {
            options = put(options, names[i],
                          describe_numbers(given->numbers, kept.dims, kept.rank, false));
        }
    }
    return options;
}

/* Keras has some of an operation's options in its call, and its widths in pairs. */
static json_t *shape_operation(json_t *options, const berth_config *config) {
    const berth_option *widths = berth_config_find(config, "pad_width");
    json_object_del(options, "key");
    json_object_del(options, "constant_values");
    if (widths == NULL) {
        return options;
    }
    const int64_t sizes[] = {(int64_t)widths->count / 2, 2};
    return put(options, widths->name, describe_numbers(widths->numbers, sizes, 2, true));
}

/* Keras builds a layer that is an activation only if it is told the shape that this takes. */
static json_t *shape_activation(json_t *options, const berth_layer *layer) {
    bool has_weights = false;
    for (size_t i = 0; i < berth_layer_weight_count(layer); i++) {
        has_weights |= strstr(berth_layer_weight_info(layer, i).name, "activation/") != NULL;
    }
    if (!has_weights) {
        return options;
    }
    json_t *shape = describe_batch_shape(berth_layer_call(layer, 0)->outputs[0]);
    json_t *own = options;
    while (json_object_get(own, "layer") != NULL) {
        own = json_object_get(json_object_get(own, "layer"), "config");
        json_array_remove(shape, 1);
    }
    json_t *activation = json_object_get(own, "activation");
    json_t *build = json_pack("{s:o}", "input_shape", shape);
    bool done =
        !json_is_object(activation) || json_object_set(activation, "build_config", build) == 0;
    json_decref(build);
    if (!done) {
        json_decref(options);
    }
    return done ? options : NULL;
}

static json_t *describe_layer(const berth_layer *layer) {
    const berth_config *config = berth_layer_config(layer);
    const char *name = berth_layer_name(layer);
    if (berth_layer_model(layer) != NULL) {
        bool trainable = berth_config_find(config, "trainable")->number != 0;
        return describe_model(berth_layer_model(layer), name, trainable);
    }
    json_t *options = NULL;
    if (has_class(config, "InputLayer")) {
        options = json_pack("{s:o, s:s}", "batch_shape",
                            describe_batch_shape(berth_layer_call(layer, 0)->outputs[0]), "dtype",
                            berth_config_find(config, "dtype")->text);
    } else {
        options = describe_options(config);
    }
    if (is_operation(config)) {
        options = shape_operation(options, config);
    }
    if (has_class(config, "Normalization")) {
        options = shape_statistics(options, layer);
    }
    return describe_layer_config(config, name, shape_activation(options, layer));
}

const char *bt_keras_layer_class(const berth_layer *layer) {
    const berth_model *nested = berth_layer_model(layer);
    return bt_keras_config_class(nested != NULL ? berth_model_config(nested)
                                                : berth_layer_config(layer));
}

/* In a model's outputs, and nowhere else, Keras counts a Functional layer's calls from 1. */
static json_t *describe_reference(const berth_value *value, bool is_output) {
    const berth_call *call = berth_value_call(value);
    bool shifted = is_output && strcmp(bt_keras_layer_class(call->layer), "Functional") == 0;
    return json_pack("[s, I, I]", berth_layer_name(call->layer), (json_int_t)call->index + shifted,
                     (json_int_t)berth_value_index(value));
}

/* Keras has a lone tensor outside any list. */
static json_t *unless_single(json_t *list) {
    if (json_array_size(list) != 1) {
        return list;
    }
    json_t *item = json_incref(json_array_get(list, 0));
    json_decref(list);
    return item;
}

/* A dictionary of a list's items, under the names of a model's inputs or of its outputs. */
static json_t *with_keys(json_t *list, const berth_model *model,
                         const char *(*name_at)(const berth_model *, size_t)) {
    json_t *dictionary = list == NULL ? NULL : json_object();
    for (size_t i = 0; i < json_array_size(list); i++) {
        dictionary = put(dictionary, name_at(model, i), json_incref(json_array_get(list, i)));
    }
    json_decref(list);
    return dictionary;
}

/* Gives a list with an item for each input the form that the model's inputs have. */
static json_t *like_inputs(json_t *list, const berth_model *model) {
    return berth_model_has_input_keys(model) ? with_keys(list, model, berth_model_input_name)
                                             : unless_single(list);
}

static json_t *like_outputs(json_t *list, const berth_model *model) {
    return berth_model_has_output_keys(model) ? with_keys(list, model, berth_model_output_name)
                                              : unless_single(list);
}

static json_t *describe_tensor(const berth_value *value) {
    return json_pack("{s:s, s:{s:o, s:s, s:o}}", "class_name", "__keras_tensor__", "config",
                     "shape", describe_batch_shape(value), "dtype",
                     berth_dtype_name(berth_value_dtype(value)), "keras_history",
                     describe_reference(value, false));
}

/* A number of Python's, or an array of NumPy's. */
static json_t *describe_operand(const berth_config *operand) {
    const berth_option *sizes = berth_config_find(operand, "shape");
    const char *dtype = berth_config_find(operand, "dtype")->text;
    berth_shape shape = {(int64_t)sizes->count};
    for (size_t axis = 0; axis < sizes->count; axis++) {
        shape.dims[axis] = (int64_t)sizes->numbers[axis];
    }
    json_t *values = describe_numbers(berth_config_find(operand, "value")->numbers, shape.dims,
                                      shape.rank, same(dtype, "int32"));
    return shape.rank == 0 ? values
                           : json_pack("{s:s, s:{s:o, s:s}}", "class_name", "__numpy__", "config",
                                       "value", values, "dtype", dtype);
}

static json_t *describe_operands(const berth_call *call) {
    const berth_config *config = berth_layer_config(call->layer);
    json_t *arguments = json_array();
    for (size_t i = 0, input = 0; i < berth_config_operand_count(config); i++) {
        const berth_config *constant = berth_config_option(config, i)->config;
        arguments = append(arguments, constant != NULL ? describe_operand(constant)
                                                       : describe_tensor(call->inputs[input++]));
    }
    return arguments;
}

static json_t *describe_argument(const berth_call *call, size_t index) {
    const berth_argument *argument = &call->arguments[index];
    const berth_model *nested = berth_layer_model(call->layer);
    if (argument->count == 0) {
        return argument->flag ? json_true() : json_null();
    }
    json_t *tensors = json_array();
    for (size_t i = 0; i < argument->count; i++) {
        const berth_value *value = argument->values[i];
        tensors = append(tensors, value != NULL ? describe_tensor(value) : json_null());
    }
    const berth_config *config = berth_layer_config(call->layer);
    const berth_parameter *parameter =
        nested == NULL && !is_custom(config) ? berth_config_parameter(config, index) : NULL;
    /* A single initial state stands alone. */
    bool is_list = parameter != NULL && parameter->kind == BERTH_PARAMETER_LIST &&
                   (index == 0 || parameter->mask_of != NULL);
    return is_list ? tensors : like_inputs(tensors, nested);
}

static json_t *describe_bound(int64_t bound) {
    return bound == NO_BOUND ? json_null() : json_integer(bound);
}

static json_t *describe_subscript(subscript item) {
    switch (item.kind) {
    case SUBSCRIPT_SLICE:
        return json_pack("{s:s, s:{s:o, s:o, s:o}}", "class_name", "__slice__", "config", "start",
                         describe_bound(item.start), "stop", describe_bound(item.stop), "step",
                         describe_bound(item.step));
    case SUBSCRIPT_ELLIPSIS:
        return json_pack("{s:s, s:{}}", "class_name", "__ellipsis__", "config");
    case SUBSCRIPT_INDEX:
        return json_integer(item.start);
    case SUBSCRIPT_NEW_AXIS:
        break;
    }
    return json_null();
}

static json_t *describe_key(const char *key) {
    subscript items[MAX_SUBSCRIPTS];
    size_t count = bt_read_subscripts(key, items);
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        list = append(list, describe_subscript(items[i]));
    }
    return list;
}

static json_t *describe_operation_call(const berth_call *call) {
    const berth_config *config = berth_layer_config(call->layer);
    const berth_option *key = berth_config_find(config, "key");
    const berth_option *filler = berth_config_find(config, "constant_values");
    json_t *positional = NULL;
    if (berth_config_operand_count(config) > 0) {
        positional = describe_operands(call);
    } else {
        positional = describe_argument(call, 0);
        positional =
            has_class(config, "ops.Einsum") ? positional : append(json_array(), positional);
    }
    positional = key == NULL ? positional : append(positional, describe_key(key->text));
    json_t *keywords = json_object();
    keywords = filler == NULL ? keywords : put(keywords, filler->name, describe_value(filler));
    return json_pack("{s:o, s:o}", "args", positional, "kwargs", keywords);
}

static json_t *describe_call(const berth_call *call) {
    if (is_operation(berth_layer_config(call->layer))) {
        return describe_operation_call(call);
    }
    json_t *positional = json_array();
    json_t *keywords = json_object();
    for (size_t i = 0; i < call->argument_count; i++) {
        const berth_argument *argument = &call->arguments[i];
        if (argument->name == NULL) {
            positional = append(positional, describe_argument(call, i));
        } else if (argument->count > 0 || argument->flag) {
            keywords = put(keywords, argument->name, describe_argument(call, i));
        }
    }
    if (call->mode != BERTH_CALL_AS_MODEL) {
        keywords = put(keywords, "training", json_boolean(call->mode == BERTH_CALL_TRAINING));
    }
    return json_pack("{s:o, s:o}", "args", positional, "kwargs", keywords);
}

static json_t *describe_wired_layer(const berth_layer *layer) {
    json_t *calls = json_array();
    const berth_call *call = NULL;
    for (size_t i = 0; (call = berth_layer_call(layer, i)) != NULL && call->input_count > 0; i++) {
        calls = append(calls, describe_call(call));
    }
    json_t *entry = put(describe_layer(layer), "name", json_string(berth_layer_name(layer)));
    return put(entry, "inbound_nodes", calls);
}

static json_t *describe_functional(const berth_model *model, json_t *options) {
    json_t *layers = json_array();
    json_t *inputs = json_array();
    json_t *outputs = json_array();
    for (size_t i = 0; i < berth_model_layer_count(model); i++) {
        layers = append(layers, describe_wired_layer(berth_model_layer(model, i)));
    }
    for (size_t i = 0; i < berth_model_input_count(model); i++) {
        inputs = append(inputs, describe_reference(berth_model_input_value(model, i), false));
    }
    for (size_t i = 0; i < berth_model_output_count(model); i++) {
        outputs = append(outputs, describe_reference(berth_model_output_value(model, i), true));
    }
    options = put(options, "layers", layers);
    options = put(options, "input_layers", like_inputs(inputs, model));
    options = put(options, "output_layers", like_outputs(outputs, model));
    return put(object_of("keras.src.models.functional", "Functional", options), "registered_name",
               json_string("Functional"));
}

static json_t *describe_model(const berth_model *model, const char *name, bool trainable) {
    json_t *options = json_pack("{s:s?, s:b}", "name", name, "trainable", trainable);
    if (!has_class(berth_model_config(model), "Sequential")) {
        return describe_functional(model, options);
    }
    const berth_value *input = berth_model_input_value(model, 0);
    json_t *layers = append(json_array(), describe_layer(berth_value_call(input)->layer));
    for (size_t i = 0; i < berth_model_layer_count(model); i++) {
        layers = append(layers, describe_layer(berth_model_layer(model, i)));
    }
    return put(object_of("keras", "Sequential", put(options, "layers", layers)), "build_config",
               json_pack("{s:o}", "input_shape", describe_batch_shape(input)));
}

static bool takes_classes(const berth_config *const *configs, size_t count) {
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        const char *name = berth_config_class(configs[i]);
        found = found || strstr(name, "Sparse") != NULL || strstr(name, "Generalized") != NULL;
    }
    return found;
}

/* Keras resolves "accuracy" only as text, so under another name, or with another threshold than
 * Keras's, it is the class it stands for. */
static json_t *describe_accuracy(const berth_model *model, size_t output,
                                 const berth_config *metric, const char *name) {
    static const double usual_threshold = 0.5;
    berth_shape shape = berth_model_output_shape(model, output);
    bool is_binary = shape.rank == 0 || shape.dims[shape.rank - 1] == 1;
    bool is_usual = !is_binary || berth_config_find(metric, "threshold")->number == usual_threshold;
    if (is_usual && (bt_same_in_any_case(name, "accuracy") || bt_same_in_any_case(name, "acc"))) {
        return json_string(name);
    }
    const berth_objectives *goals = berth_model_objectives(model, output);
    const char *class_name = "CategoricalAccuracy";
    if (is_binary) {
        class_name = "BinaryAccuracy";
    } else if (takes_classes(&goals->loss, 1) ||
               takes_classes(goals->metrics, goals->metric_count) ||
               takes_classes(goals->weighted_metrics, goals->weighted_metric_count)) {
        class_name = "SparseCategoricalAccuracy";
    }
    json_t *options = is_binary ? describe_options(metric) : json_object();
    return object_of(modules[BERTH_CONFIG_METRIC], class_name,
                     put(options, "name", json_string(name)));
}

/* A function is named for itself, unless it is wrapped. */
static json_t *describe_custom_metric(const berth_config *metric) {
    const char *own = berth_config_class(metric) + strlen(CUSTOM_PREFIX);
    const char *name = berth_config_name(metric) != NULL ? berth_config_name(metric) : own;
    json_t *object =
        bt_keras_describe_custom(metric, put(describe_options(metric), "name", json_string(name)));
    if (!same(bt_keras_text(object, "class_name"), "function") || same(name, own)) {
        return object;
    }
    return object_of(modules[BERTH_CONFIG_METRIC], "MeanMetricWrapper",
                     json_pack("{s:o, s:s}", "fn", object, "name", name));
}

static bool is_among(const berth_config *config, const char *const *class_names, size_t count) {
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        found = found || has_class(config, class_names[i]);
    }
    return found;
}

/* Whether Keras has no metric for a loss with these options. It takes the loss as one. */
static bool is_only_a_loss(const berth_config *metric, const json_t *options) {
    static const char *const classes[] = {"Huber",
                                          "LogCosh",
                                          "Dice",
                                          "Tversky",
                                          "Circle",
                                          "BinaryFocalCrossentropy",
                                          "CategoricalFocalCrossentropy",
                                          "SparseCategoricalFocalCrossentropy",
                                          "CategoricalGeneralizedCrossEntropy"};
    return is_among(metric, classes, COUNT_OF(classes)) ||
           (has_class(metric, "SparseCategoricalCrossentropy") &&
            json_object_get(options, "label_smoothing")) ||
           (has_class(metric, "BinaryCrossentropy") && json_object_get(options, "axis"));
}

static short_text usual_name(const berth_config *metric) {
    if (has_class(metric, "FBetaScore") || has_class(metric, "LogCoshError")) {
        return bt_io_format(has_class(metric, "FBetaScore") ? "fbeta_score" : "logcosh");
    }
    return bt_keras_snake_case(berth_config_class(metric));
}

/* The name is always written, since Keras would number an unnamed metric within its process. */
static json_t *describe_metric(const berth_model *model, size_t output,
                               const berth_config *metric) {
    if (is_custom(metric)) {
        return describe_custom_metric(metric);
    }
    short_text usual = usual_name(metric);
    const char *name = berth_config_name(metric) != NULL ? berth_config_name(metric) : usual.text;
    if (has_class(metric, "accuracy")) {
        return describe_accuracy(model, output, metric, name);
    }
    json_t *options = describe_options(metric);
    json_object_del(options, "reduction");
    if (has_class(metric, "BinaryCrossentropy") &&
        berth_config_find(metric, "axis")->number == -1) {
        json_object_del(options, "axis");
    }
    bool is_loss = is_only_a_loss(metric, options);
    return object_of(modules[is_loss ? BERTH_CONFIG_LOSS : BERTH_CONFIG_METRIC],
                     berth_config_class(metric), put(options, "name", json_string(name)));
}

static json_t *describe_metrics(const berth_model *model, size_t output,
                                const berth_config *const *metrics, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        list = append(list, describe_metric(model, output, metrics[i]));
    }
    return list;
}

/* Given any metrics argument, even of empty lists, Keras wants targets for every key. */
static json_t *unless_empty(json_t *lists, const berth_model *model) {
    bool empty = lists != NULL;
    for (size_t i = 0; i < json_array_size(lists); i++) {
        empty = empty && json_array_size(json_array_get(lists, i)) == 0;
    }
    if (!empty) {
        return like_outputs(lists, model);
    }
    json_decref(lists);
    return json_null();
}

static json_t *describe_compile(const berth_model *model) {
    json_t *losses = json_array();
    json_t *weights = json_array();
    json_t *plain = json_array();
    json_t *weighted = json_array();
    for (size_t i = 0; i < berth_model_output_count(model); i++) {
        static const berth_objectives none;
        const berth_objectives *output = berth_model_objectives(model, i);
        output = output != NULL ? output : &none;
        losses = append(losses, output->loss != NULL ? describe_config(output->loss) : json_null());
        weights = append(weights, json_real(output->loss != NULL ? output->loss_weight : 1));
        plain = append(plain, describe_metrics(model, i, output->metrics, output->metric_count));
        weighted = append(weighted, describe_metrics(model, i, output->weighted_metrics,
                                                     output->weighted_metric_count));
    }
    json_t *compile =
        json_pack("{s:o, s:o, s:o, s:o}", "loss", like_outputs(losses, model), "loss_weights",
                  like_outputs(weights, model), "metrics", unless_empty(plain, model),
                  "weighted_metrics", unless_empty(weighted, model));
    const berth_optimizer *optimizer = berth_model_optimizer(model);
    return optimizer == NULL
               ? compile
               : put(compile, "optimizer", describe_config(berth_optimizer_config(optimizer)));
}

/* Keras sizes a layer's states by the model's input. Returns whether there was memory. */
static bool fix_batch_size(json_t *value, int64_t size) {
    static const char *const keys[] = {"batch_shape", "input_shape"};
    bool done = true;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *sizes = json_object_get(value, keys[i]);
        done &=
            json_array_size(sizes) == 0 || json_array_set_new(sizes, 0, json_integer(size)) == 0;
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        done &= fix_batch_size(json_array_get(value, i), size);
    }
    for (void *at = json_object_iter(value); at != NULL; at = json_object_iter_next(value, at)) {
        done &= fix_batch_size(json_object_iter_value(at), size);
    }
    return done;
}

json_t *bt_keras_describe_exactly(const berth_model *model) {
    json_t *root = describe_model(model, berth_config_name(berth_model_config(model)), true);
    int64_t batch_size = berth_model_state_batch_size(model);
    if (batch_size > 0 && !fix_batch_size(root, batch_size)) {
        json_decref(root);
        return NULL;
    }
    bool compiled = berth_model_optimizer(model) != NULL;
    for (size_t i = 0; i < berth_model_output_count(model); i++) {
        compiled = compiled || berth_model_objectives(model, i) != NULL;
    }
    return compiled ? put(root, "compile_config", describe_compile(model)) : root;
}

json_t *bt_keras_describe(const berth_model *model) {
    return bt_keras_make_portable(bt_keras_describe_exactly(model));
}
