/* Layer normalization and its input gradient. Each row is centred into the result, and finished
 * there while it is in the cache. */
#include <math.h>

#include "backends/cpu/kernels.h"

#define INLINED static inline __attribute__((always_inline))

/* The partial sums of a row. Their number is fixed, so every instruction set gives the same bits.
 */
enum { LANES = 8 };
typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));

/* The passes over a row, for sharing out the work. */
enum { ELEMENT_COST = 4 };

INLINED float or_one(const float *factors, int64_t i) {
    return factors != NULL ? factors[i] : 1;
}

/* The mean of a * b * c, of which the last two may be NULL. */
INLINED float mean_product(const float *a, const float *b, const float *c, int64_t count) {
    lanes sums = {0};
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        lanes terms = *(const lanes *)(a + i);
        if (b != NULL) {
            terms *= *(const lanes *)(b + i);
        }
        if (c != NULL) {
            terms *= *(const lanes *)(c + i);
        }
        sums += terms;
    }
    float rest = 0;
    for (; i < count; i++) {
        rest += a[i] * or_one(b, i) * or_one(c, i);
    }
    float even = (sums[0] + sums[4]) + (sums[2] + sums[6]);
    float odd = (sums[1] + sums[5]) + (sums[3] + sums[7]);
    return (even + odd + rest) / (float)count;
}

/* Returns 1 over the deviation. The mean is of distances from the first element, so that it keeps
 * its digits in a row that is far from 0. */
INLINED float centre_row(const operation *op, const float *x, float *restrict centred,
                         int64_t count) {
    bool centers = op->attributes.layer_norm.centered;
    float first = centers ? x[0] : 0;
    for (int64_t i = 0; i < count; i++) {
        centred[i] = x[i] - first;
    }
    float mean = centers ? mean_product(centred, NULL, NULL, count) : 0;
    for (int64_t i = 0; i < count; i++) {
        centred[i] -= mean;
    }
    return 1 /
           sqrtf(mean_product(centred, centred, NULL, count) + op->attributes.layer_norm.epsilon);
}

VECTORIZED_RANGE(normalize_rows) {
    int64_t count = type_columns(&task->op->inputs[0]);
    const float *gamma = task->inputs[LAYER_NORM_GAMMA];
    const float *beta = task->inputs[LAYER_NORM_BETA];
    for (int64_t first = begin * count; first < end * count; first += count) {
        float *restrict y = (float *)task->outputs[0] + first;
        float scale = centre_row(task->op, (const float *)task->inputs[0] + first, y, count);
        for (int64_t i = 0; i < count; i++) {
            y[i] = y[i] * scale * or_one(gamma, i) + (beta != NULL ? beta[i] : 0);
        }
    }
}

void bt_cpu_layer_norm(const cpu_task *task) {
    const tensor_type *x = &task->op->inputs[0];
    bt_parallel_produce(task, type_rows(x), ELEMENT_COST * type_columns(x), normalize_rows);
}

INLINED void gradient_row(const cpu_task *task, const float *gamma, int64_t first, int64_t count) {
    const float *dy = (const float *)task->inputs[LAYER_NORM_GRAD_DY] + first;
    float *restrict dx = (float *)task->outputs[0] + first;
    float scale = centre_row(task->op, (const float *)task->inputs[0] + first, dx, count);
    float shift =
        task->op->attributes.layer_norm.centered ? mean_product(dy, gamma, NULL, count) : 0;
    float slope = mean_product(dy, gamma, dx, count) * scale * scale;
    for (int64_t i = 0; i < count; i++) {
        dx[i] = (dy[i] * or_one(gamma, i) - shift - dx[i] * slope) * scale;
    }
}

VECTORIZED_RANGE(gradient_rows) {
    int64_t count = type_columns(&task->op->inputs[0]);
    const float *gamma = task->inputs[LAYER_NORM_GRAD_GAMMA];
    for (int64_t first = begin * count; first < end * count; first += count) {
        /* Each call is compiled without the tests of gamma. */
        if (gamma != NULL) {
            gradient_row(task, gamma, first, count);
        } else {
            gradient_row(task, NULL, first, count);
        }
    }
}

void bt_cpu_layer_norm_grad(const cpu_task *task) {
    const tensor_type *x = &task->op->inputs[0];
    bt_parallel_produce(task, type_rows(x), type_columns(x) * 2 * ELEMENT_COST, gradient_rows);
}
