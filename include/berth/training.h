/** @file
 * Running a model on data: fit, evaluate, predict and single training steps.
 *
 * A sample fits a model if their shapes agree apart from axes of size 1, or if one of them is a
 * vector of the other's elements: 28x28 fits 28x28x1 and 784. Arrays may be of any element type.
 * Class numbers and ids are checked before any work starts.
 *
 * In the ledger the programs are named "train", "evaluate", "predict" and "train_on_batch".
 * The short last batch of a data set has a program of its own, such as "train, last batch".
 */
#ifndef BERTH_TRAINING_H
#define BERTH_TRAINING_H

#include "berth/compile.h"

BERTH_BEGIN_DECLARATIONS

/** Samples and their targets. It is uploaded once to each device that uses it, in its own
 * element type, or streamed there a few batches at a time if it does not fit; the results are the
 * same. The CPU reads it where it is. */
typedef struct berth_dataset berth_dataset;

/** Makes a data set from two arrays whose first axis counts the samples. Their elements are
 * **borrowed**: keep them alive and unchanged until the data set is destroyed. The ledger calls
 * them `name` + "x" and `name` + "y"; `name` may be NULL. */
BERTH_API berth_status berth_dataset_create(berth_context *context, const char *name,
                                            const berth_array *x, const berth_array *y,
                                            berth_dataset **dataset);

/** The arrays of a model with several inputs or outputs, or with sample weights. */
typedef struct berth_samples {
    size_t size; /**< Set by berth_samples_defaults(). */
    size_t input_count;
    const berth_array *inputs; /**< In the order of the model's inputs. */
    size_t target_count;
    const berth_array *targets; /**< One for each output that has a loss or a metric. */
    /** None; one for all the targets; or one for each. A sample has one weight, or one for each
     * place of its output apart from the last axis. */
    size_t weight_count;
    const berth_array *weights;
} berth_samples;

/** No arrays. */
static inline berth_samples berth_samples_defaults(void) {
    berth_samples samples = {sizeof(berth_samples), 0, NULL, 0, NULL, 0, NULL};
    return samples;
}

/** The general form of berth_dataset_create(). The elements are **borrowed** in the same way. */
BERTH_API berth_status berth_dataset_create_from(berth_context *context, const char *name,
                                                 const berth_samples *samples,
                                                 berth_dataset **dataset);

/** One batch that a callback is to supply. */
typedef struct berth_batch_request {
    int64_t count;          /**< Its samples. */
    const int32_t *samples; /**< Their numbers, from 0. Berth does any shuffling. */
    /** Room for `count` samples of each of the layout's arrays, in its type and shape. */
    void *const *inputs;
    void *const *targets;
    void *const *weights;
    int64_t epoch; /**< In training, the epochs that the model began before this one; or else 0. */
    bool training;
} berth_batch_request;

/** Fills in a batch, on the thread that called Berth, while the device works on earlier ones. It
 * may be asked for a batch again, and a run repeats only if it then gives the same. It must not use
 * the model. Any status but BERTH_OK ends the work, so give the cause to berth_context_fail(). */
typedef berth_status (*berth_batch_callback)(void *user, const berth_batch_request *request);

/** Makes a data set whose samples a callback supplies. The arrays of `layout` give only types and
 * shapes, with the number of samples first; their `data` is ignored. */
BERTH_API berth_status berth_dataset_create_with_callback(berth_context *context, const char *name,
                                                          const berth_samples *layout,
                                                          berth_batch_callback read, void *user,
                                                          berth_dataset **dataset);

/** Releases the data set's copies on devices. */
BERTH_API void berth_dataset_destroy(berth_dataset *dataset);

/** Losses and metrics, under Keras's names. */
typedef struct berth_scores {
    size_t count;
    /** "loss"; with several outputs, each one's loss; the metrics; then "val_loss" and so on. */
    const char *const *names;
    const double *values;
    const bool *higher_is_better;
} berth_scores;

/** The place of the score with that name, or -1. */
BERTH_API int64_t berth_scores_find(const berth_scores *scores, const char *name);

/** A flag by which any thread, or a signal handler, can end a fit. */
typedef struct berth_cancellation berth_cancellation;

/** Makes a flag that is not set, or returns NULL if memory ran out. It belongs to no context. */
BERTH_API berth_cancellation *berth_cancellation_create(void);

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
     * and `max_steps` then count what was done before it. */
    bool resume;
    berth_dataset *validation; /**< Evaluated after each epoch, or NULL. */
    double validation_split;   /**< Or the share of the samples, from the end, to use for that. */
    /** A weight for the samples of each class, in training only; or NULL. It needs a model with
     * one output, and data without sample weights. An output of width 1 has two classes. */
    const double *class_weights;
    size_t class_count;
    const berth_cancellation *cancellation; /**< May be NULL. */
    /** The most samples to take at once. A larger batch runs in parts, whose gradients are summed
     * for one update; BatchNormalization then sees each part alone. 0 takes as many as fit in
     * memory. */
    int64_t micro_batch_size;
} berth_fit_options;

/** The default fit options. */
static inline berth_fit_options berth_fit_defaults(void) {
    berth_fit_options options = {
        sizeof(berth_fit_options), 1, 32, 0, true, false, false, NULL, 0, NULL, 0, NULL, 0};
    return options;
}

/** What a call to berth_model_fit() did. */
typedef struct berth_history {
    size_t epoch_count; /**< One that was cut short counts. */
    const berth_scores *const *epochs;
    size_t device_count;
    const char *const *devices; /**< The model's main device, then any others that it used. */
    const char *reason;         /**< Why the first of them was used. */
    int64_t batch_size;         /**< No more than the number of samples. */
    int64_t steps;
    double startup_seconds; /**< From the call to the end of the first step. */
    double step_seconds;    /**< The mean of the other steps, without validation and callbacks. */
    /** This and the next two are means over the training steps, without the first upload. */
    double dispatches_per_step;
    double host_waits_per_step;
    double transfer_bytes_per_step;
    const char *stop_reason; /**< Why a callback or `find_nan` ended it, or else NULL. */
    int64_t
        first_epoch; /**< The number of `epochs[0]`, which is 1 unless the fit resumed another. */
    int64_t
        micro_batch_size; /**< The most samples in a part of a full batch; `batch_size` if whole. */
    bool streamed;        /**< Whether the data came to the device a few batches at a time. */
    size_t recovery_count;
    const char *const *recoveries; /**< For each device that was lost, how the fit went on. */
    /** If a batch was shared, the samples of a full one that each of `devices` took, or of a
     * micro-batch; and otherwise NULL. With ranks they are this rank's. */
    const int64_t *shares;
    int64_t rank_count; /**< 1 for a process that trained alone. */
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

/** Scores a model that has a loss on a data set. The model owns the scores until it next gives any,
 * or its losses or metrics change.
 */
BERTH_API berth_status berth_model_evaluate(berth_model *model, berth_dataset *data,
                                            int64_t batch_size, const berth_scores **scores);

/** Takes one training step on the samples `x` and targets `y`. `scores` may be NULL, which saves
 * waiting for the step. The model owns the scores until it next gives any, or its losses or metrics
 * change. */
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

/** Room for all the predictions of one output. This struct never grows. */
typedef struct berth_predictions {
    float *values;
    size_t bytes;
} berth_predictions;

/** The same for a model with several inputs or outputs. */
BERTH_API berth_status berth_model_predict_many(berth_model *model, const berth_array *inputs,
                                                size_t input_count, int64_t batch_size,
                                                const berth_predictions *outputs,
                                                size_t output_count);

/** Where a model is in its random numbers. With the weights and the optimizer's state, this is all
 * that later training depends on. */
typedef struct berth_position {
    size_t size; /**< Set by berth_position_defaults(). */
    uint64_t seed;
    int64_t random_steps; /**< Steps in which a layer drew random numbers. */
    int64_t epochs;       /**< Epochs begun, each of which had its own order. */
} berth_position;

/** The position of a new model. */
static inline berth_position berth_position_defaults(void) {
    berth_position position = {sizeof(berth_position), 0, 0, 0};
    return position;
}

/** Fills in `position`, which came from berth_position_defaults(). */
BERTH_API berth_status berth_model_position(berth_model *model, berth_position *position);

/** Makes the model go on from `position`. */
BERTH_API berth_status berth_model_set_position(berth_model *model, const berth_position *position);

/** How far a model's latest fit has come, and what its bits depend on. A saved model keeps it. */
typedef struct berth_bookmark {
    size_t size;         /**< Set by berth_bookmark_defaults(). */
    int64_t epochs;      /**< Those that have ended. */
    int64_t epoch_steps; /**< Those done of the next. */
    int64_t samples;     /**< A fit that resumes must agree in these three. */
    int64_t batch_size;
    bool shuffle;
    /** It takes these two again unless it is given others, and warns if any of the four differs. */
    int64_t micro_batch_size;
    const char *device; /**< Several have their shares. It is NULL if "auto" split the model. */
    int64_t threads;    /**< On the CPU, or 0. */
    uint64_t kernels;   /**< A digest of the hardware and the kernel of each op. */
    size_t total_count;
    const float *totals; /**< The sums behind the scores of the unfinished epoch. */
} berth_bookmark;

/** A bookmark to fill in. */
static inline berth_bookmark berth_bookmark_defaults(void) {
    berth_bookmark bookmark = {sizeof(berth_bookmark), 0, 0, 0, 0, false, 0, NULL, 0, 0, 0, NULL};
    return bookmark;
}

/** The bookmark, which the model owns until it next trains. It is NULL before any fit, after one
 * that failed in the middle of its steps, and after training on a single batch. */
BERTH_API const berth_bookmark *berth_model_bookmark(const berth_model *model);

/** Gives the model a copy of `bookmark`, or none if that is NULL. */
BERTH_API berth_status berth_model_set_bookmark(berth_model *model, const berth_bookmark *bookmark);

/** What a model's data is called. A saved model keeps the names. Each is UTF-8. */
typedef struct berth_data_names {
    size_t size; /**< Set by berth_data_names_defaults(). */
    size_t input_count;
    const char *const *inputs; /**< The columns of a table that make up a sample, in order. */
    size_t target_count;
    const char *const *targets; /**< Those that make up its target. */
    size_t class_count;
    const char *const *classes; /**< By class number. */
} berth_data_names;

/** No names. */
static inline berth_data_names berth_data_names_defaults(void) {
    berth_data_names names = {sizeof(berth_data_names), 0, NULL, 0, NULL, 0, NULL};
    return names;
}

/** The names, which the model owns until they are set again; or NULL if it has none. */
BERTH_API const berth_data_names *berth_model_data_names(const berth_model *model);

/** Gives the model a copy of `names`, or none if that is NULL. */
BERTH_API berth_status berth_model_set_data_names(berth_model *model,
                                                  const berth_data_names *names);

BERTH_END_DECLARATIONS

#endif
