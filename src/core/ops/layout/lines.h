/* The ops that work along an axis see a tensor as outer x length x inner, and so as outer x inner
 * lines of that length. Their builders give them such views. */
#ifndef BERTH_CORE_OPS_LAYOUT_LINES_H
#define BERTH_CORE_OPS_LAYOUT_LINES_H

#include "core/graph/descriptor.h"

/* Whether `x` has that axis, which is then counted from the start. If not, the graph has failed. */
bool bt_accepts_axis(berth_graph *graph, const berth_tensor *x, int *axis);

/* The same for a list, in which no axis may stand twice. It marks them in `listed`. */
bool bt_accepts_axes(berth_graph *graph, const berth_tensor *x, const int *axes, size_t count,
                     bool listed[BERTH_MAX_RANK]);

/* The view whose lines run along the axes from `begin` up to but not including `end`. */
berth_tensor *bt_as_lines(berth_graph *graph, berth_tensor *x, int64_t begin, int64_t end);

/* The shape of `x` with another size along one axis. */
berth_shape bt_resized_axis(const berth_tensor *x, int axis, int64_t size);

#endif
