/* Functions that GLSL lacks, or has only to a coarse absolute error. Each series is cut where its
 * next term is below a float's precision. */
#ifndef BERTH_SHADERS_SERIES
#define BERTH_SHADERS_SERIES

FUNCTION float exp_minus_one(float x) {
    float series = 0.0f;
    UNROLL
    for (uint term = 10u; term > 0u; term--) {
        series = (series + 1.0f) * x * (1.0f / TO_FLOAT(term));
    }
    return fabs(x) < 0.75f ? series : exp(x) - 1.0f;
}

/* For x above -1 and up to 1. Near 0 it is twice the inverse tanh of x / (2 + x). */
FUNCTION float log_one_plus(float x) {
    float ratio = x / (2.0f + x);
    float series = 0.0f;
    UNROLL
    for (uint term = 8u; term > 0u; term--) {
        series = series * ratio * ratio + 2.0f / TO_FLOAT(2u * term - 1u);
    }
    return x >= -0.5f ? series * ratio : log(1.0f + x);
}

/* From the square of an angle up to a right one: with a `side` of 1 its sine divided by the angle,
 * and with -1 its cosine. */
FUNCTION float alternating_series(float square, float side) {
    float series = 1.0f;
    UNROLL
    for (uint term = 6u; term > 0u; term--) {
        series =
            1.0f - series * square * (1.0f / (TO_FLOAT(2u * term) * (TO_FLOAT(2u * term) + side)));
    }
    return series;
}

/* The sine of so many right angles, from -1 to 1. */
FUNCTION float sine_of_quarters(float quarters) {
    float angle = 1.57079633f * quarters;
    return angle * alternating_series(angle * angle, 1.0f);
}

#endif
