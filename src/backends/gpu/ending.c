/* Turns the followers of a fused op into the ending of its leader's kernel. */
#include "backends/gpu/lowering.h"

op_ending bt_gpu_function_ending(const operation *unary, buffer_span at) {
    const unary_attributes *attributes = &unary->attributes.unary;
    bool gradient = unary->kind == OP_UNARY_GRAD;
    return (op_ending){
        .code = (gradient ? ENDING_DIFFERENTIATES : ENDING_APPLIES) | (uint)attributes->function
                                                                          << ENDING_FUNCTION_SHIFT,
        .parameters = {attributes->alpha, attributes->beta},
        .addend = UNUSED,
        .at = gradient ? READS(at) : UNUSED,
    };
}

berth_status bt_gpu_find_ending(const bound_operation *bound, op_ending *ending, bt_error *error) {
    *ending = NO_ENDING;
    const fused_attributes *fused = &bound->op->attributes.fused;
    for (int i = 1; bound->op->kind == OP_FUSED && i < fused->count; i++) {
        const fused_part *part = &fused->parts[i];
        op_kind kind = part->op->kind;
        int fed = part->sources[0] >= 0;
        int source = part->op->input_count > 1 ? part->sources[!fed] : 0;
        bool is_link = part->sources[fed] == part_source(i - 1) && source >= 0 &&
                       bound->op->output_count == 1 &&
                       part->output == (i + 1 == fused->count ? 0 : NOT_AN_OUTPUT);
        buffer_span other =
            is_link && part->op->input_count > 1 ? bound->inputs[source] : (buffer_span){0};
        if (is_link && kind == OP_BINARY && ending->code == 0 &&
            part->op->attributes.binary.function == BINARY_ADD &&
            bt_shape_equal(&part->op->inputs[0].shape, &part->op->inputs[1].shape)) {
            ending->code = ENDING_ADDS;
            ending->addend = READS(other);
        } else if (is_link && (kind == OP_UNARY || (kind == OP_UNARY_GRAD && fed == 1)) &&
                   ending->code <= ENDING_ADDS) {
            op_ending function = bt_gpu_function_ending(part->op, other);
            function.code |= ending->code;
            function.addend = ending->addend;
            *ending = function;
        } else {
            return FAIL(error, BERTH_ERROR_UNSUPPORTED, "no kernel ends with its %s",
                        bt_operation_name(part->op));
        }
    }
    return BERTH_OK;
}
