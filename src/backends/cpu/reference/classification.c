/* Reference: softmax, cross-entropy and accuracy. */
#include <float.h>
#include <math.h>

#include "backends/cpu/reference/reference.h"

/* As in TensorFlow, a NaN is never the largest. */
static int64_t first_largest(const float *x, int64_t count) {
    int64_t best = 0;
    float peak = -FLT_MAX;
    for (int64_t i = 0; i < count; i++) {
        if (x[i] > peak) {
            peak = x[i];
            best = i;
        }
    }
    return best;
}

/* log(sum(exp(x))), without overflow. */
static double log_sum_exp(const float *x, int64_t count) {
    double peak = x[first_largest(x, count)];
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += exp(x[i] - peak);
    }
    return peak + log(sum);
}

void bt_reference_softmax(const cpu_task *task) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    for (int64_t row = 0; row < type_rows(&task->op->inputs[0]); row++) {
        const float *x = (const float *)task->inputs[0] + row * classes;
        float *y = (float *)task->outputs[0] + row * classes;
        double normalizer = log_sum_exp(x, classes);
        for (int64_t i = 0; i < classes; i++) {
            y[i] = (float)exp(x[i] - normalizer);
        }
    }
}

void bt_reference_softmax_grad(const cpu_task *task) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    for (int64_t row = 0; row < type_rows(&task->op->inputs[0]); row++) {
        const float *y = (const float *)task->inputs[0] + row * classes;
        const float *dy = (const float *)task->inputs[1] + row * classes;
        float *dx = (float *)task->outputs[0] + row * classes;
        double dot = 0;
        for (int64_t i = 0; i < classes; i++) {
            dot += (double)y[i] * dy[i];
        }
        for (int64_t i = 0; i < classes; i++) {
            dx[i] = (float)(y[i] * (dy[i] - dot));
        }
    }
}

void bt_reference_log_softmax(const cpu_task *task) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    for (int64_t row = 0; row < type_rows(&task->op->inputs[0]); row++) {
        const float *x = (const float *)task->inputs[0] + row * classes;
        float *y = (float *)task->outputs[0] + row * classes;
        double normalizer = log_sum_exp(x, classes);
        for (int64_t i = 0; i < classes; i++) {
            y[i] = (float)(x[i] - normalizer);
        }
    }
}

void bt_reference_argmax(const cpu_task *task) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    int64_t rows = type_rows(&task->op->inputs[0]);
    int32_t *places = task->outputs[0];
    for (int64_t row = 0; row < rows; row++) {
        places[row] =
            (int32_t)first_largest((const float *)task->inputs[0] + row * classes, classes);
    }
}

void bt_reference_cross_entropy(const cpu_task *task) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    const int32_t *labels = task->inputs[1];
    float *losses = task->outputs[0];
    for (int64_t row = 0; row < type_rows(&task->op->inputs[0]); row++) {
        const float *x = (const float *)task->inputs[0] + row * classes;
        bool valid = labels[row] >= 0 && labels[row] < classes;
        losses[row] = valid ? (float)(log_sum_exp(x, classes) - x[labels[row]]) : NAN;
    }
}

void bt_reference_cross_entropy_grad(const cpu_task *task) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    const int32_t *labels = task->inputs[1];
    const float *dlosses = task->inputs[2];
    for (int64_t row = 0; row < type_rows(&task->op->inputs[0]); row++) {
        const float *x = (const float *)task->inputs[0] + row * classes;
        float *dx = (float *)task->outputs[0] + row * classes;
        double normalizer = log_sum_exp(x, classes);
        bool valid = labels[row] >= 0 && labels[row] < classes;
        for (int64_t i = 0; i < classes; i++) {
            dx[i] =
                valid ? (float)(dlosses[row] * (exp(x[i] - normalizer) - (i == labels[row]))) : NAN;
        }
    }
}

void bt_reference_label_match(const cpu_task *task) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    int64_t rows = type_rows(&task->op->inputs[0]);
    const int32_t *labels = task->inputs[1];
    float *matches = task->outputs[0];
    for (int64_t row = 0; row < rows; row++) {
        const float *scores = (const float *)task->inputs[0] + row * classes;
        matches[row] = first_largest(scores, classes) == labels[row] ? 1 : 0;
    }
}

void bt_reference_label_in_top(const cpu_task *task) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    int64_t rows = type_rows(&task->op->inputs[0]);
    const int32_t *labels = task->inputs[1];
    float *matches = task->outputs[0];
    for (int64_t row = 0; row < rows; row++) {
        const float *scores = (const float *)task->inputs[0] + row * classes;
        float own = labels[row] >= 0 && labels[row] < classes ? scores[labels[row]] : NAN;
        int64_t above = 0;
        for (int64_t i = 0; i < classes; i++) {
            above += scores[i] > own;
        }
        matches[row] = isfinite(own) && above < task->op->attributes.top.k ? 1 : 0;
    }
}
