/* The parameters of layers' calls, and what a layer's function is given for each. */
#include <string.h>

#include "model/layers/layer.h"

static const berth_parameter one_input[] = {
    {"inputs", .required = true}, {"mask", .mask_of = "inputs"}, {0}};

static const berth_parameter listed_inputs[] = {
    {"inputs", BERTH_PARAMETER_LIST}, {"mask", BERTH_PARAMETER_LIST, .mask_of = "inputs"}, {0}};

const berth_parameter *berth_config_parameter(const berth_config *layer, size_t index) {
    if (berth_config_kind_of(layer) != BERTH_CONFIG_LAYER) {
        return NULL;
    }
    const layer_methods *methods = layer_methods_of(layer);
    const berth_parameter *next = listed_inputs;
    if (methods != NULL && methods->parameters != NULL) {
        next = methods->parameters;
    } else if (methods != NULL && !methods->merges && berth_config_operand_count(layer) == 0) {
        next = one_input;
    }
    for (; index > 0 && next->name != NULL; index--) {
        next++;
    }
    return next->name != NULL ? next : NULL;
}

size_t bt_parameter_index(const berth_config *config, const char *name) {
    size_t index = 0;
    const berth_parameter *next = NULL;
    while ((next = berth_config_parameter(config, index)) != NULL &&
           strcmp(next->name, name) != 0) {
        index++;
    }
    return index;
}

layer_argument bt_call_argument(const layer_call *call, const char *name) {
    for (const layer_argument *next = call->arguments; next != NULL && next->name != NULL; next++) {
        if (strcmp(next->name, name) == 0) {
            return *next;
        }
    }
    return (layer_argument){name};
}

size_t bt_added_outputs(const layer_call *call) {
    size_t count = 0;
    const berth_parameter *next = NULL;
    for (size_t i = 0; (next = berth_config_parameter(call->config, i)) != NULL; i++) {
        count += next->adds_output && call_flag(call, next->name);
    }
    return count;
}

/* Any number but 0 counts. The mask may have a last axis of 1. */
static void attach_mask(berth_graph *graph, const char *name, berth_tensor *mask,
                        layer_value *value) {
    const berth_shape *shape = &value->floats->type.shape;
    const berth_shape *given = &mask->type.shape;
    berth_shape places = bt_shape_drop(shape, shape->rank - 1, shape->rank);
    berth_shape spread = bt_shape_keeping(value->floats, ~(1U << places.rank));
    if (places.rank == 0 || !(bt_shape_equal(given, &places) || bt_shape_equal(given, &spread))) {
        berth_shape sample = bt_shape_drop(shape, 0, 1);
        berth_shape mask_sample = bt_shape_drop(given, 0, 1);
        bt_graph_refuse(graph,
                        "its %s is %s, but must be like its input of %s without the last axis",
                        name, bt_shape_text(&mask_sample).text, bt_shape_text(&sample).text);
        return;
    }
    mask = berth_op_reshape(graph, berth_op_stop_gradient(graph, mask), places);
    value->mask = berth_op_not_equal(graph, mask, berth_op_fill(graph, BERTH_SCALAR, 0));
}

const layer_argument *bt_bind_arguments(berth_graph *graph, const berth_call *call,
                                        const layer_value *inputs) {
    const berth_config *config = call->layer->config;
    layer_argument *bound = bt_graph_alloc(graph, call->argument_count + 1, sizeof *bound);
    layer_value *values = bt_graph_alloc(graph, call->input_count, sizeof *values);
    if (!bt_graph_usable(graph)) {
        return NULL;
    }
    memcpy(values, inputs, call->input_count * sizeof *values);
    size_t starts[MAX_PARAMETERS] = {0};
    size_t next = 0;
    for (size_t p = 0; p < call->argument_count; p++) {
        const berth_parameter *parameter = berth_config_parameter(config, p);
        const berth_argument *given = &call->arguments[p];
        starts[p] = next;
        bound[p] = (layer_argument){parameter->name, values + next, 0, given->flag};
        if (parameter->mask_of == NULL) {
            bound[p].count = given->count;
            next += given->count;
            continue;
        }
        bound[p].flag = given->count > 0;
        layer_value *masked = values + starts[bt_parameter_index(config, parameter->mask_of)];
        for (size_t i = 0; i < given->count; i++) {
            if (given->values[i] != NULL) {
                attach_mask(graph, parameter->name, values[next++].floats, &masked[i]);
            } else {
                masked[i].mask = NULL;
            }
        }
    }
    return bt_graph_usable(graph) ? bound : NULL;
}
