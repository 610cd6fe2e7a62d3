/* Sums and maxima over a run of axes, and the expansion that is a sum's gradient. */
#include "core/graph/descriptor.h"

static berth_status infer_reduce(operation *op, bt_error *error) {
    op->outputs[0].shape = op->attributes.reduce.result;
    return bt_shape_check(&op->outputs[0].shape, error);
}

/* Reducing and expanding are each other's transposes. */
static berth_tensor *reduce_gradient(gradient_call *call, int input) {
    const operation *op = &call->node->op;
    op_attributes attributes = op->attributes;
    attributes.reduce.result = op->inputs[input].shape;
    return ADD_OP(call->graph, op->kind == OP_REDUCE ? OP_EXPAND : OP_REDUCE, &attributes,
                  call->output_gradients[0]);
}

static void letter_run(lettered_op *self) {
    operation *op = &self->op;
    const reduce_attributes *run = &op->attributes.reduce;
    bool expands = op->kind == OP_EXPAND;
    (expands ? op->outputs : op->inputs)->shape = BERTH_SHAPE(run->outer, run->length, run->inner);
    (expands ? op->inputs : op->outputs)->shape = BERTH_SHAPE(run->outer, run->inner);
    bt_spell_axes(self, expands ? "oi->oli" : "oli->oi");
}

static void narrow_run(op_attributes *attributes, char letter, int64_t first, int64_t count) {
    (void)first;
    reduce_attributes *run = &attributes->reduce;
    *(letter == 'o' ? &run->outer : (letter == 'l' ? &run->length : &run->inner)) = count;
}

#define RUN_ATTRIBUTES \
    ATTRIBUTE("outer", reduce.outer), ATTRIBUTE("length", reduce.length), \
        ATTRIBUTE("inner", reduce.inner)

static const attribute sum_schema[] = {RUN_ATTRIBUTES, ATTRIBUTE("scale", reduce.scale), {NULL}};

const op_descriptor bt_op_reduce = {
    .signature = "x -> y",
    .attributes = sum_schema,
    .letter = letter_run,
    .narrow = narrow_run,
    .output_count = 1,
    .takes_epilogue = true,
    .takes_prologue = true,
    .infer = infer_reduce,
    .gradient = reduce_gradient,
    .flops_per_element = 1,
};

static formula_term expand_formula(const formula_call *call) {
    const reduce_attributes *run = &call->op->attributes.reduce;
    formula_term x = bt_formula_input_as(call, 0, BERTH_SHAPE(run->outer, 1, run->inner),
                                         BERTH_SHAPE(run->outer, run->length, run->inner));
    return bt_formula_text(call->code, "x * scale",
                           (named_term[]){{"x", x}, {"scale", number_term(run->scale)}, {NULL}});
}

const op_descriptor bt_op_expand = {
    .signature = "x -> y",
    .attributes = sum_schema,
    .letter = letter_run,
    .narrow = narrow_run,
    .output_count = 1,
    .formula = expand_formula,
    .infer = infer_reduce,
    .gradient = reduce_gradient,
};

static berth_tensor *max_gradient(gradient_call *call, int input) {
    berth_graph *graph = call->graph;
    const op_attributes *attributes = &call->node->op.attributes;
    const reduce_attributes *run = &attributes->reduce;
    berth_shape unreduced = BERTH_SHAPE(run->outer, run->length, run->inner);
    berth_shape reduced = BERTH_SHAPE(run->outer, 1, run->inner);
    berth_tensor *x = berth_op_reshape(graph, call->node->inputs[input], unreduced);
    berth_tensor *y = berth_op_reshape(graph, call->node->outputs[0], reduced);
    berth_tensor *winners = berth_op_equal(graph, x, y);
    berth_tensor *ties = ADD_OP(graph, OP_REDUCE, attributes, winners);
    berth_tensor *share = berth_op_divide(graph, call->output_gradients[0], ties);
    berth_tensor *dx = berth_op_multiply(graph, winners, berth_op_reshape(graph, share, reduced));
    return berth_op_reshape(graph, dx, call->node->op.inputs[input].shape);
}

const op_descriptor bt_op_reduce_max = {
    .signature = "x -> y",
    .attributes = SCHEMA(RUN_ATTRIBUTES),
    .letter = letter_run,
    .narrow = narrow_run,
    .output_count = 1,
    .takes_epilogue = true,
    .takes_prologue = true,
    .infer = infer_reduce,
    .gradient = max_gradient,
    .flops_per_element = 1,
};

static berth_tensor *add_reduction(berth_graph *graph, op_kind kind, berth_tensor *x, int64_t begin,
                                   int64_t end, double scale) {
    if (!bt_graph_accepts(graph, x)) {
        return NULL;
    }
    const berth_shape *shape = &x->type.shape;
    op_attributes attributes = {.reduce = {
                                    .result = bt_shape_drop(shape, begin, end),
                                    .outer = bt_shape_product(shape, 0, begin),
                                    .length = bt_shape_product(shape, begin, end),
                                    .inner = bt_shape_product(shape, end, shape->rank),
                                    .scale = (float)scale,
                                }};
    return ADD_OP(graph, kind, &attributes, x);
}

berth_tensor *bt_scaled_sum(berth_graph *graph, berth_tensor *x, int64_t begin, int64_t end,
                            double scale) {
    return add_reduction(graph, OP_REDUCE, x, begin, end, scale);
}

static berth_tensor *reduce_axes(berth_graph *graph, op_kind kind, berth_tensor *x, int first_axis,
                                 int last_axis, bool mean) {
    if (!bt_graph_accepts(graph, x)) {
        return NULL;
    }
    const berth_shape *shape = &x->type.shape;
    if (shape->rank == 0 && first_axis == 0 && last_axis == -1) {
        return x;
    }
    int64_t first = first_axis < 0 ? first_axis + shape->rank : first_axis;
    int64_t last = last_axis < 0 ? last_axis + shape->rank : last_axis;
    if (first < 0 || first > last || last >= shape->rank) {
        bt_graph_refuse(graph, "axes %d to %d are not a run of axes of the shape %s", first_axis,
                        last_axis, bt_shape_text(shape).text);
        return NULL;
    }
    double scale = mean ? 1 / (double)bt_shape_product(shape, first, last + 1) : 1;
    return add_reduction(graph, kind, x, first, last + 1, scale);
}

berth_tensor *berth_op_sum(berth_graph *graph, berth_tensor *x, int first_axis, int last_axis) {
    HOLD(CONTEXT_OF(graph));
    return reduce_axes(graph, OP_REDUCE, x, first_axis, last_axis, false);
}

berth_tensor *berth_op_mean(berth_graph *graph, berth_tensor *x, int first_axis, int last_axis) {
    HOLD(CONTEXT_OF(graph));
    return reduce_axes(graph, OP_REDUCE, x, first_axis, last_axis, true);
}

berth_tensor *berth_op_max(berth_graph *graph, berth_tensor *x, int first_axis, int last_axis) {
    HOLD(CONTEXT_OF(graph));
    return reduce_axes(graph, OP_REDUCE_MAX, x, first_axis, last_axis, false);
}
