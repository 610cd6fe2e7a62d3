/* What every kernel body can use. */
CONSTANT(0, GROUP_SIZE);

/* A thread's number in the whole dispatch. The last groups may reach past the end of the work. */
#define ITEM (GROUP * GROUP_SIZE + THREAD)

#define ZERO_QUAD FLOAT4(0.0f, 0.0f, 0.0f, 0.0f)
#define ALL_FOUR(value) FLOAT4(value, value, value, value)
#define SIGN_BIT 0x80000000u
#define MAGNITUDE_BITS 0x7FFFFFFFu
#define INFINITY_BITS 0x7F800000u
#define LOWEST_FLOAT (-3.402823466e38f)
#define MINUS_INFINITY FLOAT_FROM_BITS(0xFF800000u)
#define NOT_A_NUMBER FLOAT_FROM_BITS(0x7FC00000u)

/* The last buffers of a kernel that writes its result through epilogue.glsl. */
#define EPILOGUE_BUFFERS(INPUT, OUTPUT) \
    OUTPUT(3, float, operand_0) \
    OUTPUT(4, float, operand_1) \
    INPUT(5, float, operand_2) \
    INPUT(6, float, operand_3) \
    INPUT(7, uint, table)

FUNCTION uint quotient(uint n, divisor by) {
    return (mul_hi(n, by.multiplier) + n) >> by.shift;
}

FUNCTION float component(float4 quad, uint i) {
    return i < 2u ? (i == 0u ? quad.x : quad.y) : (i == 2u ? quad.z : quad.w);
}

/* By its bits, because a shader compiler may assume that no float is NaN. */
FUNCTION bool is_nan(float x) {
    return (BITS_OF_FLOAT(x) & MAGNITUDE_BITS) > INFINITY_BITS;
}

FUNCTION bool is_finite(float x) {
    return (BITS_OF_FLOAT(x) & MAGNITUDE_BITS) < INFINITY_BITS;
}

/* Toward 0, and no further from it than the last float below 2^31. A NaN gives 0. */
FUNCTION int to_integer(float x) {
    return is_nan(x) ? 0 : TO_INT(clamp(x, -2147483520.0f, 2147483520.0f));
}
