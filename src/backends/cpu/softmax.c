/* Softmax and cross-entropy over the rows of a matrix. */
#include <math.h>
#include <string.h>

#include "backends/cpu/kernels.h"
#include "backends/cpu/transcendental.h"

static void for_each_row(const cpu_task *task, int64_t element_cost, range_function body) {
    const tensor_type *scores = &task->op->inputs[0];
    bt_parallel_for(task, type_rows(scores), type_columns(scores) * element_cost, body);
}

/* A long row is taken in this many interleaved parts, so that it can be vectorized. */
enum { LANES = 16 };

VECTORIZED(find_largest, (const float *x, int64_t count, float *found), (x, count, found)) {
    float best = x[0];
    int64_t i = 0;
    if (count >= LANES) {
        float parts[LANES];
        memcpy(parts, x, sizeof parts);
        for (; i + LANES <= count; i += LANES) {
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++) {
                parts[lane] = x[i + lane] > parts[lane] ? x[i + lane] : parts[lane];
            }
        }
        for (int lane = 0; lane < LANES; lane++) {
            best = parts[lane] > best ? parts[lane] : best;
        }
    }
    for (; i < count; i++) {
        best = x[i] > best ? x[i] : best;
    }
    *found = best;
}

static float largest(const float *x, int64_t count) {
    float best = 0;
    find_largest(x, count, &best);
    return best;
}

/* Short rows would leave vectors empty, so exponentials are taken over a run of whole rows. */
VECTORIZED(exponentiate, (float *values, int64_t count), (values, count)) {
    for (int64_t i = 0; i < count; i++) {
        values[i] = vector_exp(values[i]);
    }
}

/* y = exp(x - the largest of its row) */
static void shifted_exponentials(const float *x, int64_t rows, int64_t classes, float *restrict y) {
    for (int64_t first = 0; first < rows * classes; first += classes) {
        float peak = largest(x + first, classes);
        for (int64_t i = first; i < first + classes; i++) {
            y[i] = x[i] - peak;
        }
    }
    exponentiate(y, rows * classes);
}

/* The sum of the values, each times its factor unless those are NULL. */
VECTORIZED(add_up, (const float *values, const float *factors, int64_t count, double *sum),
           (values, factors, count, sum)) {
    double parts[LANES] = {0};
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            parts[lane] +=
                factors != NULL ? values[i + lane] * factors[i + lane] : values[i + lane];
        }
    }
    double total = 0;
    for (int lane = 0; i > 0 && lane < LANES; lane++) {
        total += parts[lane];
    }
    for (; i < count; i++) {
        total += factors != NULL ? values[i] * factors[i] : values[i];
    }
    *sum = total;
}

static double weighted_sum(const float *values, const float *factors, int64_t count) {
    double sum = 0;
    add_up(values, factors, count, &sum);
    return sum;
}

static double sum_of(const float *values, int64_t count) {
    return weighted_sum(values, NULL, count);
}

static void scale_to_sum(float *values, int64_t count, float wanted) {
    float factor = (float)(wanted / sum_of(values, count));
    for (int64_t i = 0; i < count; i++) {
        values[i] *= factor;
    }
}

/* Leaves those of some rows of the first input in the same rows of `to`, and returns that. */
static float *exponentials_of_rows(const cpu_task *task, int64_t begin, int64_t end, float *to) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    shifted_exponentials((const float *)task->inputs[0] + begin * classes, end - begin, classes,
                         to + begin * classes);
    return to;
}

static void softmax_rows(const cpu_task *task, int64_t begin, int64_t end) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    float *y = exponentials_of_rows(task, begin, end, task->outputs[0]);
    for (int64_t row = begin; row < end; row++) {
        scale_to_sum(y + row * classes, classes, 1);
    }
}

void bt_cpu_softmax(const cpu_task *task) {
    for_each_row(task, SLOW_ELEMENT_COST / 2, softmax_rows);
}

static void softmax_grad_rows(const cpu_task *task, int64_t begin, int64_t end) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    for (int64_t row = begin; row < end; row++) {
        const float *y = (const float *)task->inputs[0] + row * classes;
        const float *dy = (const float *)task->inputs[1] + row * classes;
        float *restrict dx = (float *)task->outputs[0] + row * classes;
        double dot = weighted_sum(y, dy, classes);
        for (int64_t i = 0; i < classes; i++) {
            dx[i] = y[i] * (dy[i] - (float)dot);
        }
    }
}

void bt_cpu_softmax_grad(const cpu_task *task) {
    for_each_row(task, 2, softmax_grad_rows);
}

static void log_softmax_rows(const cpu_task *task, int64_t begin, int64_t end) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    exponentials_of_rows(task, begin, end, task->outputs[0]);
    for (int64_t row = begin; row < end; row++) {
        const float *x = (const float *)task->inputs[0] + row * classes;
        float *restrict y = (float *)task->outputs[0] + row * classes;
        float peak = largest(x, classes);
        float normalizer = logf((float)sum_of(y, classes));
        for (int64_t i = 0; i < classes; i++) {
            y[i] = x[i] - peak - normalizer;
        }
    }
}

void bt_cpu_log_softmax(const cpu_task *task) {
    for_each_row(task, SLOW_ELEMENT_COST / 2, log_softmax_rows);
}

static void cross_entropy_rows(const cpu_task *task, int64_t begin, int64_t end) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    const int32_t *labels = task->inputs[1];
    float *losses = task->outputs[0];
    const float *exponentials = exponentials_of_rows(task, begin, end, task->scratch);
    for (int64_t row = begin; row < end; row++) {
        const float *x = (const float *)task->inputs[0] + row * classes;
        float peak = largest(x, classes);
        bool valid = labels[row] >= 0 && labels[row] < classes;
        float normalizer = logf((float)sum_of(exponentials + row * classes, classes));
        losses[row] = valid ? normalizer - (x[labels[row]] - peak) : NAN;
    }
}

int64_t bt_cpu_cross_entropy_scratch(const cpu_task *task) {
    return type_bytes(&task->op->inputs[0]);
}

void bt_cpu_cross_entropy(const cpu_task *task) {
    for_each_row(task, SLOW_ELEMENT_COST / 2, cross_entropy_rows);
}

static void cross_entropy_grad_rows(const cpu_task *task, int64_t begin, int64_t end) {
    int64_t classes = type_columns(&task->op->inputs[0]);
    const int32_t *labels = task->inputs[1];
    const float *dlosses = task->inputs[2];
    exponentials_of_rows(task, begin, end, task->outputs[0]);
    for (int64_t row = begin; row < end; row++) {
        float *dx = (float *)task->outputs[0] + row * classes;
        bool valid = labels[row] >= 0 && labels[row] < classes;
        scale_to_sum(dx, classes, valid ? dlosses[row] : NAN);
        if (valid) {
            dx[labels[row]] -= dlosses[row];
        }
    }
}

void bt_cpu_cross_entropy_grad(const cpu_task *task) {
    for_each_row(task, SLOW_ELEMENT_COST / 2, cross_entropy_grad_rows);
}
