/** @file
 * Running a model on data: fit, evaluate, predict and single training steps.
 *
 * A sample fits a model if their shapes agree apart from axes of size 1, or if one of them is a
 * vector of the other's elements: 28x28 fits 28x28x1 and 784. Arrays may be of any element type.
 * Class numbers are checked before any work starts.
 *
 * In the ledger the programs are named "train", "evaluate", "predict" and "train_on_batch".
 * The short last batch of a data set has a program of its own, such as "train, last batch".
 */
#ifndef BERTH_TRAINING_H
#define BERTH_TRAINING_H

#include "berth/model.h"

BERTH_BEGIN_DECLARATIONS

/** Samples and their targets. It is uploaded once to each device that uses it, in its own
 * element type. The CPU reads it where it is. */
typedef struct berth_dataset berth_dataset;

/** Makes a data set from two arrays whose first axis counts the samples. Their elements are
 * **borrowed**: keep them alive and unchanged until the data set is destroyed. The ledger calls
 * them `name` + "x" and `name` + "y"; `name` may be NULL. */
BERTH_API berth_status berth_dataset_create(berth_context *context, const char *name,
                                            const berth_array *x, const berth_array *y,
                                            berth_dataset **dataset);

/** Releases the data set's copies on devices. */
BERTH_API void berth_dataset_destroy(berth_dataset *dataset);

/** The loss and the metrics, each a mean over samples. */
typedef struct berth_scores {
    size_t count;
    const char *const *names; /**< "loss", the metrics, then any "val_loss" and so on. */
    const double *values;
} berth_scores;

/** How far berth_model_fit() has come. */
typedef struct berth_progress {
    int64_t epoch; /**< From 1. */
    int64_t epochs;
    int64_t step; /**< Steps done in this epoch. */
    int64_t steps_per_epoch;
    double seconds;             /**< Since the epoch began. */
    double step_seconds;        /**< The mean so far, without the first step. */
    const berth_scores *scores; /**< Of this epoch so far. */
    bool epoch_ended;           /**< If so, `scores` includes the validation set's. */
} berth_progress;

/** Called about four times a second and at the end of each epoch, on the thread that called fit.
 * Returning false ends training early, which is not an error. It may read weights and the ledger
 * and may predict, but must not train, evaluate, change or destroy the model or its data. */
typedef bool (*berth_progress_callback)(void *user, const berth_progress *progress);

/** Settings for berth_model_fit(). */
typedef struct berth_fit_options {
    size_t size;               /**< Set by berth_fit_defaults(). */
    int64_t epochs;            /**< Passes over the data; by default 1. */
    int64_t batch_size;        /**< By default 32. */
    int64_t max_steps;         /**< Ends training after this many steps in all. 0 sets no limit. */
    bool shuffle;              /**< Whether each epoch has a new order; by default true. */
    berth_dataset *validation; /**< Evaluated after each epoch, or NULL. */
    berth_progress_callback on_progress; /**< May be NULL. */
    void *user;                          /**< Passed to `on_progress`. */
} berth_fit_options;

/** The default fit options. */
static inline berth_fit_options berth_fit_defaults(void) {
    berth_fit_options options = {sizeof(berth_fit_options), 1, 32, 0, true, NULL, NULL, NULL};
    return options;
}

/** What a call to berth_model_fit() did. */
typedef struct berth_history {
    size_t epoch_count; /**< One that was cut short counts. */
    const berth_scores *const *epochs;
    size_t device_count;
    const char *const *devices; /**< The model's device, then those of pinned layers. */
    const char *reason;         /**< Why the first of them was used. */
    int64_t batch_size;         /**< No more than the number of samples. */
    int64_t steps;
    double startup_seconds; /**< From the call to the end of the first step. */
    double step_seconds;    /**< The mean of the other steps, without validation and callbacks. */
    /** This and the next two are means over the training steps, without the first upload. */
    double dispatches_per_step;
    double host_waits_per_step;
    double transfer_bytes_per_step;
} berth_history;

/** Trains a compiled model. Shuffling, scaling and metrics run on the device, and many steps are
 * queued at once. `options` may be NULL. A further call goes on with a new epoch. */
BERTH_API berth_status berth_model_fit(berth_model *model, berth_dataset *data,
                                       const berth_fit_options *options);

/** The record of the latest fit, or NULL if there is none. The model owns it until the next. */
BERTH_API const berth_history *berth_model_history(const berth_model *model);

/** Scores a compiled model on a data set. The model owns the scores until it next gives any. */
BERTH_API berth_status berth_model_evaluate(berth_model *model, berth_dataset *data,
                                            int64_t batch_size, const berth_scores **scores);

/** Takes one training step on the samples `x` and targets `y`. `scores` may be NULL, which saves
 * waiting for the step. The model owns the scores until it next gives any. */
BERTH_API berth_status berth_model_train_on_batch(berth_model *model, const berth_array *x,
                                                  const berth_array *y,
                                                  const berth_scores **scores);

/** Writes the model's outputs for the samples `x`, `batch_size` at a time. `bytes` must be the
 * size of them all. The model need not be compiled. */
BERTH_API berth_status berth_model_predict(berth_model *model, const berth_array *x,
                                           int64_t batch_size, float *outputs, size_t bytes);

BERTH_END_DECLARATIONS

#endif
