/* The layers that keras.applications defines for its own models. */
#include "model/layers/graph_parts.h"
#include "model/layers/layer.h"

static berth_tensor *call_layer_scale(layer_call *call, berth_tensor *x) {
    weight_spec gamma = {"gamma", BERTH_SHAPE(option_integer(call->config, "projection_dim")),
                         .start = option_number(call->config, "init_values")};
    bt_layer_expect_rank(call, x, 1, BERTH_MAX_RANK, "at least a vector");
    return berth_op_multiply(call->graph, x, bt_layer_weight(call, gamma));
}

static berth_tensor *call_scaled_sum(layer_call *call, berth_tensor *x) {
    if (call->input_count != 2 || call->inputs[1].floats->type.shape.rank != x->type.shape.rank) {
        bt_graph_refuse(call->graph,
                        "CustomScaleLayer takes 2 inputs, of as many axes as each other");
        return NULL;
    }
    return bt_config_formula(call->graph, call->config, "x + y * scale", {"x", tensor_term(x)},
                             {"y", tensor_term(call->inputs[1].floats)});
}

/* ConvNeXt's, which drops a whole branch of a sample. */
static berth_tensor *call_stochastic_depth(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    if (!call->training) {
        return x;
    }
    berth_tensor *kept = berth_op_dropout(
        graph, berth_op_fill(graph, bt_shape_keeping(x, 1), 1), bt_layer_counter(call),
        option_number(call->config, "drop_path_rate"), call->seed);
    return berth_op_multiply(graph, x, kept);
}

const config_class bt_application_classes[] = {
    {BERTH_CONFIG_LAYER,
     "LayerScale",
     "layer_scale",
     {OPTIONS({"init_values", OPTION_NUMBER, FLOAT_RANGE, .required = true},
              {"projection_dim", OPTION_INTEGER, COUNT_RANGE, .required = true})},
     METHODS(call_layer_scale)},
    {BERTH_CONFIG_LAYER,
     "CustomScaleLayer",
     "custom_scale_layer",
     {OPTIONS({"scale", OPTION_NUMBER, FLOAT_RANGE, .required = true})},
     METHODS(call_scaled_sum, .merges = true)},
    {BERTH_CONFIG_LAYER,
     "StochasticDepth",
     "stochastic_depth",
     {OPTIONS({"drop_path_rate", OPTION_NUMBER, .low = 0, .limit = 1, .required = true})},
     METHODS(call_stochastic_depth, .may_pass_on = true)},
    {0},
};
