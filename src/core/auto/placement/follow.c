/* Places a graph as another one is placed, so that the weights stay where they are. */
#include <string.h>

#include "core/auto/placement/search.h"

/* Another graph's first placed node of each name, and of each layer. */
typedef struct {
    const placement *other;
    hash_table by_name;
    hash_table by_layer;
} node_index;

static const char *key_of(const graph_node *node, bool by_layer) {
    return !by_layer ? node->name : (node->layer != NULL ? node->layer->name : NULL);
}

static const assignment *find_assignment(const node_index *self, const graph_node *node,
                                         bool by_layer) {
    const char *key = key_of(node, by_layer);
    if (key == NULL) {
        return NULL;
    }
    const hash_table *table = by_layer ? &self->by_layer : &self->by_name;
    for (hash_search search = bt_table_search(table, bt_hash_text(HASH_START, key));
         bt_table_next(&search);) {
        if (strcmp(key_of(self->other->graph->nodes.items[*search.place], by_layer), key) == 0) {
            return self->other->nodes[*search.place];
        }
    }
    return NULL;
}

static bool add_key(node_index *self, const graph_node *node, bool by_layer) {
    const char *key = key_of(node, by_layer);
    return key == NULL || find_assignment(self, node, by_layer) != NULL ||
           bt_table_add(by_layer ? &self->by_layer : &self->by_name, bt_hash_text(HASH_START, key),
                        node->index);
}

/* A node that is not pinned goes where its namesake is or, failing that, where its layer is. */
static berth_status match_nodes(placer *self, node_index *known) {
    const placement *other = known->other;
    const berth_graph *graph = self->pruned.graph;
    for (size_t n = 0; n < other->graph->nodes.count; n++) {
        const graph_node *node = other->graph->nodes.items[n];
        if (other->nodes[n] != NULL &&
            !(add_key(known, node, false) && add_key(known, node, true))) {
            return FAIL_MEMORY(&graph->context->error);
        }
    }
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const assignment *there = find_assignment(known, graph->nodes.items[n], false);
        there = there != NULL ? there : find_assignment(known, graph->nodes.items[n], true);
        if (self->result.nodes[n] == NULL && there != NULL &&
            there->device != other->by_default.device && self->pruned.is_live[n]) {
            self->result.nodes[n] = there;
        }
    }
    return BERTH_OK;
}

berth_status bt_place_by_names(placer *self, const placement *other) {
    node_index known = {other};
    berth_status status = match_nodes(self, &known);
    bt_table_free(&known.by_name);
    bt_table_free(&known.by_layer);
    return status;
}

/* Whether an op has left the default device, other than for a pin or for a replica. */
static bool is_cut(const plan *other) {
    for (size_t i = 0; i < other->order.count; i++) {
        const assignment *where = other->order.items[i].assignment;
        if (where->device != default_device(other) && where->cause != CAUSE_PINNED &&
            where->cause != CAUSE_REPLICA) {
            return true;
        }
    }
    return false;
}

void bt_request_follow(placement_request *self, const plan *other) {
    if (device_group_shares(&self->given.device_group)) {
        return;
    }
    const placement *theirs = &other->placement;
    assignment same = theirs->by_default;
    if (!placement_is_named(theirs)) {
        same = (assignment){same.device,
                            placement_suits_any_length(theirs) ? same.cause : CAUSE_FOLLOWS};
        bt_text_append(same.reason.text, sizeof same.reason.text, "auto: it follows %s",
                       other->graph->name);
    }
    self->given =
        is_cut(other) ? (placement){same, theirs->graph, theirs->nodes} : (placement){same};
}
