/* What each op is given besides its operands. */
#ifndef BERTH_CORE_TYPES_ATTRIBUTES_H
#define BERTH_CORE_TYPES_ATTRIBUTES_H

#include "berth/ops.h"
#include "berth/ranks.h"
#include "core/types/functions.h"

enum { MAX_INPUTS = 12, MAX_OUTPUTS = 8, MAX_OPERANDS = MAX_INPUTS + MAX_OUTPUTS };

typedef struct {
    unary_function function;
    float alpha; /* Affine's scale, clip's lower bound, or the factor of the negative side. */
    float beta;  /* Affine's offset, clip's upper bound, or SELU's factor of the positive side. */
} unary_attributes;

/* The larger tensor is outer x length x inner, and the smaller is outer x inner. */
typedef struct {
    berth_shape result;
    int64_t outer;
    int64_t length;
    int64_t inner;
    float scale;
} reduce_attributes;

/* Only integers are combined by their maximum, and they wrap. */
typedef enum { COMBINE_SUM, COMBINE_PRODUCT, COMBINE_MAX } combiner;

/* A fold has only the function. */
typedef struct {
    combiner function;
    bool exclusive; /* Whether an element is left out of its own total. */
    bool reverse;
} scan_attributes;

typedef struct {
    int64_t length; /* Of the result's lines. */
    bool replaces;  /* Whether a cell gets its last update, and not the sum of all. */
} scatter_attributes;

/* Where the elements of a box lie in a tensor. A stride may be negative. */
typedef struct {
    int64_t offset;
    int64_t strides[BERTH_MAX_RANK];
} box_place;

/* A box of elements, of rank 1 or more, that goes from one tensor to another. */
typedef struct {
    berth_shape box;
    box_place from;
    box_place to;
} copy_layout;

/* Wherever the box does not reach, the result is 0; or for a slice's update, the first input. */
typedef struct {
    const char *name;
    berth_shape result;
    copy_layout layout;
} copy_attributes;

/* Tap t of output o reads the input at o * stride + t * dilation - before. */
typedef struct {
    int64_t input;
    int64_t output;
    int64_t size;
    int64_t stride;
    int64_t dilation;
    int64_t before;
} window_axis;

/* The cells, padding included, from the first tap to the last of that many outputs in a row. */
static inline int64_t window_span(const window_axis *axis, int64_t outputs) {
    return (outputs - 1) * axis->stride + (axis->size - 1) * axis->dilation + 1;
}

/* The geometry of a convolution or pooling, which its gradients share. */
typedef struct {
    int64_t images;
    int64_t channels;
    int64_t filters; /* For pooling, the same as the channels. */
    int64_t groups;  /* Each has its share of the channels and of the filters. */
    window_axis y;
    window_axis x;
} window_attributes;

typedef enum { RESAMPLE_AVERAGE, RESAMPLE_ENLARGE, RESAMPLE_TRANSLATE } resample_kind;

/* A linear map along the height or the width of images, which its gradient shares. */
typedef struct {
    resample_kind kind;
    int axis;
    window_axis cells; /* Only an average has more than `input` and `output`. */
    berth_interpolation interpolation;
    berth_fill_mode fill_mode;
    float fill_value;
} resample_attributes;

/* A warp holds its coordinates within this of 0, so that a pixel's number fits an int32. */
enum { FURTHEST_PIXEL = 1 << 30 };

typedef struct {
    berth_interpolation interpolation;
    berth_fill_mode fill_mode;
    float fill_value;
} warp_attributes;

/* An elementwise op of a traced function. Value 0 is the argument, and op i gives value i + 1. */
typedef struct {
    uint16_t kind;     /* A fill, a unary or a binary op, a selection, or OP_STOP_GRADIENT. */
    uint16_t function; /* A unary_function or a binary_function. */
    uint8_t operand_count;
    uint8_t operands[3];
    float alpha; /* As in unary_attributes; or a fill's value. */
    float beta;
} traced_op;

enum { MAX_TRACED_OPS = 16 };

/* A function of one float, whose result is its last value. It has no padding and its unused ops
 * are zeros, so it can be compared by its bytes. */
typedef struct {
    int32_t count;
    traced_op ops[MAX_TRACED_OPS];
} traced_function;

/* core/types/recurrence.h says what these mean. */
typedef struct {
    berth_cell cell;
    bool backwards;
    bool keeps_tape;
    bool has_state; /* These say which of the optional inputs there are. */
    bool has_bias;
    bool has_dsequence;
    bool has_mask;
    bool has_dropout;
    traced_function activation; /* A gradient has neither. */
    traced_function gate_activation;
} recurrent_attributes;

typedef struct {
    uint64_t seed;
    int32_t count;
    int32_t rows;
    bool shuffle;
} batch_attributes;

/* Random bits go by an element's place in the whole batch. An op on a part of a batch has a last
 * input that counts the samples before that part. */
typedef struct {
    int64_t per_sample; /* The elements of a sample, if there is such an input; and otherwise 0. */
    int64_t first;      /* For a slice of an op, its first element: a multiple of 4. */
} draw_place;

typedef struct {
    uint64_t seed;
    uint32_t threshold; /* An element whose random bits are below this is dropped. */
    float scale;
    draw_place place;
} dropout_attributes;

/* offset + scale * a draw from [0, 1), or from the standard normal distribution. */
typedef struct {
    berth_shape shape;
    uint64_t seed;
    bool normal;
    float offset;
    float scale;
    draw_place place;
} random_attributes;

/* How a weight follows its gradient, and what is kept for each weight, in this order. */
typedef enum {
    METHOD_SGD,      /* [momentum, unless `momentum` is 0] */
    METHOD_ADAM,     /* momentum, velocity, [velocity_hat, with `amsgrad`] */
    METHOD_RMSPROP,  /* velocity, [momentum, unless `momentum` is 0], [average, with `centered`] */
    METHOD_ADAGRAD,  /* accumulator */
    METHOD_ADADELTA, /* accumulated gradients, accumulated changes */
    METHOD_COUNT
} update_method;

/* Keras's hyperparameters. Each method reads its own. They are doubles because Keras rounds a beta
 * to float before raising it to a power, but subtracts it from 1 first for the moments. */
typedef struct {
    update_method method;
    double momentum;
    double beta_1;
    double beta_2;
    double rho;
    double epsilon;
    double weight_decay;
    bool nesterov;
    bool amsgrad;
    bool centered;
    /* 1 or more. Only the last of each so many iterations changes anything, and bias corrections
     * count those. */
    int32_t accumulation_steps;
} update_settings;

typedef enum { SCHEDULE_EXPONENTIAL, SCHEDULE_COSINE, SCHEDULE_PIECEWISE } schedule_kind;

/* Keras's ExponentialDecay, CosineDecay and PiecewiseConstantDecay. */
typedef struct {
    schedule_kind kind;
    double initial_rate;
    double decay_steps;
    double decay_rate; /* Exponential. */
    bool staircase;
    double alpha; /* Cosine. */
    bool warms_up;
    double warmup_target;
    double warmup_steps;
} schedule_settings;

/* One of the ops in a fused one. Each source is an input of the whole or, if it is negative, the
 * result of an earlier part. An input that an earlier part updates has its new value. */
typedef struct {
    const struct operation *op;
    int8_t sources[MAX_INPUTS];
    int output; /* Which of the whole's its result is. */
    const berth_shape
        *spread; /* If it has fewer elements than the whole, what it is broadcast to. */
} fused_part;

enum { NOT_AN_OUTPUT = -1, MAX_FUSED_PARTS = 96 };

static inline int8_t part_source(int part) {
    return (int8_t)(-1 - part);
}

static inline int source_part(int source) {
    return -1 - source;
}

/* Elementwise ops, whose results all have as many elements once they are broadcast. One other op
 * may come first or last. */
typedef struct {
    const char *name; /* Such as "matmul+relu". */
    int count;
    const fused_part *parts;
    unsigned updated_inputs;
} fused_attributes;

/* In place of a collective, for what passes only between the devices of one rank. */
#define WITHIN_PROCESS ((berth_collective)0)

/* In a share's graph an exchange has only its kind. Replication leaves those between ranks. */
typedef struct {
    berth_collective kind;
    bool sends; /* Whether this rank gives a value, and whether it gets one. */
    bool receives;
    bool joins; /* Whether it travels with the exchange before it. */
} exchange_attributes;

typedef union {
    struct {
        berth_shape shape;
    } reshape;
    struct {
        berth_shape shape;
        double value; /* It is exact in the result's type. */
        bool is_integer;
    } fill;
    struct {
        berth_dtype dtype;
        float scale;
    } convert; /* Cast and gather. */
    struct {
        int64_t rows;
        float scale;
    } gather_grad;
    copy_attributes copy;
    struct {
        int64_t axis;
    } concatenate;
    unary_attributes unary;
    struct {
        binary_function function;
    } binary;
    reduce_attributes reduce;
    scan_attributes scan;
    struct {
        int64_t count; /* The places that it gives of each line. */
        bool descending;
    } sort;
    scatter_attributes scatter;
    struct {
        bool transpose_a;
        bool transpose_b;
    } matmul;
    window_attributes window;
    resample_attributes resample;
    warp_attributes warp;
    struct {
        float epsilon;
    } batch_norm;
    struct {
        float epsilon;
        bool centered; /* If not, the mean is taken to be 0. */
    } layer_norm;
    recurrent_attributes recurrent;
    struct {
        float scale;
    } attention;
    struct {
        int32_t k;
    } top;
    struct {
        int32_t amount;
        int32_t period;
    } advance;
    batch_attributes batch;
    dropout_attributes dropout;
    random_attributes random;
    struct {
        float keep;
        float take;
    } blend;
    schedule_settings schedule;
    update_settings update;
    exchange_attributes exchange;
    fused_attributes fused;
} op_attributes;

#endif
