/* The operations that rearrange, repeat or join whole tensors. */
#include <inttypes.h>

#include "base/numbers.h"
#include "model/layers/operations/operation.h"

typedef struct {
    layer_methods layer;
    berth_tensor *(*move)(layer_call *call, berth_tensor *x); /* `x` may be int32. */
} moving_methods;

static berth_tensor *call_moving(layer_call *call, berth_tensor *x) {
    (void)x;
    const moving_methods *methods = call->config->class->methods;
    return bt_move_elements(call, methods->move);
}

/* Minus the elements of a sample, or -1 if no sample could have so many. */
static int64_t count_reshaped(const berth_config *config) {
    const berth_option *sizes = bt_option(config, "newshape");
    double count = 1;
    for (size_t i = 1; i < sizes->count; i++) {
        count *= sizes->numbers[i];
    }
    return count >= 1 && count <= (double)MAX_ELEMENTS ? -(int64_t)count : -1;
}

static berth_tensor *reshape(layer_call *call, berth_tensor *x) {
    const berth_option *sizes = bt_option(call->config, "newshape");
    berth_shape sample = bt_shape_drop(&x->type.shape, 0, 1);
    berth_shape shape = {min_of((int64_t)sizes->count, BERTH_MAX_RANK), {x->type.shape.dims[0]}};
    for (int64_t axis = 1; axis < shape.rank; axis++) {
        shape.dims[axis] = (int64_t)sizes->numbers[axis];
    }
    if (sizes->count == 0 || sizes->count > BERTH_MAX_RANK || sizes->numbers[0] != -1 ||
        berth_shape_count(shape) != type_count(&x->type)) {
        bt_graph_refuse(call->graph,
                        "newshape would mix the samples of a batch; it must be -1, and then sizes "
                        "that hold one sample of %s",
                        bt_shape_text(&sample).text);
    }
    return berth_op_reshape(call->graph, x, shape);
}

static berth_tensor *expand_dims(layer_call *call, berth_tensor *x) {
    const berth_option *axes = bt_option(call->config, "axis");
    berth_shape shape = x->type.shape;
    int64_t rank = shape.rank + (int64_t)axes->count;
    for (int axis = 1; axis < min_of(rank, BERTH_MAX_RANK + 1); axis++) {
        for (size_t i = 0; i < axes->count && bt_graph_usable(call->graph); i++) {
            if (bt_result_axis(call, rank, axes->numbers[i]) == axis && axis <= shape.rank) {
                shape = bt_shape_with_axis(call, shape, axis, 1);
                break;
            }
        }
    }
    if (shape.rank != rank) {
        bt_graph_refuse(call->graph, "axis names an axis twice, or too many");
    }
    return berth_op_reshape(call->graph, x, shape);
}

static berth_tensor *squeeze(layer_call *call, berth_tensor *x) {
    unsigned ones = 0;
    for (int axis = 1; axis < x->type.shape.rank; axis++) {
        ones |= x->type.shape.dims[axis] == 1 ? 1U << axis : 0;
    }
    unsigned axes = option_is_set(call->config, "axis") ? bt_layer_axes(call, x, "axis") : ones;
    if ((axes & ~ones) != 0) {
        bt_graph_refuse(call->graph, "it cannot squeeze an axis whose size is not 1");
    }
    return berth_op_reshape(call->graph, x, bt_shape_of_axes(x, ~axes));
}

static berth_tensor *transpose(layer_call *call, berth_tensor *x) {
    const berth_option *axes = bt_option(call->config, "axes");
    int64_t rank = x->type.shape.rank;
    if ((int64_t)axes->count != rank ||
        (axes->numbers[0] != 0 && axes->numbers[0] != (double)-rank)) {
        bt_graph_refuse(call->graph, "axes must list all %d, with the batch's first", (int)rank);
        return NULL;
    }
    int order[BERTH_MAX_RANK] = {0};
    for (int64_t i = 1; i < rank; i++) {
        order[i] = bt_layer_axis(call, x, axes->numbers[i]);
    }
    return berth_op_permute(call->graph, x, order, (size_t)rank);
}

static berth_tensor *swap_axes(layer_call *call, berth_tensor *x) {
    int first = bt_layer_axis(call, x, option_number(call->config, "axis1"));
    int second = bt_layer_axis(call, x, option_number(call->config, "axis2"));
    int order[BERTH_MAX_RANK];
    for (int i = 0; i < BERTH_MAX_RANK; i++) {
        order[i] = i;
    }
    order[first] = second;
    order[second] = first;
    return berth_op_permute(call->graph, x, order, (size_t)x->type.shape.rank);
}

static berth_tensor *move_axis(layer_call *call, berth_tensor *x) {
    int from = bt_layer_axis(call, x, option_number(call->config, "source"));
    int to = bt_layer_axis(call, x, option_number(call->config, "destination"));
    int order[BERTH_MAX_RANK];
    for (int i = 0, next = 0; i < BERTH_MAX_RANK; i++) {
        next += i != to && next == from;
        order[i] = i == to ? from : next++;
    }
    return berth_op_permute(call->graph, x, order, (size_t)x->type.shape.rank);
}

static berth_tensor *flip(layer_call *call, berth_tensor *x) {
    unsigned axes = bt_operation_axes(call, x);
    int64_t steps[BERTH_MAX_RANK];
    for (int axis = 0; axis < BERTH_MAX_RANK; axis++) {
        steps[axis] = (axes & 1U << axis) != 0 ? -1 : 1;
    }
    return berth_op_slice(call->graph, x, NULL, NULL, steps, (size_t)x->type.shape.rank);
}

static berth_tensor *roll(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    int axis = bt_operation_axis(call, x);
    int64_t size = x->type.shape.dims[axis];
    int64_t shift = (option_integer(call->config, "shift") % size + size) % size;
    if (shift == 0) {
        return x;
    }
    berth_tensor *end = berth_op_pad(graph, x, axis, shift - size, 0);
    berth_tensor *parts[] = {end, berth_op_pad(graph, x, axis, 0, -shift)};
    return berth_op_concatenate(graph, parts, 2, axis);
}

/* Makes `axis` longer, by copies of each block of the axes from `first` on. */
static berth_tensor *copy_blocks(berth_graph *graph, berth_tensor *x, int axis, int first,
                                 int64_t copies) {
    if (x == NULL || copies == 1) {
        return x;
    }
    berth_shape shape = x->type.shape;
    int64_t blocks = bt_shape_product(&shape, 0, first);
    int64_t size = bt_shape_product(&shape, first, shape.rank);
    berth_tensor *y =
        berth_op_broadcast_to(graph, berth_op_reshape(graph, x, BERTH_SHAPE(blocks, 1, size)),
                              BERTH_SHAPE(blocks, copies, size));
    shape.dims[axis] *= y != NULL ? copies : 1;
    return berth_op_reshape(graph, y, shape);
}

static berth_tensor *repeat(layer_call *call, berth_tensor *x) {
    int axis = bt_operation_axis(call, x);
    return copy_blocks(call->graph, x, axis, axis + 1, option_integer(call->config, "repeats"));
}

static berth_tensor *tile(layer_call *call, berth_tensor *x) {
    const berth_option *repeats = bt_option(call->config, "repeats");
    int64_t first = x->type.shape.rank - (int64_t)repeats->count;
    if (first < 0 || (first == 0 && repeats->numbers[0] != 1)) {
        bt_graph_refuse(call->graph, "repeats would copy the batch, or add an axis before it");
        return NULL;
    }
    for (int i = 0; i < (int)repeats->count; i++) {
        x = copy_blocks(call->graph, x, (int)first + i, (int)first + i,
                        (int64_t)repeats->numbers[i]);
    }
    return x;
}

static berth_tensor *depth_to_space(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    int64_t side = option_integer(call->config, "block_size");
    const int64_t *sizes = x->type.shape.dims;
    if (bt_layer_expect_spatial(call, x, 2) && sizes[3] % (side * side) != 0) {
        bt_graph_refuse(graph, "its %" PRId64 " channels do not divide into blocks", sizes[3]);
    }
    if (!bt_graph_usable(graph)) {
        return NULL;
    }
    int64_t channels = sizes[3] / (side * side);
    x = berth_op_reshape(graph, x,
                         BERTH_SHAPE(sizes[0] * sizes[1], sizes[2], side, side * channels));
    x = berth_op_permute(graph, x, (const int[]){0, 2, 1, 3}, 4);
    return berth_op_reshape(graph, x,
                            BERTH_SHAPE(sizes[0], sizes[1] * side, sizes[2] * side, channels));
}

static berth_tensor *join(layer_call *call, int axis, bool adds_axis) {
    berth_graph *graph = call->graph;
    berth_tensor **parts = tensor_list(graph, call->input_count);
    const berth_shape *first = &call->inputs->floats->type.shape;
    bool is_whole = true;
    for (size_t i = 0; parts != NULL && i < call->input_count; i++) {
        parts[i] = call->inputs[i].floats;
        is_whole &= call->inputs[i].dtype != BERTH_FLOAT32;
        if (adds_axis && !bt_shape_equal(&parts[i]->type.shape, first)) {
            bt_graph_refuse(graph, "its inputs must all have one shape");
        }
        if (adds_axis) {
            parts[i] = berth_op_reshape(graph, parts[i], bt_shape_with_axis(call, *first, axis, 1));
        }
    }
    call->outputs->dtype = is_whole ? BERTH_INT32 : BERTH_FLOAT32;
    return berth_op_concatenate(graph, parts, call->input_count, axis);
}

static berth_tensor *call_concatenate(layer_call *call, berth_tensor *x) {
    return join(call, bt_operation_axis(call, x), false);
}

static berth_tensor *call_stack(layer_call *call, berth_tensor *x) {
    double axis = option_number(call->config, "axis");
    return join(call, bt_result_axis(call, x->type.shape.rank + 1, axis), true);
}

// clang-format off
#define MOVING(name, short_name, options, move, ...) \
    {BERTH_CONFIG_LAYER, "ops." name, short_name, {options}, .methods = &(const moving_methods){ \
        {call_moving, .keeps_probabilities = true, .is_operation = true, __VA_ARGS__}, move}}
#define NAMED_AXIS(name) {name, OPTION_INTEGER, AXIS_RANGE, .required = true}

const config_class bt_layout_operation_classes[] = {
    MOVING("Reshape", "reshape",
           OPTIONS({"newshape", OPTION_INTEGERS, .low = -1, .limit = 0x1p40, .required = true}),
           reshape, .data = DATA_MOVED, .count_factor = count_reshaped),
    MOVING("ExpandDims", "expand_dims", OPTIONS(SOME_AXES(.required = true)), expand_dims,
           .data = DATA_MOVED),
    MOVING("Squeeze", "squeeze", OPTIONS(SOME_AXES(NONE_AT_FIRST)), squeeze, .data = DATA_MOVED),
    MOVING("Transpose", "transpose", OPTIONS({"axes", OPTION_INTEGERS, AXIS_RANGE, NONE_AT_FIRST}),
           transpose, ),
    MOVING("Swapaxes", "swapaxes", OPTIONS(NAMED_AXIS("axis1"), NAMED_AXIS("axis2")), swap_axes, ),
    MOVING("Moveaxis", "moveaxis", OPTIONS(NAMED_AXIS("source"), NAMED_AXIS("destination")),
           move_axis, ),
    MOVING("Flip", "flip", OPTIONS(SOME_AXES(NONE_AT_FIRST)), flip, ),
    MOVING("Roll", "roll",
           OPTIONS({"shift", OPTION_INTEGER, .low = -0x1p40, .limit = 0x1p40, .required = true},
                   ONE_AXIS(NONE_AT_FIRST)),
           roll, ),
    MOVING("Repeat", "repeat",
           OPTIONS({"repeats", OPTION_INTEGER, COUNT_RANGE, .required = true},
                   ONE_AXIS(NONE_AT_FIRST)),
           repeat, ),
    MOVING("Tile", "tile", OPTIONS({"repeats", OPTION_INTEGERS, COUNT_RANGE, .required = true}),
           tile, ),
    MOVING("nn.DepthToSpace", "depth_to_space",
           OPTIONS({"block_size", OPTION_INTEGER, COUNT_RANGE, .required = true}), depth_to_space, ),
    OPERATION("Concatenate", "concatenate", OPTIONS(ONE_AXIS()), call_concatenate, .merges = true,
              .keeps_probabilities = true),
    OPERATION("Stack", "stack", OPTIONS(ONE_AXIS()), call_stack, .merges = true,
              .keeps_probabilities = true),
    {0},
};
// clang-format on
