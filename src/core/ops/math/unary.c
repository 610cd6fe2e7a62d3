/* Functions of one element at a time. core/types/functions.h defines them. */
#include "core/graph/descriptor.h"
#include "core/graph/expression.h"

static const scalar_function *function_of(const operation *op) {
    return &bt_unary_functions[op->attributes.unary.function];
}

static const char *unary_name(const operation *op) {
    return function_of(op)->name;
}

static berth_status infer_unary(operation *op, bt_error *error) {
    return bt_expect_domain(op, function_of(op), error);
}

static formula_term unary_formula(const formula_call *call) {
    const unary_attributes *unary = &call->op->attributes.unary;
    formula_term x = bt_formula_input(call, 0);
    return bt_formula_apply(call->code, unary_name(call->op), &x, 1, unary->alpha, unary->beta);
}

static formula_term derivative_formula(const formula_call *call) {
    const unary_attributes *unary = &call->op->attributes.unary;
    formula_term point = bt_formula_input(call, 0);
    named_term names[] = {{"x", point},
                          {"y", point},
                          {"dy", bt_formula_input(call, 1)},
                          {"alpha", number_term(unary->alpha)},
                          {"beta", number_term(unary->beta)},
                          {NULL}};
    return bt_formula_text(call->code, function_of(call->op)->derivatives[0], names);
}

/* A derivative that needs neither x nor y is a linear function's, which is its own gradient. */
static berth_tensor *unary_gradient(gradient_call *call, int input) {
    const graph_node *node = call->node;
    const char *derivative = function_of(&node->op)->derivatives[0];
    op_attributes attributes = node->op.attributes;
    berth_tensor *dy = call->output_gradients[0];
    if (derivative == NULL) {
        return NULL;
    }
    if (bt_text_mentions(derivative, "y")) {
        return ADD_OP(call->graph, OP_UNARY_GRAD, &attributes, node->outputs[0], dy);
    }
    if (bt_text_mentions(derivative, "x")) {
        return ADD_OP(call->graph, OP_UNARY_GRAD, &attributes, node->inputs[input], dy);
    }
    attributes.unary.beta = 0;
    return ADD_OP(call->graph, OP_UNARY, &attributes, dy);
}

/* The derivative is written out as ops, and those are differentiated by the one input. */
static berth_tensor *derivative_gradient(gradient_call *call, int input) {
    berth_graph *graph = call->graph;
    const graph_node *node = call->node;
    const unary_attributes *unary = &node->op.attributes.unary;
    berth_tensor *in[] = {node->inputs[0], node->inputs[1]};
    in[1 - input] = berth_op_stop_gradient(graph, in[1 - input]);
    berth_tensor *dx =
        bt_graph_formula(graph, function_of(&node->op)->derivatives[0], {"x", tensor_term(in[0])},
                         {"y", tensor_term(in[0])}, {"dy", tensor_term(in[1])},
                         {"alpha", number_term(unary->alpha)}, {"beta", number_term(unary->beta)});
    berth_tensor *gradient = NULL;
    bt_graph_backpropagate(graph, &dx, call->output_gradients, 1, &in[input], 1, &gradient);
    return gradient;
}

#define UNARY_NAME(NAME, name, ...) #name,

static const char *const function_names[] = {UNARY_LIST(UNARY_NAME)};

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
    .takes_integers = true,
    .formula = unary_formula,
    .infer = infer_unary,
    .gradient = unary_gradient,
    .flops_per_element = 1,
    .function_name = unary_name,
};

const op_descriptor bt_op_unary_grad = {
    .signature = "x or y, dy -> dx",
    .attributes = unary_schema,
    .axes = "e,e->e",
    .output_count = 1,
    .formula = derivative_formula,
    .gradient = derivative_gradient,
    .flops_per_element = 2,
};

static berth_tensor *add_unary(berth_graph *graph, berth_tensor *x, unary_function function,
                               double alpha, double beta) {
    op_attributes attributes = {.unary = {function, (float)alpha, (float)beta}};
    return ADD_OP(graph, OP_UNARY, &attributes, x);
}

#define UNARY_BUILDER(name, function) \
    berth_tensor *name(berth_graph *graph, berth_tensor *x) { \
        HOLD(CONTEXT_OF(graph)); \
        return add_unary(graph, x, function, 0, 0); \
    }

UNARY_BUILDER(berth_op_relu, UNARY_RELU)
UNARY_BUILDER(berth_op_sigmoid, UNARY_SIGMOID)
UNARY_BUILDER(berth_op_tanh, UNARY_TANH)
UNARY_BUILDER(berth_op_exp, UNARY_EXP)
UNARY_BUILDER(berth_op_log, UNARY_LOG)
UNARY_BUILDER(berth_op_sqrt, UNARY_SQRT)
UNARY_BUILDER(berth_op_square, UNARY_SQUARE)
UNARY_BUILDER(berth_op_abs, UNARY_ABS)
UNARY_BUILDER(berth_op_relu6, UNARY_RELU6)
UNARY_BUILDER(berth_op_gelu, UNARY_GELU)
UNARY_BUILDER(berth_op_silu, UNARY_SILU)
UNARY_BUILDER(berth_op_softplus, UNARY_SOFTPLUS)
UNARY_BUILDER(berth_op_hard_sigmoid, UNARY_HARD_SIGMOID)
UNARY_BUILDER(berth_op_hard_silu, UNARY_HARD_SILU)
UNARY_BUILDER(berth_op_negative, UNARY_NEGATIVE)
UNARY_BUILDER(berth_op_reciprocal, UNARY_RECIPROCAL)
UNARY_BUILDER(berth_op_rsqrt, UNARY_RSQRT)
UNARY_BUILDER(berth_op_sign, UNARY_SIGN)
UNARY_BUILDER(berth_op_floor, UNARY_FLOOR)
UNARY_BUILDER(berth_op_ceil, UNARY_CEIL)
UNARY_BUILDER(berth_op_round, UNARY_ROUND)
UNARY_BUILDER(berth_op_trunc, UNARY_TRUNC)
UNARY_BUILDER(berth_op_expm1, UNARY_EXPM1)
UNARY_BUILDER(berth_op_log1p, UNARY_LOG1P)
UNARY_BUILDER(berth_op_sin, UNARY_SIN)
UNARY_BUILDER(berth_op_cos, UNARY_COS)
UNARY_BUILDER(berth_op_tan, UNARY_TAN)
UNARY_BUILDER(berth_op_asin, UNARY_ASIN)
UNARY_BUILDER(berth_op_acos, UNARY_ACOS)
UNARY_BUILDER(berth_op_atan, UNARY_ATAN)
UNARY_BUILDER(berth_op_sinh, UNARY_SINH)
UNARY_BUILDER(berth_op_cosh, UNARY_COSH)
UNARY_BUILDER(berth_op_asinh, UNARY_ASINH)
UNARY_BUILDER(berth_op_acosh, UNARY_ACOSH)
UNARY_BUILDER(berth_op_atanh, UNARY_ATANH)
UNARY_BUILDER(berth_op_erf, UNARY_ERF)
UNARY_BUILDER(berth_op_erfc, UNARY_ERFC)
UNARY_BUILDER(berth_op_is_nan, UNARY_IS_NAN)
UNARY_BUILDER(berth_op_is_finite, UNARY_IS_FINITE)
UNARY_BUILDER(berth_op_logical_not, UNARY_LOGICAL_NOT)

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
