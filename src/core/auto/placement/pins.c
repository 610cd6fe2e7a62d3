/* Begins a placement with the layers that the application has pinned. */
#include <string.h>

#include "core/auto/placement/place.h"
#include "core/compiler/rewriting.h"
#include "core/compiler/sharding.h"

/* A pin to "auto" leaves the layer to go with the rest, and gives no device. */
static berth_status find_pinned(const berth_graph *graph, const graph_layer *layer,
                                device **found) {
    berth_context *context = graph->context;
    if (!layer->entered) {
        return FAIL_ARGUMENT(&context->error, "cannot pin \"%s\": the graph %s has no such layer",
                             layer->name, graph->name);
    }
    *found = NULL;
    if (strcmp(layer->pin, "auto") == 0) {
        return BERTH_OK;
    }
    assignment pinned;
    berth_status status = bt_expect_one_device(context, layer->pin, "a layer");
    status = status != BERTH_OK ? status : bt_select_named(context, layer->pin, &pinned);
    if (status != BERTH_OK) {
        bt_error_prefix(&context->error, "cannot pin %s", layer->name);
        return status;
    }
    *found = pinned.device;
    return BERTH_OK;
}

/* Every pin is checked, even that of a layer which has no live op. */
static berth_status apply_pins(placer *self) {
    const berth_graph *graph = self->pruned.graph;
    assignment pinned = {NULL, CAUSE_PINNED, {PINNED_REASON}};
    for (size_t i = 0; i < graph->layers.count; i++) {
        const graph_layer *layer = graph->layers.items[i];
        TRY(layer->pin != NULL ? find_pinned(graph, layer, &pinned.device) : BERTH_OK);
    }
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const graph_layer *layer = graph->nodes.items[n]->layer;
        if (self->pruned.is_live[n] && layer != NULL && layer->pin != NULL) {
            TRY(find_pinned(graph, layer, &pinned.device));
            TRY(pinned.device != NULL
                    ? bt_placement_assign(&self->result, n, &pinned, &self->pruned.memory)
                    : BERTH_OK);
            self->pin_count += pinned.device != NULL;
        }
    }
    return BERTH_OK;
}

berth_status bt_placer_open(placer *self, computation source, const placement_request *request) {
    self->request = *request;
    TRY(bt_plan_prune(&self->pruned, source));
    TRY(bt_plan_rewrite(&self->pruned));
    const device_group *group = &request->given.device_group;
    TRY(source.graph->batch_size > 0 && device_group_shares(group)
            ? bt_plan_shard(&self->pruned, group)
            : BERTH_OK);
    source = plan_source(&self->pruned);
    self->result.graph = source.graph;
    self->result.nodes =
        bt_region_alloc(&self->pruned.memory, source.graph->nodes.count, sizeof(assignment *));
    return self->result.nodes == NULL ? FAIL_MEMORY(&source.graph->context->error)
                                      : apply_pins(self);
}

void bt_placer_close(placer *self) {
    bt_plan_free(&self->pruned);
}
