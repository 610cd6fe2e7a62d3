/* Reference: functions of one element, and their derivatives. */
#include <math.h>

#include "backends/cpu/reference/reference.h"

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double clip(double x, double low, double high) {
    return isnan(x) ? x : fmin(fmax(x, low), high);
}

static double normal_distribution(double x) {
    return erfc(-x / sqrt(2)) / 2;
}

static double apply(const unary_attributes *unary, double x) {
    switch (unary->function) {
    case UNARY_RELU:
        return x < 0 ? 0 : x;
    case UNARY_SIGMOID:
        return sigmoid(x);
    case UNARY_TANH:
        return tanh(x);
    case UNARY_EXP:
        return exp(x);
    case UNARY_LOG:
        return log(x);
    case UNARY_SQRT:
        return sqrt(x);
    case UNARY_SQUARE:
        return x * x;
    case UNARY_ABS:
        return fabs(x);
    case UNARY_AFFINE:
        return unary->alpha * x + unary->beta;
    case UNARY_CLIP:
        return clip(x, unary->alpha, unary->beta);
    case UNARY_RELU6:
        return clip(x, 0, 6);
    case UNARY_LEAKY_RELU:
        return x > 0 ? x : unary->alpha * x;
    case UNARY_ELU:
        return x > 0 ? x : unary->alpha * expm1(x);
    case UNARY_SELU:
        return x > 0 ? unary->beta * x : unary->alpha * expm1(x);
    case UNARY_GELU:
        return x * normal_distribution(x);
    case UNARY_SILU:
        return x * sigmoid(x);
    case UNARY_SOFTPLUS:
        return x > 0 ? x + log1p(exp(-x)) : log1p(exp(x));
    case UNARY_HARD_SIGMOID:
        return clip(x / 6 + 0.5, 0, 1);
    case UNARY_HARD_SILU:
        return x * clip(x / 6 + 0.5, 0, 1);
    case UNARY_COUNT:
        break;
    }
    return NAN;
}

void bt_reference_unary(const cpu_task *task) {
    const float *x = task->inputs[0];
    float *y = task->outputs[0];
    int64_t count = type_count(&task->op->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        y[i] = (float)apply(&task->op->attributes.unary, x[i]);
    }
}

/* `at` is the function's output or its input, as UNARY_LIST says. */
static double derivative(const unary_attributes *unary, double at) {
    switch (unary->function) {
    case UNARY_RELU:
        return at > 0;
    case UNARY_SIGMOID:
        return at * (1 - at);
    case UNARY_TANH:
        return 1 - at * at;
    case UNARY_EXP:
        return at;
    case UNARY_LOG:
        return 1 / at;
    case UNARY_SQRT:
        return 0.5 / at;
    case UNARY_SQUARE:
        return 2 * at;
    case UNARY_ABS:
        return (at > 0) - (at < 0);
    case UNARY_CLIP:
        return at >= unary->alpha && at <= unary->beta;
    case UNARY_RELU6:
        return at > 0 && at < 6;
    case UNARY_LEAKY_RELU:
        return at > 0 ? 1 : unary->alpha;
    case UNARY_ELU:
        return at > 0 ? 1 : unary->alpha * exp(at);
    case UNARY_SELU:
        return at < 0 ? at + unary->alpha : unary->beta;
    case UNARY_GELU:
        return normal_distribution(at) + at * exp(-at * at / 2) / sqrt(2 * PI);
    case UNARY_SILU:
        return sigmoid(at) * (1 + at * sigmoid(-at));
    case UNARY_SOFTPLUS:
        return sigmoid(at);
    case UNARY_HARD_SIGMOID:
        return fabs(at) < 3 ? 1.0 / 6 : 0;
    case UNARY_HARD_SILU:
        return fabs(at) < 3 ? at / 3 + 0.5 : at > 0;
    case UNARY_AFFINE: /* Its gradient is another affine. */
    case UNARY_COUNT:
        break;
    }
    return NAN;
}

void bt_reference_unary_grad(const cpu_task *task) {
    const float *at = task->inputs[0];
    const float *dy = task->inputs[1];
    float *dx = task->outputs[0];
    int64_t count = type_count(&task->op->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        dx[i] = (float)(dy[i] * derivative(&task->op->attributes.unary, at[i]));
    }
}
