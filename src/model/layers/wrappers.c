/* TimeDistributed, which runs another layer on all steps as one larger batch. */
#include "model/layers/layer.h"

static berth_tensor *fold_steps(berth_graph *graph, berth_tensor *x) {
    berth_shape shape = bt_shape_drop(&x->type.shape, 0, 1);
    shape.dims[0] *= x->type.shape.dims[0];
    return berth_op_reshape(graph, x, shape);
}

/* Keras calls the layer once for each step, which comes to the same unless samples meet. */
static void refuse_statistics(layer_call *call) {
    for (size_t i = 0; call->training && i < call->layer->weights.count; i++) {
        const layer_weight *weight = call->layer->weights.items[i];
        if (weight_is_moving(weight)) {
            bt_graph_refuse(call->graph,
                            "it cannot train a %s, whose statistics Keras takes step by step; "
                            "freeze it, or use it without TimeDistributed",
                            weight->config->class->name);
        }
    }
}

/* The sublayer's mask, or the input's. If the places of a step have changed, they all count if any
 * did. Each of these is for the steps folded into the batch. */
static berth_tensor *mask_of_steps(const layer_call *call, berth_tensor *incoming,
                                   const layer_value *result) {
    berth_graph *graph = call->graph;
    if (result->mask != NULL && option_integer(call->config, "output_mask") == OUTPUT_MASK_USUAL) {
        return result->mask;
    }
    const berth_shape *shape = &result->floats->type.shape;
    berth_shape places = bt_shape_drop(shape, shape->rank - 1, shape->rank);
    if (incoming == NULL || places.rank == 0) {
        return NULL;
    }
    if (bt_shape_equal(&incoming->type.shape, &places)) {
        return incoming;
    }
    berth_shape rows = BERTH_SHAPE(places.dims[0], type_count(&incoming->type) / places.dims[0]);
    berth_tensor *any = berth_op_max(graph, berth_op_reshape(graph, incoming, rows), 1, 1);
    berth_shape column = bt_shape_keeping(result->floats, 1U);
    column.rank--;
    return berth_op_broadcast_to(graph, berth_op_reshape(graph, any, column), places);
}

static berth_tensor *unfold_steps(berth_graph *graph, berth_tensor *x, const berth_shape *input) {
    berth_shape sample = x->type.shape;
    sample.dims[0] = input->dims[1];
    return berth_op_reshape(graph, x, bt_shape_prepend(&sample, input->dims[0]));
}

static berth_tensor *call_time_distributed(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    refuse_statistics(call);
    if (!bt_layer_expect_rank(call, x, 2, BERTH_MAX_RANK, "steps of at least a vector")) {
        return NULL;
    }
    layer_value steps = *call->inputs;
    steps.floats = fold_steps(graph, x);
    steps.mask = steps.mask == NULL ? NULL : fold_steps(graph, steps.mask);
    layer_value result = {0};
    bt_sublayer_run(call, "layer", &steps, 1, &result);
    if (!bt_graph_usable(graph) || !bt_layer_expect_rank(call, result.floats, 0, BERTH_MAX_RANK - 2,
                                                         "of fewer axes after its layer")) {
        return NULL;
    }
    berth_tensor *mask = mask_of_steps(call, steps.mask, &result);
    call->outputs->mask = mask == NULL ? NULL : unfold_steps(graph, mask, &x->type.shape);
    return unfold_steps(graph, result.floats, &x->type.shape);
}

const config_class bt_wrapper_classes[] = {
    {BERTH_CONFIG_LAYER,
     "TimeDistributed",
     "time_distributed",
     {OPTIONS({"layer", OPTION_CONFIG, BERTH_CONFIG_LAYER, .required = true})},
     METHODS(call_time_distributed, .wraps = true)},
    {0},
};

berth_config *berth_time_distributed(berth_config *layer) {
    return berth_set_config(berth_config_from_class("TimeDistributed"), "layer", layer);
}
