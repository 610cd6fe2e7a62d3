/* The tasks that work out an iteration's learning rate, and what its updates share. Each is one
 * thread's. */
#include "series.glsl"
#include "tasks/progress.glsl"

/* The host takes the logarithm, which is what makes a shader's pow coarse. A shader's division may
 * also fall just short of a whole number, so the count of stairs is checked by multiplying. */
FUNCTION float exponential_decay(task_record t, float steps) {
    float periods = steps / SETTING(CURVE_DECAY_STEPS);
    if (OPTION(CURVE_HAS_STAIRS)) {
        periods = rint(periods);
        periods -= periods * SETTING(CURVE_DECAY_STEPS) > steps ? 1.0f : 0.0f;
    }
    return SETTING(CURVE_INITIAL_RATE) * exp(periods * SETTING(CURVE_LOG_DECAY_RATE));
}

/* (1 + cos(x)) / 2 is the square of sin((pi - x) / 2), which does not cancel near the end. */
FUNCTION float cosine_decay(task_record t, float steps) {
    float initial = SETTING(CURVE_INITIAL_RATE);
    float peak = SETTING(CURVE_PEAK_RATE);
    float warmup = SETTING(CURVE_WARMUP_STEPS);
    float decay = SETTING(CURVE_DECAY_STEPS);
    if (steps < warmup) {
        return initial + (peak - initial) * (steps / warmup);
    }
    float sine = sine_of_quarters(max(decay - (steps - warmup), 0.0f) / decay);
    return peak * ((1.0f - SETTING(CURVE_ALPHA)) * sine * sine + SETTING(CURVE_ALPHA));
}

FUNCTION float piecewise_rate(task_record t, progress done WITH_BUFFERS) {
    uint low = 0u;
    uint high = t.settings[CURVE_BOUNDARY_COUNT];
    while (low < high) {
        uint middle = (low + high) / 2u;
        uint boundary = LOAD_WORD(CURVE_BOUNDARIES, middle);
        if (TO_INT(boundary) < 0 || done.updates_high != 0u || done.updates_low > boundary) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return LOAD(CURVE_VALUES, low);
}

FUNCTION void run_schedule(task_record t WITH_BUFFERS) {
    progress done = find_progress(LOAD_WORD(COUNTER, 0u), LOAD_WORD(COUNTER, 1u), 1u);
    float rate;
    if (OPTION(CURVE_IS_EXPONENTIAL)) {
        rate = exponential_decay(t, updates_made(done));
    } else if (OPTION(CURVE_IS_COSINE)) {
        rate = cosine_decay(t, updates_made(done));
    } else {
        rate = piecewise_rate(t, done AND_BUFFERS);
    }
    STORE(RESULT, 0u, rate);
}

/* 1 - beta^t, from t log(beta), because a shader's pow is too coarse where beta^t is near 1. It is
 * rounded as Keras's float beta^t is: floats from 0.5 to 1 are 2^-24 apart. */
FUNCTION float bias_correction(float exponent) {
    return rint(exp_minus_one(exponent) * -16777216.0f) / 16777216.0f;
}

FUNCTION void run_rates(task_record t WITH_BUFFERS) {
    uint steps = t.settings[RATES_ACCUMULATION_STEPS];
    progress done = find_progress(LOAD_WORD(COUNTER, 0u), LOAD_WORD(COUNTER, 1u), steps);
    float rate = LOAD(SOURCE, 0u);
    STORE(RESULT, LEARNING_RATE, rate);
    if (OPTION(RATES_CORRECT_BIAS)) {
        float number = updates_made(done) + 1.0f;
        rate = rate * sqrt(bias_correction(number * SETTING(RATES_LOG_BETA_2))) /
               bias_correction(number * SETTING(RATES_LOG_BETA_1));
    }
    STORE(RESULT, STEP_RATE, rate);
    STORE(RESULT, STEP_IS_DUE, done.left_over + 1u == steps ? 1.0f : 0.0f);
}
