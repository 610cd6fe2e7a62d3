/* Adam's step size: the learning rate with both bias corrections folded in. */

/* 1 - beta^t, from t log(beta). A shader's pow or exp is too coarse where beta^t is near 1, so a
 * series gives the difference directly. It is then rounded as Keras's float beta^t is: floats
 * from 0.5 to 1 are 2^-24 apart. */
FUNCTION float bias_correction(float exponent) {
    float series = 0.0f;
    UNROLL
    for (uint term = 10u; term > 0u; term--) {
        series = (series + 1.0f) * exponent / TO_FLOAT(term);
    }
    float correction = exponent > -0.75f ? -series : 1.0f - exp(exponent);
    return rint(correction * 16777216.0f) / 16777216.0f;
}

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, learning_rate) \
    INPUT(1, uint, counter) \
    OUTPUT(2, float, rate)

KERNEL(adam_rate_parameters, BUFFERS, NO_SHARED) {
    if (ITEM == 0u) {
        float t = TO_FLOAT(counter[1]) * 2147483647.0f + TO_FLOAT(counter[0]) + 1.0f;
        rate[0] = learning_rate[0] * sqrt(bias_correction(t * p.log_beta_2)) /
                  bias_correction(t * p.log_beta_1);
    }
}
