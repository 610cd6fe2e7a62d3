/* Keras's ModelCheckpoint: saves the model after an epoch, or within one, under a name that may
 * hold scores. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/keras/save.h"
#include "io/text.h"

/* What is kept for a fit that resumes. Files hold it, so its layout must not change. */
typedef struct {
    double best;  /* NaN until a save. As in Keras, it lasts from one fit to the next. */
    double epoch; /* The last that was judged. */
} best_so_far;

typedef struct {
    berth_context *context;
    char *path; /* With its fields. */
    char *monitor;
    bool save_best_only;
    berth_direction direction;
    double every_seconds;
    bool overwrite;
    double saved_at; /* By the epoch's clock, or NaN until the first look after a save. */
    best_so_far state;
    archive_identity written; /* The file that it saved last, in this fit or an earlier one. */
    bool has_saved;           /* In this fit. */
} checkpoint;

static berth_status find_score(const checkpoint *self, const berth_scores *scores, const char *name,
                               size_t *index) {
    int64_t found = berth_scores_find(scores, name);
    *index = (size_t)found;
    if (found >= 0) {
        return BERTH_OK;
    }
    short_text names = {""};
    for (size_t i = 0; i < scores->count; i++) {
        names = bt_io_format("%s%s%s", names.text, i == 0 ? "" : ", ", scores->names[i]);
    }
    return FAIL_AS(self, BERTH_ERROR_ARGUMENT,
                   "the checkpoint needs the score \"%s\", but this fit has only %s%s", name,
                   names.text, strncmp(name, "val_", 4) == 0 ? "; is there a validation set?" : "");
}

/* Skips up to two digits, and gives their value. */
static int take_number(const char **text) {
    int number = 0;
    for (int i = 0; i < 2 && **text >= '0' && **text <= '9'; i++) {
        number = number * 10 + *(*text)++ - '0';
    }
    return number;
}

/* Follows Python for [0][width][d] if the value is whole, and for [0][width][.precision]f. */
static bool format_value(const char *spec, double value, bool whole, short_text *result) {
    if (spec[0] == '\0' && !whole) {
        *result = bt_io_number_text(value);
        return true;
    }
    bool zeros = spec[0] == '0';
    spec += zeros;
    int width = take_number(&spec);
    int precision = 6;
    if (whole && (spec[0] == '\0' || strcmp(spec, "d") == 0)) {
        precision = 0;
        spec = "f";
    } else if (spec[0] == '.') {
        spec++;
        precision = take_number(&spec);
    }
    *result = bt_io_format(zeros ? "%0*.*f" : "%*.*f", width, precision, value);
    return strcmp(spec, "f") == 0;
}

/* Expands the character, doubled brace or field at `*rest`, and moves past it. */
static berth_status expand_piece(const checkpoint *self, const berth_progress *progress,
                                 const char **rest, short_text *piece) {
    const char *start = *rest;
    bool is_brace = start[0] == '{' || start[0] == '}';
    if (!is_brace || start[1] == start[0]) {
        *piece = (short_text){{start[0]}};
        *rest += is_brace ? 2 : 1;
        return BERTH_OK;
    }
    const char *end = strchr(start, '}');
    if (end == NULL || end == start) {
        return FAIL_AS(self, BERTH_ERROR_ARGUMENT,
                       "a brace has no partner; write {{ or }} for a plain one");
    }
    *rest = end + 1;
    short_text field = bt_io_format("%.*s", (int)(end - start - 1), start + 1);
    char *spec = field.text + strcspn(field.text, ":");
    if (*spec == ':') {
        *spec++ = '\0';
    }
    bool is_epoch = strcmp(field.text, "epoch") == 0;
    double value = (double)progress->epoch;
    if (!is_epoch) {
        size_t score = 0;
        TRY(find_score(self, progress->scores, field.text, &score));
        value = progress->scores->values[score];
    }
    if (!format_value(spec, value, is_epoch, piece)) {
        return FAIL_AS(self, BERTH_ERROR_ARGUMENT,
                       "\"%s\" is not a format for %s; use one such as %s", spec, field.text,
                       is_epoch ? "02d" : ".2f");
    }
    return BERTH_OK;
}

static berth_status expand(const checkpoint *self, const berth_progress *progress,
                           char path[PATH_BYTES]) {
    size_t length = 0;
    path[0] = '\0';
    for (const char *rest = self->path; *rest != '\0';) {
        short_text piece;
        TRY(expand_piece(self, progress, &rest, &piece));
        length += (size_t)snprintf(path + length, PATH_BYTES - length, "%s", piece.text);
        if (length >= PATH_BYTES) {
            return FAIL_AS(self, BERTH_ERROR_ARGUMENT, "the path is too long");
        }
    }
    return BERTH_OK;
}

static berth_status check(const checkpoint *self, const berth_progress *progress) {
    size_t score = 0;
    if (self->save_best_only) {
        TRY(find_score(self, progress->scores, self->monitor, &score));
    }
    berth_progress first = *progress;
    first.epoch = 1;
    char path[PATH_BYTES];
    TRY(expand(self, &first, path));
    TRY(bt_keras_check_name(self->context, path));
    TRY(berth_context_check_writable(self->context, path));
    bt_temporary_sweep(path);
    return BERTH_OK;
}

/* Without the folder, which may be spelled in another way next time. */
static short_text name_state(const checkpoint *self) {
    return bt_io_format("checkpoint/%s/%s", self->monitor, bt_path_name(self->path));
}

static berth_status keep_state(const checkpoint *self, berth_model *model, best_so_far state) {
    return self->save_best_only
               ? berth_model_keep_state(model, name_state(self).text, &state, sizeof state)
               : BERTH_OK;
}

/* Two runs would each keep the other's file at every save, and fill the disk. */
static other_file_policy policy_of(const checkpoint *self) {
    if (self->overwrite) {
        return OTHER_IS_REPLACED;
    }
    return self->has_saved && strchr(self->path, '{') == NULL ? OTHER_IS_REFUSED : OTHER_IS_KEPT;
}

/* The file holds the state in which it is the best. */
static berth_status write_model(checkpoint *self, berth_model *model,
                                const berth_progress *progress, double score) {
    char path[PATH_BYTES];
    TRY(expand(self, progress, path));
    TRY(bt_run_claim(model, self->written));
    save_request request = {policy_of(self), .is_known_finite = true};
    TRY(keep_state(self, model, (best_so_far){score, self->state.epoch}));
    berth_status status = bt_keras_save(model, path, &request);
    if (status != BERTH_OK) {
        keep_state(self, model, self->state);
        return status;
    }
    self->state.best = score;
    self->written = request.written;
    self->has_saved = true;
    return BERTH_OK;
}

static berth_status save(checkpoint *self, berth_model *model, const berth_progress *progress) {
    const berth_scores *scores = progress->scores;
    size_t score = 0;
    self->state.epoch = (double)progress->epoch;
    TRY(keep_state(self, model, self->state));
    TRY(find_score(self, scores, "loss", &score));
    if (!isfinite(scores->values[score])) {
        WARN(self, "the loss is %s, so epoch %lld is not saved",
             bt_io_number_text(scores->values[score]).text, (long long)progress->epoch);
        return BERTH_OK;
    }
    if (self->save_best_only) {
        TRY(find_score(self, scores, self->monitor, &score));
        double sign = berth_direction_sign(self->direction, scores, score);
        double value = scores->values[score];
        if (isnan(value) || sign * value <= sign * self->state.best) {
            return BERTH_OK;
        }
    }
    bool is_finite = false;
    TRY(berth_model_weights_are_finite(model, &is_finite));
    if (!is_finite) {
        WARN(self, "a weight is NaN or infinite, so epoch %lld is not saved",
             (long long)progress->epoch);
        return BERTH_OK;
    }
    return write_model(self, model, progress, scores->values[score]);
}

/* A best score counts only while there may be a file that has it. */
static berth_status begin(void *user, berth_model *model, const berth_progress *progress) {
    checkpoint *self = user;
    self->saved_at = 0;
    TRY(check(self, progress));
    self->has_saved = false;
    const best_so_far *kept = berth_model_recall_state(model, name_state(self).text, sizeof *kept);
    self->state.epoch = (double)progress->epoch;
    if (kept != NULL && self->save_best_only &&
        (isnan(kept->best) || strchr(self->path, '{') != NULL ||
         kind_of_path(self->path) == PATH_FILE)) {
        self->state = *kept;
    }
    /* Another checkpoint may have saved the epoch before this one saw it. */
    return self->state.epoch < (double)progress->epoch ? save(self, model, progress)
                                                       : keep_state(self, model, self->state);
}

static berth_status save_epoch(void *user, berth_model *model, const berth_progress *progress) {
    ((checkpoint *)user)->saved_at = 0;
    return save(user, model, progress);
}

/* The time of a save does not count, so that training goes on however slow the disk is. An epoch's
 * last step is left to the save that follows it. */
static berth_status save_if_due(void *user, berth_model *model, const berth_progress *progress) {
    checkpoint *self = user;
    self->saved_at = isnan(self->saved_at) ? progress->seconds : self->saved_at;
    if (progress->seconds - self->saved_at < self->every_seconds ||
        progress->step == progress->steps_per_epoch) {
        return BERTH_OK;
    }
    self->saved_at = NAN;
    return save(user, model, progress);
}

static void release(void *user) {
    checkpoint *self = user;
    if (self != NULL) {
        free(self->path);
        free(self->monitor);
        free(self);
    }
}

berth_status berth_model_add_checkpoint(berth_model *model, const char *path,
                                        const berth_checkpoint_options *options) {
    HOLD(berth_model_context(model));
    berth_context *context = berth_model_context(model);
    berth_checkpoint_options settings = berth_checkpoint_defaults();
    if (bt_io_read_options(context, &settings, sizeof settings, options) != BERTH_OK ||
        path == NULL || settings.monitor == NULL ||
        (unsigned)settings.direction > BERTH_DIRECTION_UP) {
        return berth_model_refuse_callback(
            model, BERTH_ERROR_ARGUMENT,
            "a checkpoint needs a path, and options from "
            "berth_checkpoint_defaults() with a monitor and a direction");
    }
    bool saves_within = settings.every_seconds > 0;
    if (!(settings.every_seconds >= 0) ||
        (saves_within && (settings.save_best_only || strchr(path, '{') != NULL))) {
        return berth_model_refuse_callback(
            model, BERTH_ERROR_ARGUMENT,
            "a checkpoint's every_seconds is 0 or more, and goes with neither "
            "save_best_only nor fields in the path");
    }
    checkpoint *self = malloc(sizeof *self);
    if (self != NULL) {
        *self = (checkpoint){context,
                             bt_text_copy(path),
                             bt_text_copy(settings.monitor),
                             settings.save_best_only,
                             settings.direction,
                             settings.every_seconds,
                             settings.overwrite != 0,
                             .state.best = NAN};
    }
    if (self == NULL || self->path == NULL || self->monitor == NULL) {
        release(self);
        return berth_model_refuse_callback(model, BERTH_ERROR_MEMORY, NO_MEMORY_TEXT);
    }
    berth_callback callback = berth_callback_defaults();
    callback.user = self;
    callback.on_train_begin = begin;
    callback.on_progress = saves_within ? save_if_due : NULL;
    callback.on_epoch_end = save_epoch;
    callback.release = release;
    return berth_model_add_callback(model, &callback);
}
