/* The operations that cut parts out of a tensor, pad it, or go by indices. */
#include <inttypes.h>

#include "base/numbers.h"
#include "base/subscripts.h"
#include "model/layers/graph_parts.h"
#include "model/layers/operations/operation.h"

/* The bounds of each axis, as berth_op_slice() takes them. */
typedef struct {
    int64_t starts[BERTH_MAX_RANK];
    int64_t stops[BERTH_MAX_RANK];
    int64_t steps[BERTH_MAX_RANK];
} slice_bounds;

/* Puts whole slices in place of the ellipsis, or at the end, so that each of `rank` axes has a
 * subscript. Gives the new count, or 0 if there are too many. */
static size_t expand_subscripts(const subscript *given, size_t count, int64_t rank,
                                subscript *expanded) {
    static const subscript whole = {SUBSCRIPT_SLICE, NO_BOUND, NO_BOUND, NO_BOUND};
    int64_t spare = rank;
    int ellipses = 0;
    for (size_t i = 0; i < count; i++) {
        spare -= given[i].kind == SUBSCRIPT_SLICE || given[i].kind == SUBSCRIPT_INDEX;
        ellipses += given[i].kind == SUBSCRIPT_ELLIPSIS;
    }
    size_t used = 0;
    for (size_t i = 0; i <= count && count > 0 && spare >= 0 && ellipses <= 1; i++) {
        if (i < count && given[i].kind != SUBSCRIPT_ELLIPSIS) {
            expanded[used++] = given[i];
            continue;
        }
        for (; spare > 0; spare--) {
            expanded[used++] = whole;
        }
    }
    return used;
}

static void bound_axis(layer_call *call, subscript item, int64_t size, int axis,
                       slice_bounds *bounds) {
    if (item.kind == SUBSCRIPT_INDEX) {
        if (item.start < -size || item.start >= size) {
            bt_graph_refuse(call->graph, "the index %" PRId64 " is beyond a size of %" PRId64,
                            item.start, size);
            return;
        }
        item.start += item.start < 0 ? size : 0;
        item.stop = item.start + 1;
    }
    int64_t step = item.step == NO_BOUND ? 1 : item.step;
    bounds->steps[axis] = step;
    bounds->starts[axis] = item.start != NO_BOUND || step > 0 ? item.start : INT64_MAX;
    bounds->stops[axis] = item.stop != NO_BOUND || step < 0 ? item.stop : INT64_MAX;
}

static bool takes_all(subscript item) {
    return item.kind == SUBSCRIPT_SLICE && (item.start == NO_BOUND || item.start == 0) &&
           item.stop == NO_BOUND && (item.step == NO_BOUND || item.step == 1);
}

static berth_tensor *get_item(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    const char *key = bt_option(call->config, "key")->text;
    subscript given[MAX_SUBSCRIPTS];
    subscript items[MAX_SUBSCRIPTS + BERTH_MAX_RANK];
    size_t count =
        expand_subscripts(given, bt_read_subscripts(key, given), x->type.shape.rank, items);
    if (count == 0 || !takes_all(items[0])) {
        bt_graph_refuse(graph,
                        count == 0 ? "[%.100s] is not a subscript of its %d axes"
                                   : "[%.100s] would mix the samples of a batch, the first of its "
                                     "%d axes; begin it with \":\"",
                        key, (int)x->type.shape.rank);
        return NULL;
    }
    slice_bounds bounds = {0};
    int axis = 0;
    for (size_t i = 0; i < count; i++) {
        if (items[i].kind != SUBSCRIPT_NEW_AXIS) {
            bound_axis(call, items[i], x->type.shape.dims[axis], axis, &bounds);
            axis++;
        }
    }
    berth_tensor *y =
        berth_op_slice(graph, x, bounds.starts, bounds.stops, bounds.steps, (size_t)axis);
    berth_shape shape = {0};
    axis = 0;
    for (size_t i = 0; y != NULL && i < count; i++) {
        int64_t size = items[i].kind == SUBSCRIPT_NEW_AXIS ? 1 : y->type.shape.dims[axis++];
        if (items[i].kind != SUBSCRIPT_INDEX) {
            shape = bt_shape_with_axis(call, shape, (int)shape.rank, size);
        }
    }
    return berth_op_reshape(graph, y, shape);
}

static berth_tensor *call_get_item(layer_call *call, berth_tensor *x) {
    (void)x;
    return bt_move_elements(call, get_item);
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

static size_t count_unstacked(const berth_config *config) {
    return (size_t)option_integer(config, "num");
}

static berth_tensor *call_unstack(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    int axis = bt_operation_axis(call, x);
    int64_t size = x->type.shape.dims[axis];
    if (size != option_integer(call->config, "num")) {
        bt_graph_refuse(graph, "num must be the size of its axis, %" PRId64, size);
    }
    for (int64_t i = 0; i < size && bt_graph_usable(graph); i++) {
        berth_tensor *part = berth_op_pad(graph, x, axis, -i, i + 1 - size);
        call->outputs[i].floats =
            berth_op_reshape(graph, part, bt_shape_drop(&x->type.shape, axis, axis + 1));
        call->outputs[i].dtype = call->inputs->dtype;
    }
    return call->outputs->floats;
}

static const char *const pad_modes[] = {"constant", "reflect", "symmetric", NULL};
enum { PAD_CONSTANT, PAD_REFLECT };

/* The `width` places that go before an axis, or after it. */
static berth_tensor *margin(layer_call *call, berth_tensor *x, int axis, int64_t width,
                            bool is_before) {
    berth_graph *graph = call->graph;
    int64_t mode = option_integer(call->config, "mode");
    berth_shape shape = x->type.shape;
    if (mode == PAD_CONSTANT) {
        shape.dims[axis] = width;
        return berth_op_fill(graph, shape, option_number(call->config, "constant_values"));
    }
    int64_t skipped = mode == PAD_REFLECT;
    int64_t rest = shape.dims[axis] - skipped - width;
    if (rest < 0) {
        bt_graph_refuse(graph, "a size of %" PRId64 " is too small to mirror %" PRId64 " places",
                        shape.dims[axis], width);
    }
    berth_tensor *edge =
        berth_op_pad(graph, x, axis, is_before ? -skipped : -rest, is_before ? -rest : -skipped);
    return berth_op_reverse(graph, edge, axis);
}

static berth_tensor *pad_axis(layer_call *call, berth_tensor *x, int axis, int64_t before,
                              int64_t after) {
    if (before + after == 0) {
        return x;
    }
    if (option_integer(call->config, "mode") == PAD_CONSTANT &&
        !option_flag(call->config, "constant_values")) {
        return berth_op_pad(call->graph, x, axis, before, after);
    }
    berth_tensor *parts[] = {before > 0 ? margin(call, x, axis, before, true) : NULL, x, NULL};
    parts[2] = after > 0 ? margin(call, x, axis, after, false) : NULL;
    return berth_op_concatenate(call->graph, parts + (before == 0),
                                (size_t)1 + (before > 0) + (after > 0), axis);
}

static berth_tensor *call_pad(layer_call *call, berth_tensor *x) {
    const berth_option *widths = bt_option(call->config, "pad_width");
    size_t rank = (size_t)x->type.shape.rank;
    if (widths->count != 2 * rank || widths->numbers[0] != 0 || widths->numbers[1] != 0) {
        bt_graph_refuse(call->graph,
                        "pad_width needs a pair for each of %zu axes, and zeros for "
                        "the batch",
                        rank);
        return NULL;
    }
    for (size_t axis = 1; axis < rank && x != NULL; axis++) {
        x = pad_axis(call, x, (int)axis, (int64_t)widths->numbers[2 * axis],
                     (int64_t)widths->numbers[2 * axis + 1]);
    }
    call->outputs->dtype = call->inputs->dtype;
    return x;
}

static void check_indices(layer_call *call, int64_t size) {
    const berth_option *indices = bt_option(bt_option(call->config, "indices")->config, "value");
    for (size_t i = 0; i < indices->count; i++) {
        if (!(indices->numbers[i] >= (double)-size && indices->numbers[i] < (double)size)) {
            bt_graph_refuse(call->graph, "the index %g is beyond a size of %" PRId64,
                            indices->numbers[i], size);
        }
    }
}

/* Either constant indices pick from each sample, or a sample picks rows of a constant. */
static berth_tensor *call_take(layer_call *call, berth_tensor *x) {
    layer_value pair[MOST_OPERANDS] = {{0}};
    if (bt_read_operands(call, pair) == 0) {
        return NULL;
    }
    int axis = 0;
    int64_t rank = pair[0].floats->type.shape.rank;
    double named = option_number(call->config, "axis");
    bool is_first =
        option_is_set(call->config, "axis") ? named == 0 || named == (double)-rank : rank == 1;
    if (operand_is_constant(call, 1)) {
        axis = bt_operation_axis(call, x);
        check_indices(call, x->type.shape.dims[axis]);
    } else if (!operand_is_constant(call, 0) || !is_first) {
        bt_graph_refuse(call->graph, "it would mix the samples of a batch; its indices must be a "
                                     "constant, or pick from the first axis of one");
    }
    call->outputs->dtype = pair[0].dtype;
    return berth_op_take(call->graph, pair[0].floats, bt_as_integers(call->graph, &pair[1]), axis);
}

static berth_tensor *call_take_along_axis(layer_call *call, berth_tensor *x) {
    layer_value pair[MOST_OPERANDS] = {{0}};
    if (bt_read_operands(call, pair) == 0 || !bt_expect_aligned(call, pair, 2)) {
        return NULL;
    }
    int axis = bt_operation_axis(call, x);
    call->outputs->dtype = pair[0].dtype;
    return berth_op_take_along_axis(call->graph, pair[0].floats,
                                    bt_as_integers(call->graph, &pair[1]), axis);
}

static berth_tensor *call_one_hot(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    int axis = bt_result_axis(call, x->type.shape.rank + 1, option_number(call->config, "axis"));
    berth_shape line = bt_shape_with_axis(call, bt_shape_keeping(x, 0), axis,
                                          option_integer(call->config, "num_classes"));
    berth_tensor *numbers =
        berth_op_cumsum(graph, berth_op_fill(graph, line, 1), axis, true, false);
    x = berth_op_reshape(graph, x, bt_shape_with_axis(call, x->type.shape, axis, 1));
    call->outputs->dtype =
        option_integer(call->config, "dtype") < DTYPE_INT32 ? BERTH_FLOAT32 : BERTH_INT32;
    return berth_op_equal(graph, berth_op_trunc(graph, x), numbers);
}

static const option indexed[] = {OPERAND("x"), OPERAND("indices"), ONE_AXIS(NONE_AT_FIRST), {0}};

// clang-format off
const config_class bt_indexing_operation_classes[] = {
    OPERATION("GetItem", "get_item", OPTIONS({"key", OPTION_TEXT, .required = true}), call_get_item,
              DATA_SCALED, .keeps_probabilities = true),
    OPERATION("Split", "split",
              OPTIONS({"indices_or_sections", OPTION_NUMBERS, .is_whole = true, COUNT_RANGE,
                       .required = true}, ONE_AXIS()),
              call_split, .output_count = count_parts, .count_factor = count_sections,
              .keeps_probabilities = true),
    OPERATION("core.Unstack", "unstack",
              OPTIONS({"num", OPTION_INTEGER, COUNT_RANGE, .required = true}, ONE_AXIS()),
              call_unstack, .output_count = count_unstacked, .keeps_probabilities = true),
    OPERATION("Pad", "pad",
              OPTIONS({"pad_width", OPTION_INTEGERS, SIZE_RANGE, .required = true},
                      {"mode", OPTION_CHOICE, .choices = pad_modes},
                      {"constant_values", OPTION_NUMBER, DATA_RANGE, NONE_AT_FIRST}),
              call_pad),
    OPERATION("Take", "take", indexed, call_take),
    OPERATION("TakeAlongAxis", "take_along_axis", indexed, call_take_along_axis),
    OPERATION("nn.OneHot", "one_hot",
              OPTIONS({"num_classes", OPTION_INTEGER, .low = 1, .limit = EXACT_FLOAT_LIMIT,
                       .required = true}, ONE_AXIS(.initial = -1), RESULT_DTYPE(.nullable = true)),
              call_one_hot, .makes_probabilities = true),
    {0},
};
// clang-format on

berth_config *berth_get_item(const char *key) {
    return berth_set_text(berth_config_from_class("ops.GetItem"), "key", key);
}

berth_config *berth_split(int64_t sections, int axis) {
    berth_config *config = berth_config_from_class("ops.Split");
    berth_set_number(config, "indices_or_sections", (double)sections);
    return berth_set_number(config, "axis", axis);
}
