/* Lowers schedules, and the optimizers' steps. */
#include <math.h>

#include "backends/gpu/tasks/task.h"

_Static_assert(STEP_RATE == RATES_STEP && LEARNING_RATE == RATES_LEARNING &&
                   STEP_IS_DUE == RATES_DUE,
               "the kernels and the core disagree on the rates");

static uint rounded(double value) {
    return bt_float_setting((float)value);
}

/* Of the base as a float, as Keras has it. A base of 0 gets a finite stand-in, with which even a
 * small power is 0 and a large one does not overflow. */
static uint log_of_base(double base) {
    return rounded(fmax(log((double)(float)base), -1e15));
}

berth_status bt_gpu_schedule(lowering *self) {
    const schedule_settings *schedule = &self->op->attributes.schedule;
    gpu_task task = bt_flat_task(self->limits, TASK_SCHEDULE, 1);
    task.record.options = (schedule->kind == SCHEDULE_EXPONENTIAL ? CURVE_IS_EXPONENTIAL : 0) |
                          (schedule->kind == SCHEDULE_COSINE ? CURVE_IS_COSINE : 0) |
                          (schedule->staircase ? CURVE_HAS_STAIRS : 0);
    uint *settings = task.record.settings;
    settings[CURVE_BOUNDARY_COUNT] =
        self->op->input_count > 1 ? (uint)type_count(&self->op->inputs[1]) : 0;
    settings[CURVE_INITIAL_RATE] = rounded(schedule->initial_rate);
    settings[CURVE_PEAK_RATE] =
        rounded(schedule->warms_up ? schedule->warmup_target : schedule->initial_rate);
    settings[CURVE_WARMUP_STEPS] = rounded(schedule->warms_up ? schedule->warmup_steps : 0);
    settings[CURVE_DECAY_STEPS] = rounded(schedule->decay_steps);
    settings[CURVE_LOG_DECAY_RATE] = log_of_base(schedule->decay_rate);
    settings[CURVE_ALPHA] = rounded(schedule->alpha);
    task.operands[RESULT] = FOR_ALL(WRITES(self->outputs[0]));
    task.operands[COUNTER] = FOR_ALL(READS(self->inputs[0]));
    task.operands[CURVE_BOUNDARIES] = FOR_ALL(bt_gpu_optional(self, 1));
    task.operands[CURVE_VALUES] = FOR_ALL(bt_gpu_optional(self, 2));
    return bt_gpu_emit_task(self, "one thread", &task);
}

berth_status bt_gpu_rates(lowering *self) {
    const update_settings *update = &self->op->attributes.update;
    gpu_task task = bt_flat_task(self->limits, TASK_RATES, 1);
    task.record.options = update->method == METHOD_ADAM ? RATES_CORRECT_BIAS : 0;
    task.record.settings[RATES_ACCUMULATION_STEPS] = (uint)update->accumulation_steps;
    task.record.settings[RATES_LOG_BETA_1] = log_of_base(update->beta_1);
    task.record.settings[RATES_LOG_BETA_2] = log_of_base(update->beta_2);
    task.operands[RESULT] = FOR_ALL(WRITES(self->outputs[0]));
    task.operands[SOURCE] = FOR_ALL(READS(self->inputs[0]));
    task.operands[COUNTER] = FOR_ALL(READS(self->inputs[1]));
    return bt_gpu_emit_task(self, "one thread", &task);
}

static void set_rule(const update_settings *update, uint *settings) {
    static const uint rules[METHOD_COUNT] = {[METHOD_SGD] = RULE_SGD,
                                             [METHOD_ADAM] = RULE_ADAM,
                                             [METHOD_RMSPROP] = RULE_RMSPROP,
                                             [METHOD_ADAGRAD] = RULE_ADAGRAD,
                                             [METHOD_ADADELTA] = RULE_ADADELTA};
    bool adam = update->method == METHOD_ADAM;
    settings[STEP_RULE] = rules[update->method];
    settings[STEP_MOMENTUM] = rounded(update->momentum);
    settings[STEP_RHO] = rounded(update->rho);
    settings[STEP_MEAN_GAIN] = rounded(1 - (adam ? update->beta_1 : update->rho));
    settings[STEP_SQUARES_GAIN] = rounded(1 - (adam ? update->beta_2 : update->rho));
    settings[STEP_EPSILON] = rounded(update->epsilon);
    settings[STEP_WEIGHT_DECAY] = rounded(update->weight_decay);
}

berth_status bt_gpu_update(lowering *self) {
    const operation *op = self->op;
    const update_settings *update = &op->attributes.update;
    state_places state = bt_state_places(update);
    gpu_task task = bt_flat_task(self->limits, TASK_UPDATE, type_count(&op->inputs[UPDATE_WEIGHT]));
    set_rule(update, task.record.settings);
    task.record.options = (state.momentum < op->input_count ? STEP_HAS_MOMENTA : 0) |
                          (state.extra < op->input_count ? STEP_HAS_EXTRA : 0) |
                          (update->nesterov ? STEP_IS_NESTEROV : 0) |
                          (update->weight_decay != 0 ? STEP_DECAYS : 0) |
                          (update->accumulation_steps != 1 ? STEP_ACCUMULATES : 0);
    task.operands[RESULT] = FOR_ELEMENTS(WRITES(self->inputs[UPDATE_WEIGHT]));
    task.operands[SOURCE] = FOR_ELEMENTS(READS(self->inputs[UPDATE_GRADIENT]));
    task.operands[STEP_RATES] = FOR_ALL(READS(self->inputs[UPDATE_RATES]));
    task.operands[STEP_MOMENTA] = FOR_ELEMENTS(bt_gpu_optional(self, state.momentum));
    task.operands[STEP_SQUARES] = FOR_ELEMENTS(bt_gpu_optional(self, state.squares));
    task.operands[STEP_EXTRA] = FOR_ELEMENTS(bt_gpu_optional(self, state.extra));
    return bt_gpu_emit_task(self, "elements", &task);
}

berth_status bt_gpu_reset(lowering *self) {
    gpu_task task = bt_flat_task(self->limits, TASK_RESET, type_count(&self->op->inputs[0]));
    task.record.options = STEP_ACCUMULATES;
    task.operands[RESULT] = FOR_ELEMENTS(WRITES(self->inputs[0]));
    task.operands[STEP_RATES] = FOR_ALL(READS(self->inputs[1]));
    return bt_gpu_emit_task(self, "elements", &task);
}
