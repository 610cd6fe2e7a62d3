/* Cases of reductions, normalization, and scores of classes. */
#include "conformance/notation.h"

static void mean(const test_case *self, berth_graph *graph, berth_tensor **in, berth_tensor **out) {
    out[0] = berth_op_mean(graph, in[0], self->axes[0], self->axes[1]);
}

static void maximum(const test_case *self, berth_graph *graph, berth_tensor **in,
                    berth_tensor **out) {
    out[0] = berth_op_max(graph, in[0], self->axes[0], self->axes[1]);
}

static void only_mean(const test_case *self, berth_graph *graph, berth_tensor **in,
                      berth_tensor **out) {
    (void)self;
    berth_op_moments(graph, in[0], &out[0], NULL);
}

static void batch_norm(const test_case *self, berth_graph *graph, berth_tensor **in,
                       berth_tensor **out) {
    (void)self;
    berth_tensor *batch_mean = NULL;
    berth_tensor *variance = NULL;
    berth_op_moments(graph, in[0], &batch_mean, &variance);
    out[0] = berth_op_batch_norm(graph, in[0], batch_mean, variance, in[1], in[2], 1e-3);
}

static void layer_norm(const test_case *self, berth_graph *graph, berth_tensor **in,
                       berth_tensor **out) {
    (void)self;
    out[0] = berth_op_layer_norm(graph, in[0], in[1], in[2], 1e-3);
}

static void rms_norm(const test_case *self, berth_graph *graph, berth_tensor **in,
                     berth_tensor **out) {
    (void)self;
    out[0] = berth_op_rms_norm(graph, in[0], in[1], 0.1);
}

/* Both passes end by adding the other branch. */
static void residual_norm(const test_case *self, berth_graph *graph, berth_tensor **in,
                          berth_tensor **out) {
    layer_norm(self, graph, in, out);
    out[0] = berth_op_add(graph, out[0], in[0]);
}

#define TOP(k) FORWARD, .op = OP_LABEL_IN_TOP, .attributes.top = {k}

static const test_case cases[] = {
    {"mean of all", mean, {POSITIVE(7, 37)}, .axes = {0, -1}},
    {"mean of one", mean, {FLOATS(1)}, .axes = {0, 0}},
    {"mean of rows", mean, {FLOATS(131, 7)}, .axes = {1, 1}},
    {"mean of columns", mean, {FLOATS(67, 35)}, .axes = {0, 0}},
    {"mean of middle axes", mean, {FLOATS(3, 5, 7, 11)}, .axes = {1, 2}},
    {"mean of a long vector", mean, {FLOATS(3, LONG)}, .axes = {0, 1}},
    {"mean of long columns", mean, {POSITIVE(LONG, 3)}, .axes = {0, 0}},
    {"expand",
     one_op,
     {FLOATS(3, 7)},
     .op = OP_EXPAND,
     .attributes.reduce = {SHAPE(3, 5, 7), 3, 5, 7, 0.5F}},
    {"max of all", maximum, {FILLED(DISTINCT, 7, 37)}, .axes = {0, -1}},
    {"max of one", maximum, {FLOATS(1)}},
    {"max of middle axes", maximum, {FILLED(DISTINCT, 3, 2, 3, 37)}, .axes = {1, 2}},
    {"max of negatives", maximum, {BETWEEN(-9, -1, 131, 7)}, KINKED, .axes = {1, 1}},
    {"max with ties", maximum, {FILLED(TIED, 5, 7, 3)}, KINKED, .axes = {1, 1}},
    {"max keeps NaN", maximum, {FILLED(WITH_NAN, 37, 5)}, FORWARD, .axes = {1, 1}},
    {"max of a long vector", maximum, {FILLED(DISTINCT, 3, LONG)}, KINKED, .axes = {0, 1}},
    {"max of many columns", maximum, {FILLED(DISTINCT, 3, 67, 131)}, KINKED, .axes = {1, 1}},

    {"moments", one_op, {FLOATS(3, 5, 37)}, .op = OP_MOMENTS},
    {"moments, only the mean", only_mean, {FLOATS(9, 5)}},
    {"moments far from zero", one_op, {FILLED(OFFSET, 67, 3)}, FORWARD, .op = OP_MOMENTS},
    {"batch norm", batch_norm, {FLOATS(13, 37), POSITIVE(37), FLOATS(37)}},
    {"batch norm of images", batch_norm, {FLOATS(3, 5, 7, 1), POSITIVE(1), FLOATS(1)}},
    {"batch norm of one row", batch_norm, {FLOATS(1, 3), POSITIVE(3), FLOATS(3)}},
    {"batch norm of long sums", batch_norm, {FLOATS(LONG, 3), POSITIVE(3), FLOATS(3)}},
    {"batch norm with given statistics",
     one_op,
     {FLOATS(13, 7), FLOATS(7), POSITIVE(7), POSITIVE(7), FLOATS(7)},
     .op = OP_BATCH_NORM,
     .attributes.batch_norm = {0.1F}},

    {"layer norm", layer_norm, {FLOATS(3, 7, 37), POSITIVE(37), FLOATS(37)}},
    {"layer norm of one", layer_norm, {FLOATS(1), POSITIVE(1), FLOATS(1)}},
    {"layer norm without weights", layer_norm, {FLOATS(131, 7)}},
    {"layer norm far from zero", layer_norm, {FILLED(OFFSET, 5, 67), POSITIVE(67)}},
    {"layer norm keeps NaN", layer_norm, {FILLED(WITH_NAN, 13, 5)}, FORWARD},
    {"layer norm with an epilogue", residual_norm, {FLOATS(19, 64), POSITIVE(64)}},
    {"layer norm of the longest rows", layer_norm, {FLOATS(3, 16384), POSITIVE(16384)}},
    {"layer norm of rows too long for it",
     layer_norm,
     {FLOATS(2, LONG), POSITIVE(LONG), FLOATS(LONG)}},
    {"layer norm of many rows", layer_norm, {FLOATS(LONG, 5), POSITIVE(5), FLOATS(5)}, KINKED},
    {"layer norm, RMS", rms_norm, {POSITIVE(11, 29), FLOATS(29)}},
    {"layer norm, RMS without gamma", rms_norm, {FLOATS(3, 509)}},

    {"softmax", one_op, {FLOATS(3, 23, 10)}, .op = OP_SOFTMAX},
    {"softmax of one class", one_op, {FLOATS(5, 1)}, .op = OP_SOFTMAX},
    {"softmax saturated", one_op, {FILLED(HUGE, 67, 131)}, FORWARD, .op = OP_SOFTMAX},
    {"softmax keeps NaN", one_op, {FILLED(WITH_NAN, 13, 3)}, FORWARD, .op = OP_SOFTMAX},
    {"softmax of long rows", one_op, {FLOATS(2, LONG)}, .op = OP_SOFTMAX},
    {"cross-entropy", one_op, {FLOATS(67, 10), INTS(0, 10, 67)}, .op = OP_CROSS_ENTROPY},
    {"cross-entropy of one", one_op, {FLOATS(1, 1), INTS(0, 1, 1)}, .op = OP_CROSS_ENTROPY},
    {"cross-entropy saturated",
     one_op,
     {FILLED(HUGE, 3, 5, 37), INTS(0, 37, 3, 5)},
     KINKED,
     .op = OP_CROSS_ENTROPY},
    {"cross-entropy out of range",
     one_op,
     {FLOATS(23, 3), INTS(-2, 5, 23)},
     KINKED,
     .op = OP_CROSS_ENTROPY},
    {"cross-entropy of long rows",
     one_op,
     {FLOATS(2, LONG), INTS(0, LONG, 2)},
     .op = OP_CROSS_ENTROPY},
    {"label match", one_op, {FLOATS(131, 3), INTS(0, 3, 131)}, FORWARD, .op = OP_LABEL_MATCH},
    {"label match of one", one_op, {FLOATS(1, 1), INTS(0, 1, 1)}, FORWARD, .op = OP_LABEL_MATCH},
    {"label match with ties",
     one_op,
     {FILLED(TIED, 53, 37), INTS(0, 3, 53)},
     FORWARD,
     .op = OP_LABEL_MATCH},
    {"log softmax", one_op, {FLOATS(3, 23, 10)}, .op = OP_LOG_SOFTMAX},
    {"log softmax of one class", one_op, {FLOATS(5, 1)}, .op = OP_LOG_SOFTMAX},
    {"log softmax saturated", one_op, {FILLED(HUGE, 17, 131)}, KINKED, .op = OP_LOG_SOFTMAX},
    {"log softmax keeps NaN", one_op, {FILLED(WITH_NAN, 13, 3)}, FORWARD, .op = OP_LOG_SOFTMAX},
    {"log softmax of long rows", one_op, {FLOATS(2, LONG)}, .op = OP_LOG_SOFTMAX},
    {"argmax", one_op, {FLOATS(3, 23, 10)}, FORWARD, .op = OP_ARGMAX},
    {"argmax of one", one_op, {FLOATS(1)}, FORWARD, .op = OP_ARGMAX},
    {"argmax with ties", one_op, {FILLED(TIED, 53, 37)}, FORWARD, .op = OP_ARGMAX},
    {"argmax passes over NaN", one_op, {FILLED(WITH_NAN, 23, 5)}, FORWARD, .op = OP_ARGMAX},
    {"argmax of long rows", one_op, {FILLED(DISTINCT, 3, LONG)}, FORWARD, .op = OP_ARGMAX},
    {"label in top", one_op, {FLOATS(131, 10), INTS(-1, 11, 131)}, TOP(3)},
    {"label in top of one", one_op, {FLOATS(1, 1), INTS(0, 1, 1)}, TOP(5)},
    {"label in top with ties", one_op, {FILLED(TIED, 53, 37), INTS(0, 37, 53)}, TOP(12)},
    {"label in top with NaN", one_op, {FILLED(WITH_NAN, 131, 3), INTS(0, 3, 131)}, TOP(2)},
    {"label in top of long rows", one_op, {FLOATS(3, LONG), INTS(0, LONG, 3)}, TOP(LONG / 2)},
};

const case_table statistics_cases = {cases, COUNT_OF(cases)};
