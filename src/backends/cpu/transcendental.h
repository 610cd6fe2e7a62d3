/* The exponential, the logarithm and their kin without a branch or a call, so that loops over them
 * are vectorized. Each is within a few units in the last place, and passes a NaN on. */
#ifndef BERTH_BACKENDS_CPU_TRANSCENDENTAL_H
#define BERTH_BACKENDS_CPU_TRANSCENDENTAL_H

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline float float_of_bits(uint32_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t bits_of_float(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* From 2^23 on every float is whole, so adding that leaves no room for a fraction. */
static inline float vector_round(float x) {
    const float whole = 0x1p23F;
    return fabsf(x) < whole ? copysignf(fabsf(x) + whole - whole, x) : x;
}

static inline float vector_floor(float x) {
    float nearest = vector_round(x);
    return nearest > x ? nearest - 1 : nearest;
}

/* exp(x) = (1 + excess) * first_power * second_power. One power of two could not reach both ends of
 * the range of floats. */
typedef struct {
    float excess;
    float first_power;
    float second_power;
} split_exponential;

static inline float power_of_two(uint32_t exponent) {
    return float_of_bits((exponent + 127) << 23);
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
    uint32_t bits = bits_of_float(shifted);
    uint32_t half = bits >> 1;
    /* The rounder's own bits are shifted out. */
    return (split_exponential){r + square * rest, power_of_two(half), power_of_two(bits - half)};
}

static inline float vector_exp(float x) {
    split_exponential e = split_exp(x);
    return (1 + e.excess) * e.first_power * e.second_power;
}

/* The same in half the instructions, for an x of at most 0. What would be a denormal is 0. */
static inline float vector_exp_of_negative(float x) {
    const float rounder = 0x1.8p23F + 127; /* Its low bits then are a float's exponent. */
    x = x < -88 ? -88 : x;
    float shifted = x * 1.44269504F + rounder;
    float whole = shifted - rounder;
    float r = x - whole * 0x1.62ep-1F - whole * 0x1.0bfbe8p-15F;
    float rest = 1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720)));
    return (1 + r * (1 + r * (0.5F + r * rest))) * float_of_bits(bits_of_float(shifted) << 23);
}

static inline float vector_expm1(float x) {
    split_exponential e = split_exp(x);
    float power = e.first_power * e.second_power;
    return x > 80 ? (1 + e.excess) * e.first_power * e.second_power
                  : copysignf(e.excess * power + (power - 1), x);
}

static inline float vector_tanh(float x) {
    float fall = vector_expm1(-2 * fabsf(x));
    return copysignf(fall / (fall + 2), x);
}

/* With x = 2^n (1 + r), and 1 + r within a factor of sqrt(2) of 1, log(1 + r) is twice the inverse
 * tanh of r / (2 + r). The first term of that series which is left out is 2e-9 of the sum. */
static inline float vector_log(float x) {
    const uint32_t root_of_half = 0x3F3504F3;
    bool is_tiny = x < FLT_MIN;
    uint32_t bits = bits_of_float(is_tiny ? x * 0x1p23F : x) - root_of_half;
    float n = (float)((int32_t)bits >> 23) - (is_tiny ? 23.0F : 0);
    float r = float_of_bits((bits & 0x7FFFFF) + root_of_half) - 1;
    float s = r / (2 + r);
    float t = s * s;
    float rest = t * (2.0F / 3 + t * (2.0F / 5 + t * (2.0F / 7 + t * (2.0F / 9))));
    float finite = n * 0x1.62ep-1F + (r + (s * (rest - r) + n * 0x1.0bfbe8p-15F));
    float special = x == 0 ? -INFINITY : (x < 0 ? NAN : x);
    return x > 0 && x < INFINITY ? finite : special;
}

/* The second term is what the sum's rounding lost. */
static inline float vector_log1p(float x) {
    float sum = 1 + x;
    return copysignf(vector_log(sum) + (sum > 0 && sum < 0x1p24F ? (x - (sum - 1)) / sum : 0), x);
}

/* erfc(a) = exp(-a^2) t p(t), with t = 2 / (2 + a). The polynomial is a least-squares fit for a up
 * to 10.5, beyond which the result is 0, and is within 6e-8. The square is split so as to be exact.
 */
static inline float vector_erfc(float x) {
    static const float terms[] = {-0.0602052105F, 0.289904322F,   -0.497749918F,
                                  0.289532695F,   -0.0340736797F, 0.205633965F,
                                  0.242413428F,   0.282462454F,   0.282081893F};
    float a = fabsf(x) > 11 ? 11 : fabsf(x);
    float t = 2 / (2 + a);
    float p = 0;
#pragma GCC unroll 9
    for (size_t i = 0; i < sizeof terms / sizeof *terms; i++) {
        p = p * t + terms[i];
    }
    float head = float_of_bits(bits_of_float(a) & 0xFFFFF000);
    float lost = (a - head) * (a + head);
    float correction = 1 - lost * (1 - lost * (1.0F / 2 - lost * (1.0F / 6 - lost / 24)));
    float tail = vector_exp(-head * head) * (correction * t * p);
    return x < 0 ? 2 - tail : tail;
}

/* The functions from here on hold only for the operands that their `takes` functions accept. */

static inline bool sine_takes(float x) {
    return fabsf(x) < 0x1p20F;
}

/* sin(x + quarters * pi / 2). The multiple of pi / 2 is taken off in double precision, and what is
 * left out of Taylor's series for the rest is under 3e-8. */
static inline float vector_sine(float x, uint32_t quarters) {
    const double head = 0x1.921fb544p0; /* So short that its multiples are exact. */
    const double tail = 0x1.0b4611a626331p-34;
    const float rounder = 0x1.8p23F;
    float shifted = (float)(x * 0.6366197723675814 + rounder);
    double whole = shifted - rounder;
    float r = (float)(x - whole * head - whole * tail);
    float s = r * r;
    float odd = r * (1 - s * (1.0F / 6 - s * (1.0F / 120 - s * (1.0F / 5040 - s / 362880))));
    float even = 1 - s * (1.0F / 2 - s * (1.0F / 24 - s * (1.0F / 720 - s * (1.0F / 40320))));
    uint32_t quadrant = bits_of_float(shifted) + quarters;
    return float_of_bits(bits_of_float(quadrant & 1 ? even : odd) ^ ((quadrant & 2) << 30));
}

static inline bool atan2_takes(float y, float x) {
    float size = fabsf(y) + fabsf(x);
    return size > 0x1p-100F && size < INFINITY;
}

/* The angle is brought within pi / 8 of 0, where what the series leaves out is 2e-8 of its sum. */
static inline float vector_atan2(float y, float x) {
    const float pi = 3.14159265F;
    bool is_steep = fabsf(y) > fabsf(x);
    float low = is_steep ? fabsf(x) : fabsf(y);
    float high = is_steep ? fabsf(y) : fabsf(x);
    bool is_wide = low > high * 0.41421356F;
    float t = (is_wide ? low - high : low) / (is_wide ? low + high : high);
    float rest = 0;
#pragma GCC unroll 8
    for (int n = 17; n > 1; n -= 2) {
        rest = t * t * (1 / (float)n - rest);
    }
    float angle = t - t * rest + (is_wide ? pi / 4 : 0);
    angle = is_steep ? pi / 2 - angle : angle;
    return copysignf((int32_t)bits_of_float(x) < 0 ? pi - angle : angle, y);
}

static inline bool power_takes(float base, float exponent) {
    float size = fabsf(base);
    return fabsf(exponent) < 0x1p22F &&
           (base == 0 ? exponent > 0 : size >= FLT_MIN && size < INFINITY);
}

/* The logarithm is as in vector_log(), but in double precision, since the exponent magnifies its
 * error. */
static inline float vector_power(float base, float exponent) {
    const uint32_t root_of_half = 0x3F3504F3;
    uint32_t bits = bits_of_float(fabsf(base)) - root_of_half;
    double r = float_of_bits((bits & 0x7FFFFF) + root_of_half) - 1;
    double s = r / (2 + r);
    double t = s * s;
    double rest = t * (1. / 3 + t * (1. / 5 + t * (1. / 7 + t * (1. / 9 + t * (1. / 11)))));
    double scaled = exponent * (((int32_t)bits >> 23) * 0.6931471805599453 + 2 * (s + s * rest));
    float head = (float)scaled;
    float lost = fabsf(head) < 200 ? (float)(scaled - head) : 0;
    split_exponential e = split_exp(head);
    float size = (1 + (e.excess + lost * (1 + e.excess))) * e.first_power * e.second_power;
    size = base == 0 ? 0 : size;
    float rounded = exponent + 0x1.8p23F;
    bool is_whole = rounded - 0x1.8p23F == exponent;
    uint32_t sign = is_whole ? bits_of_float(base) & bits_of_float(rounded) << 31 : 0;
    return base < 0 && !is_whole ? NAN : float_of_bits(bits_of_float(size) | sign);
}

#endif
