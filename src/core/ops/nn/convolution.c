/* Convolution and its gradients. The input gradient is also the transposed convolution. */
#include <inttypes.h>

#include "core/ops/nn/window.h"

static berth_shape kernel_shape(const window_attributes *window) {
    return BERTH_SHAPE(window->y.size, window->x.size, window->channels / window->groups,
                       window->filters);
}

static berth_status infer_forward(operation *op, bt_error *error) {
    const window_attributes *window = &op->attributes.window;
    TRY(bt_expect_shape(op, 1, "a kernel", kernel_shape(window), error));
    if (op->input_count > PRODUCT_BIAS) {
        TRY(bt_expect_shape(op, PRODUCT_BIAS, "a bias", BERTH_SHAPE(window->filters), error));
    }
    op->outputs[0].shape = bt_window_output_shape(window);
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

static berth_tensor *transpose_gradient(gradient_call *call, int input) {
    const graph_node *node = call->node;
    return ADD_OP(call->graph, input == 0 ? OP_CONV : OP_CONV_KERNEL_GRAD, &node->op.attributes,
                  call->output_gradients[0], node->inputs[1 - input]);
}

static double conv_flops(const operation *op) {
    return 2.0 * bt_window_taps(op) * (double)kernel_shape(&op->attributes.window).dims[2];
}

static matmul_sizes conv_product(const operation *op) {
    const window_attributes *window = &op->attributes.window;
    int64_t channels = window->channels / window->groups;
    if (window->groups > 1 && channels == 1) {
        return (matmul_sizes){0};
    }
    berth_shape result = bt_window_output_shape(window);
    return (matmul_sizes){.m = bt_shape_product(&result, 0, 3) * window->groups,
                          .n = window->filters / window->groups,
                          .k = window->y.size * window->x.size * channels};
}

/* Channels and filters that are in groups are cut together, by whole groups. */
static void letter_conv(lettered_op *self, const char *plain, const char *grouped) {
    int64_t groups = self->op.attributes.window.groups;
    bt_spell_axes(self, groups > 1 ? grouped : plain);
    self->extents['g' - 'a'] = groups;
}

static void letter_forward(lettered_op *self) {
    letter_conv(self, "i..c,..cf,f->i..f", "i..g,...g,g->i..g");
}

static void letter_input_grad(lettered_op *self) {
    letter_conv(self, "i..f,..cf->i..c", "i..g,...g->i..g");
}

static void letter_kernel_grad(lettered_op *self) {
    letter_conv(self, "i..c,i..f->..cf", "i..g,i..g->...g");
}

static void narrow_conv(op_attributes *attributes, char letter, int64_t first, int64_t count) {
    (void)first;
    window_attributes *window = &attributes->window;
    if (letter == 'g') {
        window->channels = window->channels / window->groups * count;
        window->filters = window->filters / window->groups * count;
        window->groups = count;
    }
    window->images = letter == 'i' ? count : window->images;
    window->channels = letter == 'c' ? count : window->channels;
    window->filters = letter == 'f' ? count : window->filters;
}

const op_descriptor bt_op_conv2d = {
    .signature = "x, kernel, [bias] -> y",
    .attributes = bt_window_schema,
    .letter = letter_forward,
    .narrow = narrow_conv,
    .output_count = 1,
    .takes_epilogue = true,
    .infer = infer_forward,
    .gradient = conv_gradient,
    .flops = conv_flops,
    .product = conv_product,
};

const op_descriptor bt_op_conv2d_input_grad = {
    .signature = "dy, kernel -> dx",
    .attributes = bt_window_schema,
    .letter = letter_input_grad,
    .narrow = narrow_conv,
    .output_count = 1,
    .takes_epilogue = true,
    .infer = infer_input_grad,
    .gradient = transpose_gradient,
    .flops = conv_flops,
    .product = conv_product,
};

const op_descriptor bt_op_conv2d_kernel_grad = {
    .signature = "x, dy -> dkernel",
    .attributes = bt_window_schema,
    .letter = letter_kernel_grad,
    .adds_up = true,
    .narrow = narrow_conv,
    .output_count = 1,
    .takes_epilogue = true,
    .infer = infer_kernel_grad,
    .flops = conv_flops,
    .product = conv_product,
};

static bool accepts_operands(berth_graph *graph, const berth_tensor *x,
                             const berth_tensor *kernel) {
    if (!bt_accepts_images(graph, x, "a convolution") || !bt_graph_accepts(graph, kernel)) {
        return false;
    }
    if (kernel->type.shape.rank != 4) {
        bt_graph_refuse(graph, "a kernel is height x width x channels x filters, but got %s",
                        bt_shape_text(&kernel->type.shape).text);
    }
    return bt_graph_usable(graph);
}

static bool resolve_kernel(berth_graph *graph, window_attributes *window, const berth_shape *images,
                           const berth_shape *kernel, const berth_window_options *options) {
    *window = (window_attributes){.y.size = kernel->dims[0], .x.size = kernel->dims[1]};
    if (!bt_window_resolve(graph, window, images, options, false)) {
        return false;
    }
    window->filters = kernel->dims[3];
    window->groups = window->channels / kernel->dims[2];
    if (window->channels % kernel->dims[2] != 0) {
        bt_graph_refuse(graph,
                        "the kernel %s does not fit images of %" PRId64
                        " channels; give it that many, or a divisor to make groups",
                        bt_shape_text(kernel).text, window->channels);
    } else if (window->filters % window->groups != 0) {
        bt_graph_refuse(graph,
                        "the kernel %s makes %" PRId64 " groups of %" PRId64
                        " channels; its filters must be a multiple of the groups",
                        bt_shape_text(kernel).text, window->groups, kernel->dims[2]);
    }
    return bt_graph_usable(graph);
}

berth_tensor *berth_op_conv2d(berth_graph *graph, berth_tensor *x, berth_tensor *kernel,
                              berth_tensor *bias, const berth_window_options *options) {
    HOLD(CONTEXT_OF(graph));
    op_attributes attributes = {0};
    if (!accepts_operands(graph, x, kernel) ||
        !resolve_kernel(graph, &attributes.window, &x->type.shape, &kernel->type.shape, options)) {
        return NULL;
    }
    return bias == NULL ? ADD_OP(graph, OP_CONV, &attributes, x, kernel)
                        : ADD_OP(graph, OP_CONV, &attributes, x, kernel, bias);
}

berth_tensor *berth_op_conv2d_transpose(berth_graph *graph, berth_tensor *x, berth_tensor *kernel,
                                        int64_t height, int64_t width,
                                        const berth_window_options *options) {
    HOLD(CONTEXT_OF(graph));
    if (!accepts_operands(graph, x, kernel)) {
        return NULL;
    }
    const berth_shape *given = &x->type.shape;
    const berth_shape *taps = &kernel->type.shape;
    berth_shape result = BERTH_SHAPE(given->dims[0], height, width, taps->dims[2]);
    bt_error cause;
    if (bt_shape_check(&result, &cause) != BERTH_OK) {
        bt_graph_fail(graph, &cause);
        return NULL;
    }
    op_attributes attributes = {0};
    if (!resolve_kernel(graph, &attributes.window, &result, taps, options)) {
        return NULL;
    }
    berth_shape convolved = bt_window_output_shape(&attributes.window);
    if (!bt_shape_equal(&convolved, given)) {
        bt_graph_refuse(
            graph,
            "a transposed convolution cannot turn %s into %s, which the kernel %s would "
            "convolve to %s; change the %s",
            bt_shape_text(given).text, bt_shape_text(&result).text, bt_shape_text(taps).text,
            bt_shape_text(&convolved).text,
            convolved.dims[3] != given->dims[3] ? "kernel's last axis"
                                                : "output's size or the strides");
    }
    return ADD_OP(graph, OP_CONV_INPUT_GRAD, &attributes, x, kernel);
}
