/* The cases. Each op has odd sizes and size 1, and each sum has a case of over 65,535 terms, where
 * lavapipe would silently end a plain loop. Gradient ops are reached by differentiating. */
#include "conformance/cases.h"

void one_op(const test_case *self, berth_graph *graph, berth_tensor **in, berth_tensor **out) {
    int count = 0;
    while (count < MAX_INPUTS && in[count] != NULL) {
        count++;
    }
    const graph_node *node = bt_graph_add_node(graph, self->op, &self->attributes, in, count);
    for (int i = 0; node != NULL && i < node->op.output_count; i++) {
        out[i] = node->outputs[i];
    }
}

static void mean(const test_case *self, berth_graph *graph, berth_tensor **in, berth_tensor **out) {
    out[0] = berth_op_mean(graph, in[0], self->axes[0], self->axes[1]);
}

void sliding(const test_case *self, berth_graph *graph, berth_tensor **in, berth_tensor **out) {
    berth_window_options options = berth_window_defaults();
    options.padding = self->padding;
    for (int axis = 0; axis < 2; axis++) {
        options.strides[axis] = self->strides[axis];
        options.dilation[axis] = self->dilation[axis] > 0 ? self->dilation[axis] : 1;
    }
    out[0] = in[1] != NULL
                 ? berth_op_conv2d(graph, in[0], in[1], in[2], &options)
                 : berth_op_max_pool2d(graph, in[0], self->pool[0], self->pool[1], &options);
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

/* A view, and one tensor that is used twice, so that two gradients must be added. */
static void view_used_twice(const test_case *self, berth_graph *graph, berth_tensor **in,
                            berth_tensor **out) {
    (void)self;
    berth_tensor *view = berth_op_reshape(graph, in[0], BERTH_SHAPE(5, 3));
    out[0] = berth_op_multiply(graph, view, berth_op_tanh(graph, view));
}

/* The formatter would spread these initializers over many lines each. */
// clang-format off
#define SHAPE(...) {sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}}
#define FILLED(fill, ...) {BERTH_FLOAT32, SHAPE(__VA_ARGS__), FILL_##fill}
#define FLOATS(...) FILLED(SMOOTH, __VA_ARGS__)
#define POSITIVE(...) FILLED(POSITIVE, __VA_ARGS__)
#define SCALAR {BERTH_FLOAT32, {0}, FILL_POSITIVE}
#define INTS(low, high, ...) {BERTH_INT32, SHAPE(__VA_ARGS__), FILL_INTEGERS, low, high}
#define BYTES(...) {BERTH_UINT8, SHAPE(__VA_ARGS__), FILL_INTEGERS, 0, 256}
#define COUNTER(count, lap) {BERTH_INT32, SHAPE(2), FILL_COUNTER, count, lap}
// clang-format on

#define FORWARD .check = CHECK_FORWARD
#define KINKED .check = CHECK_SUBGRADIENTS
#define SAME .padding = BERTH_PADDING_SAME
#define UNARY(name) .op = OP_UNARY, .attributes.unary = {UNARY_##name, -0.5F, 0.5F}
#define BINARY(name) .op = OP_BINARY, .attributes.binary = {BINARY_##name}
#define CONVERT(kind, dtype, scale) .op = OP_##kind, .attributes.convert = {BERTH_##dtype, scale}
#define MATMUL(a, b) .op = OP_MATMUL, .attributes.matmul = {a, b}
#define BATCH(count, rows, shuffle) \
    .op = OP_BATCH_INDICES, .attributes.batch = {SEED, count, rows, shuffle}
#define ADAM(kind, beta_1, beta_2) .op = OP_##kind, .attributes.adam = {beta_1, beta_2, 1e-2F}
#define SEED 0x123456789ABCDEF0U
#define LONG 70001

const test_case test_cases[] = {
    {"fill", one_op, {{0}}, FORWARD, .op = OP_FILL, .attributes.fill = {SHAPE(3, 131), -2.5F}},
    {"fill a scalar", one_op, {{0}}, FORWARD, .op = OP_FILL, .attributes.fill = {{0}, 7}},
    {"a view used twice", view_used_twice, {FLOATS(3, 5)}},

    {"cast bytes", one_op, {BYTES(3, 67)}, FORWARD, CONVERT(CAST, FLOAT32, 1.0F / 255)},
    {"cast one byte", one_op, {BYTES(1)}, FORWARD, CONVERT(CAST, INT32, 1)},
    {"cast ints", one_op, {INTS(-99999, 99999, 131)}, FORWARD, CONVERT(CAST, FLOAT32, 0.5F)},
    {"cast floats", one_op, {FLOATS(131)}, CONVERT(CAST, FLOAT32, 3)},
    {"cast floats to ints", one_op, {FILLED(HUGE, 131)}, FORWARD, CONVERT(CAST, INT32, 1)},
    {"gather bytes",
     one_op,
     {BYTES(12, 7, 3), INTS(0, 12, 17)},
     FORWARD,
     CONVERT(GATHER, FLOAT32, 0.25F)},
    {"gather byte labels", one_op, {BYTES(13), INTS(0, 13, 1)}, FORWARD, CONVERT(GATHER, INT32, 1)},
    {"gather large ints",
     one_op,
     {INTS(-1000000000, 1000000000, 9, 2), INTS(0, 9, 5)},
     FORWARD,
     CONVERT(GATHER, INT32, 1)},
    {"gather out of range",
     one_op,
     {FLOATS(5, 3), INTS(-3, 8, 40)},
     FORWARD,
     CONVERT(GATHER, FLOAT32, 1)},
    {"gather from a large byte table",
     one_op,
     {BYTES(4001, 783), INTS(-9, 4010, 300)},
     FORWARD,
     CONVERT(GATHER, FLOAT32, 1)},
    {"gather from a large float table",
     one_op,
     {FLOATS(6001, 121), INTS(0, 6001, 300)},
     FORWARD,
     CONVERT(GATHER, FLOAT32, 1)},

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

    {"matmul", one_op, {FLOATS(19, 23), FLOATS(23, 37), FLOATS(37)}, MATMUL(false, false)},
    {"matmul of ones", one_op, {FLOATS(1, 1), FLOATS(1, 1), POSITIVE(1)}, MATMUL(false, false)},
    {"matmul of vectors", one_op, {FLOATS(17, 1), FLOATS(1, 33)}, MATMUL(false, false)},
    {"matmul, a transposed", one_op, {FLOATS(23, 19), FLOATS(23, 5)}, MATMUL(true, false)},
    {"matmul, b transposed", one_op, {FLOATS(5, 23), FLOATS(19, 23)}, MATMUL(false, true)},
    {"matmul, both transposed",
     one_op,
     {FLOATS(23, 19), FLOATS(7, 23), FLOATS(7)},
     MATMUL(true, true)},
    {"matmul split along k",
     one_op,
     {FLOATS(3, 200), FLOATS(200, 5), FLOATS(5)},
     MATMUL(false, false)},
    {"matmul of several tiles",
     one_op,
     {FLOATS(261, 150), FLOATS(150, 133), FLOATS(133)},
     MATMUL(false, false)},
    {"matmul of long sums",
     one_op,
     {POSITIVE(2, LONG), POSITIVE(LONG, 3), FLOATS(3)},
     MATMUL(false, false)},

    {"conv", sliding, {FLOATS(2, 7, 6, 3), FLOATS(3, 2, 3, 5), FLOATS(5)}},
    {"conv of ones", sliding, {FLOATS(1, 1, 1, 1), FLOATS(1, 1, 1, 1)}},
    {"conv, same", sliding, {FLOATS(2, 5, 7, 1), FLOATS(3, 3, 1, 7), FLOATS(7)}, SAME},
    {"conv, same with an even kernel", sliding, {FLOATS(1, 5, 6, 2), FLOATS(2, 4, 2, 3)}, SAME},
    {"conv, strided", sliding, {FLOATS(2, 10, 9, 2), FLOATS(3, 2, 2, 3)}, .strides = {2, 3}},
    {"conv, strided and same",
     sliding,
     {FLOATS(1, 8, 7, 3), FLOATS(3, 3, 3, 2)},
     SAME,
     .strides = {2, 2}},
    {"conv, stride beyond the kernel",
     sliding,
     {FLOATS(2, 8, 8, 3), FLOATS(1, 1, 3, 2)},
     SAME,
     .strides = {3, 2}},
    {"conv, 1x1 strided, one channel",
     sliding,
     {FLOATS(5, 10, 6, 1), FLOATS(1, 1, 1, 1)},
     SAME,
     .strides = {2, 2}},
    {"conv, 1x1 strided, few channels",
     sliding,
     {FLOATS(8, 16, 16, 7), FLOATS(1, 1, 7, 16)},
     .strides = {2, 2}},
    {"conv, 1x1 strided, whole vectors",
     sliding,
     {FLOATS(3, 4, 6, 16), FLOATS(1, 1, 16, 5)},
     .strides = {2, 2}},
    {"conv, dilated", sliding, {FLOATS(1, 9, 8, 2), FLOATS(3, 2, 2, 3)}, SAME, .dilation = {2, 3}},
    {"conv, dilated and strided",
     sliding,
     {FLOATS(1, 11, 9, 2), FLOATS(2, 3, 2, 3)},
     .strides = {2, 1},
     .dilation = {3, 2}},
    {"conv, kernel beyond the image", sliding, {FLOATS(3, 1, 2, 4), FLOATS(5, 5, 4, 3)}, SAME},
    {"conv of several tiles",
     sliding,
     {FLOATS(3, 9, 8, 33), FLOATS(3, 3, 33, 40), FLOATS(40)},
     SAME},
    {"conv of long sums",
     sliding,
     {POSITIVE(128, 28, 28, 1), POSITIVE(3, 3, 1, 2), FLOATS(2)},
     SAME},

    {"max pool", sliding, {FILLED(DISTINCT, 2, 7, 5, 3)}, .pool = {2, 2}},
    {"max pool of one", sliding, {FLOATS(1, 1, 1, 1)}, .pool = {1, 1}},
    {"max pool, same", sliding, {FILLED(DISTINCT, 2, 7, 5, 3)}, SAME, .pool = {2, 3}},
    {"max pool, overlapping",
     sliding,
     {FILLED(DISTINCT, 1, 8, 7, 2)},
     SAME,
     .pool = {3, 3},
     .strides = {2, 1}},
    {"max pool with gaps",
     sliding,
     {FILLED(DISTINCT, 1, 9, 8, 2)},
     .pool = {2, 1},
     .strides = {3, 4}},
    {"max pool with ties",
     sliding,
     {FILLED(TIED, 2, 6, 5, 3)},
     KINKED,
     .pool = {3, 2},
     .strides = {1, 1}},
    {"max pool keeps NaN", sliding, {FILLED(WITH_NAN, 2, 6, 4, 3)}, KINKED, .pool = {2, 2}},
    {"max pool of many channels", sliding, {FILLED(DISTINCT, 5, 9, 9, 67)}, .pool = {2, 2}},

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

    {"advance", one_op, {COUNTER(5, 2)}, FORWARD, .op = OP_ADVANCE, .attributes.advance = {3, 9}},
    {"advance by a lap",
     one_op,
     {COUNTER(6, 2)},
     FORWARD,
     .op = OP_ADVANCE,
     .attributes.advance = {3, 9}},
    {"batch in order", one_op, {COUNTER(130, 4)}, FORWARD, BATCH(131, 200, false)},
    {"batch shuffled", one_op, {COUNTER(59000, 4)}, FORWARD, BATCH(131, 60000, true)},
    {"batch of the only row", one_op, {COUNTER(0, 1)}, FORWARD, BATCH(1, 1, true)},
    {"batch of the most rows",
     one_op,
     {COUNTER(INT32_MAX - 9, 1)},
     FORWARD,
     BATCH(9, INT32_MAX, true)},
    {"dropout",
     one_op,
     {FLOATS(7, 149), COUNTER(77, 1)},
     .op = OP_DROPOUT,
     .attributes.dropout = {SEED, 1U << 30, 1.5F}},
    {"dropout of one",
     one_op,
     {FLOATS(1), COUNTER(0, 0)},
     .op = OP_DROPOUT,
     .attributes.dropout = {SEED, 1, 2}},
    {"dropout of many",
     one_op,
     {FLOATS(LONG), COUNTER(3, 0)},
     .op = OP_DROPOUT,
     .attributes.dropout = {1, 1U << 31, 2}},

    {"blend",
     one_op,
     {FLOATS(7, 37), FLOATS(7, 37)},
     FORWARD,
     .op = OP_BLEND,
     .attributes.blend = {0.75F, 0.25F}},
    {"blend of one", one_op, {SCALAR, SCALAR}, FORWARD, .op = OP_BLEND, .attributes.blend = {1, 1}},
    {"blend over NaN",
     one_op,
     {FILLED(WITH_NAN, 37), FLOATS(37)},
     FORWARD,
     .op = OP_BLEND,
     .attributes.blend = {0, 1}},
    {"sgd", one_op, {FLOATS(7, 37), FLOATS(7, 37), SCALAR}, FORWARD, .op = OP_SGD},
    {"sgd with momentum",
     one_op,
     {FLOATS(131), FLOATS(131), SCALAR, FLOATS(131)},
     FORWARD,
     .op = OP_SGD,
     .attributes.sgd = {0.9F, false}},
    {"sgd with nesterov",
     one_op,
     {POSITIVE(1), FLOATS(1), SCALAR, FLOATS(1)},
     FORWARD,
     .op = OP_SGD,
     .attributes.sgd = {0.9F, true}},
    {"adam",
     one_op,
     {FLOATS(LONG), FLOATS(LONG), SCALAR, FLOATS(LONG), POSITIVE(LONG)},
     FORWARD,
     ADAM(ADAM, 0.9, 0.75)},
    {"adam of one",
     one_op,
     {FLOATS(1), FLOATS(1), SCALAR, FLOATS(1), POSITIVE(1)},
     FORWARD,
     ADAM(ADAM, 0.9, 0.75)},
    {"adam with amsgrad",
     one_op,
     {FLOATS(131), FLOATS(131), SCALAR, FLOATS(131), POSITIVE(131), POSITIVE(131)},
     FORWARD,
     ADAM(ADAM, 0.5, 0.75)},
    {"adam rate, first step",
     one_op,
     {SCALAR, COUNTER(0, 0)},
     FORWARD,
     ADAM(ADAM_RATE, 0.9, 0.999)},
    {"adam rate, later", one_op, {SCALAR, COUNTER(600, 0)}, FORWARD, ADAM(ADAM_RATE, 0.9, 0.999)},
    {"adam rate, after 2^31 steps",
     one_op,
     {SCALAR, COUNTER(0, 1)},
     FORWARD,
     ADAM(ADAM_RATE, 0.9, 0.999)},
    {"adam rate, betas near 1",
     one_op,
     {SCALAR, COUNTER(6, 0)},
     FORWARD,
     ADAM(ADAM_RATE, 0.99987, 0.9999985)},
    {"adam rate, betas of 0", one_op, {SCALAR, COUNTER(2, 0)}, FORWARD, ADAM(ADAM_RATE, 0, 0)},
};

const size_t test_case_count = COUNT_OF(test_cases);
