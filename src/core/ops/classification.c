/* Ops over rows of class scores: softmax, cross-entropy and matching against labels. */
#include "core/ops/descriptor.h"

static berth_status infer_softmax(operation *op, bt_error *error) {
    return bt_expect_last_axis(op, error);
}

static berth_tensor *softmax_gradient(gradient_call *call, int input) {
    (void)input;
    return ADD_OP(call->graph, OP_SOFTMAX_GRAD, NULL, call->node->outputs[0],
                  call->output_gradients[0]);
}

const op_descriptor bt_op_softmax = {
    .output_count = 1,
    .infer = infer_softmax,
    .gradient = softmax_gradient,
    .flops_per_element = 5,
};

const op_descriptor bt_op_softmax_grad = {.output_count = 1, .flops_per_element = 4};

berth_tensor *berth_op_softmax(berth_graph *graph, berth_tensor *x) {
    return ADD_OP(graph, OP_SOFTMAX, NULL, x);
}

static berth_status infer_labelled(operation *op, bt_error *error) {
    TRY(bt_expect_last_axis(op, error));
    const berth_shape *scores = &op->inputs[0].shape;
    op->outputs[0].shape = bt_shape_drop(scores, scores->rank - 1, scores->rank);
    return bt_expect_shape(op, 1, "labels", op->outputs[0].shape, error);
}

static int64_t class_count(const operation *op) {
    return type_columns(&op->inputs[0]);
}

static berth_tensor *cross_entropy_gradient(gradient_call *call, int input) {
    return ADD_OP(call->graph, OP_CROSS_ENTROPY_GRAD, NULL, call->node->inputs[input],
                  call->node->inputs[1], call->output_gradients[0]);
}

const op_descriptor bt_op_cross_entropy = {
    .output_count = 1,
    .int32_inputs = INPUT_BIT(1),
    .infer = infer_labelled,
    .gradient = cross_entropy_gradient,
    .flops_per_element = 4,
    .index_limit = class_count,
};

const op_descriptor bt_op_cross_entropy_grad = {
    .output_count = 1,
    .int32_inputs = INPUT_BIT(1),
    .flops_per_element = 7,
    .index_limit = class_count,
};

berth_tensor *berth_op_softmax_cross_entropy(berth_graph *graph, berth_tensor *logits,
                                             berth_tensor *labels) {
    return ADD_OP(graph, OP_CROSS_ENTROPY, NULL, logits, labels);
}

const op_descriptor bt_op_label_match = {
    .output_count = 1,
    .int32_inputs = INPUT_BIT(1),
    .infer = infer_labelled,
    .flops_per_element = 1,
    .index_limit = class_count,
};

berth_tensor *berth_op_label_match(berth_graph *graph, berth_tensor *scores, berth_tensor *labels) {
    return ADD_OP(graph, OP_LABEL_MATCH, NULL, scores, labels);
}
