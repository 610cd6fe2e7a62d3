/* The matrix product. */
#include "core/graph/descriptor.h"

matmul_sizes bt_matmul_sizes(const operation *op) {
    const int64_t *a = op->inputs[0].shape.dims;
    const int64_t *b = op->inputs[1].shape.dims;
    bool transpose_a = op->attributes.matmul.transpose_a;
    return (matmul_sizes){.m = a[transpose_a ? 1 : 0],
                          .n = b[op->attributes.matmul.transpose_b ? 0 : 1],
                          .k = a[transpose_a ? 0 : 1]};
}

static berth_status infer_matmul(operation *op, bt_error *error) {
    const berth_shape *a = &op->inputs[0].shape;
    const berth_shape *b = &op->inputs[1].shape;
    if (a->rank != 2 || b->rank != 2) {
        return FAIL_ARGUMENT(error, "matmul needs two matrices, but got %s and %s; reshape them",
                             bt_shape_text(a).text, bt_shape_text(b).text);
    }
    bool transpose_b = op->attributes.matmul.transpose_b;
    matmul_sizes sizes = bt_matmul_sizes(op);
    if (sizes.k != b->dims[transpose_b ? 1 : 0]) {
        return FAIL_ARGUMENT(error, "cannot multiply %s%s by %s%s: the inner sizes differ",
                             bt_shape_text(a).text,
                             op->attributes.matmul.transpose_a ? " transposed" : "",
                             bt_shape_text(b).text, transpose_b ? " transposed" : "");
    }
    if (op->input_count > PRODUCT_BIAS) {
        TRY(bt_expect_shape(op, PRODUCT_BIAS, "a bias", BERTH_SHAPE(sizes.n), error));
    }
    op->outputs[0].shape = BERTH_SHAPE(sizes.m, sizes.n);
    return BERTH_OK;
}

static berth_tensor *product(berth_graph *graph, berth_tensor *a, bool transpose_a, berth_tensor *b,
                             bool transpose_b) {
    op_attributes attributes = {.matmul = {transpose_a, transpose_b}};
    return ADD_OP(graph, OP_MATMUL, &attributes, a, b);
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

static double matmul_flops(const operation *op) {
    matmul_sizes sizes = bt_matmul_sizes(op);
    return 2.0 * (double)sizes.m * (double)sizes.n * (double)sizes.k;
}

static void letter_matmul(lettered_op *self) {
    static const char *const notations[2][2] = {{"mk,kn,n->mn", "mk,nk,n->mn"},
                                                {"km,kn,n->mn", "km,nk,n->mn"}};
    const op_attributes *attributes = &self->op.attributes;
    bt_spell_axes(self, notations[attributes->matmul.transpose_a][attributes->matmul.transpose_b]);
}

const op_descriptor bt_op_matmul = {
    .signature = "a, b, [bias] -> y",
    .attributes = SCHEMA(ATTRIBUTE("transpose_a", matmul.transpose_a),
                         ATTRIBUTE("transpose_b", matmul.transpose_b)),
    .letter = letter_matmul,
    .output_count = 1,
    .infer = infer_matmul,
    .gradient = matmul_gradient,
    .flops = matmul_flops,
    .product = bt_matmul_sizes,
};

berth_tensor *berth_op_matmul(berth_graph *graph, berth_tensor *a, berth_tensor *b,
                              berth_tensor *bias, berth_transpose transpose) {
    HOLD(CONTEXT_OF(graph));
    if ((unsigned)transpose > BERTH_TRANSPOSE_BOTH) {
        bt_graph_refuse(graph, "%d is not a berth_transpose", (int)transpose);
    }
    op_attributes attributes = {
        .matmul = {(transpose & BERTH_TRANSPOSE_A) != 0, (transpose & BERTH_TRANSPOSE_B) != 0}};
    return bias == NULL ? ADD_OP(graph, OP_MATMUL, &attributes, a, b)
                        : ADD_OP(graph, OP_MATMUL, &attributes, a, b, bias);
}
