/* The operations of keras.ops that a Functional model may have among its layers, and their constant
 * operands. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "core/graph/constant.h"
#include "model/layers/layer.h"

static const char *const operand_dtypes[] = {"float32", "int32", NULL};

/* Its tensors have the shape that was given, and no batch axis. */
static layer_value read_constant(layer_call *call, const berth_option *operand) {
    berth_graph *graph = call->graph;
    const berth_option *values = bt_option(operand->config, "value");
    const berth_option *sizes = bt_option(operand->config, "shape");
    berth_shape shape = {(int64_t)sizes->count};
    for (size_t axis = 0; axis < sizes->count && axis < BERTH_MAX_RANK; axis++) {
        shape.dims[axis] = (int64_t)sizes->numbers[axis];
    }
    bool is_whole = option_flag(operand->config, "dtype");
    bool suits = berth_shape_count(shape) == (int64_t)values->count;
    for (size_t i = 0; is_whole && i < values->count; i++) {
        double next = values->numbers[i];
        suits &= next == floor(next) && next >= INT32_MIN && next <= INT32_MAX;
    }
    if (!suits) {
        bt_graph_refuse(graph, "the values of %s do not suit its shape or its dtype",
                        operand->name);
        return (layer_value){0};
    }
    layer_value constant = {.dtype = is_whole ? BERTH_INT32 : BERTH_FLOAT32};
    bool is_single = values->count == 1;
    constant.floats =
        is_single ? berth_op_fill(graph, shape, values->numbers[0])
                  : bt_constant(graph, operand->name, BERTH_FLOAT32, shape, values->numbers);
    if (is_whole) {
        constant.integers =
            is_single ? berth_op_constant(graph, BERTH_INT32, shape, values->numbers[0])
                      : bt_constant(graph, operand->name, BERTH_INT32, shape, values->numbers);
    }
    return constant;
}

/* Gives each operand: a constant, or else the next input. NumPy's broadcasting would match a batch
 * with another axis unless all inputs have one rank, and no constant reaches the batch's axis. */
static bool read_operands(layer_call *call, layer_value *operands) {
    const layer_value *next = call->inputs;
    int64_t rank = next->floats->type.shape.rank;
    for (size_t i = 0; i < berth_config_operand_count(call->config); i++) {
        const berth_option *given = berth_config_option(call->config, i);
        operands[i] = given->config != NULL ? read_constant(call, given) : *next++;
        if (!bt_graph_usable(call->graph)) {
            return false;
        }
        berth_shape shape = berth_tensor_shape(operands[i].floats);
        bool spares_batch = shape.rank < rank || (shape.rank == rank && shape.dims[0] == 1);
        if (given->config != NULL ? !spares_batch : shape.rank != rank) {
            bt_graph_refuse(call->graph,
                            "broadcasting would match the batch with another axis of %s; reshape "
                            "the operands to as many axes as each other",
                            given->name);
        }
    }
    return bt_graph_usable(call->graph);
}

static berth_tensor *exactly(berth_graph *graph, const layer_value *value) {
    return berth_op_reshape(graph, value->integers, value->floats->type.shape);
}

enum { ADD, SUBTRACT, MULTIPLY, DIVIDE };

static berth_tensor *call_arithmetic(layer_call *call, berth_tensor *x) {
    static berth_tensor *(*const builders[])(berth_graph *, berth_tensor *,
                                             berth_tensor *) = {[ADD] = berth_op_add,
                                                                [SUBTRACT] = berth_op_subtract,
                                                                [MULTIPLY] = berth_op_multiply,
                                                                [DIVIDE] = berth_op_divide};
    (void)x;
    berth_graph *graph = call->graph;
    int64_t function = call->config->class->variant;
    layer_value pair[2] = {{0}};
    if (!read_operands(call, pair)) {
        return NULL;
    }
    bool is_whole =
        function != DIVIDE && pair[0].dtype != BERTH_FLOAT32 && pair[1].dtype != BERTH_FLOAT32;
    if (is_whole && (pair[0].dtype == BERTH_UINT8 || pair[1].dtype == BERTH_UINT8)) {
        bt_graph_refuse(graph, "in Keras, arithmetic on uint8 wraps around at 256; make an operand "
                               "a float, such as 2.0 for 2");
    }
    layer_value *result = call->outputs;
    result->dtype = is_whole ? BERTH_INT32 : BERTH_FLOAT32;
    if (!is_whole || pair[0].integers == NULL || pair[1].integers == NULL) {
        return builders[function](graph, pair[0].floats, pair[1].floats);
    }
    berth_tensor *first = exactly(graph, &pair[0]);
    result->integers = builders[function](graph, first, exactly(graph, &pair[1]));
    return berth_op_cast(graph, result->integers, BERTH_FLOAT32, 1);
}

static size_t count_parts(const berth_config *config) {
    const berth_option *cuts = bt_option(config, "indices_or_sections");
    return cuts->type == BERTH_OPTION_INTEGERS ? cuts->count + 1 : (size_t)cuts->number;
}

static int64_t count_sections(const berth_config *config) {
    const berth_option *cuts = bt_option(config, "indices_or_sections");
    return cuts->type == BERTH_OPTION_INTEGERS ? 1 : (int64_t)cuts->number;
}

static int64_t part_end(const berth_option *cuts, size_t part, int64_t size) {
    if (cuts->type != BERTH_OPTION_INTEGERS) {
        return size / (int64_t)cuts->number * (int64_t)(part + 1);
    }
    return part < cuts->count ? min_of((int64_t)cuts->numbers[part], size) : size;
}

static berth_tensor *call_split(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    const berth_option *cuts = bt_option(call->config, "indices_or_sections");
    int axis = bt_layer_axis(call, x, option_number(call->config, "axis"));
    int64_t size = x->type.shape.dims[axis];
    int64_t sections = count_sections(call->config);
    if (size % sections != 0) {
        bt_graph_refuse(graph, "a size of %" PRId64 " cannot be split into %" PRId64 " equal parts",
                        size, sections);
    }
    int64_t start = 0;
    for (size_t i = 0; i < count_parts(call->config) && bt_graph_usable(graph); i++) {
        int64_t end = part_end(cuts, i, size);
        if (end <= start) {
            bt_graph_refuse(graph, "part %zu of a size of %" PRId64 " would be empty", i + 1, size);
        }
        call->outputs[i].floats = berth_op_pad(graph, x, axis, -start, end - size);
        call->outputs[i].dtype = call->inputs->dtype;
        start = end;
    }
    return call->outputs->floats;
}

// clang-format off
#define ARITHMETIC(name, short_name, function, use) \
    {BERTH_CONFIG_LAYER, "ops." name, short_name, {OPTIONS(OPERAND("x1"), OPERAND("x2"))}, \
     METHODS(call_arithmetic, use, .is_operation = true), function}
// clang-format on

const config_class bt_operation_classes[] = {
    ARITHMETIC("Add", "add", ADD, DATA_COMPUTED),
    ARITHMETIC("Subtract", "subtract", SUBTRACT, DATA_COMPUTED),
    ARITHMETIC("Multiply", "multiply", MULTIPLY, DATA_SCALED),
    ARITHMETIC("Divide", "divide", DIVIDE, DATA_SCALED),
    ARITHMETIC("TrueDivide", "true_divide", DIVIDE, DATA_SCALED),
    {BERTH_CONFIG_LAYER,
     "ops.Split",
     "split",
     {OPTIONS(
         {"indices_or_sections", OPTION_NUMBERS, .is_whole = true, COUNT_RANGE, .required = true},
         {"axis", OPTION_INTEGER, AXIS_RANGE})},
     METHODS(call_split, .output_count = count_parts, .count_factor = count_sections,
             .keeps_probabilities = true, .is_operation = true)},
    {BERTH_CONFIG_OPERAND,
     "Operand",
     "operand",
     {OPTIONS({"value", OPTION_NUMBERS, DATA_RANGE, .required = true},
              {"shape", OPTION_INTEGERS, NONE_AT_FIRST, COUNT_RANGE},
              {"dtype", OPTION_CHOICE, .choices = operand_dtypes})}},
    {0},
};

berth_config *berth_operation(const char *name, berth_config *x1, berth_config *x2) {
    const config_class *class = bt_operation_classes;
    name = name == NULL ? "" : name;
    while (class->kind == BERTH_CONFIG_LAYER && strcmp(class->short_name, name) != 0) {
        class ++;
    }
    bool is_known = class->kind == BERTH_CONFIG_LAYER;
    berth_config *config = bt_config_create(is_known ? class : bt_operation_classes);
    if (!is_known && config->mistake.status == BERTH_OK) {
        bt_error_set(&config->mistake, BERTH_ERROR_ARGUMENT,
                     "there is no operation \"%.100s\"; use add, subtract, multiply or divide",
                     name);
    }
    config = x1 == NULL ? config : berth_set_config(config, "x1", x1);
    return x2 == NULL ? config : berth_set_config(config, "x2", x2);
}

berth_config *berth_scalar(double value) {
    return berth_set_number(berth_config_from_class("Operand"), "value", value);
}

static berth_status read_values(berth_config *config, const berth_array *values) {
    if (values == NULL || values->data == NULL) {
        return FAIL_ARGUMENT(&config->mistake, "an operand's array, or its data, is NULL");
    }
    TRY(bt_type_check(&(tensor_type){values->dtype, values->shape}, &config->mistake));
    int64_t count = min_of(berth_shape_count(values->shape), MAX_LIST_LENGTH + 1);
    double *numbers = calloc((size_t)count, sizeof *numbers);
    if (numbers == NULL) {
        return FAIL_MEMORY(&config->mistake);
    }
    for (int64_t i = 0; i < count; i++) {
        numbers[i] = bt_array_element(values, i);
    }
    berth_set_list(config, "value", numbers, (size_t)count);
    free(numbers);
    return BERTH_OK;
}

berth_config *berth_operand(const berth_array *values) {
    berth_config *config = berth_config_from_class("Operand");
    if (config->mistake.status != BERTH_OK || read_values(config, values) != BERTH_OK) {
        return config;
    }
    if (values->shape.rank == 0) {
        berth_set_number(config, "value", bt_array_element(values, 0));
    } else {
        bt_set_sizes(config, "shape", values->shape);
    }
    return berth_set_text(config, "dtype", operand_dtypes[values->dtype != BERTH_FLOAT32]);
}

berth_config *berth_split(int64_t sections, int axis) {
    berth_config *config = berth_config_from_class("ops.Split");
    berth_set_number(config, "indices_or_sections", (double)sections);
    return berth_set_number(config, "axis", axis);
}
