/* Checks axes, and views tensors as lines along them. */
#include "core/ops/layout/lines.h"

bool bt_accepts_axis(berth_graph *graph, const berth_tensor *x, int *axis) {
    if (!bt_graph_accepts(graph, x)) {
        return false;
    }
    int rank = (int)x->type.shape.rank;
    if (*axis < -rank || *axis >= rank) {
        bt_graph_refuse(graph, "the shape %s has no axis %d", bt_shape_text(&x->type.shape).text,
                        *axis);
        return false;
    }
    *axis += *axis < 0 ? rank : 0;
    return true;
}

bool bt_accepts_axes(berth_graph *graph, const berth_tensor *x, const int *axes, size_t count,
                     bool listed[BERTH_MAX_RANK]) {
    if (count > 0 && axes == NULL) {
        bt_graph_refuse(graph, "the list of axes is NULL");
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        int axis = axes[i];
        if (!bt_accepts_axis(graph, x, &axis)) {
            return false;
        }
        if (listed[axis]) {
            bt_graph_refuse(graph, "the list of axes has %d twice; list each axis once", axis);
            return false;
        }
        listed[axis] = true;
    }
    return bt_graph_accepts(graph, x);
}

berth_tensor *bt_as_lines(berth_graph *graph, berth_tensor *x, int64_t begin, int64_t end) {
    if (!bt_graph_accepts(graph, x)) {
        return NULL;
    }
    const berth_shape *shape = &x->type.shape;
    return berth_op_reshape(graph, x,
                            BERTH_SHAPE(bt_shape_product(shape, 0, begin),
                                        bt_shape_product(shape, begin, end),
                                        bt_shape_product(shape, end, shape->rank)));
}

berth_shape bt_resized_axis(const berth_tensor *x, int axis, int64_t size) {
    berth_shape shape = x->type.shape;
    shape.dims[axis] = size;
    return shape;
}
