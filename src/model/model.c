/* A model's lifetime and its layers. */
#include "model/model.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void bt_model_drop_steps(berth_model *model) {
    for (size_t i = 0; i < CACHED_STEPS; i++) {
        bt_step_free(&model->cached_steps[i]);
    }
}

berth_status bt_model_record(berth_model *model, setup_call call, berth_status status) {
    model->mistakes[call] = model->context->error;
    model->mistakes[call].status = status;
    bt_model_drop_steps(model);
    return status;
}

static berth_status set_up(berth_model *model, berth_shape input_shape) {
    bt_error *error = &model->context->error;
    if (bt_shape_check(&input_shape, error) != BERTH_OK) {
        bt_error_prefix(error, "the model's input");
        return error->status;
    }
    if (input_shape.rank == BERTH_MAX_RANK) {
        return FAIL_ARGUMENT(error,
                             "the model's input has %d axes, which leaves none for the batch",
                             BERTH_MAX_RANK);
    }
    model->input_shape = input_shape;
    return bt_variable_create(model->context, "training_steps",
                              (tensor_type){BERTH_INT32, BERTH_SHAPE(2)}, &model->step_counter);
}

berth_model *berth_sequential(berth_context *context, berth_shape input_shape) {
    berth_model *model = context == NULL ? NULL : calloc(1, sizeof *model);
    if (model == NULL) {
        berth_context_fail(context, BERTH_ERROR_MEMORY, NULL);
        return NULL;
    }
    model->context = bt_context_retain(context);
    model->input_scale = 1;
    bt_model_record(model, SETUP_LAYERS, set_up(model, input_shape));
    return model;
}

void berth_model_destroy(berth_model *model) {
    if (model == NULL) {
        return;
    }
    bt_model_drop_steps(model);
    bt_model_drop_history(model);
    bt_model_uncompile(model);
    for (size_t i = 0; i < model->layers.count; i++) {
        bt_layer_free(&model->layers.items[i]);
    }
    free(model->layers.items);
    free(model->device);
    berth_variable_destroy(model->step_counter);
    bt_region_free(&model->summary_memory);
    bt_region_free(&model->memory);
    bt_context_release(model->context);
    free(model);
}

berth_status bt_model_check_idle(const berth_model *model) {
    if (model == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    if (model->fitting) {
        return FAIL_ARGUMENT(&model->context->error,
                             "a progress callback may not train, evaluate or change its own model");
    }
    return BERTH_OK;
}

berth_status bt_model_check(berth_model *model, bool needs_compile) {
    if (model == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    for (int call = 0; call < SETUP_COUNT; call++) {
        TRY(bt_context_report(model->context, &model->mistakes[call]));
    }
    if (needs_compile && model->optimizer == NULL) {
        return FAIL_ARGUMENT(
            &model->context->error,
            "the model has no loss or optimizer; call berth_model_compile() first");
    }
    return needs_compile ? bt_model_check_idle(model) : BERTH_OK;
}

berth_status bt_check_batch_size(const berth_model *model, int64_t batch_size) {
    if (batch_size < 1 || batch_size > INT32_MAX) {
        return FAIL_ARGUMENT(&model->context->error,
                             "the batch size is %" PRId64 ", but must be from 1 to %d", batch_size,
                             INT32_MAX);
    }
    return BERTH_OK;
}

model_layer *bt_model_find_layer(const berth_model *model, const char *name) {
    for (size_t i = 0; i < model->layers.count; i++) {
        if (strcmp(model->layers.items[i].name, name) == 0) {
            return &model->layers.items[i];
        }
    }
    return NULL;
}

static const char *choose_name(berth_model *model, const berth_config *config) {
    if (config->name != NULL) {
        return config->name;
    }
    const char *stem = config->class->short_name;
    short_text name = {""};
    for (size_t number = 0; name.text[0] == '\0' || bt_model_find_layer(model, name.text) != NULL;
         number++) {
        name = (short_text){""};
        bt_text_append(name.text, sizeof name.text, number == 0 ? "%s" : "%s_%zu", stem, number);
    }
    return bt_region_copy(&model->memory, name.text);
}

/* Calls the layer on one sample, which checks it, makes its weights and gives its output shape. */
static berth_status trace_layer(berth_model *model, model_layer *layer) {
    berth_graph *graph = NULL;
    TRY(berth_graph_create(model->context, NULL, &graph));
    berth_shape sample = berth_model_output_shape(model);
    layer_call call = {.graph = graph, .layer = layer};
    berth_tensor *x = berth_graph_input(graph, "x", BERTH_FLOAT32, bt_shape_prepend(&sample, 1));
    berth_shape output = berth_tensor_shape(bt_layer_apply(&call, x));
    layer->output_shape = bt_shape_drop(&output, 0, 1);
    berth_status status = berth_graph_status(graph);
    berth_graph_destroy(graph);
    return status;
}

static berth_status build_layer(berth_model *model, model_layer *layer) {
    bt_error *error = &model->context->error;
    if (model->initialized || model->optimizer != NULL) {
        return FAIL_ARGUMENT(error, "a layer cannot be added once the model is compiled or in use");
    }
    berth_status status = bt_config_check(layer->config, CONFIG_LAYER, error);
    if (layer->config == NULL || layer->config->class == NULL) {
        return status;
    }
    layer->name = choose_name(model, layer->config);
    TRY(bt_region_status(&model->memory, error));
    if (status != BERTH_OK) {
        bt_error_prefix(error, "%s", layer->name);
        return status;
    }
    if (bt_model_find_layer(model, layer->name) != NULL) {
        return FAIL_ARGUMENT(error, "two layers are named \"%s\"", layer->name);
    }
    TRY(trace_layer(model, layer));
    return LIST_PUSH(model->layers, *layer) ? BERTH_OK : FAIL_MEMORY(error);
}

berth_status berth_model_add(berth_model *model, berth_config *layer) {
    model_layer added = {.config = layer};
    berth_status status = bt_model_check_idle(model);
    if (status == BERTH_OK) {
        status = bt_context_report(model->context, &model->mistakes[SETUP_LAYERS]);
    }
    if (status == BERTH_OK) {
        added.index = (uint32_t)model->layers.count;
        status = bt_model_record(model, SETUP_LAYERS, build_layer(model, &added));
    }
    if (status != BERTH_OK) {
        bt_layer_free(&added);
    }
    return status;
}

berth_shape berth_model_input_shape(const berth_model *model) {
    return model == NULL ? BERTH_SCALAR : model->input_shape;
}

berth_shape berth_model_output_shape(const berth_model *model) {
    if (model == NULL || model->layers.count == 0) {
        return berth_model_input_shape(model);
    }
    return model->layers.items[model->layers.count - 1].output_shape;
}

berth_status bt_model_initialize(berth_model *model) {
    for (size_t i = 0; !model->initialized && i < model->layers.count; i++) {
        TRY(bt_layer_initialize(&model->layers.items[i], model->seed));
    }
    model->initialized = true;
    return BERTH_OK;
}

size_t berth_model_weight_count(const berth_model *model) {
    size_t count = 0;
    for (size_t i = 0; model != NULL && i < model->layers.count; i++) {
        count += model->layers.items[i].weights.count;
    }
    return count;
}

berth_status berth_model_weight(berth_model *model, size_t index, berth_variable **weight) {
    /* No later mistake may put trained weights out of reach. */
    if (model == NULL || !model->initialized) {
        TRY(bt_model_check(model, false));
    }
    REQUIRE(model->context, weight);
    *weight = NULL;
    size_t rest = index;
    for (size_t i = 0; i < model->layers.count; i++) {
        const model_layer *layer = &model->layers.items[i];
        if (rest < layer->weights.count) {
            TRY(bt_model_initialize(model));
            *weight = layer->weights.items[rest].variable;
            return BERTH_OK;
        }
        rest -= layer->weights.count;
    }
    return FAIL_ARGUMENT(&model->context->error, "there is no weight %zu: the model has %zu", index,
                         berth_model_weight_count(model));
}
