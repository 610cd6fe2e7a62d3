/* The public names of each op's attributes. They are promises, and docs/backends.md lists them. */
#include "backends/outside/node.h"

#define AT(member) offsetof(op_attributes, member)
#define STORAGE_OF(member) \
    _Generic(((op_attributes *)NULL)->member, bool \
             : STORED_BOOL, int32_t \
             : STORED_INT32, uint32_t \
             : STORED_UINT32, int64_t \
             : STORED_INT64, uint64_t \
             : STORED_INT64, float \
             : STORED_FLOAT, double \
             : STORED_DOUBLE)
#define VALUE(name, member) \
    { name, STORAGE_OF(member), AT(member) }
#define WORD(name, member, words) \
    { name, STORED_ENUM, AT(member), words }
#define AXES(name, member) \
    { name, STORED_AXES, AT(member) }
#define LIST_OF(...) ((const attribute[]){__VA_ARGS__, {NULL}})

#define UNARY_WORD(NAME, name, from_output) [UNARY_##NAME] = #name,
#define BINARY_WORD(NAME, name) [BINARY_##NAME] = #name,

static const char *const unary_words[] = {UNARY_LIST(UNARY_WORD)};
static const char *const binary_words[] = {BINARY_LIST(BINARY_WORD)};
static const char *const method_words[METHOD_COUNT] = {[METHOD_SGD] = "sgd",
                                                       [METHOD_ADAM] = "adam",
                                                       [METHOD_RMSPROP] = "rmsprop",
                                                       [METHOD_ADAGRAD] = "adagrad",
                                                       [METHOD_ADADELTA] = "adadelta"};
static const char *const resample_words[] = {[RESAMPLE_AVERAGE] = "average",
                                             [RESAMPLE_ENLARGE] = "enlarge",
                                             [RESAMPLE_TRANSLATE] = "translate"};
static const char *const interpolation_words[] = {
    [BERTH_INTERPOLATION_NEAREST] = "nearest", [BERTH_INTERPOLATION_BILINEAR] = "bilinear"};
static const char *const fill_words[] = {[BERTH_FILL_REFLECT] = "reflect",
                                         [BERTH_FILL_WRAP] = "wrap",
                                         [BERTH_FILL_NEAREST] = "nearest",
                                         [BERTH_FILL_CONSTANT] = "constant"};
static const char *const schedule_words[] = {[SCHEDULE_EXPONENTIAL] = "exponential",
                                             [SCHEDULE_COSINE] = "cosine",
                                             [SCHEDULE_PIECEWISE] = "piecewise"};

static const attribute unary[] = {
    WORD("function", unary.function, unary_words),
    VALUE("alpha", unary.alpha),
    VALUE("beta", unary.beta),
    {NULL},
};

static const attribute window[] = {
    VALUE("groups", window.groups),         VALUE("size_y", window.y.size),
    VALUE("size_x", window.x.size),         VALUE("stride_y", window.y.stride),
    VALUE("stride_x", window.x.stride),     VALUE("dilation_y", window.y.dilation),
    VALUE("dilation_x", window.x.dilation), VALUE("before_y", window.y.before),
    VALUE("before_x", window.x.before),     {NULL},
};

static const attribute resample[] = {
    WORD("kind", resample.kind, resample_words),
    VALUE("axis", resample.axis),
    VALUE("size", resample.cells.size),
    VALUE("stride", resample.cells.stride),
    VALUE("before", resample.cells.before),
    WORD("interpolation", resample.interpolation, interpolation_words),
    WORD("fill_mode", resample.fill_mode, fill_words),
    VALUE("fill_value", resample.fill_value),
    {NULL},
};

static const attribute update[] = {
    WORD("method", update.method, method_words),
    VALUE("momentum", update.momentum),
    VALUE("beta_1", update.beta_1),
    VALUE("beta_2", update.beta_2),
    VALUE("rho", update.rho),
    VALUE("epsilon", update.epsilon),
    VALUE("weight_decay", update.weight_decay),
    VALUE("nesterov", update.nesterov),
    VALUE("amsgrad", update.amsgrad),
    VALUE("centered", update.centered),
    VALUE("accumulation_steps", update.accumulation_steps),
    {NULL},
};

static const attribute schedule[] = {
    WORD("kind", schedule.kind, schedule_words),  VALUE("initial_rate", schedule.initial_rate),
    VALUE("decay_steps", schedule.decay_steps),   VALUE("decay_rate", schedule.decay_rate),
    VALUE("staircase", schedule.staircase),       VALUE("alpha", schedule.alpha),
    VALUE("warms_up", schedule.warms_up),         VALUE("warmup_target", schedule.warmup_target),
    VALUE("warmup_steps", schedule.warmup_steps), {NULL},
};

#define RUN \
    VALUE("outer", reduce.outer), VALUE("length", reduce.length), VALUE("inner", reduce.inner)

static const attribute *const lists[OP_COUNT] = {
    [OP_FILL] = LIST_OF(VALUE("value", fill.value)),
    [OP_CAST] = LIST_OF(VALUE("scale", convert.scale)),
    [OP_GATHER] = LIST_OF(VALUE("scale", convert.scale)),
    [OP_GATHER_GRAD] = LIST_OF(VALUE("scale", gather_grad.scale)),
    [OP_COPY] = LIST_OF(
        AXES("box", copy.layout.box.dims), VALUE("from_offset", copy.layout.from.offset),
        AXES("from_strides", copy.layout.from.strides), VALUE("to_offset", copy.layout.to.offset),
        AXES("to_strides", copy.layout.to.strides)),
    [OP_CONCATENATE] = LIST_OF(VALUE("axis", concatenate.axis)),
    [OP_UNARY] = unary,
    [OP_UNARY_GRAD] = unary,
    [OP_BINARY] = LIST_OF(WORD("function", binary.function, binary_words)),
    [OP_REDUCE] = LIST_OF(RUN, VALUE("scale", reduce.scale)),
    [OP_REDUCE_MAX] = LIST_OF(RUN),
    [OP_EXPAND] = LIST_OF(RUN, VALUE("scale", reduce.scale)),
    [OP_MATMUL] =
        LIST_OF(VALUE("transpose_a", matmul.transpose_a), VALUE("transpose_b", matmul.transpose_b)),
    [OP_CONV] = window,
    [OP_CONV_INPUT_GRAD] = window,
    [OP_CONV_KERNEL_GRAD] = window,
    [OP_MAX_POOL] = window,
    [OP_MAX_POOL_GRAD] = window,
    [OP_RESAMPLE] = resample,
    [OP_RESAMPLE_GRAD] = resample,
    [OP_BATCH_NORM] = LIST_OF(VALUE("epsilon", batch_norm.epsilon)),
    [OP_BATCH_NORM_SUMS] = LIST_OF(VALUE("epsilon", batch_norm.epsilon)),
    [OP_BATCH_NORM_GRAD] = LIST_OF(VALUE("epsilon", batch_norm.epsilon)),
    [OP_LABEL_IN_TOP] = LIST_OF(VALUE("k", top.k)),
    [OP_ADVANCE] = LIST_OF(VALUE("amount", advance.amount), VALUE("period", advance.period)),
    [OP_BATCH_INDICES] = LIST_OF(VALUE("rows", batch.rows), VALUE("shuffle", batch.shuffle),
                                 VALUE("seed", batch.seed)),
    [OP_DROPOUT] =
        LIST_OF(VALUE("seed", dropout.seed), VALUE("threshold", dropout.threshold),
                VALUE("scale", dropout.scale), VALUE("per_sample", dropout.place.per_sample)),
    [OP_RANDOM] = LIST_OF(VALUE("seed", random.seed), VALUE("normal", random.normal),
                          VALUE("offset", random.offset), VALUE("scale", random.scale),
                          VALUE("per_sample", random.place.per_sample)),
    [OP_BLEND] = LIST_OF(VALUE("keep", blend.keep), VALUE("take", blend.take)),
    [OP_SCHEDULE] = schedule,
    [OP_RATES] = update,
    [OP_UPDATE] = update,
};

const attribute *bt_op_attributes(op_kind kind) {
    static const attribute none = {NULL};
    return lists[kind] != NULL ? lists[kind] : &none;
}

attribute_form bt_attribute_form(const attribute *field) {
    static const attribute_form forms[] = {
        [STORED_BOOL] = AS_INTEGER,  [STORED_INT32] = AS_INTEGER, [STORED_UINT32] = AS_INTEGER,
        [STORED_INT64] = AS_INTEGER, [STORED_FLOAT] = AS_NUMBER,  [STORED_DOUBLE] = AS_NUMBER,
        [STORED_ENUM] = AS_WORD,     [STORED_AXES] = AS_AXES};
    return forms[field->storage];
}
