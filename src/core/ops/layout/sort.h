/* What reductions use of sort.c. */
#ifndef BERTH_CORE_OPS_LAYOUT_SORT_H
#define BERTH_CORE_OPS_LAYOUT_SORT_H

#include "core/graph/graph.h"

/* The places of the first `count` elements, in sorted order, of each line of outer x length x
 * inner. */
berth_tensor *bt_sorted_places(berth_graph *graph, berth_tensor *lines, int64_t count,
                               bool descending);

#endif
