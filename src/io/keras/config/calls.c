/* Reads how a Functional model's layers are wired: what Keras calls its nodes.
 *
 * A reference is [layer, call, output]. Keras 2 lists a call as its references, each followed by
 * the call's keywords. Keras 3 lists it as {"args": ..., "kwargs": ...}, with references in
 * tensors. */
#include "io/keras/loader.h"

typedef struct {
    loader *loader;
    blueprint *model;
    json_t *places; /* The index of each layer, by name. */
} wiring;

/* Whether a list or a dictionary holds the `leaves` itself, with nothing between. */
static bool is_flat(json_t *structure, const char *const *keys, const json_t *leaves) {
    size_t count = keys != NULL ? json_object_size(structure) : json_array_size(structure);
    bool flat = count == json_array_size(leaves);
    for (size_t i = 0; flat && i < count; i++) {
        flat = json_array_get(leaves, i) ==
               (keys != NULL ? json_object_get(structure, keys[i]) : json_array_get(structure, i));
    }
    return flat;
}

static const char **read_keys(loader *self, json_t *structure, const json_t *leaves) {
    const char **keys = json_is_object(structure) ? bt_keras_sorted_keys(self, structure) : NULL;
    return keys != NULL && is_flat(structure, keys, leaves) ? keys : NULL;
}

static berth_status read_source(const wiring *self, json_t *leaf, source_list *sources) {
    loader *file = self->loader;
    json_t *history = json_object_get(json_object_get(leaf, "config"), "keras_history");
    const char *name = NULL;
    int call = 0;
    int output = 0;
    if (json_unpack(history != NULL ? history : leaf, "[sii]", &name, &call, &output) != 0) {
        bt_keras_refuse(file, "it is called with %s, which is not a layer's output",
                        bt_keras_value_text(leaf).text);
        return BERTH_OK;
    }
    const json_t *place = json_object_get(self->places, name);
    if (place == NULL || call < 0 || output < 0) {
        return FAIL_DAMAGED(file, "%s refers to call %d of \"%.100s\", which is not there",
                            file->subject.text, call, name);
    }
    sources->items[sources->count++] =
        (source){&self->model->layers[json_integer_value(place)], (size_t)call, (size_t)output};
    return BERTH_OK;
}

/* Only a list of masks may hold None. */
static berth_status read_sources(const wiring *self, json_t *structure, bool are_masks,
                                 source_list *sources) {
    loader *file = self->loader;
    json_t *leaves = bt_keras_flatten(file, structure, true);
    sources->items = bt_keras_allocate(file, json_array_size(leaves), sizeof *sources->items);
    sources->keys = read_keys(file, structure, leaves);
    if (file->exhausted) {
        return FAIL_ALLOCATION(file);
    }
    for (size_t i = 0; i < json_array_size(leaves); i++) {
        if (are_masks && json_is_null(json_array_get(leaves, i))) {
            sources->count++;
        } else {
            TRY(read_source(self, json_array_get(leaves, i), sources));
        }
    }
    return sources->count > 0 || file->refusal_count > 0
               ? BERTH_OK
               : FAIL_DAMAGED(file, "%s has an empty list of tensors", file->subject.text);
}

/* Reads a model's "input_layers" or "output_layers". */
static berth_status read_ends(const wiring *self, json_t *config, const char *entry,
                              source_list *sources) {
    json_t *structure = json_object_get(config, entry);
    TRY(read_sources(self, structure, false, sources));
    const json_t *leaves = bt_keras_flatten(self->loader, structure, true);
    if (sources->keys == NULL && leaves != NULL && json_array_get(leaves, 0) != structure &&
        !is_flat(structure, NULL, leaves)) {
        WARN(self->loader, "%s nests its %s; Berth has them, and saves them, as one list",
             self->loader->subject.text, entry);
    }
    return BERTH_OK;
}

/* A model that is called with a dictionary takes from it by the names of its inputs. */
static void order_by_name(loader *self, const blueprint *model, source_list *given) {
    source *ordered = bt_keras_allocate(self, given->count, sizeof *ordered);
    size_t count = 0;
    const char *name = NULL;
    while (ordered != NULL && (name = bt_keras_input_name(model, count)) != NULL) {
        size_t i = 0;
        while (i < given->count && !same(given->keys[i], name)) {
            i++;
        }
        if (i == given->count || count == given->count) {
            return; /* Keras then goes by the order too. */
        }
        ordered[count++] = given->items[i];
    }
    if (count == given->count) {
        *given = (source_list){count, ordered};
    }
}

/* Keras 3.0 to 3.15 wrote each layer's default for `training` into its calls, and when the model
 * ran they overrode whatever was there. to_json() does not tell those versions from later ones. */
static berth_call_mode read_mode(loader *self, const blueprint *layer, bool training) {
    berth_call_mode mode = training ? BERTH_CALL_TRAINING : BERTH_CALL_INFERENCE;
    if (self->version < KERAS_3 || self->version >= KERAS_CALL_MODES) {
        return mode;
    }
    bool is_default = berth_config_find(layer->config, "seed") != NULL &&
                      training == begins_with(berth_config_class(layer->config), "Random");
    if (self->version_guessed && !is_default) {
        return mode;
    }
    if ((self->version_guessed || !is_default) && !self->warned_of_modes) {
        WARN(self, "%s is called with training=%s, which Keras 3.0 to 3.15 ignore; so does Berth",
             self->subject.text, training ? "True" : "False");
        self->warned_of_modes = true;
    }
    return BERTH_CALL_AS_MODEL;
}

static bool is_all_null(loader *self, json_t *value) {
    const json_t *leaves = bt_keras_flatten(self, value, false);
    bool all = true;
    for (size_t i = 0; i < json_array_size(leaves); i++) {
        all = all && json_is_null(json_array_get(leaves, i));
    }
    return all;
}

/* A nested model has those of a merging layer. */
static const berth_parameter *parameter_at(const blueprint *layer, size_t index) {
    static const berth_parameter of_models[] = {
        {"inputs", BERTH_PARAMETER_LIST}, {"mask", BERTH_PARAMETER_LIST, .mask_of = "inputs"}};
    if (is_nested(layer)) {
        return index < COUNT_OF(of_models) ? &of_models[index] : NULL;
    }
    return berth_config_parameter(layer->config, index);
}

static const berth_parameter *find_parameter(const blueprint *layer, const char *name) {
    const berth_parameter *next = parameter_at(layer, 0);
    for (size_t i = 1; next != NULL && !same(next->name, name); i++) {
        next = parameter_at(layer, i);
    }
    return next;
}

/* Adds an argument to a call, whose `inputs` have room. `keyword` is NULL if it goes by position.
 */
static berth_status read_argument(const wiring *self, const blueprint *layer, const char *keyword,
                                  json_t *value, planned_call *call) {
    loader *file = self->loader;
    const berth_parameter *parameter = keyword != NULL ? find_parameter(layer, keyword)
                                                       : parameter_at(layer, call->argument_count);
    bool is_none = call->argument_count > 0 && is_all_null(file, value);
    bool is_flag = parameter != NULL && parameter->kind == BERTH_PARAMETER_FLAG;
    if (parameter == NULL || (is_flag && (keyword == NULL || !json_is_boolean(value)))) {
        if (keyword != NULL) {
            bt_keras_refuse(file, "it is called with the argument %.100s", keyword);
        } else {
            bt_keras_refuse(file, "it is called with %s as a positional argument; give it by name",
                            bt_keras_value_text(value).text);
        }
        return BERTH_OK;
    }
    source_list given = {0};
    TRY(is_flag || is_none ? BERTH_OK
                           : read_sources(self, value, parameter->mask_of != NULL, &given));
    if (is_nested(layer) && given.keys != NULL) {
        order_by_name(file, layer, &given);
    }
    call->arguments[call->argument_count++] =
        (planned_argument){keyword, call->inputs.count, given.count, json_is_true(value)};
    for (size_t i = 0; i < given.count; i++) {
        call->inputs.items[call->inputs.count++] = given.items[i];
    }
    return BERTH_OK;
}

/* Keras 2 lists a recurrent layer's initial state after its sequences, in one argument. */
static void split_first_argument(const blueprint *layer, planned_call *call) {
    const berth_parameter *second = parameter_at(layer, 1);
    planned_argument *first = call->arguments;
    if (call->argument_count == 1 && first->count > 1 && second != NULL &&
        second->kind == BERTH_PARAMETER_LIST && second->mask_of == NULL) {
        call->arguments[call->argument_count++] = (planned_argument){NULL, 1, first->count - 1};
        first->count = 1;
    }
}

static berth_status read_arguments(const wiring *self, const blueprint *layer, json_t *positional,
                                   json_t *keywords, planned_call *call) {
    loader *file = self->loader;
    size_t most_inputs = json_array_size(bt_keras_flatten(file, positional, true)) +
                         json_array_size(bt_keras_flatten(file, keywords, true));
    size_t most_arguments = json_array_size(positional) + json_object_size(keywords) + 1;
    call->inputs.items = bt_keras_allocate(file, most_inputs, sizeof *call->inputs.items);
    call->arguments = bt_keras_allocate(file, most_arguments, sizeof *call->arguments);
    if (file->exhausted) {
        return FAIL_ALLOCATION(file);
    }
    for (size_t i = 0; i < json_array_size(positional); i++) {
        TRY(read_argument(self, layer, NULL, json_array_get(positional, i), call));
    }
    split_first_argument(layer, call);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(keywords, key, value) {
        if (same(key, "training") && json_is_boolean(value)) {
            call->mode = read_mode(file, layer, json_is_true(value));
        } else if (!is_all_null(file, value)) {
            TRY(read_argument(self, layer, key, value, call));
        }
    }
    return BERTH_OK;
}

static berth_status read_call(const wiring *self, const blueprint *layer, const json_t *nodes,
                              size_t index) {
    loader *file = self->loader;
    json_t *node = json_array_get(nodes, index);
    json_t *keywords = json_object_get(node, "kwargs");
    json_t *positional = json_object_get(node, "args");
    size_t operands = berth_config_operand_count(layer->config);
    if (!json_is_object(keywords)) {
        keywords = json_array_get(json_array_get(bt_keras_flatten(file, node, true), 0), 3);
        positional = bt_keras_own_json(file, json_pack("[O]", node));
    } else if (operands > 0 && json_array_size(positional) != operands) {
        bt_keras_refuse(file, "it is called with %zu positional arguments, not with %zu",
                        json_array_size(positional), operands);
        return BERTH_OK;
    } else if (operands > 0) {
        const json_t *first = json_object_get(json_array_get(nodes, 0), "args");
        json_t *tensors = bt_keras_read_operands(file, layer->config, positional, first);
        if (tensors == NULL) {
            return file->exhausted ? FAIL_ALLOCATION(file) : BERTH_OK;
        }
        positional = bt_keras_own_json(file, json_pack("[O]", tensors));
    }
    return read_arguments(self, layer, positional, keywords, &layer->calls[index]);
}

/* In Keras 2, Attention could have this flag in its config. */
static bool add_causal_flags(json_t *config, json_t *nodes) {
    bool added = true;
    for (size_t i = 0;
         json_is_true(json_object_get(config, "causal")) && i < json_array_size(nodes); i++) {
        json_t *keywords = json_array_get(json_array_get(json_array_get(nodes, i), 0), 3);
        added &= json_object_set(keywords, "use_causal_mask", json_true()) == 0;
    }
    return added;
}

static berth_status read_layer_calls(const wiring *self, blueprint *layer, const json_t *nodes) {
    layer->calls = bt_keras_allocate(self->loader, json_array_size(nodes), sizeof *layer->calls);
    if (layer->calls == NULL) {
        return FAIL_ALLOCATION(self->loader);
    }
    layer->call_count = json_array_size(nodes);
    for (size_t i = 0; i < layer->call_count; i++) {
        TRY(read_call(self, layer, nodes, i));
    }
    return BERTH_OK;
}

/* Counts the references to `layer` that are to call 0, and then lowers each by `shift`. */
static size_t shift_sources(source_list *sources, const blueprint *layer, size_t shift) {
    size_t zeros = 0;
    for (size_t i = 0; i < sources->count; i++) {
        if (sources->items[i].layer == layer) {
            zeros += sources->items[i].call == 0;
            sources->items[i].call -= shift;
        }
    }
    return zeros;
}

static size_t shift_all(blueprint *model, const blueprint *layer, size_t shift) {
    size_t zeros = shift_sources(&model->outputs, layer, shift);
    for (size_t i = 0; i < model->layer_count; i++) {
        for (size_t call = 0; call < model->layers[i].call_count; call++) {
            zeros += shift_sources(&model->layers[i].calls[call].inputs, layer, shift);
        }
    }
    return zeros;
}

/* A nested model's calls may be counted from 1. Keras 3 does so only in a model's outputs, and only
 * for a Functional one. Keras 2 does so everywhere or nowhere, by how the model was made; since it
 * lists only calls that are used, a reference to call 0 tells which. */
static void count_from_zero(const loader *self, blueprint *model, const blueprint *nested) {
    if (self->version >= KERAS_3) {
        shift_sources(&model->outputs, nested, is_class(nested, "Functional") ? 1 : 0);
    } else if (shift_all(model, nested, 0) == 0) {
        shift_all(model, nested, 1);
    }
}

berth_status bt_keras_read_calls(loader *self, blueprint *model, json_t *config,
                                 const char *prefix) {
    wiring state = {self, model, bt_keras_own_json(self, json_object())};
    for (size_t i = 0; i < model->layer_count; i++) {
        const char *name = model->layers[i].name;
        if (json_object_get(state.places, name) != NULL) {
            return FAIL_DAMAGED(self, "two layers are named \"%s%.100s\"", prefix, name);
        }
        self->exhausted |=
            json_object_set_new(state.places, name, json_integer((json_int_t)i)) != 0;
    }
    for (size_t i = 0; i < model->layer_count; i++) {
        blueprint *layer = &model->layers[i];
        const json_t *entry = json_array_get(json_object_get(config, "layers"), i);
        if (layer->config != NULL) {
            self->subject = bt_io_format("layer \"%s%.100s\" (%s)", prefix, layer->name,
                                         berth_config_class(layer->config));
            json_t *nodes = json_object_get(entry, "inbound_nodes");
            if (!add_causal_flags(json_object_get(entry, "config"), nodes)) {
                bt_keras_refuse(self, "causal is true, but its calls cannot be given that flag");
            }
            TRY(read_layer_calls(&state, layer, nodes));
        }
    }
    self->subject = bt_io_format("the model \"%.100s\"", model->name);
    TRY(read_ends(&state, config, "input_layers", &model->inputs));
    TRY(read_ends(&state, config, "output_layers", &model->outputs));
    for (size_t i = 0; i < model->layer_count; i++) {
        if (is_nested(&model->layers[i])) {
            count_from_zero(self, model, &model->layers[i]);
        }
    }
    return BERTH_OK;
}
