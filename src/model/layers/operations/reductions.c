/* The operations that compute along axes: reductions, running sums, and normalizing. */
#include "model/layers/graph_parts.h"
#include "model/layers/operations/operation.h"

static berth_tensor *reduce(layer_call *call, berth_tensor *x, berth_reduction how, bool keeps) {
    if (x == NULL) {
        return NULL;
    }
    unsigned bits = bt_operation_axes(call, x);
    int axes[BERTH_MAX_RANK] = {0};
    size_t count = 0;
    for (int axis = 0; axis < BERTH_MAX_RANK; axis++) {
        if ((bits & 1U << axis) != 0) {
            axes[count++] = axis;
        }
    }
    return berth_op_reduce(call->graph, x, how, axes, count, keeps);
}

static berth_tensor *reduce_as_asked(layer_call *call, berth_tensor *x, berth_reduction how) {
    return reduce(call, x, how, option_flag(call->config, "keepdims"));
}

static berth_tensor *call_reduction(layer_call *call, berth_tensor *x) {
    berth_reduction how = (berth_reduction)call->config->class->variant;
    bool is_exact = call->inputs->integers != NULL && how != BERTH_REDUCE_MEAN;
    berth_tensor *y =
        reduce_as_asked(call, is_exact ? bt_as_integers(call->graph, call->inputs) : x, how);
    if (y != NULL && y->type.dtype == BERTH_INT32) {
        return bt_give_integers(call, y);
    }
    bool is_whole = how == BERTH_REDUCE_ANY || how == BERTH_REDUCE_ALL ||
                    (how != BERTH_REDUCE_MEAN && call->inputs->dtype != BERTH_FLOAT32);
    call->outputs->dtype = is_whole ? BERTH_INT32 : BERTH_FLOAT32;
    return y;
}

static berth_tensor *call_variance(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    berth_tensor *centred = berth_op_subtract(graph, x, reduce(call, x, BERTH_REDUCE_MEAN, true));
    return reduce_as_asked(call, berth_op_square(graph, centred), BERTH_REDUCE_MEAN);
}

static berth_tensor *call_deviation(layer_call *call, berth_tensor *x) {
    return berth_op_sqrt(call->graph, call_variance(call, x));
}

static berth_tensor *call_logsumexp(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    berth_tensor *most = reduce(call, berth_op_stop_gradient(graph, x), BERTH_REDUCE_MAX, true);
    most = bt_graph_formula(graph, "is_finite(m) ? m : 0", {"m", tensor_term(most)});
    berth_tensor *sum = reduce_as_asked(
        call, berth_op_exp(graph, berth_op_subtract(graph, x, most)), BERTH_REDUCE_SUM);
    return berth_op_add(graph, berth_op_log(graph, sum),
                        berth_op_reshape(graph, most, berth_tensor_shape(sum)));
}

/* The sum of the magnitudes, each to the power of `order`. */
static berth_tensor *sum_powers(layer_call *call, berth_tensor *x, double order, bool keeps) {
    berth_tensor *powers =
        bt_graph_formula(call->graph, "p == 2 ? square(x) : p == 1 ? abs(x) : power(abs(x), p)",
                         {"x", tensor_term(x)}, {"p", number_term(order)});
    return reduce(call, powers, BERTH_REDUCE_SUM, keeps);
}

/* With two axes, an order names a norm of matrices. */
static void expect_vectors(layer_call *call) {
    if (bt_option(call->config, "axis")->count > 1) {
        bt_graph_refuse(call->graph, "Berth has a norm of that order only along one axis");
    }
}

static berth_tensor *call_norm(layer_call *call, berth_tensor *x) {
    double order = 2;
    if (option_is_set(call->config, "ord")) {
        order = option_number(call->config, "ord");
        expect_vectors(call);
    }
    berth_tensor *sum = sum_powers(call, x, order, option_flag(call->config, "keepdims"));
    return bt_graph_formula(call->graph, "p == 2 ? sqrt(s) : p == 1 ? s : power(s, 1 / p)",
                            {"s", tensor_term(sum)}, {"p", number_term(order)});
}

static berth_tensor *call_normalize(layer_call *call, berth_tensor *x) {
    static const double keras_epsilon = 1e-7;
    double order = option_number(call->config, "order");
    bool has_epsilon = option_is_set(call->config, "epsilon");
    if (order != 2) {
        expect_vectors(call);
    }
    return bt_graph_formula(
        call->graph, "p == 2 ? x * rsqrt(maximum(s, e * e)) : x / maximum(power(s, 1 / p), e)",
        {"x", tensor_term(x)}, {"s", tensor_term(sum_powers(call, x, order, true))},
        {"p", number_term(order)},
        {"e", number_term(has_epsilon ? option_number(call->config, "epsilon") : keras_epsilon)});
}

static berth_tensor *along_axis(layer_call *call, berth_tensor *x,
                                berth_tensor *(*op)(berth_graph *, berth_tensor *)) {
    int axis = bt_operation_axis(call, x);
    return bt_swap_with_last(call->graph, op(call->graph, bt_swap_with_last(call->graph, x, axis)),
                             axis);
}

static berth_tensor *call_softmax(layer_call *call, berth_tensor *x) {
    return along_axis(call, x, berth_op_softmax);
}

static berth_tensor *call_log_softmax(layer_call *call, berth_tensor *x) {
    return along_axis(call, x, berth_op_log_softmax);
}

static berth_tensor *call_scan(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    int axis = bt_operation_axis(call, x);
    bool is_exact = call->inputs->integers != NULL;
    x = is_exact ? bt_as_integers(graph, call->inputs) : x;
    berth_tensor *y = call->config->class->variant == BERTH_REDUCE_SUM
                          ? berth_op_cumsum(graph, x, axis, false, false)
                          : berth_op_cumprod(graph, x, axis, false, false);
    call->outputs->dtype = call->inputs->dtype == BERTH_FLOAT32 ? BERTH_FLOAT32 : BERTH_INT32;
    return is_exact ? bt_give_integers(call, y) : y;
}

static const option reduced[] = {SOME_AXES(NONE_AT_FIRST), {"keepdims", OPTION_FLAG}, {0}};
static const option searched[] = {ONE_AXIS(NONE_AT_FIRST), {"keepdims", OPTION_FLAG}, {0}};
static const option scanned[] = {ONE_AXIS(NONE_AT_FIRST), {0}};
static const option last_axis[] = {ONE_AXIS(.initial = -1), {0}};

// clang-format off
#define VARIANT(name, short_name, options, function, how, keeps) \
    {BERTH_CONFIG_LAYER, "ops." name, short_name, {options}, \
     METHODS(function, .keeps_probabilities = (keeps), .is_operation = true), BERTH_REDUCE_##how}

const config_class bt_reduction_operation_classes[] = {
    VARIANT("Sum", "sum", reduced, call_reduction, SUM, false),
    VARIANT("Mean", "mean", reduced, call_reduction, MEAN, true),
    VARIANT("Max", "max", reduced, call_reduction, MAX, true),
    VARIANT("Amax", "amax", reduced, call_reduction, MAX, true),
    VARIANT("Min", "min", reduced, call_reduction, MIN, true),
    VARIANT("Amin", "amin", reduced, call_reduction, MIN, true),
    VARIANT("Prod", "prod", reduced, call_reduction, PRODUCT, true),
    VARIANT("Any", "any", reduced, call_reduction, ANY, true),
    VARIANT("All", "all", reduced, call_reduction, ALL, true),
    VARIANT("Argmax", "argmax", searched, call_reduction, ARGMAX, false),
    VARIANT("Argmin", "argmin", searched, call_reduction, ARGMIN, false),
    VARIANT("Cumsum", "cumsum", scanned, call_scan, SUM, false),
    VARIANT("Cumprod", "cumprod", scanned, call_scan, PRODUCT, true),
    OPERATION("Var", "var", reduced, call_variance),
    OPERATION("Std", "std", reduced, call_deviation),
    OPERATION("math.Logsumexp", "logsumexp", reduced, call_logsumexp),
    OPERATION("linalg.Norm", "norm",
              OPTIONS({"ord", OPTION_INTEGER, NONE_AT_FIRST, COUNT_RANGE}, SOME_AXES(NONE_AT_FIRST),
                      {"keepdims", OPTION_FLAG}),
              call_norm),
    OPERATION("nn.Normalize", "normalize",
              OPTIONS(SOME_AXES(.initial = -1), {"order", OPTION_INTEGER, COUNT_RANGE, .initial = 2},
                      {"epsilon", OPTION_NUMBER, NONE_AT_FIRST, POSITIVE_RANGE}),
              call_normalize),
    OPERATION("nn.Softmax", "softmax", last_axis, call_softmax, .makes_probabilities = true),
    OPERATION("nn.LogSoftmax", "log_softmax", last_axis, call_log_softmax),
    {0},
};
// clang-format on
