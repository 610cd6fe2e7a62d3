/** @file
 * Data sets: the application's arrays, or its callback, as a model is to see them.
 */
#ifndef BERTH_DATASET_H
#define BERTH_DATASET_H

#include "berth/tensor.h"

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
    size_t size;                /**< Set by berth_samples_defaults(). */
    size_t input_count;         /**< The length of `inputs`. */
    const berth_array *inputs;  /**< In the order of the model's inputs. */
    size_t target_count;        /**< The length of `targets`. */
    const berth_array *targets; /**< One for each output that has a loss or a metric. */
    size_t weight_count;        /**< 0; 1, for all the targets; or one for each. */
    /** A sample has one weight, or one for each place of its output apart from the last axis. */
    const berth_array *weights;
} berth_samples;

/** berth_samples_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_samples_init(berth_samples *samples, size_t size);

/** No arrays. */
static inline berth_samples berth_samples_defaults(void) {
    berth_samples samples;
    berth_samples_init(&samples, sizeof samples);
    return samples;
}

/** The general form of berth_dataset_create(). The elements are **borrowed** in the same way. */
BERTH_API berth_status berth_dataset_create_from_samples(berth_context *context, const char *name,
                                                         const berth_samples *samples,
                                                         berth_dataset **dataset);

/** One batch that a callback is to supply. */
typedef struct berth_batch_request {
    int64_t count;          /**< Its samples. */
    const int32_t *samples; /**< Their numbers, from 0. Berth does any shuffling. */
    /** Room for `count` samples of each of the layout's arrays, in its type and shape. */
    void *const *inputs;
    void *const *targets; /**< The same for the targets. */
    void *const *weights; /**< The same for the sample weights. */
    int64_t epoch; /**< In training, the epochs that the model began before this one; or else 0. */
    bool training; /**< Whether the batch is trained on, and not only scored. */
} berth_batch_request;

/** Fills in a batch, on the thread that called Berth, while the device works on earlier ones. It
 * may be asked for a batch again, and a run repeats only if it then gives the same. It must not use
 * the model. Any status but BERTH_OK ends the work, so give the cause to berth_context_fail(). */
typedef berth_status (*berth_batch_callback)(void *user, const berth_batch_request *request);

/** Makes a data set whose samples a callback supplies. The arrays of `layout` give only types and
 * shapes, with the number of samples first; their `data` is ignored. */
BERTH_API berth_status berth_dataset_create_from_callback(berth_context *context, const char *name,
                                                          const berth_samples *layout,
                                                          berth_batch_callback read, void *user,
                                                          berth_dataset **dataset);

/** The number of its samples. */
BERTH_API int64_t berth_dataset_size(const berth_dataset *dataset);

/** Has `release(user)` called when the data set is destroyed, after any that are added later, so
 * that it can own what it borrows. If this fails, the call is made at once. */
BERTH_API berth_status berth_dataset_add_release(berth_dataset *dataset,
                                                 void (*release)(void *user), void *user);

/** Releases the data set, with its copies on devices. */
BERTH_API void berth_dataset_destroy(berth_dataset *dataset);

BERTH_END_DECLARATIONS

#endif
