/* Chains of elementwise ops, which fuse: alone, before a reduction, and after a coarse op. */
#include "conformance/notation.h"
#include "core/graph/expression.h"

static berth_tensor *evaluate(const test_case *self, berth_graph *graph, berth_tensor **in) {
    return bt_graph_formula(graph, self->text, {"a", tensor_term(in[0])}, {"b", tensor_term(in[1])},
                            {"c", tensor_term(in[1] != NULL ? in[2] : NULL)});
}

static void alone(const test_case *self, berth_graph *graph, berth_tensor **in,
                  berth_tensor **out) {
    out[0] = evaluate(self, graph, in);
}

static void averaged(const test_case *self, berth_graph *graph, berth_tensor **in,
                     berth_tensor **out) {
    out[0] = berth_op_mean(graph, evaluate(self, graph, in), self->axes[0], self->axes[1]);
}

static void largest(const test_case *self, berth_graph *graph, berth_tensor **in,
                    berth_tensor **out) {
    out[0] = berth_op_max(graph, evaluate(self, graph, in), self->axes[0], self->axes[1]);
}

/* In these two, `a` is the product of the first two inputs. */
static void after_matmul(const test_case *self, berth_graph *graph, berth_tensor **in,
                         berth_tensor **out) {
    berth_tensor *product = berth_op_matmul(graph, in[0], in[1], NULL, BERTH_TRANSPOSE_NONE);
    out[0] = evaluate(self, graph, (berth_tensor *[]){product, in[2], in[3]});
}

static void after_conv(const test_case *self, berth_graph *graph, berth_tensor **in,
                       berth_tensor **out) {
    berth_window_options options = window_options(self);
    berth_tensor *product = berth_op_conv2d(graph, in[0], in[1], NULL, &options);
    out[0] = evaluate(self, graph, (berth_tensor *[]){product, in[2], in[3]});
}

static void after_norm(const test_case *self, berth_graph *graph, berth_tensor **in,
                       berth_tensor **out) {
    berth_tensor *normal = berth_op_batch_norm(graph, in[0], in[1], in[1], in[1], in[1], 0.1);
    out[0] = evaluate(self, graph, (berth_tensor *[]){normal, in[2], NULL});
}

/* Each variable takes a value that needs the other's old one. */
static void swapped(const test_case *self, berth_graph *graph, berth_tensor **in,
                    berth_tensor **out) {
    (void)out;
    berth_tensor *first = evaluate(self, graph, in);
    berth_op_blend(graph, in[1], berth_op_subtract(graph, in[0], first), 0, 1);
    berth_op_blend(graph, in[0], berth_op_add(graph, first, in[1]), 0, 1);
}

/* One vector, seen as a column and as a row. */
static void outer_product(const test_case *self, berth_graph *graph, berth_tensor **in,
                          berth_tensor **out) {
    int64_t count = type_count(&in[0]->type);
    berth_tensor *column = berth_op_reshape(graph, in[0], BERTH_SHAPE(count, 1));
    out[0] = evaluate(self, graph, (berth_tensor *[]){column, in[0], NULL});
}

static void converted(const test_case *self, berth_graph *graph, berth_tensor **in,
                      berth_tensor **out) {
    berth_tensor *whole = berth_op_cast(graph, berth_op_affine(graph, in[0], 3, 0), BERTH_INT32, 1);
    berth_tensor *result = evaluate(self, graph, (berth_tensor *[]){whole, in[1], NULL});
    out[0] = berth_op_cast(graph, result, BERTH_FLOAT32, 0.5);
}

#define DOZEN "d = a - b; tanh(d * d + 0.5 * a) * sigmoid(b) + sqrt(exp(-square(a)) + 1)"

static const test_case cases[] = {
    {"a dozen ops", alone, {FLOATS(7, 37), FLOATS(7, 37)}, .text = DOZEN},
    {"a dozen ops on a column and a row", alone, {FLOATS(7, 1), FLOATS(37)}, .text = DOZEN},
    {"a chain over every kind of broadcast",
     alone,
     {FLOATS(3, 5, 2, 7), FLOATS(5, 1, 7), FLOATS(3, 1, 2, 1)},
     .text = "tanh(a * b) + c * a"},
    {"a chain on one number", alone, {SCALAR, SCALAR}, .text = "exp(a * b) - a"},
    {"a chain on two views of a vector", outer_product, {FLOATS(19)}, .text = "sin(a * b) + a - b"},
    {"a chain that selects",
     alone,
     {FILLED(WIDE, 7, 37), HALVES(-3, 3, 37)},
     .text = "a > b ? log1p(abs(a)) : minimum(a * b, 100)"},
    {"a chain of integers",
     alone,
     {INTS(-9, 9, 7, 37), INTS(-9, 9, 37)},
     FORWARD,
     .text = "(a < b ? abs(a) : -b) + 10 * (a <= 2) + 100 * (a == b) + 1000 * (b != 3) + "
             "minimum(a, b) * maximum(a, 4) + sign(a) * logical_or(a, logical_not(b))"},
    {"a chain through integers",
     converted,
     {FILLED(WIDE, 7, 37), INTS(1, 9, 37)},
     FORWARD,
     .text = "modulo(a, b) * 3 + a"},
    {"a chain that updates", swapped, {FLOATS(7, 37), FLOATS(7, 37)}, FORWARD, .text = "a * b + b"},

    {"the mean of a dozen ops",
     averaged,
     {FLOATS(7, 37), FLOATS(7, 37)},
     .text = DOZEN,
     .axes = {0, 1}},
    {"the mean of a long chain",
     averaged,
     {POSITIVE(LONG), SCALAR},
     KINKED,
     .text = "a * a + b",
     .axes = {0, 0}},
    {"the means of short rows of a chain",
     averaged,
     {FLOATS(501, 10), FLOATS(10)},
     .text = "square(a - b)",
     .axes = {1, 1}},
    {"the means of a chain along a middle axis",
     averaged,
     {FLOATS(3, 301, 5), FLOATS(301, 1)},
     .text = "square(a - b)",
     .axes = {1, 1}},
    {"the means of many columns of a chain",
     averaged,
     {FLOATS(3, 4501), FLOATS(4501)},
     .text = "square(a - b)",
     .axes = {0, 0}},
    {"the largest of a chain",
     largest,
     {FILLED(DISTINCT, 5, 7, 3), SCALAR},
     .text = "-(a * b)",
     .axes = {1, 1}},

    {"a chain after a matmul",
     after_matmul,
     {FLOATS(19, 12), FLOATS(12, 10), FLOATS(10), FLOATS(19, 1)},
     .text = "z = a + b; z * tanh(softplus(z)) * c"},
    {"a chain after a conv",
     after_conv,
     {FLOATS(2, 5, 4, 3), FLOATS(3, 3, 3, 16), FLOATS(16), FLOATS(2, 5, 4, 16)},
     SAME,
     .text = "sigmoid(a * b) * c"},
    {"a chain after a batch norm",
     after_norm,
     {FLOATS(9, 21), POSITIVE(21), FLOATS(9, 21)},
     .text = "a * sigmoid(a) - b"},
};

const case_table formula_cases = {cases, COUNT_OF(cases)};
