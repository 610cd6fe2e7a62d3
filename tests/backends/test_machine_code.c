/* The CPU's generated loops give the very bits that its interpreter does. */
#include "backends/cpu/vector/set.h"
#include "core/formula/builder.h"
#include "support/support.h"

enum { COUNT = 301, INPUTS = 6, OPERANDS = INPUTS + 1, SEEDS = 600, LEAST_ASSEMBLED = 250 };

/* The last input is a single number, the first is updated, and there is one output. */
static formula random_formula(uint64_t *random) {
    static const char *const names[] = {"add",     "subtract",  "multiply", "divide",
                                        "minimum", "maximum",   "less",     "less_equal",
                                        "equal",   "not_equal", "select",   "sqrt"};
    enum { SELECT = 10 };
    formula made = {COUNT};
    formula_term terms[MAX_INSTRUCTIONS];
    uint32_t count = 0;
    for (int i = 0; i < INPUTS; i++) {
        made.broadcasts[i] =
            bt_broadcast(&BERTH_SHAPE(i + 1 < INPUTS ? COUNT : 1), &BERTH_SHAPE(COUNT));
        terms[count++] =
            bt_formula_add(&made, (instruction){DO_LOAD, VALUE_FLOAT, .input = (uint8_t)i});
    }
    for (uint32_t left = 2 + random_bits(random) % 60; left > 0; left--, count++) {
        uint32_t choices = random_bits(random) % 2 == 0 ? 4 : (uint32_t)COUNT_OF(names);
        uint32_t function = random_bits(random) % choices;
        formula_term pair[3] = {terms[count - 1 - random_bits(random) % 2]};
        pair[1] = random_bits(random) % 4 == 0 ? number_term(random_between(random, 0.5F, 2))
                                               : terms[random_bits(random) % count];
        if (function < SELECT && random_bits(random) % 2 == 0) {
            const formula_term first = pair[0];
            pair[0] = pair[1];
            pair[1] = first;
        }
        pair[2] = number_term(0);
        terms[count] = bt_formula_apply(&made, names[function], pair,
                                        function < SELECT ? 2 : (function == SELECT ? 3 : 1), 0, 0);
    }
    made.results[made.result_count++] = (formula_result){TO_OUTPUT, 0, (int)terms[count - 1].value};
    made.results[made.result_count++] = (formula_result){TO_INPUT, 0, (int)terms[count - 2].value};
    bt_formula_prune(&made);
    return made;
}

static void run(const vector_set *vectors, routine *code, uint64_t random,
                float operands[OPERANDS][COUNT]) {
    cpu_formula bound = {code};
    float *areas[AREA_COUNT] = {NULL};
    for (int i = 0; i < OPERANDS; i++) {
        int stream = i < INPUTS ? STREAM_OF_INPUT + i : STREAM_OF_OUTPUT;
        bound.operands[stream] = areas[stream] = operands[i];
        for (int k = 0; k < COUNT; k++) {
            operands[i][k] = k % 3 == 0 ? roundf(random_between(&random, -2, 2))
                                        : random_between(&random, -1, 4);
        }
    }
    vectors->interpret(&bound, areas, COUNT);
    for (int k = 0; k < OPERANDS * COUNT; k++) {
        float *value = &operands[k / COUNT][k % COUNT];
        *value = isnan(*value) ? NAN : *value;
    }
}

static void random_arithmetic_is_the_same_bit_for_bit(void **state) {
    (void)state;
    const vector_set *sets[MAX_VECTOR_SETS + 1];
    bt_vector_sets(sets);
    for (const vector_set **vectors = sets; *vectors != NULL && (*vectors)->is_avx; vectors++) {
        int assembled = 0;
        for (uint64_t seed = 1; seed <= SEEDS; seed++) {
            uint64_t random = seed;
            const formula source = random_formula(&random);
            routine *code = NULL;
            bt_error error;
            assert_int_equal(bt_routine_create(&source, &code, &error), BERTH_OK);
            float results[2][OPERANDS][COUNT];
            run(*vectors, code, random, results[0]);
            bt_routine_assemble(code, (*vectors)->lanes);
            run(*vectors, code, random, results[1]);
            assembled += code->loop != NULL;
            bt_routine_destroy(code);
            assert_memory_equal(results[0], results[1], sizeof results[0]);
        }
        EXPECT_BETWEEN(assembled, LEAST_ASSEMBLED, SEEDS - 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_arithmetic_is_the_same_bit_for_bit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
