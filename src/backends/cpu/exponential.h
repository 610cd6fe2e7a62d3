/* The exponential and its kin without a branch or a call, so that loops over them are vectorized.
 * Each is within a few units in the last place, and passes a NaN on. */
#ifndef BERTH_BACKENDS_CPU_EXPONENTIAL_H
#define BERTH_BACKENDS_CPU_EXPONENTIAL_H

#include <math.h>
#include <stdint.h>
#include <string.h>

/* exp(x) = (1 + excess) * first_power * second_power. One power of two could not reach both ends of
 * the range of floats. */
typedef struct {
    float excess;
    float first_power;
    float second_power;
} split_exponential;

static inline float power_of_two(uint32_t exponent) {
    uint32_t bits = (exponent + 127) << 23;
    float power = 0;
    memcpy(&power, &bits, sizeof power);
    return power;
}

static inline split_exponential split_exp(float x) {
    const float limit = 110;             /* Beyond it, exp(x) is 0 or infinity. */
    const float rounder = 0x1.8p23F;     /* Adding it leaves a whole number in the low bits. */
    const float log2_head = 0x1.62ep-1F; /* So short that its multiples are exact. */
    const float log2_tail = 0x1.0bfbe8p-15F;
    x = x < -limit ? -limit : (x > limit ? limit : x);
    float shifted = x * 1.44269504F + rounder;
    float whole = shifted - rounder;
    float r = x - whole * log2_head - whole * log2_tail;
    /* Taylor's series: r is within log(2) / 2, so the first term left out is 2e-8 of the sum. */
    float square = r * r;
    float rest = (1.0F / 2 + r * (1.0F / 6)) + square * ((1.0F / 24 + r * (1.0F / 120)) +
                                                         square * (1.0F / 720 + r * (1.0F / 5040)));
    uint32_t bits = 0;
    memcpy(&bits, &shifted, sizeof bits);
    uint32_t half = bits >> 1;
    /* The rounder's own bits are shifted out. */
    return (split_exponential){r + square * rest, power_of_two(half), power_of_two(bits - half)};
}

static inline float vector_exp(float x) {
    split_exponential e = split_exp(x);
    return (1 + e.excess) * e.first_power * e.second_power;
}

/* exp(x) - 1, for x up to 80. */
static inline float vector_expm1(float x) {
    split_exponential e = split_exp(x);
    float power = e.first_power * e.second_power;
    return e.excess * power + (power - 1);
}

static inline float vector_tanh(float x) {
    float fall = vector_expm1(-2 * fabsf(x));
    return copysignf(fall / (fall + 2), x);
}

#endif
