/* What the updates of one iteration share: the rates, and whether they are due. */
#include "progress.glsl"
#include "series.glsl"

CONSTANT(1, CORRECTS_BIAS);

/* 1 - beta^t, from t log(beta), because a shader's pow is too coarse where beta^t is near 1. It is
 * rounded as Keras's float beta^t is: floats from 0.5 to 1 are 2^-24 apart. */
FUNCTION float bias_correction(float exponent) {
    return rint(exp_minus_one(exponent) * -16777216.0f) / 16777216.0f;
}

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, learning_rate) \
    INPUT(1, uint, counter) \
    OUTPUT(2, float, rates)

KERNEL(rates_parameters, BUFFERS, NO_SHARED) {
    if (ITEM != 0u) {
        return;
    }
    progress done = find_progress(counter[0], counter[1], p.accumulation_steps);
    float rate = learning_rate[0];
    rates[LEARNING_RATE] = rate;
    if (CORRECTS_BIAS != 0u) {
        float t = updates_made(done) + 1.0f;
        rate = rate * sqrt(bias_correction(t * p.log_beta_2)) / bias_correction(t * p.log_beta_1);
    }
    rates[STEP_RATE] = rate;
    rates[STEP_IS_DUE] = done.left_over + 1u == p.accumulation_steps ? 1.0f : 0.0f;
}
