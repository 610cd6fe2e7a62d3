/* Copies layers, tensors and nodes between graphs. */
#include "core/graph/graph_copy.h"

#include <string.h>

bool bt_copy_begin(graph_copy *self, const berth_graph *source, berth_graph *target) {
    *self = (graph_copy){target, tensor_list(target, source->tensors.count)};
    for (size_t i = 0; i < source->layers.count; i++) {
        const graph_layer *original = source->layers.items[i];
        berth_graph_pin(target, original->name, original->pin);
        graph_layer *layer = original->entered ? bt_graph_layer(target, original->name) : NULL;
        if (layer != NULL) {
            layer->reads_batch = original->reads_batch;
        }
    }
    return bt_graph_usable(target);
}

berth_tensor *bt_copy_tensor(const graph_copy *self, const berth_tensor *tensor) {
    berth_tensor **known = &self->tensors[tensor->index];
    if (*known == NULL && tensor->producer == NULL) {
        *known = tensor->variable != NULL
                     ? berth_graph_variable(self->target, tensor->variable)
                     : berth_graph_input(self->target, tensor->name, tensor->type.dtype,
                                         tensor->type.shape);
    }
    return *known;
}

graph_scope bt_copy_scope(const graph_copy *self, const graph_node *node, const char *stem) {
    berth_graph *target = self->target;
    size_t size = stem != NULL ? strlen(stem) + 1 : 0;
    char *copy = stem != NULL ? bt_graph_alloc(target, size, 1) : NULL;
    graph_scope scope = scope_of(node, copy != NULL ? memcpy(copy, stem, size) : NULL);
    scope.layer = node->layer != NULL ? bt_graph_layer(target, node->layer->name) : NULL;
    return scope;
}

graph_node *bt_copy_node_to(const graph_copy *self, const graph_node *node, graph_scope scope) {
    WITHIN(self->target, scope);
    berth_tensor *inputs[MAX_INPUTS] = {NULL};
    for (int i = 0; i < node->op.input_count; i++) {
        inputs[i] = bt_copy_tensor(self, node->inputs[i]);
    }
    graph_node *made = bt_graph_add_like(self->target, node, inputs);
    if (made == NULL) {
        return NULL;
    }
    made->gradient_of = node->gradient_of != NULL ? bt_copy_tensor(self, node->gradient_of) : NULL;
    for (int i = 0; i < node->op.output_count; i++) {
        self->tensors[node->outputs[i]->index] = made->outputs[i];
    }
    return made;
}
