/* The training loop. It queues steps in windows, and stops for the device only to read scores. */
#include <inttypes.h>
#include <math.h>

#include "base/numbers.h"
#include "core/device/cancellation.h"
#include "model/train/fit.h"
#include "model/train/nan_search.h"
#include "model/trainer/hooks.h"

/* Often enough for a progress bar, and rarely enough that the wait costs a GPU nothing. */
static const double window_seconds = 0.25;

/* The first step may spend seconds in a driver's compiler, so it only bounds the next window. */
static const double first_window_seconds = 4;
enum { FIRST_WINDOW_STEPS = 32, MAX_WINDOW_STEPS = 1 << 20 };

berth_status berth_model_stop(berth_model *model, const char *reason) {
    HOLD(CONTEXT_OF(model));
    if (model == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    if (!trainer_of(model)->is_fitting) {
        return FAIL_ARGUMENT(&model->context->error, "only a fit's callback can stop it");
    }
    fit_record *record = trainer_of(model)->history;
    if (record->view.stop_reason == NULL) {
        record->view.stop_reason =
            bt_region_copy(&record->memory, reason != NULL ? reason : "a callback stopped it");
    }
    return bt_region_status(&record->memory, &model->context->error);
}

/* Settles how the fit goes on, after anything that may have changed that. */
static berth_status steer(fit_state *self, berth_status status) {
    bt_error ignored;
    fit_course course = {
        self->window, .is_stopped = status == BERTH_OK && fit_is_stopped(self),
        .is_cancelled = bt_cancellation_check(self->options.cancellation, &ignored) != BERTH_OK};
    TRY(bt_ranks_agree(self->model, status, &course));
    self->window = course.window;
    self->is_cancelled = course.is_cancelled;
    return course.is_stopped ? berth_model_stop(self->model, course.reason) : BERTH_OK;
}

static berth_status check_cancellation(const fit_state *self) {
    return self->is_cancelled
               ? FAIL(&self->model->context->error, BERTH_ERROR_CANCELLED, "the fit was cancelled")
               : BERTH_OK;
}

static berth_status call_remaining_hooks(fit_state *self) {
    return bt_hooks_call(self->model, (hook_kind)self->hook, &self->progress, &self->next_callback);
}

static berth_status call_hooks(fit_state *self, hook_kind kind) {
    self->progress.seconds = bt_context_now(self->model->context) - self->epoch_start;
    self->progress.step_seconds = trainer_of(self->model)->history->view.step_seconds;
    self->hook = (int)kind;
    self->next_callback = 0;
    return bt_fit_attempt(self, call_remaining_hooks);
}

static int64_t steps_within(double seconds, double step_seconds, int64_t limit) {
    return step_seconds * (double)limit <= seconds ? limit : (int64_t)(seconds / step_seconds) + 1;
}

static int64_t next_window(const fit_state *self) {
    const berth_history *view = &trainer_of(self->model)->history->view;
    bool bounded = self->options.cancellation != NULL || self->options.find_nan;
    if (bt_hooks_exist(self->model, HOOK_BATCH_END)) {
        return 1;
    }
    if (!bounded && !self->fallback.is_wanted && !bt_hooks_exist(self->model, HOOK_PROGRESS)) {
        return INT64_MAX;
    }
    if (view->steps == 1) {
        return steps_within(bounded ? window_seconds : first_window_seconds, view->step_seconds,
                            FIRST_WINDOW_STEPS);
    }
    return steps_within(window_seconds, view->step_seconds, MAX_WINDOW_STEPS);
}

/* Ends the fit before a step that gives a NaN, if it is to look for one. */
static berth_status run_steps(fit_state *self, int64_t *count) {
    fit_record *record = trainer_of(self->model)->history;
    record->steps_apart |= self->options.find_nan || self->model->context->ledger.trace.on ||
                           bt_hooks_exist(self->model, HOOK_BATCH_END);
    if (!self->options.find_nan) {
        return bt_runner_run(&self->training, self->progress.step, *count);
    }
    const char *cause = NULL;
    TRY(bt_runner_run_watched(&self->training, self->progress.step, count, &record->memory,
                              &cause));
    if (cause != NULL) {
        record->view.found_nan = true;
        record->view.stop_reason = bt_region_format(&record->memory, "in step %" PRId64 ", %s",
                                                    record->view.steps + *count + 1, cause);
    }
    return bt_region_status(&record->memory, &self->model->context->error);
}

/* The steps that this epoch is still to have. */
static int64_t steps_left(const fit_state *self) {
    int64_t left = self->progress.steps_per_epoch - self->mark.epoch_steps;
    return self->options.max_steps > 0
               ? clamp_to(self->options.max_steps - steps_done(self), 0, left)
               : left;
}

static berth_status read_scores(const fit_state *self, int64_t steps) {
    int64_t samples = min_of(steps * self->training.batch_size, self->training.rows);
    return bt_ranks_read_scores(self->model, samples, self->values);
}

/* Runs a window of steps, reads the scores so far, and does the accounts. */
static berth_status run_window(fit_state *self) {
    TRY(bt_recovery_keep_up(self));
    TRY(bt_runner_upload(&self->training));
    int64_t count = min_of(self->window, steps_left(self));
    const ledger *book = &self->model->context->ledger;
    berth_history *view = &trainer_of(self->model)->history->view;
    const ledger before = *book;
    double start = bt_context_now(self->model->context);
    trainer_of(self->model)->bookmark.size = 0;
    TRY(run_steps(self, &count));
    TRY(read_scores(self, self->progress.step + count));
    TRY(bt_layer_states_keep(self->model));
    double seconds = bt_context_now(self->model->context) - start;
    self->progress.step += count;
    self->mark.epoch_steps = self->progress.step;
    bt_bookmark_publish(self, true);

    view->epoch_count = trainer_of(self->model)->history->epochs.count;
    if (count == 0) {
        return BERTH_OK;
    }
    if (view->steps == 0) {
        view->startup_seconds = start + seconds - self->start_time;
        view->step_seconds = seconds;
    } else {
        self->seconds += seconds;
        view->step_seconds = self->seconds / (double)(view->steps + count - 1);
    }
    view->steps += count;
    self->window = next_window(self);
    self->dispatches += book->dispatches - before.dispatches;
    self->host_waits += book->host_waits - before.host_waits;
    self->transfer_bytes += book->transfer_bytes - before.transfer_bytes;
    view->dispatches_per_step = (double)self->dispatches / (double)view->steps;
    view->host_waits_per_step = (double)self->host_waits / (double)view->steps;
    view->transfer_bytes_per_step = (double)self->transfer_bytes / (double)view->steps;
    return BERTH_OK;
}

/* With a hook for every batch the windows are single steps, and `on_progress` keeps its own pace.
 */
static berth_status after_window(fit_state *self, bool last) {
    TRY(call_hooks(self, HOOK_BATCH_END));
    double now = bt_context_now(self->model->context);
    if (!last && now - self->progress_time < window_seconds &&
        bt_hooks_exist(self->model, HOOK_BATCH_END)) {
        return BERTH_OK;
    }
    self->progress_time = now;
    return call_hooks(self, HOOK_PROGRESS);
}

static berth_status begin_epoch(fit_state *self) {
    berth_model *model = self->model;
    bt_scores_clear(&trainer_of(model)->scores);
    if (self->mark.epoch_steps == 0) {
        trainer_of(model)->epochs_begun = next_epoch(trainer_of(model)->epochs_begun);
        return BERTH_OK;
    }
    trainer_of(model)->history->view.epoch_count = trainer_of(model)->history->epochs.count;
    TRY(bt_ranks_write_scores(model, self->mark.totals));
    return read_scores(self, self->mark.epoch_steps);
}

static berth_status train_epoch(fit_state *self) {
    TRY(bt_fit_attempt(self, begin_epoch));
    while (steps_left(self) > 0 && !fit_is_stopped(self)) {
        TRY(bt_fit_attempt(self, run_window));
        TRY(steer(self, after_window(self, steps_left(self) == 0)));
        TRY(steps_left(self) > 0 ? check_cancellation(self) : BERTH_OK);
    }
    return BERTH_OK;
}

/* Validation moves a stateful layer on, and steps that are run again would not repeat that. After
 * part of an epoch its moves are not kept, since a fit that went on would have made none. */
static berth_status validate(fit_state *self) {
    TRY(bt_fit_validate(self));
    if (self->model->states.count == 0 || self->mark.epoch_steps < self->progress.steps_per_epoch) {
        return BERTH_OK;
    }
    self->fallback.renewal_time = -INFINITY;
    return bt_layer_states_keep(self->model);
}

static berth_status run_epoch(fit_state *self) {
    berth_model *model = self->model;
    TRY(check_cancellation(self));
    TRY(bt_history_add_epoch(model, &self->scores, &self->values));
    self->epoch_start = bt_context_now(self->model->context);
    self->progress.epoch++;
    self->progress.step = self->mark.epoch_steps;
    self->progress.scores = self->scores;
    self->progress.epoch_ended = false;
    trainer_of(model)->in_epoch = true;
    TRY(train_epoch(self));
    if (self->options.validation != NULL) {
        double start = bt_context_now(model->context);
        TRY(bt_fit_attempt(self, validate));
        bt_trace_phase(model->context, start, "validate");
        self->scores->count *= 2;
    }
    bt_trace_phase(model->context, self->epoch_start, "epoch %" PRId64, self->progress.epoch);
    trainer_of(model)->in_epoch = false;
    self->progress.epoch_ended = true;
    berth_status status = BERTH_OK;
    if (self->mark.epoch_steps == self->progress.steps_per_epoch) {
        self->mark.epochs++;
        self->mark.epoch_steps = 0;
        bt_bookmark_publish(self, false);
        status = bt_bookmark_keep_scores(self);
    }
    return steer(self, status != BERTH_OK ? status : call_hooks(self, HOOK_EPOCH_END));
}

/* A resumed epoch may lack only its validation and its report. */
static bool has_work(const fit_state *self) {
    return self->progress.epoch < self->options.epochs && !fit_is_stopped(self) &&
           (steps_left(self) > 0 || self->mark.epoch_steps == self->progress.steps_per_epoch);
}

static berth_status fit(fit_state *self, berth_dataset *data, const berth_fit_options *given) {
    TRY(steer(self, bt_fit_prepare(self, data, given)));
    bt_model_set_fitting(self->model, true);
    self->epoch_start = bt_context_now(self->model->context);
    TRY(steer(self, call_hooks(self, HOOK_TRAIN_BEGIN)));
    while (has_work(self)) {
        TRY(run_epoch(self));
    }
    TRY(steer(self, bt_fit_attempt(self, bt_averages_apply)));
    return steer(self, call_hooks(self, HOOK_TRAIN_END));
}

berth_status berth_model_fit(berth_model *model, berth_dataset *data,
                             const berth_fit_options *options) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_idle(model));
    fit_state state = {.model = model,
                       .options = berth_fit_defaults(),
                       .start_time = bt_context_now(model->context),
                       .window = 1};
    berth_status status = fit(&state, data, options);
    bt_model_set_fitting(model, false);
    trainer_of(model)->in_epoch = false;
    bt_recovery_free(&state.fallback);
    bt_runner_free(&state.validation);
    bt_runner_free(&state.training);
    for (size_t i = 0; i < DATA_PARTS; i++) {
        berth_dataset_destroy(state.parts[i]);
    }
    return status;
}
