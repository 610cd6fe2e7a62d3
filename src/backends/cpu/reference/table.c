/* The reference kernels, by op. */
#include "backends/cpu/reference/reference.h"

/* No backend runs a view or an exchange, and a fused op is defined by its parts. */
#define bt_reference_reshape NULL
#define bt_reference_stop_gradient NULL
#define bt_reference_exchange NULL
#define bt_reference_fused NULL

/* These are defined by their formulas. */
#define bt_reference_fill NULL
#define bt_reference_unary NULL
#define bt_reference_unary_grad NULL
#define bt_reference_binary NULL
#define bt_reference_select NULL
#define bt_reference_expand NULL
#define bt_reference_dropout NULL
#define bt_reference_blend NULL
#define bt_reference_update NULL
#define bt_reference_reset NULL

static int64_t scratch_bytes(const cpu_task *task) {
    bool attends = task->op->kind == OP_ATTENTION || task->op->kind == OP_ATTENTION_GRAD;
    return attends ? bt_reference_attention_scratch(task) : 0;
}

#define REFERENCE_ENTRY(NAME, op) \
    [OP_##NAME] = {"plain loop", .compute = bt_reference_##op, .scratch_bytes = scratch_bytes},

const cpu_kernel bt_reference_kernels[OP_COUNT] = {OP_LIST(REFERENCE_ENTRY)};
