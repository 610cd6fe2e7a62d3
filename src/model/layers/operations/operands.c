/* What the operations share: their constant operands, their types and their axes. */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "core/graph/constant.h"
#include "model/layers/operations/operation.h"

const char *const bt_operation_dtypes[] = {"float32", "float64", "int32", "int64",
                                           "uint8",   "bool",    NULL};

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

size_t bt_read_operands(layer_call *call, layer_value *operands) {
    size_t count = (size_t)max_of((int64_t)berth_config_operand_count(call->config), 1);
    const layer_value *next = call->inputs;
    for (size_t i = 0; i < count; i++) {
        operands[i] = operand_is_constant(call, i)
                          ? read_constant(call, berth_config_option(call->config, i))
                          : *next++;
    }
    return bt_graph_usable(call->graph) ? count : 0;
}

bool bt_expect_aligned(layer_call *call, const layer_value *operands, size_t count) {
    int64_t rank = call->inputs->floats->type.shape.rank;
    for (size_t i = 0; i < count; i++) {
        berth_shape shape = berth_tensor_shape(operands[i].floats);
        bool spares_batch = shape.rank < rank || (shape.rank == rank && shape.dims[0] == 1);
        if (operand_is_constant(call, i) ? !spares_batch : shape.rank != rank) {
            bt_graph_refuse(call->graph,
                            "broadcasting would match the batch with another axis of %s; reshape "
                            "the operands to as many axes as each other",
                            berth_config_option(call->config, i)->name);
        }
    }
    return bt_graph_usable(call->graph);
}

berth_tensor *bt_as_integers(berth_graph *graph, const layer_value *value) {
    if (value->integers == NULL || value->integers->type.dtype != BERTH_INT32) {
        return berth_op_cast(graph, value->floats, BERTH_INT32, 1);
    }
    return berth_op_reshape(graph, value->integers, value->floats->type.shape);
}

berth_tensor *bt_give_integers(layer_call *call, berth_tensor *integers) {
    call->outputs->dtype = BERTH_INT32;
    call->outputs->integers = integers;
    return berth_op_cast(call->graph, integers, BERTH_FLOAT32, 1);
}

int bt_result_axis(layer_call *call, int64_t rank, double axis) {
    int resolved = (int)axis < 0 ? (int)(axis + (double)rank) : (int)axis;
    if (resolved < 1 || resolved >= rank) {
        bt_graph_refuse(call->graph,
                        "axis %d is not one of a result's %d after the batch, which is 0",
                        (int)axis, (int)rank - 1);
        return 0;
    }
    return resolved;
}

static void expect_axis(layer_call *call) {
    if (!option_is_set(call->config, "axis")) {
        bt_graph_refuse(call->graph, "with no axis it would mix the samples of a batch; give it "
                                     "axes other than 0");
    }
}

int bt_operation_axis(layer_call *call, const berth_tensor *x) {
    expect_axis(call);
    return bt_layer_axis(call, x, option_number(call->config, "axis"));
}

unsigned bt_operation_axes(layer_call *call, const berth_tensor *x) {
    expect_axis(call);
    return bt_layer_axes(call, x, "axis");
}

berth_shape bt_shape_with_axis(layer_call *call, berth_shape shape, int axis, int64_t size) {
    if (shape.rank == BERTH_MAX_RANK) {
        bt_graph_refuse(call->graph, "its result would have more than %d axes", BERTH_MAX_RANK);
        return shape;
    }
    for (int64_t i = shape.rank++; i > axis; i--) {
        shape.dims[i] = shape.dims[i - 1];
    }
    shape.dims[axis] = size;
    return shape;
}

berth_tensor *bt_move_elements(layer_call *call,
                               berth_tensor *(*move)(layer_call *, berth_tensor *)) {
    const layer_value *input = call->inputs;
    call->outputs->dtype = input->dtype;
    if (input->integers != NULL) {
        call->outputs->integers = move(call, bt_as_integers(call->graph, input));
    }
    return move(call, input->floats);
}

const config_class bt_operand_classes[] = {
    {BERTH_CONFIG_OPERAND,
     "Operand",
     "operand",
     {OPTIONS({"value", OPTION_NUMBERS, DATA_RANGE, .required = true},
              {"shape", OPTION_INTEGERS, NONE_AT_FIRST, COUNT_RANGE},
              {"dtype", OPTION_CHOICE, .choices = operand_dtypes})}},
    {0},
};

static const config_class *find_operation(const char *name) {
    const config_class *next = NULL;
    for (size_t i = 0; (next = bt_config_class_at(i)) != NULL; i++) {
        const layer_methods *methods = next->kind == BERTH_CONFIG_LAYER ? next->methods : NULL;
        if (methods != NULL && methods->is_operation && strcmp(next->short_name, name) == 0) {
            break;
        }
    }
    return next;
}

berth_config *berth_operation(const char *name, berth_config *x1, berth_config *x2) {
    name = name == NULL ? "" : name;
    const config_class *class = find_operation(name);
    berth_config *config = bt_config_create(class != NULL ? class : find_operation("add"));
    if (class == NULL && config->mistake.status == BERTH_OK) {
        bt_error_set(
            &config->mistake, BERTH_ERROR_ARGUMENT,
            "there is no operation \"%.100s\"; use a name from keras.ops, such as multiply", name);
    }
    bool is_pair = berth_config_operand_count(config) == 2;
    const char *first = is_pair ? berth_config_option(config, 0)->name : "x1";
    const char *second = is_pair ? berth_config_option(config, 1)->name : "x2";
    config = x1 == NULL ? config : berth_set_config(config, first, x1);
    return x2 == NULL ? config : berth_set_config(config, second, x2);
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
