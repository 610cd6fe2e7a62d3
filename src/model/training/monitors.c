/* The callbacks that act on a score: early stopping, reducing the learning rate, ending on NaN. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/options.h"
#include "model/model.h"
#include "model/optimizers/optimizer.h"

/* Follows one score through a fit. */
typedef struct {
    char *name;
    berth_direction asked;
    double min_delta;
    size_t index;
    double sign;  /* 1 if higher is better, or else -1. */
    double best;  /* Times the sign. */
    int64_t idle; /* Epochs since the last gain that counted. */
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

static berth_status start_monitor(monitor *self, const berth_scores *scores, bt_error *error) {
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
    self->sign = berth_direction_sign(self->asked, scores, self->index);
    self->best = -INFINITY;
    self->idle = 0;
    return BERTH_OK;
}

/* Whether the epoch's score is a gain, which then becomes the best. */
static bool gains(monitor *self, const berth_scores *scores) {
    double now = self->sign * scores->values[self->index];
    bool gained = now - self->min_delta > self->best;
    self->best = gained ? now : self->best;
    return gained;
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
    char *snapshot; /* The best weights, one after another. */
} early_stopping;

static void release_early_stopping(void *user) {
    early_stopping *self = user;
    if (self != NULL) {
        free(self->watch.name);
        free(self->snapshot);
        free(self);
    }
}

static berth_status copy_weights(early_stopping *self, const berth_model *model, bool restoring) {
    if (self->snapshot == NULL) {
        size_t total = 1;
        for (size_t i = 0; i < model->weights.count; i++) {
            total += (size_t)type_bytes(&model->weights.items[i]->variable->type);
        }
        self->snapshot = malloc(total);
        if (self->snapshot == NULL) {
            return FAIL_MEMORY(&model->context->error);
        }
    }
    char *place = self->snapshot;
    for (size_t i = 0; i < model->weights.count; i++) {
        berth_variable *weight = model->weights.items[i]->variable;
        size_t bytes = (size_t)type_bytes(&weight->type);
        TRY(restoring ? berth_variable_write(weight, place, bytes)
                      : berth_variable_read(weight, place, bytes));
        place += bytes;
    }
    return BERTH_OK;
}

static void drop_snapshot(early_stopping *self) {
    free(self->snapshot);
    self->snapshot = NULL;
}

static berth_status begin_stopping(void *user, berth_model *model, const berth_progress *progress) {
    early_stopping *self = user;
    drop_snapshot(self);
    return start_monitor(&self->watch, progress->scores, &model->context->error);
}

static berth_status judge_epoch(void *user, berth_model *model, const berth_progress *progress) {
    early_stopping *self = user;
    const berth_early_stopping_options *options = &self->options;
    monitor *watch = &self->watch;
    if (progress->epoch <= options->start_from_epoch) {
        return BERTH_OK;
    }
    bool gained = gains(watch, progress->scores);
    if (options->restore_best_weights && (gained || self->snapshot == NULL)) {
        TRY(copy_weights(self, model, false));
    }
    bool beats_baseline =
        !options->has_baseline || watch->best - watch->min_delta > watch->sign * options->baseline;
    watch->idle = gained && beats_baseline ? 0 : watch->idle + 1;
    if (gained || watch->idle < options->patience || progress->epoch == 1) {
        return BERTH_OK;
    }
    short_text reason = {""};
    bt_text_append(reason.text, sizeof reason.text,
                   "%.100s has not improved for %" PRId64 " epoch%s", watch->name, watch->idle,
                   watch->idle == 1 ? "" : "s");
    return berth_model_stop(model, reason.text);
}

static berth_status end_stopping(void *user, berth_model *model, const berth_progress *progress) {
    (void)progress;
    early_stopping *self = user;
    berth_status status = self->snapshot == NULL ? BERTH_OK : copy_weights(self, model, true);
    drop_snapshot(self);
    return status;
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
    int64_t cooling; /* Epochs of cooldown left. */
} plateau;

static void release_plateau(void *user) {
    plateau *self = user;
    if (self != NULL) {
        free(self->watch.name);
        free(self);
    }
}

static berth_status begin_plateau(void *user, berth_model *model, const berth_progress *progress) {
    plateau *self = user;
    if (optimizer_schedule(model->optimizer) != NULL) {
        return FAIL_ARGUMENT(
            &model->context->error,
            "a learning rate that follows a schedule cannot be reduced on a plateau");
    }
    self->cooling = 0;
    return start_monitor(&self->watch, progress->scores, &model->context->error);
}

static berth_status judge_plateau(void *user, berth_model *model, const berth_progress *progress) {
    plateau *self = user;
    monitor *watch = &self->watch;
    if (self->cooling > 0) {
        self->cooling--;
        watch->idle = 0;
    }
    if (gains(watch, progress->scores)) {
        watch->idle = 0;
        return BERTH_OK;
    }
    if (self->cooling > 0 || ++watch->idle < self->options.patience) {
        return BERTH_OK;
    }
    double rate = 0;
    TRY(berth_optimizer_learning_rate(model->optimizer, &rate));
    if ((float)rate <= (float)self->options.min_lr) {
        return BERTH_OK;
    }
    self->cooling = self->options.cooldown;
    watch->idle = 0;
    rate = fmax(rate * self->options.factor, self->options.min_lr);
    bt_context_log(model->context, BERTH_LOG_INFO, "%s has stalled, so the learning rate is now %g",
                   watch->name, rate);
    return berth_optimizer_set_learning_rate(model->optimizer, rate);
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
    return berth_model_stop(model, reason.text);
}

berth_status berth_model_add_terminate_on_nan(berth_model *model) {
    berth_callback callback = berth_callback_defaults();
    callback.on_progress = stop_on_nan;
    return berth_model_add_callback(model, &callback);
}
