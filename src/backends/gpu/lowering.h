/* What the rule for one op works with, and the rules. */
#ifndef BERTH_BACKENDS_GPU_LOWERING_H
#define BERTH_BACKENDS_GPU_LOWERING_H

#include "backends/gpu/dispatch.h"
#include "base/numbers.h"

typedef uint32_t uint;
#define STRUCT(name) \
    typedef struct name name; \
    struct name
#include "shaders/interface.h"

/* lavapipe silently ends an invocation's loops after 65,535 trips in all, and long loops risk a
 * reset on real GPUs too. So on every device, no thread is given more than this. */
enum { MAX_TRIPS = 16384 };

typedef struct {
    const gpu_limits *limits;
    const operation *op;     /* Of a fused op, its anchor or its reduction if it has one. */
    const operation *whole;  /* The op of which it is a slice, or itself. */
    const formula *epilogue; /* What a fused op does after `op`, or NULL; */
    const formula *prologue; /* and what it does before. */
    int candidate;
    const buffer_span *inputs;
    const buffer_span *outputs;
    buffer_span scratch;
    struct packer *packer; /* NULL when the op is only being asked about. */
    kernel_choice choice;  /* A rule may name it. Otherwise it is named after its first kernel. */
    bt_error *error;
} lowering;

/* One dispatch, as a rule states it. */
typedef struct {
    gpu_variant variant;
    const void *parameters;
    size_t parameter_bytes;
    int64_t groups;
    /* All that the kernel declares, in order. UNUSED stands for one that this variant ignores. */
    gpu_binding bindings[MAX_BINDINGS];
    /* For a kernel that writes through shaders/epilogue.glsl, in place of those bindings. */
    buffer_span result;
    bool ends; /* Whether that is the op's result, and so goes through its epilogue. */
} launch;

#define PARAMETERS(value) .parameters = &(value), .parameter_bytes = sizeof(value)
#define READS(from) ((gpu_binding){.span = (from)})
#define WRITES(to) ((gpu_binding){.span = (to), .written = true})
#define UNUSED ((gpu_binding){.span.bytes = -1})

static inline int64_t output_count(const lowering *self) {
    return type_count(&self->op->outputs[0]);
}

static inline bool is_recurrence(const operation *op) {
    return op->kind == OP_RECURRENT || op->kind == OP_RECURRENT_GRAD;
}

/* The blocks of 4 random words that a result needs, wherever in the first of them it begins. */
static inline int64_t drawn_blocks(const lowering *self, draw_place place) {
    return divide_up(output_count(self) + (place.per_sample % 4 != 0 ? 3 : 0), 4);
}

/* Runs the op's rule, having begun a new submission if the op would overrun the present one. */
berth_status bt_gpu_apply_rule(lowering *self);

/* What a typical device of its kind would take, at the most; or 0 if it has no time limit. For a
 * recurrence, whose rule can end a submission between any two steps, it is one step's time. */
double bt_gpu_planned_seconds(const gpu_limits *limits, const operation *op);

/* Declines an op. */
berth_status bt_gpu_lacks_kernel(const operation *op, bt_error *error);

/* Declines an epilogue that not every kernel for products could have, and gives a hash of what it
 * changes in a variant. */
berth_status bt_gpu_identify_epilogue(const lowering *self, uint64_t *hash);

/* An input that the op may lack. */
gpu_binding bt_gpu_optional(const lowering *self, int input);

berth_status bt_gpu_emit(lowering *self, const launch *request);

/* Emits a kernel that has a thread for each of `items`, and sets its group size and count. */
berth_status bt_gpu_emit_items(lowering *self, int64_t items, launch request);

/* Kernels number their groups in one dimension, which is folded into three to fit the limit. */
berth_status bt_gpu_fold_groups(const gpu_limits *limits, int64_t count, uint32_t groups[3],
                                bt_error *error);

/* Room for `count` floats that lasts until the op ends. */
buffer_span bt_gpu_scratch(lowering *self, int64_t count);

divisor bt_gpu_divisor(int64_t value);

/* A sum over the rows of outer x rows x inner. */
typedef struct {
    int64_t outer;
    int64_t rows;
    int64_t inner;
    float scale;
    buffer_span x;    /* With no bytes, the terms come from the op's prologue. */
    buffer_span bias; /* If it has bytes, it is added to the sums, over and over along `inner`. */
    buffer_span result;
    bool ends; /* Whether the op's epilogue is applied, after the bias. */
} column_sum;

berth_status bt_gpu_sum_columns(lowering *self, column_sum sum);

/* products/choice.c */
berth_status bt_gpu_product(lowering *self);

/* data.c */
berth_status bt_gpu_random(lowering *self);
berth_status bt_gpu_copy(lowering *self);

/* Copies a box of 4-byte elements, through as many windows as it takes. */
berth_status bt_gpu_copy_box(lowering *self, copy_layout layout, buffer_span from, buffer_span to);

/* lines.c */
berth_status bt_gpu_scan(lowering *self);
berth_status bt_gpu_argsort(lowering *self);
berth_status bt_gpu_take(lowering *self);
berth_status bt_gpu_scatter(lowering *self);
berth_status bt_gpu_gather_grad(lowering *self);

/* images.c */
berth_status bt_gpu_max_pool(lowering *self);
berth_status bt_gpu_resample(lowering *self);
berth_status bt_gpu_warp(lowering *self);

/* layer_norm.c */
berth_status bt_gpu_layer_norm(lowering *self);

/* recurrent/turns.c */
berth_status bt_gpu_recurrent(lowering *self);

/* The most bytes that a recurrence binds beside its operands and weights. They grow with its batch.
 */
int64_t bt_gpu_recurrent_workspace(const operation *op);

/* tasks/formulas.c. The first is the rule of every op that has no other. */
berth_status bt_gpu_formula(lowering *self);
berth_status bt_gpu_fill(lowering *self);
berth_status bt_gpu_fill_output(lowering *self, float value);
berth_status bt_gpu_clear(lowering *self, buffer_span span);

/* tasks/elements.c */
berth_status bt_gpu_cast(lowering *self);
berth_status bt_gpu_gather(lowering *self);
berth_status bt_gpu_batch_norm(lowering *self);

/* tasks/reductions.c */
berth_status bt_gpu_reduce(lowering *self);
berth_status bt_gpu_moments(lowering *self);
berth_status bt_gpu_batch_norm_sums(lowering *self);
berth_status bt_gpu_rows(lowering *self);

/* `pairs` has the means, and the variances, of two sets of rows. The second set has
 * `second_weight` times as many rows as the first. */
berth_status bt_gpu_merge_moments(lowering *self, const buffer_span pairs[2],
                                  const buffer_span results[2], double second_weight);

/* tasks/state.c */
berth_status bt_gpu_advance(lowering *self);
berth_status bt_gpu_batch_indices(lowering *self);
berth_status bt_gpu_dropout(lowering *self);
berth_status bt_gpu_accumulate(lowering *self);

/* tasks/rates.c */
berth_status bt_gpu_schedule(lowering *self);
berth_status bt_gpu_rates(lowering *self);

#endif
