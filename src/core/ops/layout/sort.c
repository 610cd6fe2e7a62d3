/* Sorting along an axis. The op gives places, and the values are taken from those. */
#include "core/ops/layout/sort.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "core/ops/layout/lines.h"

static berth_status infer_argsort(operation *op, bt_error *error) {
    line_sizes lines = type_lines(&op->inputs[0]);
    if (lines.length > INT32_MAX) {
        return FAIL_ARGUMENT(error, "int32 cannot number %" PRId64 " places; use a shorter axis",
                             lines.length);
    }
    op->outputs[0] = (tensor_type){
        BERTH_INT32, BERTH_SHAPE(lines.outer, op->attributes.sort.count, lines.inner)};
    return BERTH_OK;
}

/* A merge sort reads and writes a key and a place for each doubling of the runs that it keeps. */
static double argsort_bytes(const operation *op) {
    int passes = ceil_log2(op->attributes.sort.count);
    return (double)(type_bytes(&op->inputs[0]) * (1 + 4 * passes) + type_bytes(&op->outputs[0]));
}

const op_descriptor bt_op_argsort = {
    .signature = "x -> places",
    .attributes = SCHEMA(ATTRIBUTE("descending", sort.descending)),
    .axes = "o.i->o.i",
    .output_count = 1,
    .takes_integers = true,
    .infer = infer_argsort,
    .flops_per_element = 1,
    .bytes = argsort_bytes,
};

berth_tensor *bt_sorted_places(berth_graph *graph, berth_tensor *lines, int64_t count,
                               bool descending) {
    op_attributes attributes = {.sort = {count, descending}};
    return ADD_OP(graph, OP_ARGSORT, &attributes, lines);
}

static berth_tensor *sort_axis(berth_graph *graph, berth_tensor *x, int axis, int64_t count,
                               bool descending) {
    berth_tensor *lines = bt_as_lines(graph, x, axis, axis + 1);
    return berth_op_reshape(graph, bt_sorted_places(graph, lines, count, descending),
                            bt_resized_axis(x, axis, count));
}

berth_tensor *berth_op_argsort(berth_graph *graph, berth_tensor *x, int axis, bool descending) {
    HOLD(CONTEXT_OF(graph));
    if (!bt_accepts_axis(graph, x, &axis)) {
        return NULL;
    }
    return sort_axis(graph, x, axis, x->type.shape.dims[axis], descending);
}

berth_tensor *berth_op_sort(berth_graph *graph, berth_tensor *x, int axis, bool descending) {
    HOLD(CONTEXT_OF(graph));
    return berth_op_take_along_axis(graph, x, berth_op_argsort(graph, x, axis, descending), axis);
}

berth_status berth_op_top_k(berth_graph *graph, berth_tensor *x, int64_t k, berth_tensor **values,
                            berth_tensor **places) {
    HOLD(CONTEXT_OF(graph));
    if (values == NULL || places == NULL) {
        bt_graph_refuse(graph, "the place for the top values or for their places is NULL");
        return berth_graph_status(graph);
    }
    *values = *places = NULL;
    int axis = -1;
    if (!bt_accepts_axis(graph, x, &axis)) {
        return berth_graph_status(graph);
    }
    if (k < 1 || k > type_columns(&x->type)) {
        bt_graph_refuse(graph, "the rows of %s have no top %" PRId64 "; use a k from 1 to %" PRId64,
                        bt_shape_text(&x->type.shape).text, k, type_columns(&x->type));
    }
    *places = sort_axis(graph, x, axis, k, true);
    *values = berth_op_take_along_axis(graph, x, *places, axis);
    return berth_graph_status(graph);
}
