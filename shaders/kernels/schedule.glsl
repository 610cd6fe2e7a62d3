/* The learning rate that a schedule gives at a counter. */
#include "progress.glsl"
#include "series.glsl"

CONSTANT(1, CURVE);

/* The host takes the logarithm, which is what makes a shader's pow coarse. A shader's division may
 * also fall just short of a whole number, so the count of stairs is checked by multiplying. */
FUNCTION float exponential_decay(schedule_parameters s, float t) {
    float periods = t / s.decay_steps;
    if (s.staircase != 0u) {
        periods = rint(periods);
        periods -= periods * s.decay_steps > t ? 1.0f : 0.0f;
    }
    return s.initial_rate * exp(periods * s.log_decay_rate);
}

/* (1 + cos(x)) / 2 is the square of sin((pi - x) / 2), which does not cancel near the end. */
FUNCTION float cosine_decay(schedule_parameters s, float t) {
    if (t < s.warmup_steps) {
        return s.initial_rate + (s.peak_rate - s.initial_rate) * (t / s.warmup_steps);
    }
    float sine = sine_of_quarters(max(s.decay_steps - (t - s.warmup_steps), 0.0f) / s.decay_steps);
    return s.peak_rate * ((1.0f - s.alpha) * sine * sine + s.alpha);
}

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, uint, counter) \
    INPUT(1, int, boundaries) \
    INPUT(2, float, values) \
    OUTPUT(3, float, rate)

KERNEL(schedule_parameters, BUFFERS, NO_SHARED) {
    if (ITEM != 0u) {
        return;
    }
    progress done = find_progress(counter[0], counter[1], 1u);
    if (CURVE == CURVE_EXPONENTIAL) {
        rate[0] = exponential_decay(p, updates_made(done));
    } else if (CURVE == CURVE_COSINE) {
        rate[0] = cosine_decay(p, updates_made(done));
    } else {
        uint low = 0u;
        uint high = p.boundary_count;
        while (low < high) {
            uint middle = (low + high) / 2u;
            int boundary = boundaries[middle];
            if (boundary < 0 || done.updates_high != 0u || done.updates_low > TO_UINT(boundary)) {
                low = middle + 1u;
            } else {
                high = middle;
            }
        }
        rate[0] = values[low];
    }
}
