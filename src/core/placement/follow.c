/* Places a plan as its leader is placed, so that the weights stay where they are. */
#include <string.h>

#include "core/placement/survey.h"
#include "core/variable.h"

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
    for (size_t a = 0; a < leader->actions.count; a++) {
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

static bool keeps(const plan *leader, const berth_variable *table, const device *where) {
    for (size_t i = 0; i < leader->slots.count; i++) {
        const slot *next = leader->slots.items[i];
        if (next->persistent && next->tensor->variable == table && next->device == where) {
            return true;
        }
    }
    return false;
}

static bool reads(const plan *self, const berth_tensor *tensor, const device *where) {
    for (size_t n = 0; n < self->graph->nodes.count; n++) {
        const graph_node *node = self->graph->nodes.items[n];
        bool is_there = self->sites[n] != NULL && self->sites[n]->device == where;
        for (int i = 0; is_there && i < node->op.input_count; i++) {
            if (node->inputs[i]->storage == tensor) {
                return true;
            }
        }
    }
    return false;
}

/* A follower shares its leader's weights and workspace, so all that it adds is its data set. */
static int64_t added_bytes(const plan *self, const plan *leader, const device *where) {
    int64_t bytes = 0;
    for (size_t i = 0; i < self->tensor_count && !where->capabilities.host_memory; i++) {
        const berth_tensor *tensor = self->graph->tensors.items[i];
        const berth_variable *table = tensor->variable;
        if (table != NULL && table->borrowed && !bt_variable_is_current_on(table, where) &&
            reads(self, tensor, where) && !keeps(leader, table, where)) {
            bytes += type_bytes(&table->type);
        }
    }
    return bytes;
}

bool bt_plan_fits_beside(const plan *self, const plan *leader) {
    berth_context *context = self->graph->context;
    for (size_t i = 0; i < context->devices.count; i++) {
        const device *where = context->devices.items[i];
        int64_t added = added_bytes(self, leader, where);
        double room = bt_usable_memory(where) - (double)where->held_bytes;
        if (added > 0 && (double)added > room) {
            bt_context_log(context, BERTH_LOG_WARNING,
                           "%s cannot follow %s: its data needs %s on %s, which has %s left",
                           self->graph->name, leader->graph->name,
                           bt_bytes_text((uint64_t)added).text, where->info.id,
                           bt_bytes_text(room > 0 ? (uint64_t)room : 0).text);
            return false;
        }
    }
    return true;
}
