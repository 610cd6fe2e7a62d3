/* Places a plan as its leader is placed, so that the weights stay where they are. */
#include <string.h>

#include "core/auto/placement/survey.h"

/* The leader's first needed node of each name, and of each layer. */
typedef struct {
    const plan *leader;
    hash_table by_name;
    hash_table by_layer;
} leader_index;

static const char *key_of(const graph_node *node, bool by_layer) {
    return !by_layer ? node->name : (node->layer != NULL ? node->layer->name : NULL);
}

static const assignment *find_assignment(const leader_index *self, const graph_node *node,
                                         bool by_layer) {
    const char *key = key_of(node, by_layer);
    if (key == NULL) {
        return NULL;
    }
    const hash_table *table = by_layer ? &self->by_layer : &self->by_name;
    for (hash_search search = bt_table_search(table, bt_hash_text(HASH_START, key));
         bt_table_next(&search);) {
        if (strcmp(key_of(self->leader->graph->nodes.items[*search.place], by_layer), key) == 0) {
            return self->leader->placement.nodes[*search.place];
        }
    }
    return NULL;
}

static bool add_key(leader_index *self, const graph_node *node, bool by_layer) {
    const char *key = key_of(node, by_layer);
    return key == NULL || find_assignment(self, node, by_layer) != NULL ||
           bt_table_add(by_layer ? &self->by_layer : &self->by_name, bt_hash_text(HASH_START, key),
                        node->index);
}

/* A node takes the leader's site for its name or, failing that, for its layer. */
static berth_status follow_cut(plan *self, leader_index *known) {
    const plan *leader = known->leader;
    for (size_t n = 0; n < leader->graph->nodes.count; n++) {
        const graph_node *node = leader->graph->nodes.items[n];
        if (leader->placement.nodes[n] != NULL &&
            !(add_key(known, node, false) && add_key(known, node, true))) {
            return FAIL_MEMORY(&self->graph->context->error);
        }
    }
    for (size_t n = 0; n < self->graph->nodes.count; n++) {
        const graph_node *node = self->graph->nodes.items[n];
        const assignment *there = find_assignment(known, node, false);
        there = there != NULL ? there : find_assignment(known, node, true);
        if (self->placement.nodes[n] == &self->placement.by_default && there != NULL &&
            there != &leader->placement.by_default) {
            TRY(bt_plan_assign(self, node, there));
        }
    }
    return BERTH_OK;
}

berth_status bt_plan_follow(plan *self, const plan *leader) {
    self->placement.by_default = leader->placement.by_default;
    self->is_named = leader->is_named;
    self->may_fall_back = leader->may_fall_back;
    self->suits_any_length = leader->suits_any_length;
    if (!leader->is_named) {
        self->placement.by_default.reason = (short_text){""};
        bt_text_append(self->placement.by_default.reason.text,
                       sizeof self->placement.by_default.reason.text, "auto: it follows %s",
                       leader->graph->name);
    }
    bool is_cut = false;
    for (size_t a = 0;
         !device_group_shares(&leader->placement.device_group) && a < leader->actions.count; a++) {
        const assignment *other = leader->actions.items[a].assignment;
        is_cut |= other != NULL && other != &leader->placement.by_default &&
                  !(other->cause == CAUSE_PINNED);
    }
    leader_index known = {leader};
    berth_status status = is_cut ? follow_cut(self, &known) : BERTH_OK;
    bt_table_free(&known.by_name);
    bt_table_free(&known.by_layer);
    return status;
}
