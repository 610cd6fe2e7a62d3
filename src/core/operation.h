/* What an op computes, with the types of its operands: all that a backend sees of a graph. */
#ifndef BERTH_CORE_OPERATION_H
#define BERTH_CORE_OPERATION_H

#include "core/shape.h"

/* Every op, with its inputs and outputs. [x] is optional, and &x is a variable updated in place.
 * The list gives the enum, the names and the descriptors in core/ops/. */
#define OP_LIST(X) \
    X(RESHAPE, reshape)                     /* x -> a view of x; it never reaches a backend */ \
    X(FILL, fill)                           /* -> y */ \
    X(CAST, cast)                           /* x -> y */ \
    X(GATHER, gather)                       /* table, indices -> y */ \
    X(UNARY, unary)                         /* x -> y */ \
    X(UNARY_GRAD, unary_grad)               /* x or y, as the function has it; dy -> dx */ \
    X(BINARY, binary)                       /* a, b -> y */ \
    X(REDUCE, reduce)                       /* x -> y */ \
    X(EXPAND, expand)                       /* x -> y, the gradient of a reduction */ \
    X(MATMUL, matmul)                       /* a, b, [bias] -> y */ \
    X(CONV, conv2d)                         /* x, kernel, [bias] -> y */ \
    X(CONV_INPUT_GRAD, conv2d_input_grad)   /* dy, kernel -> dx */ \
    X(CONV_KERNEL_GRAD, conv2d_kernel_grad) /* x, dy -> dkernel */ \
    X(MAX_POOL, max_pool)                   /* x -> y */ \
    X(MAX_POOL_GRAD, max_pool_grad)         /* x, dy -> dx */ \
    X(MOMENTS, moments)                     /* x -> mean, variance */ \
    X(BATCH_NORM, batch_norm)               /* x, mean, variance, gamma, beta -> y */ \
    X(BATCH_NORM_SUMS, batch_norm_sums)     /* x, mean, variance, dy -> dgamma, dbeta */ \
    X(BATCH_NORM_GRAD, batch_norm_grad) /* x, mean, variance, dy, gamma, [dgamma, dbeta] -> dx */ \
    X(SOFTMAX, softmax)                 /* x -> y */ \
    X(SOFTMAX_GRAD, softmax_grad)       /* y, dy -> dx */ \
    X(CROSS_ENTROPY, cross_entropy)     /* logits, labels -> losses */ \
    X(CROSS_ENTROPY_GRAD, cross_entropy_grad) /* logits, labels, dlosses -> dlogits */ \
    X(LABEL_MATCH, label_match)               /* scores, labels -> matches */ \
    X(ADVANCE, advance)                       /* &counter */ \
    X(BATCH_INDICES, batch_indices)           /* counter -> indices */ \
    X(DROPOUT, dropout)                       /* x, counter -> y */ \
    X(BLEND, blend)                           /* &variable, value */ \
    X(SGD, sgd)                               /* &weight, gradient, rate, [&velocity] */ \
    X(ADAM_RATE, adam_rate) /* learning rate, counter -> rate with bias corrections */ \
    X(ADAM, adam)           /* &weight, gradient, rate, &m, &v, [&largest v] */

#define OP_ENUMERATOR(NAME, name) OP_##NAME,
typedef enum { OP_LIST(OP_ENUMERATOR) OP_COUNT } op_kind;

/* Each function of one element, and whether its derivative is computed from its output. */
#define UNARY_LIST(X) \
    X(RELU, relu, true) \
    X(SIGMOID, sigmoid, true) \
    X(TANH, tanh, true) \
    X(EXP, exp, true) \
    X(LOG, log, false) \
    X(SQRT, sqrt, true) \
    X(SQUARE, square, false) \
    X(ABS, abs, false) \
    X(AFFINE, affine, true) \
    X(CLIP, clip, false)

#define UNARY_ENUMERATOR(NAME, name, from_output) UNARY_##NAME,
typedef enum { UNARY_LIST(UNARY_ENUMERATOR) UNARY_COUNT } unary_function;

#define BINARY_LIST(X) \
    X(ADD, add) \
    X(SUBTRACT, subtract) \
    X(MULTIPLY, multiply) \
    X(DIVIDE, divide)

#define BINARY_ENUMERATOR(NAME, name) BINARY_##NAME,
typedef enum { BINARY_LIST(BINARY_ENUMERATOR) BINARY_COUNT } binary_function;

typedef struct {
    unary_function function;
    float alpha; /* Affine's scale, or clip's lower bound. */
    float beta;  /* Affine's offset, or clip's upper bound. */
} unary_attributes;

/* The larger tensor is outer x length x inner, and the smaller is outer x inner. */
typedef struct {
    berth_shape result;
    int64_t outer;
    int64_t length;
    int64_t inner;
    float scale;
} reduce_attributes;

/* Tap t of output o reads the input at o * stride + t * dilation - before. */
typedef struct {
    int64_t input;
    int64_t output;
    int64_t size;
    int64_t stride;
    int64_t dilation;
    int64_t before;
} window_axis;

/* The geometry of a convolution or pooling, which its gradients share. */
typedef struct {
    int64_t images;
    int64_t channels;
    int64_t filters; /* For pooling, the same as the channels. */
    window_axis y;
    window_axis x;
} window_attributes;

typedef struct {
    uint64_t seed;
    int32_t count;
    int32_t rows;
    bool shuffle;
} batch_attributes;

typedef struct {
    uint64_t seed;
    uint32_t threshold; /* An element whose random bits are below this is dropped. */
    float scale;
} dropout_attributes;

/* Keras rounds each beta to float before raising it to a power, but subtracts it from 1 first for
 * the moments, so they are kept as doubles. */
typedef struct {
    double beta_1;
    double beta_2;
    float epsilon;
} adam_attributes;

typedef union {
    struct {
        berth_shape shape;
    } reshape;
    struct {
        berth_shape shape;
        float value;
    } fill;
    struct {
        berth_dtype dtype;
        float scale;
    } convert; /* Cast and gather. */
    unary_attributes unary;
    struct {
        binary_function function;
    } binary;
    reduce_attributes reduce;
    struct {
        bool transpose_a;
        bool transpose_b;
    } matmul;
    window_attributes window;
    struct {
        float epsilon;
    } batch_norm;
    struct {
        int32_t amount;
        int32_t period;
    } advance;
    batch_attributes batch;
    dropout_attributes dropout;
    struct {
        float keep;
        float take;
    } blend;
    struct {
        float momentum;
        bool nesterov;
    } sgd;
    adam_attributes adam;
} op_attributes;

/* The places of the inputs of the ops that have many. */
enum { PRODUCT_BIAS = 2 };
enum { NORM_X, NORM_MEAN, NORM_VARIANCE, NORM_GAMMA, NORM_BETA };
enum { NORM_GRAD_DY = NORM_VARIANCE + 1, NORM_GRAD_GAMMA, NORM_GRAD_DGAMMA, NORM_GRAD_DBETA };
enum { UPDATE_WEIGHT, UPDATE_GRADIENT, UPDATE_RATE, UPDATE_MOMENTUM, UPDATE_SQUARES, UPDATE_PEAK };

enum { MAX_INPUTS = 7, MAX_OUTPUTS = 2 };

typedef struct {
    op_kind kind;
    op_attributes attributes;
    int input_count;
    int output_count;
    tensor_type inputs[MAX_INPUTS];
    tensor_type outputs[MAX_OUTPUTS];
} operation;

const char *bt_op_name(op_kind kind);

/* The function's name for a unary or binary op, and otherwise the op's. */
const char *bt_operation_name(const operation *op);

bool bt_operation_updates(const operation *op, int input);
double bt_operation_flops(const operation *op);
double bt_operation_bytes(const operation *op);

/* A matrix product is m x k times k x n. */
typedef struct {
    int64_t m;
    int64_t n;
    int64_t k;
} matmul_sizes;

matmul_sizes bt_matmul_sizes(const operation *op);

/* How a binary op steps through its inputs: the output's axes, merged where that changes nothing,
 * with strides of 0 where an input is broadcast. The rank is 1 or more. */
typedef struct {
    int rank;
    int64_t dims[BERTH_MAX_RANK];
    int64_t strides[2][BERTH_MAX_RANK];
} broadcast_layout;

broadcast_layout bt_broadcast_layout(const operation *op);

#endif
