/* The functions of one and of two elements, each in the text that core/formula/text.h describes.
 * This is their only definition: every backend runs the instructions that the text comes to.
 * A function whose text is NULL is an instruction itself, and a NULL derivative is 0. */
#ifndef BERTH_CORE_TYPES_FUNCTIONS_H
#define BERTH_CORE_TYPES_FUNCTIONS_H

typedef enum { ON_FLOATS = 1, ON_INTEGERS = 2, ON_BOTH = 3 } function_domain;

// clang-format off

/* X(NAME, name, domain, y from x, dx from dy). A derivative uses either x or y, which is then all
 * that a step must keep for it. `alpha` and `beta` are the op's attributes. */
#define UNARY_LIST(X) \
    X(RELU, relu, FLOATS, "maximum(x, 0)", "y > 0 ? dy : 0") \
    X(SIGMOID, sigmoid, FLOATS, "1 / (1 + exp(-x))", "dy * y * (1 - y)") \
    X(TANH, tanh, FLOATS, NULL, "dy * (1 - y * y)") \
    X(EXP, exp, FLOATS, NULL, "dy * y") \
    X(LOG, log, FLOATS, NULL, "dy / x") \
    X(SQRT, sqrt, FLOATS, NULL, "0.5 * dy / y") \
    X(SQUARE, square, BOTH, "x * x", "2 * dy * x") \
    X(ABS, abs, BOTH, NULL, "x > 0 ? dy : x < 0 ? -dy : 0") \
    X(AFFINE, affine, FLOATS, "beta ? alpha * x + beta : alpha * x", "alpha * dy") \
    X(CLIP, clip, FLOATS, "minimum(maximum(x, alpha), beta)", \
      "x >= alpha ? (x <= beta ? dy : 0) : 0") \
    X(RELU6, relu6, FLOATS, "minimum(maximum(x, 0), 6)", "y > 0 ? (y < 6 ? dy : 0) : 0") \
    X(LEAKY_RELU, leaky_relu, FLOATS, "x > 0 ? x : alpha * x", "x > 0 ? dy : alpha * dy") \
    X(ELU, elu, FLOATS, "x > 0 ? x : alpha * expm1(x)", "x > 0 ? dy : dy * (alpha * exp(x))") \
    X(SELU, selu, FLOATS, "x > 0 ? beta * x : alpha * expm1(x)", \
      "dy * (y < 0 ? y + alpha : beta)") \
    X(GELU, gelu, FLOATS, "x * (0.5 * erfc(x * -sqrt(0.5)))", \
      "dy * (0.5 * erfc(x * -sqrt(0.5)) + x * exp(-0.5 * x * x) * (1 / sqrt(2 * pi)))") \
    X(SILU, silu, FLOATS, "x * sigmoid(x)", "dy * (sigmoid(x) * (1 + x * (1 - sigmoid(x))))") \
    X(SOFTPLUS, softplus, FLOATS, "relu(x) + log1p(exp(-abs(x)))", "dy * sigmoid(x)") \
    X(HARD_SIGMOID, hard_sigmoid, FLOATS, "relu6(x + 3) / 6", "abs(x) < 3 ? dy / 6 : 0") \
    X(HARD_SILU, hard_silu, FLOATS, "x * hard_sigmoid(x)", \
      "x >= 3 ? dy : x > -3 ? dy * (x / 3 + 0.5) : 0") \
    X(NEGATIVE, negative, BOTH, "-x", "-dy") \
    X(RECIPROCAL, reciprocal, FLOATS, "1 / x", "-(dy * y * y)") \
    X(RSQRT, rsqrt, FLOATS, "1 / sqrt(x)", "-0.5 * dy * y * y * y") \
    X(SIGN, sign, BOTH, "x > 0 ? 1 : x < 0 ? -1 : x", NULL) \
    X(FLOOR, floor, FLOATS, NULL, NULL) \
    X(CEIL, ceil, FLOATS, "-floor(-x)", NULL) \
    X(ROUND, round, FLOATS, NULL, NULL) \
    X(TRUNC, trunc, FLOATS, "x < 0 ? ceil(x) : floor(x)", NULL) \
    X(EXPM1, expm1, FLOATS, NULL, "dy * exp(x)") \
    X(LOG1P, log1p, FLOATS, NULL, "dy / (1 + x)") \
    X(SIN, sin, FLOATS, NULL, "dy * cos(x)") \
    X(COS, cos, FLOATS, NULL, "-(dy * sin(x))") \
    X(TAN, tan, FLOATS, "sin(x) / cos(x)", "dy * (1 + y * y)") \
    X(ASIN, asin, FLOATS, "atan2(x, sqrt((1 - x) * (1 + x)))", "dy / sqrt((1 - x) * (1 + x))") \
    X(ACOS, acos, FLOATS, "atan2(sqrt((1 - x) * (1 + x)), x)", "-dy / sqrt((1 - x) * (1 + x))") \
    X(ATAN, atan, FLOATS, "atan2(x, 1)", "dy / (1 + x * x)") \
    /* By way of exp(x / 2), since exp(x) overflows before these do. */ \
    X(SINH, sinh, FLOATS, "e = expm1(0.5 * abs(x)); h = e + 1;" \
      "0.5 * sign(x) * e * (1 + 1 / h) * (h + 1 / h)", "dy * cosh(x)") \
    X(COSH, cosh, FLOATS, "h = exp(0.5 * abs(x)); 0.5 * h * h + 0.5 / (h * h)", "dy * sinh(x)") \
    /* Beyond 10,000, adding 1 to a float's square changes nothing, and the square may overflow. */ \
    X(ASINH, asinh, FLOATS, "a = abs(x);" \
      "sign(x) * (a > 10000 ? log(a) + log(2) : log1p(a + a * a / (1 + sqrt(1 + a * a))))", \
      "dy / (abs(x) > 10000 ? abs(x) : sqrt(1 + x * x))") \
    X(ACOSH, acosh, FLOATS, \
      "x > 10000 ? log(x) + log(2) : log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1))", \
      "dy / (sqrt(x - 1) * sqrt(x + 1))") \
    X(ATANH, atanh, FLOATS, "0.5 * (log1p(x) - log1p(-x))", "dy / ((1 - x) * (1 + x))") \
    /* Near 0, where 1 - erfc would cancel, Taylor's series is within 3e-8. */ \
    X(ERF, erf, FLOATS, "s = x * x;" \
      "series = 1 - s * (1 / 3 - s * (1 / 10 - s * (1 / 42 - s * (1 / 216 - s * (1 / 1320)))));" \
      "s < 0.25 ? 2 / sqrt(pi) * x * series : sign(x) * (1 - erfc(abs(x)))", \
      "2 / sqrt(pi) * dy * exp(-(x * x))") \
    X(ERFC, erfc, FLOATS, NULL, "-2 / sqrt(pi) * dy * exp(-(x * x))") \
    X(IS_NAN, is_nan, FLOATS, "x != x", NULL) \
    X(IS_FINITE, is_finite, FLOATS, "abs(x) < 1 / 0", NULL) \
    X(LOGICAL_NOT, logical_not, BOTH, "x == 0", NULL)

/* X(NAME, name, domain, y from a and b, da, db). The derivatives become ops of the graph. */
#define BINARY_LIST(X) \
    X(ADD, add, BOTH, NULL, "dy", "dy") \
    X(SUBTRACT, subtract, BOTH, NULL, "dy", "-dy") \
    X(MULTIPLY, multiply, BOTH, NULL, "dy * b", "dy * a") \
    X(DIVIDE, divide, FLOATS, NULL, "dy / b", "-(dy / b * y)") \
    X(GREATER, greater, BOTH, "a > b", NULL, NULL) \
    X(EQUAL, equal, BOTH, NULL, NULL, NULL) \
    X(GREATER_EQUAL, greater_equal, BOTH, "a >= b", NULL, NULL) \
    X(LESS, less, BOTH, NULL, NULL, NULL) \
    X(LESS_EQUAL, less_equal, BOTH, NULL, NULL, NULL) \
    X(NOT_EQUAL, not_equal, BOTH, NULL, NULL, NULL) \
    X(MINIMUM, minimum, BOTH, NULL, "a == b ? 0.5 * dy : a < b ? dy : 0", \
      "a == b ? 0.5 * dy : b < a ? dy : 0") \
    X(MAXIMUM, maximum, BOTH, NULL, "a == b ? 0.5 * dy : a > b ? dy : 0", \
      "a == b ? 0.5 * dy : b > a ? dy : 0") \
    X(POWER, power, BOTH, NULL, "b ? dy * b * power(a, b - 1) : 0", "a ? dy * y * log(a) : 0") \
    X(MODULO, modulo, BOTH, NULL, "dy", "-(dy * floor_divide(a, b))") \
    /* floor(a / b) would be one too large wherever the quotient is rounded up to a whole. */ \
    X(FLOOR_DIVIDE, floor_divide, BOTH, \
      "m = modulo(a, b); b ? (abs(m) == 1 / 0 ? -1 : round((a - m) / b)) : a / b", NULL, NULL) \
    /* The operands are scaled, since their squares may be out of range. */ \
    X(ATAN2, atan2, FLOATS, NULL, \
      "s = maximum(abs(a), abs(b)); dy * (b / s) / (s * (square(a / s) + square(b / s)))", \
      "s = maximum(abs(a), abs(b)); -dy * (a / s) / (s * (square(a / s) + square(b / s)))") \
    X(LOGICAL_AND, logical_and, BOTH, "a ? b != 0 : 0", NULL, NULL) \
    X(LOGICAL_OR, logical_or, BOTH, "a ? 1 : b != 0", NULL, NULL) \
    X(LOGICAL_XOR, logical_xor, BOTH, "(a != 0) != (b != 0)", NULL, NULL) \
    X(BITWISE_AND, bitwise_and, INTEGERS, NULL, NULL, NULL) \
    X(BITWISE_OR, bitwise_or, INTEGERS, NULL, NULL, NULL) \
    X(BITWISE_XOR, bitwise_xor, INTEGERS, NULL, NULL, NULL) \
    X(LEFT_SHIFT, left_shift, INTEGERS, NULL, NULL, NULL) \
    X(RIGHT_SHIFT, right_shift, INTEGERS, NULL, NULL, NULL)

// clang-format on

#define UNARY_ENUMERATOR(NAME, ...) UNARY_##NAME,
typedef enum { UNARY_LIST(UNARY_ENUMERATOR) UNARY_COUNT } unary_function;

#define BINARY_ENUMERATOR(NAME, ...) BINARY_##NAME,
typedef enum { BINARY_LIST(BINARY_ENUMERATOR) BINARY_COUNT } binary_function;

typedef struct {
    const char *name;
    function_domain domain;
    const char *text;
    const char *derivatives[2];
} scalar_function;

extern const scalar_function bt_unary_functions[UNARY_COUNT];
extern const scalar_function bt_binary_functions[BINARY_COUNT];

/* The place in its table of the function with that name and 1 or 2 operands, or -1. */
int bt_find_function(const char *name, int operand_count);

#endif
