/* What an op computes, with the types of its operands: all that a backend sees of a graph. */
#ifndef BERTH_CORE_TYPES_OPERATION_H
#define BERTH_CORE_TYPES_OPERATION_H

#include "core/types/attributes.h"
#include "core/types/shape.h"

/* Every op, with its inputs and outputs. [x] is optional, and &x is a variable updated in place.
 * The list gives the enum, the names and the descriptors in core/ops/. */
#define OP_LIST(X) \
    X(RESHAPE, reshape)                     /* x -> a view of x; it never reaches a backend */ \
    X(FILL, fill)                           /* -> y */ \
    X(CAST, cast)                           /* x -> y */ \
    X(GATHER, gather)                       /* table, indices -> y */ \
    X(GATHER_GRAD, gather_grad)             /* dy, indices -> dtable */ \
    X(COPY, copy)                           /* x -> y: permuted, padded, cut or reversed */ \
    X(CONCATENATE, concatenate)             /* up to MAX_INPUTS parts -> y */ \
    X(UNARY, unary)                         /* x -> y */ \
    X(UNARY_GRAD, unary_grad)               /* x or y, as the function has it; dy -> dx */ \
    X(BINARY, binary)                       /* a, b -> y */ \
    X(REDUCE, reduce)                       /* x -> y */ \
    X(REDUCE_MAX, reduce_max)               /* x -> y */ \
    X(EXPAND, expand)                       /* x -> y, the gradient of a reduction */ \
    X(MATMUL, matmul)                       /* a, b, [bias] -> y */ \
    X(CONV, conv2d)                         /* x, kernel, [bias] -> y */ \
    X(CONV_INPUT_GRAD, conv2d_input_grad)   /* dy, kernel -> dx */ \
    X(CONV_KERNEL_GRAD, conv2d_kernel_grad) /* x, dy -> dkernel */ \
    X(MAX_POOL, max_pool)                   /* x -> y */ \
    X(MAX_POOL_GRAD, max_pool_grad)         /* x, dy -> dx */ \
    X(RESAMPLE, resample)                   /* x, [offsets] -> y */ \
    X(RESAMPLE_GRAD, resample_grad)         /* dy, [offsets] -> dx */ \
    X(MOMENTS, moments)                     /* x -> mean, variance */ \
    X(BATCH_NORM, batch_norm)               /* x, mean, variance, gamma, beta -> y */ \
    X(BATCH_NORM_SUMS, batch_norm_sums)     /* x, mean, variance, dy -> dgamma, dbeta */ \
    X(BATCH_NORM_GRAD, batch_norm_grad) /* x, mean, variance, dy, gamma, [dgamma, dbeta] -> dx */ \
    X(SOFTMAX, softmax)                 /* x -> y */ \
    X(SOFTMAX_GRAD, softmax_grad)       /* y, dy -> dx */ \
    X(LOG_SOFTMAX, log_softmax)         /* x -> y */ \
    X(ARGMAX, argmax)                   /* x -> places */ \
    X(CROSS_ENTROPY, cross_entropy)     /* logits, labels -> losses */ \
    X(CROSS_ENTROPY_GRAD, cross_entropy_grad) /* logits, labels, dlosses -> dlogits */ \
    X(LABEL_MATCH, label_match)               /* scores, labels -> matches */ \
    X(LABEL_IN_TOP, label_in_top)             /* scores, labels -> matches */ \
    X(ADVANCE, advance)                       /* &counter */ \
    X(BATCH_INDICES, batch_indices)           /* counter -> indices */ \
    X(DROPOUT, dropout)                       /* x, counter, [samples before] -> y */ \
    X(RANDOM, random)                         /* counter, [samples before] -> y */ \
    X(BLEND, blend)                           /* &variable, value */ \
    X(ACCUMULATE, accumulate)                 /* &total, &remainder, term: a compensated sum */ \
    X(SCHEDULE, schedule)                     /* counter, [boundaries, values] -> learning rate */ \
    X(RATES, rates)                           /* learning rate, counter -> rates */ \
    X(UPDATE, update)                         /* &weight, gradient, rates, [&state, up to 3] */ \
    X(RESET, reset)                           /* &accumulator, rates */ \
    X(EXCHANGE, exchange) /* x -> its sum over the ranks, or the first's; the core runs it */ \
    X(FUSED, fused)       /* its parts' inputs -> the last one's output; only a plan has these */

#define OP_ENUMERATOR(NAME, name) OP_##NAME,
typedef enum { OP_LIST(OP_ENUMERATOR) OP_COUNT } op_kind;

/* The places of the inputs of the ops that have many. */
enum { PRODUCT_BIAS = 2 };
enum { NORM_X, NORM_MEAN, NORM_VARIANCE, NORM_GAMMA, NORM_BETA };
enum { NORM_GRAD_DY = NORM_VARIANCE + 1, NORM_GRAD_GAMMA, NORM_GRAD_DGAMMA, NORM_GRAD_DBETA };
enum { ACCUMULATE_TOTAL, ACCUMULATE_REMAINDER, ACCUMULATE_TERM };
enum { UPDATE_WEIGHT, UPDATE_GRADIENT, UPDATE_RATES, UPDATE_STATE };

/* The elements of `rates`. An update that neither decays nor accumulates reads only the first. */
enum {
    RATES_STEP,     /* The learning rate, with Adam's bias corrections. */
    RATES_LEARNING, /* The same without them, for weight decay. */
    RATES_DUE,      /* 1 if this iteration updates, and otherwise 0. */
    RATES_COUNT
};

enum { MAX_INPUTS = 7, MAX_OUTPUTS = 2 };

typedef struct operation {
    op_kind kind;
    op_attributes attributes;
    int input_count;
    int output_count;
    tensor_type inputs[MAX_INPUTS];
    tensor_type outputs[MAX_OUTPUTS];
    /* Whether an operand may have outliers, such as a model's inputs. Winograd's method would
     * spread their rounding errors to results that do not depend on them. */
    bool reads_raw_values;
} operation;

const char *bt_op_name(op_kind kind);

/* The function's name if the op stands for a family of them, and otherwise the op's. */
const char *bt_operation_name(const operation *op);

bool bt_operation_updates(const operation *op, int input);
double bt_operation_flops(const operation *op);
double bt_operation_bytes(const operation *op);

/* The first part of a fused op, or any other op itself. Its inputs are the first of the whole's. */
const operation *bt_leading_op(const operation *op);

/* Which input of a fused op an input of one of its parts is, or FED_VALUE. */
int bt_part_input(const fused_part *part, int input);

/* Whether a unary op's function, or for a gradient its derivative, takes an exponential or the
 * like. */
bool bt_unary_is_transcendental(const operation *op);

/* A matrix product is m x k times k x n. */
typedef struct {
    int64_t m;
    int64_t n;
    int64_t k;
} matmul_sizes;

matmul_sizes bt_matmul_sizes(const operation *op);

/* Whether it is a matrix product, or a pass of a convolution. */
bool bt_operation_is_product(const operation *op);

/* The outputs along an axis for which one tap is inside the image, and the input of the first. */
typedef struct {
    int64_t first_output;
    int64_t first_input;
    int64_t count;
} tap_reach;

tap_reach bt_tap_reach(const window_axis *axis, int64_t tap);

/* Whether a convolution is a plain matrix product of its pixels. */
bool bt_window_is_pointwise(const window_attributes *window);

/* The input gradient of an undilated convolution of stride 1 is a convolution of dy, with the
 * kernel flipped. This is its window. */
window_attributes bt_window_reversed(const window_attributes *window);

/* The share of a window's taps, over all outputs, that are not on padding. */
double bt_window_inside_share(const window_attributes *window);

/* How a binary op steps through its inputs: the output's axes, merged where that changes nothing,
 * with strides of 0 where an input is broadcast. The rank is 1 or more. */
typedef struct {
    int rank;
    int64_t dims[BERTH_MAX_RANK];
    int64_t strides[2][BERTH_MAX_RANK];
} broadcast_layout;

broadcast_layout bt_broadcast_layout(const operation *op);

/* What a copy, or a concatenation, takes from one of its inputs. */
copy_layout bt_copy_layout(const operation *op, int input);

/* Whether those boxes leave a part of the result to be cleared. */
bool bt_copy_leaves_zeros(const operation *op);

/* Which inputs of an update hold each kind of state. One that it does not keep is given a place
 * past its last input. */
typedef struct {
    int momentum;
    int squares; /* The sum or the moving average of the squared gradients. */
    int extra;   /* Amsgrad's peak, RMSprop's average gradient, or Adadelta's squared changes. */
    int count;
} state_places;

state_places bt_state_places(const update_settings *settings);

#endif
