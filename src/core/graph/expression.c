/* The algebra whose values are the tensors of a graph. */
#include "core/graph/expression.h"

#include <string.h>

static berth_tensor *tensor_of(berth_graph *graph, formula_term value, berth_dtype dtype) {
    if (value.kind == TERM_NUMBER) {
        double number = dtype == BERTH_INT32 ? value.number : (float)value.number;
        op_attributes attributes = {.fill = {BERTH_SCALAR, number, dtype == BERTH_INT32}};
        return node_output(bt_graph_add_node(graph, OP_FILL, &attributes, NULL, 0));
    }
    return value.kind == TERM_VALUE ? graph->tensors.items[value.value] : NULL;
}

berth_tensor *bt_term_tensor(berth_graph *graph, formula_term value) {
    return tensor_of(graph, value, BERTH_FLOAT32);
}

/* A number takes on the type of the first of its fellow operands that is a tensor. */
static berth_dtype common_type(const berth_graph *graph, const formula_term *operands, int count) {
    for (int i = 0; i < count; i++) {
        if (operands[i].kind == TERM_VALUE) {
            return graph->tensors.items[operands[i].value]->type.dtype;
        }
    }
    return BERTH_FLOAT32;
}

static berth_tensor *add_affine(berth_graph *graph, formula_term x, double scale, double offset) {
    op_attributes attributes = {.unary = {UNARY_AFFINE, (float)scale, (float)offset}};
    return ADD_OP(graph, OP_UNARY, &attributes, bt_term_tensor(graph, x));
}

/* Arithmetic on floats with a number is one node, and not two. Otherwise this gives NULL. */
static berth_tensor *add_with_number(berth_graph *graph, int function,
                                     const formula_term *operands) {
    bool is_second = operands[1].kind == TERM_NUMBER;
    formula_term x = operands[!is_second];
    double number = operands[is_second].number;
    if (operands[is_second].kind != TERM_NUMBER) {
        return NULL;
    }
    switch (function) {
    case BINARY_ADD:
        return add_affine(graph, x, 1, number);
    case BINARY_SUBTRACT:
        return is_second ? add_affine(graph, x, 1, -number) : add_affine(graph, x, -1, number);
    case BINARY_MULTIPLY:
        return add_affine(graph, x, number, 0);
    default:
        return NULL;
    }
}

/* A function of one element may be given its `alpha` and `beta` too, as in clip(x, 0, 1). */
static berth_tensor *add_with_attributes(berth_graph *graph, const char *name,
                                         const formula_term *operands, int count) {
    int function = bt_find_function(name, 1);
    if (function < 0 || operands[1].kind != TERM_NUMBER ||
        operands[count - 1].kind != TERM_NUMBER) {
        return NULL;
    }
    op_attributes attributes = {.unary = {(unary_function)function, (float)operands[1].number,
                                          count > 2 ? (float)operands[2].number : 0}};
    return ADD_OP(graph, OP_UNARY, &attributes, bt_term_tensor(graph, operands[0]));
}

static berth_tensor *add_function(berth_graph *graph, const char *name,
                                  const formula_term *operands, int count) {
    berth_dtype dtype = common_type(graph, operands, count);
    bool negates = strcmp(name, "negate") == 0;
    int function = negates ? UNARY_NEGATIVE : bt_find_function(name, count);
    if (function < 0 || count > 2) {
        return count > 1 ? add_with_attributes(graph, name, operands, count) : NULL;
    }
    if (count == 1) {
        op_attributes attributes = {.unary = {(unary_function)function}};
        return negates && dtype == BERTH_FLOAT32
                   ? add_affine(graph, operands[0], -1, 0)
                   : ADD_OP(graph, OP_UNARY, &attributes, tensor_of(graph, operands[0], dtype));
    }
    berth_tensor *result =
        dtype == BERTH_FLOAT32 ? add_with_number(graph, function, operands) : NULL;
    if (result != NULL) {
        return result;
    }
    berth_tensor *a = tensor_of(graph, operands[0], dtype);
    berth_tensor *b = tensor_of(graph, operands[1], dtype);
    return ADD_OP(graph, OP_BINARY, &(op_attributes){.binary = {(binary_function)function}}, a, b);
}

static formula_term apply(void *user, const char *function, const formula_term *operands,
                          int count) {
    berth_graph *graph = user;
    if (strcmp(function, "select") != 0) {
        return tensor_term(add_function(graph, function, operands, count));
    }
    berth_dtype dtype = common_type(graph, operands + 1, 2);
    berth_tensor *condition = bt_term_tensor(graph, operands[0]);
    berth_tensor *if_true = tensor_of(graph, operands[1], dtype);
    berth_tensor *if_false = tensor_of(graph, operands[2], dtype);
    return tensor_term(ADD_OP(graph, OP_SELECT, NULL, condition, if_true, if_false));
}

berth_tensor *bt_graph_evaluate(berth_graph *graph, const char *text, named_term *names) {
    if (!bt_graph_usable(graph)) {
        return NULL;
    }
    formula_term result = bt_text_evaluate(&(algebra){apply, graph}, text, names);
    if (result.kind == TERM_FAILED) {
        bt_graph_refuse(graph, "cannot evaluate %.200s", text);
    }
    return bt_term_tensor(graph, result);
}
