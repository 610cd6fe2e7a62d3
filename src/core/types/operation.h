/* What an op computes, with the types of its operands: all that a backend sees of a graph. */
#ifndef BERTH_CORE_TYPES_OPERATION_H
#define BERTH_CORE_TYPES_OPERATION_H

#include "core/types/attributes.h"
#include "core/types/shape.h"

/* Every op. All else about one is in its descriptor, in core/ops/. */
#define OP_LIST(X) \
    X(RESHAPE, reshape) \
    X(STOP_GRADIENT, stop_gradient) \
    X(FILL, fill) \
    X(CAST, cast) \
    X(GATHER, gather) \
    X(GATHER_GRAD, gather_grad) \
    X(COPY, copy) \
    X(CONCATENATE, concatenate) \
    X(SLICE_UPDATE, slice_update) \
    X(TAKE, take) \
    X(SCATTER, scatter) \
    X(ARGSORT, argsort) \
    X(SCAN, scan) \
    X(FOLD, fold) \
    X(UNARY, unary) \
    X(UNARY_GRAD, unary_grad) \
    X(BINARY, binary) \
    X(SELECT, select) \
    X(REDUCE, reduce) \
    X(REDUCE_MAX, reduce_max) \
    X(EXPAND, expand) \
    X(MATMUL, matmul) \
    X(BATCHED_MATMUL, batched_matmul) \
    X(CONV, conv2d) \
    X(CONV_INPUT_GRAD, conv2d_input_grad) \
    X(CONV_KERNEL_GRAD, conv2d_kernel_grad) \
    X(MAX_POOL, max_pool) \
    X(MAX_POOL_GRAD, max_pool_grad) \
    X(RESAMPLE, resample) \
    X(RESAMPLE_GRAD, resample_grad) \
    X(WARP, warp) \
    X(MOMENTS, moments) \
    X(BATCH_NORM, batch_norm) \
    X(BATCH_NORM_SUMS, batch_norm_sums) \
    X(BATCH_NORM_GRAD, batch_norm_grad) \
    X(LAYER_NORM, layer_norm) \
    X(LAYER_NORM_GRAD, layer_norm_grad) \
    X(RECURRENT, recurrent) \
    X(RECURRENT_GRAD, recurrent_grad) \
    X(ATTENTION, attention) \
    X(ATTENTION_GRAD, attention_grad) \
    X(SOFTMAX, softmax) \
    X(SOFTMAX_GRAD, softmax_grad) \
    X(LOG_SOFTMAX, log_softmax) \
    X(ARGMAX, argmax) \
    X(CROSS_ENTROPY, cross_entropy) \
    X(CROSS_ENTROPY_GRAD, cross_entropy_grad) \
    X(LABEL_MATCH, label_match) \
    X(LABEL_IN_TOP, label_in_top) \
    X(ADVANCE, advance) \
    X(BATCH_INDICES, batch_indices) \
    X(DROPOUT, dropout) \
    X(RANDOM, random) \
    X(BLEND, blend) \
    X(ACCUMULATE, accumulate) \
    X(SCHEDULE, schedule) \
    X(RATES, rates) \
    X(UPDATE, update) \
    X(RESET, reset) \
    X(EXCHANGE, exchange) \
    X(FUSED, fused)

#define OP_ENUMERATOR(NAME, name) OP_##NAME,
typedef enum { OP_LIST(OP_ENUMERATOR) OP_COUNT } op_kind;

/* The places of the inputs of the ops that have many. */
enum { PRODUCT_BIAS = 2 };
enum {
    SCATTER_UPDATES,
    SCATTER_INDICES,
    SCATTER_BASE
}; /* A gather's gradient has the first two. */
enum { NORM_X, NORM_MEAN, NORM_VARIANCE, NORM_GAMMA, NORM_BETA };
enum { NORM_GRAD_DY = NORM_VARIANCE + 1, NORM_GRAD_GAMMA, NORM_GRAD_DGAMMA, NORM_GRAD_DBETA };
enum { LAYER_NORM_GAMMA = 1, LAYER_NORM_BETA };
enum { LAYER_NORM_GRAD_DY = 1, LAYER_NORM_GRAD_GAMMA };
enum { ACCUMULATE_TOTAL, ACCUMULATE_REMAINDER, ACCUMULATE_TERM };
enum { UPDATE_WEIGHT, UPDATE_GRADIENT, UPDATE_RATES, UPDATE_STATE };

/* The elements of `rates`. An update that neither decays nor accumulates reads only the first. */
enum {
    RATES_STEP,     /* The learning rate, with Adam's bias corrections. */
    RATES_LEARNING, /* The same without them, for weight decay. */
    RATES_DUE,      /* 1 if this iteration updates, and otherwise 0. */
    RATES_COUNT
};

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

/* Operands are numbered through the inputs and then the outputs. */
static inline int operand_count(const operation *op) {
    return op->input_count + op->output_count;
}

static inline const tensor_type *operand_type(const operation *op, int operand) {
    return operand < op->input_count ? &op->inputs[operand]
                                     : &op->outputs[operand - op->input_count];
}

const char *bt_op_name(op_kind kind);

/* What an outside backend knows it as. An op on int32 data is a new one there: "int32_binary". */
const char *bt_op_public_name(op_kind kind, bool on_integers);
bool bt_operation_is_on_integers(const operation *op);

/* The function's name if the op stands for a family of them, and otherwise the op's. */
const char *bt_operation_name(const operation *op);

bool bt_operation_updates(const operation *op, int input);
double bt_operation_flops(const operation *op);
double bt_operation_bytes(const operation *op);

/* Whether it works element by element, and so has a formula. A fused op is never said to. */
bool bt_operation_is_elementwise(const operation *op);

/* The operand of such an op for each of whose elements its formula runs. */
const tensor_type *bt_elementwise_domain(const operation *op);

/* A fused op is a formula and at most one of these two: the op whose epilogue the formula is, whose
 * inputs are the first of the whole's; or the reduction that takes the formula's result, whose
 * output is the whole's first. Each is NULL if there is none, or if the op is not a fused one. */
const operation *bt_fused_anchor(const operation *op);
const operation *bt_fused_reduction(const operation *op);

/* The anchor or the reduction of a fused op that has one, and otherwise the op itself. */
const operation *bt_leading_op(const operation *op);

/* A matrix product is m x k times k x n. */
typedef struct {
    int64_t m;
    int64_t n;
    int64_t k;
} matmul_sizes;

static inline bool is_matmul(const operation *op) {
    return op->kind == OP_MATMUL || op->kind == OP_BATCHED_MATMUL;
}

/* Those of one product, if there is a stack of them. */
matmul_sizes bt_matmul_sizes(const operation *op);

enum { MAX_STACK_AXES = 3 };

/* The axes before a batched product's matrices, with 1s in front. Each factor's strides count its
 * matrices, and are 0 where it is broadcast. Any other product is a stack of one. */
typedef struct {
    int64_t count;
    int64_t dims[MAX_STACK_AXES];
    int64_t strides[2][MAX_STACK_AXES];
} stack_layout;

stack_layout bt_stack_layout(const operation *op);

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
