/* Binds the result of a product or a pool, and the formula that it goes through. */
#include "backends/gpu/formula.h"

/* A thread of a large tile has 64 results, and a copy of the formula for each. At this many
 * additions they are several times as much code as all the rest. An estimate. */
enum { MAX_EPILOGUE_COST = 192 };

/* Whether four aligned results take one element of the operand, or four aligned ones. */
static bool suits_quads(const broadcast *pattern) {
    return pattern == NULL || pattern->run_count == 0 ||
           (pattern->runs[0].step == 1 ? pattern->runs[0].size : pattern->runs[0].step) % 4 == 0;
}

berth_status bt_gpu_bind_result(const lowering *self, launch *request, bound_formula *epilogue) {
    gpu_binding *bindings = request->bindings + EPILOGUE_BINDING;
    for (int i = 0; i < MAX_BINDINGS - EPILOGUE_BINDING; i++) {
        bindings[i] = (EPILOGUE_RESULTS >> i & 1) != 0 ? WRITES(request->result) : UNUSED;
    }
    if (!request->ends || self->epilogue == NULL) {
        return BERTH_OK;
    }
    formula_operand operands[FORMULA_OPERANDS];
    TRY(bt_gpu_bind_formula(self, self->epilogue, SITE_RESULT,
                            (free_operands){EPILOGUE_OPERANDS, EPILOGUE_RESULTS}, epilogue,
                            operands));
    bool has_quads = type_columns(&self->op->outputs[0]) % 4 == 0;
    /* Around a loop Mesa would not unroll a thread's results, which would then leave its registers.
     */
    bool suits = bt_formula_cost(self->epilogue) <= MAX_EPILOGUE_COST && epilogue->trips == 1;
    for (int i = 0; i < TABLE_BINDING - EPILOGUE_BINDING; i++) {
        if (operands[i].binding.span.bytes > 0) {
            bindings[i] = (gpu_binding){operands[i].binding.span, bindings[i].written};
            suits &= !has_quads || suits_quads(operands[i].pattern);
        }
    }
    return suits && bt_gpu_add_formula(&request->variant, epilogue)
               ? BERTH_OK
               : FAIL(self->error, BERTH_ERROR_UNSUPPORTED,
                      "its formula is too long for an epilogue, or its broadcast too uneven");
}

berth_status bt_gpu_identify_epilogue(const lowering *self, uint64_t *hash) {
    launch request = {.result = self->outputs[0], .ends = true};
    bound_formula epilogue;
    TRY(bt_gpu_bind_result(self, &request, &epilogue));
    *hash = bt_gpu_hash_variant(HASH_START, &request.variant);
    return BERTH_OK;
}
