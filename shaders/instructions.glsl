/* The instructions of formulas, which core/formula/formula.h lists. Each is a function do_NAME of
 * three words, whichever of them it needs, and generated code is only calls of these.
 *
 * On Vulkan this file is a module of its own, which vulkan/spirv.c links to a kernel's. It may use
 * only scalars, and no `switch` and no decorations.
 */
#include "elementary.glsl"

#define ON_WORDS(name, word) \
    FUNCTION uint name(const uint x, const uint y, const uint z) { \
        return word; \
    }
#define ON_FLOATS(name, real) ON_WORDS(name, BITS_OF_FLOAT(real))
#define COMPARISON(name, holds) ON_FLOATS(name, (holds) ? 1.0f : 0.0f)

#define REAL_X FLOAT_FROM_BITS(x)
#define REAL_Y FLOAT_FROM_BITS(y)

FUNCTION bool are_ordered(const uint x, const uint y) {
    return max(x & MAGNITUDE_BITS, y & MAGNITUDE_BITS) <= INFINITY_BITS;
}

/* `result`, unless an operand is NaN. */
FUNCTION float unless_nan(const uint x, const uint y, const float result) {
    return are_ordered(x, y) ? result : NOT_A_NUMBER;
}

FUNCTION bool both(const bool first, const bool second) {
    return first && second;
}

FUNCTION bool is_negative(const uint x) {
    return x >= SIGN_BIT;
}

/* A test of the sign would become an instruction that Oclgrind cannot run. */
FUNCTION uint int_magnitude(const uint x) {
    return min(x, 0u - x);
}

/* A remainder of magnitudes, since that of a negative number is undefined in GLSL. */
FUNCTION uint int_modulo(const uint x, const uint y) {
    uint rest = int_magnitude(x) % max(int_magnitude(y), 1u);
    rest = rest != 0u && is_negative(x ^ y) ? int_magnitude(y) - rest : rest;
    return is_negative(y) ? 0u - rest : rest;
}

FUNCTION uint int_divide(const uint x, const uint y) {
    uint by = max(int_magnitude(y), 1u);
    uint times =
        is_negative(x ^ y) ? 0u - (int_magnitude(x) + by - 1u) / by : int_magnitude(x) / by;
    return y == 0u ? 0u : times;
}

FUNCTION uint int_power(const uint x, const uint y) {
    uint result = 1u;
    uint square = x;
    for (uint left = is_negative(y) ? y & 1u : y; left != 0u; left >>= 1) {
        result *= (left & 1u) != 0u ? square : 1u;
        square *= square;
    }
    return is_negative(y) && int_magnitude(x) != 1u ? 0u : result;
}

/* The formatter would take some of these operators for pointers. */
// clang-format off
ON_FLOATS(do_ADD, REAL_X + REAL_Y)
ON_FLOATS(do_SUBTRACT, REAL_X - REAL_Y)
ON_FLOATS(do_MULTIPLY, REAL_X * REAL_Y)
ON_FLOATS(do_DIVIDE, divide(REAL_X, REAL_Y))
ON_FLOATS(do_MINIMUM, unless_nan(x, y, fmin(REAL_X, REAL_Y)))
ON_FLOATS(do_MAXIMUM, unless_nan(x, y, fmax(REAL_X, REAL_Y)))
COMPARISON(do_LESS, both(are_ordered(x, y), REAL_X < REAL_Y))
COMPARISON(do_LESS_EQUAL, both(are_ordered(x, y), REAL_X <= REAL_Y))
COMPARISON(do_EQUAL, both(are_ordered(x, y), REAL_X == REAL_Y))
COMPARISON(do_NOT_EQUAL, !both(are_ordered(x, y), REAL_X == REAL_Y))
ON_WORDS(do_SELECT, (x & MAGNITUDE_BITS) != 0u ? y : z)
ON_WORDS(do_NEGATE, x ^ SIGN_BIT)
ON_WORDS(do_ABS, x & MAGNITUDE_BITS)
ON_FLOATS(do_FLOOR, floor(REAL_X))
ON_FLOATS(do_ROUND, rint(REAL_X))
ON_FLOATS(do_SQRT, REAL_X < 0.0f ? NOT_A_NUMBER : sqrt(REAL_X))
ON_FLOATS(do_EXP, unless_nan(x, x, exp(REAL_X)))
ON_FLOATS(do_EXPM1, unless_nan(x, x, exp_minus_one(REAL_X)))
ON_FLOATS(do_LOG, unless_nan(x, x, logarithm(REAL_X, REAL_X - 1.0f)))
ON_FLOATS(do_LOG1P, unless_nan(x, x, logarithm(1.0f + REAL_X, REAL_X)))
ON_FLOATS(do_TANH, unless_nan(x, x, hyperbolic_tangent(REAL_X)))
ON_FLOATS(do_ERFC, unless_nan(x, x, complementary_error(REAL_X)))
ON_WORDS(do_SIN, BITS_OF_FLOAT(sine(x & MAGNITUDE_BITS, 0u)) ^ (x & SIGN_BIT))
ON_FLOATS(do_COS, sine(x & MAGNITUDE_BITS, 1u))
ON_FLOATS(do_ATAN2, unless_nan(x, y, angle_of(REAL_X, REAL_Y)))
ON_FLOATS(do_POWER, power(REAL_X, REAL_Y))
ON_FLOATS(do_MODULO, unless_nan(x, y, floored_modulo(REAL_X, REAL_Y)))
ON_WORDS(do_TO_INT, TO_UINT(to_integer(REAL_X)))

ON_WORDS(do_INT_ADD, x + y)
ON_WORDS(do_INT_SUBTRACT, x - y)
ON_WORDS(do_INT_MULTIPLY, x * y)
ON_WORDS(do_INT_DIVIDE, int_divide(x, y))
ON_WORDS(do_INT_MODULO, int_modulo(x, y))
ON_WORDS(do_INT_POWER, int_power(x, y))
ON_WORDS(do_INT_MINIMUM, TO_UINT(min(TO_INT(x), TO_INT(y))))
ON_WORDS(do_INT_MAXIMUM, TO_UINT(max(TO_INT(x), TO_INT(y))))
ON_WORDS(do_INT_LESS, TO_UINT(TO_INT(x) < TO_INT(y)))
ON_WORDS(do_INT_LESS_EQUAL, TO_UINT(TO_INT(x) <= TO_INT(y)))
ON_WORDS(do_INT_EQUAL, TO_UINT(x == y))
ON_WORDS(do_INT_NOT_EQUAL, TO_UINT(x != y))
ON_WORDS(do_INT_SELECT, x != 0u ? y : z)
ON_WORDS(do_INT_NEGATE, 0u - x)
ON_WORDS(do_INT_ABS, int_magnitude(x))
ON_WORDS(do_INT_AND, x & y)
ON_WORDS(do_INT_OR, x | y)
ON_WORDS(do_INT_XOR, x ^ y)
ON_WORDS(do_INT_SHIFT_LEFT, y < 32u ? x << y : 0u)
ON_WORDS(do_INT_SHIFT_RIGHT, TO_UINT(TO_INT(x) >> min(y, 31u)))
ON_FLOATS(do_TO_FLOAT, TO_FLOAT(TO_INT(x)))
// clang-format on

#ifdef VULKAN
void main() {
}
#endif
