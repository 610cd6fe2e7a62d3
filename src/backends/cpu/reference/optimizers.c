/* Reference: schedules, and the optimizers' steps. */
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

/* Each method updates one element's `state`, and returns what to subtract from its weight. */
static double sgd(const update_settings *settings, double rate, double gradient, double *state) {
    if (settings->momentum == 0) {
        return rate * gradient;
    }
    double velocity = state[0] = settings->momentum * state[0] - rate * gradient;
    return settings->nesterov ? rate * gradient - settings->momentum * velocity : -velocity;
}

static double moving_average(double *average, double value, double keep) {
    *average = keep * *average + (1 - keep) * value;
    return *average;
}

static double adam(const update_settings *settings, double rate, double gradient, double *state) {
    double mean = moving_average(&state[0], gradient, settings->beta_1);
    double squares = moving_average(&state[1], gradient * gradient, settings->beta_2);
    if (settings->amsgrad) {
        squares = state[2] = fmax(state[2], squares);
    }
    return rate * mean / (sqrt(squares) + settings->epsilon);
}

static double rmsprop(const update_settings *settings, double rate, double gradient,
                      double *state) {
    bool has_momentum = settings->momentum != 0;
    double variance = moving_average(&state[0], gradient * gradient, settings->rho);
    if (settings->centered) {
        double mean = moving_average(&state[has_momentum ? 2 : 1], gradient, settings->rho);
        variance -= mean * mean;
    }
    double change = rate * gradient / sqrt(variance + settings->epsilon);
    if (has_momentum) {
        change = state[1] = settings->momentum * state[1] + change;
    }
    return change;
}

static double adagrad(const update_settings *settings, double rate, double gradient,
                      double *state) {
    state[0] += gradient * gradient;
    return rate * gradient / sqrt(state[0] + settings->epsilon);
}

static double adadelta(const update_settings *settings, double rate, double gradient,
                       double *state) {
    double squares = moving_average(&state[0], gradient * gradient, settings->rho);
    double change = gradient * sqrt((state[1] + settings->epsilon) / (squares + settings->epsilon));
    moving_average(&state[1], change * change, settings->rho);
    return rate * change;
}

void bt_reference_update(const cpu_task *task) {
    static double (*const methods[METHOD_COUNT])(const update_settings *, double, double,
                                                 double *) = {[METHOD_SGD] = sgd,
                                                              [METHOD_ADAM] = adam,
                                                              [METHOD_RMSPROP] = rmsprop,
                                                              [METHOD_ADAGRAD] = adagrad,
                                                              [METHOD_ADADELTA] = adadelta};
    const update_settings *settings = &task->op->attributes.update;
    float *weight = task->inputs[UPDATE_WEIGHT];
    const float *gradient = task->inputs[UPDATE_GRADIENT];
    const float *rates = task->inputs[UPDATE_RATES];
    if (settings->accumulation_steps > 1 && rates[RATES_DUE] == 0) {
        return;
    }
    double decay = settings->weight_decay == 0 ? 0 : settings->weight_decay * rates[RATES_LEARNING];
    int state_count = task->op->input_count - UPDATE_STATE;
    int64_t count = type_count(&task->op->inputs[UPDATE_WEIGHT]);
    for (int64_t i = 0; i < count; i++) {
        double state[MAX_INPUTS] = {0};
        for (int s = 0; s < state_count; s++) {
            state[s] = ((float *)task->inputs[UPDATE_STATE + s])[i];
        }
        double change = methods[settings->method](settings, rates[RATES_STEP], gradient[i], state);
        weight[i] = (float)(weight[i] * (1 - decay) - change);
        for (int s = 0; s < state_count; s++) {
            ((float *)task->inputs[UPDATE_STATE + s])[i] = (float)state[s];
        }
    }
}

void bt_reference_reset(const cpu_task *task) {
    float *accumulator = task->inputs[0];
    const float *rates = task->inputs[1];
    int64_t count = rates[RATES_DUE] != 0 ? type_count(&task->op->inputs[0]) : 0;
    for (int64_t i = 0; i < count; i++) {
        accumulator[i] = 0;
    }
}
