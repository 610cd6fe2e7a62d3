/* Ops that change float variables in place: blending, and the optimizers' steps. */
#include "core/ops/descriptor.h"

static berth_status infer_blend(operation *op, bt_error *error) {
    return bt_expect_shape(op, 1, "a value", op->inputs[0].shape, error);
}

const op_descriptor bt_op_blend = {
    .updated_inputs = INPUT_BIT(0),
    .infer = infer_blend,
    .flops_per_element = 3,
};

berth_status berth_op_blend(berth_graph *graph, berth_tensor *variable, berth_tensor *value,
                            double keep, double take) {
    op_attributes attributes = {.blend = {(float)keep, (float)take}};
    ADD_NODE(graph, OP_BLEND, &attributes, variable, value);
    return berth_graph_status(graph);
}

static berth_status infer_optimizer(operation *op, bt_error *error) {
    berth_shape weight = op->inputs[UPDATE_WEIGHT].shape;
    TRY(bt_expect_shape(op, UPDATE_GRADIENT, "a gradient", weight, error));
    for (int input = UPDATE_MOMENTUM; input < op->input_count; input++) {
        TRY(bt_expect_shape(op, input, "state", weight, error));
    }
    return bt_expect_shape(op, UPDATE_RATE, "a rate", BERTH_SCALAR, error);
}

const op_descriptor bt_op_sgd = {
    .updated_inputs = INPUT_BIT(UPDATE_WEIGHT) | INPUT_BIT(UPDATE_MOMENTUM),
    .infer = infer_optimizer,
    .flops_per_element = 2,
};

const op_descriptor bt_op_adam = {
    .updated_inputs = INPUT_BIT(UPDATE_WEIGHT) | INPUT_BIT(UPDATE_MOMENTUM) |
                      INPUT_BIT(UPDATE_SQUARES) | INPUT_BIT(UPDATE_PEAK),
    .infer = infer_optimizer,
    .flops_per_element = 12,
};

static berth_status infer_adam_rate(operation *op, bt_error *error) {
    TRY(bt_expect_shape(op, 0, "a learning rate", BERTH_SCALAR, error));
    return bt_expect_shape(op, 1, "a counter", BERTH_SHAPE(2), error);
}

const op_descriptor bt_op_adam_rate = {
    .output_count = 1,
    .int32_inputs = INPUT_BIT(1),
    .infer = infer_adam_rate,
};
