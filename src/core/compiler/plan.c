/* The compiler: the passes that turn a graph and its placement into a plan. */
#include "core/compiler/plan.h"

#include <stdlib.h>

#include "core/compiler/fusion.h"

berth_status bt_placement_assign(placement *self, size_t node, const assignment *where,
                                 region *memory) {
    assignment *copy = bt_region_alloc(memory, 1, sizeof *copy);
    if (copy == NULL) {
        return FAIL_MEMORY(&self->graph->context->error);
    }
    *copy = *where;
    self->nodes[node] = copy;
    return BERTH_OK;
}

/* Neighbours that have one assignment share its copy. */
static berth_status copy_placement(plan *self, const placement *where) {
    size_t count = self->graph->nodes.count;
    placement *own = &self->placement;
    *own = *where;
    own->graph = self->graph;
    own->nodes = bt_region_alloc(&self->memory, count, sizeof(assignment *));
    if (own->nodes == NULL) {
        return FAIL_MEMORY(&self->graph->context->error);
    }
    const assignment *latest = NULL;
    for (size_t n = 0, copied = 0; n < count; n++) {
        if (!self->is_live[n]) {
            continue;
        }
        bool has_entry = where->nodes != NULL && where->nodes[n] != NULL;
        const assignment *wanted = has_entry ? where->nodes[n] : &where->by_default;
        if (wanted != latest) {
            TRY(bt_placement_assign(own, n, wanted, &self->memory));
            latest = wanted;
            copied = n;
        }
        own->nodes[n] = own->nodes[copied];
    }
    return BERTH_OK;
}

static berth_status fuse(plan *self) {
    order_request request = {self, self->placement.nodes, !self->unfused, &self->memory};
    return bt_order_nodes(&request, &self->order);
}

berth_status bt_compile(plan *self, computation source, const placement *where,
                        compile_options options) {
    self->stepwise = options.stepwise;
    self->unfused = options.unfused || source.graph->context->settings.switches.compiler.unfused;
    TRY(bt_plan_prune(self, source));
    TRY(copy_placement(self, where));
    TRY(fuse(self));
    TRY(bt_plan_schedule(self));
    TRY(plan_is_concurrent(self) ? bt_plan_buckets(self) : BERTH_OK);
    return bt_plan_memory(self);
}

berth_status bt_recompile(plan *self) {
    plan fresh = {0};
    berth_status status = bt_compile(&fresh, plan_source(self), &self->placement,
                                     (compile_options){self->stepwise, self->unfused});
    bt_plan_free(status == BERTH_OK ? self : &fresh);
    if (status == BERTH_OK) {
        *self = fresh;
    }
    return status;
}

void bt_plan_free(plan *self) {
    free(self->actions.items);
    free(self->slots.items);
    free(self->arenas.items);
    bt_region_free(&self->memory);
    berth_graph_destroy(self->graph);
}
