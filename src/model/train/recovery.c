/* Carries a fit on after the loss of a device that "auto" chose, or of one of several. Steps are
 * repeatable, so those since the last safe point are run again, and callbacks see each step once.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "model/optimizers/optimizer.h"
#include "model/train/fit.h"

/* Safe points are this far apart at least, and take no more than this share of the time. */
static const double least_seconds = 2;
static const double time_share = 0.01;

static size_t count_losses(const berth_context *context) {
    size_t count = 0;
    for (size_t i = 0; i < context->devices.count; i++) {
        count += context->devices.items[i]->lost.status != BERTH_OK;
    }
    return count;
}

void bt_recovery_start(fit_state *self) {
    const plan *layout = runner_plan(&self->training);
    bool uses_gpu = false;
    for (size_t i = 0; i < layout->slots.count; i++) {
        uses_gpu |= layout->slots.items[i]->device->backend_index != CPU_BACKEND;
    }
    self->fallback.is_wanted =
        uses_gpu &&
        (!placement_is_named(&layout->placement) || layout->placement.device_group.count > 1) &&
        bt_model_ranks(self->model) == NULL;
    self->fallback.losses = count_losses(self->model->context);
}

void bt_recovery_free(safe_point *self) {
    bt_snapshot_discard(&self->values);
    free(self->rates.items);
    *self = (safe_point){.losses = self->losses};
}

static berth_status take_values(const berth_model *model, variable_snapshot *values) {
    const berth_optimizer *optimizer = trainer_of(model)->optimizer;
    for (size_t i = 0; i < model->weights.count; i++) {
        TRY(bt_snapshot_add(values, model->weights.items[i]->variable));
    }
    for (size_t i = 0; i < model->states.count; i++) {
        TRY(bt_snapshot_add(values, model->states.items[i]->variable));
    }
    for (size_t i = 0; i < optimizer->weights.count; i++) {
        for (size_t s = 0; s < MAX_STATE && optimizer->weights.items[i].state[s] != NULL; s++) {
            TRY(bt_snapshot_add(values, optimizer->weights.items[i].state[s]));
        }
    }
    TRY(optimizer->scalar != NULL ? bt_snapshot_add(values, optimizer->scalar) : BERTH_OK);
    TRY(bt_snapshot_add(values, optimizer->iterations));
    TRY(bt_snapshot_add(values, optimizer->learning_rate));
    return bt_snapshot_add(values, model->step_counter);
}

/* The old one serves until the new one is whole. */
static berth_status renew(fit_state *self) {
    berth_context *context = self->model->context;
    safe_point *point = &self->fallback;
    variable_snapshot values = {0};
    double start = bt_context_now(context);
    berth_status status = take_values(self->model, &values);
    if (status != BERTH_OK) {
        bt_snapshot_discard(&values);
        return status;
    }
    bt_snapshot_discard(&point->values);
    point->values = values;
    point->step = steps_done(self);
    point->epoch = self->training.epoch;
    point->rates.count = 0;
    double now = bt_context_now(context);
    point->renewal_time = now + fmax(least_seconds, (now - start) / time_share);
    bt_trace_phase(context, start, "keep a copy of the weights");
    return BERTH_OK;
}

static berth_status note_rate(fit_state *self) {
    safe_point *point = &self->fallback;
    const berth_optimizer *optimizer = trainer_of(self->model)->optimizer;
    if (optimizer_schedule(optimizer) != NULL) {
        return BERTH_OK;
    }
    rate_change now = {steps_done(self), option_number(optimizer->config, "learning_rate")};
    bool is_known =
        point->rates.count > 0 && point->rates.items[point->rates.count - 1].rate == now.rate;
    return is_known || LIST_PUSH(point->rates, now) ? BERTH_OK
                                                    : FAIL_MEMORY(&self->model->context->error);
}

/* Running steps again would not repeat what a callback wrote, unless that is a learning rate. */
static bool misses_writes(const fit_state *self) {
    return bt_snapshot_misses_writes(&self->fallback.values,
                                     trainer_of(self->model)->optimizer->learning_rate);
}

berth_status bt_recovery_keep_up(fit_state *self) {
    berth_context *context = self->model->context;
    safe_point *point = &self->fallback;
    if (!point->is_wanted) {
        bt_recovery_free(point);
        return BERTH_OK;
    }
    bool is_due = bt_context_now(context) >= point->renewal_time || misses_writes(self);
    berth_status status = is_due ? renew(self) : BERTH_OK;
    if (status == BERTH_ERROR_MEMORY && count_losses(context) == point->losses) {
        bt_context_log(context, BERTH_LOG_WARNING,
                       "the fit keeps no copy of the weights, and would end with the loss of its "
                       "device: %s",
                       context->error.message);
        bt_recovery_free(point);
        return BERTH_OK;
    }
    TRY(status);
    return note_rate(self);
}

static berth_status repeat_steps(fit_state *self) {
    const safe_point *point = &self->fallback;
    int64_t epoch_steps = self->training.steps;
    size_t next_rate = 0;
    for (int64_t done = point->step, count = 0; done < steps_done(self); done += count) {
        for (; next_rate < point->rates.count && point->rates.items[next_rate].step <= done;
             next_rate++) {
            TRY(berth_optimizer_set_learning_rate(trainer_of(self->model)->optimizer,
                                                  point->rates.items[next_rate].rate));
        }
        int64_t end =
            next_rate < point->rates.count ? point->rates.items[next_rate].step : INT64_MAX;
        count = min_of(min_of(end, steps_done(self)) - done, epoch_steps - done % epoch_steps);
        TRY(bt_runner_run(&self->training, done % epoch_steps, count));
    }
    return bt_runner_wait(&self->training);
}

static berth_status go_back(fit_state *self) {
    berth_model *model = self->model;
    bt_runner_free(&self->validation);
    bt_runner_free(&self->training);
    bt_model_drop_programs(model);
    bt_scores_clear(&trainer_of(model)->scores);
    TRY(bt_snapshot_apply(&self->fallback.values));
    return bt_fit_make_runners(self, self->fallback.epoch,
                               self->fallback.step % self->progress.steps_per_epoch, NULL);
}

/* A callback may have set `rate` since the last window. */
static berth_status recover(fit_state *self, double rate, const char *cause) {
    berth_model *model = self->model;
    TRY(go_back(self));
    TRY(repeat_steps(self));
    TRY(bt_layer_states_recall(model));
    bt_recovery_start(self);
    TRY(isnan(rate) ? BERTH_OK
                    : berth_optimizer_set_learning_rate(trainer_of(model)->optimizer, rate));
    bt_scores_clear(&trainer_of(model)->scores);
    TRY(self->mark.epoch_steps > 0 ? bt_scores_write(&trainer_of(model)->scores, self->mark.totals)
                                   : BERTH_OK);
    TRY(bt_bookmark_describe(self, NULL));
    bt_bookmark_publish(self, false);
    return bt_history_add_recovery(model, &self->training, cause, self->fallback.step,
                                   steps_done(self));
}

static bool can_recover(fit_state *self) {
    size_t losses = count_losses(self->model->context);
    bool is_new = losses > self->fallback.losses;
    self->fallback.losses = losses;
    return is_new && self->fallback.values.count > 0 && !misses_writes(self);
}

static berth_status recover_somewhere(fit_state *self) {
    berth_model *model = self->model;
    bt_error cause = model->context->error;
    const berth_optimizer *optimizer = trainer_of(model)->optimizer;
    double rate = optimizer_schedule(optimizer) != NULL
                      ? NAN
                      : option_number(optimizer->config, "learning_rate");
    trainer_of(model)->bookmark.size = 0;
    berth_status status = recover(self, rate, cause.message);
    while (status != BERTH_OK && can_recover(self)) {
        bt_text_append(cause.message, sizeof cause.message, "; then %s",
                       model->context->error.message);
        status = recover(self, rate, cause.message);
    }
    if (status != BERTH_OK) {
        bt_error_prefix(&model->context->error, "%.400s; and the fit cannot go on elsewhere",
                        cause.message);
    }
    return status;
}

berth_status bt_fit_attempt(fit_state *self, berth_status (*work)(fit_state *self)) {
    berth_status status = work(self);
    while (status != BERTH_OK && can_recover(self)) {
        TRY(recover_somewhere(self));
        status = work(self);
    }
    return status;
}
