/* Cases of functions of one and of two elements. */
#include "conformance/notation.h"

/* Where exp(x) - 1 would cancel. */
static void tiny_elu(const test_case *self, berth_graph *graph, berth_tensor **in,
                     berth_tensor **out) {
    (void)self;
    out[0] = berth_op_elu(graph, berth_op_affine(graph, berth_op_abs(graph, in[0]), -1e-5, 0), 1);
}

/* The gradient must pass a mask by. */
static void masked(const test_case *self, berth_graph *graph, berth_tensor **in,
                   berth_tensor **out) {
    (void)self;
    out[0] = berth_op_multiply(graph, berth_op_greater(graph, in[0], in[1]), in[0]);
}

#define UNARY(name) .op = OP_UNARY, .attributes.unary = {UNARY_##name, -0.5F, 0.5F}
#define SELU .op = OP_UNARY, .attributes.unary = {UNARY_SELU, 1.75F, 1.25F}
#define BINARY(name) .op = OP_BINARY, .attributes.binary = {BINARY_##name}

static const test_case cases[] = {
    {"relu", one_op, {FLOATS(7, 37)}, UNARY(RELU)},
    {"relu of one", one_op, {POSITIVE(1)}, UNARY(RELU)},
    {"relu of many", one_op, {FLOATS(3, LONG)}, UNARY(RELU)},
    {"relu at zero", one_op, {FILLED(TIED, 37)}, KINKED, UNARY(RELU)},
    {"relu keeps NaN", one_op, {FILLED(WITH_NAN, 37)}, FORWARD, UNARY(RELU)},
    {"sigmoid", one_op, {FLOATS(7, 37)}, UNARY(SIGMOID)},
    {"sigmoid saturated", one_op, {FILLED(HUGE, 259)}, KINKED, UNARY(SIGMOID)},
    {"tanh", one_op, {FLOATS(7, 37)}, UNARY(TANH)},
    {"tanh saturated", one_op, {FILLED(HUGE, 1259)}, KINKED, UNARY(TANH)},
    {"tanh keeps NaN", one_op, {FILLED(WITH_NAN, 37)}, FORWARD, UNARY(TANH)},
    {"exp", one_op, {FLOATS(7, 37)}, UNARY(EXP)},
    {"log", one_op, {POSITIVE(7, 37)}, UNARY(LOG)},
    {"log of negatives", one_op, {FLOATS(37)}, FORWARD, UNARY(LOG)},
    {"log of zero", one_op, {FILLED(TIED, 37)}, FORWARD, UNARY(LOG)},
    {"sqrt", one_op, {POSITIVE(7, 37)}, UNARY(SQRT)},
    {"square", one_op, {FLOATS(7, 37)}, UNARY(SQUARE)},
    {"abs", one_op, {FLOATS(7, 37)}, UNARY(ABS)},
    {"affine", one_op, {FLOATS(7, 37)}, UNARY(AFFINE)},
    {"clip", one_op, {FLOATS(7, 37)}, UNARY(CLIP)},
    {"clip keeps NaN", one_op, {FILLED(WITH_NAN, 37)}, FORWARD, UNARY(CLIP)},
    {"relu6", one_op, {FILLED(WIDE, 7, 37)}, UNARY(RELU6)},
    {"relu6 at its kinks", one_op, {HALVES(-7, 7, 259)}, KINKED, UNARY(RELU6)},
    {"relu6 saturated", one_op, {FILLED(HUGE, 259)}, KINKED, UNARY(RELU6)},
    {"relu6 keeps NaN", one_op, {FILLED(WITH_NAN, 37)}, FORWARD, UNARY(RELU6)},
    {"leaky relu", one_op, {FILLED(WIDE, 7, 37)}, UNARY(LEAKY_RELU)},
    {"leaky relu at its kinks", one_op, {HALVES(-7, 7, 259)}, KINKED, UNARY(LEAKY_RELU)},
    {"leaky relu saturated", one_op, {FILLED(HUGE, 259)}, KINKED, UNARY(LEAKY_RELU)},
    {"leaky relu keeps NaN", one_op, {FILLED(WITH_NAN, 37)}, FORWARD, UNARY(LEAKY_RELU)},
    {"elu", one_op, {FILLED(WIDE, 7, 37)}, UNARY(ELU)},
    {"elu at its kinks", one_op, {HALVES(-7, 7, 259)}, KINKED, UNARY(ELU)},
    {"elu saturated", one_op, {FILLED(HUGE, 259)}, KINKED, UNARY(ELU)},
    {"elu keeps NaN", one_op, {FILLED(WITH_NAN, 37)}, FORWARD, UNARY(ELU)},
    {"selu", one_op, {FILLED(WIDE, 7, 37)}, SELU},
    {"selu at its kinks", one_op, {HALVES(-7, 7, 259)}, KINKED, SELU},
    {"selu saturated", one_op, {FILLED(HUGE, 259)}, KINKED, SELU},
    {"selu keeps NaN", one_op, {FILLED(WITH_NAN, 37)}, FORWARD, SELU},
    {"gelu", one_op, {FILLED(WIDE, 7, 37)}, UNARY(GELU)},
    {"gelu saturated", one_op, {FILLED(HUGE, 259)}, KINKED, UNARY(GELU)},
    {"gelu keeps NaN", one_op, {FILLED(WITH_NAN, 37)}, FORWARD, UNARY(GELU)},
    {"silu", one_op, {FILLED(WIDE, 7, 37)}, UNARY(SILU)},
    {"silu saturated", one_op, {FILLED(HUGE, 259)}, KINKED, UNARY(SILU)},
    {"silu keeps NaN", one_op, {FILLED(WITH_NAN, 37)}, FORWARD, UNARY(SILU)},
    {"softplus", one_op, {FILLED(WIDE, 7, 37)}, UNARY(SOFTPLUS)},
    {"softplus saturated", one_op, {FILLED(HUGE, 259)}, KINKED, UNARY(SOFTPLUS)},
    {"softplus keeps NaN", one_op, {FILLED(WITH_NAN, 37)}, FORWARD, UNARY(SOFTPLUS)},
    {"hard sigmoid", one_op, {FILLED(WIDE, 7, 37)}, UNARY(HARD_SIGMOID)},
    {"hard sigmoid at its kinks", one_op, {HALVES(-7, 7, 259)}, KINKED, UNARY(HARD_SIGMOID)},
    {"hard sigmoid saturated", one_op, {FILLED(HUGE, 259)}, KINKED, UNARY(HARD_SIGMOID)},
    {"hard sigmoid keeps NaN", one_op, {FILLED(WITH_NAN, 37)}, FORWARD, UNARY(HARD_SIGMOID)},
    {"hard silu", one_op, {FILLED(WIDE, 7, 37)}, UNARY(HARD_SILU)},
    {"hard silu at its kinks", one_op, {HALVES(-7, 7, 259)}, KINKED, UNARY(HARD_SILU)},
    {"hard silu saturated", one_op, {FILLED(HUGE, 259)}, KINKED, UNARY(HARD_SILU)},
    {"hard silu keeps NaN", one_op, {FILLED(WITH_NAN, 37)}, FORWARD, UNARY(HARD_SILU)},
    {"softplus far below zero", one_op, {BETWEEN(-32, -30, 37)}, UNARY(SOFTPLUS)},
    {"elu near zero", tiny_elu, {FLOATS(37)}},

    {"add", one_op, {FLOATS(7, 37), FLOATS(7, 37)}, BINARY(ADD)},
    {"add ones", one_op, {FLOATS(1), FLOATS(1, 1)}, BINARY(ADD)},
    {"add a row to many", one_op, {FLOATS(LONG, 3), FLOATS(3)}, BINARY(ADD)},
    {"subtract a column", one_op, {FLOATS(7, 37), FLOATS(7, 1)}, BINARY(SUBTRACT)},
    {"subtract from a scalar", one_op, {SCALAR, FLOATS(5, 3)}, BINARY(SUBTRACT)},
    {"multiply a column by a row", one_op, {FLOATS(7, 1), FLOATS(1, 37)}, BINARY(MULTIPLY)},
    {"multiply over eight axes",
     one_op,
     {FLOATS(2, 1, 3, 1, 2, 1, 3, 1), FLOATS(3, 1, 2, 1, 3, 1, 2)},
     BINARY(MULTIPLY)},
    {"divide", one_op, {FLOATS(3, 5, 7), POSITIVE(5, 1)}, BINARY(DIVIDE)},
    {"greater", one_op, {FILLED(WIDE, 7, 37), HALVES(-3, 3, 37)}, BINARY(GREATER)},
    {"greater with ties", one_op, {FILLED(TIED, 7, 1), FILLED(TIED, 37)}, FORWARD, BINARY(GREATER)},
    {"greater than NaN", one_op, {FLOATS(7, 1), FILLED(WITH_NAN, 37)}, FORWARD, BINARY(GREATER)},
    {"greater as a mask", masked, {FILLED(WIDE, 7, 37), HALVES(-3, 3, 7, 1)}},
    {"equal", one_op, {FILLED(TIED, 7, 37), FILLED(TIED, 7, 1)}, FORWARD, BINARY(EQUAL)},
    {"equal nowhere", one_op, {FLOATS(7, 37), FILLED(TIED, 37)}, BINARY(EQUAL)},
    {"equal to NaN", one_op, {FILLED(WITH_NAN, 37), FILLED(WITH_NAN, 37)}, FORWARD, BINARY(EQUAL)},
};

const case_table elementwise_cases = {cases, COUNT_OF(cases)};
