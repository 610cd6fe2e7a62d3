/* A model's lifetime, whether it is ready for use, and looking at its parts. */
#include "model/network/model.h"

#include <stdlib.h>
#include <string.h>

#include "model/layers/graph_parts.h"

const config_class bt_model_classes[] = {
    {BERTH_CONFIG_MODEL, "Sequential", "sequential"},
    {BERTH_CONFIG_MODEL, "Functional", "functional"},
    {0},
};

bool bt_model_is_sequential(const berth_model *model) {
    return model->config->class == &bt_model_classes[0];
}

void bt_model_drop_steps(berth_model *model) {
    for (size_t i = 0; i < CACHED_BATCHES; i++) {
        bt_batch_free(&model->cached_batches[i]);
    }
}

static berth_status set_up(berth_model *model) {
    TRY(bt_config_check(model->config, BERTH_CONFIG_MODEL, &model->context->error));
    return bt_counter_create(model->context, "random_steps", &model->step_counter);
}

berth_model *berth_model_from_config(berth_context *context, berth_config *config) {
    HOLD(context);
    berth_model *model = context == NULL ? NULL : calloc(1, sizeof *model);
    if (model == NULL) {
        berth_config_destroy(config);
        berth_context_fail(context, BERTH_ERROR_MEMORY, NULL);
        return NULL;
    }
    model->context = bt_context_retain(context);
    model->references = 1;
    model->config = config;
    bt_model_record(model, SETUP_LAYERS, set_up(model));
    return model;
}

berth_model *berth_sequential(berth_context *context, berth_shape input_shape) {
    HOLD(context);
    berth_model *model = berth_model_from_config(context, berth_config_from_class("Sequential"));
    berth_model_add(model, berth_input(input_shape));
    return model;
}

berth_model *berth_functional(berth_context *context) {
    HOLD(context);
    return berth_model_from_config(context, berth_config_from_class("Functional"));
}

berth_model *bt_model_retain(berth_model *model) {
    HOLD(CONTEXT_OF(model));
    if (model != NULL) {
        model->references++;
    }
    return model;
}

static void free_layer(berth_layer *layer) {
    for (size_t i = 0; i < layer->weight_count; i++) {
        berth_variable_destroy(layer->weights[i].variable);
    }
    free(layer->calls.items);
    berth_config_destroy(layer->config);
}

void berth_model_destroy(berth_model *model) {
    HOLD(CONTEXT_OF(model));
    if (model == NULL || --model->references > 0) {
        return;
    }
    bt_model_drop_steps(model);
    bt_model_drop_history(model);
    bt_model_drop_callbacks(model);
    bt_model_drop_kept_states(model);
    bt_model_drop_pins(model);
    bt_model_drop_ranks(model);
    bt_model_uncompile(model);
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
    free(model->placed_mistakes.items);
    free(model->kept.items);
    free(model->device);
    berth_config_destroy(model->config);
    berth_variable_destroy(model->step_counter);
    bt_region_free(&model->bookmark_memory);
    bt_region_free(&model->names_memory);
    bt_model_drop_results(model);
    bt_region_free(&model->memory);
    bt_context_release(model->context);
    free(model);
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

static void count_fits(berth_model *model, int change) {
    model->fits += change;
    for (size_t i = 0; i < model->layers.count; i++) {
        berth_model *inner = model->layers.items[i]->config->model;
        if (inner != NULL) {
            count_fits(inner, change);
        }
    }
}

void bt_model_set_fit(berth_model *model, struct fit_state *fit) {
    count_fits(model, (fit != NULL) - (model->fit != NULL));
    model->fit = fit;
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

berth_status bt_model_check(berth_model *model, step_mode mode) {
    static const setup_call needs[] = {[STEP_PREDICT] = NEEDED_TO_PREDICT,
                                       [STEP_EVALUATE] = NEEDED_TO_EVALUATE,
                                       [STEP_TRAIN] = NEEDED_TO_TRAIN};
    TRY(bt_model_report(model, needs[mode]));
    TRY(bt_model_check_built(model));
    TRY(bt_model_check_scales(model));
    bt_error *error = &model->context->error;
    bool lacks_loss = mode != STEP_PREDICT && model->scores.count == 0;
    if (lacks_loss || (mode == STEP_TRAIN && model->optimizer == NULL)) {
        return FAIL_ARGUMENT(error, "the model has no %s; call berth_model_compile() first",
                             lacks_loss ? "loss" : "optimizer");
    }
    if (mode == STEP_EVALUATE && model->in_epoch) {
        return FAIL_ARGUMENT(error, "a callback may evaluate its model only outside an epoch");
    }
    return mode == STEP_TRAIN ? bt_model_check_idle(model) : BERTH_OK;
}

step_mode bt_model_usual_mode(const berth_model *model) {
    return model->optimizer != NULL && model->scores.count > 0 ? STEP_TRAIN : STEP_PREDICT;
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
    return name[length] == '\0' ? layer
                                : berth_model_find_layer(layer->config->model, name + length + 1);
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
