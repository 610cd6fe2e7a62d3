/* A formula: straight-line code that gives each element of a result from elements of the operands.
 *
 * It is how a backend sees every op that works element by element, and every fusion of such ops.
 * So a backend implements these instructions, and no activation, loss or optimizer.
 */
#ifndef BERTH_CORE_FORMULA_FORMULA_H
#define BERTH_CORE_FORMULA_FORMULA_H

#include "core/types/operation.h"

typedef enum { VALUE_FLOAT, VALUE_INT } value_type;

/* X(NAME, its name in a formula's text, operands, their type, the result's type, cost).
 * The cost is in additions, roughly. instructions.c defines each one.
 *
 * A comparison gives 1 or 0. `select` tests its first operand against 0, and passes on the bits of
 * one of the others, whatever their type. `minimum` and `maximum` pass on a NaN. Integers wrap. */
#define INSTRUCTION_LIST(X) \
    X(ADD, add, 2, FLOAT, FLOAT, 1) \
    X(SUBTRACT, subtract, 2, FLOAT, FLOAT, 1) \
    X(MULTIPLY, multiply, 2, FLOAT, FLOAT, 1) \
    X(DIVIDE, divide, 2, FLOAT, FLOAT, 2) \
    X(MINIMUM, minimum, 2, FLOAT, FLOAT, 1) \
    X(MAXIMUM, maximum, 2, FLOAT, FLOAT, 1) \
    X(LESS, less, 2, FLOAT, FLOAT, 1) \
    X(LESS_EQUAL, less_equal, 2, FLOAT, FLOAT, 1) \
    X(EQUAL, equal, 2, FLOAT, FLOAT, 1) \
    X(NOT_EQUAL, not_equal, 2, FLOAT, FLOAT, 1) \
    X(SELECT, select, 3, FLOAT, FLOAT, 1) \
    X(NEGATE, negate, 1, FLOAT, FLOAT, 1) \
    X(ABS, abs, 1, FLOAT, FLOAT, 1) \
    X(FLOOR, floor, 1, FLOAT, FLOAT, 2) \
    X(ROUND, round, 1, FLOAT, FLOAT, 2) /* Halves go to the even side. */ \
    X(SQRT, sqrt, 1, FLOAT, FLOAT, 2) \
    X(EXP, exp, 1, FLOAT, FLOAT, 16) \
    X(EXPM1, expm1, 1, FLOAT, FLOAT, 16) \
    X(LOG, log, 1, FLOAT, FLOAT, 16) \
    X(LOG1P, log1p, 1, FLOAT, FLOAT, 16) \
    X(TANH, tanh, 1, FLOAT, FLOAT, 16) \
    X(ERFC, erfc, 1, FLOAT, FLOAT, 32) \
    X(SIN, sin, 1, FLOAT, FLOAT, 32) \
    X(COS, cos, 1, FLOAT, FLOAT, 32) \
    X(ATAN2, atan2, 2, FLOAT, FLOAT, 32) \
    X(POWER, power, 2, FLOAT, FLOAT, 32)   /* As C's pow(), for a negative base too. */ \
    X(MODULO, modulo, 2, FLOAT, FLOAT, 32) /* With the sign of the divisor, as in NumPy. */ \
    X(TO_INT, to_int, 1, FLOAT, INT, 2)    /* Toward 0, and held in range. A NaN gives 0. */ \
    X(INT_ADD, add, 2, INT, INT, 1) \
    X(INT_SUBTRACT, subtract, 2, INT, INT, 1) \
    X(INT_MULTIPLY, multiply, 2, INT, INT, 1) \
    X(INT_DIVIDE, floor_divide, 2, INT, INT, 8) /* This and the next give 0 for a divisor of 0. */ \
    X(INT_MODULO, modulo, 2, INT, INT, 8) \
    X(INT_POWER, power, 2, INT, INT, 8) /* A negative power is 0, unless the base is 1 or -1. */ \
    X(INT_MINIMUM, minimum, 2, INT, INT, 1) \
    X(INT_MAXIMUM, maximum, 2, INT, INT, 1) \
    X(INT_LESS, less, 2, INT, INT, 1) \
    X(INT_LESS_EQUAL, less_equal, 2, INT, INT, 1) \
    X(INT_EQUAL, equal, 2, INT, INT, 1) \
    X(INT_NOT_EQUAL, not_equal, 2, INT, INT, 1) \
    X(INT_SELECT, select, 3, INT, INT, 1) \
    X(INT_NEGATE, negate, 1, INT, INT, 1) \
    X(INT_ABS, abs, 1, INT, INT, 1) \
    X(INT_AND, bitwise_and, 2, INT, INT, 1) \
    X(INT_OR, bitwise_or, 2, INT, INT, 1) \
    X(INT_XOR, bitwise_xor, 2, INT, INT, 1) \
    X(INT_SHIFT_LEFT, left_shift, 2, INT, INT, 1)   /* A count outside 0 to 31 shifts all out, */ \
    X(INT_SHIFT_RIGHT, right_shift, 2, INT, INT, 1) /* and this one keeps the sign. */ \
    X(TO_FLOAT, to_float, 1, INT, FLOAT, 1)

#define OPCODE_ENUMERATOR(NAME, name, operands, from, to, cost) DO_##NAME,

typedef enum {
    INSTRUCTION_LIST(OPCODE_ENUMERATOR)

    /* These have no operands. */
    DO_CONSTANT, /* The word `bits`. */
    DO_LOAD,     /* The element of `input` that its broadcast gives. */
    DO_LOAD_AT,  /* The element `bits` of `input`, for every element of the result. */
    DO_ANCHOR,   /* The element that the op before the formula has just made. */
    DO_DRAW,     /* 1 if dropout keeps this element, and otherwise 0; by the formula's `draw`. */
    OPCODE_COUNT
} opcode;

/* Its result is the value that has its place in the code, and its operands are earlier values. */
typedef struct {
    opcode code;
    value_type type;
    uint8_t operands[3];
    uint8_t input;
    uint32_t bits;
} instruction;

/* Which element of an input goes with element i of a result: the sum, over its runs, of
 * i / step % size * stride. A run is some adjoining axes that the input has, innermost first, so
 * the first stride is 1. A single number has none. */
typedef struct {
    int run_count;
    struct {
        int64_t step;
        int64_t size;
        int64_t stride;
    } runs[BERTH_MAX_RANK / 2];
} broadcast;

typedef enum {
    TO_OUTPUT,   /* The op's output `operand`. */
    TO_INPUT,    /* The variable that is its input `operand`. Every load sees the old value. */
    TO_REDUCTION /* The input of the reduction that a fused op ends with. */
} result_place;

typedef struct {
    result_place to;
    int operand;
    int value;
} formula_result;

typedef struct {
    dropout_attributes settings;
    int counter; /* These two are inputs. The second is the first again if it is not needed. */
    int samples_before;
} formula_draw;

enum { MAX_INSTRUCTIONS = 128, MAX_RESULTS = MAX_INPUTS + MAX_OUTPUTS };

/* Every instruction leads to a result, and no two are the same. */
typedef struct formula {
    int64_t count; /* The elements of each result. */
    int length;
    instruction code[MAX_INSTRUCTIONS];
    broadcast broadcasts[MAX_INPUTS]; /* By the op's inputs, for those that DO_LOAD reads. */
    int result_count;
    formula_result results[MAX_RESULTS];
    formula_draw draw;
} formula;

static inline bool broadcast_is_whole(const broadcast *self, int64_t count) {
    return self->run_count == 0 ? count == 1 : self->runs[0].size == count;
}

int bt_operand_count(opcode code);

/* The instruction's name in the list, such as "INT_ADD". */
const char *bt_opcode_name(opcode code);

value_type bt_result_type(opcode code);

/* The instruction of the list with that name in a formula's text, or OPCODE_COUNT. */
opcode bt_find_opcode(const char *name, int operand_count, value_type type);

/* Between a value and its 32 bits. */
double bt_word_value(uint32_t bits, value_type type);
uint32_t bt_value_word(double value, value_type type);

/* What it costs for one element, in additions. */
int bt_formula_cost(const formula *self);

/* Whether any of its instructions is that one. */
bool bt_formula_has(const formula *self, opcode code);

/* What an instruction of the list gives, in double precision. A double holds any int32. */
double bt_evaluate_instruction(opcode code, const double operands[3]);

/* The formula of an op that works element by element, or of all such parts of a fused op. Returns
 * false for any other op, and for a fused one that needs more instructions than there can be. */
bool bt_operation_formula(const operation *op, formula *result);

#endif
