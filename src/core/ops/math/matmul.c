/* The product of two matrices, and of two stacks of them. */
#include "base/numbers.h"
#include "core/graph/descriptor.h"

/* The rows or the columns of a factor's matrices, once they are transposed or not. */
static int64_t rows_of(const berth_shape *shape, bool transposed) {
    return shape->dims[shape->rank - (transposed ? 1 : 2)];
}

static int64_t columns_of(const berth_shape *shape, bool transposed) {
    return rows_of(shape, !transposed);
}

matmul_sizes bt_matmul_sizes(const operation *op) {
    bool transpose_a = op->attributes.matmul.transpose_a;
    return (matmul_sizes){.m = rows_of(&op->inputs[0].shape, transpose_a),
                          .n = columns_of(&op->inputs[1].shape, op->attributes.matmul.transpose_b),
                          .k = columns_of(&op->inputs[0].shape, transpose_a)};
}

stack_layout bt_stack_layout(const operation *op) {
    int64_t axes = op->kind == OP_BATCHED_MATMUL ? op->outputs[0].shape.rank - 2 : 0;
    stack_layout stack = {bt_shape_product(&op->outputs[0].shape, 0, axes), {1, 1, 1}};
    for (int64_t axis = 0, place = MAX_STACK_AXES - axes; axis < axes; axis++, place++) {
        stack.dims[place] = op->outputs[0].shape.dims[axis];
        for (int input = 0; input < 2; input++) {
            const berth_shape *own = &op->inputs[input].shape;
            stack.strides[input][place] =
                own->dims[axis] > 1 ? bt_shape_product(own, axis + 1, axes) : 0;
        }
    }
    return stack;
}

static berth_status fail_inner_sizes(const berth_shape *a, const berth_shape *b,
                                     const op_attributes *attributes, bt_error *error) {
    return FAIL_ARGUMENT(error, "cannot multiply %s%s by %s%s: the inner sizes differ",
                         bt_shape_text(a).text, attributes->matmul.transpose_a ? " transposed" : "",
                         bt_shape_text(b).text,
                         attributes->matmul.transpose_b ? " transposed" : "");
}

static berth_status infer_matmul(operation *op, bt_error *error) {
    const berth_shape *a = &op->inputs[0].shape;
    const berth_shape *b = &op->inputs[1].shape;
    if (a->rank != 2 || b->rank != 2) {
        return FAIL_ARGUMENT(error,
                             "matmul needs two matrices, but got %s and %s; reshape them, "
                             "or use berth_op_batched_matmul()",
                             bt_shape_text(a).text, bt_shape_text(b).text);
    }
    matmul_sizes sizes = bt_matmul_sizes(op);
    if (sizes.k != rows_of(b, op->attributes.matmul.transpose_b)) {
        return fail_inner_sizes(a, b, &op->attributes, error);
    }
    if (op->input_count > PRODUCT_BIAS) {
        TRY(bt_expect_shape(op, PRODUCT_BIAS, "a bias", BERTH_SHAPE(sizes.n), error));
    }
    op->outputs[0].shape = BERTH_SHAPE(sizes.m, sizes.n);
    return BERTH_OK;
}

/* Its builder has checked the factors, and given them one rank. */
static berth_status infer_batched(operation *op, bt_error *error) {
    berth_shape *result = &op->outputs[0].shape;
    for (int64_t axis = 0; axis < result->rank - 2; axis++) {
        result->dims[axis] = max_of(result->dims[axis], op->inputs[1].shape.dims[axis]);
    }
    result->dims[result->rank - 2] = bt_matmul_sizes(op).m;
    result->dims[result->rank - 1] = bt_matmul_sizes(op).n;
    return bt_shape_check(result, error);
}

/* The factors have the same rank. */
static berth_tensor *product(berth_graph *graph, berth_tensor *a, bool transpose_a, berth_tensor *b,
                             bool transpose_b) {
    op_attributes attributes = {.matmul = {transpose_a, transpose_b}};
    op_kind kind = berth_tensor_shape(a).rank > 2 ? OP_BATCHED_MATMUL : OP_MATMUL;
    return ADD_OP(graph, kind, &attributes, a, b);
}

static berth_tensor *matmul_gradient(gradient_call *call, int input) {
    berth_graph *graph = call->graph;
    berth_tensor *a = call->node->inputs[0];
    berth_tensor *b = call->node->inputs[1];
    berth_tensor *dy = call->output_gradients[0];
    bool transpose_a = call->node->op.attributes.matmul.transpose_a;
    bool transpose_b = call->node->op.attributes.matmul.transpose_b;
    if (input == 0) {
        return transpose_a ? product(graph, b, transpose_b, dy, true)
                           : product(graph, dy, false, b, !transpose_b);
    }
    if (input == 1) {
        return transpose_b ? product(graph, dy, true, a, transpose_a)
                           : product(graph, a, !transpose_a, dy, false);
    }
    return berth_op_sum(graph, dy, 0, 0);
}

static berth_tensor *batched_gradient(gradient_call *call, int input) {
    return bt_sum_to_shape(call->graph, matmul_gradient(call, input),
                           call->node->op.inputs[input].shape);
}

static double matmul_flops(const operation *op) {
    return 2.0 * (double)type_count(&op->outputs[0]) * (double)bt_matmul_sizes(op).k;
}

static void letter_matmul(lettered_op *self) {
    const operation *op = &self->op;
    const berth_shape *result = &op->outputs[0].shape;
    char stacks[3][MAX_STACK_AXES + 1] = {""};
    for (int64_t axis = 0; axis < result->rank - 2; axis++) {
        stacks[2][axis] = (char)('a' + axis);
        for (int input = 0; input < 2; input++) {
            bool has_it = op->inputs[input].shape.dims[axis] == result->dims[axis];
            stacks[input][axis] = (char)(has_it ? 'a' + axis : UNCUT);
        }
    }
    short_text notation = {""};
    bt_text_append(notation.text, sizeof notation.text, "%s%s,%s%s,n->%smn", stacks[0],
                   op->attributes.matmul.transpose_a ? "km" : "mk", stacks[1],
                   op->attributes.matmul.transpose_b ? "nk" : "kn", stacks[2]);
    bt_spell_axes(self, notation.text);
}

static const attribute matmul_schema[] = {
    ATTRIBUTE("transpose_a", matmul.transpose_a),
    ATTRIBUTE("transpose_b", matmul.transpose_b),
    {NULL},
};

const op_descriptor bt_op_matmul = {
    .signature = "a, b, [bias] -> y",
    .attributes = matmul_schema,
    .letter = letter_matmul,
    .adds_up = true,
    .output_count = 1,
    .takes_epilogue = true,
    .infer = infer_matmul,
    .gradient = matmul_gradient,
    .flops = matmul_flops,
    .product = bt_matmul_sizes,
};

const op_descriptor bt_op_batched_matmul = {
    .signature = "a, b -> y",
    .attributes = matmul_schema,
    .letter = letter_matmul,
    .adds_up = true,
    .output_count = 1,
    .takes_epilogue = true,
    .infer = infer_batched,
    .gradient = batched_gradient,
    .flops = matmul_flops,
    .rated_as = OP_MATMUL,
    .product = bt_matmul_sizes,
};

static op_attributes read_transpose(berth_graph *graph, berth_transpose transpose) {
    if ((unsigned)transpose > BERTH_TRANSPOSE_BOTH) {
        bt_graph_refuse(graph, "%d is not a berth_transpose", (int)transpose);
    }
    return (op_attributes){
        .matmul = {(transpose & BERTH_TRANSPOSE_A) != 0, (transpose & BERTH_TRANSPOSE_B) != 0}};
}

berth_tensor *berth_op_matmul(berth_graph *graph, berth_tensor *a, berth_tensor *b,
                              berth_tensor *bias, berth_transpose transpose) {
    HOLD(CONTEXT_OF(graph));
    op_attributes attributes = read_transpose(graph, transpose);
    return bias == NULL ? ADD_OP(graph, OP_MATMUL, &attributes, a, b)
                        : ADD_OP(graph, OP_MATMUL, &attributes, a, b, bias);
}

/* A factor of np.matmul, as a stack of matrices. */
typedef struct {
    berth_tensor *tensor;
    berth_shape stack;
    berth_shape matrix;
    bool transposed;
} factor;

/* A vector is one row on the left, and one column on the right. */
static factor read_factor(berth_tensor *tensor, bool transposed, bool is_left) {
    const berth_shape *shape = &tensor->type.shape;
    if (shape->rank == 1) {
        int64_t size = shape->dims[0];
        return (factor){tensor, .matrix = BERTH_SHAPE(is_left ? 1 : size, is_left ? size : 1)};
    }
    return (factor){tensor, bt_shape_drop(shape, shape->rank - 2, shape->rank),
                    bt_shape_drop(shape, 0, shape->rank - 2), transposed};
}

static berth_shape whole_shape(berth_shape stack, const factor *self) {
    stack.dims[stack.rank++] = self->matrix.dims[0];
    stack.dims[stack.rank++] = self->matrix.dims[1];
    return stack;
}

/* Gives the stacks one rank, and the shape that they broadcast to; or returns false. */
static bool align_stacks(berth_shape *a, berth_shape *b, berth_shape *result) {
    while (a->rank != b->rank) {
        berth_shape *lower = a->rank < b->rank ? a : b;
        *lower = bt_shape_prepend(lower, 1);
    }
    *result = *a;
    for (int64_t axis = 0; axis < a->rank; axis++) {
        result->dims[axis] = max_of(a->dims[axis], b->dims[axis]);
        if (a->dims[axis] != b->dims[axis] && min_of(a->dims[axis], b->dims[axis]) != 1) {
            return false;
        }
    }
    return true;
}

/* Axes that adjoin, and that the same factors have, become one. */
static void merge_axes(berth_shape *a, berth_shape *b) {
    int64_t last = -1;
    for (int64_t axis = 0; axis < a->rank; axis++) {
        int64_t in_a = a->dims[axis];
        int64_t in_b = b->dims[axis];
        if (last >= 0 && (in_a > 1) == (a->dims[last] > 1) && (in_b > 1) == (b->dims[last] > 1)) {
            a->dims[last] *= in_a;
            b->dims[last] *= in_b;
        } else if (in_a > 1 || in_b > 1) {
            a->dims[++last] = in_a;
            b->dims[last] = in_b;
        }
    }
    a->rank = b->rank = last + 1;
}

static void repeat_to(berth_graph *graph, factor *self, berth_shape stack) {
    berth_tensor *ones = berth_op_fill(graph, whole_shape(stack, self), 1);
    self->tensor = berth_op_multiply(graph, self->tensor, ones);
    self->stack = BERTH_SHAPE(berth_shape_count(stack));
}

static berth_tensor *multiply_stacks(berth_graph *graph, factor a, factor b, berth_shape stack) {
    merge_axes(&a.stack, &b.stack);
    if (a.stack.rank > MAX_STACK_AXES) {
        repeat_to(graph, &a, stack);
        repeat_to(graph, &b, stack);
    }
    /* Matrices of a that share one of b are more rows of one product. */
    int64_t last = a.stack.rank - 1;
    if (last >= 0 && b.stack.dims[last] == 1 && !a.transposed) {
        a.matrix.dims[0] *= a.stack.dims[last];
        a.stack.rank = b.stack.rank = last;
    }
    berth_tensor *left = berth_op_reshape(graph, a.tensor, whole_shape(a.stack, &a));
    berth_tensor *right = berth_op_reshape(graph, b.tensor, whole_shape(b.stack, &b));
    return product(graph, left, a.transposed, right, b.transposed);
}

berth_tensor *berth_op_batched_matmul(berth_graph *graph, berth_tensor *a, berth_tensor *b,
                                      berth_transpose transpose) {
    HOLD(CONTEXT_OF(graph));
    op_attributes attributes = read_transpose(graph, transpose);
    if (!bt_graph_accepts(graph, a) || !bt_graph_accepts(graph, b)) {
        return NULL;
    }
    const berth_shape *a_shape = &a->type.shape;
    const berth_shape *b_shape = &b->type.shape;
    if (a_shape->rank == 0 || b_shape->rank == 0) {
        bt_graph_refuse(graph, "a factor of a matrix product is a scalar; use berth_op_multiply()");
        return NULL;
    }
    factor left = read_factor(a, attributes.matmul.transpose_a, true);
    factor right = read_factor(b, attributes.matmul.transpose_b, false);
    berth_shape stack;
    if (columns_of(&left.matrix, left.transposed) != rows_of(&right.matrix, right.transposed)) {
        bt_error cause;
        (void)fail_inner_sizes(a_shape, b_shape, &attributes, &cause);
        bt_graph_fail(graph, &cause);
        return NULL;
    }
    if (!align_stacks(&left.stack, &right.stack, &stack)) {
        bt_graph_refuse(graph,
                        "cannot multiply the stacks %s and %s; before the last two axes, each pair "
                        "of sizes must be equal or have a 1",
                        bt_shape_text(a_shape).text, bt_shape_text(b_shape).text);
        return NULL;
    }
    berth_shape result = stack;
    if (a_shape->rank > 1) {
        result.dims[result.rank++] = rows_of(&left.matrix, left.transposed);
    }
    if (b_shape->rank > 1) {
        result.dims[result.rank++] = columns_of(&right.matrix, right.transposed);
    }
    return berth_op_reshape(graph, multiply_stacks(graph, left, right, stack), result);
}
