/* Decides which nodes are needed, and on which device each one runs. */
#include "core/ops/descriptor.h"
#include "core/plan.h"

/* A node is needed if it updates a variable, or leads to an output or to a node that does.
 * Needed nodes start at the home site. */
static berth_status find_needed(plan *self) {
    const berth_graph *graph = self->graph;
    bool *used = bt_region_alloc(&self->memory, self->tensor_count, sizeof(bool));
    self->sites = bt_region_alloc(&self->memory, graph->nodes.count, sizeof(site *));
    if (used == NULL || self->sites == NULL) {
        return FAIL_MEMORY(&graph->context->error);
    }
    for (size_t n = graph->nodes.count; n-- > 0;) {
        const graph_node *node = graph->nodes.items[n];
        const op_descriptor *descriptor = bt_op_descriptor(node->op.kind);
        bool needed = descriptor->updated_inputs != 0;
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
        self->sites[n] = &self->home;
        self->flops += bt_operation_flops(&node->op);
    }
    return BERTH_OK;
}

static berth_status apply_pin(plan *self, const graph_layer *layer) {
    const berth_graph *graph = self->graph;
    berth_context *context = graph->context;
    if (!layer->entered) {
        return FAIL_ARGUMENT(&context->error, "cannot pin \"%s\": the graph %s has no such layer",
                             layer->name, graph->name);
    }
    site *pinned = bt_region_alloc(&self->memory, 1, sizeof *pinned);
    if (pinned == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    berth_status status = bt_select(context, layer->pin, self->flops, pinned);
    if (status != BERTH_OK) {
        bt_error_prefix(&context->error, "cannot pin %s", layer->name);
        return status;
    }
    pinned->reason = (short_text){"its layer is pinned"};
    for (size_t n = 0; n < graph->nodes.count; n++) {
        if (graph->nodes.items[n]->layer == layer && self->sites[n] != NULL) {
            self->sites[n] = pinned;
        }
    }
    return BERTH_OK;
}

berth_status bt_plan_place(plan *self, const plan_request *request) {
    const berth_graph *graph = self->graph;
    TRY(find_needed(self));
    if (request->home != NULL) {
        self->home = *request->home;
    } else {
        TRY(bt_select(graph->context, request->device_name, self->flops, &self->home));
    }
    for (size_t i = 0; i < graph->layers.count; i++) {
        if (graph->layers.items[i]->pin != NULL) {
            TRY(apply_pin(self, graph->layers.items[i]));
        }
    }
    return BERTH_OK;
}
