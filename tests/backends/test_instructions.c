/* Each instruction of formulas, element by element, on every pair of some awkward numbers. A norm
 * over a tensor would hide a small result that is all error, or a zero of the wrong sign. */
#include <float.h>

#include "support/instructions.h"
#include "support/support.h"

static const float reals[] = {
    0,          1e-30F,     1e-9F, 1e-4F,      0.1F,        0.3F,       0.5F,  0.74F,    0.999F, 1,
    1.0000001F, 1.5707964F, 2,     2.5F,       3,           3.1415927F, 6,     9,        20,     33,
    49,         80,         200,   12345.678F, 16777218.0F, 3e9F,       1e30F, INFINITY, NAN};
static const int32_t wholes[] = {0, 1, 2, 3, 6, 7, 30, 31, 32, 33, 46341, 1 << 24 | 1, INT32_MAX};

enum { SIDE = 2 * COUNT_OF(reals), COUNT = SIDE * SIDE };

/* The numbers, and then their negatives. In place of -0 there is the least integer. */
static uint32_t sample(value_type type, size_t place) {
    if (type == VALUE_FLOAT) {
        return bt_value_word(reals[place / 2], type) | (uint32_t)(place % 2) << 31;
    }
    uint32_t size = (uint32_t)wholes[place / 2 % COUNT_OF(wholes)];
    return place % 2 == 0 ? size : (size == 0 ? 1U << 31 : 0 - size);
}

static berth_tensor *add_operand(berth_graph *graph, value_type type, bool is_second) {
    static uint32_t words[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        words[i] = sample(type, is_second ? i / SIDE : i % SIDE);
    }
    berth_dtype dtype = type == VALUE_INT ? BERTH_INT32 : BERTH_FLOAT32;
    berth_variable *variable = make_variable(graph->context, "x", dtype, BERTH_SHAPE(COUNT), words);
    berth_tensor *tensor = berth_graph_variable(graph, variable);
    berth_variable_destroy(variable);
    return tensor;
}

/* Devices flush denormals, and either zero may be the lesser. */
static bool matches(opcode code, double actual, double expected) {
    if (isnan(expected) || isinf(expected) || bt_result_type(code) == VALUE_INT) {
        return actual == expected || (isnan(actual) && isnan(expected));
    }
    bool has_sign = code != DO_MINIMUM && code != DO_MAXIMUM;
    if (actual == 0 && expected == 0) {
        return !has_sign || !signbit(actual) == !signbit(expected);
    }
    bool is_exact = code == DO_MODULO ||
                    (code == DO_DIVIDE && fabs(expected) < 100 && expected == rint(expected));
    return fabs(actual - expected) <= (is_exact ? 0 : 2e-5 * fabs(expected) + 2 * FLT_MIN);
}

#define OPERAND_TYPE(NAME, name, operands, from, to, cost) [DO_##NAME] = VALUE_##from,

/* Prints the first that is wrong. */
static bool is_right(const char *backend_name, opcode code, const uint32_t *words) {
    static const value_type operand_types[] = {INSTRUCTION_LIST(OPERAND_TYPE)};
    value_type from = operand_types[code];
    value_type to = bt_result_type(code);
    for (size_t i = 0; i < COUNT; i++) {
        double a = bt_word_value(sample(from, i % SIDE), from);
        double b = bt_word_value(sample(from, i / SIDE), from);
        double exact = bt_evaluate_instruction(code, (const double[]){a, b, a});
        double expected = bt_word_value(bt_value_word(exact, to), to);
        if (!matches(code, bt_word_value(words[i], to), expected)) {
            print_error("on %s, %s of %.9g and %.9g is %.9g, not %.9g\n", backend_name,
                        bt_opcode_name(code), a, b, bt_word_value(words[i], to), expected);
            return false;
        }
    }
    return true;
}

static void each_is_right_for_every_awkward_number(void **state) {
    berth_context *context = *state;
    berth_graph *graph = make_graph(context);
    berth_tensor *operands[2][2];
    for (int i = 0; i < 4; i++) {
        operands[i / 2][i % 2] = add_operand(graph, (value_type)(i / 2), i % 2);
    }
    berth_tensor *results[DO_CONSTANT];
    add_every_instruction(graph, operands[VALUE_FLOAT], operands[VALUE_INT], results);
    int wrong = 0;
    for (const char **name = test_backends; *name != NULL; name++) {
        berth_program *program = make_program(graph, results, DO_CONSTANT, *name);
        EXPECT_OK(context, berth_program_run(program, 1));
        for (opcode code = 0; code < DO_CONSTANT; code++) {
            static uint32_t words[COUNT];
            EXPECT_OK(context, berth_program_read(program, results[code], words, sizeof words));
            wrong += !is_right(*name, code, words);
        }
        berth_program_destroy(program);
    }
    berth_graph_destroy(graph);
    assert_int_equal(wrong, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(each_is_right_for_every_awkward_number)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
