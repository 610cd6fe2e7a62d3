/** @file
 * Watching and steering berth_model_fit(). berth/io.h has the callbacks that write files.
 */
#ifndef BERTH_CALLBACKS_H
#define BERTH_CALLBACKS_H

#include "berth/training.h"

BERTH_BEGIN_DECLARATIONS

/** How far berth_model_fit() has come. */
typedef struct berth_progress {
    int64_t epoch;           /**< From 1, or 0 before the first. */
    int64_t epochs;          /**< The number of the last one. */
    int64_t step;            /**< Steps done in this epoch. */
    int64_t steps_per_epoch; /**< With any short last batch. */
    double seconds;          /**< Since the epoch began. */
    double step_seconds;     /**< The mean so far, without the first step. */
    /** Of this epoch so far. Before the first, the names that its end will have, with NaNs; but a
     * fit that resumes with [kept states](@ref berth_model_keep_state) has the values of `epoch`.
     */
    const berth_scores *scores;
    bool epoch_ended; /**< If so, `scores` includes the validation set's. */
} berth_progress;

/** Runs on the thread that called fit, between two steps. It may read and write weights, predict,
 * save, set the learning rate and call berth_model_stop(); outside an epoch it may also evaluate.
 * It must not train, change or destroy the model, a model nested in it, or its data. Any status
 * but BERTH_OK ends the fit at once with that status, so give the cause to berth_context_fail(). */
typedef berth_status (*berth_hook)(void *user, berth_model *model, const berth_progress *progress);

/** Hooks, any of which may be NULL. */
typedef struct berth_callback {
    size_t size;               /**< Set by berth_callback_defaults(). */
    void *user;                /**< Passed to each of the others. */
    berth_hook on_train_begin; /**< Before the first step. */
    /** About four times a second and after an epoch's last step, which costs a GPU nothing. */
    berth_hook on_progress;
    /** After every step. The host then waits for each, which slows a GPU's small steps. */
    berth_hook on_batch_end;
    berth_hook on_epoch_end;     /**< After each epoch and its validation. */
    berth_hook on_train_end;     /**< Unless the fit failed or was cancelled. */
    void (*release)(void *user); /**< When the callback is removed, or could not be added. */
} berth_callback;

/** berth_callback_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_callback_init(berth_callback *callback, size_t size);

/** A callback that does nothing. */
static inline berth_callback berth_callback_defaults(void) {
    berth_callback callback;
    berth_callback_init(&callback, sizeof callback);
    return callback;
}

/** Adds a copy of `callback` to all the model's later fits. Callbacks run in the order in which
 * they were added. A failure is reported again by fit, until the callbacks are cleared or the
 * mistake is forgotten. */
BERTH_API berth_status berth_model_add_callback(berth_model *model, const berth_callback *callback);

/** For a function that was to add a callback and cannot: gives `status` and `message` to
 * berth_context_fail(), and keeps them as such a failure. It returns `status`, which must be an
 * error. */
BERTH_API berth_status berth_model_refuse_callback(berth_model *model, berth_status status,
                                                   const char *message);

/** Removes every callback. */
BERTH_API berth_status berth_model_clear_callbacks(berth_model *model);

/** For a hook: ends the fit, which is not an error. As in Keras, an epoch that this cuts short is
 * still validated and reported. The history keeps a copy of `reason`, which may be NULL. */
BERTH_API berth_status berth_model_stop(berth_model *model, const char *reason);

/** Which way a monitored score should go. */
typedef enum berth_direction {
    BERTH_DIRECTION_AUTO = 0, /**< Down for losses and errors, and up for the other metrics. */
    BERTH_DIRECTION_DOWN = 1,
    BERTH_DIRECTION_UP = 2
} berth_direction;

/** 1 if the score at `index` should go up, and -1 if it should go down. */
static inline double berth_direction_sign(berth_direction direction, const berth_scores *scores,
                                          size_t index) {
    bool up = direction == BERTH_DIRECTION_AUTO ? scores->higher_is_better[index]
                                                : direction == BERTH_DIRECTION_UP;
    return up ? 1 : -1;
}

/** Keras's EarlyStopping. */
typedef struct berth_early_stopping_options {
    size_t size;         /**< Set by berth_early_stopping_defaults(). */
    const char *monitor; /**< By default "val_loss". A fit that lacks it fails before it starts. */
    berth_direction direction; /**< By default BERTH_DIRECTION_AUTO. */
    int64_t patience;          /**< Epochs without a gain before it stops; by default 0. */
    double min_delta;          /**< The least change that is a gain; by default 0. */
    bool restore_best_weights; /**< At the end of the fit; by default false. */
    bool has_baseline; /**< If so, only a gain that also beats `baseline` renews the patience. */
    double baseline;   /**< A score to beat. */
    int64_t start_from_epoch; /**< Epochs to ignore at first; by default 0. */
} berth_early_stopping_options;

/** berth_early_stopping_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_early_stopping_options_init(berth_early_stopping_options *options,
                                                 size_t size);

/** The default options for early stopping. */
static inline berth_early_stopping_options berth_early_stopping_defaults(void) {
    berth_early_stopping_options options;
    berth_early_stopping_options_init(&options, sizeof options);
    return options;
}

/** Adds a callback that stops once a score no longer improves. `options` may be NULL. */
BERTH_API berth_status berth_model_add_early_stopping(berth_model *model,
                                                      const berth_early_stopping_options *options);

/** Keras's ReduceLROnPlateau. */
typedef struct berth_plateau_options {
    size_t size;               /**< Set by berth_plateau_defaults(). */
    const char *monitor;       /**< By default "val_loss". */
    berth_direction direction; /**< By default BERTH_DIRECTION_AUTO. */
    int64_t patience;          /**< Epochs without a gain before it acts; by default 10. */
    double min_delta;          /**< The least change that is a gain; by default 1e-4. */
    double factor;             /**< What the learning rate is multiplied by; by default 0.1. */
    int64_t cooldown;          /**< Epochs to wait after that; by default 0. */
    double min_lr;             /**< The lowest rate; by default 0. */
} berth_plateau_options;

/** berth_plateau_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_plateau_options_init(berth_plateau_options *options, size_t size);

/** The default options for reducing the learning rate. */
static inline berth_plateau_options berth_plateau_defaults(void) {
    berth_plateau_options options;
    berth_plateau_options_init(&options, sizeof options);
    return options;
}

/** Adds a callback that lowers the learning rate once a score no longer improves. `options` may be
 * NULL. */
BERTH_API berth_status berth_model_add_reduce_lr_on_plateau(berth_model *model,
                                                            const berth_plateau_options *options);

/** Adds Keras's TerminateOnNaN: it stops once the loss is NaN or infinite. It looks when
 * `on_progress` would, and so some more steps may have run by then. */
BERTH_API berth_status berth_model_add_terminate_on_nan(berth_model *model);

BERTH_END_DECLARATIONS

#endif
