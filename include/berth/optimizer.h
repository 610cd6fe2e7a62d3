/** @file
 * Optimizers and their state. A model makes its own; a graph that is built by hand needs one.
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

/** Its class and options, with the learning rate as it was last set. The optimizer owns it. */
BERTH_API const berth_config *berth_optimizer_config(const berth_optimizer *optimizer);

/** Changes the learning rate for all later runs, with no need to compile again. An optimizer with
 * a schedule refuses. */
BERTH_API berth_status berth_optimizer_set_learning_rate(berth_optimizer *optimizer, double rate);

/** The learning rate. With a schedule it waits, and gives the latest step's, or 0 before any. */
BERTH_API berth_status berth_optimizer_learning_rate(berth_optimizer *optimizer, double *rate);

/** Waits, then gives the number of steps so far, with those that only accumulated gradients. */
BERTH_API berth_status berth_optimizer_iterations(berth_optimizer *optimizer, int64_t *iterations);

/** Sets that number, on which schedules and Adam's corrections depend. */
BERTH_API berth_status berth_optimizer_set_iterations(berth_optimizer *optimizer,
                                                      int64_t iterations);

/** Keras's names for what is kept for each variable, in turn: "average" and
 * "gradient_accumulator" if there are those, then the method's own, such as "momentum" and
 * "velocity". It is NULL after the last. */
BERTH_API const char *berth_optimizer_state_name(const berth_optimizer *optimizer, size_t index);

/** That piece of the state for `weight`, in its shape. It is made if there is none yet, and the
 * optimizer owns it. */
BERTH_API berth_status berth_optimizer_state(berth_optimizer *optimizer, berth_variable *weight,
                                             size_t index, berth_variable **state);

/** The numbers that are kept for the optimizer as a whole, in turn, such as Nadam's product of its
 * momenta. It is NULL after the last. The optimizer owns them. */
BERTH_API berth_variable *berth_optimizer_scalar(berth_optimizer *optimizer, size_t index);

/** Adds one step to `graph`: each of `variables`, which come from berth_graph_variable(), is
 * updated from the gradient at the same index. */
BERTH_API berth_status berth_optimizer_apply(berth_optimizer *optimizer, berth_graph *graph,
                                             berth_tensor *const *variables,
                                             berth_tensor *const *gradients, size_t count);

BERTH_END_DECLARATIONS

#endif
