/* Batch normalization: a node for the statistics, one that applies them, and their gradients. */
#include "core/graph/descriptor.h"
#include "core/ops/state/shares.h"

static berth_status infer_column_sums(operation *op, bt_error *error) {
    TRY(bt_expect_last_axis(op, error));
    op->outputs[0].shape = BERTH_SHAPE(type_columns(&op->inputs[0]));
    op->outputs[1].shape = op->outputs[0].shape;
    return BERTH_OK;
}

/* dx = (dmean + 2 (x - mean) dvariance) / rows */
static berth_tensor *moments_gradient(gradient_call *call, int input) {
    berth_graph *graph = call->graph;
    berth_tensor *x = call->node->inputs[input];
    berth_tensor *mean = call->node->outputs[0];
    berth_tensor *dmean = call->output_gradients[0];
    berth_tensor *dvariance = call->output_gradients[1];
    if (dvariance == NULL) {
        dvariance = berth_op_fill(graph, mean->type.shape, 0);
    }
    berth_tensor *centred = berth_op_subtract(graph, x, mean);
    berth_tensor *sum = berth_op_multiply(graph, centred, berth_op_affine(graph, dvariance, 2, 0));
    if (dmean != NULL) {
        sum = berth_op_add(graph, sum, dmean);
    }
    return berth_op_affine(graph, sum, 1 / (double)type_rows(&x->type), 0);
}

static void share_moments(berth_graph *graph, const operation *op, berth_tensor *const *inputs,
                          berth_tensor **outputs) {
    bt_add_operation(graph, op, inputs, outputs);
    bt_shares_moments(graph, &outputs[0], &outputs[1]);
}

const op_descriptor bt_op_moments = {
    .signature = "x -> mean, variance",
    .axes = "rc->c,c",
    .share = share_moments,
    .output_count = 2,
    .infer = infer_column_sums,
    .gradient = moments_gradient,
    .flops_per_element = 4,
};

berth_status berth_op_moments(berth_graph *graph, berth_tensor *x, berth_tensor **mean,
                              berth_tensor **variance) {
    HOLD(CONTEXT_OF(graph));
    const graph_node *node = ADD_NODE(graph, OP_MOMENTS, NULL, x);
    if (mean != NULL) {
        *mean = node_output(node);
    }
    if (variance != NULL) {
        *variance = node == NULL ? NULL : node->outputs[1];
    }
    return berth_graph_status(graph);
}

static berth_status infer_batch_norm(operation *op, bt_error *error) {
    static const char *const roles[] = {[NORM_MEAN] = "a mean",
                                        [NORM_VARIANCE] = "a variance",
                                        [NORM_GAMMA] = "a gamma",
                                        [NORM_BETA] = "a beta"};
    TRY(bt_expect_last_axis(op, error));
    berth_shape vector = BERTH_SHAPE(type_columns(&op->inputs[NORM_X]));
    for (int input = NORM_MEAN; input <= NORM_BETA; input++) {
        TRY(bt_expect_shape(op, input, roles[input], vector, error));
    }
    if (!(op->attributes.batch_norm.epsilon >= 0)) {
        return FAIL_ARGUMENT(error, "batch_norm needs an epsilon of 0 or more, but got %g",
                             (double)op->attributes.batch_norm.epsilon);
    }
    return BERTH_OK;
}

/* Whether the node normalizes x by x's own moments. One kernel then gives the whole of x's
 * gradient, which otherwise takes five more passes by way of the moments' rule. */
static bool uses_own_moments(const graph_node *node) {
    const graph_node *moments = node->inputs[NORM_MEAN]->producer;
    return moments != NULL && moments->op.kind == OP_MOMENTS &&
           moments->inputs[0] == node->inputs[NORM_X] &&
           moments->outputs[0] == node->inputs[NORM_MEAN] &&
           moments->outputs[1] == node->inputs[NORM_VARIANCE];
}

/* dmean = -gamma dbeta / sqrt(variance + epsilon), and
 * dvariance = -gamma dgamma / (2 (variance + epsilon)). */
static berth_tensor *statistic_gradient(const gradient_call *call, int input) {
    berth_graph *graph = call->graph;
    berth_tensor *const *in = call->node->inputs;
    berth_tensor *padded =
        berth_op_affine(graph, in[NORM_VARIANCE], 1, call->node->op.attributes.batch_norm.epsilon);
    bool is_mean = input == NORM_MEAN;
    berth_tensor *sum = call->shared->outputs[is_mean ? 1 : 0];
    berth_tensor *weighted = berth_op_multiply(graph, in[NORM_GAMMA], sum);
    berth_tensor *divisor = is_mean ? berth_op_sqrt(graph, padded) : padded;
    return berth_op_affine(graph, berth_op_divide(graph, weighted, divisor), is_mean ? -1 : -0.5,
                           0);
}

static berth_tensor *batch_norm_gradient(gradient_call *call, int input) {
    const graph_node *node = call->node;
    berth_tensor *const *in = node->inputs;
    berth_tensor *dy = call->output_gradients[0];
    /* That kernel goes round the moments, and so gives no gradient for them. */
    bool own_moments =
        uses_own_moments(node) && !call->asked_for[NORM_MEAN] && !call->asked_for[NORM_VARIANCE];
    if (input == NORM_X && !own_moments) {
        return ADD_OP(call->graph, OP_BATCH_NORM_GRAD, &node->op.attributes, in[NORM_X],
                      in[NORM_MEAN], in[NORM_VARIANCE], dy, in[NORM_GAMMA]);
    }
    if (call->shared == NULL) {
        call->shared = ADD_NODE(call->graph, OP_BATCH_NORM_SUMS, &node->op.attributes, in[NORM_X],
                                in[NORM_MEAN], in[NORM_VARIANCE], dy);
    }
    if (call->shared == NULL) {
        return NULL;
    }
    berth_tensor *const *sums = call->shared->outputs;
    switch (input) {
    case NORM_X:
        return ADD_OP(call->graph, OP_BATCH_NORM_GRAD, &node->op.attributes, in[NORM_X],
                      in[NORM_MEAN], in[NORM_VARIANCE], dy, in[NORM_GAMMA], sums[0], sums[1]);
    case NORM_GAMMA:
        return sums[0];
    case NORM_BETA:
        return sums[1];
    default:
        return own_moments ? NULL : statistic_gradient(call, input);
    }
}

static const attribute batch_norm_schema[] = {ATTRIBUTE("epsilon", batch_norm.epsilon), {NULL}};

const op_descriptor bt_op_batch_norm = {
    .signature = "x, mean, variance, gamma, beta -> y",
    .attributes = batch_norm_schema,
    .axes = "rc,c,c,c,c->rc",
    .output_count = 1,
    .takes_epilogue = true,
    .infer = infer_batch_norm,
    .gradient = batch_norm_gradient,
    .flops_per_element = 3,
};

const op_descriptor bt_op_batch_norm_sums = {
    .signature = "x, mean, variance, dy -> dgamma, dbeta",
    .attributes = batch_norm_schema,
    .axes = "rc,c,c,rc->c,c",
    .adds_up = true,
    .output_count = 2,
    .infer = infer_column_sums,
    .flops_per_element = 4,
};

/* The op divides the whole batch's sums by its own rows. */
static void share_gradient(berth_graph *graph, const operation *op, berth_tensor *const *inputs,
                           berth_tensor **outputs) {
    double part = (double)graph->share.count / (double)graph->share.batch;
    berth_tensor *scaled[MAX_INPUTS];
    for (int i = 0; i < op->input_count; i++) {
        scaled[i] = i < NORM_GRAD_DGAMMA ? inputs[i] : berth_op_affine(graph, inputs[i], part, 0);
    }
    bt_add_operation(graph, op, scaled, outputs);
}

const op_descriptor bt_op_batch_norm_grad = {
    .signature = "x, mean, variance, dy, gamma, [dgamma, dbeta] -> dx",
    .attributes = batch_norm_schema,
    .axes = "rc,c,c,rc,c,c,c->rc",
    .share = share_gradient,
    .output_count = 1,
    .takes_epilogue = true,
    .flops_per_element = 5,
};

berth_tensor *berth_op_batch_norm(berth_graph *graph, berth_tensor *x, berth_tensor *mean,
                                  berth_tensor *variance, berth_tensor *gamma, berth_tensor *beta,
                                  double epsilon) {
    HOLD(CONTEXT_OF(graph));
    op_attributes attributes = {.batch_norm = {(float)epsilon}};
    return ADD_OP(graph, OP_BATCH_NORM, &attributes, x, mean, variance, gamma, beta);
}
