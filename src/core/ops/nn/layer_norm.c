/* Layer normalization, and the RMS form that leaves the mean in. The gradient finds each row's
 * statistics again, which costs less than storing them: the row is in the cache by then. */
#include "core/graph/descriptor.h"

/* A kernel gives a row to one thread, or to one group of them. A longer row is better spread over
 * the whole device, as the plain ops are, and those can also be sliced within it. An estimate. */
enum { LONGEST_ROW = 16384 };

static berth_tensor *row_means(berth_graph *graph, berth_tensor *x) {
    berth_shape column = berth_tensor_shape(x);
    column.dims[column.rank > 0 ? column.rank - 1 : 0] = 1;
    return berth_op_reshape(graph, berth_op_mean(graph, x, -1, -1), column);
}

static berth_tensor *centre(berth_graph *graph, const operation *op, berth_tensor *x) {
    return op->attributes.layer_norm.centered ? berth_op_subtract(graph, x, row_means(graph, x))
                                              : x;
}

static berth_tensor *deviations(berth_graph *graph, const operation *op, berth_tensor *centred) {
    berth_tensor *variances = row_means(graph, berth_op_square(graph, centred));
    return berth_op_sqrt(graph,
                         berth_op_affine(graph, variances, 1, op->attributes.layer_norm.epsilon));
}

static void decompose(berth_graph *graph, const operation *op, berth_tensor *const *in,
                      berth_tensor **out) {
    berth_tensor *centred = centre(graph, op, in[0]);
    out[0] = berth_op_divide(graph, centred, deviations(graph, op, centred));
    if (op->input_count > LAYER_NORM_GAMMA) {
        out[0] = berth_op_multiply(graph, out[0], in[LAYER_NORM_GAMMA]);
    }
    if (op->input_count > LAYER_NORM_BETA) {
        out[0] = berth_op_add(graph, out[0], in[LAYER_NORM_BETA]);
    }
}

/* With g = dy gamma, dx = (g - mean(g) - normalized mean(g normalized)) / deviation. */
static void decompose_gradient(berth_graph *graph, const operation *op, berth_tensor *const *in,
                               berth_tensor **out) {
    berth_tensor *centred = centre(graph, op, in[0]);
    berth_tensor *deviation = deviations(graph, op, centred);
    berth_tensor *normalized = berth_op_divide(graph, centred, deviation);
    berth_tensor *g = in[LAYER_NORM_GRAD_DY];
    if (op->input_count > LAYER_NORM_GRAD_GAMMA) {
        g = berth_op_multiply(graph, g, in[LAYER_NORM_GRAD_GAMMA]);
    }
    berth_tensor *slope = row_means(graph, berth_op_multiply(graph, g, normalized));
    berth_tensor *along = berth_op_multiply(graph, normalized, slope);
    out[0] =
        berth_op_divide(graph, berth_op_subtract(graph, centre(graph, op, g), along), deviation);
}

static berth_status infer_layer_norm(operation *op, bt_error *error) {
    TRY(bt_expect_last_axis(op, error));
    berth_shape row = BERTH_SHAPE(type_columns(&op->inputs[0]));
    for (int input = LAYER_NORM_GAMMA; input < op->input_count; input++) {
        TRY(bt_expect_shape(op, input, input == LAYER_NORM_GAMMA ? "a gamma" : "a beta", row,
                            error));
    }
    if (!(op->attributes.layer_norm.epsilon >= 0)) {
        return FAIL_ARGUMENT(error, "%s needs an epsilon of 0 or more, but got %g",
                             bt_operation_name(op), (double)op->attributes.layer_norm.epsilon);
    }
    return BERTH_OK;
}

static berth_tensor *layer_norm_gradient(gradient_call *call, int input) {
    berth_graph *graph = call->graph;
    const operation *op = &call->node->op;
    berth_tensor *const *in = call->node->inputs;
    berth_tensor *dy = call->output_gradients[0];
    if (input == 0) {
        return op->input_count > LAYER_NORM_GAMMA
                   ? ADD_OP(graph, OP_LAYER_NORM_GRAD, &op->attributes, in[0], dy,
                            in[LAYER_NORM_GAMMA])
                   : ADD_OP(graph, OP_LAYER_NORM_GRAD, &op->attributes, in[0], dy);
    }
    if (input == LAYER_NORM_GAMMA) {
        dy = berth_op_multiply(graph, ADD_OP(graph, OP_LAYER_NORM, &op->attributes, in[0]), dy);
    }
    return bt_sum_to_shape(graph, dy, op->inputs[input].shape);
}

static const char *norm_name(const operation *op) {
    return op->attributes.layer_norm.centered ? "layer_norm" : "rms_norm";
}

static const attribute layer_norm_schema[] = {
    ATTRIBUTE("epsilon", layer_norm.epsilon),
    ATTRIBUTE("centered", layer_norm.centered),
    {NULL},
};

const op_descriptor bt_op_layer_norm = {
    .signature = "x, [gamma, [beta]] -> y",
    .attributes = layer_norm_schema,
    .axes = "r.->r.",
    .output_count = 1,
    .takes_epilogue = true,
    .infer = infer_layer_norm,
    .gradient = layer_norm_gradient,
    .decompose = decompose,
    .flops_per_element = 8,
    .rated_as = OP_BATCH_NORM,
    .function_name = norm_name,
};

const op_descriptor bt_op_layer_norm_grad = {
    .signature = "x, dy, [gamma] -> dx",
    .attributes = layer_norm_schema,
    .axes = "r.,r.->r.",
    .output_count = 1,
    .takes_epilogue = true,
    .decompose = decompose_gradient,
    .flops_per_element = 14,
    .rated_as = OP_BATCH_NORM_GRAD,
};

/* `inputs` ends at its first NULL, but for x. */
static berth_tensor *add_norm(berth_graph *graph, berth_tensor *const inputs[3], double epsilon,
                              bool centered) {
    operation op = {OP_LAYER_NORM, {.layer_norm = {(float)epsilon, centered}}};
    for (int i = 0; i <= LAYER_NORM_BETA && (i == 0 || inputs[i] != NULL); i++) {
        if (!bt_graph_accepts(graph, inputs[i])) {
            return NULL;
        }
        op.inputs[op.input_count++] = inputs[i]->type;
    }
    bt_error cause;
    if (bt_operation_infer(&op, &cause) != BERTH_OK) {
        bt_graph_fail(graph, &cause);
        return NULL;
    }
    if (type_columns(&op.inputs[0]) <= LONGEST_ROW) {
        return node_output(
            bt_graph_add_node(graph, op.kind, &op.attributes, inputs, op.input_count));
    }
    berth_tensor *y = NULL;
    decompose(graph, &op, inputs, &y);
    return y;
}

berth_tensor *berth_op_layer_norm(berth_graph *graph, berth_tensor *x, berth_tensor *gamma,
                                  berth_tensor *beta, double epsilon) {
    HOLD(CONTEXT_OF(graph));
    if (gamma == NULL && beta != NULL && bt_graph_accepts(graph, x) && x->type.shape.rank > 0) {
        gamma = berth_op_fill(graph, BERTH_SHAPE(type_columns(&x->type)), 1);
    }
    return add_norm(graph, (berth_tensor *const[]){x, gamma, beta}, epsilon, true);
}

berth_tensor *berth_op_rms_norm(berth_graph *graph, berth_tensor *x, berth_tensor *gamma,
                                double epsilon) {
    HOLD(CONTEXT_OF(graph));
    return add_norm(graph, (berth_tensor *const[]){x, gamma, NULL}, epsilon, false);
}
