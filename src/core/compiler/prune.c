/* Finds the nodes that a plan has to run. */
#include "core/compiler/plan.h"
#include "core/graph/descriptor.h"

static berth_status mark_outputs(plan *self, computation source) {
    bt_error *error = &self->graph->context->error;
    for (size_t i = 0; i < source.output_count; i++) {
        const berth_tensor *output = source.outputs == NULL ? NULL : source.outputs[i];
        if (output == NULL || output->graph != self->graph) {
            return FAIL_ARGUMENT(error, "output %zu is NULL or belongs to another graph", i);
        }
        self->is_output[output->storage->index] = true;
    }
    self->outputs = bt_region_alloc(&self->memory, source.output_count, sizeof(berth_tensor *));
    if (self->outputs == NULL) {
        return FAIL_MEMORY(error);
    }
    for (; self->output_count < source.output_count; self->output_count++) {
        self->outputs[self->output_count] = source.outputs[self->output_count];
    }
    return BERTH_OK;
}

/* A node is live if it updates a variable, or leads to an output or to a node that does. */
static void mark_live(plan *self, bool *used) {
    for (size_t n = self->graph->nodes.count; n-- > 0;) {
        const graph_node *node = self->graph->nodes.items[n];
        const op_descriptor *descriptor = bt_op_descriptor(node->op.kind);
        bool needed = descriptor->updated_inputs != 0 || descriptor->is_exchange;
        for (int i = 0; i < node->op.output_count; i++) {
            size_t index = node->outputs[i]->index;
            needed |= used[index] || self->is_output[index];
        }
        if (!needed || descriptor->is_view) {
            continue;
        }
        for (int i = 0; i < node->op.input_count; i++) {
            used[node->inputs[i]->storage->index] = true;
        }
        self->is_live[n] = true;
        self->flops += bt_operation_flops(&node->op);
    }
}

berth_status bt_plan_prune(plan *self, computation source) {
    TRY(berth_graph_status(source.graph));
    self->graph = source.graph;
    self->graph->references++;
    self->tensor_count = self->graph->tensors.count;
    self->is_output = bt_region_alloc(&self->memory, self->tensor_count, sizeof(bool));
    self->is_live = bt_region_alloc(&self->memory, self->graph->nodes.count, sizeof(bool));
    bool *used = bt_region_alloc(&self->memory, self->tensor_count, sizeof(bool));
    if (self->is_output == NULL || self->is_live == NULL || used == NULL) {
        return FAIL_MEMORY(&self->graph->context->error);
    }
    TRY(mark_outputs(self, source));
    mark_live(self, used);
    return BERTH_OK;
}
