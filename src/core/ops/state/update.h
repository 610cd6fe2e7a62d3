/* The builders of an optimizer's step, which only src/model/ uses. Their settings are in
 * core/types/attributes.h. An update is filed under the layer that first used its variable. */
#ifndef BERTH_CORE_OPS_STATE_UPDATE_H
#define BERTH_CORE_OPS_STATE_UPDATE_H

#include "core/graph/graph.h"

/* The formulas that every optimizer has: decoupled weight decay, and keeping a variable as it is in
 * an iteration that only accumulates. */
#define UPDATE_DECAY(rate) "w = weight_decay ? w - w * weight_decay * " rate " : w"
#define UPDATE_IF_DUE "due ? new : old"

/* The scalar learning rate at the counter `iterations`. A piecewise schedule has n ascending int32
 * `boundaries` and n + 1 `values`; the others take NULL for both. */
berth_tensor *bt_op_scheduled_rate(berth_graph *graph, const schedule_settings *schedule,
                                   berth_tensor *iterations, berth_tensor *boundaries,
                                   berth_tensor *values);

/* What all the updates of one iteration share, for the two builders below. */
berth_tensor *bt_op_step_rates(berth_graph *graph, const update_settings *settings,
                               berth_tensor *learning_rate, berth_tensor *iterations);

/* Decays a weight, then updates it and its `state`, if this iteration is one that does. */
void bt_op_update_weight(berth_graph *graph, const update_settings *settings, berth_tensor *rates,
                         berth_tensor *weight, berth_tensor *gradient, berth_tensor *const *state,
                         int state_count);

/* Sets an accumulator of gradients to zeros, if this iteration is one that updates. */
void bt_op_reset_accumulator(berth_graph *graph, berth_tensor *rates, berth_tensor *accumulator);

#endif
