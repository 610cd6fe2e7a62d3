/* Ops over rows of class scores: softmax, cross-entropy and matching against labels. */
#include "core/graph/descriptor.h"

static berth_status infer_softmax(operation *op, bt_error *error) {
    return bt_expect_last_axis(op, error);
}

static berth_tensor *softmax_gradient(gradient_call *call, int input) {
    (void)input;
    return ADD_OP(call->graph, OP_SOFTMAX_GRAD, NULL, call->node->outputs[0],
                  call->output_gradients[0]);
}

const op_descriptor bt_op_softmax = {
    .signature = "x -> y",
    .axes = "r.->r.",
    .output_count = 1,
    .infer = infer_softmax,
    .gradient = softmax_gradient,
    .flops_per_element = 5,
};

const op_descriptor bt_op_softmax_grad = {
    .signature = "y, dy -> dx",
    .axes = "r.,r.->r.",
    .output_count = 1,
    .flops_per_element = 4,
};

berth_tensor *berth_op_softmax(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    return ADD_OP(graph, OP_SOFTMAX, NULL, x);
}

static berth_tensor *log_softmax_gradient(gradient_call *call, int input) {
    berth_graph *graph = call->graph;
    berth_tensor *dy = call->output_gradients[0];
    berth_shape column = call->node->op.inputs[input].shape;
    column.dims[column.rank - 1] = 1;
    berth_tensor *total = bt_sum_to_shape(graph, dy, column);
    berth_tensor *softmax = berth_op_exp(graph, call->node->outputs[0]);
    return berth_op_subtract(graph, dy, berth_op_multiply(graph, softmax, total));
}

const op_descriptor bt_op_log_softmax = {
    .signature = "x -> y",
    .axes = "r.->r.",
    .output_count = 1,
    .infer = infer_softmax,
    .gradient = log_softmax_gradient,
    .flops_per_element = 5,
};

berth_tensor *berth_op_log_softmax(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    return ADD_OP(graph, OP_LOG_SOFTMAX, NULL, x);
}

static berth_status infer_one_a_row(operation *op, bt_error *error) {
    TRY(bt_expect_last_axis(op, error));
    const berth_shape *scores = &op->inputs[0].shape;
    op->outputs[0].shape = bt_shape_drop(scores, scores->rank - 1, scores->rank);
    return BERTH_OK;
}

static berth_status infer_argmax(operation *op, bt_error *error) {
    op->outputs[0].dtype = BERTH_INT32;
    return infer_one_a_row(op, error);
}

const op_descriptor bt_op_argmax = {
    .signature = "x -> places",
    .axes = "r.->r",
    .output_count = 1,
    .infer = infer_argmax,
    .flops_per_element = 1,
};

berth_tensor *berth_op_argmax(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    return ADD_OP(graph, OP_ARGMAX, NULL, x);
}

static berth_status infer_labelled(operation *op, bt_error *error) {
    TRY(infer_one_a_row(op, error));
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
    .signature = "logits, labels -> losses",
    .axes = "r.,r->r",
    .output_count = 1,
    .int32_inputs = INPUT_BIT(1),
    .infer = infer_labelled,
    .gradient = cross_entropy_gradient,
    .flops_per_element = 4,
    .index_limit = class_count,
};

const op_descriptor bt_op_cross_entropy_grad = {
    .signature = "logits, labels, dlosses -> dlogits",
    .axes = "r.,r,r->r.",
    .output_count = 1,
    .int32_inputs = INPUT_BIT(1),
    .flops_per_element = 7,
    .index_limit = class_count,
};

berth_tensor *berth_op_softmax_cross_entropy(berth_graph *graph, berth_tensor *logits,
                                             berth_tensor *labels) {
    HOLD(CONTEXT_OF(graph));
    return ADD_OP(graph, OP_CROSS_ENTROPY, NULL, logits, labels);
}

const op_descriptor bt_op_label_match = {
    .signature = "scores, labels -> matches",
    .axes = "r.,r->r",
    .output_count = 1,
    .int32_inputs = INPUT_BIT(1),
    .infer = infer_labelled,
    .flops_per_element = 1,
    .index_limit = class_count,
};

berth_tensor *berth_op_label_match(berth_graph *graph, berth_tensor *scores, berth_tensor *labels) {
    HOLD(CONTEXT_OF(graph));
    return ADD_OP(graph, OP_LABEL_MATCH, NULL, scores, labels);
}

const op_descriptor bt_op_label_in_top = {
    .signature = "scores, labels -> matches",
    .attributes = SCHEMA(ATTRIBUTE("k", top.k)),
    .axes = "r.,r->r",
    .output_count = 1,
    .int32_inputs = INPUT_BIT(1),
    .infer = infer_labelled,
    .flops_per_element = 1,
    .index_limit = class_count,
};

berth_tensor *berth_op_label_in_top(berth_graph *graph, berth_tensor *scores, berth_tensor *labels,
                                    int32_t k) {
    HOLD(CONTEXT_OF(graph));
    if (k < 1) {
        bt_graph_refuse(graph, "no label can be in the top %d; use a k of 1 or more", k);
    }
    return ADD_OP(graph, OP_LABEL_IN_TOP, &(op_attributes){.top = {k}}, scores, labels);
}
