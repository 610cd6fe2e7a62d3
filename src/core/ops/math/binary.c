/* Arithmetic on two tensors, with broadcasting. */
#include "base/numbers.h"
#include "core/graph/descriptor.h"

#define BINARY_NAME(NAME, name) [BINARY_##NAME] = #name,

static const char *const function_names[] = {BINARY_LIST(BINARY_NAME)};

static const char *binary_name(const operation *op) {
    return function_names[op->attributes.binary.function];
}

static bool compares(const operation *op) {
    binary_function function = op->attributes.binary.function;
    return function == BINARY_GREATER || function == BINARY_EQUAL;
}

/* The size along `axis` once `shape` is padded in front to `rank` axes. */
static int64_t padded_size(const berth_shape *shape, int64_t rank, int64_t axis) {
    int64_t own_axis = axis - (rank - shape->rank);
    return own_axis < 0 ? 1 : shape->dims[own_axis];
}

static berth_status infer_binary(operation *op, bt_error *error) {
    const berth_shape *a = &op->inputs[0].shape;
    const berth_shape *b = &op->inputs[1].shape;
    berth_shape *result = &op->outputs[0].shape;
    result->rank = max_of(a->rank, b->rank);
    for (int64_t axis = 0; axis < result->rank; axis++) {
        int64_t a_size = padded_size(a, result->rank, axis);
        int64_t b_size = padded_size(b, result->rank, axis);
        if (a_size != b_size && a_size != 1 && b_size != 1) {
            return FAIL_ARGUMENT(error,
                                 "cannot %s shapes %s and %s; counted from the end, each pair of "
                                 "sizes must be equal or have a 1",
                                 compares(op) ? "compare" : binary_name(op), bt_shape_text(a).text,
                                 bt_shape_text(b).text);
        }
        result->dims[axis] = max_of(a_size, b_size);
    }
    return BERTH_OK;
}

broadcast_layout bt_broadcast_layout(const operation *op) {
    const berth_shape *result = &op->outputs[0].shape;
    broadcast_layout layout = {0};
    bool present[2][BERTH_MAX_RANK] = {{true}, {true}};
    for (int64_t axis = 0; axis < result->rank; axis++) {
        if (result->dims[axis] == 1) {
            continue;
        }
        bool in_a = padded_size(&op->inputs[0].shape, result->rank, axis) > 1;
        bool in_b = padded_size(&op->inputs[1].shape, result->rank, axis) > 1;
        int last = layout.rank - 1;
        if (last >= 0 && present[0][last] == in_a && present[1][last] == in_b) {
            layout.dims[last] *= result->dims[axis];
        } else {
            present[0][layout.rank] = in_a;
            present[1][layout.rank] = in_b;
            layout.dims[layout.rank++] = result->dims[axis];
        }
    }
    if (layout.rank == 0) {
        layout.dims[layout.rank++] = 1;
    }
    for (int input = 0; input < 2; input++) {
        int64_t stride = 1;
        for (int axis = layout.rank - 1; axis >= 0; axis--) {
            layout.strides[input][axis] = present[input][axis] ? stride : 0;
            stride *= present[input][axis] ? layout.dims[axis] : 1;
        }
    }
    return layout;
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

/* The gradient in the output's shape, before broadcast axes are summed. */
static berth_tensor *full_gradient(const gradient_call *call, int input) {
    berth_graph *graph = call->graph;
    const graph_node *node = call->node;
    berth_tensor *dy = call->output_gradients[0];
    switch (node->op.attributes.binary.function) {
    case BINARY_SUBTRACT:
        return input == 0 ? dy : berth_op_affine(graph, dy, -1, 0);
    case BINARY_MULTIPLY:
        return berth_op_multiply(graph, dy, node->inputs[1 - input]);
    case BINARY_DIVIDE: {
        berth_tensor *da = berth_op_divide(graph, dy, node->inputs[1]);
        if (input == 0) {
            return da;
        }
        return berth_op_affine(graph, berth_op_multiply(graph, da, node->outputs[0]), -1, 0);
    }
    default:
        return dy;
    }
}

static berth_tensor *binary_gradient(gradient_call *call, int input) {
    if (compares(&call->node->op)) {
        return NULL;
    }
    return bt_sum_to_shape(call->graph, full_gradient(call, input),
                           call->node->op.inputs[input].shape);
}

/* A sum of equal shapes is what joins two branches, or two parts of a gradient. */
static unsigned binary_fed_inputs(const operation *op) {
    bool joins = op->attributes.binary.function == BINARY_ADD &&
                 bt_shape_equal(&op->inputs[0].shape, &op->inputs[1].shape);
    return joins ? INPUT_BIT(0) | INPUT_BIT(1) : 0;
}

const op_descriptor bt_op_binary = {
    .signature = "a, b -> y",
    .attributes = SCHEMA(WORD_ATTRIBUTE("function", binary.function, function_names)),
    .letter = bt_letter_broadcast,
    .output_count = 1,
    .fed_inputs = binary_fed_inputs,
    .infer = infer_binary,
    .gradient = binary_gradient,
    .flops_per_element = 1,
    .function_name = binary_name,
};

berth_tensor *berth_op_add(berth_graph *graph, berth_tensor *a, berth_tensor *b) {
    HOLD(CONTEXT_OF(graph));
    return ADD_OP(graph, OP_BINARY, &(op_attributes){.binary = {BINARY_ADD}}, a, b);
}

berth_tensor *berth_op_subtract(berth_graph *graph, berth_tensor *a, berth_tensor *b) {
    HOLD(CONTEXT_OF(graph));
    return ADD_OP(graph, OP_BINARY, &(op_attributes){.binary = {BINARY_SUBTRACT}}, a, b);
}

berth_tensor *berth_op_multiply(berth_graph *graph, berth_tensor *a, berth_tensor *b) {
    HOLD(CONTEXT_OF(graph));
    return ADD_OP(graph, OP_BINARY, &(op_attributes){.binary = {BINARY_MULTIPLY}}, a, b);
}

berth_tensor *berth_op_divide(berth_graph *graph, berth_tensor *a, berth_tensor *b) {
    HOLD(CONTEXT_OF(graph));
    return ADD_OP(graph, OP_BINARY, &(op_attributes){.binary = {BINARY_DIVIDE}}, a, b);
}

berth_tensor *berth_op_greater(berth_graph *graph, berth_tensor *a, berth_tensor *b) {
    HOLD(CONTEXT_OF(graph));
    return ADD_OP(graph, OP_BINARY, &(op_attributes){.binary = {BINARY_GREATER}}, a, b);
}

berth_tensor *berth_op_equal(berth_graph *graph, berth_tensor *a, berth_tensor *b) {
    HOLD(CONTEXT_OF(graph));
    return ADD_OP(graph, OP_BINARY, &(op_attributes){.binary = {BINARY_EQUAL}}, a, b);
}
