/** @file
 * The ops that a graph is built from. Every one runs on every backend.
 *
 * Each builder checks its shapes and returns the result, or NULL once the graph holds a mistake.
 * Tensors are float32 and ops are differentiable unless a comment says otherwise. A negative
 * axis counts from the end.
 */
#ifndef BERTH_OPS_H
#define BERTH_OPS_H

#include "berth/graph.h"

BERTH_BEGIN_DECLARATIONS

/** A tensor whose elements all equal `value`. */
BERTH_API berth_tensor *berth_op_fill(berth_graph *graph, berth_shape shape, double value);

/** The same elements, of any type, under another shape. Nothing is copied, so a view of a variable
 * stands for the variable, and sees its later updates. */
BERTH_API berth_tensor *berth_op_reshape(berth_graph *graph, berth_tensor *x, berth_shape shape);

/** Converts `x`, of any type, to float32 and multiplies it by `scale`; or converts it to int32,
 * rounding toward zero, when `scale` must be 1. */
BERTH_API berth_tensor *berth_op_cast(berth_graph *graph, berth_tensor *x, berth_dtype dtype,
                                      double scale);

/** The rows of `table` that the int32 vector `indices` lists, converted as berth_op_cast() does.
 * An index out of range is refused if it is written as an input, and otherwise gives zeros.
 * It has no gradient. */
BERTH_API berth_tensor *berth_op_gather(berth_graph *graph, berth_tensor *table,
                                        berth_tensor *indices, berth_dtype dtype, double scale);

/** max(x, 0). */
BERTH_API berth_tensor *berth_op_relu(berth_graph *graph, berth_tensor *x);
/** 1 / (1 + exp(-x)). */
BERTH_API berth_tensor *berth_op_sigmoid(berth_graph *graph, berth_tensor *x);
/** The hyperbolic tangent. */
BERTH_API berth_tensor *berth_op_tanh(berth_graph *graph, berth_tensor *x);
/** e to the power of x. */
BERTH_API berth_tensor *berth_op_exp(berth_graph *graph, berth_tensor *x);
/** The natural logarithm. */
BERTH_API berth_tensor *berth_op_log(berth_graph *graph, berth_tensor *x);
/** The square root. */
BERTH_API berth_tensor *berth_op_sqrt(berth_graph *graph, berth_tensor *x);
/** x * x. */
BERTH_API berth_tensor *berth_op_square(berth_graph *graph, berth_tensor *x);
/** The absolute value. */
BERTH_API berth_tensor *berth_op_abs(berth_graph *graph, berth_tensor *x);
/** scale * x + offset. */
BERTH_API berth_tensor *berth_op_affine(berth_graph *graph, berth_tensor *x, double scale,
                                        double offset);
/** x held between `low` and `high`. */
BERTH_API berth_tensor *berth_op_clip(berth_graph *graph, berth_tensor *x, double low, double high);

/** a + b. This op and the next three broadcast as NumPy does. */
BERTH_API berth_tensor *berth_op_add(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** a - b. */
BERTH_API berth_tensor *berth_op_subtract(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** a * b, element by element. */
BERTH_API berth_tensor *berth_op_multiply(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** a / b. */
BERTH_API berth_tensor *berth_op_divide(berth_graph *graph, berth_tensor *a, berth_tensor *b);

/** The sum over the axes from `first_axis` to `last_axis`, which are dropped. 0 and -1 sum all. */
BERTH_API berth_tensor *berth_op_sum(berth_graph *graph, berth_tensor *x, int first_axis,
                                     int last_axis);
/** The mean over the axes from `first_axis` to `last_axis`, which are dropped. */
BERTH_API berth_tensor *berth_op_mean(berth_graph *graph, berth_tensor *x, int first_axis,
                                      int last_axis);

/** Which factors of a matrix product are transposed first. */
typedef enum berth_transpose {
    BERTH_TRANSPOSE_NONE = 0,
    BERTH_TRANSPOSE_A = 1,
    BERTH_TRANSPOSE_B = 2,
    BERTH_TRANSPOSE_BOTH = 3
} berth_transpose;

/** The product of two matrices. `bias` is NULL, or a vector that is added to every row. */
BERTH_API berth_tensor *berth_op_matmul(berth_graph *graph, berth_tensor *a, berth_tensor *b,
                                        berth_tensor *bias, berth_transpose transpose);

/** What a window does at the edge of an image. */
typedef enum berth_padding {
    BERTH_PADDING_VALID = 0, /**< It stays inside. */
    BERTH_PADDING_SAME = 1   /**< The output is the input over the stride; an odd cell goes last. */
} berth_padding;

/** How a window moves over an image. Each pair is vertical, then horizontal. */
typedef struct berth_window_options {
    size_t size;         /**< Set by berth_window_defaults(). */
    int64_t strides[2];  /**< 0 means 1 for a convolution, and the window's size for pooling. */
    int64_t dilation[2]; /**< The distance between a kernel's taps. Pooling needs 1. */
    int64_t padding;     /**< A berth_padding. */
} berth_window_options;

/** The default window options. */
static inline berth_window_options berth_window_defaults(void) {
    berth_window_options options = {
        sizeof(berth_window_options), {0, 0}, {1, 1}, BERTH_PADDING_VALID};
    return options;
}

/** Convolves images with a kernel of height x width x channels x filters, unflipped as in Keras.
 * `bias` and `options` may be NULL. */
BERTH_API berth_tensor *berth_op_conv2d(berth_graph *graph, berth_tensor *x, berth_tensor *kernel,
                                        berth_tensor *bias, const berth_window_options *options);

/** The largest value in each window. On a tie the gradient goes to the first. `options` may be
 * NULL. */
BERTH_API berth_tensor *berth_op_max_pool2d(berth_graph *graph, berth_tensor *x, int64_t height,
                                            int64_t width, const berth_window_options *options);

/** The mean and the biased variance of `x` over every axis but the last. */
BERTH_API berth_status berth_op_moments(berth_graph *graph, berth_tensor *x, berth_tensor **mean,
                                        berth_tensor **variance);

/** (x - mean) / sqrt(variance + epsilon) * gamma + beta, with vectors over the last axis.
 * Given the moments of `x` itself, it is batch normalization as done in training. */
BERTH_API berth_tensor *berth_op_batch_norm(berth_graph *graph, berth_tensor *x, berth_tensor *mean,
                                            berth_tensor *variance, berth_tensor *gamma,
                                            berth_tensor *beta, double epsilon);

/** The softmax over the last axis. */
BERTH_API berth_tensor *berth_op_softmax(berth_graph *graph, berth_tensor *x);

/** The cross-entropy of softmax(logits) and int32 `labels`, which lack the last axis, as does the
 * result. A label out of range is refused if it is written as an input, and otherwise gives NaN. */
BERTH_API berth_tensor *berth_op_softmax_cross_entropy(berth_graph *graph, berth_tensor *logits,
                                                       berth_tensor *labels);

/** 1 where the first largest of `scores` along the last axis is at the int32 label, and
 * otherwise 0. It has no gradient. */
BERTH_API berth_tensor *berth_op_label_match(berth_graph *graph, berth_tensor *scores,
                                             berth_tensor *labels);

/** Adds `amount` to a counter, which is a variable of two int32: a count and its laps. When the
 * count reaches `period` it returns to 0 and a lap is added. Counters let what changes from step
 * to step stay on the device. */
BERTH_API berth_status berth_op_advance(berth_graph *graph, berth_tensor *counter, int32_t amount,
                                        int32_t period);

/** The next `count` row numbers, as int32, of a data set of `rows` rows, starting at `counter`'s
 * count. With `shuffle` each lap has its own order, fixed by `seed`. It has no gradient. */
BERTH_API berth_tensor *berth_op_batch_indices(berth_graph *graph, berth_tensor *counter,
                                               int32_t count, int32_t rows, bool shuffle,
                                               uint64_t seed);

/** Zeroes each element with probability `rate` and scales the rest by 1 / (1 - rate). The mask
 * depends only on `seed`, `counter` and the element's place, so all devices agree on it. */
BERTH_API berth_tensor *berth_op_dropout(berth_graph *graph, berth_tensor *x, berth_tensor *counter,
                                         double rate, uint64_t seed);

/** Updates a variable: variable = keep * variable + take * value. A `keep` of 0 assigns. */
BERTH_API berth_status berth_op_blend(berth_graph *graph, berth_tensor *variable,
                                      berth_tensor *value, double keep, double take);

BERTH_END_DECLARATIONS

#endif
