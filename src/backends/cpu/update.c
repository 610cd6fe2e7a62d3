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

/* The state of one kind, or NULL if the method does not keep it. */
#define STATE(task, kind) ((task)->inputs[bt_state_places(&(task)->op->attributes.update).kind])

static float step_rate(const cpu_task *task) {
    return ((const float *)task->inputs[UPDATE_RATES])[RATES_STEP];
}

VECTORIZED static void decay_range(const cpu_task *task, int64_t begin, int64_t end) {
    float *restrict weight = task->inputs[UPDATE_WEIGHT];
    float decay = (float)task->op->attributes.update.weight_decay;
    float rate = ((const float *)task->inputs[UPDATE_RATES])[RATES_LEARNING];
    for (int64_t i = begin; i < end; i++) {
        weight[i] -= weight[i] * decay * rate;
    }
}

VECTORIZED static void sgd_range(const cpu_task *task, int64_t begin, int64_t end) {
    float *restrict weight = task->inputs[UPDATE_WEIGHT];
    const float *restrict gradient = task->inputs[UPDATE_GRADIENT];
    float *restrict velocity = STATE(task, momentum);
    float rate = step_rate(task);
    float momentum = (float)task->op->attributes.update.momentum;
    bool nesterov = task->op->attributes.update.nesterov;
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

VECTORIZED static void adam_range(const cpu_task *task, int64_t begin, int64_t end) {
    float *restrict weight = task->inputs[UPDATE_WEIGHT];
    const float *restrict gradient = task->inputs[UPDATE_GRADIENT];
    float *restrict mean = STATE(task, momentum);
    float *restrict squares = STATE(task, squares);
    float *restrict peak = STATE(task, extra);
    float rate = step_rate(task);
    float mean_gain = (float)(1 - task->op->attributes.update.beta_1);
    float squares_gain = (float)(1 - task->op->attributes.update.beta_2);
    float epsilon = (float)task->op->attributes.update.epsilon;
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

VECTORIZED static void rmsprop_range(const cpu_task *task, int64_t begin, int64_t end) {
    float *restrict weight = task->inputs[UPDATE_WEIGHT];
    const float *restrict gradient = task->inputs[UPDATE_GRADIENT];
    float *restrict squares = STATE(task, squares);
    float *restrict velocity = STATE(task, momentum);
    float *restrict mean = STATE(task, extra);
    float rate = step_rate(task);
    float rho = (float)task->op->attributes.update.rho;
    float gain = (float)(1 - task->op->attributes.update.rho);
    float momentum = (float)task->op->attributes.update.momentum;
    float epsilon = (float)task->op->attributes.update.epsilon;
    for (int64_t i = begin; i < end; i++) {
        squares[i] = rho * squares[i] + gain * (gradient[i] * gradient[i]);
        float variance = squares[i];
        if (mean != NULL) {
            mean[i] = rho * mean[i] + gain * gradient[i];
            variance -= mean[i] * mean[i];
        }
        float change = rate * gradient[i] / sqrtf(variance + epsilon);
        if (velocity != NULL) {
            change += momentum * velocity[i];
            velocity[i] = change;
        }
        weight[i] -= change;
    }
}

VECTORIZED static void adagrad_range(const cpu_task *task, int64_t begin, int64_t end) {
    float *restrict weight = task->inputs[UPDATE_WEIGHT];
    const float *restrict gradient = task->inputs[UPDATE_GRADIENT];
    float *restrict squares = STATE(task, squares);
    float rate = step_rate(task);
    float epsilon = (float)task->op->attributes.update.epsilon;
    for (int64_t i = begin; i < end; i++) {
        squares[i] += gradient[i] * gradient[i];
        weight[i] -= rate * gradient[i] / sqrtf(squares[i] + epsilon);
    }
}

VECTORIZED static void adadelta_range(const cpu_task *task, int64_t begin, int64_t end) {
    float *restrict weight = task->inputs[UPDATE_WEIGHT];
    const float *restrict gradient = task->inputs[UPDATE_GRADIENT];
    float *restrict squares = STATE(task, squares);
    float *restrict changes = STATE(task, extra);
    float rate = step_rate(task);
    float rho = (float)task->op->attributes.update.rho;
    float gain = (float)(1 - task->op->attributes.update.rho);
    float epsilon = (float)task->op->attributes.update.epsilon;
    for (int64_t i = begin; i < end; i++) {
        squares[i] = rho * squares[i] + gain * (gradient[i] * gradient[i]);
        float change = sqrtf(changes[i] + epsilon) * gradient[i] / sqrtf(squares[i] + epsilon);
        changes[i] = rho * changes[i] + gain * (change * change);
        weight[i] -= rate * change;
    }
}

void bt_cpu_update(const cpu_task *task) {
    static const range_function methods[METHOD_COUNT] = {[METHOD_SGD] = sgd_range,
                                                         [METHOD_ADAM] = adam_range,
                                                         [METHOD_RMSPROP] = rmsprop_range,
                                                         [METHOD_ADAGRAD] = adagrad_range,
                                                         [METHOD_ADADELTA] = adadelta_range};
    const update_settings *settings = &task->op->attributes.update;
    const float *rates = task->inputs[UPDATE_RATES];
    if (settings->accumulation_steps > 1 && rates[RATES_DUE] == 0) {
        return;
    }
    int64_t count = type_count(&task->op->inputs[UPDATE_WEIGHT]);
    if (settings->weight_decay != 0) {
        bt_parallel_for(task, count, 1, decay_range);
    }
    int64_t streams = settings->method == METHOD_SGD ? 1 : 4;
    bt_parallel_for(task, count, streams, methods[settings->method]);
}
