/* Each op of a traced function gives its value and, by the chain rule, its slope. */
#include "core/formula/traced.h"

static const scalar_function *function_of(const traced_op *op) {
    return &(op->kind == OP_UNARY ? bt_unary_functions : bt_binary_functions)[op->function];
}

static formula_term value_of(formula *code, const traced_op *op, const formula_term *operands) {
    switch (op->kind) {
    case OP_FILL:
        return bt_formula_constant(code, op->alpha, VALUE_FLOAT);
    case OP_STOP_GRADIENT:
        return operands[0];
    case OP_SELECT:
        return bt_formula_apply(code, "select", operands, 3, 0, 0);
    default:
        return bt_formula_apply(code, function_of(op)->name, operands, op->operand_count, op->alpha,
                                op->beta);
    }
}

static bool is_zero(formula_term term) {
    return term.kind == TERM_NUMBER && term.number == 0;
}

static formula_term slope_of(formula *code, const traced_op *op, const formula_term *operands,
                             const formula_term *slopes, formula_term value) {
    if (op->kind == OP_SELECT) {
        const formula_term choice[] = {operands[0], slopes[1], slopes[2]};
        return bt_formula_apply(code, "select", choice, 3, 0, 0);
    }
    formula_term sum = number_term(0);
    for (int i = 0; op->kind != OP_STOP_GRADIENT && i < op->operand_count; i++) {
        const char *derivative = function_of(op)->derivatives[i];
        if (derivative == NULL || is_zero(slopes[i])) {
            continue;
        }
        named_term names[] = {{"x", operands[0]},
                              {"a", operands[0]},
                              {"b", operands[1]},
                              {"y", value},
                              {"dy", slopes[i]},
                              {"alpha", number_term(op->alpha)},
                              {"beta", number_term(op->beta)},
                              {NULL}};
        formula_term part = bt_formula_text(code, derivative, names);
        sum = is_zero(sum)
                  ? part
                  : bt_formula_text(code, "a + b", (named_term[]){{"a", sum}, {"b", part}, {NULL}});
    }
    return sum;
}

static formula_term as_value(formula *code, formula_term term) {
    return term.kind == TERM_NUMBER ? bt_formula_constant(code, term.number, VALUE_FLOAT) : term;
}

formula_term bt_traced_apply(formula *code, const traced_function *function, formula_term x,
                             formula_term *slope) {
    formula_term values[MAX_TRACED_OPS + 1] = {x};
    formula_term slopes[MAX_TRACED_OPS + 1] = {number_term(1)};
    int done = 0;
    for (; done < function->count && values[done].kind != TERM_FAILED &&
           slopes[done].kind != TERM_FAILED;
         done++) {
        const traced_op *op = &function->ops[done];
        const uint8_t *from = op->operands;
        const formula_term operands[] = {values[from[0]], values[from[1]], values[from[2]]};
        const formula_term own[] = {slopes[from[0]], slopes[from[1]], slopes[from[2]]};
        values[done + 1] = value_of(code, op, operands);
        slopes[done + 1] =
            slope == NULL ? number_term(0) : slope_of(code, op, operands, own, values[done + 1]);
    }
    if (slope != NULL) {
        *slope = as_value(code, slopes[function->count]);
    }
    return as_value(code, values[function->count]);
}

bool bt_traced_formula(const traced_function *function, bool with_slope, int64_t count,
                       formula *result) {
    *result = (formula){count, .result_count = with_slope ? 2 : 1};
    result->broadcasts[0] = bt_broadcast(&BERTH_SHAPE(count), &BERTH_SHAPE(count));
    formula_term x = bt_formula_add(result, (instruction){DO_LOAD, VALUE_FLOAT});
    formula_term outputs[2] = {{TERM_FAILED}};
    outputs[0] = bt_traced_apply(result, function, x, with_slope ? &outputs[1] : NULL);
    for (int i = 0; i < result->result_count; i++) {
        if (outputs[i].kind == TERM_FAILED) {
            return false;
        }
        result->results[i] = (formula_result){TO_OUTPUT, i, (int)outputs[i].value};
    }
    bt_formula_prune(result);
    return true;
}

unary_function bt_traced_unary(const traced_function *function) {
    const traced_op *only = &function->ops[0];
    return function->count == 1 && only->kind == OP_UNARY ? (unary_function)only->function
                                                          : UNARY_COUNT;
}
