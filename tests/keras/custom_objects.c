/* The twins of the custom objects in cases/custom.py. */
#include "keras/case_file.h"

static double number_or(const berth_custom_call *call, const char *name, double otherwise) {
    const berth_option *given = berth_custom_option(call->config, name);
    return given != NULL ? given->numbers[0] : otherwise;
}

static berth_tensor *attention(berth_custom_call *call) {
    berth_graph *graph = call->graph;
    berth_tensor *x = call->inputs[0];
    int64_t units = (int64_t)number_or(call, "sizes", 0);
    berth_tensor *shift = berth_custom_weight(call, "shift", BERTH_SHAPE(units), NULL, true);
    berth_shape matrix = BERTH_SHAPE(berth_tensor_shape(x).dims[1], units);
    berth_tensor *kernel = berth_custom_weight(call, "inner/kernel", matrix, NULL, true);
    berth_tensor *y =
        berth_op_tanh(graph, berth_op_matmul(graph, x, kernel, shift, BERTH_TRANSPOSE_NONE));
    call->outputs[1] =
        berth_op_affine(graph, y, call->training ? number_or(call, "gain", 0) : 1, 0);
    return berth_op_multiply(graph, y, call->inputs[1]);
}

static berth_tensor *power(berth_custom_call *call) {
    berth_tensor *exponent =
        berth_op_fill(call->graph, BERTH_SCALAR, number_or(call, "exponent", 3));
    return berth_op_power(call->graph, call->inputs[0], exponent);
}

static berth_tensor *quartic(berth_custom_call *call) {
    berth_tensor *errors = berth_op_subtract(call->graph, call->inputs[0], call->inputs[1]);
    return berth_op_square(call->graph, berth_op_square(call->graph, errors));
}

static berth_tensor *miss(berth_custom_call *call) {
    berth_graph *graph = call->graph;
    berth_shape column = BERTH_SHAPE(berth_tensor_shape(call->inputs[0]).dims[0], 1);
    berth_tensor *labels = berth_op_reshape(graph, call->inputs[0], column);
    return berth_op_affine(graph, berth_op_take_along_axis(graph, call->inputs[1], labels, -1), -1,
                           1);
}

static berth_tensor *gain(berth_custom_call *call) {
    berth_shape row = BERTH_SHAPE(berth_tensor_shape(call->inputs[0]).dims[1]);
    return berth_op_multiply(call->graph, call->inputs[0],
                             berth_custom_weight(call, "gain", row, NULL, true));
}

static berth_tensor *overlap(berth_custom_call *call) {
    berth_graph *graph = call->graph;
    berth_tensor *const *in = call->inputs;
    berth_tensor *shared = berth_op_sum(graph, berth_op_multiply(graph, in[0], in[1]), 0, -1);
    berth_tensor *squares =
        berth_op_add(graph, berth_op_square(graph, in[0]), berth_op_square(graph, in[1]));
    berth_tensor *ratio = berth_op_divide(graph, shared, berth_op_sum(graph, squares, 0, -1));
    return berth_op_affine(graph, ratio, -1, 1);
}

void register_custom_objects(berth_context *context) {
    berth_custom_options whole = berth_custom_defaults();
    whole.joins_samples = true;
    EXPECT_OK(context, berth_register_loss(context, "overlap", overlap, &whole));
    EXPECT_OK(context, berth_register_layer(context, "Gain", gain, NULL));
    berth_custom_options pair = berth_custom_defaults();
    pair.output_count = 2;
    pair.parameters = (const char *[]){"x", "context", NULL};
    berth_custom_options sparse = berth_custom_defaults();
    sparse.takes_classes = true;
    EXPECT_OK(context, berth_register_layer(context, "Attention", attention, &pair));
    EXPECT_OK(context, berth_register_layer(context, "power", power, NULL));
    EXPECT_OK(context, berth_register_loss(context, "quartic", quartic, NULL));
    EXPECT_OK(context, berth_register_loss(context, "Miss", miss, &sparse));
}
