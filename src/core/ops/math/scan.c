/* Combining the elements of each line: a scan gives every running total, and a fold the last. */
#include "core/ops/math/scan.h"

#include "core/graph/expression.h"
#include "core/ops/layout/lines.h"

static const char *const combiner_words[] = {
    [COMBINE_SUM] = "sum", [COMBINE_PRODUCT] = "product", [COMBINE_MAX] = "max"};

static berth_tensor *add_scan(berth_graph *graph, berth_tensor *lines, scan_attributes scan) {
    return ADD_OP(graph, OP_SCAN, &(op_attributes){.scan = scan}, lines);
}

/* For each element, the sum over the results that it is part of. */
static berth_tensor *sum_back(berth_graph *graph, berth_tensor *terms, scan_attributes scan) {
    return add_scan(graph, terms, (scan_attributes){COMBINE_SUM, scan.exclusive, !scan.reverse});
}

/* A factor can be divided out of the products that it is in, unless it is 0. For the first 0 of a
 * line they are made again without it, and no later factor has any effect. */
static berth_tensor *scan_gradient(gradient_call *call, int input) {
    berth_graph *graph = call->graph;
    scan_attributes scan = call->node->op.attributes.scan;
    berth_tensor *dy = call->output_gradients[0];
    if (scan.function == COMBINE_SUM) {
        return sum_back(graph, dy, scan);
    }
    formula_term x = tensor_term(call->node->inputs[input]);
    berth_tensor *zeros = add_scan(graph, bt_graph_formula(graph, "x == 0", {"x", x}),
                                   (scan_attributes){COMBINE_SUM, true, scan.reverse});
    berth_tensor *others = bt_graph_formula(graph, "x + (x == 0) * (zeros == 0)", {"x", x},
                                            {"zeros", tensor_term(zeros)});
    berth_tensor *usual =
        sum_back(graph, berth_op_multiply(graph, dy, call->node->outputs[0]), scan);
    berth_tensor *first =
        sum_back(graph, berth_op_multiply(graph, dy, add_scan(graph, others, scan)), scan);
    return bt_graph_formula(graph, "x == 0 ? first * (zeros == 0) : usual / (x + (x == 0))",
                            {"x", x}, {"zeros", tensor_term(zeros)}, {"usual", tensor_term(usual)},
                            {"first", tensor_term(first)});
}

const op_descriptor bt_op_scan = {
    .signature = "x -> y",
    .attributes =
        SCHEMA(WORD_ATTRIBUTE("combiner", scan.function, combiner_words),
               ATTRIBUTE("exclusive", scan.exclusive), ATTRIBUTE("reverse", scan.reverse)),
    .axes = "o.i->o.i",
    .output_count = 1,
    .takes_integers = true,
    .gradient = scan_gradient,
    .flops_per_element = 1,
};

static berth_tensor *scan_axis(berth_graph *graph, berth_tensor *x, int axis,
                               scan_attributes scan) {
    if (!bt_accepts_axis(graph, x, &axis)) {
        return NULL;
    }
    berth_tensor *lines = bt_as_lines(graph, x, axis, axis + 1);
    return berth_op_reshape(graph, add_scan(graph, lines, scan), x->type.shape);
}

berth_tensor *berth_op_cumsum(berth_graph *graph, berth_tensor *x, int axis, bool exclusive,
                              bool reverse) {
    HOLD(CONTEXT_OF(graph));
    return scan_axis(graph, x, axis, (scan_attributes){COMBINE_SUM, exclusive, reverse});
}

berth_tensor *berth_op_cumprod(berth_graph *graph, berth_tensor *x, int axis, bool exclusive,
                               bool reverse) {
    HOLD(CONTEXT_OF(graph));
    return scan_axis(graph, x, axis, (scan_attributes){COMBINE_PRODUCT, exclusive, reverse});
}

static berth_status infer_fold(operation *op, bt_error *error) {
    op->outputs[0].shape.dims[1] = 1;
    return bt_shape_check(&op->outputs[0].shape, error);
}

/* Floats are folded only for their product. That of the other factors needs no division. */
static berth_tensor *fold_gradient(gradient_call *call, int input) {
    berth_graph *graph = call->graph;
    berth_tensor *x = call->node->inputs[input];
    berth_tensor *before = add_scan(graph, x, (scan_attributes){COMBINE_PRODUCT, true, false});
    berth_tensor *after = add_scan(graph, x, (scan_attributes){COMBINE_PRODUCT, true, true});
    return berth_op_multiply(graph, berth_op_multiply(graph, before, after),
                             call->output_gradients[0]);
}

const op_descriptor bt_op_fold = {
    .signature = "x -> y",
    .attributes = SCHEMA(WORD_ATTRIBUTE("combiner", scan.function, combiner_words)),
    .axes = "oli->o.i",
    .output_count = 1,
    .takes_integers = true,
    .infer = infer_fold,
    .gradient = fold_gradient,
    .flops_per_element = 1,
};

berth_tensor *bt_fold(berth_graph *graph, berth_tensor *lines, combiner function) {
    return ADD_OP(graph, OP_FOLD, &(op_attributes){.scan = {function}}, lines);
}
