/* What the layers' functions share: their weights, and checks of ranks and axes. */
#include "model/layers/layer.h"

#include <stdlib.h>
#include <string.h>

#include "berth/custom.h"
#include "core/device/context.h"
#include "core/device/variable.h"

/* The weight and its name are one allocation. */
static berth_status add_weight(const layer_call *call, weight_list *list, weight_spec spec) {
    berth_graph *graph = call->graph;
    berth_layer *layer = call->layer;
    if (layer->is_built) {
        return FAIL_ARGUMENT(&graph->context->error, "its first call did not make the weight %s",
                             spec.name);
    }
    const char *name = bt_region_format(&graph->memory, "%s/%s", layer->name, spec.name);
    TRY(bt_region_status(&graph->memory, &graph->context->error));
    size_t name_bytes = strlen(spec.name) + 1;
    layer_weight *added = malloc(sizeof *added + name_bytes);
    if (added == NULL || !LIST_PUSH(*list, added)) {
        free(added);
        return FAIL_MEMORY(&graph->context->error);
    }
    *added = (layer_weight){spec, layer, call->config};
    added->spec.name = memcpy(added + 1, spec.name, name_bytes);
    tensor_type type = {spec.counts ? BERTH_INT32 : BERTH_FLOAT32, spec.shape};
    berth_status status = bt_variable_create(graph->context, name, type, &added->variable);
    if (status != BERTH_OK) {
        free(list->items[--list->count]);
        return status;
    }
    added->spec.initializer = berth_config_copy(spec.initializer);
    return berth_config_mistake(added->spec.initializer) == NULL
               ? BERTH_OK
               : FAIL_MEMORY(&graph->context->error);
}

berth_tensor *bt_layer_weight(layer_call *call, weight_spec spec) {
    weight_list *list = spec.is_state ? &call->layer->states : &call->layer->weights;
    if (!bt_graph_usable(call->graph)) {
        return NULL;
    }
    short_text path = {""};
    bt_text_append(path.text, sizeof path.text, "%s%s", call->prefix, spec.name);
    spec.name = path.text;
    size_t index = 0;
    while (index < list->count && strcmp(list->items[index]->spec.name, spec.name) != 0) {
        index++;
    }
    if (index == list->count && add_weight(call, list, spec) != BERTH_OK) {
        bt_graph_fail(call->graph, &call->graph->context->error);
        return NULL;
    }
    const layer_weight *weight = list->items[index];
    if (!bt_shape_equal(&weight->spec.shape, &spec.shape)) {
        berth_shape sample = bt_shape_drop(&call->inputs[0].floats->type.shape, 0, 1);
        bt_graph_refuse(call->graph,
                        "its %s is %s, from its first input, but an input of %s would need %s",
                        spec.name, bt_shape_text(&weight->spec.shape).text,
                        bt_shape_text(&sample).text, bt_shape_text(&spec.shape).text);
    }
    return berth_graph_variable(call->graph, weight->variable);
}

const berth_config *bt_weight_option(const layer_weight *weight, const char *ending) {
    if (weight->spec.initializer != NULL && strcmp(ending, "initializer") == 0) {
        return weight->spec.initializer;
    }
    short_text name = {""};
    bt_text_append(name.text, sizeof name.text, "%s_%s", bt_name_leaf(weight->spec.name), ending);
    const berth_option *own = berth_custom_option(weight->config, name.text);
    return (own != NULL ? own : bt_option(weight->config, name.text))->config;
}

bool bt_layer_expect_rank(layer_call *call, const berth_tensor *x, int64_t low, int64_t high,
                          const char *expected) {
    berth_shape sample = bt_shape_drop(&x->type.shape, 0, 1);
    if (sample.rank < low || sample.rank > high) {
        bt_graph_refuse(call->graph, "%s needs each sample to be %s, but it is %s",
                        call->config->class->name, expected, bt_shape_text(&sample).text);
    }
    return bt_graph_usable(call->graph);
}

bool bt_layer_expect_spatial(layer_call *call, const berth_tensor *x, int dimensions) {
    static const char *const expected[][2] = {
        {"a sequence of steps x channels", "a sequence of channels x steps"},
        {"an image of height x width x channels", "an image of channels x height x width"},
        {"a volume of depth x height x width x channels",
         "a volume of channels x depth x height x width"}};
    bool is_moved = has_channels_first(call->config);
    return bt_layer_expect_rank(call, is_moved ? call->inputs->floats : x, dimensions + 1,
                                dimensions + 1, expected[dimensions - 1][is_moved]);
}

int bt_layer_axis(layer_call *call, const berth_tensor *x, double axis) {
    int rank = (int)x->type.shape.rank;
    int resolved = (int)axis < 0 ? (int)axis + rank : (int)axis;
    if (resolved < 1 || resolved >= rank) {
        berth_shape sample = bt_shape_drop(&x->type.shape, 0, 1);
        bt_graph_refuse(call->graph, "axis %d is not an axis of a sample of %s; 0 is the batch",
                        (int)axis, bt_shape_text(&sample).text);
        return 0;
    }
    return resolved;
}

unsigned bt_layer_axes(layer_call *call, const berth_tensor *x, const char *option_name) {
    const berth_option *list = bt_option(call->config, option_name);
    unsigned axes = 0;
    for (size_t i = 0; i < list->count; i++) {
        unsigned bit = 1U << bt_layer_axis(call, x, list->numbers[i]);
        if ((axes & bit) != 0) {
            bt_graph_refuse(call->graph, "%s names an axis twice", option_name);
        }
        axes |= bit;
    }
    return axes;
}

unsigned bt_layer_some_axes(layer_call *call, const berth_tensor *x, const char *option_name) {
    if (bt_option(call->config, option_name)->count == 0) {
        bt_graph_refuse(call->graph, "%s is an empty list", option_name);
    }
    return bt_layer_axes(call, x, option_name);
}

short_text bt_sample_text(const berth_tensor *x) {
    berth_shape sample = bt_shape_drop(&x->type.shape, 0, 1);
    return bt_shape_text(&sample);
}

/* Moves the axes whose bits are set behind the others, or with `undoes` back again. */
static berth_tensor *move_to_end(berth_graph *graph, berth_tensor *x, unsigned axes, bool undoes) {
    int rank = (int)berth_tensor_shape(x).rank;
    int order[BERTH_MAX_RANK];
    bool moves = false;
    int place = 0;
    for (unsigned is_last = 0; is_last <= 1; is_last++) {
        for (int axis = 0; axis < rank; axis++) {
            if ((axes >> axis & 1) == is_last) {
                order[undoes ? axis : place] = undoes ? place : axis;
                moves |= axis != place++;
            }
        }
    }
    return moves ? berth_op_permute(graph, x, order, (size_t)rank) : x;
}

berth_tensor *bt_as_rows(berth_graph *graph, berth_tensor *x, unsigned axes) {
    if (!bt_graph_accepts(graph, x)) {
        return NULL;
    }
    berth_shape rows = bt_shape_of_axes(x, ~axes);
    rows.dims[rows.rank++] = berth_shape_count(bt_shape_of_axes(x, axes));
    return berth_op_reshape(graph, move_to_end(graph, x, axes, false), rows);
}

berth_tensor *bt_from_rows(berth_graph *graph, berth_tensor *rows, const berth_tensor *x,
                           unsigned axes) {
    if (!bt_graph_accepts(graph, x)) {
        return NULL;
    }
    berth_shape moved = bt_shape_of_axes(x, ~axes);
    const berth_shape row = bt_shape_of_axes(x, axes);
    for (int64_t axis = 0; axis < row.rank; axis++) {
        moved.dims[moved.rank++] = row.dims[axis];
    }
    return move_to_end(graph, berth_op_reshape(graph, rows, moved), axes, true);
}

berth_tensor *bt_swap_with_last(berth_graph *graph, berth_tensor *x, int axis) {
    int last = (int)berth_tensor_shape(x).rank - 1;
    if (x == NULL || axis == last) {
        return x;
    }
    int order[BERTH_MAX_RANK];
    for (int i = 0; i < BERTH_MAX_RANK; i++) {
        order[i] = i;
    }
    order[axis] = last;
    order[last] = axis;
    return berth_op_permute(graph, x, order, (size_t)last + 1);
}

berth_tensor *bt_move_axis(berth_graph *graph, berth_tensor *x, int from, int to) {
    if (x == NULL || from == to) {
        return x;
    }
    int order[BERTH_MAX_RANK];
    for (int place = 0, next = 0; place < BERTH_MAX_RANK; place++) {
        next += next == from;
        order[place] = place == to ? from : next++;
    }
    return berth_op_permute(graph, x, order, (size_t)x->type.shape.rank);
}

berth_shape bt_shape_keeping(const berth_tensor *x, unsigned axes) {
    berth_shape shape = berth_tensor_shape(x);
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = (axes & 1U << axis) != 0 ? shape.dims[axis] : 1;
    }
    return shape;
}

berth_shape bt_shape_of_axes(const berth_tensor *x, unsigned axes) {
    berth_shape shape = {0};
    for (int axis = 0; axis < x->type.shape.rank; axis++) {
        if ((axes & 1U << axis) != 0) {
            shape.dims[shape.rank++] = x->type.shape.dims[axis];
        }
    }
    return shape;
}

berth_tensor *bt_spread_mask(berth_graph *graph, berth_tensor *mask) {
    if (!bt_graph_accepts(graph, mask)) {
        return NULL;
    }
    berth_shape shape = mask->type.shape;
    shape.dims[shape.rank++] = 1;
    return berth_op_reshape(graph, mask, shape);
}

berth_tensor *bt_where_unmasked(berth_graph *graph, berth_tensor *x, berth_tensor *mask,
                                double otherwise) {
    berth_tensor *condition = bt_spread_mask(graph, mask);
    return berth_op_select(graph, condition, x, berth_op_fill(graph, BERTH_SCALAR, otherwise));
}

berth_tensor *bt_layer_counter(layer_call *call) {
    call->drew_random = true;
    return berth_graph_variable(call->graph, call->step_counter);
}
