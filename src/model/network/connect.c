/* Adds a call of a layer to its model, and works out the values that it gives. */
#include <string.h>

#include "model/network/building.h"
#include "model/network/sizes.h"

static size_t count_outputs(const berth_config *config, const argument_list *arguments) {
    size_t count =
        config->model != NULL ? config->model->outputs.count : bt_layer_output_count(config);
    for (size_t i = 0; i < arguments->count; i++) {
        count += arguments->items[i].flag && berth_config_parameter(config, i)->adds_output;
    }
    return count;
}

static size_t count_inner_calls(const berth_layer *layer) {
    const berth_model *inner = berth_config_model(layer->config);
    return inner != NULL ? inner->expanded_calls : 0;
}

/* Keras could not be given these for an operation. */
static berth_status check_operation(const berth_layer *layer, const argument_list *arguments,
                                    berth_call_mode mode, bt_error *error) {
    if (bt_model_is_sequential(layer->model)) {
        return FAIL_ARGUMENT(error, "an operation is no layer, so it needs a Functional model");
    }
    if (arguments->items[0].count == 0 || bt_layer_output_count(layer->config) > MAX_CALLS) {
        return FAIL_ARGUMENT(error, "an operation needs an input, and has at most %d outputs",
                             MAX_CALLS);
    }
    if (mode != BERTH_CALL_AS_MODEL || arguments->items[1].count > 0 ||
        option_is_set(layer->config, "activity_regularizer")) {
        return FAIL_ARGUMENT(
            error, "an operation takes no call mode, no mask and no activity_regularizer");
    }
    return BERTH_OK;
}

static berth_status check_call(const berth_layer *layer, const argument_list *arguments,
                               berth_call_mode mode, bt_error *error) {
    size_t count = arguments->items[0].count;
    const berth_model *inner = layer->config->model;
    const layer_methods *methods = layer_methods_of(layer->config);
    size_t wanted = inner != NULL ? inner->inputs.count : bt_layer_input_count(layer->config);
    bool takes_any = methods != NULL && (methods->merges || methods->parameters != NULL);
    TRY(methods != NULL && methods->is_operation ? check_operation(layer, arguments, mode, error)
                                                 : BERTH_OK);
    if (takes_any ? count == 0 : count != wanted) {
        return FAIL_ARGUMENT(error, "it takes %s%zu input%s, but got %zu",
                             takes_any ? "at least " : "", wanted, wanted == 1 ? "" : "s", count);
    }
    if (count == 0 && layer->calls.count > 0) {
        return FAIL_ARGUMENT(error, "an input can be called only once");
    }
    if ((unsigned)mode > BERTH_CALL_TRAINING) {
        return FAIL_ARGUMENT(error, "%d is not a berth_call_mode", (int)mode);
    }
    if (layer->model->expanded_calls + count_inner_calls(layer) >= MAX_CALLS) {
        return FAIL(error, BERTH_ERROR_UNSUPPORTED, "the model has more than %d calls of layers",
                    MAX_CALLS);
    }
    return BERTH_OK;
}

static model_call *allocate_call(berth_layer *layer, const argument_list *arguments,
                                 berth_call_mode mode) {
    berth_model *model = layer->model;
    size_t count = count_outputs(layer->config, arguments);
    model_call *call = bt_region_alloc(&model->memory, 1, sizeof *call);
    berth_value *values = bt_region_alloc(&model->memory, count, sizeof *values);
    berth_value **outputs = bt_region_alloc(&model->memory, count, sizeof(berth_value *));
    if (call == NULL || values == NULL || outputs == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        values[i] = (berth_value){call, model->value_count++, i};
        outputs[i] = &values[i];
    }
    *call =
        (model_call){{layer, layer->calls.count, mode, .output_count = count, .outputs = outputs},
                     model->calls.count};
    if (!bt_keep_arguments(&model->memory, arguments, call)) {
        return NULL;
    }
    model->expanded_calls += 1 + count_inner_calls(layer);
    return LIST_PUSH(model->calls, call) && LIST_PUSH(layer->calls, call) ? call : NULL;
}

static berth_status add_input(berth_model *model, const berth_layer *layer, berth_value *value) {
    bt_error *error = &model->context->error;
    if (bt_input_shape(layer->config, &value->shape, error) != BERTH_OK) {
        bt_error_prefix(error, "%s", layer->name);
        return error->status;
    }
    value->sized = value->shape;
    value->dtype = bt_input_dtype(layer->config);
    return LIST_PUSH(model->inputs, (model_input){.value = value}) ? BERTH_OK : FAIL_MEMORY(error);
}

berth_status bt_layer_connect(berth_layer *layer, const berth_argument *arguments, size_t count,
                              berth_call_mode mode, berth_value **first_output) {
    berth_model *model = layer->model;
    bt_error *error = &model->context->error;
    TRY(bt_model_check_open(model));
    argument_list matched = {0};
    if (bt_match_arguments(layer, arguments, count, &matched) != BERTH_OK ||
        check_call(layer, &matched, mode, error) != BERTH_OK) {
        bt_error_prefix(error, "%s", layer->name);
        return error->status;
    }
    model_call *call = allocate_call(layer, &matched, mode);
    if (call == NULL) {
        return FAIL_MEMORY(error);
    }
    if (call->view.input_count == 0) {
        TRY(add_input(model, layer, call->view.outputs[0]));
    } else {
        TRY(bt_infer_outputs(&call->view));
    }
    layer->is_built = true;
    TRY(bt_follow_data(model, &call->view));
    *first_output = call->view.outputs[0];
    return BERTH_OK;
}
