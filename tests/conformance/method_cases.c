/* Convolutions at the edges of the GPU's methods other than the matrix tiles. */
#include "conformance/notation.h"

/* All three passes get an epilogue: an addition and a function, or a derivative. */
static void ended(const test_case *self, berth_graph *graph, berth_tensor **in,
                  berth_tensor **out) {
    berth_window_options options = window_options(self);
    berth_tensor *x = berth_op_tanh(graph, in[0]);
    berth_tensor *kernel = berth_op_tanh(graph, in[1]);
    berth_tensor *y = berth_op_conv2d(graph, x, kernel, in[2], &options);
    out[0] = berth_op_sigmoid(graph, berth_op_add(graph, y, in[3]));
}

/* The epilogues of a residual network: ReLU and its derivative, with and without an addition. */
static void residual(const test_case *self, berth_graph *graph, berth_tensor **in,
                     berth_tensor **out) {
    berth_window_options options = window_options(self);
    berth_tensor *x = berth_op_relu(graph, in[0]);
    berth_tensor *inner = berth_op_relu(graph, berth_op_conv2d(graph, x, in[1], NULL, &options));
    berth_tensor *sum =
        berth_op_add(graph, berth_op_conv2d(graph, inner, in[1], NULL, &options), x);
    berth_tensor *last = berth_op_relu(graph, berth_op_conv2d(graph, sum, in[1], NULL, &options));
    berth_tensor *pooled = berth_op_max_pool2d(graph, last, 2, 2, NULL);
    out[0] = berth_op_tanh(graph, pooled);
}

static void squashed(const test_case *self, berth_graph *graph, berth_tensor **in,
                     berth_tensor **out) {
    sliding(self, graph, in, out);
    out[0] = passed_on(graph, berth_op_tanh(graph, out[0]));
}

#define CAUSAL .padding = BERTH_PADDING_CAUSAL

static const test_case cases[] = {
    {"3x3, valid", sliding, {FLOATS(2, 9, 7, 5), FLOATS(3, 3, 5, 7), FLOATS(7)}},
    {"3x3, same, whole tiles", sliding, {FLOATS(1, 8, 4, 12), FLOATS(3, 3, 12, 16)}, SAME},
    {"3x3, causal", sliding, {FLOATS(3, 5, 6, 3), FLOATS(3, 3, 3, 2), FLOATS(2)}, CAUSAL},
    {"3x3 on one pixel", sliding, {FLOATS(5, 1, 1, 9), FLOATS(3, 3, 9, 6), FLOATS(6)}, SAME},
    {"3x3 with epilogues",
     ended,
     {FLOATS(2, 5, 7, 6), FLOATS(3, 3, 6, 5), FLOATS(5), FLOATS(2, 5, 7, 5)},
     SAME,
     KINKED},
    {"3x3, residual", residual, {FLOATS(2, 4, 4, 4), FLOATS(3, 3, 4, 4)}, SAME, KINKED},
    {"1x1 with tanh", squashed, {FLOATS(2, 3, 3, 4), FLOATS(1, 1, 4, 4)}},
    {"1x1, residual", residual, {FLOATS(2, 4, 4, 4), FLOATS(1, 1, 4, 4)}, KINKED},
    /* Every window has a NaN, since a method with tiles spreads one over its tile. */
    {"3x3 keeps NaN", sliding, {FILLED(WITH_NAN, 1, 6, 5, 11), FLOATS(3, 3, 11, 3)}, SAME, FORWARD},
    {"3x3 of long sums", sliding, {FLOATS(1, 6, 6, 512), FLOATS(3, 3, 512, 12)}, SAME, KINKED},
    /* Under cramped limits its planes do not fit a binding, and the last round is shorter. */
    {"3x3 in rounds",
     ended,
     {FLOATS(7, 33, 33, 20), FLOATS(3, 3, 20, 12), FLOATS(12), FLOATS(7, 33, 33, 12)},
     SAME,
     KINKED},

    {"one channel", sliding, {FLOATS(5, 7, 6, 1), FLOATS(3, 3, 1, 16), FLOATS(16)}},
    {"one channel of many images", sliding, {FLOATS(35, 3, 3, 1), FLOATS(3, 3, 1, 2)}, SAME},
    {"one channel, 5x5", sliding, {FLOATS(37, 3, 2, 1), FLOATS(5, 5, 1, 8)}, SAME},
    {"three channels, 7x7, strided",
     sliding,
     {FLOATS(2, 10, 9, 3), FLOATS(7, 7, 3, 12), FLOATS(12)},
     SAME,
     .strides = {2, 2}},
    {"few channels with epilogues",
     ended,
     {FLOATS(3, 4, 5, 3), FLOATS(3, 2, 3, 40), FLOATS(40), FLOATS(3, 4, 5, 40)},
     SAME,
     KINKED},
    {"few channels, strides and dilations with common factors",
     sliding,
     {FLOATS(1, 13, 15, 3), FLOATS(3, 4, 3, 19)},
     SAME,
     .strides = {2, 6},
     .dilation = {2, 4}},
    {"few filters", sliding, {FLOATS(5, 4, 3, 35), FLOATS(2, 3, 35, 4), FLOATS(4)}, SAME},
    {"narrow groups", sliding, {FLOATS(2, 5, 6, 12), FLOATS(3, 3, 4, 12), FLOATS(12)}, SAME},

    {"depthwise with epilogues",
     ended,
     {FLOATS(5, 3, 4, 36), FLOATS(3, 3, 1, 36), FLOATS(36), FLOATS(5, 3, 4, 36)},
     SAME,
     KINKED},
    {"depthwise of many images", sliding, {FLOATS(35, 3, 3, 4), FLOATS(3, 3, 1, 4)}, SAME},
    {"narrow depthwise of many images", sliding, {FLOATS(35, 3, 3, 2), FLOATS(3, 3, 1, 2)}, SAME},
    {"depthwise, causal and dilated",
     sliding,
     {FLOATS(11, 1, 9, 8), FLOATS(1, 4, 1, 8)},
     CAUSAL,
     .dilation = {1, 3}},
    {"depthwise, 5x5, stride beyond the kernel",
     sliding,
     {FLOATS(1, 13, 9, 4), FLOATS(5, 5, 1, 4), FLOATS(4)},
     SAME,
     .strides = {6, 2}},
    {"depthwise with a multiplier of 4",
     sliding,
     {FLOATS(3, 6, 5, 3), FLOATS(3, 2, 1, 12), FLOATS(12)},
     .strides = {2, 1}},
};

const case_table method_cases = {cases, COUNT_OF(cases)};
