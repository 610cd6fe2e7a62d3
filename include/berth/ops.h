/** @file
 * The ops that a graph is built from. Every one runs on every backend.
 *
 * Each builder checks its shapes and returns the result, or NULL once the graph holds a mistake.
 * Tensors are float32 and ops are differentiable unless a comment says otherwise. A negative
 * axis counts from the end.
 *
 * Ops that work element by element fuse into one kernel, so write a formula from as many as it
 * takes.
 *
 * Truth is a number, as in C. An op that says whether something holds gives 1 or 0 in the type of
 * its operands, and has a gradient of zero; one that tests takes all but 0 as true. Integers wrap
 * around.
 */
#ifndef BERTH_OPS_H
#define BERTH_OPS_H

#include "berth/graph.h"

BERTH_BEGIN_DECLARATIONS

/** A tensor whose elements all equal `value`. */
BERTH_API berth_tensor *berth_op_fill(berth_graph *graph, berth_shape shape, double value);

/** The same in float32 or in int32, which must be able to hold the value. */
BERTH_API berth_tensor *berth_op_constant(berth_graph *graph, berth_dtype dtype, berth_shape shape,
                                          double value);

/** A view of `x`, of any type, through which no gradient passes. */
BERTH_API berth_tensor *berth_op_stop_gradient(berth_graph *graph, berth_tensor *x);

/** The same elements, of any type, under another shape. Nothing is copied, so a view of a variable
 * stands for the variable, and sees its later updates. */
BERTH_API berth_tensor *berth_op_reshape(berth_graph *graph, berth_tensor *x, berth_shape shape);

/** Converts `x`, of any type, to float32 and multiplies it by `scale`; or converts it to int32,
 * rounding toward zero, when `scale` must be 1. */
BERTH_API berth_tensor *berth_op_cast(berth_graph *graph, berth_tensor *x, berth_dtype dtype,
                                      double scale);

/** The rows of `table` that the int32 vector `indices` lists, converted as berth_op_cast() does.
 * An index out of range is refused if it is written as an input, and otherwise gives zeros.
 * The gradient of a row that is listed several times is the sum of its parts. */
BERTH_API berth_tensor *berth_op_gather(berth_graph *graph, berth_tensor *table,
                                        berth_tensor *indices, berth_dtype dtype, double scale);

/** `x`, of float32 or int32, repeated to fill `shape`, as NumPy broadcasts. */
BERTH_API berth_tensor *berth_op_broadcast_to(berth_graph *graph, berth_tensor *x,
                                              berth_shape shape);

/** Reorders the axes: axis i of the result is axis `axes[i]` of `x`. `count` is the rank.
 * This op and all down to berth_op_top_k() take int32 values as well as float32. */
BERTH_API berth_tensor *berth_op_permute(berth_graph *graph, berth_tensor *x, const int *axes,
                                         size_t count);

/** Adds `before` and `after` zeros to the two ends of an axis. A negative number cuts instead. */
BERTH_API berth_tensor *berth_op_pad(berth_graph *graph, berth_tensor *x, int axis, int64_t before,
                                     int64_t after);

/** The same for the height and the width of images, in one pass: top, bottom, left and right. */
BERTH_API berth_tensor *berth_op_pad2d(berth_graph *graph, berth_tensor *x, const int64_t edges[4]);

/** `x` with one axis in reverse order. */
BERTH_API berth_tensor *berth_op_reverse(berth_graph *graph, berth_tensor *x, int axis);

/** Joins one or more tensors along an axis. Their other axes must agree. */
BERTH_API berth_tensor *berth_op_concatenate(berth_graph *graph, berth_tensor *const *parts,
                                             size_t count, int axis);

/** Python's `x[start:stop:step, ...]` on the first `count` axes. A negative start or stop counts
 * from the end, and one beyond the axis is held to it, so INT64_MIN and INT64_MAX leave an end
 * open. A list that is NULL leaves all of its kind open. An empty slice is refused. */
BERTH_API berth_tensor *berth_op_slice(berth_graph *graph, berth_tensor *x, const int64_t *starts,
                                       const int64_t *stops, const int64_t *steps, size_t count);

/** A copy of `x` with `update` in place of that slice, to whose shape it is broadcast. */
BERTH_API berth_tensor *berth_op_slice_update(berth_graph *graph, berth_tensor *x,
                                              berth_tensor *update, const int64_t *starts,
                                              const int64_t *stops, const int64_t *steps,
                                              size_t count);

/** NumPy's `take`: the axes of the int32 `indices` replace one axis of `x`. Here and in the next
 * two ops, a negative index counts from the end, and one out of range gives 0 or is passed over. */
BERTH_API berth_tensor *berth_op_take(berth_graph *graph, berth_tensor *x, berth_tensor *indices,
                                      int axis);

/** NumPy's `take_along_axis`: each line of `x` along the axis has its own line of `indices`. The
 * two have the same rank, and their other axes broadcast. */
BERTH_API berth_tensor *berth_op_take_along_axis(berth_graph *graph, berth_tensor *x,
                                                 berth_tensor *indices, int axis);

/** What an element becomes when updates are scattered to it. */
typedef enum berth_scatter_mode {
    BERTH_SCATTER_ADD = 0,    /**< Itself plus all of them, added in the same order on every run. */
    BERTH_SCATTER_REPLACE = 1 /**< The last of them. */
} berth_scatter_mode;

/** A copy of `x` with `updates` sent to where berth_op_take_along_axis() would read, as in NumPy's
 * `put_along_axis`. The indices and the updates are broadcast along the other axes of `x`. */
BERTH_API berth_tensor *berth_op_scatter(berth_graph *graph, berth_tensor *x, berth_tensor *indices,
                                         berth_tensor *updates, int axis, berth_scatter_mode mode);

/** `x` sorted along an axis. Equal elements keep their order either way, and a NaN counts as larger
 * than any number. */
BERTH_API berth_tensor *berth_op_sort(berth_graph *graph, berth_tensor *x, int axis,
                                      bool descending);

/** The int32 places along the axis from which berth_op_sort() takes its result. */
BERTH_API berth_tensor *berth_op_argsort(berth_graph *graph, berth_tensor *x, int axis,
                                         bool descending);

/** The first `k` of a descending sort along the last axis, and their int32 places. */
BERTH_API berth_status berth_op_top_k(berth_graph *graph, berth_tensor *x, int64_t k,
                                      berth_tensor **values, berth_tensor **places);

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
/** x * x, of float32 or int32. */
BERTH_API berth_tensor *berth_op_square(berth_graph *graph, berth_tensor *x);
/** The absolute value, of float32 or int32. */
BERTH_API berth_tensor *berth_op_abs(berth_graph *graph, berth_tensor *x);
/** scale * x + offset. */
BERTH_API berth_tensor *berth_op_affine(berth_graph *graph, berth_tensor *x, double scale,
                                        double offset);
/** x held between `low` and `high`. */
BERTH_API berth_tensor *berth_op_clip(berth_graph *graph, berth_tensor *x, double low, double high);
/** x held between 0 and 6. Unlike a clip's, its gradient is 0 at both bounds. */
BERTH_API berth_tensor *berth_op_relu6(berth_graph *graph, berth_tensor *x);
/** x where it is positive, and otherwise slope * x. */
BERTH_API berth_tensor *berth_op_leaky_relu(berth_graph *graph, berth_tensor *x, double slope);
/** x where it is positive, and otherwise alpha * (exp(x) - 1). */
BERTH_API berth_tensor *berth_op_elu(berth_graph *graph, berth_tensor *x, double alpha);
/** The scaled ELU of self-normalizing networks. */
BERTH_API berth_tensor *berth_op_selu(berth_graph *graph, berth_tensor *x);
/** x times the normal distribution function of x: the exact form, not the one with tanh. */
BERTH_API berth_tensor *berth_op_gelu(berth_graph *graph, berth_tensor *x);
/** x * sigmoid(x). */
BERTH_API berth_tensor *berth_op_silu(berth_graph *graph, berth_tensor *x);
/** log(1 + exp(x)), accurate for any x. */
BERTH_API berth_tensor *berth_op_softplus(berth_graph *graph, berth_tensor *x);
/** x / 6 + 1 / 2, held between 0 and 1. */
BERTH_API berth_tensor *berth_op_hard_sigmoid(berth_graph *graph, berth_tensor *x);
/** x * hard_sigmoid(x). */
BERTH_API berth_tensor *berth_op_hard_silu(berth_graph *graph, berth_tensor *x);
/** -x, of float32 or int32. */
BERTH_API berth_tensor *berth_op_negative(berth_graph *graph, berth_tensor *x);
/** 1 / x. */
BERTH_API berth_tensor *berth_op_reciprocal(berth_graph *graph, berth_tensor *x);
/** 1 / sqrt(x). */
BERTH_API berth_tensor *berth_op_rsqrt(berth_graph *graph, berth_tensor *x);
/** -1, 0 or 1, of float32 or int32. The gradient of this op and of the next four is zero. */
BERTH_API berth_tensor *berth_op_sign(berth_graph *graph, berth_tensor *x);
/** The largest whole number that is not above x. */
BERTH_API berth_tensor *berth_op_floor(berth_graph *graph, berth_tensor *x);
/** The smallest whole number that is not below x. */
BERTH_API berth_tensor *berth_op_ceil(berth_graph *graph, berth_tensor *x);
/** The nearest whole number. Halves go to the even side. */
BERTH_API berth_tensor *berth_op_round(berth_graph *graph, berth_tensor *x);
/** x without its fraction. */
BERTH_API berth_tensor *berth_op_trunc(berth_graph *graph, berth_tensor *x);
/** exp(x) - 1, accurate near 0. */
BERTH_API berth_tensor *berth_op_expm1(berth_graph *graph, berth_tensor *x);
/** log(1 + x), accurate near 0. */
BERTH_API berth_tensor *berth_op_log1p(berth_graph *graph, berth_tensor *x);
/** The sine of x, in radians. */
BERTH_API berth_tensor *berth_op_sin(berth_graph *graph, berth_tensor *x);
/** The cosine. */
BERTH_API berth_tensor *berth_op_cos(berth_graph *graph, berth_tensor *x);
/** The tangent. */
BERTH_API berth_tensor *berth_op_tan(berth_graph *graph, berth_tensor *x);
/** The inverse sine. */
BERTH_API berth_tensor *berth_op_asin(berth_graph *graph, berth_tensor *x);
/** The inverse cosine. */
BERTH_API berth_tensor *berth_op_acos(berth_graph *graph, berth_tensor *x);
/** The inverse tangent. */
BERTH_API berth_tensor *berth_op_atan(berth_graph *graph, berth_tensor *x);
/** The hyperbolic sine. */
BERTH_API berth_tensor *berth_op_sinh(berth_graph *graph, berth_tensor *x);
/** The hyperbolic cosine. */
BERTH_API berth_tensor *berth_op_cosh(berth_graph *graph, berth_tensor *x);
/** The inverse hyperbolic sine. */
BERTH_API berth_tensor *berth_op_asinh(berth_graph *graph, berth_tensor *x);
/** The inverse hyperbolic cosine. */
BERTH_API berth_tensor *berth_op_acosh(berth_graph *graph, berth_tensor *x);
/** The inverse hyperbolic tangent. */
BERTH_API berth_tensor *berth_op_atanh(berth_graph *graph, berth_tensor *x);
/** The error function. */
BERTH_API berth_tensor *berth_op_erf(berth_graph *graph, berth_tensor *x);
/** 1 - erf(x), accurate where that is small. */
BERTH_API berth_tensor *berth_op_erfc(berth_graph *graph, berth_tensor *x);
/** Whether x is NaN. */
BERTH_API berth_tensor *berth_op_is_nan(berth_graph *graph, berth_tensor *x);
/** Whether x is neither NaN nor infinite. */
BERTH_API berth_tensor *berth_op_is_finite(berth_graph *graph, berth_tensor *x);
/** Whether x, of float32 or int32, is 0. */
BERTH_API berth_tensor *berth_op_logical_not(berth_graph *graph, berth_tensor *x);

/** a + b. This op and those down to berth_op_select() broadcast as NumPy does, and take two float32
 * or two int32 tensors unless they say otherwise. */
BERTH_API berth_tensor *berth_op_add(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** a - b. */
BERTH_API berth_tensor *berth_op_subtract(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** a * b, element by element. */
BERTH_API berth_tensor *berth_op_multiply(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** a / b. It takes only float32. */
BERTH_API berth_tensor *berth_op_divide(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** Whether a > b. */
BERTH_API berth_tensor *berth_op_greater(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** Whether a >= b. */
BERTH_API berth_tensor *berth_op_greater_equal(berth_graph *graph, berth_tensor *a,
                                               berth_tensor *b);
/** Whether a < b. */
BERTH_API berth_tensor *berth_op_less(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** Whether a <= b. */
BERTH_API berth_tensor *berth_op_less_equal(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** Whether a equals b. */
BERTH_API berth_tensor *berth_op_equal(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** Whether a differs from b, as a NaN does from everything. */
BERTH_API berth_tensor *berth_op_not_equal(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** Whether both are true. */
BERTH_API berth_tensor *berth_op_logical_and(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** Whether either is true. */
BERTH_API berth_tensor *berth_op_logical_or(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** Whether just one is true. */
BERTH_API berth_tensor *berth_op_logical_xor(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** The smaller, or NaN if either is. On a tie each gets half of the gradient. */
BERTH_API berth_tensor *berth_op_minimum(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** The larger, in the same way. */
BERTH_API berth_tensor *berth_op_maximum(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** a to the power of b. For int32, a negative power is 0 unless a is 1 or -1. */
BERTH_API berth_tensor *berth_op_power(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** a / b, rounded down. Its gradient is zero. For int32, dividing by 0 gives 0. */
BERTH_API berth_tensor *berth_op_floor_divide(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** What that leaves over, which has the sign of b. For int32, a divisor of 0 gives 0. */
BERTH_API berth_tensor *berth_op_modulo(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** The angle of the point (b, a), from -pi to pi. It takes only float32. */
BERTH_API berth_tensor *berth_op_atan2(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** The bits that both have. This op and the next four take only int32. */
BERTH_API berth_tensor *berth_op_bitwise_and(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** The bits that either has. */
BERTH_API berth_tensor *berth_op_bitwise_or(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** The bits that just one has. */
BERTH_API berth_tensor *berth_op_bitwise_xor(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** a shifted left by b bits. A count outside 0 to 31 gives 0. */
BERTH_API berth_tensor *berth_op_left_shift(berth_graph *graph, berth_tensor *a, berth_tensor *b);
/** a shifted right, keeping its sign. A count outside 0 to 31 gives 0 or -1. */
BERTH_API berth_tensor *berth_op_right_shift(berth_graph *graph, berth_tensor *a, berth_tensor *b);

/** `a` where `condition` is true, and otherwise `b`. All three are broadcast. The condition is
 * float32 or int32 whatever the others are, and its gradient is zero. The side that is not
 * chosen gets a gradient of 0, which an infinite derivative turns into NaN: so take the root or the
 * logarithm of a value that has been made safe, not of one that is then left out. */
BERTH_API berth_tensor *berth_op_select(berth_graph *graph, berth_tensor *condition,
                                        berth_tensor *a, berth_tensor *b);

/** What berth_op_reduce() makes of some elements. A NaN is true, and is both the largest and the
 * least. Integers wrap. */
typedef enum berth_reduction {
    BERTH_REDUCE_SUM = 0,
    BERTH_REDUCE_MEAN = 1, /**< It is float32 for integers too. */
    BERTH_REDUCE_MAX = 2,  /**< Elements that tie share the gradient, here and for the least. */
    BERTH_REDUCE_MIN = 3,
    BERTH_REDUCE_PRODUCT = 4,
    BERTH_REDUCE_ANY = 5,    /**< 1 if any is not 0, and otherwise 0. */
    BERTH_REDUCE_ALL = 6,    /**< 1 if none is 0, and otherwise 0. */
    BERTH_REDUCE_ARGMAX = 7, /**< The int32 place of the first largest, counted over those axes. */
    BERTH_REDUCE_ARGMIN = 8  /**< The same for the first least. */
} berth_reduction;

/** Reduces `x`, of float32 or int32, over `count` axes in any order. They are dropped, or with
 * `keep_axes` get a size of 1. With no axes, each element is reduced by itself. */
BERTH_API berth_tensor *berth_op_reduce(berth_graph *graph, berth_tensor *x,
                                        berth_reduction reduction, const int *axes, size_t count,
                                        bool keep_axes);

/** The sum over the axes from `first_axis` to `last_axis`, which are dropped. 0 and -1 sum all. */
BERTH_API berth_tensor *berth_op_sum(berth_graph *graph, berth_tensor *x, int first_axis,
                                     int last_axis);
/** The mean over the axes from `first_axis` to `last_axis`, which are dropped. */
BERTH_API berth_tensor *berth_op_mean(berth_graph *graph, berth_tensor *x, int first_axis,
                                      int last_axis);
/** The largest over those axes, which are dropped. Elements that tie share the gradient. */
BERTH_API berth_tensor *berth_op_max(berth_graph *graph, berth_tensor *x, int first_axis,
                                     int last_axis);

/** The running sums along an axis of float32 or int32. With `exclusive` each leaves out its own
 * element, and with `reverse` they run from the end. */
BERTH_API berth_tensor *berth_op_cumsum(berth_graph *graph, berth_tensor *x, int axis,
                                        bool exclusive, bool reverse);
/** The same for products. Their gradient loses the terms in which a product has underflowed. */
BERTH_API berth_tensor *berth_op_cumprod(berth_graph *graph, berth_tensor *x, int axis,
                                         bool exclusive, bool reverse);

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

/** NumPy's matmul: the products of the matrices in the last two axes, with the axes before them
 * broadcast. A vector is one row on the left and one column on the right, whatever `transpose`
 * says, and that axis is dropped from the result. */
BERTH_API berth_tensor *berth_op_batched_matmul(berth_graph *graph, berth_tensor *a,
                                                berth_tensor *b, berth_transpose transpose);

/** NumPy's einsum of 1 to 32 operands, such as "...ij,jk->...ik". They are all float32 or all
 * int32. It becomes sums and matrix products, two factors at a time. */
BERTH_API berth_tensor *berth_op_einsum(berth_graph *graph, const char *equation,
                                        berth_tensor *const *operands, size_t count);

/** What a window does at the edge of an image. */
typedef enum berth_padding {
    BERTH_PADDING_VALID = 0, /**< It stays inside. */
    BERTH_PADDING_SAME = 1,  /**< The output is the input over the stride; an odd cell goes last. */
    BERTH_PADDING_CAUSAL = 2 /**< A convolution's window ends at its own cell. */
} berth_padding;

/** How a window moves over an image. Each pair is vertical, then horizontal. */
typedef struct berth_window_options {
    size_t size;           /**< Set by berth_window_defaults(). */
    berth_padding padding; /**< By default BERTH_PADDING_VALID. */
    int64_t strides[2];    /**< 0 means 1 for a convolution, and the window's size for pooling. */
    int64_t dilation[2]; /**< The spacing of a kernel's elements; by default 1, as pooling needs. */
} berth_window_options;

/** berth_window_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_window_options_init(berth_window_options *options, size_t size);

/** The default window options. */
static inline berth_window_options berth_window_defaults(void) {
    berth_window_options options;
    berth_window_options_init(&options, sizeof options);
    return options;
}

/** Convolves images with a kernel of height x width x channels x filters, unflipped as in Keras.
 * A kernel with an nth of the images' channels makes n groups, each with an nth of the filters;
 * with one channel the convolution is depthwise. `bias` and `options` may be NULL. */
BERTH_API berth_tensor *berth_op_conv2d(berth_graph *graph, berth_tensor *x, berth_tensor *kernel,
                                        berth_tensor *bias, const berth_window_options *options);

/** The transpose of the convolution that, with this kernel and these options, would turn images of
 * `height` x `width` into the shape of `x`. So the kernel is height x width x the result's channels
 * x the channels of `x`. `options` may be NULL. */
BERTH_API berth_tensor *berth_op_conv2d_transpose(berth_graph *graph, berth_tensor *x,
                                                  berth_tensor *kernel, int64_t height,
                                                  int64_t width,
                                                  const berth_window_options *options);

/** The largest value in each window. On a tie the gradient goes to the first. `options` may be
 * NULL. */
BERTH_API berth_tensor *berth_op_max_pool2d(berth_graph *graph, berth_tensor *x, int64_t height,
                                            int64_t width, const berth_window_options *options);

/** The mean of each window. Padding is left out of the count. `options` may be NULL. */
BERTH_API berth_tensor *berth_op_average_pool2d(berth_graph *graph, berth_tensor *x, int64_t height,
                                                int64_t width, const berth_window_options *options);

/** How a value between two pixels is found. */
typedef enum berth_interpolation {
    BERTH_INTERPOLATION_NEAREST = 0,
    BERTH_INTERPOLATION_BILINEAR = 1
} berth_interpolation;

/** Enlarges images by whole factors. Pixels have their centres at halves, as in Keras. */
BERTH_API berth_tensor *berth_op_upsample2d(berth_graph *graph, berth_tensor *x, int64_t vertical,
                                            int64_t horizontal, berth_interpolation interpolation);

/** What lies beyond the edge of an image `a b c d`. */
typedef enum berth_fill_mode {
    BERTH_FILL_REFLECT = 0, /**< `d c b a | a b c d | d c b a` */
    BERTH_FILL_WRAP = 1,    /**< `a b c d | a b c d | a b c d` */
    BERTH_FILL_NEAREST = 2, /**< `a a a a | a b c d | d d d d` */
    BERTH_FILL_CONSTANT = 3 /**< A given value. */
} berth_fill_mode;

/** Moves each image down and to the right by its row of `offsets`, which is batch x 2 and counts
 * pixels. The offsets have no gradient. */
BERTH_API berth_tensor *berth_op_translate2d(berth_graph *graph, berth_tensor *x,
                                             berth_tensor *offsets,
                                             berth_interpolation interpolation,
                                             berth_fill_mode fill_mode, double fill_value);

/** Samples each image at its `coordinates`, which are batch x height x width x 2 and give the
 * result's size; with a batch of 1 they serve every image. Each pair is a row and then a column,
 * and pixels have their centres at whole numbers. Pixels beyond the edges are filled in before they
 * are interpolated, as in Keras's `map_coordinates`. Nearest rounds halves away from 0, and gives
 * the coordinates no gradient. A coordinate that is NaN gives NaN. */
BERTH_API berth_tensor *berth_op_warp2d(berth_graph *graph, berth_tensor *x,
                                        berth_tensor *coordinates,
                                        berth_interpolation interpolation,
                                        berth_fill_mode fill_mode, double fill_value);

/** The coordinates by which berth_op_warp2d() does Keras's `affine_transform`, for results of
 * `height` x `width`. Each row of `transforms` is `a0 a1 a2 b0 b1 b2 c0 c1`: the pixel in column x
 * and row y comes from column (a0 x + a1 y + a2) / k and row (b0 x + b1 y + b2) / k, where
 * k = c0 x + c1 y + 1. */
BERTH_API berth_tensor *berth_op_transform_grid(berth_graph *graph, berth_tensor *transforms,
                                                int64_t height, int64_t width);

/** The mean and the biased variance of `x` over every axis but the last. */
BERTH_API berth_status berth_op_moments(berth_graph *graph, berth_tensor *x, berth_tensor **mean,
                                        berth_tensor **variance);

/** (x - mean) / sqrt(variance + epsilon) * gamma + beta, with vectors over the last axis.
 * Given the moments of `x` itself, it is batch normalization as done in training. */
BERTH_API berth_tensor *berth_op_batch_norm(berth_graph *graph, berth_tensor *x, berth_tensor *mean,
                                            berth_tensor *variance, berth_tensor *gamma,
                                            berth_tensor *beta, double epsilon);

/** (x - mean) / sqrt(variance + epsilon) * gamma + beta, with the mean and the biased variance of
 * each row along the last axis. `gamma` and `beta` are vectors over that axis, or NULL. */
BERTH_API berth_tensor *berth_op_layer_norm(berth_graph *graph, berth_tensor *x,
                                            berth_tensor *gamma, berth_tensor *beta,
                                            double epsilon);

/** x / sqrt(mean(x * x) + epsilon) * gamma, in the same way. */
BERTH_API berth_tensor *berth_op_rms_norm(berth_graph *graph, berth_tensor *x, berth_tensor *gamma,
                                          double epsilon);

/** What a step of a recurrence computes, as Keras's cells do, and its gates in their order. */
typedef enum berth_cell {
    BERTH_CELL_SIMPLE = 0,          /**< One gate. */
    BERTH_CELL_LSTM = 1,            /**< Input, forget, candidate and output. */
    BERTH_CELL_GRU = 2,             /**< Update, reset and candidate, with `reset_after`. */
    BERTH_CELL_GRU_RESET_BEFORE = 3 /**< The same without `reset_after`. */
} berth_cell;

/** An activation of a cell. `apply` adds ops that give a result in the shape of `x`, which is
 * batch x units, and update nothing. It is called, perhaps many times, before berth_op_recurrent()
 * returns. If it adds up to 16 constants and elementwise ops on floats, the whole sequence is one
 * op. Anything else, such as a softmax or a weight, unrolls the cell into ops for each step. */
typedef struct berth_cell_activation {
    berth_tensor *(*apply)(berth_graph *graph, berth_tensor *x, void *user); /**< Or NULL. */
    void *user; /**< Passed to `apply`. */
} berth_cell_activation;

/** The options of berth_op_recurrent(). Each tensor may be NULL, as it is by default. */
typedef struct berth_recurrent_options {
    size_t size;                                /**< Set by berth_recurrent_defaults(). */
    berth_cell cell;                            /**< By default BERTH_CELL_LSTM. */
    berth_cell_activation activation;           /**< Of the candidate; by default tanh. */
    berth_cell_activation recurrent_activation; /**< Of the other gates; by default the sigmoid. */
    berth_tensor *bias; /**< BERTH_CELL_GRU's recurrent bias, a vector of 3 * units. */
    /** The output before the first step and, for an LSTM, its carry: batch x units, or zeros. */
    berth_tensor *initial_states[2];
    /** Batch x steps, of any type. Where it is 0 the states stay as they are, and the output is
     * the previous step's, or zeros if every step so far was masked. */
    berth_tensor *mask;
    bool zero_output_for_mask; /**< Whether a masked step's output is always zeros. */
    bool go_backwards;         /**< Whether it runs from the last step to the first. */
    bool keep_time_order;      /**< Whether outputs then lie as their inputs do, and not as made. */
    /** Batch x (gates * units), without a gradient. At every step, each gate multiplies the
     * state by its own part of this before the product with the kernel. */
    berth_tensor *dropout;
} berth_recurrent_options;

/** berth_recurrent_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_recurrent_options_init(berth_recurrent_options *options, size_t size);

/** The default options of a recurrence. */
static inline berth_recurrent_options berth_recurrent_defaults(void) {
    berth_recurrent_options options;
    berth_recurrent_options_init(&options, sizeof options);
    return options;
}

/** Runs a cell over whole sequences. `x` is batch x steps x (gates * units): the inputs times their
 * kernel, plus their bias. `kernel` is the recurrent one, of units x (gates * units).
 *
 * It sets `sequence` to the outputs, of batch x steps x units; `last_output` to that of the step
 * that runs last; and `states` to the final ones, of which only an LSTM has a second. Any of those
 * three may be NULL, and so may `options`. */
BERTH_API berth_status berth_op_recurrent(berth_graph *graph, berth_tensor *x, berth_tensor *kernel,
                                          const berth_recurrent_options *options,
                                          berth_tensor **sequence, berth_tensor **last_output,
                                          berth_tensor *states[2]);

/** softmax(query key' * scale + bias) value, for each head, as Keras's `dot_product_attention`.
 * Each of the three is batch x steps x heads x size. The key and the value may have an nth of the
 * query's heads, each of which then serves n neighbours. `bias` and `mask` are NULL, or broadcast
 * to batch x heads x queries x keys. A query attends to the keys where the mask, of any type, is
 * not 0, and with `causal` only to those up to its own step. One that is left no key weighs all
 * alike. */
BERTH_API berth_tensor *berth_op_attention(berth_graph *graph, berth_tensor *query,
                                           berth_tensor *key, berth_tensor *value,
                                           berth_tensor *bias, berth_tensor *mask, double scale,
                                           bool causal);

/** The softmax over the last axis. */
BERTH_API berth_tensor *berth_op_softmax(berth_graph *graph, berth_tensor *x);

/** The logarithm of the softmax over the last axis, accurate where the softmax would be 0. */
BERTH_API berth_tensor *berth_op_log_softmax(berth_graph *graph, berth_tensor *x);

/** The place of the first largest along the last axis, which is dropped, as int32. */
BERTH_API berth_tensor *berth_op_argmax(berth_graph *graph, berth_tensor *x);

/** The cross-entropy of softmax(logits) and int32 `labels`, which lack the last axis, as does the
 * result. A label out of range is refused if it is written as an input, and otherwise gives NaN. */
BERTH_API berth_tensor *berth_op_softmax_cross_entropy(berth_graph *graph, berth_tensor *logits,
                                                       berth_tensor *labels);

/** 1 where the first largest of `scores` along the last axis is at the int32 label, and
 * otherwise 0. It has no gradient. */
BERTH_API berth_tensor *berth_op_label_match(berth_graph *graph, berth_tensor *scores,
                                             berth_tensor *labels);

/** 1 where the score at the int32 label is finite and fewer than `k` of the scores along the last
 * axis are above it, and otherwise 0. It has no gradient. */
BERTH_API berth_tensor *berth_op_label_in_top(berth_graph *graph, berth_tensor *scores,
                                              berth_tensor *labels, int32_t k);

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

/** Numbers spread evenly between `low` and `high`, which depend on what a dropout mask does. */
BERTH_API berth_tensor *berth_op_random_uniform(berth_graph *graph, berth_shape shape,
                                                berth_tensor *counter, double low, double high,
                                                uint64_t seed);

/** The same from a normal distribution. */
BERTH_API berth_tensor *berth_op_random_normal(berth_graph *graph, berth_shape shape,
                                               berth_tensor *counter, double mean, double deviation,
                                               uint64_t seed);

/** Updates a variable: variable = keep * variable + take * value. A `keep` of 0 assigns, and
 * with a `take` of 1 it also serves for int32. */
BERTH_API berth_status berth_op_blend(berth_graph *graph, berth_tensor *variable,
                                      berth_tensor *value, double keep, double take);

BERTH_END_DECLARATIONS

#endif
