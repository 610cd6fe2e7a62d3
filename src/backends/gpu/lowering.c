/* Finds each op's rule, and checks and completes the dispatches that it asks for. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backends/gpu/packer.h"
#include "backends/gpu/slices/slices.h"
#include "core/graph/expansion.h"
#include "core/types/recurrence.h"

/* Two wavefronts on AMD and four warps on NVIDIA, and within what Vulkan guarantees. */
enum { ITEM_GROUP_THREADS = MIN_GROUP_THREADS };

static berth_status (*const rules[OP_COUNT])(lowering *) = {
    [OP_FILL] = bt_gpu_fill,
    [OP_CAST] = bt_gpu_cast,
    [OP_GATHER] = bt_gpu_gather,
    [OP_GATHER_GRAD] = bt_gpu_gather_grad,
    [OP_COPY] = bt_gpu_copy,
    [OP_CONCATENATE] = bt_gpu_copy,
    [OP_SLICE_UPDATE] = bt_gpu_copy,
    [OP_TAKE] = bt_gpu_take,
    [OP_SCATTER] = bt_gpu_scatter,
    [OP_ARGSORT] = bt_gpu_argsort,
    [OP_SCAN] = bt_gpu_scan,
    [OP_FOLD] = bt_gpu_scan,
    [OP_REDUCE] = bt_gpu_reduce,
    [OP_REDUCE_MAX] = bt_gpu_reduce,
    [OP_MATMUL] = bt_gpu_product,
    [OP_BATCHED_MATMUL] = bt_gpu_product,
    [OP_CONV] = bt_gpu_product,
    [OP_CONV_INPUT_GRAD] = bt_gpu_product,
    [OP_CONV_KERNEL_GRAD] = bt_gpu_product,
    [OP_MAX_POOL] = bt_gpu_max_pool,
    [OP_MAX_POOL_GRAD] = bt_gpu_max_pool,
    [OP_RESAMPLE] = bt_gpu_resample,
    [OP_RESAMPLE_GRAD] = bt_gpu_resample,
    [OP_WARP] = bt_gpu_warp,
    [OP_MOMENTS] = bt_gpu_moments,
    [OP_BATCH_NORM] = bt_gpu_batch_norm,
    [OP_BATCH_NORM_SUMS] = bt_gpu_batch_norm_sums,
    [OP_BATCH_NORM_GRAD] = bt_gpu_batch_norm,
    [OP_LAYER_NORM] = bt_gpu_layer_norm,
    [OP_LAYER_NORM_GRAD] = bt_gpu_layer_norm,
    [OP_RECURRENT] = bt_gpu_recurrent,
    [OP_RECURRENT_GRAD] = bt_gpu_recurrent,
    [OP_SOFTMAX] = bt_gpu_rows,
    [OP_SOFTMAX_GRAD] = bt_gpu_rows,
    [OP_LOG_SOFTMAX] = bt_gpu_rows,
    [OP_ARGMAX] = bt_gpu_rows,
    [OP_CROSS_ENTROPY] = bt_gpu_rows,
    [OP_CROSS_ENTROPY_GRAD] = bt_gpu_rows,
    [OP_LABEL_MATCH] = bt_gpu_rows,
    [OP_LABEL_IN_TOP] = bt_gpu_rows,
    [OP_ADVANCE] = bt_gpu_advance,
    [OP_BATCH_INDICES] = bt_gpu_batch_indices,
    [OP_DROPOUT] = bt_gpu_dropout,
    [OP_RANDOM] = bt_gpu_random,
    [OP_ACCUMULATE] = bt_gpu_accumulate,
    [OP_SCHEDULE] = bt_gpu_schedule,
    [OP_RATES] = bt_gpu_rates,
};

/* The ops whose rules apply an epilogue, and so can be the anchor of a fused op. A descriptor's
 * flag only lets the core offer one: a copy has that, for the CPU, and its rule here applies none.
 */
static const bool takes_epilogue[OP_COUNT] = {
    [OP_CAST] = true,           [OP_GATHER] = true,          [OP_REDUCE] = true,
    [OP_REDUCE_MAX] = true,     [OP_MAX_POOL] = true,        [OP_MAX_POOL_GRAD] = true,
    [OP_BATCH_NORM] = true,     [OP_BATCH_NORM_GRAD] = true, [OP_MATMUL] = true,
    [OP_BATCHED_MATMUL] = true, [OP_LAYER_NORM] = true,      [OP_LAYER_NORM_GRAD] = true,
    [OP_CONV] = true,           [OP_CONV_INPUT_GRAD] = true, [OP_CONV_KERNEL_GRAD] = true,
};

#define KERNEL_NAME(NAME, name) [KERNEL_##NAME] = #name,

const char *bt_gpu_kernel_name(gpu_kernel kernel) {
    static const char *const names[KERNEL_COUNT] = {KERNEL_LIST(KERNEL_NAME)};
    return names[kernel];
}

bool bt_gpu_same_variant(const gpu_variant *a, const gpu_variant *b) {
    return a->kernel == b->kernel && memcmp(a->constants, b->constants, sizeof a->constants) == 0 &&
           a->formulas.length == b->formulas.length &&
           memcmp(a->formulas.steps, b->formulas.steps,
                  a->formulas.length * sizeof(formula_step)) == 0;
}

uint64_t bt_gpu_hash_variant(uint64_t seed, const gpu_variant *variant) {
    seed = bt_hash(seed, &variant->kernel, sizeof variant->kernel);
    seed = bt_hash(seed, variant->constants, sizeof variant->constants);
    return bt_hash(seed, variant->formulas.steps, variant->formulas.length * sizeof(formula_step));
}

static int64_t lowered_by(int64_t limit, int64_t setting) {
    return setting > 0 ? min_of(limit, setting) : limit;
}

/* Estimates on the slow side. A discrete card's unit has 64 lanes at 1 GHz, and reaches 40% of its
 * peak. Nothing resets a software device. */
static double planned_flops(berth_device_kind kind, int64_t compute_units) {
    if (kind == BERTH_DEVICE_DISCRETE_GPU) {
        return fmin(50e9 * (double)max_of(compute_units, 1), 5e12);
    }
    return kind == BERTH_DEVICE_INTEGRATED_GPU ? 150e9 : 0;
}

double bt_gpu_planned_seconds(const gpu_limits *limits, const operation *op) {
    const double flops_for_a_byte = 16;
    double work = fmax(bt_operation_flops(op), flops_for_a_byte * bt_operation_bytes(op));
    work /= is_recurrence(op) ? (double)bt_recurrence(op).steps : 1;
    return limits->planned_flops > 0 ? work / limits->planned_flops : 0;
}

gpu_limits bt_gpu_limits(gpu_limits reported, berth_device_kind kind,
                         const test_switches *switches) {
    int64_t indexable = min_of(reported.max_binding_bytes, INT32_MAX) / 4 * 4;
    return (gpu_limits){
        .max_threads = lowered_by(reported.max_threads, switches->limits.max_threads),
        .max_shared_bytes =
            lowered_by(reported.max_shared_bytes, switches->limits.max_shared_bytes),
        .max_groups = lowered_by(reported.max_groups, switches->limits.max_groups),
        .max_binding_bytes = lowered_by(indexable, switches->limits.max_binding_bytes),
        .compute_units = switches->limits.compute_units > 0 ? switches->limits.compute_units
                                                            : max_of(reported.compute_units, 1),
        .is_serial = reported.is_serial && !switches->kernels.as_gpu,
        .subgroups = reported.subgroups,
        .workarounds = reported.workarounds | switches->limits.workarounds,
        .forced_tile = switches->kernels.tile,
        .forced_family = switches->kernels.family,
        .planned_flops = switches->limits.planned_flops > 0
                             ? switches->limits.planned_flops
                             : planned_flops(kind, reported.compute_units),
    };
}

divisor bt_gpu_divisor(int64_t value) {
    int shift = ceil_log2(value);
    uint64_t excess = ((uint64_t)1 << shift) - (uint64_t)value;
    return (divisor){(uint)value, (uint)((excess << 32) / (uint64_t)value + 1), (uint)shift};
}

buffer_span bt_gpu_scratch(lowering *self, int64_t count) {
    int64_t offset = round_up(self->choice.scratch_bytes, TENSOR_ALIGNMENT);
    int64_t bytes = count * (int64_t)sizeof(float);
    self->choice.scratch_bytes = offset + bytes;
    return (buffer_span){self->scratch.buffer, self->scratch.offset + offset, bytes};
}

gpu_binding bt_gpu_optional(const lowering *self, int input) {
    if (input >= self->op->input_count) {
        return UNUSED;
    }
    return (gpu_binding){self->inputs[input], bt_operation_updates(self->op, input)};
}

berth_status bt_gpu_fold_groups(const gpu_limits *limits, int64_t count, uint32_t groups[3],
                                bt_error *error) {
    int64_t limit = limits->max_groups;
    int64_t z = divide_up(divide_up(count, limit), limit);
    if (z > limit || count > INT32_MAX) {
        return FAIL(error, BERTH_ERROR_UNSUPPORTED,
                    "it needs more groups of threads than the device can launch at once");
    }
    int64_t y = divide_up(divide_up(count, z), limit);
    groups[0] = (uint32_t)divide_up(count, y * z);
    groups[1] = (uint32_t)y;
    groups[2] = (uint32_t)z;
    return BERTH_OK;
}

/* Extends a span to whole words, which is what kernels read. */
static berth_status fit_binding(const lowering *self, buffer_span *span) {
    span->bytes = round_up(span->bytes, sizeof(uint32_t));
    if (span->bytes > self->limits->max_binding_bytes) {
        return FAIL(self->error, BERTH_ERROR_UNSUPPORTED,
                    "a part of a tensor that cannot be cut takes %s, and a kernel there can see %s "
                    "at most; pin its layer to the CPU",
                    bt_bytes_text((uint64_t)span->bytes).text,
                    bt_bytes_text((uint64_t)self->limits->max_binding_bytes).text);
    }
    return BERTH_OK;
}

berth_status bt_gpu_emit_with_formula(lowering *self, const launch *request,
                                      const bound_formula *bound) {
    gpu_dispatch dispatch = {.variant = request->variant,
                             .parameter_bytes = request->parameter_bytes};
    memcpy(dispatch.parameters, request->parameters, request->parameter_bytes);
    for (int i = 0; i < MAX_BINDINGS && request->bindings[i].span.bytes != 0; i++) {
        /* The APIs want something bound even where nothing is read, so the first is repeated. */
        dispatch.bindings[i] = request->bindings[request->bindings[i].span.bytes < 0 ? 0 : i];
        TRY(fit_binding(self, &dispatch.bindings[i].span));
        dispatch.binding_count++;
    }
    TRY(bt_gpu_fold_groups(self->limits, request->groups, dispatch.groups, self->error));
    self->choice.dispatches++;
    if (self->choice.name[0] == '\0') {
        bt_text_append(self->choice.name, sizeof self->choice.name, "%s",
                       bt_gpu_kernel_name(request->variant.kernel));
    }
    return self->packer == NULL ? BERTH_OK : bt_pack_dispatch(self->packer, &dispatch, bound);
}

berth_status bt_gpu_emit(lowering *self, const launch *request) {
    launch completed = *request;
    bound_formula epilogue = {0};
    TRY(request->result.bytes > 0 ? bt_gpu_bind_result(self, &completed, &epilogue) : BERTH_OK);
    return bt_gpu_emit_with_formula(self, &completed, &epilogue);
}

berth_status bt_gpu_emit_task(lowering *self, const char *name, const gpu_task *task) {
    gpu_task fitted = *task;
    for (int i = 0; i < MAX_TASK_OPERANDS; i++) {
        TRY(has_operand(task, i) ? fit_binding(self, &fitted.operands[i].binding.span) : BERTH_OK);
    }
    uint32_t groups[3];
    TRY(bt_gpu_fold_groups(self->limits, bt_task_groups(&task->record), groups, self->error));
    self->choice.dispatches++;
    self->choice.light_dispatches++;
    if (self->choice.name[0] == '\0') {
        bt_text_append(self->choice.name, sizeof self->choice.name, "task: %s", name);
    }
    TRY(bt_stage_operands(self, &fitted));
    return self->packer == NULL ? BERTH_OK : bt_pack_task(self->packer, &fitted);
}

berth_status bt_gpu_emit_items(lowering *self, int64_t items, launch request) {
    request.variant.constants[0] = ITEM_GROUP_THREADS;
    request.groups = divide_up(items, ITEM_GROUP_THREADS);
    return bt_gpu_emit(self, &request);
}

berth_status bt_gpu_apply_rule(lowering *self) {
    if (self->packer != NULL) {
        TRY(bt_pack_reserve(self->packer, bt_gpu_planned_seconds(self->limits, self->op)));
    }
    return rules[self->op->kind] != NULL ? rules[self->op->kind](self) : bt_gpu_formula(self);
}

berth_status bt_gpu_lacks_kernel(const operation *op, bt_error *error) {
    return FAIL(error, BERTH_ERROR_UNSUPPORTED, "there is no kernel for %s", bt_operation_name(op));
}

static bool updates_variables(const formula *fused) {
    bool updates = false;
    for (int i = 0; i < fused->result_count; i++) {
        updates |= fused->results[i].to == TO_INPUT;
    }
    return updates;
}

/* Only single ops are cut into slices. An update stays out of an epilogue, since it costs less in
 * the dispatch that all updates share. */
static berth_status lower_fused(lowering *self) {
    const operation *whole = self->op;
    const operation *anchor = bt_fused_anchor(whole);
    const operation *reduction = bt_fused_reduction(whole);
    const operation *part = anchor != NULL ? anchor : reduction;
    formula fused;
    if (!bt_operation_formula(whole, &fused) ||
        (anchor != NULL ? !takes_epilogue[anchor->kind] || updates_variables(&fused)
                        : bt_gpu_planned_seconds(self->limits, whole) > SUBMISSION_SECONDS) ||
        (part != NULL && bt_gpu_needs_slices(self->limits, part))) {
        return bt_gpu_lacks_kernel(whole, self->error);
    }
    lowering own = *self;
    own.op = own.whole = part != NULL ? part : whole;
    own.epilogue = anchor != NULL ? &fused : NULL;
    own.prologue = reduction != NULL ? &fused : NULL;
    TRY(bt_gpu_apply_rule(&own));
    self->choice = own.choice;
    return BERTH_OK;
}

static berth_status lower_op(const gpu_limits *limits, const bound_operation *bound, packer *output,
                             kernel_choice *choice, bt_error *error);

static berth_status lower_parts(lowering *self, const bound_operation *whole,
                                const expansion *spelled) {
    kernel_choice *choice = &self->choice;
    for (size_t i = 0; i < spelled->parts.count; i++) {
        bound_operation part = bt_bind_part(spelled, i, whole);
        kernel_choice own;
        TRY(lower_op(self->limits, &part, self->packer, &own, self->error));
        choice->dispatches += own.dispatches;
        choice->light_dispatches += own.light_dispatches;
        choice->scratch_bytes =
            max_of(choice->scratch_bytes, spelled->scratch_bytes + own.scratch_bytes);
    }
    bt_text_append(choice->name, sizeof choice->name, "%zu simpler ops", spelled->parts.count);
    return BERTH_OK;
}

/* Each part is sliced by itself, if it needs to be. */
static berth_status lower_expanded(lowering *self, const bound_operation *whole) {
    expansion spelled = {0};
    berth_status status = bt_expand(self->op, &spelled, self->error);
    status = status == BERTH_OK ? lower_parts(self, whole, &spelled) : status;
    free(spelled.parts.items);
    return status;
}

static berth_status lower_op(const gpu_limits *limits, const bound_operation *bound, packer *output,
                             kernel_choice *choice, bt_error *error) {
    const operation *op = bound->op;
    lowering state = {.limits = limits,
                      .op = op,
                      .whole = op,
                      .candidate = bound->candidate,
                      .inputs = bound->inputs,
                      .outputs = bound->outputs,
                      .scratch = bound->scratch,
                      .packer = output,
                      .error = error};
    bool is_expanded = rules[op->kind] == NULL && bt_can_expand(op);
    berth_status status = op->kind == OP_FUSED              ? lower_fused(&state)
                          : is_expanded                     ? lower_expanded(&state, bound)
                          : bt_gpu_needs_slices(limits, op) ? bt_gpu_lower_slices(&state)
                                                            : bt_gpu_apply_rule(&state);
    *choice = state.choice;
    return status;
}

/* Lowering with no memory bound gives the answer, so the two can never disagree. */
berth_status bt_gpu_choose_kernel(const gpu_limits *limits, const operation *op, int candidate,
                                  kernel_choice *choice, bt_error *error) {
    bound_operation unbound = {.op = op, .candidate = candidate};
    for (int i = 0; i < op->input_count; i++) {
        unbound.inputs[i].bytes = type_bytes(&op->inputs[i]);
    }
    for (int i = 0; i < op->output_count; i++) {
        unbound.outputs[i].bytes = type_bytes(&op->outputs[i]);
    }
    return lower_op(limits, &unbound, NULL, choice, error);
}

static berth_status lower_ops(packer *output, const bound_operation *ops, size_t count) {
    for (; output->op_index < count; output->op_index++) {
        const bound_operation *next = &ops[output->op_index];
        kernel_choice choice;
        TRY(next->stays_apart ? bt_pack_flush(output) : BERTH_OK);
        TRY(lower_op(output->limits, next, output, &choice, output->error));
    }
    return bt_pack_end_submission(output);
}

berth_status bt_gpu_lower(const gpu_limits *limits, const bound_operation *ops, size_t count,
                          gpu_schedule *schedule, bt_error *error) {
    packer output = {limits, schedule, error};
    schedule->op_count = count;
    berth_status status = lower_ops(&output, ops, count);
    free(output.open.members.items);
    bt_gpu_place_barriers(schedule->dispatches.items, schedule->dispatches.count);
    return status;
}
