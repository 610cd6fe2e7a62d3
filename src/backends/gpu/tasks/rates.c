/* Lowers schedules, and the rates that an iteration's updates share. */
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
