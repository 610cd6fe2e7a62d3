/* Functions of one element, and their derivatives. */
#include <math.h>

#include "backends/cpu/exponential.h"
#include "backends/cpu/kernels.h"

/* Every comparison is written so that a NaN passes through. */
static inline float clip(float x, float low, float high) {
    return x < low ? low : (x > high ? high : x);
}

static inline float sigmoid(float x) {
    return 1 / (1 + vector_exp(-x));
}

static inline float normal_distribution(float x) {
    const float root_of_half = 0.70710678F;
    return 0.5F * erfcf(-x * root_of_half);
}

static inline float normal_density(float x) {
    const float peak = 0.39894228F;
    return peak * vector_exp(-0.5F * x * x);
}

static inline float silu_slope(float x) {
    float gate = sigmoid(x);
    return gate * (1 + x * (1 - gate));
}

VECTORIZED static void apply(const cpu_task *task, const float *x, float *y, int64_t count) {
    float alpha = task->op->attributes.unary.alpha;
    float beta = task->op->attributes.unary.beta;
    switch (task->op->attributes.unary.function) {
    case UNARY_RELU:
        EACH(y[i] = x[i] < 0 ? 0 : x[i]);
    case UNARY_SIGMOID:
        EACH(y[i] = sigmoid(x[i]));
    case UNARY_TANH:
        EACH(y[i] = vector_tanh(x[i]));
    case UNARY_EXP:
        EACH(y[i] = vector_exp(x[i]));
    case UNARY_LOG:
        EACH(y[i] = logf(x[i]));
    case UNARY_SQRT:
        EACH(y[i] = sqrtf(x[i]));
    case UNARY_SQUARE:
        EACH(y[i] = x[i] * x[i]);
    case UNARY_ABS:
        EACH(y[i] = fabsf(x[i]));
    case UNARY_AFFINE:
        EACH(y[i] = alpha * x[i] + beta);
    case UNARY_CLIP:
        EACH(y[i] = clip(x[i], alpha, beta));
    case UNARY_RELU6:
        EACH(y[i] = clip(x[i], 0, 6));
    case UNARY_LEAKY_RELU:
        EACH(y[i] = x[i] > 0 ? x[i] : alpha * x[i]);
    case UNARY_ELU:
        EACH(y[i] = x[i] > 0 ? x[i] : alpha * vector_expm1(x[i]));
    case UNARY_SELU:
        EACH(y[i] = x[i] > 0 ? beta * x[i] : alpha * vector_expm1(x[i]));
    case UNARY_GELU:
        EACH(y[i] = x[i] * normal_distribution(x[i]));
    case UNARY_SILU:
        EACH(y[i] = x[i] * sigmoid(x[i]));
    case UNARY_SOFTPLUS:
        EACH(y[i] = keep_if(x[i] > 0, x[i]) + log1pf(vector_exp(-fabsf(x[i]))));
    case UNARY_HARD_SIGMOID:
        EACH(y[i] = clip(x[i] + 3, 0, 6) / 6);
    case UNARY_HARD_SILU:
        EACH(y[i] = x[i] * (clip(x[i] + 3, 0, 6) / 6));
    case UNARY_COUNT:
        break;
    }
}

static void for_each_element(const cpu_task *task, range_function body) {
    bt_parallel_produce(task, type_count(&task->op->outputs[0]),
                        bt_unary_is_transcendental(task->op) ? SLOW_ELEMENT_COST : 1, body);
}

static void unary_range(const cpu_task *task, int64_t begin, int64_t end) {
    apply(task, (const float *)task->inputs[0] + begin, (float *)task->outputs[0] + begin,
          end - begin);
}

void bt_cpu_follow_unary(const cpu_task *task, float *values, int64_t first, int64_t count) {
    (void)first;
    apply(task, values, values, count);
}

void bt_cpu_unary(const cpu_task *task) {
    for_each_element(task, unary_range);
}

VECTORIZED static void apply_slope(const cpu_task *task, const float *at, const float *dy,
                                   float *dx, int64_t count) {
    float alpha = task->op->attributes.unary.alpha;
    float beta = task->op->attributes.unary.beta;
    switch (task->op->attributes.unary.function) {
    case UNARY_RELU:
        EACH(dx[i] = keep_if(at[i] > 0, dy[i]));
    case UNARY_SIGMOID:
        EACH(dx[i] = dy[i] * at[i] * (1 - at[i]));
    case UNARY_TANH:
        EACH(dx[i] = dy[i] * (1 - at[i] * at[i]));
    case UNARY_EXP:
        EACH(dx[i] = dy[i] * at[i]);
    case UNARY_LOG:
        EACH(dx[i] = dy[i] / at[i]);
    case UNARY_SQRT:
        EACH(dx[i] = 0.5F * dy[i] / at[i]);
    case UNARY_SQUARE:
        EACH(dx[i] = 2 * dy[i] * at[i]);
    case UNARY_ABS:
        EACH(dx[i] = keep_if(at[i] > 0, dy[i]) - keep_if(at[i] < 0, dy[i]));
    case UNARY_CLIP:
        EACH(dx[i] = keep_if(at[i] >= alpha && at[i] <= beta, dy[i]));
    case UNARY_RELU6:
        EACH(dx[i] = keep_if((at[i] > 0) & (at[i] < 6), dy[i]));
    case UNARY_LEAKY_RELU:
        EACH(dx[i] = dy[i] * (at[i] > 0 ? 1 : alpha));
    case UNARY_ELU:
        EACH(dx[i] = dy[i] * (at[i] > 0 ? 1 : alpha * vector_exp(at[i])));
    case UNARY_SELU:
        EACH(dx[i] = dy[i] * (at[i] < 0 ? at[i] + alpha : beta));
    case UNARY_GELU:
        EACH(dx[i] = dy[i] * (normal_distribution(at[i]) + at[i] * normal_density(at[i])));
    case UNARY_SILU:
        EACH(dx[i] = dy[i] * silu_slope(at[i]));
    case UNARY_SOFTPLUS:
        EACH(dx[i] = dy[i] * sigmoid(at[i]));
    case UNARY_HARD_SIGMOID:
        EACH(dx[i] = keep_if(fabsf(at[i]) < 3, dy[i] / 6));
    case UNARY_HARD_SILU:
        EACH(dx[i] = dy[i] * (at[i] >= 3 ? 1 : keep_if(at[i] > -3, at[i] / 3 + 0.5F)));
    case UNARY_AFFINE: /* Its gradient is another affine. */
    case UNARY_COUNT:
        break;
    }
}

static void unary_grad_range(const cpu_task *task, int64_t begin, int64_t end) {
    apply_slope(task, (const float *)task->inputs[0] + begin,
                (const float *)task->inputs[1] + begin, (float *)task->outputs[0] + begin,
                end - begin);
}

void bt_cpu_follow_unary_grad(const cpu_task *task, float *values, int64_t first, int64_t count) {
    apply_slope(task, (const float *)task->inputs[0] + first, values, values, count);
}

void bt_cpu_unary_grad(const cpu_task *task) {
    for_each_element(task, unary_grad_range);
}
