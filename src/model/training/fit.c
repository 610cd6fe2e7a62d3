/* The training loop. It queues steps in windows, and stops for the device only to read scores. */
#include <inttypes.h>
#include <math.h>

#include "base/numbers.h"
#include "model/training/dataset.h"
#include "model/training/history.h"
#include "model/training/hooks.h"
#include "model/training/nan_search.h"

/* Often enough for a progress bar, and rarely enough that the wait costs a GPU nothing. */
static const double window_seconds = 0.25;

/* The first step may spend seconds in a driver's compiler, so it only bounds the next window. */
static const double first_window_seconds = 4;
enum { FIRST_WINDOW_STEPS = 32, MAX_WINDOW_STEPS = 1 << 20 };

typedef struct fit_state {
    berth_model *model;
    berth_fit_options options;
    berth_dataset *parts[2]; /* For training and validation, if one data set was split. */
    pass training;
    pass validation;
    berth_progress progress;
    double start_time;
    double epoch_start;
    double progress_time; /* When `on_progress` was last called. */
    int64_t window;       /* The steps to queue before the next look at the scores. */

    /* Sums over the training steps. */
    double seconds; /* Without the first step. */
    int64_t dispatches;
    int64_t host_waits;
    int64_t transfer_bytes;
} fit_state;

berth_status berth_model_stop(berth_model *model, const char *reason) {
    if (model == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    if (model->fit == NULL) {
        return FAIL_ARGUMENT(&model->context->error, "only a fit's callback can stop it");
    }
    fit_record *record = model->history;
    if (record->view.stop_reason == NULL) {
        record->view.stop_reason =
            bt_region_copy(&record->memory, reason != NULL ? reason : "a callback stopped it");
    }
    return bt_region_status(&record->memory, &model->context->error);
}

static bool is_stopped(const fit_state *self) {
    return self->model->history->view.stop_reason != NULL;
}

static berth_status check_cancellation(const fit_state *self) {
    return bt_cancellation_check(self->options.cancellation, &self->model->context->error);
}

static berth_status call_hooks(fit_state *self, hook_kind kind) {
    self->progress.seconds = bt_context_now(self->model->context) - self->epoch_start;
    self->progress.step_seconds = self->model->history->view.step_seconds;
    return bt_hooks_call(self->model, kind, &self->progress);
}

static int64_t steps_within(double seconds, double step_seconds, int64_t limit) {
    return step_seconds * (double)limit <= seconds ? limit : (int64_t)(seconds / step_seconds) + 1;
}

static int64_t next_window(const fit_state *self) {
    const berth_history *view = &self->model->history->view;
    bool bounded = self->options.cancellation != NULL || self->options.find_nan;
    if (bt_hooks_exist(self->model, HOOK_BATCH_END)) {
        return 1;
    }
    if (!bounded && !bt_hooks_exist(self->model, HOOK_PROGRESS)) {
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
    fit_record *record = self->model->history;
    record->steps_apart |= self->options.find_nan || self->model->context->ledger.trace.on ||
                           bt_hooks_exist(self->model, HOOK_BATCH_END);
    if (!self->options.find_nan) {
        return bt_pass_run(&self->training, self->progress.step, *count);
    }
    const char *cause = NULL;
    TRY(bt_pass_run_watched(&self->training, self->progress.step, count, &record->memory, &cause));
    if (cause != NULL) {
        record->view.stop_reason = bt_region_format(&record->memory, "in step %" PRId64 ", %s",
                                                    record->view.steps + *count + 1, cause);
    }
    return bt_region_status(&record->memory, &self->model->context->error);
}

/* Runs a window of steps, reads the scores so far, and does the accounts. */
static berth_status run_window(fit_state *self, int64_t count, double *values) {
    const ledger *book = &self->model->context->ledger;
    berth_history *view = &self->model->history->view;
    const ledger before = *book;
    double start = bt_context_now(self->model->context);
    TRY(run_steps(self, &count));
    self->progress.step += count;
    int64_t samples = min_of(self->progress.step * self->training.batch_size, self->training.rows);
    TRY(bt_scores_read(&self->model->scores, samples, values));
    double seconds = bt_context_now(self->model->context) - start;

    view->epoch_count = (size_t)self->progress.epoch;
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

static berth_status train_epoch(fit_state *self, double *values) {
    berth_model *model = self->model;
    model->epochs_begun = model->epochs_begun == INT32_MAX ? 0 : model->epochs_begun + 1;
    bt_scores_clear(&model->scores);
    int64_t steps = self->training.steps;
    if (self->options.max_steps > 0) {
        steps = min_of(steps, self->options.max_steps - model->history->view.steps);
    }
    while (self->progress.step < steps && !is_stopped(self)) {
        TRY(run_window(self, min_of(self->window, steps - self->progress.step), values));
        TRY(after_window(self, self->progress.step == steps));
        TRY(self->progress.step < steps ? check_cancellation(self) : BERTH_OK);
    }
    return BERTH_OK;
}

/* A NaN ends the fit if it is to look for one. The steps all run, so that the scores are whole. */
static berth_status run_validation_steps(fit_state *self, int64_t first, int64_t count) {
    if (!self->options.find_nan || is_stopped(self)) {
        return bt_pass_run(&self->validation, first, count);
    }
    fit_record *record = self->model->history;
    const char *cause = NULL;
    int64_t done = count;
    TRY(bt_pass_run_watched(&self->validation, first, &done, &record->memory, &cause));
    if (cause == NULL) {
        return BERTH_OK;
    }
    record->view.stop_reason =
        bt_region_format(&record->memory, "in validation step %" PRId64 " of epoch %" PRId64 ", %s",
                         first + done + 1, self->progress.epoch, cause);
    TRY(bt_region_status(&record->memory, &self->model->context->error));
    return bt_pass_run(&self->validation, first + done, count - done);
}

/* A step of validation is quicker than one of training, so the same window is short enough. */
static berth_status validate(fit_state *self, double *values) {
    pass *run = &self->validation;
    int64_t window = self->options.cancellation != NULL ? self->window : run->steps;
    bt_scores_clear(&self->model->scores);
    for (int64_t done = 0; done < run->steps; done += window) {
        if (done > 0) {
            TRY(berth_program_wait(run->full.program));
            TRY(check_cancellation(self));
        }
        TRY(run_validation_steps(self, done, min_of(window, run->steps - done)));
    }
    return bt_scores_read(&self->model->scores, run->rows, values);
}

static berth_status run_epoch(fit_state *self) {
    berth_model *model = self->model;
    berth_scores *scores = NULL;
    double *values = NULL;
    TRY(check_cancellation(self));
    TRY(bt_history_add_epoch(model, &scores, &values));
    self->epoch_start = bt_context_now(self->model->context);
    self->progress.epoch++;
    self->progress.step = 0;
    self->progress.scores = scores;
    self->progress.epoch_ended = false;
    model->in_epoch = true;
    TRY(train_epoch(self, values));
    if (self->options.validation != NULL) {
        double start = bt_context_now(model->context);
        TRY(validate(self, values + scores->count));
        bt_trace_phase(model->context, start, "validate");
        scores->count *= 2;
    }
    bt_trace_phase(model->context, self->epoch_start, "epoch %" PRId64, self->progress.epoch);
    model->in_epoch = false;
    self->progress.epoch_ended = true;
    return call_hooks(self, HOOK_EPOCH_END);
}

static berth_status read_options(fit_state *self, const berth_fit_options *given) {
    bt_error *error = &self->model->context->error;
    berth_fit_options *options = &self->options;
    TRY(bt_options_read(options, sizeof *options, given, error));
    if (options->epochs < 1 || options->max_steps < 0) {
        return FAIL_ARGUMENT(
            error, "epochs (%" PRId64 ") must be 1 or more, and max_steps (%" PRId64 ") 0 or more",
            options->epochs, options->max_steps);
    }
    if (!(options->validation_split >= 0 && options->validation_split < 1)) {
        return FAIL_ARGUMENT(error,
                             "validation_split is %g, but must be at least 0 and less than 1",
                             options->validation_split);
    }
    if (options->validation_split > 0 && options->validation != NULL) {
        return FAIL_ARGUMENT(error, "give either validation data or a validation_split, not both");
    }
    return BERTH_OK;
}

static berth_status split_data(fit_state *self, const berth_dataset **data) {
    TRY(bt_check_dataset(self->model, *data));
    int64_t rows = sample_count(&(*data)->samples);
    int64_t kept = (int64_t)floor((double)rows * (1 - self->options.validation_split));
    if (kept < 1 || kept == rows) {
        return FAIL_ARGUMENT(&self->model->context->error,
                             "a validation split of %g of %" PRId64
                             " samples leaves one part empty",
                             self->options.validation_split, rows);
    }
    TRY(bt_dataset_slice(*data, (*data)->name, 0, kept, &self->parts[0]));
    TRY(bt_dataset_slice(*data, "val_", kept, rows - kept, &self->parts[1]));
    *data = self->parts[0];
    self->options.validation = self->parts[1];
    return BERTH_OK;
}

static void warn_if_frozen(const berth_model *model) {
    bool trains = model->weights.count == 0;
    for (size_t i = 0; i < model->weights.count; i++) {
        trains |= weight_is_trained(model->weights.items[i]);
    }
    if (!trains) {
        bt_context_log(model->context, BERTH_LOG_WARNING,
                       "none of the model's weights is trainable");
    }
}

static berth_status prepare(fit_state *self, const berth_dataset *data) {
    berth_model *model = self->model;
    berth_fit_options *options = &self->options;
    TRY(check_cancellation(self));
    TRY(options->validation_split > 0 ? split_data(self, &data) : BERTH_OK);
    pass_spec spec = {.mode = STEP_TRAIN,
                      .data = data,
                      .batch_size = options->batch_size,
                      .max_steps = options->max_steps,
                      .epochs = options->epochs,
                      .shuffle = options->shuffle,
                      .first_lap = model->epochs_begun,
                      .class_weights = options->class_weights,
                      .class_count = options->class_count};
    TRY(bt_pass_create(model, &spec, &self->training));
    if (options->validation != NULL) {
        spec = (pass_spec){STEP_EVALUATE, options->validation, options->batch_size,
                           .leader = &self->training.full.program->plan};
        TRY(bt_pass_create(model, &spec, &self->validation));
    }
    if (options->max_steps > 0) {
        options->epochs =
            min_of(options->epochs, divide_up(options->max_steps, self->training.steps));
    }
    bt_model_note_training(model, self->training.full.program->plan.home.device);
    warn_if_frozen(model);
    return bt_history_start(model, &self->training, options->validation != NULL);
}

static berth_status fit(fit_state *self, const berth_dataset *data,
                        const berth_fit_options *given) {
    TRY(read_options(self, given));
    TRY(prepare(self, data));
    TRY(bt_model_begin_training(self->model));
    bt_model_set_fit(self->model, self);
    self->epoch_start = bt_context_now(self->model->context);
    self->progress = (berth_progress){.epochs = self->options.epochs,
                                      .steps_per_epoch = self->training.steps,
                                      .scores = &self->model->history->blank};
    TRY(call_hooks(self, HOOK_TRAIN_BEGIN));
    while (self->progress.epoch < self->options.epochs && !is_stopped(self)) {
        TRY(run_epoch(self));
    }
    TRY(berth_program_wait(self->training.full.program));
    return call_hooks(self, HOOK_TRAIN_END);
}

berth_status berth_model_fit(berth_model *model, berth_dataset *data,
                             const berth_fit_options *options) {
    TRY(bt_model_report(model, NEEDED_TO_FIT));
    TRY(bt_model_check(model, STEP_TRAIN));
    fit_state state = {.model = model,
                       .options = berth_fit_defaults(),
                       .start_time = bt_context_now(model->context),
                       .window = 1};
    berth_status status = fit(&state, data, options);
    bt_model_set_fit(model, NULL);
    model->in_epoch = false;
    bt_pass_free(&state.validation);
    bt_pass_free(&state.training);
    berth_dataset_destroy(state.parts[0]);
    berth_dataset_destroy(state.parts[1]);
    return status;
}
