/* Reverse-mode differentiation: walks the nodes backward and applies each op's gradient rule. */
#include <stdlib.h>

#include "core/device/device_group.h"
#include "core/graph/descriptor.h"
#include "core/graph/graph.h"

/* One entry for each tensor that existed when the walk began. */
typedef struct {
    bool asked_for;
    bool needed; /* Whether it depends on a tensor whose gradient was asked for. */
    const graph_node *first_reader;
    berth_tensor *gradient;
    berth_tensor *unreduced; /* A further part, in a shape that the tensor was broadcast to. */
} tensor_state;

static void mark_needed(const berth_graph *graph, tensor_state *states) {
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const graph_node *node = graph->nodes.items[n];
        bool needed = false;
        for (int i = 0; i < node->op.input_count; i++) {
            tensor_state *input = &states[node->inputs[i]->index];
            input->first_reader = input->first_reader != NULL ? input->first_reader : node;
            needed |= input->needed;
        }
        for (int i = 0; i < node->op.output_count; i++) {
            states[node->outputs[i]->index].needed |=
                needed && node->op.outputs[i].dtype == BERTH_FLOAT32;
        }
    }
}

static void add_to(berth_graph *graph, berth_tensor **sum, berth_tensor *part) {
    *sum = *sum == NULL ? part : berth_op_add(graph, *sum, part);
}

static void reduce_parts(const berth_tensor *tensor, tensor_state *state) {
    if (state->unreduced != NULL) {
        add_to(tensor->graph, &state->gradient,
               bt_sum_to_shape(tensor->graph, state->unreduced, tensor->type.shape));
        state->unreduced = NULL;
    }
}

/* A formula may read a broadcast operand many times. Its parts are added up before they are
 * reduced, since a reduction ends a kernel. */
static void accumulate(const berth_tensor *tensor, tensor_state *state, berth_tensor *part) {
    const berth_shape *shape = &part->type.shape;
    if (bt_shape_equal(shape, &tensor->type.shape)) {
        add_to(tensor->graph, &state->gradient, part);
        return;
    }
    if (state->unreduced != NULL && !bt_shape_equal(shape, &state->unreduced->type.shape)) {
        reduce_parts(tensor, state);
    }
    add_to(tensor->graph, &state->unreduced, part);
}

/* A gradient rule reads the node's inputs again, so they must still hold what the node saw. */
static bool is_differentiable(berth_graph *graph, const graph_node *node) {
    if (bt_op_descriptor(node->op.kind)->gradient == NULL) {
        bt_error cause;
        bt_error_set(&cause, BERTH_ERROR_UNSUPPORTED, "the op %s has no gradient",
                     bt_op_name(node->op.kind));
        bt_graph_fail(graph, &cause);
    }
    for (int i = 0; i < node->op.input_count; i++) {
        const berth_tensor *storage = node->inputs[i]->storage;
        if (storage->last_update != NULL && storage->last_update->index > node->index) {
            bt_graph_refuse(graph,
                            "%s is updated after %s reads it; add the gradients before the update",
                            storage->name, node->name);
        }
    }
    return bt_graph_usable(graph);
}

static void differentiate_node(berth_graph *graph, const graph_node *node, tensor_state *states) {
    gradient_call call = {.graph = graph, .node = node};
    bool reached = false;
    for (int i = 0; i < node->op.output_count; i++) {
        call.output_gradients[i] = states[node->outputs[i]->index].gradient;
        reached |= call.output_gradients[i] != NULL;
    }
    for (int i = 0; i < node->op.input_count; i++) {
        call.asked_for[i] = states[node->inputs[i]->index].asked_for;
    }
    /* Last input first: a weight's gradient then comes before the one that is passed on. */
    for (int i = node->op.input_count - 1; i >= 0; i--) {
        const berth_tensor *input = node->inputs[i];
        tensor_state *state = &states[input->index];
        if (!state->needed || (!reached && state->unreduced == NULL)) {
            continue;
        }
        const char *subject = input->variable != NULL ? bt_name_leaf(input->name) : node->stem;
        WITHIN(graph, scope_of(node, bt_region_format(&graph->memory, "%s_gradient", subject)));
        size_t first_added = graph->nodes.count;
        if (reached && is_differentiable(graph, node)) {
            berth_tensor *part = bt_op_descriptor(node->op.kind)->gradient(&call, i);
            if (part != NULL) {
                accumulate(input, state, part);
            }
        }
        if (node == state->first_reader) {
            reduce_parts(input, state);
        }
        for (size_t n = first_added; input->variable != NULL && n < graph->nodes.count; n++) {
            graph->nodes.items[n]->gradient_of = input;
        }
    }
}

static bool accepts_floats(berth_graph *graph, berth_tensor *const *tensors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!bt_graph_accepts(graph, tensors[i])) {
            return false;
        }
        if (tensors[i]->type.dtype != BERTH_FLOAT32) {
            bt_graph_refuse(graph, "%s is %s, and only float32 has gradients", tensors[i]->name,
                            berth_dtype_name(tensors[i]->type.dtype));
        }
    }
    return bt_graph_usable(graph);
}

berth_status bt_graph_backpropagate(berth_graph *graph, berth_tensor *const *results,
                                    berth_tensor *const *seeds, size_t result_count,
                                    berth_tensor *const *tensors, size_t count,
                                    berth_tensor **gradients) {
    if (!accepts_floats(graph, results, result_count) || !accepts_floats(graph, tensors, count)) {
        return berth_graph_status(graph);
    }
    tensor_state *states = calloc(graph->tensors.count, sizeof *states);
    if (states == NULL) {
        (void)FAIL_MEMORY(&graph->mistake);
        return berth_graph_status(graph);
    }
    for (size_t i = 0; i < count; i++) {
        states[tensors[i]->index] = (tensor_state){.asked_for = true, .needed = true};
    }
    mark_needed(graph, states);

    size_t forward_count = graph->nodes.count;
    for (size_t i = 0; i < result_count; i++) {
        add_to(graph, &states[results[i]->index].gradient, seeds[i]);
    }
    for (size_t n = forward_count; n-- > 0 && bt_graph_usable(graph);) {
        differentiate_node(graph, graph->nodes.items[n], states);
    }
    for (size_t i = 0; i < count; i++) {
        berth_tensor *found = states[tensors[i]->index].gradient;
        gradients[i] = found != NULL ? found : berth_op_fill(graph, tensors[i]->type.shape, 0);
    }
    free(states);
    return berth_graph_status(graph);
}

berth_status berth_graph_gradients(berth_graph *graph, berth_tensor *loss,
                                   berth_tensor *const *tensors, size_t count,
                                   berth_tensor **gradients) {
    HOLD(CONTEXT_OF(graph));
    if (count > 0 && (tensors == NULL || gradients == NULL)) {
        bt_graph_refuse(graph, "the list of tensors or of gradients is NULL");
        return berth_graph_status(graph);
    }
    for (size_t i = 0; i < count; i++) {
        gradients[i] = NULL;
    }
    if (!bt_graph_accepts(graph, loss)) {
        return berth_graph_status(graph);
    }
    if (type_count(&loss->type) != 1) {
        bt_graph_refuse(graph, "the loss %s is %s; reduce it to one number with a mean or a sum",
                        loss->name, bt_shape_text(&loss->type.shape).text);
    }
    berth_tensor *one = berth_op_fill(graph, loss->type.shape, 1);
    return bt_graph_backpropagate(graph, &loss, &one, 1, tensors, count, gradients);
}
