/* Reference: every op that works element by element, from its formula, in double precision. */
#include <string.h>

#include "backends/cpu/reference/reference.h"
#include "base/random.h"
#include "core/formula/builder.h"

static double read_element(const void *tensor, int64_t index, value_type type) {
    uint32_t bits = 0;
    memcpy(&bits, (const uint32_t *)tensor + index, sizeof bits);
    return bt_word_value(bits, type);
}

static bool is_kept(const cpu_task *task, const formula_draw *draw, int64_t element) {
    int64_t place = first_drawn(task, draw->settings.place) + element;
    random_block bits = random_draw(draw->settings.seed, task->inputs[draw->counter], place / 4);
    return bits.word[place % 4] >= draw->settings.threshold;
}

static double evaluate(const cpu_task *task, const formula *code, const instruction *next,
                       const double *values, int64_t element) {
    const void *input = task->inputs[next->input];
    switch (next->code) {
    case DO_CONSTANT:
        return bt_word_value(next->bits, next->type);
    case DO_LOAD:
        return read_element(input, broadcast_index(&code->broadcasts[next->input], element),
                            next->type);
    case DO_LOAD_AT:
        return read_element(input, next->bits, next->type);
    case DO_DRAW:
        return is_kept(task, &code->draw, element);
    default:
        return bt_evaluate_instruction(next->code, (const double[]){values[next->operands[0]],
                                                                    values[next->operands[1]],
                                                                    values[next->operands[2]]});
    }
}

void bt_reference_formula(const cpu_task *task) {
    formula code;
    double values[MAX_INSTRUCTIONS] = {0};
    bt_operation_formula(task->op, &code);
    for (int64_t element = 0; element < code.count; element++) {
        for (int i = 0; i < code.length; i++) {
            values[i] = evaluate(task, &code, &code.code[i], values, element);
        }
        for (int r = 0; r < code.result_count; r++) {
            const formula_result *result = &code.results[r];
            uint32_t *tensor =
                (result->to == TO_INPUT ? task->inputs : task->outputs)[result->operand];
            uint32_t bits = bt_value_word(values[result->value], code.code[result->value].type);
            memcpy(tensor + element, &bits, sizeof bits);
        }
    }
}
