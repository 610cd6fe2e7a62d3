/* Collectives: the ops by which one share of a batch joins the others. Replication gives them their
 * effect, so all shares must have the same ones, and the same updates of variables, in one order.
 * In a graph that takes its whole batch they add no node, and return their operand. */
#ifndef BERTH_CORE_OPS_STATE_SHARES_H
#define BERTH_CORE_OPS_STATE_SHARES_H

#include "core/graph/graph.h"

/* The share's rows of a tensor that has a row for each sample of the batch, converted as by
 * berth_op_cast(). */
berth_tensor *bt_share_rows(berth_graph *graph, berth_tensor *rows, berth_dtype dtype,
                            double scale);

/* Makes later random ops draw what they would for the share's samples in a whole batch. If the
 * graph's batch is itself a part of one of `whole_size`, `earlier` counts the samples of the parts
 * before it. Otherwise it is NULL. */
void bt_share_place_draws(berth_graph *graph, berth_variable *earlier, int64_t whole_size);

/* The sum of all shares' `x`, and their mean weighted by their samples. Both have gradients. */
berth_tensor *bt_shares_sum(berth_graph *graph, berth_tensor *x);
berth_tensor *bt_shares_mean(berth_graph *graph, berth_tensor *x);

/* Replaces the share's mean and biased variance with those of the batch. */
void bt_shares_moments(berth_graph *graph, berth_tensor **mean, berth_tensor **variance);

/* The sum over the shares of this process, for a running total of which each process keeps its own
 * part. */
berth_tensor *bt_shares_subtotal(berth_graph *graph, berth_tensor *x);

/* The sum over all shares, for the first process alone. The others leave out every op that depends
 * on it, so their copies of the variables that those ops update go stale. */
berth_tensor *bt_shares_reduce(berth_graph *graph, berth_tensor *x);

/* Gives every process the first one's value of a variable. */
void bt_shares_broadcast(berth_graph *graph, berth_tensor *variable);

#endif
