/* Reference: counters, and the updates of variables. */
#include <math.h>

#include "backends/cpu/reference/reference.h"
#include "base/random.h"

void bt_reference_advance(const cpu_task *task) {
    uint32_t *counter = task->inputs[0];
    counter[0] += (uint32_t)task->op->attributes.advance.amount;
    if (counter[0] >= (uint32_t)task->op->attributes.advance.period) {
        counter[0] = 0;
        counter[1]++;
    }
}

void bt_reference_batch_indices(const cpu_task *task) {
    const batch_attributes *batch = &task->op->attributes.batch;
    const uint32_t *counter = task->inputs[0];
    uint32_t *indices = task->outputs[0];
    uint32_t rows = (uint32_t)batch->rows;
    for (uint32_t i = 0; i < (uint32_t)batch->count; i++) {
        uint32_t position = (counter[0] + i) % rows;
        indices[i] =
            batch->shuffle ? bt_random_shuffle(batch->seed, counter[1], rows, position) : position;
    }
}

void bt_reference_blend(const cpu_task *task) {
    float *variable = task->inputs[0];
    const float *value = task->inputs[1];
    double keep = task->op->attributes.blend.keep;
    double take = task->op->attributes.blend.take;
    int64_t count = type_count(&task->op->inputs[0]);
    for (int64_t i = 0; i < count; i++) {
        variable[i] = (float)((keep == 0 ? 0 : keep * variable[i]) + take * value[i]);
    }
}

void bt_reference_sgd(const cpu_task *task) {
    float *weight = task->inputs[UPDATE_WEIGHT];
    const float *gradient = task->inputs[UPDATE_GRADIENT];
    float *velocity = task->inputs[UPDATE_MOMENTUM];
    double rate = *(const float *)task->inputs[UPDATE_RATE];
    double momentum = task->op->attributes.sgd.momentum;
    int64_t count = type_count(&task->op->inputs[UPDATE_WEIGHT]);
    for (int64_t i = 0; i < count; i++) {
        double descent = -rate * gradient[i];
        double change = descent;
        if (velocity != NULL) {
            velocity[i] = (float)(momentum * velocity[i] + descent);
            change =
                task->op->attributes.sgd.nesterov ? momentum * velocity[i] + descent : velocity[i];
        }
        weight[i] = (float)(weight[i] + change);
    }
}

/* 1 - beta^step, where Keras rounds both beta and the power to float. */
static double bias_correction(double beta, double step) {
    return 1 - (double)(float)pow((float)beta, step);
}

void bt_reference_adam_rate(const cpu_task *task) {
    const adam_attributes *adam = &task->op->attributes.adam;
    const uint32_t *counter = task->inputs[1];
    double step = (double)counter[1] * INT32_MAX + counter[0] + 1;
    double learning_rate = *(const float *)task->inputs[0];
    *(float *)task->outputs[0] = (float)(learning_rate * sqrt(bias_correction(adam->beta_2, step)) /
                                         bias_correction(adam->beta_1, step));
}

void bt_reference_adam(const cpu_task *task) {
    const adam_attributes *adam = &task->op->attributes.adam;
    float *weight = task->inputs[UPDATE_WEIGHT];
    const float *gradient = task->inputs[UPDATE_GRADIENT];
    float *mean = task->inputs[UPDATE_MOMENTUM];
    float *squares = task->inputs[UPDATE_SQUARES];
    float *peak = task->inputs[UPDATE_PEAK];
    double rate = *(const float *)task->inputs[UPDATE_RATE];
    int64_t count = type_count(&task->op->inputs[UPDATE_WEIGHT]);
    for (int64_t i = 0; i < count; i++) {
        double g = gradient[i];
        mean[i] = (float)(mean[i] + (g - mean[i]) * (1 - adam->beta_1));
        squares[i] = (float)(squares[i] + (g * g - squares[i]) * (1 - adam->beta_2));
        if (peak != NULL) {
            peak[i] = fmaxf(peak[i], squares[i]);
        }
        double scale = peak != NULL ? peak[i] : squares[i];
        weight[i] = (float)(weight[i] - rate * mean[i] / (sqrt(scale) + adam->epsilon));
    }
}
