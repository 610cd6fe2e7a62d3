/* The operations of keras.ops, which a Functional model may have among its layers.
 *
 * A class is named for Keras's, after its module: "ops.Add" in keras.src.ops.numpy, "ops.nn.Relu"
 * in keras.src.ops.nn. An operation sees a whole batch, but a batch may be cut up in any way. So
 * each refuses to move the first axis, or to work along it. A truth value is a whole 0 or 1. */
#ifndef BERTH_MODEL_LAYERS_OPERATIONS_OPERATION_H
#define BERTH_MODEL_LAYERS_OPERATIONS_OPERATION_H

#include "model/layers/layer.h"

enum { MOST_OPERANDS = 3 };

// clang-format off
/* `options` is a table or NULL, and what follows it is as for METHODS(). */
#define OPERATION(name, short_name, options, ...) \
    {BERTH_CONFIG_LAYER, "ops." name, short_name, {options}, \
     METHODS(__VA_ARGS__, .is_operation = true)}
#define ONE_AXIS(...) {"axis", OPTION_INTEGER, AXIS_RANGE, __VA_ARGS__}
#define SOME_AXES(...) {"axis", OPTION_NUMBERS, AXIS_RANGE, .is_whole = true, __VA_ARGS__}
#define RESULT_DTYPE(...) {"dtype", OPTION_CHOICE, .choices = bt_operation_dtypes, __VA_ARGS__}
// clang-format on

/* Those from DTYPE_INT32 on hold whole numbers. */
enum { DTYPE_FLOAT32, DTYPE_FLOAT64, DTYPE_INT32, DTYPE_INT64, DTYPE_UINT8, DTYPE_BOOL };
extern const char *const bt_operation_dtypes[];

/* Gives each operand: a constant, whose tensors have no batch axis, or else the next input. A
 * class without operands has its one input. Returns their number, or 0 after a mistake. */
size_t bt_read_operands(layer_call *call, layer_value *operands);

/* Whether an operand is a constant. */
static inline bool operand_is_constant(const layer_call *call, size_t index) {
    return index < berth_config_operand_count(call->config) &&
           berth_config_option(call->config, index)->config != NULL;
}

/* Refuses operands of which NumPy's broadcasting would match a batch with another axis. */
bool bt_expect_aligned(layer_call *call, const layer_value *operands, size_t count);

/* A value as int32, in its own shape. It is exact if the value has its integers. */
berth_tensor *bt_as_integers(berth_graph *graph, const layer_value *value);

/* Makes int32 elements the first output, and gives its floats. */
berth_tensor *bt_give_integers(layer_call *call, berth_tensor *integers);

/* An axis of a result that has `rank` of them, counted from 0; or 0, once it is refused. */
int bt_result_axis(layer_call *call, int64_t rank, double axis);

/* The option `axis` of `x`: one axis, or several as bits. None, which is all, is refused. */
int bt_operation_axis(layer_call *call, const berth_tensor *x);
unsigned bt_operation_axes(layer_call *call, const berth_tensor *x);

/* `shape` with one more axis. Too many are refused. */
berth_shape bt_shape_with_axis(layer_call *call, berth_shape shape, int axis, int64_t size);

/* What `move` makes of the one input, which keeps its type and its exact integers. */
berth_tensor *bt_move_elements(layer_call *call,
                               berth_tensor *(*move)(layer_call *, berth_tensor *));

#endif
