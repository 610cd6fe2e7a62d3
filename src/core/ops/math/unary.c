/* Functions of one element at a time. */
#include "core/graph/descriptor.h"

#define UNARY_NAME(NAME, name, from_output) [UNARY_##NAME] = #name,
#define UNARY_FROM_OUTPUT(NAME, name, from_output) [UNARY_##NAME] = (from_output),

static const char *const function_names[] = {UNARY_LIST(UNARY_NAME)};

/* If so, the input's memory is free once the op has run. */
static const bool derivative_from_output[] = {UNARY_LIST(UNARY_FROM_OUTPUT)};

static const char *unary_name(const operation *op) {
    return function_names[op->attributes.unary.function];
}

static berth_tensor *unary_gradient(gradient_call *call, int input) {
    const graph_node *node = call->node;
    const unary_attributes *unary = &node->op.attributes.unary;
    berth_tensor *dy = call->output_gradients[0];
    if (unary->function == UNARY_AFFINE) {
        return berth_op_affine(call->graph, dy, unary->alpha, 0);
    }
    berth_tensor *point =
        derivative_from_output[unary->function] ? node->outputs[0] : node->inputs[input];
    return ADD_OP(call->graph, OP_UNARY_GRAD, &node->op.attributes, point, dy);
}

bool bt_unary_is_transcendental(const operation *op) {
    switch (op->attributes.unary.function) {
    case UNARY_SIGMOID:
    case UNARY_TANH:
    case UNARY_EXP:
    case UNARY_LOG:
    case UNARY_SELU:
        return op->kind == OP_UNARY;
    case UNARY_ELU:
    case UNARY_GELU:
    case UNARY_SILU:
    case UNARY_SOFTPLUS:
        return true;
    default:
        return false;
    }
}

static const attribute unary_schema[] = {
    WORD_ATTRIBUTE("function", unary.function, function_names),
    ATTRIBUTE("alpha", unary.alpha),
    ATTRIBUTE("beta", unary.beta),
    {NULL},
};

const op_descriptor bt_op_unary = {
    .signature = "x -> y",
    .attributes = unary_schema,
    .axes = "e->e",
    .output_count = 1,
    .fed_inputs = bt_fed_first,
    .gradient = unary_gradient,
    .flops_per_element = 1,
    .is_transcendental = bt_unary_is_transcendental,
    .function_name = unary_name,
};

const op_descriptor bt_op_unary_grad = {
    .signature = "x or y, dy -> dx",
    .attributes = unary_schema,
    .axes = "e,e->e",
    .output_count = 1,
    .fed_inputs = bt_fed_second,
    .flops_per_element = 2,
    .is_transcendental = bt_unary_is_transcendental,
};

static berth_tensor *add_unary(berth_graph *graph, berth_tensor *x, unary_function function,
                               double alpha, double beta) {
    op_attributes attributes = {.unary = {function, (float)alpha, (float)beta}};
    return ADD_OP(graph, OP_UNARY, &attributes, x);
}

berth_tensor *berth_op_relu(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    return add_unary(graph, x, UNARY_RELU, 0, 0);
}

berth_tensor *berth_op_sigmoid(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    return add_unary(graph, x, UNARY_SIGMOID, 0, 0);
}

berth_tensor *berth_op_tanh(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    return add_unary(graph, x, UNARY_TANH, 0, 0);
}

berth_tensor *berth_op_exp(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    return add_unary(graph, x, UNARY_EXP, 0, 0);
}

berth_tensor *berth_op_log(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    return add_unary(graph, x, UNARY_LOG, 0, 0);
}

berth_tensor *berth_op_sqrt(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    return add_unary(graph, x, UNARY_SQRT, 0, 0);
}

berth_tensor *berth_op_square(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    return add_unary(graph, x, UNARY_SQUARE, 0, 0);
}

berth_tensor *berth_op_abs(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    return add_unary(graph, x, UNARY_ABS, 0, 0);
}

berth_tensor *berth_op_affine(berth_graph *graph, berth_tensor *x, double scale, double offset) {
    HOLD(CONTEXT_OF(graph));
    return add_unary(graph, x, UNARY_AFFINE, scale, offset);
}

berth_tensor *berth_op_clip(berth_graph *graph, berth_tensor *x, double low, double high) {
    HOLD(CONTEXT_OF(graph));
    if (!(low <= high)) {
        bt_graph_refuse(graph, "cannot clip to the empty range from %g to %g", low, high);
    }
    return add_unary(graph, x, UNARY_CLIP, low, high);
}

berth_tensor *berth_op_relu6(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    return add_unary(graph, x, UNARY_RELU6, 0, 0);
}

berth_tensor *berth_op_leaky_relu(berth_graph *graph, berth_tensor *x, double slope) {
    HOLD(CONTEXT_OF(graph));
    return add_unary(graph, x, UNARY_LEAKY_RELU, slope, 0);
}

berth_tensor *berth_op_elu(berth_graph *graph, berth_tensor *x, double alpha) {
    HOLD(CONTEXT_OF(graph));
    return add_unary(graph, x, UNARY_ELU, alpha, 0);
}

berth_tensor *berth_op_selu(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    const double scale = 1.0507009873554805;
    const double alpha = 1.6732632423543772;
    return add_unary(graph, x, UNARY_SELU, scale * alpha, scale);
}

berth_tensor *berth_op_gelu(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    return add_unary(graph, x, UNARY_GELU, 0, 0);
}

berth_tensor *berth_op_silu(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    return add_unary(graph, x, UNARY_SILU, 0, 0);
}

berth_tensor *berth_op_softplus(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    return add_unary(graph, x, UNARY_SOFTPLUS, 0, 0);
}

berth_tensor *berth_op_hard_sigmoid(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    return add_unary(graph, x, UNARY_HARD_SIGMOID, 0, 0);
}

berth_tensor *berth_op_hard_silu(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    return add_unary(graph, x, UNARY_HARD_SILU, 0, 0);
}
