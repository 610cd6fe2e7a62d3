/* Makes a new model out of the part of another that leads to chosen layers. */
#include <stdlib.h>
#include <string.h>

#include "model/network/settings.h"
#include "model/network/weights.h"

/* What of a model is to be copied. */
typedef struct {
    const berth_model *source;
    berth_value *const *outputs;
    size_t output_count;
    bool drops_inputs; /* Those that lead to none of the outputs. */
} model_part;

typedef struct {
    model_part part;
    berth_model *made;
    bool *needed;         /* These two go by the numbers of the source's values, */
    berth_value **values; /* which map to the copy's. */
    berth_layer **layers; /* The same for layers. */
    region memory;
} copier;

static berth_status copy_part(model_part part, berth_model **made);

static bool is_needed(const copier *self, const berth_call *call) {
    bool needed = call->input_count == 0 && !self->part.drops_inputs;
    for (size_t i = 0; i < call->output_count; i++) {
        needed |= self->needed[call->outputs[i]->number];
    }
    return needed;
}

static void mark_needed(const copier *self) {
    const berth_model *source = self->part.source;
    for (size_t i = 0; i < self->part.output_count; i++) {
        self->needed[self->part.outputs[i]->number] = true;
    }
    for (size_t c = source->calls.count; c-- > 0;) {
        const berth_call *call = &source->calls.items[c]->view;
        for (size_t i = 0; i < call->input_count && is_needed(self, call); i++) {
            self->needed[call->inputs[i]->number] = true;
        }
    }
}

static berth_config *holder_of(berth_config *config) {
    return (berth_config *)bt_model_holder(config);
}

static void copy_trainable(berth_config *to, const berth_config *from) {
    if (to != NULL) {
        berth_set_flag(to, "trainable", option_flag(from, "trainable"));
    }
}

/* It is trainable for now, since nesting a frozen model would freeze its thawed layers too. */
static berth_status copy_config(const berth_layer *layer, berth_config **config) {
    const berth_model *inner = berth_config_model(layer->config);
    berth_model *copy = NULL;
    if (inner != NULL) {
        TRY(copy_part((model_part){inner, inner->outputs.items, inner->outputs.count}, &copy));
        copy->sealed = true;
    }
    *config = berth_set_text(berth_config_copy(layer->config), "name", layer->name);
    berth_set_flag(*config, "trainable", true);
    berth_config *holder = berth_config_model(*config) != NULL ? holder_of(*config) : NULL;
    if (holder != NULL) {
        bt_config_hold_model(berth_set_flag(holder, "trainable", true), copy,
                             bt_model_count_reference);
    }
    berth_model_destroy(copy);
    return BERTH_OK;
}

static berth_status copy_weights(const berth_layer *from, berth_layer *to) {
    for (size_t i = 0; i < from->weights.count; i++) {
        if (weight_is_awaited(from->weights.items[i])) {
            to->weights.items[i]->is_awaited = true;
            continue;
        }
        void *data = NULL;
        size_t bytes = 0;
        TRY(bt_variable_copy_out(from->weights.items[i]->variable, &data, &bytes));
        berth_status status = berth_layer_set_weight(to, i, data, bytes);
        free(data);
        TRY(status);
    }
    return BERTH_OK;
}

/* The copy's values for some of the source's, or NULL if memory ran out. */
static berth_value **map_values(copier *self, berth_value *const *values, size_t count) {
    berth_value **mapped = bt_region_alloc(&self->memory, count + 1, sizeof(berth_value *));
    for (size_t i = 0; mapped != NULL && i < count; i++) {
        mapped[i] = values[i] == NULL ? NULL : self->values[values[i]->number];
    }
    return mapped;
}

static berth_status copy_call(copier *self, const berth_call *call) {
    berth_model *made = self->made;
    berth_layer **layer = &self->layers[call->layer->number];
    berth_argument arguments[MAX_PARAMETERS];
    for (size_t i = 0; i < call->argument_count; i++) {
        arguments[i] = call->arguments[i];
        arguments[i].values = map_values(self, arguments[i].values, arguments[i].count);
        if (arguments[i].values == NULL) {
            return FAIL_MEMORY(&made->context->error);
        }
    }
    bool first = *layer == NULL;
    berth_config *config = NULL;
    TRY(first ? copy_config(call->layer, &config) : BERTH_OK);
    if (bt_model_is_sequential(made)) {
        TRY(berth_model_add(made, config));
        *layer = made->owned.items[made->owned.count - 1];
    } else {
        *layer = first ? berth_model_new_layer(made, config) : *layer;
        berth_layer_apply_with(*layer, arguments, call->argument_count, call->mode);
        TRY(berth_model_status(made));
    }
    const berth_call *copy = &made->calls.items[made->calls.count - 1]->view;
    for (size_t i = 0; i < call->output_count; i++) {
        self->values[call->outputs[i]->number] = copy->outputs[i];
    }
    copy_trainable(copy->layer->config, call->layer->config);
    copy_trainable(holder_of(copy->layer->config), bt_model_holder(call->layer->config));
    return first ? copy_weights(call->layer, copy->layer) : BERTH_OK;
}

static berth_status copy_settings(const copier *self) {
    const berth_model *source = self->part.source;
    berth_model *made = self->made;
    made->seed = source->seed;
    made->has_seed = source->has_seed;
    for (size_t i = 0; i < source->inputs.count; i++) {
        const berth_value *input = self->values[source->inputs.items[i].value->number];
        if (input != NULL) {
            made->inputs.items[input->sources[0]].scale = bt_model_given_scale(source, i);
        }
    }
    return berth_model_set_device(made, source->device);
}

/* The outputs of a part are new, and keep their keys only if the whole model is copied. */
static berth_status copy_keys(copier *self) {
    const berth_model *source = self->part.source;
    berth_model *made = self->made;
    if (source->output_keys != NULL && !self->part.drops_inputs) {
        TRY(berth_model_set_output_keys(made, source->output_keys, source->outputs.count));
    }
    if (source->input_keys == NULL) {
        return BERTH_OK;
    }
    const char **keys = bt_region_alloc(&self->memory, made->inputs.count, sizeof(const char *));
    if (keys == NULL) {
        return FAIL_MEMORY(&made->context->error);
    }
    for (size_t i = 0; i < source->inputs.count; i++) {
        const berth_value *input = self->values[source->inputs.items[i].value->number];
        if (input != NULL) {
            keys[input->sources[0]] = source->input_keys[i];
        }
    }
    return berth_model_set_input_keys(made, keys, made->inputs.count);
}

static berth_status fill(copier *self) {
    const berth_model *source = self->part.source;
    self->needed = bt_region_alloc(&self->memory, source->value_count, sizeof(bool));
    self->values = bt_region_alloc(&self->memory, source->value_count, sizeof(berth_value *));
    self->layers = bt_region_alloc(&self->memory, source->owned.count, sizeof(berth_layer *));
    if (self->made == NULL || self->needed == NULL || self->values == NULL ||
        self->layers == NULL) {
        return FAIL_MEMORY(&source->context->error);
    }
    TRY(berth_model_status(self->made));
    mark_needed(self);
    for (size_t c = 0; c < source->calls.count; c++) {
        const berth_call *call = &source->calls.items[c]->view;
        TRY(is_needed(self, call) ? copy_call(self, call) : BERTH_OK);
    }
    if (!bt_model_is_sequential(self->made)) {
        berth_value **outputs = map_values(self, self->part.outputs, self->part.output_count);
        TRY(outputs == NULL
                ? FAIL_MEMORY(&source->context->error)
                : berth_model_set_outputs(self->made, outputs, self->part.output_count));
    }
    TRY(copy_keys(self));
    return copy_settings(self);
}

static berth_status copy_part(model_part part, berth_model **made) {
    bool chain = bt_model_is_sequential(part.source) && part.output_count == 1;
    berth_config *config = berth_config_from_class(chain ? "Sequential" : "Functional");
    if (part.source->config->name != NULL) {
        berth_set_text(config, "name", part.source->config->name);
    }
    copier state = {part, .made = berth_model_from_config(part.source->context, config)};
    berth_status status = fill(&state);
    bt_region_free(&state.memory);
    if (status != BERTH_OK) {
        berth_model_destroy(state.made);
        return status;
    }
    *made = state.made;
    return BERTH_OK;
}

typedef LIST(berth_value *) output_list;

static berth_status add_outputs(const berth_model *model, const char *name, output_list *outputs) {
    bt_error *error = &model->context->error;
    const berth_layer *layer = berth_model_find_layer(model, name);
    if (layer == NULL) {
        return bt_model_fail_to_find(model, "extract", name == NULL ? "" : name);
    }
    if (layer->model != model) {
        return FAIL_ARGUMENT(error,
                             "cannot extract \"%.100s\": it is inside a nested model; extract it "
                             "from that one, which berth_layer_model() gives",
                             name);
    }
    const berth_call *call = berth_layer_call(layer, 0);
    for (size_t i = 0; i < call->output_count; i++) {
        if (!LIST_PUSH(*outputs, call->outputs[i])) {
            return FAIL_MEMORY(error);
        }
    }
    return BERTH_OK;
}

static berth_status extract(berth_model *model, const char *const *layers, size_t count,
                            output_list *outputs, berth_model **part) {
    if (layers == NULL || count == 0) {
        return FAIL_ARGUMENT(&model->context->error, "name at least one layer to extract");
    }
    for (size_t i = 0; i < count; i++) {
        TRY(add_outputs(model, layers[i], outputs));
    }
    TRY(bt_model_initialize(model));
    return copy_part((model_part){model, outputs->items, outputs->count, true}, part);
}

berth_status berth_model_extract(berth_model *model, const char *const *layers, size_t count,
                                 berth_model **part) {
    HOLD(CONTEXT_OF(model));
    if (part != NULL) {
        *part = NULL;
    }
    TRY(bt_model_check_built(model));
    REQUIRE(model->context, part);
    TRY(bt_model_report(model, SETUP_SCALE));
    output_list outputs = {0};
    berth_status status = extract(model, layers, count, &outputs, part);
    free(outputs.items);
    return status;
}
