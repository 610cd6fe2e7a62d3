/* Between the elementwise nodes of a graph and a traced function. */
#ifndef BERTH_CORE_OPS_RECURRENT_TRACING_H
#define BERTH_CORE_OPS_RECURRENT_TRACING_H

#include "core/graph/graph.h"

/* Whether `y` is made from nothing but `x` and constants, by ops that a traced function holds. */
bool bt_trace_function(const berth_tensor *x, const berth_tensor *y, traced_function *result);

/* Adds the function's ops, and those of its slope unless `slope` is NULL. */
berth_tensor *bt_replay_function(berth_graph *graph, const traced_function *function,
                                 berth_tensor *x, berth_tensor **slope);

#endif
