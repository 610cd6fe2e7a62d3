/* Which kernel the "cpu" device uses for each op. */
#include "backends/cpu/kernels.h"

#include "backends/cpu/products/products.h"

#define VECTOR(...) (&(const cpu_kernel){.name = "vector loop", .compute = __VA_ARGS__})

/* An op that does a few scalar operations a step gains nothing from a second implementation. */
#define PLAIN(kind) (&bt_reference_kernels[kind])

static const cpu_kernel *const kernels[OP_COUNT] = {
    [OP_ARGMAX] = PLAIN(OP_ARGMAX),
    [OP_LABEL_MATCH] = PLAIN(OP_LABEL_MATCH),
    [OP_LABEL_IN_TOP] = PLAIN(OP_LABEL_IN_TOP),
    [OP_ADVANCE] = PLAIN(OP_ADVANCE),
    [OP_BATCH_INDICES] = PLAIN(OP_BATCH_INDICES),
    [OP_SCHEDULE] = PLAIN(OP_SCHEDULE),
    [OP_RATES] = PLAIN(OP_RATES),
    [OP_CAST] = VECTOR(bt_cpu_gather),
    [OP_GATHER] = VECTOR(bt_cpu_gather),
    [OP_GATHER_GRAD] = VECTOR(bt_cpu_gather_grad, .scratch_bytes = bt_cpu_gather_grad_scratch),
    [OP_COPY] = VECTOR(bt_cpu_copy, .takes_epilogue = true),
    [OP_CONCATENATE] = VECTOR(bt_cpu_copy),
    [OP_SLICE_UPDATE] = VECTOR(bt_cpu_copy),
    [OP_TAKE] = VECTOR(bt_cpu_take),
    [OP_SCATTER] = VECTOR(bt_cpu_scatter, .scratch_bytes = bt_cpu_scatter_scratch),
    [OP_ARGSORT] = VECTOR(bt_cpu_argsort, .scratch_bytes = bt_cpu_argsort_scratch),
    [OP_SCAN] = VECTOR(bt_cpu_scan),
    [OP_FOLD] = VECTOR(bt_cpu_scan),
    [OP_REDUCE] =
        VECTOR(bt_cpu_reduce, .scratch_bytes = bt_cpu_column_scratch, .takes_prologue = true),
    [OP_REDUCE_MAX] =
        VECTOR(bt_cpu_reduce, .scratch_bytes = bt_cpu_column_scratch, .takes_prologue = true),
    [OP_MAX_POOL] = VECTOR(bt_cpu_max_pool),
    [OP_MAX_POOL_GRAD] = VECTOR(bt_cpu_max_pool_grad, .takes_epilogue = true),
    [OP_RESAMPLE] = VECTOR(bt_cpu_resample),
    [OP_RESAMPLE_GRAD] = VECTOR(bt_cpu_resample_grad),
    [OP_WARP] = VECTOR(bt_cpu_warp, .scratch_bytes = bt_cpu_warp_scratch),
    [OP_MOMENTS] = VECTOR(bt_cpu_moments, .scratch_bytes = bt_cpu_column_scratch),
    [OP_BATCH_NORM] = VECTOR(bt_cpu_batch_norm, .scratch_bytes = bt_cpu_batch_norm_scratch,
                             .takes_epilogue = true),
    [OP_BATCH_NORM_SUMS] = VECTOR(bt_cpu_batch_norm_sums, .scratch_bytes = bt_cpu_column_scratch),
    [OP_BATCH_NORM_GRAD] = VECTOR(
        bt_cpu_batch_norm_grad, .scratch_bytes = bt_cpu_batch_norm_scratch, .takes_epilogue = true),
    [OP_LAYER_NORM] = VECTOR(bt_cpu_layer_norm, .takes_epilogue = true),
    [OP_LAYER_NORM_GRAD] = VECTOR(bt_cpu_layer_norm_grad, .takes_epilogue = true),
    [OP_RECURRENT] = &bt_cpu_recurrence,
    [OP_RECURRENT_GRAD] = &bt_cpu_recurrence,
    [OP_ATTENTION] = &bt_tiled_attention,
    [OP_ATTENTION_GRAD] = &bt_tiled_attention,
    [OP_SOFTMAX] = VECTOR(bt_cpu_softmax),
    [OP_SOFTMAX_GRAD] = VECTOR(bt_cpu_softmax_grad),
    [OP_LOG_SOFTMAX] = VECTOR(bt_cpu_log_softmax),
    [OP_CROSS_ENTROPY] =
        VECTOR(bt_cpu_cross_entropy, .scratch_bytes = bt_cpu_cross_entropy_scratch),
    [OP_CROSS_ENTROPY_GRAD] = VECTOR(bt_cpu_cross_entropy_grad),
    [OP_RANDOM] = VECTOR(bt_cpu_random),
    [OP_ACCUMULATE] = VECTOR(bt_cpu_accumulate),
};

const cpu_kernel *bt_cpu_kernel(const processor *cpu, const operation *op) {
    static const cpu_kernel none = {0};
    static const cpu_kernel interpreter = {"vector loop", .compute = bt_cpu_formula};
    if (op->kind == OP_FUSED || bt_operation_is_elementwise(op)) {
        return &interpreter;
    }
    if (bt_operation_is_product(op)) {
        return bt_choose_product(cpu, op);
    }
    return kernels[op->kind] != NULL ? kernels[op->kind] : &none;
}
