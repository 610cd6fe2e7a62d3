/* A fused op, whose rules are those of its parts. */
#include "core/graph/descriptor.h"

const operation *bt_fused_anchor(const operation *op) {
    const operation *first = op->kind == OP_FUSED ? op->attributes.fused.parts[0].op : NULL;
    return first != NULL && !bt_operation_is_elementwise(first) ? first : NULL;
}

const operation *bt_fused_reduction(const operation *op) {
    const fused_attributes *fused = &op->attributes.fused;
    const operation *last = op->kind == OP_FUSED ? fused->parts[fused->count - 1].op : NULL;
    return last != NULL && !bt_operation_is_elementwise(last) ? last : NULL;
}

const operation *bt_leading_op(const operation *op) {
    const operation *coarse =
        bt_fused_anchor(op) != NULL ? bt_fused_anchor(op) : bt_fused_reduction(op);
    return coarse != NULL ? coarse : op;
}

static double fused_flops(const operation *op) {
    double flops = 0;
    for (int i = 0; i < op->attributes.fused.count; i++) {
        flops += bt_operation_flops(op->attributes.fused.parts[i].op);
    }
    return flops;
}

/* What one part hands to another is neither written nor read. */
static double fused_bytes(const operation *op) {
    const operation *anchor = bt_fused_anchor(op);
    double bytes =
        anchor == NULL ? 0 : bt_operation_bytes(anchor) - (double)type_bytes(&anchor->outputs[0]);
    for (int i = anchor == NULL ? 0 : anchor->input_count; i < op->input_count; i++) {
        bytes += (double)type_bytes(&op->inputs[i]) * (bt_operation_updates(op, i) ? 2 : 1);
    }
    for (int i = 0; i < op->output_count; i++) {
        bytes += (double)type_bytes(&op->outputs[i]);
    }
    return bytes;
}

static bool fused_updates(const operation *op, int input) {
    return (op->attributes.fused.updated_inputs & INPUT_BIT(input)) != 0;
}

static const char *fused_name(const operation *op) {
    return op->attributes.fused.name;
}

/* The signature is what an outside backend is given. Berth's own may get several outputs. */
const op_descriptor bt_op_fused = {
    .signature = "its parts' inputs -> the last part's output",
    .updates = fused_updates,
    .flops = fused_flops,
    .bytes = fused_bytes,
    .function_name = fused_name,
};
