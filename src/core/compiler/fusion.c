/* Orders a plan's nodes, and fuses those that work element by element into the op before them.
 *
 * Nodes keep the graph's order, but for the optimizer's, which go as early as they can: a gradient
 * is then used while it is in cache, and its memory is free for the next one. On a device where ops
 * share dispatches, those that only change variables go last instead, where they all share one.
 * Each device decides what it will fuse, so whatever it declines stays as it was.
 */
#include "core/compiler/fusion.h"

#include <stdlib.h>

#include "core/graph/descriptor.h"

/* Nodes run in order of `turn`, and within a turn in order of `last_index`. */
typedef struct {
    placed_node placed;
    size_t turn;
    size_t last_index; /* In the graph, of its last part. */
} pending_node;

typedef struct {
    size_t readers;
    size_t written; /* The turn in which it was last made or updated, */
    size_t used;    /* and the last in which it is read or written. */
    pending_node *maker;
} tensor_use;

/* What the nodes that keep their place, and come later in the graph, do with a variable. */
typedef struct {
    bool reads;
    bool updates;
} later_use;

typedef struct {
    const order_request *request;
    tensor_use *uses; /* By tensor. */
    pending_node *nodes;
    bool *goes_last; /* By node. */
    size_t count;
    size_t first_turn; /* That no node may go before: past 0 once the closing ones are reached. */
} fuser;

static tensor_use *use_of(const fuser *self, const berth_tensor *tensor) {
    return &self->uses[tensor->storage->index];
}

/* The first turn in which a node's inputs are ready, and nothing needs what it overwrites. */
static size_t earliest_turn(const fuser *self, const graph_node *node) {
    size_t turn = self->first_turn;
    for (int i = 0; i < node->op.input_count; i++) {
        const tensor_use *use = use_of(self, node->inputs[i]);
        size_t ready = bt_operation_updates(&node->op, i) ? use->used : use->written;
        turn = ready > turn ? ready : turn;
    }
    return turn;
}

static void note_uses(const fuser *self, pending_node *added) {
    const graph_node *node = added->placed.node;
    for (int i = 0; i < node->op.input_count; i++) {
        tensor_use *use = use_of(self, node->inputs[i]);
        use->used = added->turn > use->used ? added->turn : use->used;
        use->written = bt_operation_updates(&node->op, i) ? added->turn : use->written;
    }
    for (int i = 0; i < node->op.output_count; i++) {
        tensor_use *use = use_of(self, node->outputs[i]);
        *use = (tensor_use){use->readers, added->turn, added->turn, added};
    }
}

/* Whether a node can wait for a later turn: nothing that it reads has been updated by then. */
static bool can_wait(const fuser *self, const pending_node *waiting) {
    const graph_node *node = waiting->placed.node;
    for (int i = 0; i < node->op.input_count; i++) {
        const berth_tensor *input = node->inputs[i]->storage;
        if (input->last_update != NULL && input->last_update->index > node->index &&
            use_of(self, input)->written >= waiting->turn) {
            return false;
        }
    }
    return true;
}

/* An update must not change what the op before it is still reading. */
static bool updates_input_of(const graph_node *follower, const graph_node *node) {
    for (int f = 0; f < follower->op.input_count; f++) {
        for (int i = 0; bt_operation_updates(&follower->op, f) && i < node->op.input_count; i++) {
            if (node->inputs[i]->storage == follower->inputs[f]->storage) {
                return true;
            }
        }
    }
    return false;
}

/* A fused op has one row, with one device and one reason. */
static bool share_a_ledger_row(const assignment *a, const assignment *b) {
    return a->device == b->device && a->cause == b->cause;
}

static bool can_follow(const fuser *self, placed_node next, int input, const pending_node *maker) {
    const berth_tensor *value = next.node->inputs[input]->storage;
    const operation *op = &maker->placed.node->op;
    return use_of(self, value)->readers == 1 && !self->request->layout->is_output[value->index] &&
           op->output_count == 1 && !bt_op_descriptor(op->kind)->is_exchange &&
           maker->placed.node->closes == next.node->closes &&
           share_a_ledger_row(maker->placed.assignment, next.assignment) &&
           op->input_count + next.node->op.input_count - 1 <= MAX_INPUTS &&
           (op->kind != OP_FUSED || op->attributes.fused.count < MAX_FUSED_PARTS) &&
           !updates_input_of(next.node, maker->placed.node) && can_wait(self, maker);
}

/* The input through which a node can follow another, or FED_VALUE. Of two it takes the later, so
 * that the other is ready. */
static int find_fed_input(const fuser *self, placed_node next) {
    const op_descriptor *descriptor = bt_op_descriptor(next.node->op.kind);
    unsigned allowed = descriptor->fed_inputs == NULL ? 0 : descriptor->fed_inputs(&next.node->op);
    int best = FED_VALUE;
    size_t latest = 0;
    for (int i = 0; i < next.node->op.input_count; i++) {
        const pending_node *maker = use_of(self, next.node->inputs[i])->maker;
        if ((allowed & INPUT_BIT(i)) != 0 && maker != NULL && maker->turn >= latest &&
            can_follow(self, next, i, maker)) {
            best = i;
            latest = maker->turn;
        }
    }
    return best;
}

static graph_node joined(const graph_node *first, const graph_node *next, int fed_input) {
    graph_node node = *first;
    fused_attributes *fused = &node.op.attributes.fused;
    if (first->op.kind != OP_FUSED) {
        node.op.kind = OP_FUSED;
        *fused = (fused_attributes){.count = 1, .parts = {{&first->op, 0, FED_VALUE}}};
    }
    fused->parts[fused->count++] = (fused_part){&next->op, node.op.input_count, fed_input};
    for (int i = 0; i < next->op.input_count; i++) {
        if (i != fed_input) {
            node.op.inputs[node.op.input_count] = next->op.inputs[i];
            node.inputs[node.op.input_count++] = next->inputs[i];
        }
    }
    node.op.output_count = next->op.output_count;
    node.op.outputs[0] = next->op.outputs[0];
    node.outputs[0] = next->outputs[0];
    return node;
}

const char *bt_fused_name(region *memory, const char *name, const graph_node *leader,
                          const graph_node *next) {
    return bt_region_format(memory, "%s+%s", name,
                            next->layer == leader->layer ? bt_name_leaf(next->name) : next->name);
}

/* Makes a fused node of the two if their device will run it, and otherwise sets nothing. */
static berth_status fuse(const fuser *self, const pending_node *maker, const graph_node *next,
                         int fed_input, graph_node **result) {
    region *memory = self->request->memory;
    device *place = maker->placed.assignment->device;
    bt_error *error = &place->context->error;
    const graph_node *first = maker->placed.node;
    graph_node node = joined(first, next, fed_input);
    kernel_choice choice;
    bt_error refusal;
    node.op.attributes.fused.name = "a fused op";
    berth_status status =
        place->backend->choose_kernel(place->handle, &node.op, 0, &choice, &refusal);
    if (status != BERTH_OK) {
        return status == BERTH_ERROR_UNSUPPORTED ? BERTH_OK
                                                 : FAIL(error, status, "%s", refusal.message);
    }
    node.name = bt_fused_name(memory, first->name, first, next);
    node.op.attributes.fused.name = bt_region_format(memory, "%s+%s", bt_operation_name(&first->op),
                                                     bt_operation_name(&next->op));
    *result = bt_region_alloc(memory, 1, sizeof node);
    if (*result == NULL) {
        return FAIL_MEMORY(error);
    }
    **result = node;
    return bt_region_status(memory, error);
}

static berth_status add_node(fuser *self, placed_node next) {
    const graph_node *node = next.node;
    if (self->goes_last[node->index]) {
        self->nodes[self->count++] = (pending_node){next, SIZE_MAX, node->index};
        return BERTH_OK;
    }
    int fed_input = self->request->fuses ? find_fed_input(self, next) : FED_VALUE;
    size_t earliest = earliest_turn(self, node);
    graph_node *fused = NULL;
    pending_node *added = NULL;
    if (fed_input != FED_VALUE) {
        added = use_of(self, node->inputs[fed_input])->maker;
        TRY(fuse(self, added, node, fed_input, &fused));
    }
    if (fused != NULL) {
        added->placed.node = fused;
        added->placed.parts[fused->op.attributes.fused.count - 1] = node;
        *added = (pending_node){added->placed, earliest, node->index};
    } else {
        bool runs_early = bt_op_descriptor(node->op.kind)->runs_early;
        added = &self->nodes[self->count++];
        *added = (pending_node){next, runs_early ? earliest : node->index + 1, node->index};
    }
    note_uses(self, added);
    return BERTH_OK;
}

static int by_turn(const void *left, const void *right) {
    const pending_node *a = left;
    const pending_node *b = right;
    if (a->turn != b->turn) {
        return a->turn < b->turn ? -1 : 1;
    }
    return (a->last_index > b->last_index) - (a->last_index < b->last_index);
}

static bool can_go_last(const graph_node *node, const assignment *place, const later_use *later) {
    bool can = node->op.output_count == 0 && place->device->capabilities.shares_dispatches;
    for (int i = 0; can && i < node->op.input_count; i++) {
        const later_use *use = &later[node->inputs[i]->storage->index];
        can = bt_operation_updates(&node->op, i) ? !use->reads : !use->updates;
    }
    return can;
}

static berth_status find_last_nodes(fuser *self) {
    const plan *layout = self->request->layout;
    region *memory = self->request->memory;
    later_use *later = bt_region_alloc(memory, layout->tensor_count, sizeof *later);
    self->goes_last = bt_region_alloc(memory, layout->graph->nodes.count, sizeof(bool));
    if (later == NULL || self->goes_last == NULL) {
        return FAIL_MEMORY(&layout->graph->context->error);
    }
    for (size_t n = layout->graph->nodes.count; n-- > 0;) {
        const graph_node *node = layout->graph->nodes.items[n];
        const assignment *place = self->request->assignments[n];
        if (place == NULL) {
            continue;
        }
        TRY(self->request->fuses ? bt_device_open(place->device) : BERTH_OK);
        self->goes_last[n] = self->request->fuses && can_go_last(node, place, later);
        for (int i = 0; !self->goes_last[n] && i < node->op.input_count; i++) {
            later_use *use = &later[node->inputs[i]->storage->index];
            use->reads = true;
            use->updates |= bt_operation_updates(&node->op, i);
        }
    }
    return BERTH_OK;
}

static berth_status add_nodes(fuser *self) {
    const berth_graph *graph = self->request->layout->graph;
    const assignment *const *assignments = self->request->assignments;
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const graph_node *node = graph->nodes.items[n];
        for (int i = 0; assignments[n] != NULL && i < node->op.input_count; i++) {
            use_of(self, node->inputs[i])->readers++;
        }
    }
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const graph_node *node = graph->nodes.items[n];
        self->first_turn = node->closes && self->first_turn == 0 ? n + 1 : self->first_turn;
        TRY(assignments[n] == NULL ? BERTH_OK
                                   : add_node(self, (placed_node){node, assignments[n], {node}}));
    }
    return BERTH_OK;
}

berth_status bt_order_nodes(const order_request *request, node_order *order) {
    const berth_graph *graph = request->layout->graph;
    region *memory = request->memory;
    fuser state = {request,
                   bt_region_alloc(memory, request->layout->tensor_count, sizeof(tensor_use)),
                   bt_region_alloc(memory, graph->nodes.count, sizeof(pending_node))};
    *order = (node_order){bt_region_alloc(memory, graph->nodes.count, sizeof(placed_node))};
    if (state.uses == NULL || state.nodes == NULL || order->items == NULL) {
        return FAIL_MEMORY(&graph->context->error);
    }
    TRY(find_last_nodes(&state));
    TRY(add_nodes(&state));
    qsort(state.nodes, state.count, sizeof *state.nodes, by_turn);
    for (; order->count < state.count; order->count++) {
        order->items[order->count] = state.nodes[order->count].placed;
    }
    return BERTH_OK;
}
