/* Runs the passes that turn a graph into a plan. */
#include "core/compiler/plan.h"

#include <stdlib.h>

#include "core/auto/autotune/search.h"
#include "core/compiler/fusion.h"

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

berth_status bt_plan_begin(plan *self, const plan_request *request) {
    TRY(berth_graph_status(request->graph));
    self->graph = request->graph;
    self->graph->references++;
    self->unfused = request->unfused || self->graph->context->settings.switches.compiler.unfused;
    self->stepwise = request->stepwise;
    self->runs = request->dry ? 0 : request->runs;
    self->tensor_count = self->graph->tensors.count;
    TRY(mark_outputs(self, request));
    return bt_plan_pin(self);
}

static berth_status order_and_schedule(plan *self) {
    TRY(bt_order_nodes(&(order_request){self, self->placement.nodes, !self->unfused, &self->memory},
                       &self->order));
    TRY(bt_plan_schedule(self));
    return plan_is_concurrent(self) ? bt_plan_buckets(self) : BERTH_OK;
}

/* Devices nearly always run what they are given, so they are first asked by scheduling. */
static berth_status schedule(plan *self, const plan_request *request) {
    berth_status status = order_and_schedule(self);
    if (status != BERTH_ERROR_UNSUPPORTED) {
        return status;
    }
    bt_error *error = &self->graph->context->error;
    if (self->declines_pin) {
        bt_text_append(error->message, sizeof error->message,
                       "; its layer is pinned there, so move or remove the pin");
        return status;
    }
    if (!self->may_fall_back) {
        bt_text_append(error->message, sizeof error->message, "%s",
                       device_group_shares(&self->placement.device_group)
                           ? "; a device that shares a batch must run every op"
                           : (self->is_named ? "; allow fallback, or choose another device" : ""));
        return status;
    }
    TRY(bt_plan_fall_back(self, request));
    return order_and_schedule(self);
}

berth_status bt_plan_make(plan *self, const plan_request *request) {
    TRY(bt_plan_begin(self, request));
    TRY(bt_plan_place(self, request));
    TRY(schedule(self, request));
    return bt_plan_memory(self);
}

berth_status bt_plan_tune(plan *self) {
    bool searched = false;
    TRY(bt_tune_for_job(self, self->runs, &searched));
    TRY(searched ? order_and_schedule(self) : BERTH_OK);
    return searched ? bt_plan_memory(self) : BERTH_OK;
}

void bt_plan_free(plan *self) {
    free(self->actions.items);
    free(self->slots.items);
    free(self->arenas.items);
    bt_region_free(&self->memory);
    berth_graph_destroy(self->graph);
}
