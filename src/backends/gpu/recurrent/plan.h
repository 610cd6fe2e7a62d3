/* How a recurrence or its gradient is laid out for the kernels that shaders/recurrence.h describes.
 */
#ifndef BERTH_BACKENDS_GPU_RECURRENT_PLAN_H
#define BERTH_BACKENDS_GPU_RECURRENT_PLAN_H

#include "backends/gpu/formula.h"
#include "core/types/recurrence.h"
#include "shaders/recurrence.h"

enum { QUAD_FLOATS = 4 };

/* In floats. The bias is first, and then the dropout mask. */
typedef struct {
    int64_t bias_end;
    int64_t dropout_end;
    int64_t operands_start;
    int64_t operands_end;
} workspace_layout;

typedef struct {
    lowering *owner;
    recurrence size;
    bool is_gradient;
    bool is_stepwise;
    int64_t threads;
    int64_t width;
    int64_t tiles;
    int64_t quads;
    int64_t operands; /* Of each sample: one for all its gates, or one for each. */
    workspace_layout layout;
    buffer_span weights;
    buffer_span workspace;
    gpu_variant variant;
    bound_formula activations;
} recurrence_plan;

static inline bool has_input(const operation *op, int input) {
    return input < op->input_count;
}

static inline int64_t tile_floats(const recurrence_plan *self) {
    return self->size.gates * self->quads * self->width * QUAD_FLOATS;
}

/* The most floats that fit a binding, wherever in a tensor they begin. */
static inline int64_t window_floats(const gpu_limits *limits) {
    return (limits->max_binding_bytes - TENSOR_ALIGNMENT) / (int64_t)sizeof(float);
}

berth_status bt_gpu_plan_recurrence(lowering *owner, recurrence_plan *plan);

/* Packs the weights, and copies the other operands that have no binding of their own. */
berth_status bt_gpu_pack_recurrence(const recurrence_plan *self);

#endif
