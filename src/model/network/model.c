/* A network's lifetime, whether it is finished, and looking at its parts. */
#include "model/network/model.h"

#include <stdlib.h>
#include <string.h>

#include "model/layers/graph_parts.h"
#include "model/network/settings.h"

const config_class bt_model_classes[] = {
    {BERTH_CONFIG_MODEL, "Sequential", "sequential"},
    {BERTH_CONFIG_MODEL, "Functional", "functional"},
    {0},
};

bool bt_model_is_sequential(const berth_model *model) {
    return model->config->class == &bt_model_classes[0];
}

static berth_status set_up(berth_model *model) {
    TRY(bt_config_check(model->config, BERTH_CONFIG_MODEL, &model->context->error));
    return bt_counter_create(model->context, "random_steps", &model->step_counter);
}

void bt_network_init(berth_model *model, const model_owner *owner, berth_context *context,
                     berth_config *config) {
    model->context = bt_context_retain(context);
    model->owner = owner;
    model->references = 1;
    model->config = config;
    bt_model_record(model, SETUP_LAYERS, set_up(model));
}

void bt_model_count_reference(berth_model *model, int change) {
    HOLD(model->context);
    model->references += change;
    if (model->references == 0) {
        model->owner->destroy(model);
    }
}

void berth_model_destroy(berth_model *model) {
    HOLD(CONTEXT_OF(model));
    if (model != NULL) {
        bt_model_count_reference(model, -1);
    }
}

static void free_weights(const weight_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        berth_variable_destroy(list->items[i]->variable);
        berth_config_destroy(list->items[i]->spec.initializer);
        free(list->items[i]);
    }
    free(list->items);
}

static void free_layer(berth_layer *layer) {
    free_weights(&layer->weights);
    free_weights(&layer->states);
    free(layer->calls.items);
    berth_config_destroy(layer->config);
}

void bt_network_free(berth_model *model) {
    bt_model_drop_pins(model);
    for (size_t i = 0; i < model->owned.count; i++) {
        free_layer(model->owned.items[i]);
    }
    free(model->owned.items);
    bt_table_free(&model->owned_by_name);
    free(model->unnamed.items);
    free(model->layers.items);
    free(model->calls.items);
    free(model->inputs.items);
    free(model->outputs.items);
    free(model->weights.items);
    free(model->states.items);
    free(model->mistakes.placed.items);
    free(model->device);
    berth_config_destroy(model->config);
    berth_variable_destroy(model->step_counter);
    bt_region_free(&model->memory);
    bt_context_release(model->context);
}

berth_status bt_model_check_idle(const berth_model *model) {
    if (model == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    if (model->fits > 0) {
        return FAIL_ARGUMENT(
            &model->context->error,
            "a callback may not train or change its own model, or one nested in it");
    }
    return BERTH_OK;
}

void bt_model_count_fits(berth_model *model, int change) {
    model->fits += change;
    for (size_t i = 0; i < model->layers.count; i++) {
        berth_model *inner = berth_config_model(model->layers.items[i]->config);
        if (inner != NULL) {
            bt_model_count_fits(inner, change);
        }
    }
}

berth_status bt_model_check_built(berth_model *model) {
    TRY(bt_model_report(model, SETUP_LAYERS));
    if (model->outputs.count == 0) {
        return FAIL_ARGUMENT(&model->context->error, "the model has no output; %s",
                             bt_model_is_sequential(model) ? "add a berth_input() first"
                                                           : "call berth_model_set_outputs()");
    }
    return BERTH_OK;
}

berth_context *berth_model_context(const berth_model *model) {
    return model == NULL ? NULL : model->context;
}

const berth_config *berth_model_config(const berth_model *model) {
    HOLD(CONTEXT_OF(model));
    return model == NULL ? NULL : model->config;
}

size_t berth_model_input_count(const berth_model *model) {
    HOLD(CONTEXT_OF(model));
    return model == NULL ? 0 : model->inputs.count;
}

size_t berth_model_output_count(const berth_model *model) {
    HOLD(CONTEXT_OF(model));
    return model == NULL ? 0 : model->outputs.count;
}

berth_value *berth_model_input_value(const berth_model *model, size_t index) {
    HOLD(CONTEXT_OF(model));
    return index < berth_model_input_count(model) ? model->inputs.items[index].value : NULL;
}

berth_value *berth_model_output_value(const berth_model *model, size_t index) {
    HOLD(CONTEXT_OF(model));
    return index < berth_model_output_count(model) ? model->outputs.items[index] : NULL;
}

berth_shape berth_model_input_shape(const berth_model *model, size_t input) {
    HOLD(CONTEXT_OF(model));
    return berth_value_shape(berth_model_input_value(model, input));
}

berth_shape berth_model_output_shape(const berth_model *model, size_t output) {
    HOLD(CONTEXT_OF(model));
    return berth_value_shape(berth_model_output_value(model, output));
}

size_t berth_model_layer_count(const berth_model *model) {
    HOLD(CONTEXT_OF(model));
    return model == NULL ? 0 : model->layers.count;
}

berth_layer *berth_model_layer(const berth_model *model, size_t index) {
    HOLD(CONTEXT_OF(model));
    return index < berth_model_layer_count(model) ? model->layers.items[index] : NULL;
}

berth_layer *bt_model_owned_layer(const berth_model *model, const char *name, size_t length) {
    uint64_t hash = bt_hash(HASH_START, name, length);
    for (hash_search search = bt_table_search(&model->owned_by_name, hash);
         bt_table_next(&search);) {
        berth_layer *layer = model->owned.items[*search.place];
        if (strncmp(layer->name, name, length) == 0 && layer->name[length] == '\0') {
            return layer;
        }
    }
    return NULL;
}

/* A Sequential model does not list its input, which has the first place. */
static bool is_listed(const berth_model *model, const berth_layer *layer) {
    size_t index = bt_model_is_sequential(model) ? (size_t)layer->place - 1 : layer->place;
    return berth_model_layer(model, index) == layer;
}

berth_layer *berth_model_find_layer(const berth_model *model, const char *name) {
    HOLD(CONTEXT_OF(model));
    size_t length = model == NULL || name == NULL ? 0 : strcspn(name, "/");
    berth_layer *layer = length == 0 ? NULL : bt_model_owned_layer(model, name, length);
    if (layer == NULL || !is_listed(model, layer)) {
        return NULL;
    }
    return name[length] == '\0'
               ? layer
               : berth_model_find_layer(berth_config_model(layer->config), name + length + 1);
}

berth_status bt_model_fail_to_find(const berth_model *model, const char *verb, const char *name) {
    bt_error *error = &model->context->error;
    bt_error_set(error, BERTH_ERROR_ARGUMENT, "cannot %s \"%.100s\": there is no such layer", verb,
                 name);
    for (size_t i = 0; i < model->layers.count; i++) {
        bt_text_append(error->message, sizeof error->message, "%s%s",
                       i == 0 ? "; the model has " : ", ", model->layers.items[i]->name);
    }
    return BERTH_ERROR_ARGUMENT;
}

const char *berth_layer_name(const berth_layer *layer) {
    return layer == NULL ? "" : layer->name;
}

const berth_config *berth_layer_config(const berth_layer *layer) {
    HOLD(layer_context(layer));
    return layer == NULL ? NULL : layer->config;
}

berth_model *berth_layer_model(const berth_layer *layer) {
    return layer == NULL ? NULL : layer->config->model;
}

const berth_call *berth_layer_call(const berth_layer *layer, size_t index) {
    HOLD(layer_context(layer));
    return layer == NULL || index >= layer->calls.count ? NULL : &layer->calls.items[index]->view;
}

const berth_call *berth_value_call(const berth_value *value) {
    return value == NULL ? NULL : &value->call->view;
}

size_t berth_value_index(const berth_value *value) {
    return value == NULL ? 0 : value->index;
}

berth_shape berth_value_shape(const berth_value *value) {
    return value == NULL ? (berth_shape){.rank = -1} : value->shape;
}

berth_dtype berth_value_dtype(const berth_value *value) {
    return value == NULL ? BERTH_FLOAT32 : value->dtype;
}

bool berth_value_has_mask(const berth_value *value) {
    return value != NULL && value->has_mask;
}
