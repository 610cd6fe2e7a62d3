/* Places a plan as its leader is placed, so that the weights stay where they are. */
#include <string.h>

#include "core/placement/survey.h"

/* The leader's site for the node of that name or, failing that, for the first of its layer. */
static const site *leader_site(const plan *leader, const graph_node *node) {
    const site *found = NULL;
    for (size_t n = 0; n < leader->graph->nodes.count; n++) {
        const graph_node *other = leader->graph->nodes.items[n];
        if (leader->sites[n] == NULL) {
            continue;
        }
        if (strcmp(other->name, node->name) == 0) {
            return leader->sites[n];
        }
        if (found == NULL && node->layer != NULL && other->layer != NULL &&
            strcmp(other->layer->name, node->layer->name) == 0) {
            found = leader->sites[n];
        }
    }
    return found != NULL ? found : &leader->home;
}

berth_status bt_plan_follow(plan *self, const plan *leader) {
    self->home = leader->home;
    self->is_named = leader->is_named;
    self->may_fall_back = leader->may_fall_back;
    self->suits_any_length = leader->suits_any_length;
    if (!leader->is_named) {
        self->home.reason = (short_text){""};
        bt_text_append(self->home.reason.text, sizeof self->home.reason.text, "auto: it follows %s",
                       leader->graph->name);
    }
    bool is_cut = false;
    for (size_t a = 0; !crew_shares(&leader->crew) && a < leader->actions.count; a++) {
        const site *other = leader->actions.items[a].site;
        is_cut |= other != NULL && other != &leader->home && !other->is_pinned;
    }
    for (size_t n = 0; is_cut && n < self->graph->nodes.count; n++) {
        const graph_node *node = self->graph->nodes.items[n];
        const site *there =
            self->sites[n] == &self->home ? leader_site(leader, node) : &leader->home;
        if (there != &leader->home) {
            TRY(bt_plan_set_site(self, node, there));
        }
    }
    return BERTH_OK;
}
