/* The elementary functions, accurate relative to their results on any driver. GLSL's own are
 * allowed an absolute error, or are undefined for some arguments, or are missing. Unless a function
 * says otherwise, its caller deals with NaN. */
#include "series.glsl"

#define RIGHT_ANGLE 1.57079633f
#define FRACTION_BITS 23u
#define LEADING_ONE 0x800000u

FUNCTION float with_sign_of(const float magnitude, const float other) {
    return FLOAT_FROM_BITS(BITS_OF_FLOAT(magnitude) | (BITS_OF_FLOAT(other) & SIGN_BIT));
}

FUNCTION uint significand_of(const uint bits) {
    return (bits & (LEADING_ONE - 1u)) | LEADING_ONE;
}

/* A GPU multiplies by a reciprocal, so 6 / 3 may fall just short of 2, and round down to 1. */
FUNCTION float divide(const float a, const float b) {
    float ratio = a / b;
    float whole = rint(ratio);
    return whole * b == a ? whole : ratio;
}

/* Of `x`, which is 1 + `excess`. From 0.5 to 2 it relies on the excess. */
FUNCTION float logarithm(const float x, const float excess) {
    float far = x == 0.0f ? MINUS_INFINITY : (is_finite(x) ? log(x) : x);
    float found = fabs(excess - 0.25f) <= 0.75f ? log_one_plus(excess) : far;
    return x < 0.0f ? NOT_A_NUMBER : found;
}

/* At 15 it is already 1 in float. */
FUNCTION float hyperbolic_tangent(const float x) {
    float excess = exp_minus_one(2.0f * fmin(fabs(x), 15.0f));
    float share = 1.0f / (excess + 2.0f);
    return with_sign_of(excess < 2.0f ? excess * share : 1.0f - 2.0f * share, x);
}

/* erfc(x) exp(x^2) / t is smooth in u = 1 - t. This minimax fit from 0 to 10 is within 5e-8 of it,
 * and beyond that erfc is 0 in float. */
FUNCTION float complementary_error(const float x) {
    float size = fmin(fabs(x), 11.0f);
    float t = 2.0f / (2.0f + size);
    float u = 0.5f * size * t;
    float high = -0.0255856942f + u * (-0.14593257f + u * (0.185837716f - u * 0.0584738925f));
    float low = -1.25675273f + u * (0.486266583f + u * (0.214589715f - u * 0.117861368f));
    float tail = exp(-size * size) * t * (1.0f + u * (low + u * u * u * u * high));
    return x < 0.0f ? 2.0f - tail : tail;
}

/* A word of 2 / pi, of which the first two are before the point. Oclgrind crashes on a table. */
FUNCTION uint word_of_inverse_angle(const uint k) {
    uint early =
        k < 4u ? (k == 2u ? 0xA2F9836Eu : 0x4E441529u) : (k == 4u ? 0xFC2757D1u : 0xF534DDC0u);
    uint late = k == 6u ? 0xDB629599u : (k == 7u ? 0x3C439041u : 0xFE5163ABu);
    return k < 2u ? 0u : (k < 6u ? early : late);
}

/* 32 of those bits, from so many bits and words on. A pair of shifts would become an instruction
 * that Oclgrind cannot run. */
FUNCTION uint bits_of_inverse_angle(const uint bits, const uint words) {
    uint k = bits / 32u + words;
    uint scale = 1u << (bits % 32u);
    return word_of_inverse_angle(k) * scale + mul_hi(word_of_inverse_angle(k + 1u), scale);
}

/* The sine of a positive angle, given by its bits, plus `more` right angles. It keeps a NaN.
 *
 * As in Payne and Hanek's method, the angle is multiplied in integers by just those bits of 2 / pi
 * which give the right angles modulo 4, and 62 bits of a fraction. */
FUNCTION float sine(const uint bits, const uint more) {
    uint first = max(bits >> FRACTION_BITS, 88u) - 88u;
    uint significand = significand_of(bits);
    uint middle = bits_of_inverse_angle(first, 1u);
    uint lowest = mul_hi(significand, bits_of_inverse_angle(first, 2u));
    uint low = significand * middle + lowest;
    uint high = significand * bits_of_inverse_angle(first, 0u) + mul_hi(significand, middle) +
                TO_UINT(low < lowest);
    uint quarters = ((high + 0x20000000u) >> 30) + more;
    float fraction = TO_FLOAT(TO_INT(high * 4u + mul_hi(low, 4u))) +
                     TO_FLOAT(low & 0x3FFFFFFFu) * (1.0f / 1073741824.0f);
    float angle = FLOAT_FROM_BITS(bits);
    float rest = angle < 0.75f ? angle : fraction * (RIGHT_ANGLE / 4294967296.0f);
    float square = rest * rest;
    float near = (quarters & 1u) == 0u ? rest * alternating_series(square, 1.0f)
                                       : alternating_series(square, -1.0f);
    return is_finite(angle) ? ((quarters & 2u) == 0u ? near : -near) : NOT_A_NUMBER;
}

/* atan2. The polynomial is a minimax fit from 0 to 1, within 1.1e-7. Both sides are scaled down
 * where the reciprocal of one would be denormal. */
FUNCTION float angle_of(const float y, const float x) {
    float shorter = fmin(fabs(x), fabs(y));
    float longer = fmax(fabs(x), fabs(y));
    float scale = longer > 1e37f ? 0.25f : 1.0f;
    float slope = shorter == longer ? 1.0f : (shorter * scale) / (longer * scale);
    slope = longer == 0.0f ? 0.0f : slope;
    float s = slope * slope;
    float high = 0.0996835232f + s * (-0.0602011122f + s * (0.024732409f - s * 0.00482200598f));
    float angle =
        slope * (1.0f + s * (-0.333323926f + s * (0.199742094f + s * (-0.140412912f + s * high))));
    angle = fabs(y) > fabs(x) ? RIGHT_ANGLE - angle : angle;
    return with_sign_of(BITS_OF_FLOAT(x) >= SIGN_BIT ? 2.0f * RIGHT_ANGLE - angle : angle, y);
}

/* For a power below 32. Its result is exact wherever a float can be. */
FUNCTION float whole_power(const float base, const uint exponent) {
    float result = 1.0f;
    float square = base;
    UNROLL
    for (uint bit = 1u; bit < 32u; bit *= 2u) {
        result *= (exponent & bit) != 0u ? square : 1.0f;
        square *= square;
    }
    return result;
}

/* As C's pow(), for NaN too. Every float from 2^24 on is even. */
FUNCTION float power(const float base, const float exponent) {
    float size = fabs(base);
    bool is_whole = floor(exponent) == exponent;
    uint times = TO_UINT(fmin(fabs(exponent), 16777216.0f));
    float product = whole_power(size, times);
    float result = is_whole && times < 32u ? (exponent < 0.0f ? 1.0f / product : product)
                                           : exp(exponent * logarithm(size, size - 1.0f));
    result = size == 1.0f ? 1.0f : result;
    result = is_whole && (times & 1u) != 0u ? with_sign_of(result, base) : result;
    bool is_complex = base < 0.0f && is_finite(base) && !is_whole;
    result = is_complex || is_nan(base) || is_nan(exponent) ? NOT_A_NUMBER : result;
    bool is_one =
        BITS_OF_FLOAT(base) == 0x3F800000u || (BITS_OF_FLOAT(exponent) & MAGNITUDE_BITS) == 0u;
    return is_one ? 1.0f : result;
}

/* It is exact, since it divides the significands as integers, 8 bits at a time. */
FUNCTION float floored_modulo(const float a, const float b) {
    uint dividend = BITS_OF_FLOAT(a) & MAGNITUDE_BITS;
    uint by = BITS_OF_FLOAT(b) & MAGNITUDE_BITS;
    uint left = significand_of(dividend) % significand_of(by);
    for (int gap = TO_INT(dividend >> FRACTION_BITS) - TO_INT(by >> FRACTION_BITS); gap > 0;
         gap -= 8) {
        left = (left << min(gap, 8)) % significand_of(by);
    }
    float fraction = TO_FLOAT(left) * (1.0f / TO_FLOAT(LEADING_ONE));
    float rest = dividend < by ? fabs(a) : fraction * FLOAT_FROM_BITS(by & INFINITY_BITS);
    rest = rest != 0.0f && (a < 0.0f) != (b < 0.0f) ? fabs(b) - rest : rest;
    return is_finite(a) && by >= LEADING_ONE ? with_sign_of(rest, b) : NOT_A_NUMBER;
}
