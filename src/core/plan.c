/* Runs the passes that turn a graph into a plan. */
#include "core/plan.h"

#include <stdlib.h>

static berth_status mark_outputs(plan *self, const plan_request *request) {
    bt_error *error = &self->graph->context->error;
    self->is_output = bt_region_alloc(&self->memory, self->tensor_count, sizeof(bool));
    if (self->is_output == NULL) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < request->output_count; i++) {
        const berth_tensor *output = request->outputs == NULL ? NULL : request->outputs[i];
        if (output == NULL || output->graph != self->graph) {
            return FAIL_ARGUMENT(error, "output %zu is NULL or belongs to another graph", i);
        }
        self->is_output[output->storage->index] = true;
    }
    return BERTH_OK;
}

berth_status bt_plan_make(plan *self, const plan_request *request) {
    TRY(berth_graph_status(request->graph));
    self->graph = request->graph;
    self->graph->references++;
    self->tensor_count = self->graph->tensors.count;
    TRY(mark_outputs(self, request));
    TRY(bt_plan_place(self, request));
    TRY(bt_plan_schedule(self));
    return bt_plan_memory(self);
}

void bt_plan_free(plan *self) {
    free(self->actions.items);
    free(self->slots.items);
    free(self->arenas.items);
    bt_region_free(&self->memory);
    berth_graph_destroy(self->graph);
}
