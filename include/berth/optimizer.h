/** @file
 * Optimizers for graphs that are built by hand. A model makes its own.
 */
#ifndef BERTH_OPTIMIZER_H
#define BERTH_OPTIMIZER_H

#include "berth/config.h"
#include "berth/graph.h"

BERTH_BEGIN_DECLARATIONS

/** An update rule, with its step count and its state for each variable. Graphs that use one
 * optimizer share that state. */
typedef struct berth_optimizer berth_optimizer;

/** Makes an optimizer from a config such as berth_adam(), which it takes over. */
BERTH_API berth_status berth_optimizer_create(berth_context *context, berth_config *config,
                                              berth_optimizer **optimizer);

/** Gives up the optimizer. Programs that use it keep its state alive. */
BERTH_API void berth_optimizer_destroy(berth_optimizer *optimizer);

/** Changes the learning rate for all later runs, with no need to compile again. */
BERTH_API berth_status berth_optimizer_set_learning_rate(berth_optimizer *optimizer, double rate);

/** Adds one step to `graph`: each of `variables`, which come from berth_graph_variable(), is
 * updated from the gradient at the same index. */
BERTH_API berth_status berth_optimizer_apply(berth_optimizer *optimizer, berth_graph *graph,
                                             berth_tensor *const *variables,
                                             berth_tensor *const *gradients, size_t count);

BERTH_END_DECLARATIONS

#endif
