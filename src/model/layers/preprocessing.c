/* Rescaling and Normalization, which shift and scale by fixed amounts. */
#include <inttypes.h>

#include "model/layers/graph_parts.h"
#include "model/layers/layer.h"

/* Keras's epsilon, which keeps a constant feature from being divided by zero. */
static const double least_deviation = 1e-7;

/* An option that is one number, or a list that fills `shape`. */
static berth_tensor *listed(layer_call *call, const char *name, berth_shape shape) {
    const berth_option *given = bt_option(call->config, name);
    int64_t count = berth_shape_count(shape);
    if (given->count == 1) {
        return berth_op_fill(call->graph, BERTH_SCALAR, given->numbers[0]);
    }
    if ((int64_t)given->count != count) {
        bt_graph_refuse(call->graph, "%s has %zu values, but its input needs 1 or %" PRId64, name,
                        given->count, count);
        return NULL;
    }
    return bt_constant(call->graph, name, BERTH_FLOAT32, shape, given->numbers);
}

static berth_tensor *call_rescaling(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    const berth_option *scale = bt_option(call->config, "scale");
    const berth_option *offset = bt_option(call->config, "offset");
    if (scale->count == 1 && offset->count == 1) {
        return berth_op_affine(graph, x, scale->numbers[0], offset->numbers[0]);
    }
    berth_shape shape = BERTH_SHAPE(x->type.shape.dims[bt_layer_axis(call, x, -1)]);
    berth_tensor *scaled = berth_op_multiply(graph, x, listed(call, "scale", shape));
    return berth_op_add(graph, scaled, listed(call, "offset", shape));
}

static berth_tensor *stored(layer_call *call, const char *name, unsigned axes, double start) {
    const berth_tensor *x = call->inputs[0].floats;
    weight_spec spec = {name, bt_shape_of_axes(x, axes), .fixed = true, .start = start};
    return berth_op_reshape(call->graph, bt_layer_weight(call, spec), bt_shape_keeping(x, axes));
}

static berth_tensor *call_normalization(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    unsigned axes = bt_layer_axes(call, x, "axis");
    bool given = option_is_set(call->config, "mean");
    if (given != option_is_set(call->config, "variance")) {
        bt_graph_refuse(graph, "set both mean and variance, or neither");
    }
    berth_shape spread = bt_shape_keeping(x, axes);
    berth_tensor *mean = given ? listed(call, "mean", spread) : stored(call, "mean", axes, 0);
    berth_tensor *variance =
        given ? listed(call, "variance", spread) : stored(call, "variance", axes, 1);
    if (!given) {
        bt_layer_weight(call, (weight_spec){"count", BERTH_SCALAR, .fixed = true, .counts = true});
    }
    berth_tensor *deviation =
        berth_op_clip(graph, berth_op_sqrt(graph, variance), least_deviation, FLT_MAX);
    if (option_flag(call->config, "invert")) {
        return berth_op_add(graph, berth_op_multiply(graph, x, deviation), mean);
    }
    return berth_op_divide(graph, berth_op_subtract(graph, x, mean), deviation);
}

const config_class bt_preprocessing_classes[] = {
    {BERTH_CONFIG_LAYER,
     "Rescaling",
     "rescaling",
     {OPTIONS({"scale", OPTION_NUMBERS, DATA_RANGE, .required = true},
              {"offset", OPTION_NUMBERS, DATA_RANGE})},
     METHODS(call_rescaling, DATA_SCALED, MASK_KEPT)},
    {BERTH_CONFIG_LAYER,
     "Normalization",
     "normalization",
     {OPTIONS({"axis", OPTION_INTEGERS, AXIS_RANGE, .nullable = true, .initial = -1},
              {"invert", OPTION_FLAG}, {"mean", OPTION_NUMBERS, NONE_AT_FIRST, DATA_RANGE},
              {"variance", OPTION_NUMBERS, NONE_AT_FIRST, BOUND_RANGE, .takes_nan = true})},
     METHODS(call_normalization, DATA_SCALED, MASK_KEPT)},
    {0},
};

berth_config *berth_rescaling(double scale, double offset) {
    berth_config *config = berth_set_number(berth_config_from_class("Rescaling"), "scale", scale);
    return berth_set_number(config, "offset", offset);
}

berth_config *berth_normalization(void) {
    return berth_config_from_class("Normalization");
}
