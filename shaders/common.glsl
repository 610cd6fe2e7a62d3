/* What every kernel body can use. */
CONSTANT(0, GROUP_SIZE);

/* A thread's number in the whole dispatch. The last groups may reach past the end of the work. */
#define ITEM (GROUP * GROUP_SIZE + THREAD)

#define ZERO_QUAD FLOAT4(0.0f, 0.0f, 0.0f, 0.0f)
#define LOWEST_FLOAT (-3.402823466e38f)
#define MINUS_INFINITY FLOAT_FROM_BITS(0xFF800000u)
#define NOT_A_NUMBER FLOAT_FROM_BITS(0x7FC00000u)

FUNCTION uint quotient(uint n, divisor by) {
    return (mul_hi(n, by.multiplier) + n) >> by.shift;
}

FUNCTION float component(float4 quad, uint i) {
    return i < 2u ? (i == 0u ? quad.x : quad.y) : (i == 2u ? quad.z : quad.w);
}

/* By its bits, because a shader compiler may assume that no float is NaN. */
FUNCTION bool is_nan(float x) {
    return (BITS_OF_FLOAT(x) & 0x7FFFFFFFu) > 0x7F800000u;
}

FUNCTION bool is_finite(float x) {
    return (BITS_OF_FLOAT(x) & 0x7FFFFFFFu) < 0x7F800000u;
}
