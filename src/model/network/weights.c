/* The weights of layers and models: their order, their first values, and freezing them. */
#include "model/network/weights.h"

#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "model/network/settings.h"

static bool extend(weight_list *list, const weight_list *more) {
    bool added = true;
    for (size_t i = 0; added && i < more->count; i++) {
        added = LIST_PUSH(*list, more->items[i]);
    }
    return added;
}

berth_status bt_model_list_weights(berth_model *model, berth_layer *layer) {
    const berth_model *inner = berth_config_model(layer->config);
    bool added = extend(&model->weights, inner != NULL ? &inner->weights : &layer->weights) &&
                 extend(&model->states, inner != NULL ? &inner->states : &layer->states);
    return added ? BERTH_OK : FAIL_MEMORY(&model->context->error);
}

static berth_status write_ones(layer_weight *weight) {
    void *values = NULL;
    size_t bytes = 0;
    weight->initialized = false;
    TRY(bt_variable_copy_out(weight->variable, &values, &bytes));
    for (int64_t i = 0; i < weight->spec.ones; i++) {
        ((float *)values)[weight->spec.first_one + i] = 1;
    }
    bt_variable_adopt(weight->variable, values);
    weight->initialized = true;
    return BERTH_OK;
}

static uint64_t layer_seed(const berth_layer *layer, uint64_t model_seed) {
    return bt_random_derive(model_seed, SEED_WEIGHTS, layer->number);
}

static berth_status initialize_weight(berth_layer *layer, size_t index, uint64_t model_seed) {
    uint64_t seed = bt_random_derive(layer_seed(layer, model_seed), SEED_WEIGHTS, (uint32_t)index);
    layer_weight *weight = layer->weights.items[index];
    bool needs_ones = !weight->initialized && weight->spec.ones > 0;
    TRY(bt_weight_initialize(weight, seed));
    return needs_ones ? write_ones(weight) : BERTH_OK;
}

/* A nested model with no seed of its own takes one from its place, so that twins differ. */
static berth_status initialize(const berth_model *model, uint64_t seed) {
    for (size_t l = 0; l < model->layers.count; l++) {
        berth_layer *layer = model->layers.items[l];
        const berth_model *inner = berth_config_model(layer->config);
        if (inner != NULL) {
            TRY(initialize(inner, inner->has_seed ? inner->seed : layer_seed(layer, seed)));
        }
        for (size_t i = 0; i < layer->weights.count; i++) {
            TRY(initialize_weight(layer, i, seed));
        }
    }
    return BERTH_OK;
}

berth_status bt_model_initialize(berth_model *model) {
    return initialize(model, model->seed);
}

size_t berth_model_weight_count(const berth_model *model) {
    HOLD(CONTEXT_OF(model));
    return model == NULL ? 0 : model->weights.count;
}

berth_status berth_model_weight(berth_model *model, size_t index, berth_variable **weight) {
    HOLD(CONTEXT_OF(model));
    if (model == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    REQUIRE(model->context, weight);
    *weight = NULL;
    /* No later mistake may put trained weights out of reach. */
    if (index >= model->weights.count || !model->weights.items[index]->initialized) {
        TRY(bt_model_check_built(model));
        if (index >= model->weights.count) {
            return FAIL_ARGUMENT(&model->context->error,
                                 "there is no weight %zu: the model has %zu", index,
                                 model->weights.count);
        }
        TRY(bt_model_initialize(model));
    }
    *weight = model->weights.items[index]->variable;
    return BERTH_OK;
}

void berth_model_await_weights(berth_model *model) {
    HOLD(CONTEXT_OF(model));
    for (size_t i = 0; i < berth_model_weight_count(model); i++) {
        model->weights.items[i]->is_awaited |= !model->weights.items[i]->initialized;
    }
}

berth_status bt_model_check_weights(const berth_model *model, bool trains) {
    for (size_t i = 0; i < model->weights.count; i++) {
        const layer_weight *weight = model->weights.items[i];
        if (weight_is_awaited(weight) &&
            !(trains && (weight->spec.fixed || weight_is_trained(weight)))) {
            return FAIL_ARGUMENT(
                &model->context->error,
                "the model has no weights yet, so the %s of %slayer \"%.100s\" would be random; "
                "%sgive "
                "it weights with the load option weights, or set the load option untrained",
                weight->spec.name, trains ? "the frozen " : "", weight->layer->name,
                trains ? "" : "train it, ");
        }
    }
    return BERTH_OK;
}

berth_status berth_model_check_complete(berth_model *model) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_built(model));
    TRY(bt_model_check_scales(model));
    return bt_model_check_weights(model, false);
}

static berth_status check_finite(berth_variable *weight, bool *finite) {
    void *values = NULL;
    size_t bytes = 0;
    TRY(bt_variable_copy_out(weight, &values, &bytes));
    for (size_t i = 0; i < bytes / sizeof(float); i++) {
        *finite &= isfinite(((const float *)values)[i]) != 0;
    }
    free(values);
    return BERTH_OK;
}

berth_status berth_model_weights_are_finite(berth_model *model, bool *finite) {
    HOLD(CONTEXT_OF(model));
    if (model == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    REQUIRE(model->context, finite);
    *finite = true;
    for (size_t i = 0; *finite && i < model->weights.count; i++) {
        const layer_weight *weight = model->weights.items[i];
        if (weight->initialized && weight->variable->type.dtype == BERTH_FLOAT32) {
            TRY(check_finite(weight->variable, finite));
        }
    }
    return BERTH_OK;
}

size_t berth_layer_weight_count(const berth_layer *layer) {
    HOLD(layer_context(layer));
    return layer == NULL ? 0 : layer->weights.count;
}

berth_weight_info berth_layer_weight_info(const berth_layer *layer, size_t index) {
    HOLD(layer_context(layer));
    if (index >= berth_layer_weight_count(layer)) {
        return (berth_weight_info){.dtype = BERTH_FLOAT32};
    }
    const layer_weight *weight = layer->weights.items[index];
    return (berth_weight_info){weight->spec.name, weight->variable->type.dtype, weight->spec.shape,
                               weight_is_trained(weight)};
}

static berth_status check_index(const berth_layer *layer, size_t index) {
    if (layer == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    if (index >= layer->weights.count) {
        return FAIL_ARGUMENT(&layer->model->context->error, "there is no weight %zu: %s has %zu",
                             index, layer->name, layer->weights.count);
    }
    return BERTH_OK;
}

berth_status berth_layer_weight(berth_layer *layer, size_t index, berth_variable **weight) {
    HOLD(layer_context(layer));
    TRY(check_index(layer, index));
    REQUIRE(layer->model->context, weight);
    TRY(initialize_weight(layer, index, layer->model->seed));
    *weight = layer->weights.items[index]->variable;
    return BERTH_OK;
}

berth_status berth_layer_set_weight(berth_layer *layer, size_t index, const void *data,
                                    size_t bytes) {
    HOLD(layer_context(layer));
    TRY(check_index(layer, index));
    TRY(berth_variable_write(layer->weights.items[index]->variable, data, bytes));
    layer->weights.items[index]->initialized = true;
    return BERTH_OK;
}

/* Checked for all nested models first, so that a refusal changes none of them. */
static berth_status check_all_idle(const berth_model *model) {
    TRY(bt_model_check_idle(model));
    for (size_t i = 0; i < model->owned.count; i++) {
        const berth_model *inner = berth_config_model(model->owned.items[i]->config);
        TRY(inner == NULL ? BERTH_OK : check_all_idle(inner));
    }
    return BERTH_OK;
}

/* With its sublayers. Inputs and operations have no such flag in a file, and so keep theirs.
 */
static void set_flags(berth_config *config, bool trainable) {
    const layer_methods *methods = layer_methods_of(config);
    if (bt_is_input(config) || (methods != NULL && methods->is_operation)) {
        return;
    }
    berth_set_flag(config, "trainable", trainable);
    for (size_t i = 0; i < config->count; i++) {
        const berth_config *part = config->values[i].view.config;
        if (berth_config_kind_of(part) == BERTH_CONFIG_LAYER) {
            set_flags((berth_config *)part, trainable);
        }
    }
}

static void set_trainable(berth_layer *layer, bool trainable) {
    set_flags(layer->config, trainable);
    layer->model->revision++;
    const berth_model *inner = berth_config_model(layer->config);
    for (size_t i = 0; inner != NULL && i < inner->owned.count; i++) {
        set_trainable(inner->owned.items[i], trainable);
    }
}

berth_status berth_layer_set_trainable(berth_layer *layer, bool trainable) {
    HOLD(layer_context(layer));
    if (layer == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    TRY(bt_model_check_idle(layer->model));
    TRY(berth_config_model(layer->config) == NULL
            ? BERTH_OK
            : check_all_idle(berth_config_model(layer->config)));
    set_trainable(layer, trainable);
    return BERTH_OK;
}

berth_status berth_model_set_trainable(berth_model *model, bool trainable) {
    HOLD(CONTEXT_OF(model));
    TRY(check_all_idle(model));
    for (size_t i = 0; i < model->owned.count; i++) {
        set_trainable(model->owned.items[i], trainable);
    }
    return BERTH_OK;
}

uint64_t bt_model_revision(const berth_model *model) {
    uint64_t revision = model->revision;
    for (size_t i = 0; model->nesting > 0 && i < model->layers.count; i++) {
        const berth_model *inner = berth_config_model(model->layers.items[i]->config);
        revision += inner == NULL ? 0 : bt_model_revision(inner);
    }
    return revision;
}
