/* Composes the formula of an op from its descriptor's rule, or from those of its parts. */
#include "core/graph/elementwise.h"

#include <string.h>

#include "core/graph/descriptor.h"

typedef struct composition {
    formula_term results[MAX_FUSED_PARTS];
    formula_term
        assigned[MAX_INPUTS]; /* By the whole's inputs. It has failed until it is assigned. */
    bool is_loaded[MAX_INPUTS];
    bool has_drawn;
    bool failed;
} composition;

bool bt_operation_is_elementwise(const operation *op) {
    return bt_op_descriptor(op->kind)->formula != NULL &&
           (op->input_count == 0 || op->inputs[0].dtype != BERTH_UINT8);
}

const tensor_type *bt_elementwise_domain(const operation *op) {
    return op->output_count > 0 ? &op->outputs[0] : &op->inputs[0];
}

/* What an earlier part has made of an input, or else a failed term. */
static formula_term earlier_value(const formula_call *call, int input) {
    int8_t source = call->part->sources[input];
    return source < 0 ? call->whole->results[source_part(source)] : call->whole->assigned[source];
}

static instruction load(const formula_call *call, opcode code, int input) {
    return (instruction){code, value_type_of(call->op->inputs[input].dtype),
                         .input = (uint8_t)call->part->sources[input]};
}

static bool are_same(const broadcast *a, const broadcast *b) {
    return a->run_count == b->run_count && memcmp(a->runs, b->runs, sizeof a->runs) == 0;
}

formula_term bt_formula_input_as(const formula_call *call, int input, berth_shape own,
                                 berth_shape full) {
    int8_t source = call->part->sources[input];
    if (source < 0 || earlier_value(call, input).kind != TERM_FAILED) {
        return earlier_value(call, input);
    }
    broadcast wanted = bt_broadcast(&own, &full);
    broadcast *known = &call->code->broadcasts[source];
    call->whole->failed |= call->whole->is_loaded[source] && !are_same(known, &wanted);
    call->whole->is_loaded[source] = true;
    *known = wanted;
    return bt_formula_add(call->code, load(call, DO_LOAD, input));
}

formula_term bt_formula_input(const formula_call *call, int input) {
    const berth_shape *full =
        call->part->spread != NULL ? call->part->spread : &bt_elementwise_domain(call->op)->shape;
    return bt_formula_input_as(call, input, call->op->inputs[input].shape, *full);
}

formula_term bt_formula_element(const formula_call *call, int input, int index) {
    formula_term earlier = earlier_value(call, input);
    if (call->part->sources[input] >= 0 && earlier.kind == TERM_FAILED) {
        instruction element = load(call, DO_LOAD_AT, input);
        element.bits = (uint32_t)index;
        return bt_formula_add(call->code, element);
    }
    bool is_uniform = call->code->count == 1 || call->code->code[earlier.value].code == DO_CONSTANT;
    return is_uniform ? earlier : (formula_term){TERM_FAILED};
}

/* A formula has one mask, which an op and its gradient may share. */
formula_term bt_formula_draw(const formula_call *call, const dropout_attributes *settings,
                             int counter) {
    formula *code = call->code;
    int last = call->op->input_count - 1;
    const int8_t *sources = call->part->sources;
    for (int input = counter; input <= last; input++) {
        call->whole->failed |= sources[input] < 0 || earlier_value(call, input).kind != TERM_FAILED;
    }
    const dropout_attributes *known = &code->draw.settings;
    call->whole->failed |=
        call->whole->has_drawn &&
        (known->seed != settings->seed || known->threshold != settings->threshold ||
         known->place.per_sample != settings->place.per_sample ||
         code->draw.counter != sources[counter] || code->draw.samples_before != sources[last]);
    call->whole->has_drawn = true;
    code->draw.settings = *settings;
    code->draw.counter = (uint8_t)sources[counter];
    code->draw.samples_before = (uint8_t)sources[last];
    return bt_formula_add(code, (instruction){DO_DRAW, VALUE_FLOAT});
}

static formula_term as_value(const formula_call *call, formula_term value, berth_dtype dtype) {
    value = value.kind == TERM_NUMBER
                ? bt_formula_constant(call->code, value.number, value_type_of(dtype))
                : value;
    call->whole->failed |= value.kind == TERM_FAILED;
    return value;
}

void bt_formula_assign(const formula_call *call, int input, formula_term value) {
    call->whole->assigned[call->part->sources[input]] =
        as_value(call, value, call->op->inputs[input].dtype);
}

static void add_result(formula *code, result_place to, int operand, formula_term value) {
    code->results[code->result_count++] = (formula_result){to, operand, (int)value.value};
}

static void add_part(const formula_call *call, int index) {
    const operation *op = call->op;
    formula_term result = {TERM_FAILED};
    if (bt_operation_is_elementwise(op)) {
        result = bt_op_descriptor(op->kind)->formula(call);
    } else if (index == 0) {
        result = bt_formula_add(call->code,
                                (instruction){DO_ANCHOR, value_type_of(op->outputs[0].dtype)});
    } else {
        call->whole->failed |= call->part->sources[0] >= 0;
        add_result(call->code, TO_REDUCTION, 0, earlier_value(call, 0));
        return;
    }
    call->whole->failed |= result.kind == TERM_FAILED;
    if (op->output_count > 0) {
        call->whole->results[index] = as_value(call, result, op->outputs[0].dtype);
    }
    if (call->part->output != NOT_AN_OUTPUT) {
        add_result(call->code, TO_OUTPUT, call->part->output, call->whole->results[index]);
    }
}

bool bt_operation_formula(const operation *op, formula *result) {
    if (op->kind != OP_FUSED && !bt_operation_is_elementwise(op)) {
        return false;
    }
    fused_part alone = {op, .output = op->output_count > 0 ? 0 : NOT_AN_OUTPUT};
    for (int i = 0; i < op->input_count; i++) {
        alone.sources[i] = (int8_t)i;
    }
    const fused_part *parts = op->kind == OP_FUSED ? op->attributes.fused.parts : &alone;
    int count = op->kind == OP_FUSED ? op->attributes.fused.count : 1;
    const operation *last = parts[count - 1].op;
    *result = (formula){type_count(last == bt_fused_reduction(op) ? &last->inputs[0]
                                                                  : bt_elementwise_domain(last))};
    composition whole = {0};
    for (int p = 0; p < count && !whole.failed; p++) {
        add_part(&(formula_call){result, parts[p].op, &whole, &parts[p]}, p);
    }
    for (int i = 0; i < op->input_count; i++) {
        if (whole.assigned[i].kind != TERM_FAILED) {
            add_result(result, TO_INPUT, i, whole.assigned[i]);
        }
    }
    bt_formula_prune(result);
    return !whole.failed;
}
