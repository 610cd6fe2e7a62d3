/* Lowers schedules, and the optimizers' steps. */
#include <math.h>

#include "backends/gpu/lowering.h"

_Static_assert(STEP_RATE == RATES_STEP && LEARNING_RATE == RATES_LEARNING &&
                   STEP_IS_DUE == RATES_DUE,
               "the kernels and the core disagree on the rates");

/* Of the base as a float, as Keras has it. A base of 0 gets a finite stand-in, with which even a
 * small power is 0 and a large one does not overflow. */
static float log_of_base(double base) {
    return (float)fmax(log((double)(float)base), -1e15);
}

berth_status bt_gpu_schedule(lowering *self) {
    static const uint curves[] = {[SCHEDULE_EXPONENTIAL] = CURVE_EXPONENTIAL,
                                  [SCHEDULE_COSINE] = CURVE_COSINE,
                                  [SCHEDULE_PIECEWISE] = CURVE_PIECEWISE};
    const schedule_settings *schedule = &self->op->attributes.schedule;
    schedule_parameters parameters = {
        .boundary_count = self->op->input_count > 1 ? (uint)type_count(&self->op->inputs[1]) : 0,
        .staircase = schedule->staircase,
        .initial_rate = (float)schedule->initial_rate,
        .peak_rate = (float)(schedule->warms_up ? schedule->warmup_target : schedule->initial_rate),
        .warmup_steps = schedule->warms_up ? (float)schedule->warmup_steps : 0,
        .decay_steps = (float)schedule->decay_steps,
        .log_decay_rate = log_of_base(schedule->decay_rate),
        .alpha = (float)schedule->alpha,
    };
    launch request = {
        {KERNEL_SCHEDULE, {0, curves[schedule->kind]}},
        PARAMETERS(parameters),
        .bindings = {READS(self->inputs[0]), bt_gpu_optional(self, 1), bt_gpu_optional(self, 2),
                     WRITES(self->outputs[0])},
    };
    return bt_gpu_emit_items(self, 1, request);
}

berth_status bt_gpu_rates(lowering *self) {
    const update_settings *settings = &self->op->attributes.update;
    rates_parameters parameters = {(uint)settings->accumulation_steps,
                                   log_of_base(settings->beta_1), log_of_base(settings->beta_2)};
    launch request = {
        {KERNEL_RATES, {0, settings->method == METHOD_ADAM}},
        PARAMETERS(parameters),
        .bindings = {READS(self->inputs[0]), READS(self->inputs[1]), WRITES(self->outputs[0])},
    };
    return bt_gpu_emit_items(self, 1, request);
}

berth_status bt_gpu_update(lowering *self) {
    static const uint rules[METHOD_COUNT] = {[METHOD_SGD] = RULE_SGD,
                                             [METHOD_ADAM] = RULE_ADAM,
                                             [METHOD_RMSPROP] = RULE_RMSPROP,
                                             [METHOD_ADAGRAD] = RULE_ADAGRAD,
                                             [METHOD_ADADELTA] = RULE_ADADELTA};
    const operation *op = self->op;
    const update_settings *settings = &op->attributes.update;
    state_places state = bt_state_places(settings);
    bool adam = settings->method == METHOD_ADAM;
    int64_t count = type_count(&op->inputs[UPDATE_WEIGHT]);
    update_parameters parameters = {
        .count = (uint)count,
        .momentum = (float)settings->momentum,
        .rho = (float)settings->rho,
        .mean_gain = (float)(1 - (adam ? settings->beta_1 : settings->rho)),
        .squares_gain = (float)(1 - (adam ? settings->beta_2 : settings->rho)),
        .epsilon = (float)settings->epsilon,
        .weight_decay = (float)settings->weight_decay,
    };
    launch request = {
        {KERNEL_UPDATE,
         {0, rules[settings->method], state.momentum < op->input_count,
          state.extra < op->input_count, settings->nesterov, settings->weight_decay != 0,
          settings->accumulation_steps != 1}},
        PARAMETERS(parameters),
        .bindings = {WRITES(self->inputs[UPDATE_WEIGHT]), READS(self->inputs[UPDATE_GRADIENT]),
                     READS(self->inputs[UPDATE_RATES]), bt_gpu_optional(self, state.momentum),
                     bt_gpu_optional(self, state.squares), bt_gpu_optional(self, state.extra)},
    };
    return bt_gpu_emit_items(self, count, request);
}

berth_status bt_gpu_reset(lowering *self) {
    int64_t count = type_count(&self->op->inputs[0]);
    reset_parameters parameters = {(uint)count};
    launch request = {{.kernel = KERNEL_RESET},
                      PARAMETERS(parameters),
                      .bindings = {WRITES(self->inputs[0]), READS(self->inputs[1])}};
    return bt_gpu_emit_items(self, count, request);
}
