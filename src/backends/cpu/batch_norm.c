/* Applies batch normalization and its input gradient. What depends only on the channel is worked
 * out once, in scratch memory, so that the pass over the rows has no division or root. */
#include <math.h>

#include "backends/cpu/kernels.h"

/* The vectors in scratch memory. */
enum { GAIN, SLOPE, SHIFT, VECTOR_COUNT };

int64_t bt_cpu_batch_norm_scratch(const cpu_task *task) {
    return VECTOR_COUNT * type_columns(&task->op->inputs[NORM_X]) * (int64_t)sizeof(float);
}

static float *scratch_vector(const cpu_task *task, int which) {
    return (float *)task->scratch + which * type_columns(&task->op->inputs[NORM_X]);
}

/* gain = gamma / sqrt(variance + epsilon) */
VECTORIZED(compute_gain, (const cpu_task *task, const float *gamma), (task, gamma)) {
    const float *variance = task->inputs[NORM_VARIANCE];
    float *restrict gain = scratch_vector(task, GAIN);
    float epsilon = task->op->attributes.batch_norm.epsilon;
    int64_t columns = type_columns(&task->op->inputs[NORM_X]);
    for (int64_t c = 0; c < columns; c++) {
        gain[c] = gamma[c] / sqrtf(variance[c] + epsilon);
    }
}

VECTORIZED_RANGE(normalize_rows) {
    int64_t columns = type_columns(&task->op->inputs[NORM_X]);
    const float *mean = task->inputs[NORM_MEAN];
    const float *beta = task->inputs[NORM_BETA];
    const float *gain = scratch_vector(task, GAIN);
    for (int64_t row = begin; row < end; row++) {
        const float *x = (const float *)task->inputs[NORM_X] + row * columns;
        float *restrict y = (float *)task->outputs[0] + row * columns;
        for (int64_t c = 0; c < columns; c++) {
            y[c] = (x[c] - mean[c]) * gain[c] + beta[c];
        }
    }
}

void bt_cpu_batch_norm(const cpu_task *task) {
    const tensor_type *x = &task->op->inputs[NORM_X];
    compute_gain(task, task->inputs[NORM_GAMMA]);
    bt_parallel_produce(task, type_rows(x), type_columns(x), normalize_rows);
}

/* The terms by which the batch's own statistics change the gradient. */
VECTORIZED(compute_corrections, (const cpu_task *task), (task)) {
    const float *variance = task->inputs[NORM_VARIANCE];
    const float *dgamma = task->inputs[NORM_GRAD_DGAMMA];
    const float *dbeta = task->inputs[NORM_GRAD_DBETA];
    float *restrict slope = scratch_vector(task, SLOPE);
    float *restrict shift = scratch_vector(task, SHIFT);
    float epsilon = task->op->attributes.batch_norm.epsilon;
    float per_row = (float)(1 / (double)type_rows(&task->op->inputs[NORM_X]));
    int64_t columns = type_columns(&task->op->inputs[NORM_X]);
    for (int64_t c = 0; c < columns; c++) {
        slope[c] = dgamma[c] * per_row / sqrtf(variance[c] + epsilon);
        shift[c] = dbeta[c] * per_row;
    }
}

VECTORIZED_RANGE(gradient_rows) {
    int64_t columns = type_columns(&task->op->inputs[NORM_X]);
    const float *mean = task->inputs[NORM_MEAN];
    const float *gain = scratch_vector(task, GAIN);
    const float *slope = scratch_vector(task, SLOPE);
    const float *shift = scratch_vector(task, SHIFT);
    for (int64_t row = begin; row < end; row++) {
        const float *x = (const float *)task->inputs[NORM_X] + row * columns;
        const float *dy = (const float *)task->inputs[NORM_GRAD_DY] + row * columns;
        float *restrict dx = (float *)task->outputs[0] + row * columns;
        if (task->inputs[NORM_GRAD_DGAMMA] == NULL) {
            for (int64_t c = 0; c < columns; c++) {
                dx[c] = gain[c] * dy[c];
            }
        } else {
            for (int64_t c = 0; c < columns; c++) {
                dx[c] = gain[c] * (dy[c] - shift[c] - (x[c] - mean[c]) * slope[c]);
            }
        }
    }
}

void bt_cpu_batch_norm_grad(const cpu_task *task) {
    const tensor_type *x = &task->op->inputs[NORM_X];
    compute_gain(task, task->inputs[NORM_GRAD_GAMMA]);
    if (task->inputs[NORM_GRAD_DGAMMA] != NULL) {
        compute_corrections(task);
    }
    bt_parallel_produce(task, type_rows(x), type_columns(x), gradient_rows);
}
