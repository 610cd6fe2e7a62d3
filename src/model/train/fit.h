/* The state of one call to berth_model_fit(). */
#ifndef BERTH_MODEL_TRAIN_FIT_H
#define BERTH_MODEL_TRAIN_FIT_H

#include "core/runtime/snapshot.h"
#include "model/distributed/ranks.h"
#include "model/train/history.h"

typedef struct {
    int64_t step; /* The first to use it. */
    double rate;
} rate_change;

/* What a fit can go back to if a device is lost. */
typedef struct {
    bool is_wanted;
    variable_snapshot values;
    int64_t step;  /* The next, counted as by steps_done(). */
    int32_t epoch; /* That of this step. */
    LIST(rate_change) rates;
    double renewal_time; /* When it is worth taking another. */
    size_t losses;       /* The context's lost devices that the epoch runners already do without. */
} safe_point;

/* The first two are there if one data set was split, and the third is this rank's. */
enum { TRAINING_PART, VALIDATION_PART, OWN_VALIDATION_PART, DATA_PARTS };

typedef struct {
    berth_model *model;
    berth_fit_options options;
    const berth_dataset *data; /* What is trained on. */
    berth_dataset *parts[DATA_PARTS];
    uint64_t fingerprint; /* Of the data as it was given. */
    bool is_cancelled;    /* As it was last settled. */
    epoch_runner training;
    epoch_runner validation;
    int64_t validation_before; /* The batches of it that other ranks take, before and after. */
    int64_t validation_after;
    bool validation_draws; /* With ranks, whether it draws random numbers. */
    safe_point fallback;
    berth_bookmark mark; /* After the latest window, or epoch. */
    berth_progress progress;
    berth_scores *scores; /* The epoch's, and their values. */
    double *values;
    double start_time;
    double epoch_start;
    double progress_time; /* When `on_progress` was last called. */
    int64_t window;       /* The steps to queue before the next look at the scores. */
    int hook;             /* The hook_kind that is being called, and the next callback to get it. */
    size_t next_callback;

    /* Sums over the training steps. */
    double seconds; /* Without the first step. */
    int64_t dispatches;
    int64_t host_waits;
    int64_t transfer_bytes;
} fit_state;

/* With those of any fit that this one resumes. */
static inline int64_t steps_done(const fit_state *self) {
    return self->mark.epochs * self->progress.steps_per_epoch + self->mark.epoch_steps;
}

static inline bool fit_is_stopped(const fit_state *self) {
    return trainer_of(self->model)->history->view.stop_reason != NULL;
}

/* validation.c: fills in the second half of the epoch's `values`. */
berth_status bt_fit_validate(fit_state *self);

/* averages.c. Each does nothing unless the optimizer has `use_ema`. The first gives the weights
 * their averages; the second undoes that for a fit that resumes, unless they have changed since. */
berth_status bt_averages_apply(fit_state *self);
berth_status bt_averages_take_back(const fit_state *self);

/* layer_states.c. Each does nothing unless a layer is stateful. */
berth_status bt_layer_states_keep(berth_model *model);
berth_status bt_layer_states_recall(berth_model *model);

/* fit_setup.c */

/* Reads the options, makes the epoch runners and starts the history and the bookmark. */
berth_status bt_fit_prepare(fit_state *self, berth_dataset *data, const berth_fit_options *given);

/* split.c: makes the training part and the validation part. */
berth_status bt_fit_split(fit_state *self, const berth_dataset *data);

/* fit_runners.c: makes both epoch runners, with training at that step of that epoch. Only a resumed
 * fit has an `earlier`.
 */
berth_status bt_fit_make_runners(fit_state *self, int32_t epoch, int64_t first_step,
                                 const berth_bookmark *earlier);

/* bookmark.c */

/* Fails unless the model's bookmark, which it must have, is that of a fit like this one. */
berth_status bt_bookmark_check(const fit_state *self);

/* Describes the training runner in `mark`. It warns if a resumed fit will not give the same bits.
 */
berth_status bt_bookmark_describe(fit_state *self, const berth_bookmark *earlier);

/* Makes `mark` the model's bookmark, with the totals that were last read if `with_totals`. */
void bt_bookmark_publish(fit_state *self, bool with_totals);

/* A callback that runs after a checkpoint has not seen the epoch that is saved. So the scores of
 * each whole epoch are kept, if callbacks keep anything, and a fit that resumes begins with them.
 */
berth_status bt_bookmark_keep_scores(const fit_state *self);
berth_status bt_bookmark_recall_scores(fit_state *self);

/* recovery.c */

/* Decides whether the epoch runners, which are new, need a safe point. */
void bt_recovery_start(fit_state *self);

/* Call before each window. It notes the learning rate, and renews the safe point if that is due. */
berth_status bt_recovery_keep_up(fit_state *self);

/* Runs `work`. While that fails because a device is lost, it brings the fit to where it was on
 * other devices, and runs it again. */
berth_status bt_fit_attempt(fit_state *self, berth_status (*work)(fit_state *self));

void bt_recovery_free(safe_point *self);

#endif
