/* The operations that work element by element, most of which are a formula. */
#include "model/layers/graph_parts.h"
#include "model/layers/operations/operation.h"

/* The type of a result. */
typedef enum {
    FLOATS,
    ALIKE, /* It is whole if its operands are, apart from a condition. */
    TRUTH
} result_kind;

typedef struct {
    layer_methods layer;
    const char *formula; /* Of its operands, or of `x`; and of its options. */
    result_kind result;
} formula_methods;

static berth_tensor *call_formula(layer_call *call, berth_tensor *x) {
    (void)x;
    berth_graph *graph = call->graph;
    const formula_methods *methods = call->config->class->methods;
    layer_value operands[MOST_OPERANDS] = {{0}};
    size_t count = bt_read_operands(call, operands);
    if (!bt_expect_aligned(call, operands, count)) {
        return NULL;
    }
    bool is_whole = methods->result != FLOATS;
    bool is_exact = is_whole;
    bool has_bytes = false;
    for (size_t i = 0; i < count; i++) {
        bool is_condition = count == MOST_OPERANDS && i == 0;
        is_whole &= is_condition || operands[i].dtype != BERTH_FLOAT32;
        is_exact &= operands[i].dtype != BERTH_FLOAT32 && operands[i].integers != NULL;
        has_bytes |= !is_condition && operands[i].dtype == BERTH_UINT8;
    }
    if (methods->result == ALIKE && is_whole && has_bytes) {
        bt_graph_refuse(graph, "in Keras, arithmetic on uint8 wraps around at 256; make an operand "
                               "a float, such as 2.0 for 2");
    }
    named_term terms[MOST_OPERANDS];
    for (size_t i = 0; i < count; i++) {
        terms[i] = (named_term){
            count == 1 ? "x" : berth_config_option(call->config, i)->name,
            tensor_term(is_exact ? bt_as_integers(graph, &operands[i]) : operands[i].floats)};
    }
    berth_tensor *y = bt_graph_evaluate(graph, methods->formula,
                                        bt_option_terms(graph, call->config, terms, count));
    call->outputs->dtype = is_whole || methods->result == TRUTH ? BERTH_INT32 : BERTH_FLOAT32;
    return is_exact ? bt_give_integers(call, y) : y;
}

/* To its own type, Keras gives back the very tensor, with its mask. */
static berth_tensor *call_cast(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    int64_t dtype = option_integer(call->config, "dtype");
    if (dtype < DTYPE_INT32) {
        call->outputs->mask = call->inputs->dtype == BERTH_FLOAT32 ? call->inputs->mask : NULL;
        return x;
    }
    berth_tensor *whole = bt_as_integers(graph, call->inputs);
    if (dtype == DTYPE_BOOL) {
        berth_tensor *truth = bt_graph_formula(graph, "x != 0", {"x", tensor_term(x)});
        whole = berth_op_cast(graph, truth, BERTH_INT32, 1);
    } else if (dtype == DTYPE_UINT8) {
        whole = bt_graph_formula(graph, "modulo(x, 256)", {"x", tensor_term(whole)});
    }
    berth_tensor *y = bt_give_integers(call, whole);
    call->outputs->dtype = dtype == DTYPE_UINT8 ? BERTH_UINT8 : BERTH_INT32;
    return y;
}

static berth_tensor *stop_gradient(layer_call *call, berth_tensor *x) {
    return berth_op_stop_gradient(call->graph, x);
}

static berth_tensor *call_stop_gradient(layer_call *call, berth_tensor *x) {
    (void)x;
    return bt_move_elements(call, stop_gradient);
}

/* keras.activations.relu() has the options and the arithmetic of the layer. */
static berth_tensor *call_like_relu(layer_call *call, berth_tensor *x) {
    const layer_methods *methods = bt_config_class_named("ReLU")->methods;
    return methods->call(call, x);
}

static const option pair[] = {OPERAND("x1"), OPERAND("x2"), {0}};
static const option alpha[] = {{"alpha", OPTION_NUMBER, FLOAT_RANGE, .initial = 1}, {0}};
static const option typed[] = {RESULT_DTYPE(NONE_AT_FIRST), {0}};

// clang-format off
#define WITH(name, short_name, options, result, formula, ...) \
    {BERTH_CONFIG_LAYER, "ops." name, short_name, {options}, .methods = &(const formula_methods){ \
        {call_formula, .is_operation = true, __VA_ARGS__}, formula, result}}
#define UNARY(name, short_name, result, formula) WITH(name, short_name, NULL, result, formula, )
#define BINARY(name, short_name, result, formula) WITH(name, short_name, pair, result, formula, )
#define FUNCTION(name, function) UNARY(name, function, FLOATS, function "(x)")
#define ARITHMETIC(name, short_name, result, formula) \
    WITH(name, short_name, pair, result, formula, .data = DATA_SCALED)
#define SQUASHING(name, function) \
    WITH(name, function, NULL, FLOATS, function "(x)", .makes_probabilities = true)

const config_class bt_elementwise_operation_classes[] = {
    ARITHMETIC("Add", "add", ALIKE, "x1 + x2"),
    ARITHMETIC("Subtract", "subtract", ALIKE, "x1 - x2"),
    ARITHMETIC("Multiply", "multiply", ALIKE, "x1 * x2"),
    ARITHMETIC("Divide", "divide", FLOATS, "x1 / x2"),
    ARITHMETIC("TrueDivide", "true_divide", FLOATS, "x1 / x2"),
    BINARY("DivideNoNan", "divide_no_nan", FLOATS, "x2 ? x1 / (x2 ? x2 : 1) : 0"),
    BINARY("FloorDivide", "floor_divide", ALIKE, "floor_divide(x1, x2)"),
    BINARY("Mod", "mod", ALIKE, "modulo(x1, x2)"),
    BINARY("Power", "power", ALIKE, "power(x1, x2)"),
    BINARY("Maximum", "maximum", ALIKE, MAXIMUM_FORMULA),
    BINARY("Minimum", "minimum", ALIKE, MINIMUM_FORMULA),
    BINARY("Arctan2", "arctan2", FLOATS, "atan2(x1, x2)"),
    BINARY("Equal", "equal", TRUTH, "x1 == x2"),
    BINARY("NotEqual", "not_equal", TRUTH, "x1 != x2"),
    BINARY("Greater", "greater", TRUTH, "x1 > x2"),
    BINARY("GreaterEqual", "greater_equal", TRUTH, "x1 >= x2"),
    BINARY("Less", "less", TRUTH, "x1 < x2"),
    BINARY("LessEqual", "less_equal", TRUTH, "x1 <= x2"),
    BINARY("LogicalAnd", "logical_and", TRUTH, "logical_and(x1, x2)"),
    BINARY("LogicalOr", "logical_or", TRUTH, "logical_or(x1, x2)"),
    BINARY("LogicalXor", "logical_xor", TRUTH, "logical_xor(x1, x2)"),
    UNARY("LogicalNot", "logical_not", TRUTH, "x == 0"),
    UNARY("Isnan", "isnan", TRUTH, "x != x"),
    UNARY("Isfinite", "isfinite", TRUTH, "is_finite(x)"),
    WITH("Where", "where", OPTIONS(OPERAND("condition"), OPERAND("x1"), OPERAND("x2")), ALIKE,
         "condition ? x1 : x2", ),

    UNARY("Copy", "copy", ALIKE, "x"),
    WITH("ZerosLike", "zeros_like", typed, ALIKE, "x ? 0 : 0", ),
    WITH("OnesLike", "ones_like", typed, ALIKE, "x ? 1 : 1", ),
    UNARY("Negative", "negative", ALIKE, "-x"),
    UNARY("Absolute", "absolute", ALIKE, "abs(x)"),
    UNARY("Sign", "sign", ALIKE, "sign(x)"),
    UNARY("Square", "square", ALIKE, "square(x)"),
    FUNCTION("Sqrt", "sqrt"),
    FUNCTION("math.Rsqrt", "rsqrt"),
    FUNCTION("Reciprocal", "reciprocal"),
    FUNCTION("Exp", "exp"),
    FUNCTION("Expm1", "expm1"),
    FUNCTION("Log", "log"),
    FUNCTION("Log1p", "log1p"),
    UNARY("Log2", "log2", FLOATS, "log(x) / log(2)"),
    UNARY("Log10", "log10", FLOATS, "log(x) / log(10)"),
    FUNCTION("Sin", "sin"),
    FUNCTION("Cos", "cos"),
    FUNCTION("Tan", "tan"),
    UNARY("Arcsin", "arcsin", FLOATS, "asin(x)"),
    UNARY("Arccos", "arccos", FLOATS, "acos(x)"),
    UNARY("Arctan", "arctan", FLOATS, "atan(x)"),
    FUNCTION("Sinh", "sinh"),
    FUNCTION("Cosh", "cosh"),
    FUNCTION("Tanh", "tanh"),
    UNARY("Arcsinh", "arcsinh", FLOATS, "asinh(x)"),
    UNARY("Arccosh", "arccosh", FLOATS, "acosh(x)"),
    UNARY("Arctanh", "arctanh", FLOATS, "atanh(x)"),
    FUNCTION("math.Erf", "erf"),
    FUNCTION("Floor", "floor"),
    FUNCTION("Ceil", "ceil"),
    WITH("Round", "round", OPTIONS({"decimals", OPTION_INTEGER, .low = -30, .limit = 31}), FLOATS,
         "decimals ? round(x * power(10, decimals)) / power(10, decimals) : round(x)", ),
    WITH("Clip", "clip", OPTIONS({"x_min", OPTION_NUMBER, DATA_RANGE, .required = true},
                                 {"x_max", OPTION_NUMBER, DATA_RANGE, .required = true}),
         FLOATS, "clip(x, x_min, x_max)", ),

    FUNCTION("nn.Relu", "relu"),
    FUNCTION("nn.Relu6", "relu6"),
    SQUASHING("nn.Sigmoid", "sigmoid"),
    SQUASHING("nn.HardSigmoid", "hard_sigmoid"),
    FUNCTION("nn.Silu", "silu"),
    FUNCTION("nn.HardSilu", "hard_silu"),
    FUNCTION("nn.Softplus", "softplus"),
    UNARY("nn.Softsign", "softsign", FLOATS, "x / (1 + abs(x))"),
    UNARY("nn.LogSigmoid", "log_sigmoid", FLOATS, "-softplus(-x)"),
    UNARY("nn.HardTanh", "hard_tanh", FLOATS, "clip(x, -1, 1)"),
    UNARY("nn.TanhShrink", "tanh_shrink", FLOATS, "x - tanh(x)"),
    UNARY("nn.Selu", "selu", FLOATS, "1.0507009873554805 * elu(x, 1.6732632423543772)"),
    WITH("nn.Elu", "elu", alpha, FLOATS, "elu(x, alpha)", ),
    WITH("nn.Celu", "celu", alpha, FLOATS, "x > 0 ? x : alpha * expm1((x > 0 ? 0 : x) / alpha)", ),
    WITH("nn.LeakyRelu", "leaky_relu",
         OPTIONS({"negative_slope", OPTION_NUMBER, FLOAT_RANGE, .initial = 0.2}), FLOATS,
         "leaky_relu(x, negative_slope)", ),
    WITH("nn.Gelu", "gelu", OPTIONS({"approximate", OPTION_FLAG, .initial = true}), FLOATS,
         "approximate ? 0.5 * x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x * x * x))) : gelu(x)", ),
    OPERATION("activations.ReLU", "re_lu",
              OPTIONS({"max_value", OPTION_NUMBER, NONE_AT_FIRST, BOUND_RANGE},
                      {"negative_slope", OPTION_NUMBER, POSITIVE_RANGE},
                      {"threshold", OPTION_NUMBER, POSITIVE_RANGE}),
              call_like_relu),

    OPERATION("core.Cast", "cast", OPTIONS(RESULT_DTYPE(.required = true)), call_cast, DATA_SCALED,
              .keeps_probabilities = true, .may_pass_on = true),
    OPERATION("core.StopGradient", "stop_gradient", NULL, call_stop_gradient,
              .keeps_probabilities = true),
    {0},
};
// clang-format on
