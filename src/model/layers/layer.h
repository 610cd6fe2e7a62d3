/* Layers: thin builders over the graph. A class has one function, which adds its ops. Its weights
 * and its output shape both come from calling that, when the layer is connected. */
#ifndef BERTH_MODEL_LAYERS_LAYER_H
#define BERTH_MODEL_LAYERS_LAYER_H

#include "berth/functional.h"
#include "core/device/context.h"
#include "core/graph/graph.h"
#include "model/config/config.h"

/* What a model's seed is used for. Each use draws its own numbers. */
enum { SEED_WEIGHTS = 1, SEED_LAYERS = 2, SEED_SHUFFLE = 3 };

/* Float32 holds every whole number up to this one, which is also what the next rounds to. */
enum { EXACT_FLOAT_LIMIT = 1 << 24 };

typedef struct {
    const char
        *name; /* Such as "kernel" or "query/kernel". Its options begin with the last part. */
    berth_shape shape;
    bool fixed;           /* Whether it is never trained. */
    bool follows_batches; /* Whether it is a moving statistic of the batches. */
    bool counts;          /* Whether it is int32. */
    berth_shape fans;     /* Inputs x outputs, if its initializer cannot tell those by its shape. */
    double start;         /* Its first value, if the class has no initializer for it, */
    double spread;        /* give or take an even draw of up to this. */
    berth_config *initializer; /* In place of the class's, or NULL. A weight has its own copy. */
    bool is_state;             /* Whether it only lasts from batch to batch, and so is no weight. */
    int64_t first_one; /* From here on, so many `ones` replace what its initializer gives. */
    int64_t ones;
} weight_spec;

typedef struct {
    weight_spec spec; /* Its name is the whole path within the layer, such as "layer/kernel". */
    const berth_layer *layer;
    const berth_config *config; /* That of the layer, or of the sublayer that made it. */
    berth_variable *variable;
    bool initialized;
    bool is_awaited; /* Whether it is to be written or trained before it is used. */
} layer_weight;

typedef LIST(layer_weight *) weight_list;

typedef struct {
    berth_call view;
    size_t number; /* Among the model's calls, until those that lead nowhere are dropped. */
    berth_value **keras_inputs; /* Its inputs by position, and then by their sorted keywords. */
} model_call;

struct berth_layer {
    berth_model *model;
    berth_config *config;
    const char *name;
    uint32_t number;     /* In the order in which the model's layers were made. */
    uint32_t place;      /* In Keras's order, which a file preserves. */
    weight_list weights; /* With those of its sublayers. */
    weight_list states;
    LIST(model_call *) calls;
    bool is_built; /* Whether it has had a call, which made all of its weights. */
};

/* What flows between layers, as tensors that each have a batch axis. */
typedef struct {
    berth_tensor *floats;   /* Whatever its type. What no layer reads is pruned. */
    berth_dtype dtype;      /* The type that Keras gives it. */
    berth_tensor *integers; /* The same elements exactly, as int32 in any shape; or NULL. */
    berth_tensor *mask;     /* 1 or 0 for each place apart from the last axis; or NULL. */
    bool *mask_is_taken; /* Shared by the copies of a value that has a mask; see takes_masks(). */
    bool is_computed;    /* Whether it is more than the model's inputs, moved about. */
} layer_value;

/* What a call was given for one of its class's parameters. */
typedef struct {
    const char *name; /* NULL ends a list of them. */
    const layer_value *values;
    size_t count;
    bool flag; /* For a mask, which is attached to its input, whether it was given. */
} layer_argument;

/* One use of a layer, or of one of its sublayers, in a graph. */
typedef struct layer_call {
    berth_graph *graph;
    berth_layer *layer;
    const berth_config *config;
    const char *prefix;        /* Of its weights' names: "", or such as "layer/" for a sublayer. */
    const layer_value *inputs; /* Those of its first parameter. */
    size_t input_count;
    const layer_argument *arguments; /* The others, or NULL; see bt_call_argument(). */
    layer_value *outputs;
    uint32_t index; /* Among the layer's calls. */
    bool training;
    bool shared; /* Whether the layer, or a model that it is nested in, is called elsewhere too. */
    bool takes_statistics; /* Whether it, or a model that it wraps, does so of a training batch. */
    uint64_t seed;
    berth_variable *step_counter;
    double share;           /* Of the whole batch that this graph takes. */
    bool drew_random;       /* Set by bt_layer_counter(). */
    berth_tensor *activity; /* Set by a class that penalizes its parts. */
    /* Adds the ops of a model that the layer wraps, within `walk`. */
    void (*run_model)(struct layer_call *call, const layer_value *inputs, layer_value *outputs);
    void *walk;
} layer_call;

/* What a layer makes of data that comes straight from a model's input. */
typedef enum {
    DATA_COMPUTED,
    DATA_MOVED,  /* Its output is the same data, at least outside training. */
    DATA_SCALED, /* It may be bytes. */
    DATA_IDS     /* It must be whole numbers below the option `input_dim`. */
} data_use;

/* What a layer's output has for a mask, unless its function sets one. */
typedef enum {
    MASK_DROPPED, /* None, as by default in Keras. */
    MASK_KEPT,    /* That of its first input. */
    MASK_REFUSED  /* It takes no input with a mask, since Keras's result then has no fixed form. */
} mask_rule;

/* The choices of every layer's option `output_mask`. The last is never one that a sublayer made. */
enum { OUTPUT_MASK_USUAL, OUTPUT_MASK_NONE, OUTPUT_MASK_INCOMING };

/* A class whose call takes more than `inputs` and `mask` lists its parameters as Keras does:
 *
 *     .parameters = PARAMETERS({"query", .required = true}, {"value", .required = true}, {"key"},
 *                              {"query_mask", .mask_of = "query"}, {"attention_mask"},
 *                              {"initial_state", BERTH_PARAMETER_LIST},
 *                              {"return_scores", BERTH_PARAMETER_FLAG, .adds_output = true})
 *
 * The API and the files follow from that. Its function finds the first in `call->inputs`, and the
 * others with bt_call_argument(), and checks the lengths of lists itself. It never reads one with
 * `mask_of`, which has become the `mask` of that parameter's values. */
typedef struct {
    /* Returns the floats of the first output, or NULL once the graph holds a mistake. `x` is those
     * of the first input. It sets anything else in `call->outputs`. */
    berth_tensor *(*call)(layer_call *call, berth_tensor *x);
    data_use data;
    mask_rule masks;
    /* A class with the option `data_format` has its channels last in `x` and in that result,
     * however they come. This last step, such as an activation, has them where they came. It may be
     * NULL. */
    berth_tensor *(*finish)(layer_call *call, berth_tensor *y);
    size_t (*output_count)(const berth_config *config); /* NULL stands for one. */
    /* What an input's count of elements must be a multiple of, or, if negative, minus the count
     * that it must have. NULL stands for 1. */
    int64_t (*count_factor)(const berth_config *config);
    const berth_parameter *parameters;
    bool merges;              /* Whether it takes any number of inputs. */
    bool keeps_probabilities; /* Whether its output lies from 0 to 1 if its inputs do. */
    bool makes_probabilities; /* Whether it does so whatever they are. */
    bool may_pass_on;         /* Whether Keras's, with nothing to do, returns its very input. */
    bool gives_floats;        /* Whether whole numbers that it only moves become float32. */
    bool wraps;               /* Whether its output is that of its option `layer`, rearranged. */
    bool penalizes_parts;     /* Whether it applies its activity regularizer itself. */
    bool is_operation;        /* Whether it is one of keras.ops, and so no layer to Keras. */
} layer_methods;

static inline const layer_methods *layer_methods_of(const berth_config *config) {
    return config->class->methods;
}

/* The formatter would spread these initializers over many lines each. */
// clang-format off
#define METHODS(...) .methods = &(const layer_methods){.call = __VA_ARGS__}
#define PARAMETERS(...) (const berth_parameter[]){__VA_ARGS__, {0}}
#define DATA_FORMAT_OPTION {"data_format", OPTION_CHOICE, .nullable = true, .choices = bt_data_formats}
#define LEAST_NORM_OPTION(least) \
    {"least_norm", OPTION_NUMBER, POSITIVE_RANGE, .initial = (least), .tells_version = true}
#define INITIALIZER(weight, class) \
    {#weight "_initializer", OPTION_CONFIG, BERTH_CONFIG_INITIALIZER, .initial_class = (class)}
#define TRAINED_WEIGHT(weight, class) INITIALIZER(weight, class), \
    {#weight "_regularizer", OPTION_CONFIG, BERTH_CONFIG_REGULARIZER, NONE_AT_FIRST}, \
    {#weight "_constraint", OPTION_CONFIG, BERTH_CONFIG_CONSTRAINT, NONE_AT_FIRST}
// clang-format on

/* parameters.c */

/* More than any class has. */
enum { MAX_PARAMETERS = 16 };

/* The place of a layer's parameter, or the number of them if it has no such one. */
size_t bt_parameter_index(const berth_config *config, const char *name);

/* What a call was given for a parameter other than its first: perhaps no values, and false. */
layer_argument bt_call_argument(const layer_call *call, const char *name);

/* The same for a parameter of one value, or NULL. */
static inline const layer_value *call_value(const layer_call *call, const char *name) {
    layer_argument given = bt_call_argument(call, name);
    return given.count > 0 ? given.values : NULL;
}

static inline bool call_flag(const layer_call *call, const char *name) {
    return bt_call_argument(call, name).flag;
}

/* The outputs that a call's flags add to bt_layer_output_count(). */
size_t bt_added_outputs(const layer_call *call);

/* A list that gives each parameter of a call its values out of `inputs`, which stand for those of
 * `call`, with the masks that were given in place of their own. NULL after a mistake. */
const layer_argument *bt_bind_arguments(berth_graph *graph, const berth_call *call,
                                        const layer_value *inputs);

/* calling.c */

/* The inputs that a layer takes, or the least if it merges; and the outputs that it gives. */
size_t bt_layer_input_count(const berth_config *config);
size_t bt_layer_output_count(const berth_config *config);

extern const char *const bt_data_formats[];

static inline bool has_channels_first(const berth_config *config) {
    return option_flag(config, "data_format");
}

/* Keras's MultiHeadAttention deletes its inputs' masks, so no layer that runs later sees them. */
static inline bool takes_masks(const berth_config *config) {
    return option_is_set(config, "input_masks") && option_integer(config, "input_masks") == 0;
}

/* The config whose function makes a layer's numbers: its own, or the one that it wraps. */
const berth_config *bt_unwrapped(const berth_config *config);

/* The config that holds a layer's model: its own, or the one that it wraps. Or else NULL. */
const berth_config *bt_model_holder(const berth_config *config);

data_use bt_data_use(const berth_config *config, size_t input_count);

/* The seed of a call: from the layer's own, if it has one, and otherwise from `usual`. */
uint64_t bt_call_seed(const berth_config *config, uint64_t usual, uint32_t index);

/* Adds the layer's ops, and fills in the outputs unless the graph then holds a mistake. */
void bt_layer_run(layer_call *call);

/* The same for the layer that is the option `name`, whose weights are filed under that name. */
void bt_sublayer_run(layer_call *call, const char *name, const layer_value *inputs, size_t count,
                     layer_value *outputs);

/* The same with further arguments, such as `(layer_argument[]){{"initial_state", states, 2}, {0}}`.
 * A mask goes with its value. */
void bt_sublayer_run_with(layer_call *call, const char *name, const layer_value *inputs,
                          size_t count, const layer_argument *arguments, layer_value *outputs);

/* layer.c */

/* The tensor of one of the layer's weights, which the first call makes. Ask in Keras's order. */
berth_tensor *bt_layer_weight(layer_call *call, weight_spec spec);

/* Refuses a sample whose rank is out of range. `expected` says what the layer takes. */
bool bt_layer_expect_rank(layer_call *call, const berth_tensor *x, int64_t low, int64_t high,
                          const char *expected);

/* The same for sequences, images or volumes, of 1, 2 or 3 `dimensions`. */
bool bt_layer_expect_spatial(layer_call *call, const berth_tensor *x, int dimensions);

/* One of a sample's axes as Keras counts it, as an axis of `x`; or 0, once it is refused. */
int bt_layer_axis(layer_call *call, const berth_tensor *x, double axis);

/* The same for each axis in a list, as bits. */
unsigned bt_layer_axes(layer_call *call, const berth_tensor *x, const char *option_name);

/* The same for a list that must not be empty. */
unsigned bt_layer_some_axes(layer_call *call, const berth_tensor *x, const char *option_name);

/* The shape of one sample of `x`, for a message. */
short_text bt_sample_text(const berth_tensor *x);

/* `x` with the axes among the bits of `axes` merged into a last one, */
berth_tensor *bt_as_rows(berth_graph *graph, berth_tensor *x, unsigned axes);
/* and such rows in the form of `x` again. */
berth_tensor *bt_from_rows(berth_graph *graph, berth_tensor *rows, const berth_tensor *x,
                           unsigned axes);

/* `x` with `axis` and the last axis exchanged. Doing it again undoes it. */
berth_tensor *bt_swap_with_last(berth_graph *graph, berth_tensor *x, int axis);

/* `x` with one axis moved to another place, and the others in their order. */
berth_tensor *bt_move_axis(berth_graph *graph, berth_tensor *x, int from, int to);

/* The shape of `x` with a 1 for each axis that is not among the bits of `axes`, */
berth_shape bt_shape_keeping(const berth_tensor *x, unsigned axes);
/* and the same without those 1s. */
berth_shape bt_shape_of_axes(const berth_tensor *x, unsigned axes);

/* A mask with a last axis of 1, so that it broadcasts against its value. */
berth_tensor *bt_spread_mask(berth_graph *graph, berth_tensor *mask);

/* `x` where its mask is set, and `otherwise` elsewhere. */
berth_tensor *bt_where_unmasked(berth_graph *graph, berth_tensor *x, berth_tensor *mask,
                                double otherwise);

/* The counter by which random numbers differ from step to step. */
berth_tensor *bt_layer_counter(layer_call *call);

/* activation.c: `x` after the layer's activation. */
berth_tensor *bt_activate(layer_call *call, berth_tensor *x);

/* The same for any option whose choices are `bt_activation_names`. Those that are not elementwise
 * work along the last axis, which "glu" halves. */
berth_tensor *bt_activate_by(layer_call *call, const char *option_name, berth_tensor *x);

berth_config *bt_set_activation(berth_config *config, berth_activation_function activation);
extern const char *const bt_activation_names[];

/* Whether a layer's output lies from 0 to 1, whatever its input. */
bool bt_makes_probabilities(const berth_config *config);

/* normalization.c: `x` over its norm along those axes, or over `least_norm` if that is more. */
berth_tensor *bt_unit_length(layer_call *call, berth_tensor *x, unsigned axes);

/* ids.c: a row of `table` for each of the ids. */
berth_tensor *bt_pick_rows(berth_graph *graph, berth_tensor *table, const layer_value *ids);

/* dense.c: the options of a layer that ends in a bias and an activation, and that bias or NULL. */
extern const option bt_bias_options[];
berth_tensor *bt_layer_bias(layer_call *call, int64_t width);

/* merging.c: formulas in which, as in TensorFlow, `x1` gets the whole gradient of a tie. */
#define MAXIMUM_FORMULA "x2 != x2 ? x2 : x1 < x2 ? x2 : x1"
#define MINIMUM_FORMULA "x2 != x2 ? x2 : x1 > x2 ? x2 : x1"

/* random.c: numbers spread evenly between two bounds, which differ from stream to stream. The first
 * axis is the batch's, or else the draws are the same in all parts of the batch. */
berth_tensor *bt_draw_for_samples(layer_call *call, berth_shape shape, double low, double high,
                                  uint32_t stream);
berth_tensor *bt_draw_for_batch(layer_call *call, berth_shape shape, double low, double high,
                                uint32_t stream);

/* input.c */
bool bt_is_input(const berth_config *config);
berth_status bt_input_shape(const berth_config *config, berth_shape *shape, bt_error *error);
berth_dtype bt_input_dtype(const berth_config *config);

static inline bool input_is_whole(const berth_config *config) {
    return bt_input_dtype(config) != BERTH_FLOAT32;
}

/* Whether data may have any size along an axis of a sample. */
bool bt_input_is_open(const berth_config *config, int64_t axis);

/* For shapes that may hold a BERTH_OPEN_SIZE: their number, the shape with `size` in place of each,
 * and text such as "None x 8". */
int bt_open_size_count(const berth_shape *shape);
berth_shape bt_shape_close(berth_shape shape, int64_t size);
short_text bt_open_shape_text(const berth_shape *shape);

/* Whether an input of a whole type can hold a number, once any fraction is dropped. */
bool bt_input_holds(const berth_config *config, double value);

/* weights/initializer.c: gives a weight its first value, unless it has one. */
berth_status bt_weight_initialize(layer_weight *weight, uint64_t seed);

/* weights/regularizer.c: the scalar that a regularizer adds to the loss for `x`, times `scale`; or
 * NULL if it adds nothing. */
berth_tensor *bt_penalty(berth_graph *graph, const berth_config *regularizer, berth_tensor *x,
                         double scale);

/* What bt_penalty() takes for a layer's outputs, or NULL. */
const berth_config *bt_activity_regularizer(const berth_config *layer);

/* weights/constraint.c: what a constraint makes of a weight. */
berth_tensor *bt_constrain(berth_graph *graph, const berth_config *constraint, berth_tensor *w);

/* A weight's option such as `kernel_regularizer`, given its ending; or NULL. */
const berth_config *bt_weight_option(const layer_weight *weight, const char *ending);

static inline bool layer_is_trainable(const berth_layer *layer, const berth_config *part) {
    return option_flag(layer->config, "trainable") && option_flag(part, "trainable");
}

/* Whether training moves it by the batches' statistics. */
static inline bool weight_is_moving(const layer_weight *weight) {
    return weight->spec.follows_batches && layer_is_trainable(weight->layer, weight->config);
}

static inline bool weight_is_trained(const layer_weight *weight) {
    return !weight->spec.fixed && layer_is_trainable(weight->layer, weight->config);
}

static inline bool weight_is_penalized(const layer_weight *weight) {
    return weight_is_trained(weight) || option_flag(weight->layer->config, "penalized_if_frozen");
}

#endif
