/* Reductions. Sums and maxima of floats are ops of their own, and so is the expansion that is a
 * sum's gradient. The others are composed. */
#include "core/ops/layout/lines.h"
#include "core/ops/layout/sort.h"
#include "core/ops/math/scan.h"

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
    run->result = BERTH_SHAPE(run->outer, run->inner);
}

static void narrow_expansion(op_attributes *attributes, char letter, int64_t first, int64_t count) {
    narrow_run(attributes, letter, first, count);
    reduce_attributes *run = &attributes->reduce;
    run->result = BERTH_SHAPE(run->outer, run->length, run->inner);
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
    .adds_up = true,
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
    .narrow = narrow_expansion,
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

/* Reverses the order of values, and is its own inverse. The least int32 has no negative. */
static berth_tensor *mirror(berth_graph *graph, berth_tensor *x) {
    if (berth_tensor_dtype(x) != BERTH_INT32) {
        return berth_op_negative(graph, x);
    }
    return berth_op_subtract(graph, berth_op_constant(graph, BERTH_INT32, BERTH_SCALAR, -1), x);
}

/* Reduces the axes from `begin` up to but not including `end`, and drops them. */
static berth_tensor *reduce_run(berth_graph *graph, berth_tensor *x, berth_reduction reduction,
                                int64_t begin, int64_t end) {
    if (!bt_graph_accepts(graph, x)) {
        return NULL;
    }
    bool is_float = x->type.dtype != BERTH_INT32;
    berth_tensor *y = NULL;
    switch (reduction) {
    case BERTH_REDUCE_SUM:
        y = is_float ? bt_scaled_sum(graph, x, begin, end, 1)
                     : bt_fold(graph, bt_as_lines(graph, x, begin, end), COMBINE_SUM);
        break;
    case BERTH_REDUCE_MEAN:
        y = bt_scaled_sum(graph, is_float ? x : berth_op_cast(graph, x, BERTH_FLOAT32, 1), begin,
                          end, 1 / (double)bt_shape_product(&x->type.shape, begin, end));
        break;
    case BERTH_REDUCE_MAX:
        y = is_float ? add_reduction(graph, OP_REDUCE_MAX, x, begin, end, 1)
                     : bt_fold(graph, bt_as_lines(graph, x, begin, end), COMBINE_MAX);
        break;
    case BERTH_REDUCE_MIN:
        y = mirror(graph, reduce_run(graph, mirror(graph, x), BERTH_REDUCE_MAX, begin, end));
        break;
    case BERTH_REDUCE_PRODUCT:
        y = bt_fold(graph, bt_as_lines(graph, x, begin, end), COMBINE_PRODUCT);
        break;
    case BERTH_REDUCE_ANY:
        y = berth_op_not_equal(graph, x, berth_op_constant(graph, x->type.dtype, BERTH_SCALAR, 0));
        y = reduce_run(graph, y, BERTH_REDUCE_MAX, begin, end);
        break;
    case BERTH_REDUCE_ALL:
        y = reduce_run(graph, berth_op_logical_not(graph, x), BERTH_REDUCE_MAX, begin, end);
        y = berth_op_logical_not(graph, y);
        break;
    case BERTH_REDUCE_ARGMAX:
        y = bt_sorted_places(graph, bt_as_lines(graph, x, begin, end), 1, true);
        break;
    case BERTH_REDUCE_ARGMIN: /* A NaN wins here too. */
        y = reduce_run(graph, mirror(graph, x), BERTH_REDUCE_ARGMAX, begin, end);
        break;
    default:
        bt_graph_refuse(graph, "%d is not a reduction", (int)reduction);
    }
    return berth_op_reshape(graph, y, bt_shape_drop(&x->type.shape, begin, end));
}

/* A shape in which neighbouring axes are merged if both are reduced or both are kept. */
typedef struct {
    berth_shape shape;
    bool reduced[BERTH_MAX_RANK];
    int reduced_count;
} axis_runs;

static axis_runs find_runs(const berth_shape *shape, const bool listed[BERTH_MAX_RANK]) {
    axis_runs runs = {0};
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        int64_t last = runs.shape.rank - 1;
        if (last >= 0 && (runs.reduced[last] == listed[axis] || shape->dims[axis] == 1)) {
            runs.shape.dims[last] *= shape->dims[axis];
        } else if (shape->dims[axis] > 1) {
            runs.reduced[last + 1] = listed[axis];
            runs.reduced_count += listed[axis];
            runs.shape.dims[runs.shape.rank++] = shape->dims[axis];
        }
    }
    return runs;
}

/* Runs are reduced one after another, unless ties or places must count over them all. Then they are
 * moved together first. */
static berth_tensor *reduce_runs(berth_graph *graph, berth_tensor *x, berth_reduction reduction,
                                 const axis_runs *runs) {
    int rank = (int)runs->shape.rank;
    x = berth_op_reshape(graph, x, runs->shape);
    if (runs->reduced_count == 0) {
        return reduce_run(graph, x, reduction, rank, rank);
    }
    bool selects = reduction == BERTH_REDUCE_MAX || reduction == BERTH_REDUCE_MIN ||
                   reduction == BERTH_REDUCE_ARGMAX || reduction == BERTH_REDUCE_ARGMIN;
    if (selects && runs->reduced_count > 1) {
        int order[BERTH_MAX_RANK];
        int next[] = {0, rank - runs->reduced_count};
        for (int axis = 0; axis < rank; axis++) {
            order[next[runs->reduced[axis]]++] = axis;
        }
        x = berth_op_permute(graph, x, order, (size_t)rank);
        return reduce_run(graph, x, reduction, rank - runs->reduced_count, rank);
    }
    for (int axis = rank - 1; axis >= 0; axis--) {
        x = runs->reduced[axis] ? reduce_run(graph, x, reduction, axis, axis + 1) : x;
    }
    return x;
}

berth_tensor *berth_op_reduce(berth_graph *graph, berth_tensor *x, berth_reduction reduction,
                              const int *axes, size_t count, bool keep_axes) {
    HOLD(CONTEXT_OF(graph));
    bool listed[BERTH_MAX_RANK] = {false};
    if (!bt_accepts_axes(graph, x, axes, count, listed)) {
        return NULL;
    }
    const berth_shape *shape = &x->type.shape;
    berth_shape result = {0};
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        if (keep_axes || !listed[axis]) {
            result.dims[result.rank++] = listed[axis] ? 1 : shape->dims[axis];
        }
    }
    axis_runs runs = find_runs(shape, listed);
    return berth_op_reshape(graph, reduce_runs(graph, x, reduction, &runs), result);
}

static berth_tensor *reduce_between(berth_graph *graph, berth_tensor *x, berth_reduction reduction,
                                    int first_axis, int last_axis) {
    if (!bt_graph_accepts(graph, x)) {
        return NULL;
    }
    const berth_shape *shape = &x->type.shape;
    if (shape->rank == 0 && first_axis == 0 && last_axis == -1) {
        return x->type.dtype == BERTH_INT32 ? reduce_run(graph, x, reduction, 0, 0) : x;
    }
    int64_t first = first_axis < 0 ? first_axis + shape->rank : first_axis;
    int64_t last = last_axis < 0 ? last_axis + shape->rank : last_axis;
    if (first < 0 || first > last || last >= shape->rank) {
        bt_graph_refuse(graph, "axes %d to %d are not a run of axes of the shape %s", first_axis,
                        last_axis, bt_shape_text(shape).text);
        return NULL;
    }
    return reduce_run(graph, x, reduction, first, last + 1);
}

berth_tensor *berth_op_sum(berth_graph *graph, berth_tensor *x, int first_axis, int last_axis) {
    HOLD(CONTEXT_OF(graph));
    return reduce_between(graph, x, BERTH_REDUCE_SUM, first_axis, last_axis);
}

berth_tensor *berth_op_mean(berth_graph *graph, berth_tensor *x, int first_axis, int last_axis) {
    HOLD(CONTEXT_OF(graph));
    return reduce_between(graph, x, BERTH_REDUCE_MEAN, first_axis, last_axis);
}

berth_tensor *berth_op_max(berth_graph *graph, berth_tensor *x, int first_axis, int last_axis) {
    HOLD(CONTEXT_OF(graph));
    return reduce_between(graph, x, BERTH_REDUCE_MAX, first_axis, last_axis);
}
