/* The calls that build Sequential and Functional models. A mistake in any of them is final,
 * unless the model was finished before it. */
#include "model/network/building.h"

#include "model/network/weights.h"

static berth_status expect_form(const berth_model *model, bool sequential, const char *function) {
    if (bt_model_is_sequential(model) != sequential) {
        return FAIL_ARGUMENT(&model->context->error, "%s() is not for a %s model", function,
                             model->config->class->name);
    }
    return BERTH_OK;
}

/* Fails if `function` cannot build on the model. One that is finished, or whose weights are in use
 * as after a load, is as good as it was and does not keep the refusal. The log gets that, in case
 * the caller does not look. */
static berth_status begin_building(berth_model *model, bool sequential, const char *function) {
    TRY(bt_model_check_idle(model));
    TRY(bt_model_report(model, SETUP_LAYERS));
    berth_status status = bt_model_check_open(model);
    status = status != BERTH_OK ? status : expect_form(model, sequential, function);
    if (status == BERTH_OK) {
        return BERTH_OK;
    }
    if (!model->sealed && (model->weights.count == 0 || !model->weights.items[0]->initialized)) {
        return bt_model_record(model, SETUP_LAYERS, status);
    }
    bt_context_log(model->context, BERTH_LOG_WARNING, "a call was refused: %s",
                   model->context->error.message);
    return status;
}

static berth_status append(berth_model *model, berth_config **config) {
    bt_error *error = &model->context->error;
    berth_layer *layer = NULL;
    TRY(bt_model_make_layer(model, config, &layer));
    bool first = model->outputs.count == 0;
    if (first != bt_is_input(layer->config)) {
        return FAIL_ARGUMENT(error, "%s: a Sequential model has one input, which comes first",
                             layer->name);
    }
    berth_value *output = NULL;
    berth_argument input = {NULL, model->outputs.items, model->outputs.count};
    TRY(bt_layer_connect(layer, &input, 1, BERTH_CALL_AS_MODEL, &output));
    if (output->call->view.output_count > 1) {
        return FAIL_ARGUMENT(error, "%s has several outputs, so it needs a Functional model",
                             layer->name);
    }
    model->inputs.items[0].value->sized = model->inputs.items[0].value->shape;
    model->outputs.count = 0;
    if (!LIST_PUSH(model->outputs, output) || (!first && !LIST_PUSH(model->layers, layer))) {
        return FAIL_MEMORY(error);
    }
    return bt_model_list_weights(model, layer);
}

berth_status berth_model_add(berth_model *model, berth_config *layer) {
    HOLD(CONTEXT_OF(model));
    berth_status status = begin_building(model, true, __func__);
    if (status == BERTH_OK) {
        status = bt_model_record(model, SETUP_LAYERS, append(model, &layer));
    }
    berth_config_destroy(layer);
    return status;
}

berth_layer *berth_model_new_layer(berth_model *model, berth_config *layer) {
    HOLD(CONTEXT_OF(model));
    berth_layer *made = NULL;
    berth_status status = begin_building(model, false, __func__);
    if (status == BERTH_OK) {
        status = bt_model_record(model, SETUP_LAYERS, bt_model_make_layer(model, &layer, &made));
    }
    berth_config_destroy(layer);
    return status == BERTH_OK ? made : NULL;
}

/* The model that a call is meant to extend, and so the one that a mistake in it spoils. If the
 * layer is another's, that is the model of its inputs. */
static berth_model *model_to_extend(const berth_layer *layer, const berth_argument *first) {
    berth_value *const *inputs = first != NULL ? first->values : NULL;
    berth_model *own = layer->model;
    bool may_be_own = !own->sealed && !bt_model_is_sequential(own);
    for (size_t i = 0; !may_be_own && inputs != NULL && i < first->count; i++) {
        if (inputs[i] != NULL && inputs[i]->call->view.layer->model != own) {
            return inputs[i]->call->view.layer->model;
        }
    }
    return own;
}

berth_value *berth_layer_apply_with(berth_layer *layer, const berth_argument *arguments,
                                    size_t count, berth_call_mode mode) {
    HOLD(layer_context(layer));
    berth_model *model =
        layer == NULL ? NULL : model_to_extend(layer, count > 0 ? arguments : NULL);
    berth_value *output = NULL;
    if (model == NULL || begin_building(model, false, "berth_layer_apply") != BERTH_OK) {
        return NULL;
    }
    berth_status status = model == layer->model
                              ? bt_layer_connect(layer, arguments, count, mode, &output)
                              : FAIL_ARGUMENT(&model->context->error,
                                              "%s belongs to another model; nest that model, or "
                                              "the part that berth_model_extract() gives",
                                              layer->name);
    bt_model_record(model, SETUP_LAYERS, status);
    return output;
}

berth_value *berth_layer_apply(berth_layer *layer, berth_value *const *inputs, size_t count,
                               berth_call_mode mode) {
    HOLD(layer_context(layer));
    berth_argument dealt[MAX_PARAMETERS];
    size_t used = layer == NULL ? 0 : bt_deal_inputs(layer->config, inputs, count, dealt);
    return berth_layer_apply_with(layer, dealt, used, mode);
}

berth_value *berth_model_merge(berth_model *model, berth_config *layer, berth_value *const *inputs,
                               size_t count) {
    HOLD(CONTEXT_OF(model));
    return berth_layer_apply(berth_model_new_layer(model, layer), inputs, count,
                             BERTH_CALL_AS_MODEL);
}

berth_value *berth_model_apply(berth_model *model, berth_config *layer, berth_value *x) {
    HOLD(CONTEXT_OF(model));
    return berth_model_merge(model, layer, &x, 1);
}

berth_value *berth_model_input(berth_model *model, const char *name, berth_shape shape) {
    HOLD(CONTEXT_OF(model));
    berth_config *input = berth_input(shape);
    return berth_model_merge(model, name == NULL ? input : berth_set_text(input, "name", name),
                             NULL, 0);
}

static berth_status finish(berth_model *model, berth_value *const *outputs, size_t count) {
    bt_error *error = &model->context->error;
    if (outputs == NULL || count == 0) {
        return FAIL_ARGUMENT(error, "a model needs at least one output");
    }
    for (size_t i = 0; i < count; i++) {
        if (outputs[i] == NULL || outputs[i]->call->view.layer->model != model) {
            return FAIL_ARGUMENT(error, "output %zu is NULL or belongs to another model", i + 1);
        }
        if (!LIST_PUSH(model->outputs, outputs[i])) {
            return FAIL_MEMORY(error);
        }
    }
    model->sealed = true;
    TRY(bt_model_order(model));
    for (size_t i = 0; i < model->layers.count; i++) {
        TRY(bt_model_list_weights(model, model->layers.items[i]));
    }
    return BERTH_OK;
}

berth_status berth_model_set_outputs(berth_model *model, berth_value *const *outputs,
                                     size_t count) {
    HOLD(CONTEXT_OF(model));
    TRY(begin_building(model, false, __func__));
    return bt_model_record(model, SETUP_LAYERS, finish(model, outputs, count));
}
