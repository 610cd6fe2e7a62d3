/* Records an activation's nodes as a traced function, and adds them to a graph again. */
#include "core/ops/recurrent/tracing.h"

#include "core/formula/traced.h"
#include "core/graph/descriptor.h"

enum { UNTRACEABLE = -1 };

typedef struct {
    traced_function *made;
    const berth_tensor *values[MAX_TRACED_OPS + 1];
} tracer;

static bool describe(const operation *op, traced_op *result) {
    const op_attributes *own = &op->attributes;
    *result = (traced_op){(uint16_t)op->kind, .operand_count = (uint8_t)op->input_count};
    if (op->kind == OP_FILL) {
        result->alpha = (float)own->fill.value;
    } else if (op->kind == OP_UNARY) {
        result->function = (uint16_t)own->unary.function;
        result->alpha = own->unary.alpha;
        result->beta = own->unary.beta;
    } else if (op->kind == OP_BINARY) {
        result->function = (uint16_t)own->binary.function;
    } else if (op->kind != OP_SELECT && op->kind != OP_STOP_GRADIENT) {
        return false;
    }
    return op->outputs[0].dtype == BERTH_FLOAT32;
}

/* Returns the number of the tensor's value. */
static int trace(tracer *self, const berth_tensor *tensor, int depth) {
    traced_function *made = self->made;
    for (int known = 0; known <= made->count; known++) {
        if (self->values[known] == tensor) {
            return known;
        }
    }
    traced_op op;
    const graph_node *node = tensor->producer;
    if (depth == MAX_TRACED_OPS || node == NULL || !describe(&node->op, &op)) {
        return UNTRACEABLE;
    }
    for (int i = 0; i < op.operand_count; i++) {
        int operand = trace(self, node->inputs[i], depth + 1);
        if (operand == UNTRACEABLE) {
            return UNTRACEABLE;
        }
        op.operands[i] = (uint8_t)operand;
    }
    if (made->count == MAX_TRACED_OPS) {
        return UNTRACEABLE;
    }
    made->ops[made->count++] = op;
    self->values[made->count] = tensor;
    return made->count;
}

bool bt_trace_function(const berth_tensor *x, const berth_tensor *y, traced_function *result) {
    *result = (traced_function){0};
    formula code;
    return trace(&(tracer){result, {x}}, y, 0) != UNTRACEABLE &&
           bt_traced_formula(result, true, 1, &code) && code.length <= MAX_TRACED_INSTRUCTIONS;
}

static const graph_node *add_op(berth_graph *graph, const traced_op *op,
                                berth_tensor *const *values) {
    op_attributes attributes = {.unary = {(unary_function)op->function, op->alpha, op->beta}};
    if (op->kind == OP_FILL) {
        attributes = (op_attributes){.fill = {berth_tensor_shape(values[0]), op->alpha}};
    } else if (op->kind == OP_BINARY) {
        attributes = (op_attributes){.binary = {(binary_function)op->function}};
    }
    const uint8_t *from = op->operands;
    berth_tensor *const operands[] = {values[from[0]], values[from[1]], values[from[2]]};
    return bt_graph_add_node(graph, (op_kind)op->kind, &attributes, operands, op->operand_count);
}

/* An elementwise op's gradient rule multiplies by its derivative, so it carries slopes forward as
 * well. A slope that is NULL is 0. */
static berth_tensor *add_slope(berth_graph *graph, const traced_op *op, const graph_node *node,
                               berth_tensor *const *slopes) {
    berth_tensor *sum = NULL;
    for (int i = 0; i < op->operand_count && bt_graph_usable(graph); i++) {
        gradient_call call = {graph, node, {slopes[op->operands[i]]}};
        berth_tensor *part = call.output_gradients[0] == NULL
                                 ? NULL
                                 : bt_op_descriptor(node->op.kind)->gradient(&call, i);
        if (part != NULL) {
            sum = sum == NULL ? part : berth_op_add(graph, sum, part);
        }
    }
    return sum;
}

berth_tensor *bt_replay_function(berth_graph *graph, const traced_function *function,
                                 berth_tensor *x, berth_tensor **slope) {
    berth_shape shape = berth_tensor_shape(x);
    berth_tensor *values[MAX_TRACED_OPS + 1] = {x};
    berth_tensor *slopes[MAX_TRACED_OPS + 1] = {slope != NULL ? berth_op_fill(graph, shape, 1)
                                                              : NULL};
    for (int i = 0; i < function->count; i++) {
        const graph_node *node = add_op(graph, &function->ops[i], values);
        values[i + 1] = node_output(node);
        slopes[i + 1] = node != NULL ? add_slope(graph, &function->ops[i], node, slopes) : NULL;
    }
    if (slope != NULL) {
        berth_tensor *last = slopes[function->count];
        *slope = last != NULL ? last : berth_op_fill(graph, shape, 0);
    }
    return values[function->count];
}
