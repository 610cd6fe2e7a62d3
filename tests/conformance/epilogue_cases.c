/* Products between ReLUs and additions, at the smallest shapes that get the very kernels of the
 * built-in models. An epilogue finds its operands by the result's place, which each form of a
 * kernel works out in its own way. */
#include "conformance/notation.h"

/* Its forward pass ends with ReLU, and its input gradient with ReLU's derivative. */
static void rectified(const test_case *self, berth_graph *graph, berth_tensor **in,
                      berth_tensor **out) {
    berth_window_options options = window_options(self);
    berth_tensor *x = berth_op_relu(graph, in[0]);
    berth_tensor *y = x->type.shape.rank == 2
                          ? berth_op_matmul(graph, x, in[1], in[2], BERTH_TRANSPOSE_NONE)
                          : berth_op_conv2d(graph, x, in[1], in[2], &options);
    out[0] = passed_on(graph, berth_op_relu(graph, y));
}

/* Two convolutions of one input, so that one's input gradient ends by adding the other's. */
static void forked(const test_case *self, berth_graph *graph, berth_tensor **in,
                   berth_tensor **out) {
    berth_window_options options = window_options(self);
    out[0] = berth_op_add(graph, berth_op_conv2d(graph, in[0], in[1], NULL, &options),
                          berth_op_conv2d(graph, in[0], in[2], NULL, &options));
}

static void rectified_and_forked(const test_case *self, berth_graph *graph, berth_tensor **in,
                                 berth_tensor **out) {
    forked(self, graph, (berth_tensor *[]){berth_op_relu(graph, in[0]), in[1], in[2]}, out);
}

/* As a transformer's block ends. */
static void residual(const test_case *self, berth_graph *graph, berth_tensor **in,
                     berth_tensor **out) {
    (void)self;
    berth_tensor *y = berth_op_matmul(graph, in[0], in[1], in[2], BERTH_TRANSPOSE_NONE);
    out[0] = berth_op_add(graph, in[3], y);
}

/* A last layer's tanh, its squared error and their gradient are one epilogue with two results. */
static void regressed(const test_case *self, berth_graph *graph, berth_tensor **in,
                      berth_tensor **out) {
    (void)self;
    berth_tensor *y =
        berth_op_tanh(graph, berth_op_matmul(graph, in[0], in[1], in[2], BERTH_TRANSPOSE_NONE));
    berth_tensor *error = berth_op_subtract(graph, y, in[3]);
    out[0] = berth_op_square(graph, error);
    out[1] = ADD_OP(graph, OP_UNARY_GRAD, &(op_attributes){.unary = {UNARY_TANH}}, y,
                    berth_op_affine(graph, error, 0.25, 0));
}

static const test_case cases[] = {
    {"regressed matmul",
     regressed,
     {FLOATS(19, 12), FLOATS(12, 8), FLOATS(8), FLOATS(19, 8)},
     FORWARD},
    {"residual matmul", residual, {FLOATS(19, 12), FLOATS(12, 8), FLOATS(8), FLOATS(19, 8)}},
    {"rectified matmul", rectified, {FLOATS(19, 12), FLOATS(12, 10), FLOATS(10)}, KINKED},
    {"rectified conv of one channel",
     rectified,
     {FLOATS(3, 5, 4, 1), FLOATS(3, 3, 1, 16), FLOATS(16)},
     KINKED},
    {"rectified conv, whole steps of channels",
     rectified,
     {FLOATS(2, 2, 3, 64), FLOATS(1, 2, 64, 4), FLOATS(4)},
     KINKED},
    {"rectified conv, whole steps of filters",
     rectified,
     {FLOATS(1, 1, 30, 4), FLOATS(1, 2, 4, 64), FLOATS(64)},
     KINKED},
    {"rectified conv, skipped steps of channels",
     rectified,
     {FLOATS(5, 1, 3, 64), FLOATS(2, 1, 64, 4), FLOATS(4)},
     SAME,
     KINKED},
    {"rectified conv, skipped steps of filters",
     rectified,
     {FLOATS(5, 1, 3, 4), FLOATS(2, 1, 4, 64), FLOATS(64)},
     SAME,
     KINKED},
    {"forked 1x1", forked, {FLOATS(2, 3, 3, 8), FLOATS(1, 1, 8, 4), FLOATS(1, 1, 8, 4)}},
    {"forked 1x1, rectified and strided",
     rectified_and_forked,
     {FLOATS(2, 4, 3, 4), FLOATS(1, 1, 4, 64), FLOATS(1, 1, 4, 64)},
     .strides = {2, 2},
     KINKED},
};

const case_table epilogue_cases = {cases, COUNT_OF(cases)};
