/* What each instruction is called, costs and gives. */
#include <math.h>
#include <string.h>

#include "core/formula/formula.h"

#define INSTRUCTION_ROW(NAME, name, operands, from, to, cost) \
    [DO_##NAME] = {#NAME, #name, operands, VALUE_##from, VALUE_##to, cost},

static const struct {
    const char *title;
    const char *name;
    int operand_count;
    value_type from;
    value_type to;
    int cost;
} instructions[OPCODE_COUNT] = {[DO_CONSTANT] = {"CONSTANT"},    [DO_LOAD] = {"LOAD"},
                                [DO_LOAD_AT] = {"LOAD_AT"},      [DO_ANCHOR] = {"ANCHOR"},
                                [DO_DRAW] = {"DRAW", .cost = 8}, INSTRUCTION_LIST(INSTRUCTION_ROW)};

int bt_operand_count(opcode code) {
    return instructions[code].operand_count;
}

const char *bt_opcode_name(opcode code) {
    return instructions[code].title;
}

value_type bt_result_type(opcode code) {
    return instructions[code].to;
}

opcode bt_find_opcode(const char *name, int operand_count, value_type type) {
    for (opcode code = 0; code < DO_CONSTANT; code++) {
        if (instructions[code].from == type && instructions[code].operand_count == operand_count &&
            strcmp(instructions[code].name, name) == 0) {
            return code;
        }
    }
    return OPCODE_COUNT;
}

int bt_formula_cost(const formula *self) {
    int cost = 0;
    for (int i = 0; i < self->length; i++) {
        cost += instructions[self->code[i].code].cost;
    }
    return cost;
}

bool bt_formula_has(const formula *self, opcode code) {
    bool found = false;
    for (int i = 0; i < self->length; i++) {
        found |= self->code[i].code == code;
    }
    return found;
}

double bt_word_value(uint32_t bits, value_type type) {
    float real = 0;
    memcpy(&real, &bits, sizeof real);
    return type == VALUE_INT ? (double)(int32_t)bits : real;
}

uint32_t bt_value_word(double value, value_type type) {
    if (type == VALUE_INT) {
        return (uint32_t)(int32_t)value;
    }
    float real = (float)value;
    uint32_t bits = 0;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static double floored_modulo(double a, double b) {
    double rest = fmod(a, b);
    return rest == 0 ? copysign(0, b) : ((rest < 0) != (b < 0) ? rest + b : rest);
}

static uint32_t integer_power(int32_t base, int32_t exponent) {
    uint32_t power = exponent >= 0 || base == 1 || base == -1 ? 1 : 0;
    uint32_t square = (uint32_t)base;
    for (uint32_t left = (uint32_t)exponent; left > 0; left >>= 1, square *= square) {
        power *= (left & 1) != 0 ? square : 1;
    }
    return power;
}

/* Those that a double's arithmetic does not give. The caller keeps the low 32 bits. */
static int64_t evaluate_integers(opcode code, int64_t a, int64_t b) {
    bool shifts_all_out = b < 0 || b > 31;
    switch (code) {
    case DO_INT_ADD:
        return a + b;
    case DO_INT_SUBTRACT:
        return a - b;
    case DO_INT_MULTIPLY:
        return a * b;
    case DO_INT_DIVIDE:
        return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0));
    case DO_INT_MODULO:
        return b == 0 ? 0 : (a % b + b) % b;
    case DO_INT_POWER:
        return integer_power((int32_t)a, (int32_t)b);
    case DO_INT_NEGATE:
        return -a;
    case DO_INT_ABS:
        return a < 0 ? -a : a;
    case DO_INT_AND:
        return a & b;
    case DO_INT_OR:
        return a | b;
    case DO_INT_XOR:
        return a ^ b;
    case DO_INT_SHIFT_LEFT:
        return shifts_all_out ? 0 : a * ((int64_t)1 << b);
    default:
        return a >> (shifts_all_out ? 31 : b);
    }
}

/* The largest is the last float below 2^31, so that every device can hold a float to it. */
static double to_integer(double value) {
    const double largest = 2147483520;
    return isnan(value) ? 0 : trunc(fmax(-largest, fmin(value, largest)));
}

static double round_to_even(double value) {
    return fabs(value - trunc(value)) == 0.5 ? 2 * round(value / 2) : round(value);
}

double bt_evaluate_instruction(opcode code, const double operands[3]) {
    static double (*const of_one[OPCODE_COUNT])(double) = {
        [DO_ABS] = fabs,         [DO_FLOOR] = floor, [DO_ROUND] = round_to_even,
        [DO_SQRT] = sqrt,        [DO_EXP] = exp,     [DO_EXPM1] = expm1,
        [DO_LOG] = log,          [DO_LOG1P] = log1p, [DO_TANH] = tanh,
        [DO_ERFC] = erfc,        [DO_SIN] = sin,     [DO_COS] = cos,
        [DO_TO_INT] = to_integer};
    double a = operands[0];
    double b = operands[1];
    switch (code) {
    case DO_ADD:
        return a + b;
    case DO_SUBTRACT:
        return a - b;
    case DO_MULTIPLY:
        return a * b;
    case DO_DIVIDE:
        return a / b;
    case DO_MINIMUM:
    case DO_INT_MINIMUM:
        return b < a || isnan(b) ? b : a;
    case DO_MAXIMUM:
    case DO_INT_MAXIMUM:
        return b > a || isnan(b) ? b : a;
    case DO_LESS:
    case DO_INT_LESS:
        return a < b;
    case DO_LESS_EQUAL:
    case DO_INT_LESS_EQUAL:
        return a <= b;
    case DO_EQUAL:
    case DO_INT_EQUAL:
        return a == b;
    case DO_NOT_EQUAL:
    case DO_INT_NOT_EQUAL:
        return a != b;
    case DO_SELECT:
    case DO_INT_SELECT:
        return a != 0 ? b : operands[2];
    case DO_NEGATE:
        return -a;
    case DO_ATAN2:
        return atan2(a, b);
    case DO_POWER:
        return pow(a, b);
    case DO_MODULO:
        return floored_modulo(a, b);
    case DO_TO_FLOAT:
        return a;
    default:
        return of_one[code] != NULL
                   ? of_one[code](a)
                   : (int32_t)(uint32_t)evaluate_integers(code, (int64_t)a, (int64_t)b);
    }
}
