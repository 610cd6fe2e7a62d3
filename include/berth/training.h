/** @file
 * Running a model on data: fit, evaluate, predict and single training steps.
 *
 * A sample fits a model if their shapes agree apart from axes of size 1, or if one of them is a
 * vector of the other's elements: 28x28 fits 28x28x1 and 784. Arrays may be of any element type.
 * Class numbers and ids are checked before any work starts.
 *
 * An input with open sizes takes samples with its axes, of which a last one of size 1 may be left
 * off. Each new size needs new programs, and a model keeps up to 16 of those that take arrays.
 *
 * In the ledger the programs are named "train", "evaluate", "predict" and "train_on_batch".
 * The short last batch of a data set has a program of its own, such as "train, last batch".
 */
#ifndef BERTH_TRAINING_H
#define BERTH_TRAINING_H

#include "berth/compile.h"
#include "berth/dataset.h"
#include "berth/state.h"

BERTH_BEGIN_DECLARATIONS

/** Losses and metrics, under Keras's names. */
typedef struct berth_scores {
    size_t count; /**< The length of each list. */
    /** "loss"; with several outputs, each one's loss; the metrics; then "val_loss" and so on. */
    const char *const *names;
    const double *values;         /**< The value of each. */
    const bool *higher_is_better; /**< Which way each should go. */
} berth_scores;

/** The place of the score with that name, or -1. */
BERTH_API int64_t berth_scores_find(const berth_scores *scores, const char *name);

/** The value of the score with that name, or NaN. */
BERTH_API double berth_scores_value(const berth_scores *scores, const char *name);

/** A flag by which any thread, or a signal handler, can end a fit. */
typedef struct berth_cancellation berth_cancellation;

/** Makes a flag that is not set. It belongs to no context. */
BERTH_API berth_status berth_cancellation_create(berth_cancellation **cancellation);

/** Sets the flag for good. A fit that watches it returns BERTH_ERROR_CANCELLED between two steps,
 * in about a quarter of a second or one step. The model stays whole and can train on. */
BERTH_API void berth_cancellation_request(berth_cancellation *cancellation);

/** Releases the flag, once no fit watches it. */
BERTH_API void berth_cancellation_destroy(berth_cancellation *cancellation);

/** Settings for berth_model_fit(). berth/callbacks.h has the ways to watch and steer it. */
typedef struct berth_fit_options {
    size_t size;        /**< Set by berth_fit_defaults(). */
    int64_t epochs;     /**< Passes over the data; by default 1. */
    int64_t batch_size; /**< By default 32. */
    int64_t max_steps;  /**< Ends training after this many steps in all. 0 sets no limit. */
    bool shuffle;       /**< Whether each epoch has a new order; by default true. */
    /** Whether to stop before a step that would make a weight or a score NaN or infinite, with the
     * op that first does so named in the history's `stop_reason`. Validation is searched too, and a
     * NaN there ends the fit with its epoch. It slows training. */
    bool find_nan;
    /** Whether to go on from the model's bookmark, if it has one, even within an epoch. `epochs`
     * and `max_steps` then count what was done before it, and the data must be the same. */
    bool resume;
    berth_dataset *validation; /**< Evaluated after each epoch, or NULL. */
    /** Or the share of the samples to use for that. They are the last ones, as in Keras. If that
     * plainly slights a class, as it does in sorted data, they are the last of each class. */
    double validation_split;
    size_t class_count; /**< The length of `class_weights`. */
    /** A weight for the samples of each class, in training only; or NULL. It needs a model with
     * one output, and data without sample weights. An output of width 1 has two classes. */
    const double *class_weights;
    const berth_cancellation *cancellation; /**< May be NULL. */
    /** The most samples to take at once. A larger batch runs in parts, whose gradients are summed
     * for one update; BatchNormalization then sees each part alone, and so does a loss that is a
     * mean under a mask or over sample weights. 0 takes as many as fit in memory. */
    int64_t micro_batch_size;
} berth_fit_options;

/** berth_fit_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_fit_options_init(berth_fit_options *options, size_t size);

/** The default fit options. */
static inline berth_fit_options berth_fit_defaults(void) {
    berth_fit_options options;
    berth_fit_options_init(&options, sizeof options);
    return options;
}

/** What a call to berth_model_fit() did. */
typedef struct berth_history {
    size_t epoch_count;                /**< One that was cut short counts. */
    const berth_scores *const *epochs; /**< The scores of each. */
    size_t device_count;               /**< The length of `devices`. */
    const char *const *devices; /**< The model's main device, then any others that it used. */
    const char *reason;         /**< Why the first of them was used. */
    int64_t batch_size;         /**< No more than the number of samples. */
    int64_t steps;              /**< Those that this call took. */
    double startup_seconds;     /**< From the call to the end of the first step. */
    double step_seconds; /**< The mean of the other steps, without validation and callbacks. */
    /** Kernels launched. This and the next two are means over the training steps, without the first
     * upload. */
    double dispatches_per_step;
    double host_waits_per_step;     /**< Times that the host stopped for a device. */
    double transfer_bytes_per_step; /**< Bytes that were copied. */
    const char *stop_reason;        /**< Why a callback or `find_nan` ended it, or else NULL. */
    /** The number of `epochs[0]`, which is 1 unless the fit resumed another. */
    int64_t first_epoch;
    /** The most samples in a part of a full batch; `batch_size` if whole. */
    int64_t micro_batch_size;
    bool streamed;         /**< Whether the data came to the device a few batches at a time. */
    size_t recovery_count; /**< The length of `recoveries`. */
    const char *const *recoveries; /**< For each device that was lost, how the fit went on. */
    /** If a batch was shared, the samples of a full one that each of `devices` took, or of a
     * micro-batch; and otherwise NULL. With ranks they are this rank's. */
    const int64_t *shares;
    int64_t rank_count; /**< 1 for a process that trained alone. */
    /** The epoch whose weights early stopping gave back to the model, or 0. */
    int64_t restored_epoch;
    bool found_nan; /**< Whether it is a NaN or an infinity that `stop_reason` tells of. */
} berth_history;

/** Trains a compiled model. Shuffling, scaling and metrics run on the device, and many steps are
 * queued at once. `options` may be NULL. A further call goes on with a new epoch, unless it
 * resumes.
 *
 * On a GPU that "auto" chose, or on several devices, it keeps a recent copy of the weights on the
 * host. If a device is lost it runs the steps since then again on the others, warns, and goes on.
 * Callbacks see each step once, and weights that they wrote since the copy are not written again.
 */
BERTH_API berth_status berth_model_fit(berth_model *model, berth_dataset *data,
                                       const berth_fit_options *options);

/** The record of the latest fit, or NULL if there is none. The model owns it until the next. */
BERTH_API const berth_history *berth_model_history(const berth_model *model);

/** Scores a model that has a loss on a data set. The model owns the scores until it next gives that
 * thread any, or its losses or metrics change.
 */
BERTH_API berth_status berth_model_evaluate(berth_model *model, berth_dataset *data,
                                            int64_t batch_size, const berth_scores **scores);

/** Divides a data set at random, but the same way each time. `validation` gets `share` of the
 * samples, and of each class if the model's first output has classes. Neither part copies anything,
 * so destroy both before `data`. */
BERTH_API berth_status berth_model_hold_out(berth_model *model, berth_dataset *data, double share,
                                            berth_dataset **training, berth_dataset **validation);

/** What a classifier took the samples of each class for. It may gain fields. */
typedef struct berth_confusion {
    size_t class_count;      /**< The length of each list, and the side of `counts`. */
    const int64_t *counts;   /**< A row for each true class, with a column for each predicted. */
    const int64_t *support;  /**< The samples of each class. */
    const double *precision; /**< The share of those taken for it that are; NaN if none were. */
    const double *recall;    /**< The share of its samples that were found; NaN if it has none. */
} berth_confusion;

/** Predicts a data set and counts the outcomes; sample weights play no part. The status is
 * BERTH_ERROR_UNSUPPORTED unless the model has one output, which puts each sample in one of up to
 * 2,048 classes. The model owns the result until it next gives that thread one. */
BERTH_API berth_status berth_model_confusion(berth_model *model, berth_dataset *data,
                                             int64_t batch_size, const berth_confusion **confusion);

/** Gives a `Normalization` layer the mean and the variance of what reaches it when the model
 * predicts a data set, whose targets are ignored. So the input scale and the earlier layers count.
 * `layer` is a name or a path such as "base/normalization"; NULL stands for each such layer in
 * turn. A shared layer goes by its first call. After a failure the layer is as it was. */
BERTH_API berth_status berth_model_adapt(berth_model *model, const char *layer, berth_dataset *data,
                                         int64_t batch_size);

/** Takes one training step on the samples `x` and targets `y`. `scores` may be NULL, which saves
 * waiting for the step. The model owns the scores until it next gives that thread any, or its
 * losses or metrics change. */
BERTH_API berth_status berth_model_train_on_batch(berth_model *model, const berth_array *x,
                                                  const berth_array *y,
                                                  const berth_scores **scores);

/** The general form of berth_model_train_on_batch(). */
BERTH_API berth_status berth_model_train_on_samples(berth_model *model,
                                                    const berth_samples *samples,
                                                    const berth_scores **scores);

/** Writes the model's outputs for the samples `x`, `batch_size` at a time. `bytes` must be the
 * size of them all. The model need not be compiled. */
BERTH_API berth_status berth_model_predict(berth_model *model, const berth_array *x,
                                           int64_t batch_size, float *outputs, size_t bytes);

/** The shape of one sample at an output, for the `count` arrays of inputs that are to be predicted
 * from. Only their shapes are read. It is needed if the model has open sizes. */
BERTH_API berth_status berth_model_output_shape_for(berth_model *model, const berth_array *inputs,
                                                    size_t count, size_t output,
                                                    berth_shape *shape);

/** Room for all the predictions of one output. This struct never grows. */
typedef struct berth_predictions {
    float *values; /**< Where they go. */
    size_t bytes;  /**< The size of them all. */
} berth_predictions;

/** The general form of berth_model_predict(), with room for each output. Only the inputs of
 * `samples` are used. */
BERTH_API berth_status berth_model_predict_on_samples(berth_model *model,
                                                      const berth_samples *samples,
                                                      int64_t batch_size,
                                                      const berth_predictions *outputs,
                                                      size_t output_count);

BERTH_END_DECLARATIONS

#endif
