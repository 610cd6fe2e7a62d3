/* Taking elements along an axis by their indices, and its transpose, scattering. In both ops the
 * indices may have a size of 1 outside or inside the lines, and are then broadcast. */
#include <stdio.h>

#include "base/numbers.h"
#include "core/ops/layout/lines.h"

/* Spells an op whose second input is such indices, with `listed` for the letter of their places. */
static void spell_indexed(lettered_op *self, const char *first, char listed, const char *rest) {
    line_sizes indices = type_lines(&self->op.inputs[1]);
    short_text notation;
    snprintf(notation.text, sizeof notation.text, "%s,%c%c%c%s", first,
             indices.outer > 1 ? 'o' : UNCUT, listed, indices.inner > 1 ? 'i' : UNCUT, rest);
    bt_spell_axes(self, notation.text);
}

static void letter_take(lettered_op *self) {
    spell_indexed(self, "o.i", 'n', "->oni");
}

static berth_status infer_take(operation *op, bt_error *error) {
    op->outputs[0].shape.dims[1] = type_lines(&op->inputs[1]).length;
    return bt_shape_check(&op->outputs[0].shape, error);
}

static double take_bytes(const operation *op) {
    return (double)(2 * type_bytes(&op->outputs[0]) + type_bytes(&op->inputs[1]));
}

/* A `base` of NULL stands for zeros. */
static berth_tensor *add_scatter(berth_graph *graph, berth_tensor *base, berth_tensor *indices,
                                 berth_tensor *updates, scatter_attributes scatter) {
    berth_tensor *inputs[] = {
        [SCATTER_UPDATES] = updates, [SCATTER_INDICES] = indices, [SCATTER_BASE] = base};
    return node_output(bt_graph_add_node(graph, OP_SCATTER, &(op_attributes){.scatter = scatter},
                                         inputs, SCATTER_BASE + (base != NULL)));
}

static berth_tensor *take_gradient(gradient_call *call, int input) {
    return add_scatter(call->graph, NULL, call->node->inputs[1], call->output_gradients[0],
                       (scatter_attributes){type_lines(&call->node->op.inputs[input]).length});
}

const op_descriptor bt_op_take = {
    .signature = "x, indices -> y",
    .letter = letter_take,
    .output_count = 1,
    .int32_inputs = INPUT_BIT(1),
    .takes_integers = true,
    .infer = infer_take,
    .gradient = take_gradient,
    .bytes = take_bytes,
};

/* The updates can be cut apart only if the slices' results just add up. */
static void letter_scatter(lettered_op *self) {
    const operation *op = &self->op;
    if (op->input_count > SCATTER_BASE || op->attributes.scatter.replaces ||
        op->outputs[0].dtype != BERTH_FLOAT32) {
        spell_indexed(self, "o.i", UNCUT, ",o.i->o.i");
    } else {
        spell_indexed(self, "oni", 'n', "->o.i");
    }
}

static berth_status infer_scatter(operation *op, bt_error *error) {
    op->outputs[0].shape.dims[1] = op->attributes.scatter.length;
    return bt_shape_check(&op->outputs[0].shape, error);
}

/* 1 for each update that no later one replaces. Updates are known by their numbers from 1. */
static berth_tensor *find_survivors(berth_graph *graph, const graph_node *node) {
    berth_tensor *indices = node->inputs[SCATTER_INDICES];
    berth_tensor *ones = berth_op_constant(graph, BERTH_INT32, indices->type.shape, 1);
    berth_tensor *numbers = berth_op_cumsum(graph, ones, 1, false, false);
    berth_tensor *last = add_scatter(graph, NULL, indices, numbers, node->op.attributes.scatter);
    berth_tensor *kept =
        berth_op_equal(graph, ADD_OP(graph, OP_TAKE, NULL, last, indices), numbers);
    return berth_op_cast(graph, kept, BERTH_FLOAT32, 1);
}

static berth_tensor *scatter_gradient(gradient_call *call, int input) {
    berth_graph *graph = call->graph;
    const graph_node *node = call->node;
    scatter_attributes scatter = node->op.attributes.scatter;
    berth_tensor *indices = node->inputs[SCATTER_INDICES];
    berth_tensor *dy = call->output_gradients[0];
    if (input == SCATTER_BASE) {
        const berth_shape *updates = &node->op.inputs[SCATTER_UPDATES].shape;
        return scatter.replaces
                   ? add_scatter(graph, dy, indices, berth_op_fill(graph, *updates, 0), scatter)
                   : dy;
    }
    berth_tensor *taken = ADD_OP(graph, OP_TAKE, NULL, dy, indices);
    return scatter.replaces ? berth_op_multiply(graph, taken, find_survivors(graph, node)) : taken;
}

const op_descriptor bt_op_scatter = {
    .signature = "updates, indices, [x] -> y",
    .attributes = SCHEMA(ATTRIBUTE("replaces", scatter.replaces)),
    .letter = letter_scatter,
    .adds_up = true,
    .output_count = 1,
    .int32_inputs = INPUT_BIT(SCATTER_INDICES),
    .takes_integers = true,
    .infer = infer_scatter,
    .gradient = scatter_gradient,
    .flops_per_element = 1,
};

static bool accepts_indices(berth_graph *graph, const berth_tensor *indices) {
    if (bt_graph_accepts(graph, indices) && indices->type.dtype != BERTH_INT32) {
        bt_graph_refuse(graph, "the indices %s are %s, but must be int32; cast them first",
                        indices->name, berth_dtype_name(indices->type.dtype));
    }
    return bt_graph_usable(graph);
}

/* Whole rows of a table go to `gather`, whose table may be larger than a GPU's kernels can see. */
static berth_tensor *take_rows(berth_graph *graph, berth_tensor *x, berth_tensor *indices) {
    berth_tensor *listed =
        berth_op_reshape(graph, indices, BERTH_SHAPE(type_count(&indices->type)));
    berth_tensor *zero = berth_op_constant(graph, BERTH_INT32, BERTH_SCALAR, 0);
    berth_tensor *rows =
        berth_op_constant(graph, BERTH_INT32, BERTH_SCALAR, (double)x->type.shape.dims[0]);
    berth_tensor *wrapped = berth_op_select(graph, berth_op_less(graph, listed, zero),
                                            berth_op_add(graph, listed, rows), listed);
    return berth_op_gather(graph, x, wrapped, x->type.dtype, 1);
}

berth_tensor *berth_op_take(berth_graph *graph, berth_tensor *x, berth_tensor *indices, int axis) {
    HOLD(CONTEXT_OF(graph));
    if (!bt_accepts_axis(graph, x, &axis) || !accepts_indices(graph, indices)) {
        return NULL;
    }
    const berth_shape *table = &x->type.shape;
    const berth_shape *listed = &indices->type.shape;
    berth_shape result = {table->rank - 1 + listed->rank};
    if (result.rank > BERTH_MAX_RANK) {
        bt_graph_refuse(graph, "taking %s from %s gives more than %d axes; reshape them first",
                        bt_shape_text(listed).text, bt_shape_text(table).text, BERTH_MAX_RANK);
        return NULL;
    }
    for (int64_t i = 0; i < result.rank; i++) {
        result.dims[i] = i >= axis && i < axis + listed->rank
                             ? listed->dims[i - axis]
                             : table->dims[i < axis ? i : i + 1 - listed->rank];
    }
    if (axis == 0 && x->type.dtype != BERTH_UINT8) {
        return berth_op_reshape(graph, take_rows(graph, x, indices), result);
    }
    berth_tensor *lines = bt_as_lines(graph, x, axis, axis + 1);
    berth_tensor *shared = bt_as_lines(graph, indices, 0, listed->rank);
    return berth_op_reshape(graph, ADD_OP(graph, OP_TAKE, NULL, lines, shared), result);
}

/* Finds the shape that has an element for each index, once they and `x` are broadcast. */
static bool accepts_along(berth_graph *graph, const berth_tensor *x, const berth_tensor *indices,
                          int *axis, bool broadcasts_x, berth_shape *listed) {
    if (!bt_accepts_axis(graph, x, axis) || !accepts_indices(graph, indices)) {
        return false;
    }
    const berth_shape *own = &x->type.shape;
    *listed = indices->type.shape;
    bool fits = listed->rank == own->rank;
    for (int i = 0; fits && i < own->rank; i++) {
        if (i != *axis && listed->dims[i] != own->dims[i]) {
            fits = listed->dims[i] == 1 || (broadcasts_x && own->dims[i] == 1);
            listed->dims[i] = max_of(listed->dims[i], own->dims[i]);
        }
    }
    if (!fits) {
        bt_graph_refuse(
            graph,
            "indices of shape %s do not go along axis %d of %s; they need as many axes, "
            "and on each other one its size or 1",
            bt_shape_text(&indices->type.shape).text, *axis, bt_shape_text(own).text);
    }
    return fits;
}

/* The indices are spread out only if the op's own broadcasting does not do. */
static berth_tensor *index_lines(berth_graph *graph, berth_tensor *indices, int axis,
                                 berth_shape listed) {
    const berth_shape *own = &indices->type.shape;
    for (int i = 0; i < own->rank; i++) {
        bool is_shared = i < axis ? bt_shape_product(own, 0, axis) == 1
                                  : i > axis && bt_shape_product(own, axis + 1, own->rank) == 1;
        listed.dims[i] = is_shared ? 1 : listed.dims[i];
    }
    return bt_as_lines(graph, berth_op_broadcast_to(graph, indices, listed), axis, axis + 1);
}

berth_tensor *berth_op_take_along_axis(berth_graph *graph, berth_tensor *x, berth_tensor *indices,
                                       int axis) {
    HOLD(CONTEXT_OF(graph));
    berth_shape listed;
    if (!accepts_along(graph, x, indices, &axis, true, &listed)) {
        return NULL;
    }
    berth_shape spread = listed;
    spread.dims[axis] = x->type.shape.dims[axis];
    berth_tensor *lines =
        bt_as_lines(graph, berth_op_broadcast_to(graph, x, spread), axis, axis + 1);
    berth_tensor *places = index_lines(graph, indices, axis, listed);
    return berth_op_reshape(graph, ADD_OP(graph, OP_TAKE, NULL, lines, places), listed);
}

berth_tensor *berth_op_scatter(berth_graph *graph, berth_tensor *x, berth_tensor *indices,
                               berth_tensor *updates, int axis, berth_scatter_mode mode) {
    HOLD(CONTEXT_OF(graph));
    if (mode != BERTH_SCATTER_ADD && mode != BERTH_SCATTER_REPLACE) {
        bt_graph_refuse(graph, "%d is not a mode of scattering", (int)mode);
    }
    berth_shape listed;
    if (!accepts_along(graph, x, indices, &axis, false, &listed) ||
        !bt_graph_accepts(graph, updates)) {
        return NULL;
    }
    if (updates->type.dtype != x->type.dtype) {
        bt_graph_refuse(graph, "cannot scatter updates of %s into %s; cast them first",
                        berth_dtype_name(updates->type.dtype), berth_dtype_name(x->type.dtype));
        return NULL;
    }
    berth_tensor *base = bt_as_lines(graph, x, axis, axis + 1);
    berth_tensor *places = index_lines(graph, indices, axis, listed);
    berth_tensor *terms =
        bt_as_lines(graph, berth_op_broadcast_to(graph, updates, listed), axis, axis + 1);
    scatter_attributes scatter = {x->type.shape.dims[axis], mode == BERTH_SCATTER_REPLACE};
    return berth_op_reshape(graph, add_scatter(graph, base, places, terms, scatter), x->type.shape);
}
