/* Ops that move elements to other places: permuting, padding, slicing and concatenating. */
#include <inttypes.h>

#include "base/numbers.h"
#include "core/ops/layout/lines.h"

static box_place whole_tensor(const berth_shape *shape) {
    box_place place = {0};
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        place.strides[axis] = bt_shape_product(shape, axis + 1, shape->rank);
    }
    return place;
}

/* Joins the axes that follow one another in both tensors, which lengthens the contiguous runs. */
static copy_layout merge_axes(const copy_layout *given) {
    copy_layout merged = {{1, {1}}, {given->from.offset, {1}}, {given->to.offset, {1}}};
    int64_t last = 0;
    for (int64_t axis = 0; axis < given->box.rank; axis++) {
        int64_t size = given->box.dims[axis];
        if (size == 1) {
            continue;
        }
        if (merged.box.dims[last] > 1 &&
            (merged.from.strides[last] != size * given->from.strides[axis] ||
             merged.to.strides[last] != size * given->to.strides[axis])) {
            merged.box.dims[++last] = 1;
        }
        merged.box.dims[last] *= size;
        merged.from.strides[last] = given->from.strides[axis];
        merged.to.strides[last] = given->to.strides[axis];
    }
    merged.box.rank = last + 1;
    return merged;
}

/* Where along the axis a part of a concatenation begins. */
static int64_t part_start(const operation *op, int input) {
    int64_t start = 0;
    for (int i = 0; i < input; i++) {
        start += op->inputs[i].shape.dims[op->attributes.concatenate.axis];
    }
    return start;
}

static copy_layout part_layout(const operation *op, int input) {
    const berth_shape *part = &op->inputs[input].shape;
    copy_layout layout = {*part, whole_tensor(part), whole_tensor(&op->outputs[0].shape)};
    layout.to.offset = part_start(op, input) * layout.to.strides[op->attributes.concatenate.axis];
    return layout;
}

copy_layout bt_copy_layout(const operation *op, int input) {
    copy_layout layout = op->attributes.copy.layout;
    if (op->kind == OP_CONCATENATE) {
        layout = part_layout(op, input);
    } else if (op->kind == OP_SLICE_UPDATE && input == 0) {
        const berth_shape *all = &op->inputs[0].shape;
        layout = (copy_layout){*all, whole_tensor(all), whole_tensor(all)};
    }
    return merge_axes(&layout);
}

bool bt_copy_leaves_zeros(const operation *op) {
    return op->kind == OP_COPY &&
           berth_shape_count(op->attributes.copy.layout.box) < type_count(&op->outputs[0]);
}

static berth_tensor *add_copy(berth_graph *graph, berth_tensor *x, const char *name,
                              berth_shape result, copy_layout layout) {
    op_attributes attributes = {.copy = {name, result, layout}};
    return ADD_OP(graph, OP_COPY, &attributes, x);
}

/* The same box, carried the other way. */
static berth_tensor *copy_gradient(gradient_call *call, int input) {
    const operation *op = &call->node->op;
    copy_layout forward = bt_copy_layout(op, input);
    return add_copy(call->graph, call->output_gradients[0], "copy", op->inputs[input].shape,
                    (copy_layout){forward.box, .from = forward.to, .to = forward.from});
}

static berth_status infer_copy(operation *op, bt_error *error) {
    op->outputs[0].shape = op->attributes.copy.result;
    return bt_shape_check(&op->outputs[0].shape, error);
}

static const char *copy_name(const operation *op) {
    return op->attributes.copy.name;
}

/* A box whose first axis spans both tensors carries each of their rows by itself. */
static void letter_copied_rows(lettered_op *self) {
    operation *op = &self->op;
    const copy_layout *layout = &op->attributes.copy.layout;
    const berth_shape from = BERTH_SHAPE(layout->box.dims[0], layout->from.strides[0]);
    const berth_shape to = BERTH_SHAPE(layout->box.dims[0], layout->to.strides[0]);
    if (from.dims[0] * from.dims[1] == type_count(&op->inputs[0]) &&
        to.dims[0] * to.dims[1] == type_count(&op->outputs[0])) {
        op->inputs[0].shape = from;
        op->outputs[0].shape = to;
        bt_spell_axes(self, "r.->r.");
    }
}

static void narrow_copy(op_attributes *attributes, char letter, int64_t first, int64_t count) {
    (void)letter;
    (void)first;
    attributes->copy.layout.box.dims[0] = count;
    attributes->copy.result = BERTH_SHAPE(count, attributes->copy.layout.to.strides[0]);
}

static const attribute copy_schema[] = {
    AXES_ATTRIBUTE("box", copy.layout.box.dims, copy.layout.box.rank),
    ATTRIBUTE("from_offset", copy.layout.from.offset),
    AXES_ATTRIBUTE("from_strides", copy.layout.from.strides, copy.layout.box.rank),
    ATTRIBUTE("to_offset", copy.layout.to.offset),
    AXES_ATTRIBUTE("to_strides", copy.layout.to.strides, copy.layout.box.rank),
    {NULL},
};

const op_descriptor bt_op_copy = {
    .signature = "x -> y",
    .attributes = copy_schema,
    .narrow = narrow_copy,
    .letter_samples = letter_copied_rows,
    .output_count = 1,
    .takes_integers = true,
    .takes_epilogue = true,
    .infer = infer_copy,
    .gradient = copy_gradient,
    .function_name = copy_name,
};

berth_tensor *berth_op_permute(berth_graph *graph, berth_tensor *x, const int *axes, size_t count) {
    HOLD(CONTEXT_OF(graph));
    if (!bt_graph_accepts(graph, x)) {
        return NULL;
    }
    const berth_shape *shape = &x->type.shape;
    if (count != (size_t)shape->rank || (count > 0 && axes == NULL)) {
        bt_graph_refuse(graph, "a permutation of %s lists all its axes, but got %zu",
                        bt_shape_text(shape).text, axes == NULL ? 0 : count);
        return NULL;
    }
    if (!bt_accepts_axes(graph, x, axes, count, (bool[BERTH_MAX_RANK]){false})) {
        return NULL;
    }
    box_place source = whole_tensor(shape);
    copy_layout layout = {.box = *shape};
    for (size_t i = 0; i < count; i++) {
        int64_t axis = (axes[i] + shape->rank) % shape->rank;
        layout.box.dims[i] = shape->dims[axis];
        layout.from.strides[i] = source.strides[axis];
    }
    layout.to = whole_tensor(&layout.box);
    return add_copy(graph, x, "permute", layout.box, layout);
}

berth_tensor *berth_op_reverse(berth_graph *graph, berth_tensor *x, int axis) {
    HOLD(CONTEXT_OF(graph));
    if (!bt_accepts_axis(graph, x, &axis)) {
        return NULL;
    }
    const berth_shape *shape = &x->type.shape;
    copy_layout layout = {*shape, whole_tensor(shape), whole_tensor(shape)};
    layout.from.offset = (shape->dims[axis] - 1) * layout.from.strides[axis];
    layout.from.strides[axis] *= -1;
    return add_copy(graph, x, "reverse", *shape, layout);
}

/* Holds an end of a slice to the axis, as Python does. Going backward, -1 is before the first. */
static int64_t slice_end(int64_t given, int64_t size, bool backward) {
    return clamp_to(given < 0 ? given + size : given, -backward, size - backward);
}

/* Finds the box that copies a slice of `x` to a tensor of its own. */
static bool accepts_slice(berth_graph *graph, const berth_tensor *x, const int64_t *starts,
                          const int64_t *stops, const int64_t *steps, size_t count,
                          copy_layout *layout) {
    if (!bt_graph_accepts(graph, x)) {
        return false;
    }
    const berth_shape *shape = &x->type.shape;
    if (count > (size_t)shape->rank) {
        bt_graph_refuse(graph, "a slice has %zu axes, but %s has fewer", count,
                        bt_shape_text(shape).text);
        return false;
    }
    *layout = (copy_layout){*shape, whole_tensor(shape)};
    for (size_t axis = 0; axis < count; axis++) {
        int64_t size = shape->dims[axis];
        int64_t step = steps != NULL ? clamp_to(steps[axis], -size, size) : 1;
        bool backward = step < 0;
        int64_t start = slice_end(starts != NULL ? starts[axis] : -backward, size, backward);
        int64_t stop = backward ? -1 : size;
        stop = stops != NULL ? slice_end(stops[axis], size, backward) : stop;
        int64_t distance = backward ? start - stop : stop - start;
        if (step == 0 || distance <= 0) {
            bt_graph_refuse(graph, "a slice of %s %s axis %zu; it must keep an element or more",
                            bt_shape_text(shape).text,
                            step == 0 ? "has a step of 0 on" : "leaves nothing of", axis);
            return false;
        }
        layout->box.dims[axis] = divide_up(distance, backward ? -step : step);
        layout->from.offset += start * layout->from.strides[axis];
        layout->from.strides[axis] *= step;
    }
    layout->to = whole_tensor(&layout->box);
    return true;
}

berth_tensor *berth_op_slice(berth_graph *graph, berth_tensor *x, const int64_t *starts,
                             const int64_t *stops, const int64_t *steps, size_t count) {
    HOLD(CONTEXT_OF(graph));
    copy_layout layout;
    if (!accepts_slice(graph, x, starts, stops, steps, count, &layout)) {
        return NULL;
    }
    return add_copy(graph, x, "slice", layout.box, layout);
}

static berth_tensor *slice_update_gradient(gradient_call *call, int input) {
    if (input == 1) {
        return copy_gradient(call, input);
    }
    const operation *op = &call->node->op;
    return ADD_OP(call->graph, OP_SLICE_UPDATE, &op->attributes, call->output_gradients[0],
                  berth_op_fill(call->graph, op->inputs[1].shape, 0));
}

const op_descriptor bt_op_slice_update = {
    .signature = "x, update -> y",
    .attributes = copy_schema,
    .output_count = 1,
    .takes_integers = true,
    .gradient = slice_update_gradient,
};

berth_tensor *berth_op_slice_update(berth_graph *graph, berth_tensor *x, berth_tensor *update,
                                    const int64_t *starts, const int64_t *stops,
                                    const int64_t *steps, size_t count) {
    HOLD(CONTEXT_OF(graph));
    copy_layout slice;
    if (!accepts_slice(graph, x, starts, stops, steps, count, &slice)) {
        return NULL;
    }
    op_attributes attributes = {.copy.layout = {slice.box, .from = slice.to, .to = slice.from}};
    return ADD_OP(graph, OP_SLICE_UPDATE, &attributes, x,
                  berth_op_broadcast_to(graph, update, slice.box));
}

/* Changes the size of an axis in the result, and in the box of what is kept. */
static berth_status pad_axis(int axis, int64_t before, int64_t after, berth_shape *result,
                             berth_shape *box, bt_error *error) {
    int64_t size = box->dims[axis];
    if (min_of(before, after) <= -size || min_of(before, 0) + min_of(after, 0) <= -size) {
        return FAIL_ARGUMENT(error,
                             "edges of %" PRId64 " and %" PRId64 " leave nothing of axis %d, "
                             "whose size is %" PRId64 "; cut less",
                             before, after, axis, size);
    }
    box->dims[axis] += min_of(before, 0) + min_of(after, 0);
    /* Held so that the sum cannot overflow, yet is still refused. */
    result->dims[axis] += min_of(before, 2 * MAX_ELEMENTS) + min_of(after, 2 * MAX_ELEMENTS);
    return bt_shape_check(result, error);
}

/* `edges` has what goes before and what goes after, for each of `count` axes from `first`. */
static berth_tensor *add_pad(berth_graph *graph, berth_tensor *x, int first, int count,
                             const int64_t edges[][2]) {
    berth_shape result = x->type.shape;
    copy_layout layout = {.box = result, .from = whole_tensor(&result)};
    for (int i = 0; i < count; i++) {
        bt_error cause;
        if (pad_axis(first + i, edges[i][0], edges[i][1], &result, &layout.box, &cause) !=
            BERTH_OK) {
            bt_graph_fail(graph, &cause);
            return NULL;
        }
    }
    layout.to = whole_tensor(&result);
    for (int i = 0; i < count; i++) {
        layout.from.offset += max_of(-edges[i][0], 0) * layout.from.strides[first + i];
        layout.to.offset += max_of(edges[i][0], 0) * layout.to.strides[first + i];
    }
    return add_copy(graph, x, "pad", result, layout);
}

berth_tensor *berth_op_pad(berth_graph *graph, berth_tensor *x, int axis, int64_t before,
                           int64_t after) {
    HOLD(CONTEXT_OF(graph));
    if (!bt_accepts_axis(graph, x, &axis)) {
        return NULL;
    }
    return add_pad(graph, x, axis, 1, (const int64_t[][2]){{before, after}});
}

berth_tensor *berth_op_pad2d(berth_graph *graph, berth_tensor *x, const int64_t edges[4]) {
    HOLD(CONTEXT_OF(graph));
    if (edges == NULL) {
        bt_graph_refuse(graph, "the edges to pad are NULL");
        return NULL;
    }
    if (!bt_accepts_images(graph, x, "padding")) {
        return NULL;
    }
    return add_pad(graph, x, 1, 2,
                   (const int64_t[][2]){{edges[0], edges[1]}, {edges[2], edges[3]}});
}

static berth_status infer_concatenate(operation *op, bt_error *error) {
    int64_t axis = op->attributes.concatenate.axis;
    const berth_shape *first = &op->inputs[0].shape;
    for (int i = 1; i < op->input_count; i++) {
        berth_shape aligned = op->inputs[i].shape;
        aligned.dims[axis] = first->dims[axis];
        if (!bt_shape_equal(&aligned, first)) {
            return FAIL_ARGUMENT(error,
                                 "cannot concatenate %s and %s along axis %" PRId64
                                 "; their other axes must be equal",
                                 bt_shape_text(first).text,
                                 bt_shape_text(&op->inputs[i].shape).text, axis);
        }
    }
    op->outputs[0].shape.dims[axis] = part_start(op, op->input_count);
    return BERTH_OK;
}

static void letter_joined_rows(lettered_op *self) {
    if (self->op.attributes.concatenate.axis > 0) {
        bt_letter_first_axes(self);
    }
}

const op_descriptor bt_op_concatenate = {
    .letter_samples = letter_joined_rows,
    .signature = "up to 7 parts -> y",
    .attributes = SCHEMA(ATTRIBUTE("axis", concatenate.axis)),
    .output_count = 1,
    .takes_integers = true,
    .infer = infer_concatenate,
    .gradient = copy_gradient,
};

static berth_tensor *join(berth_graph *graph, berth_tensor *const *parts, int count, int axis) {
    if (count == 1) {
        return parts[0];
    }
    op_attributes attributes = {.concatenate = {axis}};
    return node_output(bt_graph_add_node(graph, OP_CONCATENATE, &attributes, parts, count));
}

/* What an outside backend has been promised. */
enum { MAX_PARTS = 7 };

berth_tensor *berth_op_concatenate(berth_graph *graph, berth_tensor *const *parts, size_t count,
                                   int axis) {
    HOLD(CONTEXT_OF(graph));
    if (parts == NULL || count == 0) {
        bt_graph_refuse(graph, "there is nothing to concatenate; give one tensor or more");
        return NULL;
    }
    if (!bt_accepts_axis(graph, parts[0], &axis)) {
        return NULL;
    }
    berth_tensor **level = bt_region_alloc(&graph->memory, count, sizeof(berth_tensor *));
    if (level == NULL) {
        (void)FAIL_MEMORY(&graph->mistake);
        return NULL;
    }
    /* More parts than a node has inputs make a tree, so that each is copied only a few times. */
    while (count > 1) {
        size_t joined = 0;
        for (size_t first = 0; first < count; first += MAX_PARTS) {
            int taken = (int)min_of((int64_t)(count - first), MAX_PARTS);
            level[joined++] = join(graph, parts + first, taken, axis);
        }
        parts = level;
        count = joined;
    }
    return parts[0];
}
