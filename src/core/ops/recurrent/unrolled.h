/* The recurrent op and its gradient, spelled in simpler ops for each step. */
#ifndef BERTH_CORE_OPS_RECURRENT_UNROLLED_H
#define BERTH_CORE_OPS_RECURRENT_UNROLLED_H

#include "core/graph/graph.h"
#include "core/types/recurrence.h"

/* `count` runs of `units` along the last axis, from run `first` on. */
berth_tensor *bt_unit_runs(berth_graph *graph, berth_tensor *x, int64_t units, int64_t first,
                           int64_t count);

/* Sets the op's outputs. `inputs` has MAX_INPUTS entries. If `activations` is not NULL, those two
 * stand in for the traced ones, and there can be no tape. */
void bt_unroll_recurrence(berth_graph *graph, const operation *op, berth_tensor *const *inputs,
                          const berth_cell_activation *activations, berth_tensor **outputs);

/* The `decompose` of both descriptors. */
void bt_decompose_recurrence(berth_graph *graph, const operation *op, berth_tensor *const *inputs,
                             berth_tensor **outputs);

/* Returns whether a tensor is what an activation may make of `x`. If not, that is a mistake. */
bool bt_accepts_activated(berth_graph *graph, const berth_tensor *x, const berth_tensor *y);

#endif
