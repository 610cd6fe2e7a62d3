/* What reductions use of scan.c. */
#ifndef BERTH_CORE_OPS_MATH_SCAN_H
#define BERTH_CORE_OPS_MATH_SCAN_H

#include "core/graph/graph.h"

/* Combines each line of outer x length x inner into one element. */
berth_tensor *bt_fold(berth_graph *graph, berth_tensor *lines, combiner function);

#endif
