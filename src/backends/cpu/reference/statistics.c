/* Reference: reductions and batch normalization. */
#include <math.h>

#include "backends/cpu/reference/reference.h"

void bt_reference_reduce(const cpu_task *task) {
    const reduce_attributes *shape = &task->op->attributes.reduce;
    const float *x = task->inputs[0];
    float *y = task->outputs[0];
    for (int64_t outer = 0; outer < shape->outer; outer++) {
        for (int64_t inner = 0; inner < shape->inner; inner++) {
            double sum = 0;
            for (int64_t i = 0; i < shape->length; i++) {
                sum += x[(outer * shape->length + i) * shape->inner + inner];
            }
            y[outer * shape->inner + inner] = (float)(sum * shape->scale);
        }
    }
}

void bt_reference_reduce_max(const cpu_task *task) {
    const reduce_attributes *shape = &task->op->attributes.reduce;
    const float *x = task->inputs[0];
    float *y = task->outputs[0];
    for (int64_t outer = 0; outer < shape->outer; outer++) {
        for (int64_t inner = 0; inner < shape->inner; inner++) {
            float peak = -INFINITY;
            for (int64_t i = 0; i < shape->length; i++) {
                float value = x[(outer * shape->length + i) * shape->inner + inner];
                peak = value > peak || isnan(value) ? value : peak;
            }
            y[outer * shape->inner + inner] = peak;
        }
    }
}

void bt_reference_expand(const cpu_task *task) {
    const reduce_attributes *shape = &task->op->attributes.reduce;
    const float *x = task->inputs[0];
    float *y = task->outputs[0];
    for (int64_t i = 0; i < shape->outer * shape->length * shape->inner; i++) {
        int64_t outer = i / shape->inner / shape->length;
        y[i] = x[outer * shape->inner + i % shape->inner] * shape->scale;
    }
}

void bt_reference_moments(const cpu_task *task) {
    const float *x = task->inputs[0];
    int64_t rows = type_rows(&task->op->inputs[0]);
    int64_t columns = type_columns(&task->op->inputs[0]);
    for (int64_t c = 0; c < columns; c++) {
        double mean = 0;
        for (int64_t row = 0; row < rows; row++) {
            mean += x[row * columns + c];
        }
        mean /= (double)rows;
        double squares = 0;
        for (int64_t row = 0; row < rows; row++) {
            squares += (x[row * columns + c] - mean) * (x[row * columns + c] - mean);
        }
        ((float *)task->outputs[0])[c] = (float)mean;
        ((float *)task->outputs[1])[c] = (float)(squares / (double)rows);
    }
}

static double input(const cpu_task *task, int which, int64_t index) {
    return ((const float *)task->inputs[which])[index];
}

static double deviation(const cpu_task *task, int64_t c) {
    return sqrt(input(task, NORM_VARIANCE, c) + task->op->attributes.batch_norm.epsilon);
}

static double normalized(const cpu_task *task, int64_t i, int64_t c) {
    return (input(task, NORM_X, i) - input(task, NORM_MEAN, c)) / deviation(task, c);
}

void bt_reference_batch_norm(const cpu_task *task) {
    float *y = task->outputs[0];
    int64_t columns = type_columns(&task->op->inputs[NORM_X]);
    int64_t count = type_count(&task->op->inputs[NORM_X]);
    for (int64_t i = 0; i < count; i++) {
        int64_t c = i % columns;
        y[i] = (float)(normalized(task, i, c) * input(task, NORM_GAMMA, c) +
                       input(task, NORM_BETA, c));
    }
}

void bt_reference_batch_norm_sums(const cpu_task *task) {
    int64_t columns = type_columns(&task->op->inputs[NORM_X]);
    int64_t count = type_count(&task->op->inputs[NORM_X]);
    for (int64_t c = 0; c < columns; c++) {
        double dgamma = 0;
        double dbeta = 0;
        for (int64_t i = c; i < count; i += columns) {
            dgamma += input(task, NORM_GRAD_DY, i) * normalized(task, i, c);
            dbeta += input(task, NORM_GRAD_DY, i);
        }
        ((float *)task->outputs[0])[c] = (float)dgamma;
        ((float *)task->outputs[1])[c] = (float)dbeta;
    }
}

void bt_reference_batch_norm_grad(const cpu_task *task) {
    float *dx = task->outputs[0];
    int64_t rows = type_rows(&task->op->inputs[NORM_X]);
    int64_t columns = type_columns(&task->op->inputs[NORM_X]);
    for (int64_t i = 0; i < rows * columns; i++) {
        int64_t c = i % columns;
        double dy = input(task, NORM_GRAD_DY, i);
        if (task->inputs[NORM_GRAD_DGAMMA] != NULL) {
            dy -= (input(task, NORM_GRAD_DBETA, c) +
                   normalized(task, i, c) * input(task, NORM_GRAD_DGAMMA, c)) /
                  (double)rows;
        }
        dx[i] = (float)(dy * input(task, NORM_GRAD_GAMMA, c) / deviation(task, c));
    }
}
