/* Max pooling and its gradient. */
#include "core/ops/nn/window.h"

static berth_status infer_max_pool(operation *op, bt_error *error) {
    op->outputs[0].shape = bt_window_output_shape(&op->attributes.window);
    return bt_shape_check(&op->outputs[0].shape, error);
}

static berth_tensor *max_pool_gradient(gradient_call *call, int input) {
    return ADD_OP(call->graph, OP_MAX_POOL_GRAD, &call->node->op.attributes,
                  call->node->inputs[input], call->output_gradients[0]);
}

static void narrow_pool(op_attributes *attributes, char letter, int64_t first, int64_t count) {
    (void)first;
    window_attributes *window = &attributes->window;
    *(letter == 'i' ? &window->images : &window->channels) = count;
    window->filters = window->channels;
}

const op_descriptor bt_op_max_pool = {
    .signature = "x -> y",
    .attributes = bt_window_schema,
    .axes = "i..c->i..c",
    .narrow = narrow_pool,
    .output_count = 1,
    .takes_epilogue = true,
    .infer = infer_max_pool,
    .gradient = max_pool_gradient,
    .flops = bt_window_taps,
};

const op_descriptor bt_op_max_pool_grad = {
    .signature = "x, dy -> dx",
    .attributes = bt_window_schema,
    .axes = "i..c,i..c->i..c",
    .narrow = narrow_pool,
    .output_count = 1,
    .takes_epilogue = true,
    .flops = bt_window_taps,
};

berth_tensor *berth_op_max_pool2d(berth_graph *graph, berth_tensor *x, int64_t height,
                                  int64_t width, const berth_window_options *options) {
    HOLD(CONTEXT_OF(graph));
    op_attributes attributes = {.window = {.y.size = height, .x.size = width}};
    if (!bt_accepts_images(graph, x, "pooling") ||
        !bt_window_resolve(graph, &attributes.window, &x->type.shape, options, true)) {
        return NULL;
    }
    return ADD_OP(graph, OP_MAX_POOL, &attributes, x);
}
