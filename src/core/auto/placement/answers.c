/* Asks a search's devices how they would run each op, and which ops they would fuse. */
#include <math.h>

#include "core/auto/placement/search.h"
#include "core/compiler/fusion.h"

/* A place that cannot be opened declines everything, and so drops out of every candidate. */
static berth_status ask_about(placement_problem *self, size_t where, const placed_node *next) {
    const place *asked = &self->places[where];
    bt_error *error = &asked->device->context->error;
    const operation *op = &next->node->op;
    task *anchor = self->task_of_node[next->node->index];
    kernel_choice choice = {0};
    int candidate = 0;
    berth_status status = asked->failure != NULL ? BERTH_ERROR_UNSUPPORTED
                                                 : bt_placed_kernel(next, &choice, &candidate);
    if (status == BERTH_ERROR_UNSUPPORTED) {
        anchor->answers[where].refusal =
            asked->failure != NULL ? asked->failure : bt_region_copy(&self->memory, error->message);
        return BERTH_OK;
    }
    TRY(status);
    const char *kernel = bt_region_copy(&self->memory, choice.name);
    anchor->answers[where] = (answer){choice_launches(&choice),
                                      kernel,
                                      NULL,
                                      bt_task_work(self, anchor, choice.saving, NULL),
                                      .scratch_bytes = (double)choice.scratch_bytes,
                                      .placed = next->node};
    self->most_scratch = fmax(self->most_scratch, (double)choice.scratch_bytes);
    for (int p = 0; op->kind == OP_FUSED && p < op->attributes.fused.count; p++) {
        task *part = self->task_of_node[next->parts[p]->index];
        if (part->answers[where].kernel == NULL) {
            op_work work = bt_task_work(self, part, 0, &op->attributes.fused.parts[p]);
            part->answers[where] = (answer){0, kernel, NULL, work, anchor};
        }
    }
    return BERTH_OK;
}

/* It is asked as if the whole step were there. */
static berth_status ask(placement_problem *self, size_t where) {
    place *asked = &self->places[where];
    bt_error *error = &asked->device->context->error;
    berth_status opened = bt_device_open(asked->device);
    if (opened == BERTH_ERROR_CANCELLED) {
        return opened;
    }
    asked->asked = true;
    asked->failure = opened == BERTH_OK ? NULL : bt_region_copy(&self->memory, error->message);
    const assignment there = {.device = asked->device};
    const assignment **assignments =
        bt_region_alloc(&self->memory, self->layout->graph->nodes.count, sizeof(assignment *));
    if (assignments == NULL) {
        return FAIL_MEMORY(error);
    }
    for (size_t t = 0; t < self->task_count; t++) {
        assignments[self->tasks[t].node->index] = &there;
    }
    node_order order;
    TRY(bt_order_nodes(
        &(order_request){self->layout, assignments, opened == BERTH_OK, &self->memory}, &order));
    for (size_t i = 0; i < order.count; i++) {
        TRY(ask_about(self, where, &order.items[i]));
    }
    return bt_region_status(&self->memory, error);
}

berth_status bt_search_ask(placement_search *self, unsigned places, bool *changed) {
    *changed = false;
    for (size_t p = 0; p < self->problem.place_count; p++) {
        if ((places & PLACE_BIT(p)) != 0 && !self->problem.places[p].asked) {
            TRY(ask(&self->problem, p));
            *changed = true;
        }
    }
    return *changed ? bt_search_find_candidates(self) : BERTH_OK;
}
