/* Functions of two elements, and choosing between two, with broadcasting. core/types/functions.h
 * defines the functions. */
#include "base/numbers.h"
#include "core/graph/descriptor.h"
#include "core/graph/expression.h"

static const scalar_function *function_of(const operation *op) {
    return &bt_binary_functions[op->attributes.binary.function];
}

static const char *binary_name(const operation *op) {
    return function_of(op)->name;
}

/* The size along `axis` once `shape` is padded in front to `rank` axes. */
static int64_t padded_size(const berth_shape *shape, int64_t rank, int64_t axis) {
    int64_t own_axis = axis - (rank - shape->rank);
    return own_axis < 0 ? 1 : shape->dims[own_axis];
}

berth_status bt_infer_broadcast(operation *op, const char *verb, bt_error *error) {
    berth_shape *result = &op->outputs[0].shape;
    for (int input = 1; input < op->input_count; input++) {
        const berth_shape a = *result;
        const berth_shape *b = &op->inputs[input].shape;
        result->rank = max_of(a.rank, b->rank);
        for (int64_t axis = 0; axis < result->rank; axis++) {
            int64_t a_size = padded_size(&a, result->rank, axis);
            int64_t b_size = padded_size(b, result->rank, axis);
            if (a_size != b_size && a_size != 1 && b_size != 1) {
                return FAIL_ARGUMENT(
                    error,
                    "cannot %s shapes %s and %s; counted from the end, each pair of "
                    "sizes must be equal or have a 1",
                    verb, bt_shape_text(&a).text, bt_shape_text(b).text);
            }
            result->dims[axis] = max_of(a_size, b_size);
        }
    }
    return BERTH_OK;
}

static berth_status infer_binary(operation *op, bt_error *error) {
    binary_function function = op->attributes.binary.function;
    const char *verb = function <= BINARY_NOT_EQUAL ? "compare" : "combine";
    TRY(bt_expect_domain(op, function_of(op), error));
    return bt_infer_broadcast(op, function <= BINARY_DIVIDE ? binary_name(op) : verb, error);
}

static formula_term binary_formula(const formula_call *call) {
    formula_term operands[2] = {bt_formula_input(call, 0)};
    operands[1] = bt_formula_input(call, 1);
    return bt_formula_apply(call->code, binary_name(call->op), operands, 2, 0, 0);
}

berth_tensor *bt_sum_to_shape(berth_graph *graph, berth_tensor *x, berth_shape shape) {
    berth_shape full = berth_tensor_shape(x);
    /* From the last axis back, so that dropping a run leaves the earlier axes' numbers alone. */
    for (int64_t end = full.rank; end > 0; end--) {
        int64_t begin = end;
        while (begin > 0 && padded_size(&shape, full.rank, begin - 1) == 1) {
            begin--;
        }
        if (bt_shape_product(&full, begin, end) > 1) {
            x = bt_scaled_sum(graph, x, begin, end, 1);
            end = begin + 1;
        }
    }
    return berth_op_reshape(graph, x, shape);
}

static berth_tensor *binary_gradient(gradient_call *call, int input) {
    const graph_node *node = call->node;
    const char *derivative = function_of(&node->op)->derivatives[input];
    if (derivative == NULL) {
        return NULL;
    }
    return bt_graph_formula(call->graph, derivative, {"a", tensor_term(node->inputs[0])},
                            {"b", tensor_term(node->inputs[1])},
                            {"y", tensor_term(node->outputs[0])},
                            {"dy", tensor_term(call->output_gradients[0])});
}

#define BINARY_NAME(NAME, name, ...) #name,

static const char *const function_names[] = {BINARY_LIST(BINARY_NAME)};

const op_descriptor bt_op_binary = {
    .signature = "a, b -> y",
    .attributes = SCHEMA(WORD_ATTRIBUTE("function", binary.function, function_names)),
    .letter = bt_letter_broadcast,
    .output_count = 1,
    .takes_integers = true,
    .formula = binary_formula,
    .infer = infer_binary,
    .gradient = binary_gradient,
    .flops_per_element = 1,
    .function_name = binary_name,
};

#define BINARY_BUILDER(name, function) \
    berth_tensor *name(berth_graph *graph, berth_tensor *a, berth_tensor *b) { \
        HOLD(CONTEXT_OF(graph)); \
        return ADD_OP(graph, OP_BINARY, &(op_attributes){.binary = {function}}, a, b); \
    }

BINARY_BUILDER(berth_op_add, BINARY_ADD)
BINARY_BUILDER(berth_op_subtract, BINARY_SUBTRACT)
BINARY_BUILDER(berth_op_multiply, BINARY_MULTIPLY)
BINARY_BUILDER(berth_op_divide, BINARY_DIVIDE)
BINARY_BUILDER(berth_op_greater, BINARY_GREATER)
BINARY_BUILDER(berth_op_equal, BINARY_EQUAL)
BINARY_BUILDER(berth_op_greater_equal, BINARY_GREATER_EQUAL)
BINARY_BUILDER(berth_op_less, BINARY_LESS)
BINARY_BUILDER(berth_op_less_equal, BINARY_LESS_EQUAL)
BINARY_BUILDER(berth_op_not_equal, BINARY_NOT_EQUAL)
BINARY_BUILDER(berth_op_minimum, BINARY_MINIMUM)
BINARY_BUILDER(berth_op_maximum, BINARY_MAXIMUM)
BINARY_BUILDER(berth_op_power, BINARY_POWER)
BINARY_BUILDER(berth_op_modulo, BINARY_MODULO)
BINARY_BUILDER(berth_op_floor_divide, BINARY_FLOOR_DIVIDE)
BINARY_BUILDER(berth_op_atan2, BINARY_ATAN2)
BINARY_BUILDER(berth_op_logical_and, BINARY_LOGICAL_AND)
BINARY_BUILDER(berth_op_logical_or, BINARY_LOGICAL_OR)
BINARY_BUILDER(berth_op_logical_xor, BINARY_LOGICAL_XOR)
BINARY_BUILDER(berth_op_bitwise_and, BINARY_BITWISE_AND)
BINARY_BUILDER(berth_op_bitwise_or, BINARY_BITWISE_OR)
BINARY_BUILDER(berth_op_bitwise_xor, BINARY_BITWISE_XOR)
BINARY_BUILDER(berth_op_left_shift, BINARY_LEFT_SHIFT)
BINARY_BUILDER(berth_op_right_shift, BINARY_RIGHT_SHIFT)

static berth_status infer_select(operation *op, bt_error *error) {
    if (op->inputs[0].dtype == BERTH_UINT8) {
        return FAIL_ARGUMENT(error, "a condition is float32 or int32, not uint8; cast it first");
    }
    return bt_infer_broadcast(op, "select among", error);
}

static formula_term select_formula(const formula_call *call) {
    formula_term operands[3];
    for (int i = 0; i < 3; i++) {
        operands[i] = bt_formula_input(call, i);
    }
    return bt_formula_apply(call->code, "select", operands, 3, 0, 0);
}

static berth_tensor *select_gradient(gradient_call *call, int input) {
    if (input == 0) {
        return NULL;
    }
    return bt_graph_formula(call->graph, input == 1 ? "c ? dy : 0" : "c ? 0 : dy",
                            {"c", tensor_term(call->node->inputs[0])},
                            {"dy", tensor_term(call->output_gradients[0])});
}

const op_descriptor bt_op_select = {
    .signature = "condition, a, b -> y",
    .letter = bt_letter_broadcast,
    .output_count = 1,
    .untyped_inputs = INPUT_BIT(0),
    .takes_integers = true,
    .formula = select_formula,
    .infer = infer_select,
    .gradient = select_gradient,
    .flops_per_element = 1,
};

berth_tensor *berth_op_select(berth_graph *graph, berth_tensor *condition, berth_tensor *a,
                              berth_tensor *b) {
    HOLD(CONTEXT_OF(graph));
    return ADD_OP(graph, OP_SELECT, NULL, condition, a, b);
}
