/* Turns the followers of a fused op into the ending of its leader's kernel. */
#include "backends/gpu/lowering.h"

#define UNARY_CODE(NAME, name, from_output) [UNARY_##NAME] = FUNCTION_##NAME,

op_ending bt_gpu_function_ending(const operation *unary, buffer_span at) {
    static const uint codes[UNARY_COUNT] = {UNARY_LIST(UNARY_CODE)};
    const unary_attributes *attributes = &unary->attributes.unary;
    bool gradient = unary->kind == OP_UNARY_GRAD;
    return (op_ending){
        .code = (gradient ? ENDING_DIFFERENTIATES : ENDING_APPLIES) | codes[attributes->function]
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
        buffer_span other =
            part->op->input_count > 1 ? bound->inputs[part->first_input] : (buffer_span){0};
        if (kind == OP_BINARY && ending->code == 0) {
            ending->code = ENDING_ADDS;
            ending->addend = READS(other);
        } else if ((kind == OP_UNARY || kind == OP_UNARY_GRAD) && ending->code <= ENDING_ADDS) {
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
