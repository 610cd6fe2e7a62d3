/* Turns the ordered nodes into actions, gives each operand a slot, and inserts a transfer
 * wherever a tensor is needed on a device that does not have it. */
#include "core/compiler/fusion.h"
#include "core/graph/descriptor.h"

typedef struct {
    plan *plan;
    bt_error *error;
    slot **copies; /* By tensor: where its present value is, starting with where it was made. */
} scheduler;

static berth_status add_slot(scheduler *self, const berth_tensor *tensor, device *place,
                             int64_t bytes, slot **added) {
    plan *result = self->plan;
    *added = bt_region_alloc(&result->memory, 1, sizeof **added);
    if (*added == NULL || !LIST_PUSH(result->slots, *added)) {
        return FAIL_MEMORY(self->error);
    }
    **added = (slot){.tensor = tensor,
                     .device = place,
                     .bytes = bytes,
                     .first_action = result->actions.count,
                     .last_action = result->actions.count};
    if (tensor != NULL) {
        slot **link = &self->copies[tensor->index];
        while (*link != NULL) {
            link = &(*link)->next_copy;
        }
        *link = *added;
    }
    return BERTH_OK;
}

static berth_status add_action(scheduler *self, const action *next) {
    for (int i = 0; i < MAX_INPUTS && next->inputs[i] != NULL; i++) {
        next->inputs[i]->last_action = self->plan->actions.count;
    }
    return LIST_PUSH(self->plan->actions, *next) ? BERTH_OK : FAIL_MEMORY(self->error);
}

/* A variable or an input, whose value is brought to the device before a run starts. */
static berth_status add_source(scheduler *self, const berth_tensor *tensor, device *place,
                               slot **added) {
    TRY(bt_device_open(place));
    TRY(add_slot(self, tensor, place, type_bytes(&tensor->type), added));
    (*added)->persistent = true;
    (*added)->read = true;
    return BERTH_OK;
}

/* The device on which a variable is updated, or NULL if it never is. */
static device *updating_device(const scheduler *self, const berth_tensor *tensor) {
    const graph_node *update = tensor->last_update;
    return update == NULL ? NULL : self->plan->placement.nodes[update->index]->device;
}

/* Finds or makes the slot that holds a tensor's present value on a device. */
static berth_status locate(scheduler *self, const berth_tensor *tensor, device *place,
                           slot **found) {
    device *owner = updating_device(self, tensor);
    if (self->copies[tensor->index] == NULL && owner != NULL) {
        TRY(add_source(self, tensor, owner, found));
    }
    for (*found = self->copies[tensor->index]; *found != NULL; *found = (*found)->next_copy) {
        if ((*found)->device == place) {
            return BERTH_OK;
        }
    }
    if (tensor->producer == NULL && owner == NULL) {
        return add_source(self, tensor, place, found);
    }
    TRY(add_slot(self, tensor, place, type_bytes(&tensor->type), found));
    action crossing = {.inputs = {self->copies[tensor->index]}, .outputs = {*found}};
    return add_action(self, &crossing);
}

static berth_status bind_inputs(scheduler *self, action *next) {
    const graph_node *node = next->node;
    device *place = next->assignment->device;
    for (int i = 0; i < node->op.input_count; i++) {
        const berth_tensor *tensor = node->inputs[i]->storage;
        bool updates = bt_operation_updates(&node->op, i);
        const device *owner = updates ? updating_device(self, tensor) : NULL;
        if (owner != NULL && owner != place) {
            return FAIL_ARGUMENT(self->error,
                                 "%s is updated on both %s and %s; pin those layers to one device",
                                 tensor->name, place->info.id, owner->info.id);
        }
        TRY(locate(self, tensor, place, &next->inputs[i]));
        if (updates) {
            next->inputs[i]->written = true;
            next->inputs[i]->next_copy = NULL; /* The copies on other devices are now stale. */
        }
    }
    return BERTH_OK;
}

/* A bucket is received where its first exchange stands, so all of it must be there by then. */
static berth_status gather_bucket(scheduler *self, const placed_node *first) {
    const node_order *order = &self->plan->order;
    for (const placed_node *next = first + 1; next < order->items + order->count; next++) {
        const graph_node *node = next->node;
        if (bt_op_descriptor(node->op.kind)->is_exchange) {
            if (!node->op.attributes.exchange.joins) {
                break;
            }
            slot *found = NULL;
            TRY(locate(self, node->inputs[0]->storage, first->assignment->device, &found));
        }
    }
    return BERTH_OK;
}

static berth_status schedule_exchange(scheduler *self, const placed_node *placed) {
    const graph_node *node = placed->node;
    device *place = placed->assignment->device;
    const berth_tensor *result = node->outputs[0];
    action next = {.exchange = &node->op.attributes.exchange};
    TRY(next.exchange->joins ? BERTH_OK : gather_bucket(self, placed));
    TRY(locate(self, node->inputs[0]->storage, place, &next.inputs[0]));
    if (next.exchange->receives) {
        TRY(add_slot(self, result, place, type_bytes(&result->type), &next.outputs[0]));
    }
    return add_action(self, &next);
}

static berth_status schedule_node(scheduler *self, const placed_node *placed) {
    const graph_node *node = placed->node;
    device *place = placed->assignment->device;
    action next = {node, placed->parts, placed->assignment};
    TRY(bt_device_open(place));
    if (bt_op_descriptor(node->op.kind)->is_exchange) {
        return schedule_exchange(self, placed);
    }
    berth_status status = bt_placed_kernel(placed, &next.kernel, &next.candidate);
    if (status != BERTH_OK) {
        bt_error_prefix(self->error, "%s cannot run %s", place->info.id, node->name);
        self->plan->declines_pin = placed->assignment->cause == CAUSE_PINNED;
        return status;
    }
    TRY(bind_inputs(self, &next));
    for (int i = 0; i < node->op.output_count; i++) {
        const berth_tensor *tensor = node->outputs[i];
        TRY(add_slot(self, tensor, place, type_bytes(&tensor->type), &next.outputs[i]));
        next.outputs[i]->persistent = self->plan->is_output[tensor->index];
        next.outputs[i]->written = true;
    }
    if (next.kernel.scratch_bytes > 0) {
        TRY(add_slot(self, NULL, place, next.kernel.scratch_bytes, &next.scratch));
    }
    return add_action(self, &next);
}

berth_status bt_plan_schedule(plan *self) {
    const berth_graph *graph = self->graph;
    self->actions.count = 0;
    self->slots.count = 0;
    scheduler state = {self, &graph->context->error,
                       bt_region_alloc(&self->memory, self->tensor_count, sizeof(slot *))};
    if (state.copies == NULL) {
        return FAIL_MEMORY(state.error);
    }
    for (size_t n = 0; n < self->order.count; n++) {
        TRY(schedule_node(&state, &self->order.items[n]));
    }
    return BERTH_OK;
}
