/* Ops that slide a window over images: convolution, pooling and their gradients. */
#include <inttypes.h>

#include "base/numbers.h"
#include "core/ops/descriptor.h"

/* Far above real use, and low enough that no product of two of them overflows. */
enum { MAX_WINDOW_STEP = 1 << 15 };

static void resolve_axis(window_axis *axis, bool same) {
    int64_t extent = (axis->size - 1) * axis->dilation + 1;
    if (same) {
        axis->output = divide_up(axis->input, axis->stride);
        axis->before = max_of((axis->output - 1) * axis->stride + extent - axis->input, 0) / 2;
    } else {
        axis->output = extent > axis->input ? 0 : (axis->input - extent) / axis->stride + 1;
    }
}

static berth_status read_axis(window_axis *axis, const berth_window_options *options, int index,
                              bool pooling, bt_error *error) {
    int64_t default_stride = pooling ? axis->size : 1;
    axis->stride = options->strides[index] == 0 ? default_stride : options->strides[index];
    axis->dilation = options->dilation[index];
    if (min_of(axis->size, min_of(axis->stride, axis->dilation)) < 1 ||
        max_of(axis->size, max_of(axis->stride, axis->dilation)) > MAX_WINDOW_STEP) {
        return FAIL_ARGUMENT(error,
                             "a window's size (%" PRId64 "), stride (%" PRId64
                             ") and dilation (%" PRId64 ") must each be from 1 to %d",
                             axis->size, axis->stride, axis->dilation, MAX_WINDOW_STEP);
    }
    if (pooling && axis->dilation != 1) {
        return FAIL_ARGUMENT(error, "pooling cannot be dilated");
    }
    resolve_axis(axis, options->padding == BERTH_PADDING_SAME);
    return BERTH_OK;
}

/* Completes a window whose sizes are set. */
static berth_status resolve_window(window_attributes *window, const berth_shape *images,
                                   const berth_window_options *given, bool pooling,
                                   bt_error *error) {
    if (images->rank != 4) {
        return FAIL_ARGUMENT(error,
                             "%s needs images of batch x height x width x channels, but got %s",
                             pooling ? "pooling" : "a convolution", bt_shape_text(images).text);
    }
    berth_window_options options = berth_window_defaults();
    TRY(bt_options_read(&options, sizeof options, given, error));
    if (options.padding != BERTH_PADDING_VALID && options.padding != BERTH_PADDING_SAME) {
        return FAIL_ARGUMENT(error, "%" PRId64 " is not a berth_padding", options.padding);
    }
    window->images = images->dims[0];
    window->y.input = images->dims[1];
    window->x.input = images->dims[2];
    window->channels = images->dims[3];
    TRY(read_axis(&window->y, &options, 0, pooling, error));
    TRY(read_axis(&window->x, &options, 1, pooling, error));
    if (window->y.output == 0 || window->x.output == 0) {
        bool dilated = window->y.dilation * window->x.dilation > 1;
        return FAIL_ARGUMENT(error,
                             "%s %" PRId64 "x%" PRId64 "%s is larger than its input %" PRId64
                             "x%" PRId64 "; use padding \"same\"",
                             pooling ? "pool" : "kernel", window->y.size, window->x.size,
                             dilated ? ", once dilated," : "", window->y.input, window->x.input);
    }
    return BERTH_OK;
}

static berth_shape kernel_shape(const window_attributes *window) {
    return BERTH_SHAPE(window->y.size, window->x.size, window->channels, window->filters);
}

static berth_status infer_forward(operation *op, bt_error *error) {
    const window_attributes *window = &op->attributes.window;
    if (op->input_count > 1) {
        TRY(bt_expect_shape(op, 1, "a kernel", kernel_shape(window), error));
    }
    if (op->input_count > PRODUCT_BIAS) {
        TRY(bt_expect_shape(op, PRODUCT_BIAS, "a bias", BERTH_SHAPE(window->filters), error));
    }
    op->outputs[0].shape =
        BERTH_SHAPE(window->images, window->y.output, window->x.output, window->filters);
    return BERTH_OK;
}

static berth_status infer_input_grad(operation *op, bt_error *error) {
    const window_attributes *window = &op->attributes.window;
    op->outputs[0].shape =
        BERTH_SHAPE(window->images, window->y.input, window->x.input, window->channels);
    return bt_expect_shape(op, 1, "a kernel", kernel_shape(window), error);
}

static berth_status infer_kernel_grad(operation *op, bt_error *error) {
    op->outputs[0].shape = kernel_shape(&op->attributes.window);
    return bt_shape_check(&op->outputs[0].shape, error);
}

static berth_tensor *conv_gradient(gradient_call *call, int input) {
    const graph_node *node = call->node;
    berth_tensor *dy = call->output_gradients[0];
    if (input == 0) {
        return ADD_OP(call->graph, OP_CONV_INPUT_GRAD, &node->op.attributes, dy, node->inputs[1]);
    }
    if (input == 1) {
        return ADD_OP(call->graph, OP_CONV_KERNEL_GRAD, &node->op.attributes, node->inputs[0], dy);
    }
    return berth_op_sum(call->graph, dy, 0, -2);
}

/* One for each tap of each output. */
static double pool_flops(const operation *op) {
    const window_attributes *window = &op->attributes.window;
    return (double)(window->images * window->y.output * window->x.output * window->filters) *
           (double)(window->y.size * window->x.size);
}

static double conv_flops(const operation *op) {
    return 2.0 * pool_flops(op) * (double)op->attributes.window.channels;
}

const op_descriptor bt_op_conv2d = {
    .output_count = 1,
    .infer = infer_forward,
    .gradient = conv_gradient,
    .flops = conv_flops,
};

const op_descriptor bt_op_conv2d_input_grad = {
    .output_count = 1,
    .infer = infer_input_grad,
    .flops = conv_flops,
};

const op_descriptor bt_op_conv2d_kernel_grad = {
    .output_count = 1,
    .infer = infer_kernel_grad,
    .flops = conv_flops,
};

berth_tensor *berth_op_conv2d(berth_graph *graph, berth_tensor *x, berth_tensor *kernel,
                              berth_tensor *bias, const berth_window_options *options) {
    if (!bt_graph_accepts(graph, x) || !bt_graph_accepts(graph, kernel)) {
        return NULL;
    }
    const berth_shape *taps = &kernel->type.shape;
    if (taps->rank != 4) {
        bt_graph_refuse(graph, "a kernel is height x width x channels x filters, but got %s",
                        bt_shape_text(taps).text);
        return NULL;
    }
    op_attributes attributes = {
        .window = {.y.size = taps->dims[0], .x.size = taps->dims[1], .filters = taps->dims[3]}};
    bt_error cause;
    if (resolve_window(&attributes.window, &x->type.shape, options, false, &cause) != BERTH_OK) {
        bt_graph_fail(graph, &cause);
    }
    return bias == NULL ? ADD_OP(graph, OP_CONV, &attributes, x, kernel)
                        : ADD_OP(graph, OP_CONV, &attributes, x, kernel, bias);
}

static berth_tensor *max_pool_gradient(gradient_call *call, int input) {
    return ADD_OP(call->graph, OP_MAX_POOL_GRAD, &call->node->op.attributes,
                  call->node->inputs[input], call->output_gradients[0]);
}

const op_descriptor bt_op_max_pool = {
    .output_count = 1,
    .infer = infer_forward,
    .gradient = max_pool_gradient,
    .flops = pool_flops,
};

const op_descriptor bt_op_max_pool_grad = {.output_count = 1, .flops = pool_flops};

berth_tensor *berth_op_max_pool2d(berth_graph *graph, berth_tensor *x, int64_t height,
                                  int64_t width, const berth_window_options *options) {
    if (!bt_graph_accepts(graph, x)) {
        return NULL;
    }
    op_attributes attributes = {.window = {.y.size = height, .x.size = width}};
    bt_error cause;
    if (resolve_window(&attributes.window, &x->type.shape, options, true, &cause) != BERTH_OK) {
        bt_graph_fail(graph, &cause);
    }
    attributes.window.filters = attributes.window.channels;
    return ADD_OP(graph, OP_MAX_POOL, &attributes, x);
}
