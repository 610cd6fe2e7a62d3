/* Reference: schedules, and the rates of an optimizer's step. */
#include <math.h>

#include "backends/cpu/reference/reference.h"

static int64_t iterations(const uint32_t counter[2]) {
    return (int64_t)counter[1] * INT32_MAX + counter[0];
}

/* Keras rounds the decay rate to float, and counts the stairs in float. */
static double exponential_decay(const schedule_settings *schedule, double step) {
    double periods = step / schedule->decay_steps;
    if (schedule->staircase) {
        periods = floorf((float)step / (float)schedule->decay_steps);
    }
    return schedule->initial_rate * pow((float)schedule->decay_rate, periods);
}

static double cosine_decay(const schedule_settings *schedule, double step) {
    double peak = schedule->initial_rate;
    if (schedule->warms_up) {
        if (step < schedule->warmup_steps) {
            return peak + (schedule->warmup_target - peak) * step / schedule->warmup_steps;
        }
        peak = schedule->warmup_target;
        step -= schedule->warmup_steps;
    }
    double wave = (1 + cos(PI * fmin(step / schedule->decay_steps, 1))) / 2;
    return peak * ((1 - schedule->alpha) * wave + schedule->alpha);
}

static double piecewise_constant(const cpu_task *task, int64_t step) {
    const int32_t *boundaries = task->inputs[1];
    int64_t count = type_count(&task->op->inputs[1]);
    int64_t piece = 0;
    while (piece < count && step > boundaries[piece]) {
        piece++;
    }
    return ((const float *)task->inputs[2])[piece];
}

void bt_reference_schedule(const cpu_task *task) {
    const schedule_settings *schedule = &task->op->attributes.schedule;
    int64_t step = iterations(task->inputs[0]);
    float *rate = task->outputs[0];
    if (schedule->kind == SCHEDULE_EXPONENTIAL) {
        *rate = (float)exponential_decay(schedule, (double)step);
    } else if (schedule->kind == SCHEDULE_COSINE) {
        *rate = (float)cosine_decay(schedule, (double)step);
    } else {
        *rate = (float)piecewise_constant(task, step);
    }
}

/* 1 - beta^step, where Keras rounds both beta and the power to float. */
static double bias_correction(double beta, int64_t step) {
    return 1 - (double)(float)pow((float)beta, (double)step);
}

void bt_reference_rates(const cpu_task *task) {
    const update_settings *settings = &task->op->attributes.update;
    int64_t done = iterations(task->inputs[1]);
    int64_t step = done / settings->accumulation_steps + 1;
    float learning_rate = *(const float *)task->inputs[0];
    double correction = 1;
    if (settings->method == METHOD_ADAM) {
        correction =
            sqrt(bias_correction(settings->beta_2, step)) / bias_correction(settings->beta_1, step);
    }
    float *rates = task->outputs[0];
    rates[RATES_STEP] = (float)(learning_rate * correction);
    rates[RATES_LEARNING] = learning_rate;
    rates[RATES_DUE] = (done + 1) % settings->accumulation_steps == 0 ? 1 : 0;
}
