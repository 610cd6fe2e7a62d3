/* Updates variables in place, in float and in the order of Keras's arithmetic. */
#include <math.h>

#include "backends/cpu/kernels.h"

VECTORIZED static void blend_range(const cpu_task *task, int64_t begin, int64_t end) {
    float *restrict variable = task->inputs[0];
    const float *restrict value = task->inputs[1];
    float keep = task->op->attributes.blend.keep;
    float take = task->op->attributes.blend.take;
    for (int64_t i = begin; i < end; i++) {
        variable[i] = (keep == 0 ? 0 : keep * variable[i]) + take * value[i];
    }
}

void bt_cpu_blend(const cpu_task *task) {
    bt_parallel_for(task, type_count(&task->op->inputs[0]), 1, blend_range);
}

VECTORIZED static void sgd_range(const cpu_task *task, int64_t begin, int64_t end) {
    float *restrict weight = task->inputs[UPDATE_WEIGHT];
    const float *restrict gradient = task->inputs[UPDATE_GRADIENT];
    float *restrict velocity = task->inputs[UPDATE_MOMENTUM];
    float rate = *(const float *)task->inputs[UPDATE_RATE];
    float momentum = task->op->attributes.sgd.momentum;
    bool nesterov = task->op->attributes.sgd.nesterov;
    if (velocity == NULL) {
        for (int64_t i = begin; i < end; i++) {
            weight[i] -= gradient[i] * rate;
        }
        return;
    }
    for (int64_t i = begin; i < end; i++) {
        float moved = velocity[i] * momentum - gradient[i] * rate;
        velocity[i] = moved;
        weight[i] += nesterov ? moved * momentum - gradient[i] * rate : moved;
    }
}

void bt_cpu_sgd(const cpu_task *task) {
    bt_parallel_for(task, type_count(&task->op->inputs[UPDATE_WEIGHT]), 1, sgd_range);
}

VECTORIZED static void adam_range(const cpu_task *task, int64_t begin, int64_t end) {
    float *restrict weight = task->inputs[UPDATE_WEIGHT];
    const float *restrict gradient = task->inputs[UPDATE_GRADIENT];
    float *restrict mean = task->inputs[UPDATE_MOMENTUM];
    float *restrict squares = task->inputs[UPDATE_SQUARES];
    float *restrict peak = task->inputs[UPDATE_PEAK];
    float rate = *(const float *)task->inputs[UPDATE_RATE];
    float mean_gain = (float)(1 - task->op->attributes.adam.beta_1);
    float squares_gain = (float)(1 - task->op->attributes.adam.beta_2);
    float epsilon = task->op->attributes.adam.epsilon;
    for (int64_t i = begin; i < end; i++) {
        mean[i] += (gradient[i] - mean[i]) * mean_gain;
        squares[i] += (gradient[i] * gradient[i] - squares[i]) * squares_gain;
        float scale = squares[i];
        if (peak != NULL) {
            scale = peak[i] > scale ? peak[i] : scale;
            peak[i] = scale;
        }
        weight[i] -= mean[i] * rate / (sqrtf(scale) + epsilon);
    }
}

void bt_cpu_adam(const cpu_task *task) {
    const int64_t streams = 4;
    bt_parallel_for(task, type_count(&task->op->inputs[UPDATE_WEIGHT]), streams, adam_range);
}
