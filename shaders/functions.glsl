/* The functions of one element, and their derivatives. */
#include "series.glsl"

/* Several drivers give NaN for tanh of a large number. At 15 it is already 1 in float. */
#define TANH_LIMIT 15.0f

FUNCTION float sigmoid(float x) {
    return 1.0f / (1.0f + exp(-x));
}

FUNCTION float hard_sigmoid(float x) {
    return x >= 3.0f ? 1.0f : max(x + 3.0f, 0.0f) / 6.0f;
}

FUNCTION float normal_density(float x) {
    return 0.39894228f * exp(-0.5f * x * x);
}

/* Abramowitz and Stegun's formula 26.2.17, which is within 7.5e-8. */
FUNCTION float normal_distribution(float x) {
    float t = 1.0f / (1.0f + 0.2316419f * fabs(x));
    float ratio =
        t * (0.319381530f +
             t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
    float tail = normal_density(x) * ratio;
    return x < 0.0f ? tail : 1.0f - tail;
}

FUNCTION float apply(uint choice, ending_parameters s, float x) {
    switch (TO_INT(choice)) {
    case FUNCTION_RELU:
        return max(x, 0.0f);
    case FUNCTION_SIGMOID:
        return sigmoid(x);
    case FUNCTION_TANH:
        return tanh(clamp(x, -TANH_LIMIT, TANH_LIMIT));
    case FUNCTION_EXP:
        return exp(x);
    case FUNCTION_LOG:
        return x < 0.0f ? NOT_A_NUMBER : (x == 0.0f ? MINUS_INFINITY : log(x));
    case FUNCTION_SQRT:
        return x < 0.0f ? NOT_A_NUMBER : sqrt(x);
    case FUNCTION_SQUARE:
        return x * x;
    case FUNCTION_ABS:
        return fabs(x);
    case FUNCTION_AFFINE:
        return s.alpha * x + s.beta;
    case FUNCTION_CLIP:
        return clamp(x, s.alpha, s.beta);
    case FUNCTION_RELU6:
        return clamp(x, 0.0f, 6.0f);
    case FUNCTION_LEAKY_RELU:
        return x > 0.0f ? x : s.alpha * x;
    case FUNCTION_ELU:
        return x > 0.0f ? x : s.alpha * exp_minus_one(x);
    case FUNCTION_SELU:
        return x > 0.0f ? s.beta * x : s.alpha * exp_minus_one(x);
    case FUNCTION_GELU:
        return x * normal_distribution(x);
    case FUNCTION_SILU:
        return x * sigmoid(x);
    case FUNCTION_SOFTPLUS:
        return max(x, 0.0f) + log_one_plus(exp(-fabs(x)));
    case FUNCTION_HARD_SIGMOID:
        return hard_sigmoid(x);
    default:
        return x * hard_sigmoid(x);
    }
}

/* `at` is the function's output or its input, as UNARY_LIST in the core says. */
FUNCTION float differentiate(uint choice, ending_parameters s, float at, float upstream) {
    switch (TO_INT(choice)) {
    case FUNCTION_RELU:
        return at > 0.0f ? upstream : 0.0f;
    case FUNCTION_SIGMOID:
        return upstream * at * (1.0f - at);
    case FUNCTION_TANH:
        return upstream * (1.0f - at * at);
    case FUNCTION_EXP:
        return upstream * at;
    case FUNCTION_LOG:
        return upstream / at;
    case FUNCTION_SQRT:
        return 0.5f * upstream / at;
    case FUNCTION_SQUARE:
        return 2.0f * upstream * at;
    case FUNCTION_ABS:
        return at > 0.0f ? upstream : (at < 0.0f ? -upstream : 0.0f);
    case FUNCTION_CLIP:
        return at >= s.alpha && at <= s.beta ? upstream : 0.0f;
    case FUNCTION_RELU6:
        return at > 0.0f && at < 6.0f ? upstream : 0.0f;
    case FUNCTION_LEAKY_RELU:
        return at > 0.0f ? upstream : upstream * s.alpha;
    case FUNCTION_ELU:
        return at > 0.0f ? upstream : upstream * s.alpha * exp(at);
    case FUNCTION_SELU:
        return upstream * (at < 0.0f ? at + s.alpha : s.beta);
    case FUNCTION_GELU:
        return upstream * (normal_distribution(at) + at * normal_density(at));
    case FUNCTION_SILU:
        return upstream * sigmoid(at) * (1.0f + at * (1.0f - sigmoid(at)));
    case FUNCTION_SOFTPLUS:
        return upstream * sigmoid(at);
    case FUNCTION_HARD_SIGMOID:
        return fabs(at) < 3.0f ? upstream / 6.0f : 0.0f;
    default:
        return at >= 3.0f ? upstream : (at > -3.0f ? upstream * (at / 3.0f + 0.5f) : 0.0f);
    }
}
