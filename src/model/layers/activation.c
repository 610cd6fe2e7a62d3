/* The activation functions, and the layers that are only one of them. */
#include "core/graph/expression.h"
#include "model/layers/layer.h"

static int64_t last_size(const berth_tensor *x) {
    return x == NULL ? 0 : type_columns(&x->type);
}

static berth_tensor *glu(berth_graph *graph, berth_tensor *x) {
    int64_t half = last_size(x) / 2;
    if (2 * half != last_size(x)) {
        bt_graph_refuse(graph, "glu halves the last axis, whose size must be even, but is %d",
                        (int)last_size(x));
    }
    berth_tensor *values = berth_op_pad(graph, x, -1, 0, -half);
    berth_tensor *gates = berth_op_pad(graph, x, -1, -half, 0);
    return berth_op_multiply(graph, values, berth_op_sigmoid(graph, gates));
}

/* What lies above the level at which those parts sum to 1. Taking the k largest alone gives a
 * level for each k, and the right one is the highest. */
static berth_tensor *sparsemax(berth_graph *graph, berth_tensor *x) {
    berth_tensor *sums =
        berth_op_cumsum(graph, berth_op_sort(graph, x, -1, true), -1, false, false);
    berth_tensor *ones = berth_op_fill(graph, BERTH_SHAPE(last_size(x)), 1);
    berth_tensor *counts = berth_op_cumsum(graph, ones, -1, false, false);
    berth_tensor *levels = berth_op_divide(graph, berth_op_affine(graph, sums, 1, -1), counts);
    berth_tensor *level = berth_op_reduce(graph, levels, BERTH_REDUCE_MAX, &(int){-1}, 1, true);
    return berth_op_relu(graph, berth_op_subtract(graph, x, level));
}

/* X(its berth_activation_function, its name, its formula or NULL, the op that it is instead).
 * A formula's gradient follows from its text, and fusion makes one kernel of it. */
#define ACTIVATION_LIST(X) \
    X(BERTH_LINEAR, "linear", "x", NULL) \
    X(BERTH_RELU, "relu", "relu(x)", NULL) \
    X(BERTH_SIGMOID, "sigmoid", "sigmoid(x)", NULL) \
    X(BERTH_TANH, "tanh", "tanh(x)", NULL) \
    X(BERTH_SOFTMAX, "softmax", NULL, berth_op_softmax) \
    X(BERTH_RELU6, "relu6", "relu6(x)", NULL) \
    X(BERTH_LEAKY_RELU, "leaky_relu", "leaky_relu(x, 0.2)", NULL) \
    X(BERTH_ELU, "elu", "elu(x, 1)", NULL) \
    X(BERTH_SELU, "selu", NULL, berth_op_selu) \
    X(BERTH_GELU, "gelu", "gelu(x)", NULL) \
    X(BERTH_SILU, "silu", "silu(x)", NULL) \
    X(BERTH_SOFTPLUS, "softplus", "softplus(x)", NULL) \
    X(BERTH_HARD_SIGMOID, "hard_sigmoid", "hard_sigmoid(x)", NULL) \
    X(BERTH_HARD_SILU, "hard_silu", "hard_silu(x)", NULL) \
    X(BERTH_LOG_SOFTMAX, "log_softmax", NULL, berth_op_log_softmax) \
    X(BERTH_MISH, "mish", "x * tanh(softplus(x))", NULL) \
    X(BERTH_CELU, "celu", "elu(x, 1)", NULL) \
    X(BERTH_EXPONENTIAL, "exponential", "exp(x)", NULL) \
    X(BERTH_GLU, "glu", NULL, glu) \
    X(BERTH_HARD_SHRINK, "hard_shrink", "abs(x) <= 0.5 ? 0 : x", NULL) \
    X(BERTH_HARD_TANH, "hard_tanh", "clip(x, -1, 1)", NULL) \
    X(BERTH_LOG_SIGMOID, "log_sigmoid", "-softplus(-x)", NULL) \
    X(BERTH_SOFT_SHRINK, "soft_shrink", "x - clip(x, -0.5, 0.5)", NULL) \
    X(BERTH_SOFTSIGN, "softsign", "x / (1 + abs(x))", NULL) \
    X(BERTH_SPARSE_PLUS, "sparse_plus", "x < 1 ? 0.25 * square(relu(x + 1)) : x", NULL) \
    X(BERTH_SPARSE_SIGMOID, "sparse_sigmoid", "x >= 1 ? 1 : 0.5 * relu(x + 1)", NULL) \
    X(BERTH_SPARSEMAX, "sparsemax", NULL, sparsemax) \
    X(BERTH_SQUAREPLUS, "squareplus", "0.5 * (x + sqrt(square(x) + 4))", NULL) \
    X(BERTH_TANH_SHRINK, "tanh_shrink", "x - tanh(x)", NULL)

#define ACTIVATION_NAME(function, name, text, op) [function] = (name),
#define ACTIVATION_ROW(function, name, text, op) [function] = {text, op},
#define ACTIVATION_PLACE(function, name, text, op) PLACE_OF_##function,

/* Those that Keras 3 never writes come last, and can be given only as text. */
enum {
    ACTIVATION_LIST(ACTIVATION_PLACE) FUNCTION_COUNT,
    SWISH = FUNCTION_COUNT,
    HARD_SWISH,
    KERAS_2_HARD_SIGMOID
};

const char *const bt_activation_names[] = {
    ACTIVATION_LIST(ACTIVATION_NAME)[SWISH] = "swish",
    [HARD_SWISH] = "hard_swish",
    [KERAS_2_HARD_SIGMOID] = "keras2_hard_sigmoid",
    NULL,
};

static berth_tensor *apply_named(berth_graph *graph, const berth_config *config,
                                 const char *option_name, berth_tensor *x) {
    static const struct {
        const char *text;
        berth_tensor *(*op)(berth_graph *, berth_tensor *);
    } functions[] = {[SWISH] = {"silu(x)"},
                     [HARD_SWISH] = {"hard_silu(x)"},
                     [KERAS_2_HARD_SIGMOID] = {"clip(affine(x, 0.2, 0.5), 0, 1)"},
                     ACTIVATION_LIST(ACTIVATION_ROW)};
    int64_t function = option_integer(config, option_name);
    WITH_STEM(graph, bt_activation_names[function]);
    return functions[function].op != NULL
               ? functions[function].op(graph, x)
               : bt_graph_formula(graph, functions[function].text, {"x", tensor_term(x)});
}

berth_tensor *bt_activate_by(layer_call *call, const char *option_name, berth_tensor *x) {
    if (x != NULL && bt_option(call->config, option_name)->config != NULL) {
        layer_value y = {0};
        bt_sublayer_run(call, option_name, &(layer_value){x, BERTH_FLOAT32, .is_computed = true}, 1,
                        &y);
        return y.floats;
    }
    int64_t function = option_integer(call->config, option_name);
    if (x != NULL && (function == BERTH_SOFTMAX || function == BERTH_LOG_SOFTMAX)) {
        bt_layer_expect_rank(call, x, 1, BERTH_MAX_RANK, "at least a vector for softmax");
    } else if (x != NULL && (function == BERTH_GLU || function == BERTH_SPARSEMAX)) {
        bt_layer_expect_rank(call, x, 1, BERTH_MAX_RANK, "at least a vector for its activation");
    }
    return apply_named(call->graph, call->config, option_name, x);
}

berth_tensor *bt_activate(layer_call *call, berth_tensor *x) {
    return bt_activate_by(call, "activation", x);
}

/* The part from the threshold up, in the forms whose gradients Keras has at the kinks. */
static berth_tensor *rectify(const layer_call *call, berth_tensor *x, double threshold) {
    berth_graph *graph = call->graph;
    const berth_option *ceiling = bt_option(call->config, "max_value");
    if (threshold == 0 && ceiling->number == 6) {
        return berth_op_relu6(graph, x);
    }
    if (threshold == 0) {
        x = berth_op_relu(graph, x);
    } else {
        berth_tensor *edge = berth_op_fill(graph, BERTH_SCALAR, threshold);
        x = berth_op_multiply(graph, x, berth_op_greater(graph, x, edge));
    }
    return ceiling->type == BERTH_OPTION_NONE ? x : berth_op_clip(graph, x, 0, ceiling->number);
}

static berth_tensor *call_relu(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    double slope = option_number(call->config, "negative_slope");
    double threshold = option_number(call->config, "threshold");
    if (slope != 0 && threshold == 0 && !option_is_set(call->config, "max_value")) {
        return berth_op_leaky_relu(graph, x, slope);
    }
    berth_tensor *above = rectify(call, x, threshold);
    if (slope == 0) {
        return above;
    }
    berth_tensor *below = berth_op_relu(graph, berth_op_affine(graph, x, -1, threshold));
    return berth_op_add(graph, above, berth_op_affine(graph, below, -slope, 0));
}

static berth_tensor *call_thresholded_relu(layer_call *call, berth_tensor *x) {
    return bt_graph_formula(call->graph, "x * (x > theta)", {"x", tensor_term(x)},
                            {"theta", number_term(option_number(call->config, "theta"))});
}

static berth_tensor *call_leaky_relu(layer_call *call, berth_tensor *x) {
    return berth_op_leaky_relu(call->graph, x, option_number(call->config, "negative_slope"));
}

static berth_tensor *call_prelu(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    berth_shape shape = bt_shape_keeping(x, ~bt_layer_axes(call, x, "shared_axes"));
    berth_tensor *alpha =
        bt_layer_weight(call, (weight_spec){"alpha", .shape = bt_shape_drop(&shape, 0, 1)});
    berth_tensor *below = berth_op_relu(graph, berth_op_affine(graph, x, -1, 0));
    berth_tensor *leak = berth_op_multiply(graph, below, alpha);
    return berth_op_subtract(graph, berth_op_relu(graph, x), leak);
}

static berth_tensor *call_elu(layer_call *call, berth_tensor *x) {
    return berth_op_elu(call->graph, x, option_number(call->config, "alpha"));
}

const config_class bt_activation_classes[] = {
    {BERTH_CONFIG_LAYER,
     "Activation",
     "activation",
     {OPTIONS({"activation", OPTION_CHOICE, BERTH_CONFIG_LAYER, .required = true,
               .choices = bt_activation_names})},
     METHODS(bt_activate, .masks = MASK_KEPT, .may_pass_on = true)},
    {BERTH_CONFIG_LAYER,
     "ReLU",
     "re_lu",
     {OPTIONS({"max_value", OPTION_NUMBER, NONE_AT_FIRST, BOUND_RANGE},
              {"negative_slope", OPTION_NUMBER, POSITIVE_RANGE},
              {"threshold", OPTION_NUMBER, POSITIVE_RANGE})},
     METHODS(call_relu, .masks = MASK_KEPT)},
    {BERTH_CONFIG_LAYER,
     "ThresholdedReLU",
     "thresholded_re_lu",
     {OPTIONS({"theta", OPTION_NUMBER, POSITIVE_RANGE, .initial = 1})},
     METHODS(call_thresholded_relu, .masks = MASK_KEPT)},
    {BERTH_CONFIG_LAYER,
     "LeakyReLU",
     "leaky_re_lu",
     {OPTIONS({"negative_slope", OPTION_NUMBER, POSITIVE_RANGE, .initial = 0.3})},
     METHODS(call_leaky_relu, .masks = MASK_KEPT)},
    {BERTH_CONFIG_LAYER,
     "PReLU",
     "p_re_lu",
     {OPTIONS(TRAINED_WEIGHT(alpha, "Zeros"),
              {"shared_axes", OPTION_INTEGERS, NONE_AT_FIRST, .low = 1, .limit = BERTH_MAX_RANK})},
     METHODS(call_prelu, .masks = MASK_KEPT)},
    {BERTH_CONFIG_LAYER,
     "ELU",
     "elu",
     {OPTIONS({"alpha", OPTION_NUMBER, FLOAT_RANGE, .initial = 1})},
     METHODS(call_elu, .masks = MASK_KEPT)},
    {0},
};

bool bt_makes_probabilities(const berth_config *config) {
    if (bt_option(config, "activation")->config != NULL) {
        return bt_makes_probabilities(bt_option(config, "activation")->config);
    }
    const layer_methods *methods = config->class->methods;
    int64_t function = option_integer(config, "activation");
    bool is_capped = option_is_set(config, "max_value") &&
                     option_number(config, "max_value") <= 1 &&
                     option_number(config, "negative_slope") == 0;
    return methods->makes_probabilities || is_capped || function == BERTH_SOFTMAX ||
           function == BERTH_SIGMOID || function == BERTH_HARD_SIGMOID ||
           function == KERAS_2_HARD_SIGMOID || function == BERTH_SPARSE_SIGMOID ||
           function == BERTH_SPARSEMAX;
}

berth_config *bt_set_activation(berth_config *config, berth_activation_function activation) {
    return bt_set_choice(config, "activation", (int)activation, FUNCTION_COUNT);
}

berth_config *berth_activation(berth_activation_function activation) {
    return bt_set_activation(berth_config_from_class("Activation"), activation);
}

berth_config *berth_relu(void) {
    return berth_config_from_class("ReLU");
}

berth_config *berth_leaky_relu(double negative_slope) {
    return berth_set_number(berth_config_from_class("LeakyReLU"), "negative_slope", negative_slope);
}

berth_config *berth_prelu(void) {
    return berth_config_from_class("PReLU");
}

berth_config *berth_elu(double alpha) {
    return berth_set_number(berth_config_from_class("ELU"), "alpha", alpha);
}
