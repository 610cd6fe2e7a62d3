/* Appends instructions to a formula, and simplifies them on the way. */
#include "core/formula/builder.h"

#include <string.h>

static formula_term value_term(int value) {
    return (formula_term){TERM_VALUE, .value = (size_t)value};
}

static bool are_same(const instruction *a, const instruction *b) {
    return a->code == b->code && a->type == b->type && a->input == b->input && a->bits == b->bits &&
           memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

formula_term bt_formula_add(formula *self, instruction added) {
    for (int i = 0; i < self->length; i++) {
        if (are_same(&self->code[i], &added)) {
            return value_term(i);
        }
    }
    if (self->length == MAX_INSTRUCTIONS) {
        return (formula_term){TERM_FAILED};
    }
    self->code[self->length] = added;
    return value_term(self->length++);
}

formula_term bt_formula_constant(formula *self, double value, value_type type) {
    return bt_formula_add(self,
                          (instruction){DO_CONSTANT, type, .bits = bt_value_word(value, type)});
}

static bool is_constant(const formula *self, int value, double number) {
    const instruction *made = &self->code[value];
    return made->code == DO_CONSTANT && bt_word_value(made->bits, made->type) == number;
}

static bool is_selection(opcode code) {
    return code == DO_SELECT || code == DO_INT_SELECT;
}

static formula_term whole_power(formula *self, uint8_t base, int exponent) {
    formula_term power = value_term(base);
    for (int n = 1; n < exponent && power.kind != TERM_FAILED; n++) {
        power = bt_formula_add(
            self, (instruction){DO_MULTIPLY, VALUE_FLOAT, {(uint8_t)power.value, base}});
    }
    return power;
}

/* Only what changes no result is simplified, and powers that a few products give as closely. */
static formula_term simplify(formula *self, instruction next) {
    const uint8_t *operands = next.operands;
    double numbers[3] = {0};
    bool all_constant = true;
    for (int i = 0; i < bt_operand_count(next.code); i++) {
        const instruction *operand = &self->code[operands[i]];
        all_constant &= operand->code == DO_CONSTANT;
        numbers[i] = bt_word_value(operand->bits, operand->type);
    }
    if (all_constant) {
        return bt_formula_constant(self, bt_evaluate_instruction(next.code, numbers), next.type);
    }
    if (is_selection(next.code) && self->code[operands[0]].code == DO_CONSTANT) {
        return value_term(operands[numbers[0] != 0 ? 1 : 2]);
    }
    for (int i = 0; i < 2 && next.code == DO_MULTIPLY; i++) {
        if (is_constant(self, operands[i], 1)) {
            return value_term(operands[1 - i]);
        }
    }
    for (int n = 1; n <= 4 && next.code == DO_POWER; n++) {
        if (is_constant(self, operands[1], n)) {
            return whole_power(self, operands[0], n);
        }
    }
    return bt_formula_add(self, next);
}

/* The type of the first of some operands that is no number. A number takes on that type. */
static value_type common_type(const formula *self, const formula_term *operands, int count,
                              value_type otherwise) {
    for (int i = 0; i < count; i++) {
        if (operands[i].kind == TERM_VALUE) {
            return self->code[operands[i].value].type;
        }
    }
    return otherwise;
}

static formula_term add_instruction(formula *self, opcode code, const formula_term *operands,
                                    value_type type) {
    instruction next = {code, bt_result_type(code)};
    if (is_selection(code)) {
        next.type = type = common_type(self, operands + 1, 2, type);
    }
    for (int i = 0; i < bt_operand_count(code); i++) {
        formula_term operand = operands[i].kind == TERM_NUMBER
                                   ? bt_formula_constant(self, operands[i].number, type)
                                   : operands[i];
        if (operand.kind == TERM_FAILED) {
            return operand;
        }
        next.operands[i] = (uint8_t)operand.value;
    }
    return simplify(self, next);
}

formula_term bt_formula_apply(formula *self, const char *function, const formula_term *operands,
                              int count, double alpha, double beta) {
    value_type type = common_type(self, operands, count, VALUE_FLOAT);
    opcode code = bt_find_opcode(function, count, type);
    if (code != OPCODE_COUNT) {
        return add_instruction(self, code, operands, type);
    }
    int found = bt_find_function(function, count);
    const scalar_function *table = count == 1 ? bt_unary_functions : bt_binary_functions;
    if (found < 0 || table[found].text == NULL) {
        return (formula_term){TERM_FAILED};
    }
    named_term names[] = {
        {"x", operands[0]},
        {count == 1 ? "alpha" : "a", count == 1 ? number_term(alpha) : operands[0]},
        {count == 1 ? "beta" : "b", count == 1 ? number_term(beta) : operands[1]},
        {NULL}};
    return bt_formula_text(self, table[found].text, names);
}

static formula_term apply(void *user, const char *function, const formula_term *operands,
                          int count) {
    return bt_formula_apply(user, function, operands, count, 0, 0);
}

formula_term bt_formula_text(formula *self, const char *text, named_term *names) {
    return bt_text_evaluate(&(algebra){apply, self}, text, names);
}

void bt_formula_prune(formula *self) {
    bool is_needed[MAX_INSTRUCTIONS] = {false};
    for (int r = 0; r < self->result_count; r++) {
        is_needed[self->results[r].value] = true;
    }
    for (int i = self->length; i-- > 0;) {
        for (int o = 0; is_needed[i] && o < bt_operand_count(self->code[i].code); o++) {
            is_needed[self->code[i].operands[o]] = true;
        }
    }
    uint8_t places[MAX_INSTRUCTIONS] = {0};
    int kept = 0;
    for (int i = 0; i < self->length; i++) {
        instruction next = self->code[i];
        for (int o = 0; o < bt_operand_count(next.code); o++) {
            next.operands[o] = places[next.operands[o]];
        }
        if (is_needed[i]) {
            places[i] = (uint8_t)kept;
            self->code[kept++] = next;
        }
    }
    self->length = kept;
    for (int r = 0; r < self->result_count; r++) {
        self->results[r].value = places[self->results[r].value];
    }
}

broadcast bt_broadcast(const berth_shape *own, const berth_shape *full) {
    broadcast result = {0};
    int64_t step = 1;
    int64_t stride = 1;
    bool continues = false;
    for (int64_t back = 1; back <= own->rank; back++) {
        int64_t size = full->dims[full->rank - back];
        if (own->dims[own->rank - back] > 1) {
            if (!continues) {
                result.runs[result.run_count].step = step;
                result.runs[result.run_count].size = 1;
                result.runs[result.run_count++].stride = stride;
            }
            result.runs[result.run_count - 1].size *= size;
            stride *= size;
            continues = true;
        } else if (size > 1) {
            continues = false;
        }
        step *= size;
    }
    return result;
}
