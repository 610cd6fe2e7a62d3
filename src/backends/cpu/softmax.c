/* Softmax and cross-entropy over the rows of a matrix. */
#include <math.h>

#include "backends/cpu/kernels.h"

static void for_each_row(const cpu_task *task, int64_t element_cost, range_function body) {
    const tensor_type *scores = &task->op->inputs[0];
    bt_parallel_for(task, type_rows(scores), type_columns(scores) * element_cost, body);
}

static float largest(const float *x, int64_t count) {
    float best = x[0];
    for (int64_t i = 1; i < count; i++) {
        best = x[i] > best ? x[i] : best;
    }
    return best;
}

/* y = weight * softmax(x) */
static void weighted_softmax(const float *x, int64_t count, float weight, float *restrict y) {
    float peak = largest(x, count);
    double total = 0;
    for (int64_t i = 0; i < count; i++) {
        y[i] = expf(x[i] - peak);
        total += y[i];
    }
    float factor = (float)(weight / total);
    for (int64_t i = 0; i < count; i++) {
        y[i] *= factor;
    }
}

static void softmax_rows(const cpu_task *task, int64_t begin, int64_t end) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    for (int64_t row = begin; row < end; row++) {
        weighted_softmax((const float *)task->inputs[0] + row * classes, classes, 1,
                         (float *)task->outputs[0] + row * classes);
    }
}

void bt_cpu_softmax(const cpu_task *task) {
    for_each_row(task, SLOW_ELEMENT_COST, softmax_rows);
}

static void softmax_grad_rows(const cpu_task *task, int64_t begin, int64_t end) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    for (int64_t row = begin; row < end; row++) {
        const float *y = (const float *)task->inputs[0] + row * classes;
        const float *dy = (const float *)task->inputs[1] + row * classes;
        float *restrict dx = (float *)task->outputs[0] + row * classes;
        double dot = 0;
        for (int64_t i = 0; i < classes; i++) {
            dot += y[i] * dy[i];
        }
        for (int64_t i = 0; i < classes; i++) {
            dx[i] = y[i] * (dy[i] - (float)dot);
        }
    }
}

void bt_cpu_softmax_grad(const cpu_task *task) {
    for_each_row(task, 2, softmax_grad_rows);
}

/* log(sum(exp(x - peak))) */
static float log_sum_exp(const float *x, int64_t count, float peak) {
    double total = 0;
    for (int64_t i = 0; i < count; i++) {
        total += expf(x[i] - peak);
    }
    return logf((float)total);
}

static void log_softmax_rows(const cpu_task *task, int64_t begin, int64_t end) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    for (int64_t row = begin; row < end; row++) {
        const float *x = (const float *)task->inputs[0] + row * classes;
        float *restrict y = (float *)task->outputs[0] + row * classes;
        float peak = largest(x, classes);
        float normalizer = log_sum_exp(x, classes, peak);
        for (int64_t i = 0; i < classes; i++) {
            y[i] = x[i] - peak - normalizer;
        }
    }
}

void bt_cpu_log_softmax(const cpu_task *task) {
    for_each_row(task, SLOW_ELEMENT_COST, log_softmax_rows);
}

static void cross_entropy_rows(const cpu_task *task, int64_t begin, int64_t end) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    const int32_t *labels = task->inputs[1];
    float *losses = task->outputs[0];
    for (int64_t row = begin; row < end; row++) {
        const float *x = (const float *)task->inputs[0] + row * classes;
        float peak = largest(x, classes);
        bool valid = labels[row] >= 0 && labels[row] < classes;
        losses[row] = valid ? log_sum_exp(x, classes, peak) - (x[labels[row]] - peak) : NAN;
    }
}

void bt_cpu_cross_entropy(const cpu_task *task) {
    for_each_row(task, SLOW_ELEMENT_COST, cross_entropy_rows);
}

static void cross_entropy_grad_rows(const cpu_task *task, int64_t begin, int64_t end) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    const int32_t *labels = task->inputs[1];
    const float *dlosses = task->inputs[2];
    for (int64_t row = begin; row < end; row++) {
        float *dx = (float *)task->outputs[0] + row * classes;
        bool valid = labels[row] >= 0 && labels[row] < classes;
        weighted_softmax((const float *)task->inputs[0] + row * classes, classes,
                         valid ? dlosses[row] : NAN, dx);
        if (valid) {
            dx[labels[row]] -= dlosses[row];
        }
    }
}

void bt_cpu_cross_entropy_grad(const cpu_task *task) {
    for_each_row(task, SLOW_ELEMENT_COST, cross_entropy_grad_rows);
}
