/* The callbacks that act on a score: early stopping, reducing the learning rate, ending on NaN. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/options.h"
#include "model/optimizers/optimizer.h"
#include "model/trainer/trainer.h"

/* What a monitor keeps for a fit that resumes. Files hold it, so its layout must not change. */
typedef struct {
    double sign;    /* 1 if higher is better, or else -1. */
    double best;    /* Times the sign. */
    double epoch;   /* The last that it has judged. */
    double gained;  /* The last that brought a gain. */
    double idle;    /* Epochs since the last gain that counted. */
    double cooling; /* Epochs of cooldown left. */
} monitor_state;

/* Follows one score through a fit. */
typedef struct {
    char *name;
    berth_direction asked;
    double min_delta;
    size_t index;
    short_text state_name;
    monitor_state state;
} monitor;

static berth_status open_monitor(monitor *self, const char *name, berth_direction direction,
                                 double min_delta, int64_t patience, bt_error *error) {
    if (name == NULL || (unsigned)direction > BERTH_DIRECTION_UP || !isfinite(min_delta) ||
        patience < 0) {
        return FAIL_ARGUMENT(error, "a callback needs a monitor, a berth_direction, a finite "
                                    "min_delta and a patience of 0 or more");
    }
    *self = (monitor){bt_text_copy(name), direction, .min_delta = fabs(min_delta)};
    return self->name != NULL ? BERTH_OK : FAIL_MEMORY(error);
}

/* It goes on from the state that the same kind of callback kept, if the fit resumes. */
static berth_status start_monitor(monitor *self, const char *kind, berth_model *model,
                                  const berth_progress *progress) {
    const berth_scores *scores = progress->scores;
    bt_error *error = &model->context->error;
    int64_t index = berth_scores_find(scores, self->name);
    if (index < 0) {
        bt_error_set(error, BERTH_ERROR_ARGUMENT, "a callback monitors \"%.100s\"", self->name);
        for (size_t i = 0; i < scores->count; i++) {
            bt_text_append(error->message, sizeof error->message, "%s%s",
                           i == 0 ? ", but this fit has only " : ", ", scores->names[i]);
        }
        return BERTH_ERROR_ARGUMENT;
    }
    self->index = (size_t)index;
    self->state_name = (short_text){""};
    bt_text_append(self->state_name.text, sizeof self->state_name.text, "%s/%s", kind, self->name);
    const monitor_state *kept =
        berth_model_recall_state(model, self->state_name.text, sizeof *kept);
    double sign = berth_direction_sign(self->asked, scores, self->index);
    self->state = kept != NULL && kept->sign == sign
                      ? *kept
                      : (monitor_state){sign, -INFINITY, (double)progress->epoch};
    return BERTH_OK;
}

static berth_status keep_state(const monitor *self, berth_model *model) {
    return berth_model_keep_state(model, self->state_name.text, &self->state, sizeof self->state);
}

/* Whether the fit that is resumed was saved before this monitor had seen the epoch. */
static bool lags(const monitor *self, const berth_progress *progress) {
    return self->state.epoch < (double)progress->epoch;
}

/* A fit that resumes will finish such an epoch, which must not count twice. */
static bool is_cut_short(const berth_progress *progress) {
    return progress->epoch_ended && progress->step < progress->steps_per_epoch;
}

/* Whether the epoch's score is a gain, which then becomes the best. */
static bool gains(monitor *self, const berth_progress *progress) {
    double now = self->state.sign * progress->scores->values[self->index];
    if (!(now - self->min_delta > self->state.best)) {
        return false;
    }
    self->state.best = now;
    self->state.gained = (double)progress->epoch;
    return true;
}

/* Adds a callback whose state was set up with `status`, and releases that state if either fails. */
static berth_status attach(berth_model *model, berth_status status, berth_callback callback) {
    if (status == BERTH_OK) {
        callback.size = sizeof callback;
        return berth_model_add_callback(model, &callback);
    }
    callback.release(callback.user);
    return bt_model_record(model, SETUP_CALLBACKS, status);
}

typedef struct {
    berth_early_stopping_options options;
    monitor watch;
    short_text weights_name; /* That of the kept state with the best weights, one after another. */
} early_stopping;

static void release_early_stopping(void *user) {
    early_stopping *self = user;
    if (self != NULL) {
        free(self->watch.name);
        free(self);
    }
}

static size_t weight_bytes(const berth_model *model) {
    size_t total = 0;
    for (size_t i = 0; i < model->weights.count; i++) {
        total += (size_t)type_bytes(&model->weights.items[i]->variable->type);
    }
    return total;
}

static berth_status copy_weights(const berth_model *model, char *place, bool restoring) {
    for (size_t i = 0; i < model->weights.count; i++) {
        berth_variable *weight = model->weights.items[i]->variable;
        size_t bytes = (size_t)type_bytes(&weight->type);
        TRY(restoring ? berth_variable_write(weight, place, bytes)
                      : berth_variable_read(weight, place, bytes));
        place += bytes;
    }
    return BERTH_OK;
}

static const void *best_weights(const early_stopping *self, const berth_model *model) {
    return berth_model_recall_state(model, self->weights_name.text, weight_bytes(model));
}

static berth_status keep_weights(const early_stopping *self, berth_model *model) {
    size_t bytes = weight_bytes(model);
    char *values = malloc(bytes + 1);
    berth_status status =
        values == NULL ? FAIL_MEMORY(&model->context->error) : copy_weights(model, values, false);
    if (status == BERTH_OK) {
        status = berth_model_keep_state(model, self->weights_name.text, values, bytes);
    }
    free(values);
    return status;
}

static berth_status stop_if_idle(const early_stopping *self, berth_model *model) {
    const monitor_state *state = &self->watch.state;
    if (state->gained >= state->epoch || state->epoch <= 1 || state->idle == 0 ||
        state->idle < (double)self->options.patience) {
        return BERTH_OK;
    }
    short_text reason = {""};
    bt_text_append(reason.text, sizeof reason.text, "%.100s has not improved for %.0f epoch%s",
                   self->watch.name, state->idle, state->idle == 1 ? "" : "s");
    return berth_model_stop(model, reason.text);
}

static berth_status judge_epoch(void *user, berth_model *model, const berth_progress *progress) {
    early_stopping *self = user;
    const berth_early_stopping_options *options = &self->options;
    monitor *watch = &self->watch;
    monitor_state *state = &watch->state;
    if (progress->epoch <= options->start_from_epoch) {
        return BERTH_OK;
    }
    bool gained = gains(watch, progress);
    if (options->restore_best_weights && (gained || best_weights(self, model) == NULL)) {
        TRY(keep_weights(self, model));
    }
    bool beats_baseline =
        !options->has_baseline || state->best - watch->min_delta > state->sign * options->baseline;
    state->idle = gained && beats_baseline ? 0 : state->idle;
    if (!is_cut_short(progress)) {
        state->idle += gained && beats_baseline ? 0 : 1;
        state->epoch = (double)progress->epoch;
    }
    TRY(keep_state(watch, model));
    return stop_if_idle(self, model);
}

static berth_status begin_stopping(void *user, berth_model *model, const berth_progress *progress) {
    early_stopping *self = user;
    TRY(start_monitor(&self->watch, "early_stopping", model, progress));
    self->weights_name = (short_text){""};
    bt_text_append(self->weights_name.text, sizeof self->weights_name.text, "best_weights/%s",
                   self->watch.name);
    /* A fit that came to its end has left the best ones in the model. */
    if (self->options.restore_best_weights && self->watch.state.gained > 0 &&
        best_weights(self, model) == NULL) {
        TRY(keep_weights(self, model));
    }
    TRY(keep_state(&self->watch, model));
    return lags(&self->watch, progress) ? judge_epoch(self, model, progress)
                                        : stop_if_idle(self, model);
}

static berth_status end_stopping(void *user, berth_model *model, const berth_progress *progress) {
    (void)progress;
    early_stopping *self = user;
    const void *best = self->options.restore_best_weights ? best_weights(self, model) : NULL;
    if (best == NULL) {
        return BERTH_OK;
    }
    TRY(copy_weights(model, (char *)best, true));
    trainer_of(model)->history->view.restored_epoch = (int64_t)self->watch.state.gained;
    return berth_model_keep_state(model, self->weights_name.text, NULL, 0);
}

static berth_status set_up_stopping(early_stopping *self, const berth_early_stopping_options *given,
                                    bt_error *error) {
    if (self == NULL) {
        return FAIL_MEMORY(error);
    }
    berth_early_stopping_options *options = &self->options;
    *options = berth_early_stopping_defaults();
    TRY(bt_options_read(options, sizeof *options, given, error));
    return open_monitor(&self->watch, options->monitor, options->direction, options->min_delta,
                        options->patience, error);
}

berth_status berth_model_add_early_stopping(berth_model *model,
                                            const berth_early_stopping_options *options) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_idle(model));
    bt_error *error = &model->context->error;
    early_stopping *self = calloc(1, sizeof *self);
    return attach(model, set_up_stopping(self, options, error),
                  (berth_callback){.user = self,
                                   .on_train_begin = begin_stopping,
                                   .on_epoch_end = judge_epoch,
                                   .on_train_end = end_stopping,
                                   .release = release_early_stopping});
}

typedef struct {
    berth_plateau_options options;
    monitor watch;
} plateau;

static void release_plateau(void *user) {
    plateau *self = user;
    if (self != NULL) {
        free(self->watch.name);
        free(self);
    }
}

static berth_status reduce_rate(plateau *self, berth_model *model) {
    double rate = 0;
    TRY(berth_optimizer_learning_rate(trainer_of(model)->optimizer, &rate));
    if ((float)rate <= (float)self->options.min_lr) {
        return BERTH_OK;
    }
    self->watch.state.cooling = (double)self->options.cooldown;
    self->watch.state.idle = 0;
    rate = fmax(rate * self->options.factor, self->options.min_lr);
    bt_context_log(model->context, BERTH_LOG_INFO, "%s has stalled, so the learning rate is now %g",
                   self->watch.name, rate);
    return berth_optimizer_set_learning_rate(trainer_of(model)->optimizer, rate);
}

static berth_status judge_plateau(void *user, berth_model *model, const berth_progress *progress) {
    plateau *self = user;
    monitor_state *state = &self->watch.state;
    if (is_cut_short(progress)) {
        return BERTH_OK;
    }
    state->epoch = (double)progress->epoch;
    if (state->cooling > 0) {
        state->cooling--;
        state->idle = 0;
    }
    if (gains(&self->watch, progress)) {
        state->idle = 0;
    } else if (state->cooling <= 0 && ++state->idle >= (double)self->options.patience) {
        TRY(reduce_rate(self, model));
    }
    return keep_state(&self->watch, model);
}

static berth_status begin_plateau(void *user, berth_model *model, const berth_progress *progress) {
    plateau *self = user;
    if (optimizer_schedule(trainer_of(model)->optimizer) != NULL) {
        return FAIL_ARGUMENT(
            &model->context->error,
            "a learning rate that follows a schedule cannot be reduced on a plateau");
    }
    TRY(start_monitor(&self->watch, "plateau", model, progress));
    return lags(&self->watch, progress) ? judge_plateau(self, model, progress)
                                        : keep_state(&self->watch, model);
}

static berth_status set_up_plateau(plateau *self, const berth_plateau_options *given,
                                   bt_error *error) {
    if (self == NULL) {
        return FAIL_MEMORY(error);
    }
    berth_plateau_options *options = &self->options;
    *options = berth_plateau_defaults();
    TRY(bt_options_read(options, sizeof *options, given, error));
    if (!(options->factor >= 0 && options->factor < 1 && options->min_lr >= 0 &&
          options->min_lr <= FLT_MAX)) {
        return FAIL_ARGUMENT(error,
                             "factor (%g) must be at least 0 and less than 1, and min_lr (%g) "
                             "finite and not negative",
                             options->factor, options->min_lr);
    }
    return open_monitor(&self->watch, options->monitor, options->direction, options->min_delta,
                        options->patience, error);
}

berth_status berth_model_add_reduce_lr_on_plateau(berth_model *model,
                                                  const berth_plateau_options *options) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_idle(model));
    bt_error *error = &model->context->error;
    plateau *self = calloc(1, sizeof *self);
    return attach(model, set_up_plateau(self, options, error),
                  (berth_callback){.user = self,
                                   .on_train_begin = begin_plateau,
                                   .on_epoch_end = judge_plateau,
                                   .release = release_plateau});
}

static berth_status stop_on_nan(void *user, berth_model *model, const berth_progress *progress) {
    (void)user;
    if (isfinite(progress->scores->values[0])) {
        return BERTH_OK;
    }
    short_text reason = {""};
    bt_text_append(reason.text, sizeof reason.text,
                   "the loss is NaN or infinite by step %" PRId64 " of epoch %" PRId64,
                   progress->step, progress->epoch);
    trainer_of(model)->history->view.found_nan = true;
    return berth_model_stop(model, reason.text);
}

berth_status berth_model_add_terminate_on_nan(berth_model *model) {
    HOLD(CONTEXT_OF(model));
    berth_callback callback = berth_callback_defaults();
    callback.on_progress = stop_on_nan;
    return berth_model_add_callback(model, &callback);
}
