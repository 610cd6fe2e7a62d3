/* A function of each element or, with GRADIENT, its derivative times dy. */
CONSTANT(1, CHOICE);
CONSTANT(2, GRADIENT);

/* Several drivers give NaN for tanh of a large number. At 15 it is already 1 in float. */
#define TANH_LIMIT 15.0f

FUNCTION float apply(unary_parameters s, float x) {
    switch (TO_INT(CHOICE)) {
    case FUNCTION_RELU:
        return max(x, 0.0f);
    case FUNCTION_SIGMOID:
        return 1.0f / (1.0f + exp(-x));
    case FUNCTION_TANH:
        return tanh(clamp(x, -TANH_LIMIT, TANH_LIMIT));
    case FUNCTION_EXP:
        return exp(x);
    case FUNCTION_LOG:
        return x < 0.0f ? NOT_A_NUMBER : (x == 0.0f ? FLOAT_FROM_BITS(0xFF800000u) : log(x));
    case FUNCTION_SQRT:
        return x < 0.0f ? NOT_A_NUMBER : sqrt(x);
    case FUNCTION_SQUARE:
        return x * x;
    case FUNCTION_ABS:
        return fabs(x);
    case FUNCTION_AFFINE:
        return s.alpha * x + s.beta;
    default:
        return clamp(x, s.alpha, s.beta);
    }
}

/* `at` is the function's output or its input, as UNARY_LIST in the core says. */
FUNCTION float differentiate(unary_parameters s, float at, float upstream) {
    switch (TO_INT(CHOICE)) {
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
    case FUNCTION_AFFINE:
        return s.alpha * upstream;
    default:
        return at >= s.alpha && at <= s.beta ? upstream : 0.0f;
    }
}

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, x) \
    INPUT(1, float, dy) \
    OUTPUT(2, float, result)

KERNEL(unary_parameters, BUFFERS, NO_SHARED) {
    uint i = ITEM;
    if (i < p.count) {
        float value = x[i];
        if (GRADIENT != 0u) {
            result[i] = differentiate(p, value, dy[i]);
        } else {
            /* max and clamp would drop a NaN, and so hide a run that has diverged. */
            result[i] = is_nan(value) ? value : apply(p, value);
        }
    }
}
