/* A fused op, whose rules are those of its parts. */
#include "core/graph/descriptor.h"

int bt_part_input(const fused_part *part, int input) {
    if (input == part->fed_input) {
        return FED_VALUE;
    }
    return part->first_input + input - (part->fed_input != FED_VALUE && input > part->fed_input);
}

const operation *bt_leading_op(const operation *op) {
    return op->kind == OP_FUSED ? op->attributes.fused.parts[0].op : op;
}

static double fused_flops(const operation *op) {
    double flops = 0;
    for (int i = 0; i < op->attributes.fused.count; i++) {
        flops += bt_operation_flops(op->attributes.fused.parts[i].op);
    }
    return flops;
}

/* What one part hands to the next is neither written nor read. */
static double fused_bytes(const operation *op) {
    double bytes = 0;
    for (int i = 0; i < op->attributes.fused.count; i++) {
        const fused_part *part = &op->attributes.fused.parts[i];
        bytes += bt_operation_bytes(part->op);
        bytes -= i == 0 ? 0 : 2 * (double)type_bytes(&part->op->inputs[part->fed_input]);
    }
    return bytes;
}

static bool fused_updates(const operation *op, int input) {
    const fused_part *last = &op->attributes.fused.parts[op->attributes.fused.count - 1];
    for (int i = 0; i < last->op->input_count; i++) {
        if (bt_part_input(last, i) == input) {
            return bt_operation_updates(last->op, i);
        }
    }
    return false;
}

static const char *fused_name(const operation *op) {
    return op->attributes.fused.name;
}

const op_descriptor bt_op_fused = {
    .signature = "its parts' inputs -> the last part's output",
    .updates = fused_updates,
    .flops = fused_flops,
    .bytes = fused_bytes,
    .function_name = fused_name,
};
