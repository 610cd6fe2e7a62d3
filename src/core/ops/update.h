/* The builders of an optimizer's step, which only src/model/ uses. */
#ifndef BERTH_CORE_OPS_UPDATE_H
#define BERTH_CORE_OPS_UPDATE_H

#include "core/graph.h"

/* How a weight follows its gradient, and what is kept for each weight, in this order. */
typedef enum {
    METHOD_SGD,     /* [momentum, unless `momentum` is 0] */
    METHOD_ADAM,    /* momentum, velocity, [velocity_hat, with `amsgrad`] */
    METHOD_RMSPROP, /* velocity, [momentum, unless `momentum` is 0], [average, with `centered`] */
    METHOD_ADAGRAD, /* accumulator */
    METHOD_ADADELTA /* accumulated gradients, accumulated changes */
} update_method;

/* Keras's hyperparameters. Each method reads its own. */
typedef struct {
    update_method method;
    double momentum;
    double beta_1;
    double beta_2;
    double rho;
    double epsilon;
    double weight_decay;
    bool nesterov;
    bool amsgrad;
    bool centered;
    /* 1 or more. Only the last of each so many iterations changes anything, and bias corrections
     * and schedules count those. */
    int32_t accumulation_steps;
} update_settings;

typedef enum { SCHEDULE_EXPONENTIAL, SCHEDULE_COSINE, SCHEDULE_PIECEWISE } schedule_kind;

/* Keras's ExponentialDecay, CosineDecay and PiecewiseConstantDecay. */
typedef struct {
    schedule_kind kind;
    double initial_rate;
    double decay_steps;
    double decay_rate; /* Exponential. */
    bool staircase;
    double alpha; /* Cosine. */
    bool warms_up;
    double warmup_target;
    double warmup_steps;
} schedule_settings;

/* The scalar learning rate at the counter `iterations`. A piecewise schedule has n ascending int32
 * `boundaries` and n + 1 `values`; the others take NULL for both. */
berth_tensor *bt_op_scheduled_rate(berth_graph *graph, const schedule_settings *schedule,
                                   int32_t accumulation_steps, berth_tensor *iterations,
                                   berth_tensor *boundaries, berth_tensor *values);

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
