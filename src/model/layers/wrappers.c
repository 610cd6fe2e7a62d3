/* TimeDistributed, which runs another layer on all steps, as one larger batch if it can. */
#include "base/random.h"
#include "model/layers/layer.h"

static berth_tensor *fold_steps(berth_graph *graph, berth_tensor *x) {
    berth_shape shape = bt_shape_drop(&x->type.shape, 0, 1);
    shape.dims[0] *= x->type.shape.dims[0];
    return berth_op_reshape(graph, x, shape);
}

/* Keras 3 calls the layer once for each step, which comes to the same unless samples meet. */
static bool runs_step_by_step(const layer_call *call) {
    return call->training && !option_flag(call->config, "folds_steps") && call->takes_statistics;
}

static berth_tensor *take_step(berth_graph *graph, berth_tensor *x, int64_t step) {
    if (x == NULL) {
        return NULL;
    }
    return fold_steps(graph, berth_op_pad(graph, x, 1, -step, step + 1 - x->type.shape.dims[1]));
}

/* One result for each step becomes that of the folded steps. */
static berth_tensor *join_steps(berth_graph *graph, berth_tensor **parts, int64_t count) {
    if (parts[0] == NULL || !bt_graph_usable(graph)) {
        return NULL;
    }
    berth_shape folded = parts[0]->type.shape;
    berth_shape rows = BERTH_SHAPE(folded.dims[0], type_count(&parts[0]->type) / folded.dims[0]);
    for (int64_t i = 0; i < count; i++) {
        parts[i] = berth_op_reshape(graph, parts[i], rows);
    }
    folded.dims[0] *= count;
    return berth_op_reshape(graph, berth_op_concatenate(graph, parts, (size_t)count, 1), folded);
}

static layer_value run_each_step(layer_call *call) {
    berth_graph *graph = call->graph;
    const layer_value *input = call->inputs;
    int64_t count = input->floats->type.shape.dims[1];
    berth_tensor **parts = tensor_list(graph, 2 * (size_t)count);
    layer_value result = {0};
    for (int64_t i = 0; i < count && bt_graph_usable(graph); i++) {
        layer_call own = *call;
        own.seed = bt_random_derive(call->seed, SEED_LAYERS, (uint32_t)i);
        own.index = call->index * (uint32_t)count + (uint32_t)i;
        own.shared = true;
        const layer_value step = {take_step(graph, input->floats, i), BERTH_FLOAT32,
                                  .mask = take_step(graph, input->mask, i), .is_computed = true};
        if (bt_graph_usable(graph)) {
            bt_sublayer_run(&own, "layer", &step, 1, &result);
        }
        call->drew_random |= own.drew_random;
        parts[i] = result.floats;
        parts[count + i] = result.mask;
    }
    if (bt_graph_usable(graph)) {
        result.floats = join_steps(graph, parts, count);
        result.mask = join_steps(graph, parts + count, count);
    }
    return result;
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
    if (!bt_layer_expect_rank(call, x, 2, BERTH_MAX_RANK, "steps of at least a vector")) {
        return NULL;
    }
    layer_value steps = *call->inputs;
    steps.floats = fold_steps(graph, x);
    steps.mask = steps.mask == NULL ? NULL : fold_steps(graph, steps.mask);
    layer_value result = {0};
    if (runs_step_by_step(call)) {
        result = run_each_step(call);
    } else {
        bt_sublayer_run(call, "layer", &steps, 1, &result);
    }
    if (result.floats == NULL || !bt_graph_usable(graph) ||
        !bt_layer_expect_rank(call, result.floats, 0, BERTH_MAX_RANK - 2,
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
     {OPTIONS({"layer", OPTION_CONFIG, BERTH_CONFIG_LAYER, .required = true},
              {"folds_steps", OPTION_FLAG, .tells_version = true})},
     METHODS(call_time_distributed, .wraps = true)},
    {0},
};

berth_config *berth_time_distributed(berth_config *layer) {
    return berth_set_config(berth_config_from_class("TimeDistributed"), "layer", layer);
}
