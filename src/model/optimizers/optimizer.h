/* An optimizer's settings and state, which the files of this folder share. */
#ifndef BERTH_MODEL_OPTIMIZERS_OPTIMIZER_H
#define BERTH_MODEL_OPTIMIZERS_OPTIMIZER_H

#include "berth/compile.h"
#include "core/ops/state/update.h"
#include "model/config/config.h"

/* A weight's state is any moving average of it, any accumulator of gradients, and its method's. */
enum { AVERAGE_PLACE = 0, MAX_METHOD_STATE = 3, MAX_STATE = 2 + MAX_METHOD_STATE };

/* The `methods` of a class that is written as formulas. Those without are an `update_method`, which
 * an outside backend knows by name.
 *
 * All texts see the class's options and `rate`. The first also sees the step `t`, which counts
 * from 1, and its scalar; and it hands on `a`, `b` and `c`. The second sees the weight `w`, its
 * gradient `g` and its state. If there is a third, the second also sets
 * `step`, and the third then sees that, `step_norm` and `w_norm`. Weight decay, clipping,
 * accumulation and averaging are done for them. */
typedef struct {
    const char *state[MAX_METHOD_STATE]; /* Keras's names for what is kept for each weight, */
    const char *scalar;    /* and for a number that is kept for all, which starts at 1. */
    const char *each_step; /* May be NULL. */
    const char *each_weight;
    const char *by_norms; /* May be NULL. */
} update_rule;

typedef struct {
    berth_variable *weight;
    berth_variable *state[MAX_STATE];
    bool joined; /* Whether it has been trained, or its state may have been restored. */
} weight_state;

struct berth_optimizer {
    berth_context *context;
    berth_config *config;
    update_settings settings;
    const char *state_names[MAX_STATE + 1];
    berth_variable *learning_rate; /* With a schedule, the latest step's. */
    berth_variable *iterations;    /* A counter. */
    berth_variable *scalar;        /* That of its rule, or NULL. */
    LIST(weight_state) weights;
    hash_table weights_by_variable;

    /* For thawing.c. */
    bool count_was_set; /* To more than 0. */
    bool has_trained;
    uint64_t model_revision; /* When it last did. */
};

/* classes.c: checks the config's options against each other, and fills in the settings and the
 * names of the state. */
berth_status bt_optimizer_configure(berth_optimizer *self);

/* Whether its steps are corrected by their count, which all weights share. */
bool bt_optimizer_corrects(const berth_optimizer *self);

static inline bool optimizer_averages(const berth_optimizer *self) {
    return option_flag(self->config, "use_ema");
}

/* rules.c: the number of the update that is next due, which counts from 1. */
berth_tensor *bt_update_number(const berth_optimizer *self, berth_graph *graph);

/* What the weights' updates share in one step of an update_rule, and one such update. */
typedef struct rule_step rule_step;
rule_step *bt_rule_begin(const berth_optimizer *self, berth_graph *graph, berth_tensor *rate,
                         berth_tensor *rates);
void bt_rule_update(rule_step *step, berth_tensor *weight, berth_tensor *gradient,
                    berth_tensor *const *state);

static inline const update_rule *optimizer_rule(const berth_optimizer *self) {
    return self->config->class->methods;
}

/* schedules.c */

/* A counter as a float, which is exact up to 2^24. */
berth_tensor *bt_counter_value(berth_graph *graph, berth_tensor *counter);

berth_status bt_schedule_check(const berth_config *schedule, bt_error *error);
berth_tensor *bt_schedule_rate(berth_graph *graph, const berth_config *schedule,
                               berth_tensor *iterations);

/* optimizer.c: NULL if it has no state for the weight. */
weight_state *bt_optimizer_known_state(const berth_optimizer *self, const berth_variable *weight);

/* Finds a weight's state, and makes what it lacks. */
berth_status bt_optimizer_find_state(berth_optimizer *self, berth_variable *weight,
                                     weight_state **found);

static inline const berth_config *optimizer_schedule(const berth_optimizer *self) {
    return bt_option(self->config, "learning_rate")->config;
}

#endif
