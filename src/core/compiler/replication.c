/* Builds a step once for each of this rank's shares of a batch, and merges the graphs.
 *
 * A share's ops go to its device's replica. The graphs meet at their joints, which they all have in
 * one order: a collective becomes a sum on the first device, the owner, and an exchange with any
 * other ranks; and an update of a variable is made once, by the owner.
 *
 * Whatever no share waits for is the owner's alone, and comes from the first share. If it waits for
 * a collective it closes the step, so the owner never stops halfway for what it could take at the
 * end.
 */
#include "core/compiler/replication.h"

#include "core/compiler/buckets.h"
#include "core/graph/descriptor.h"
#include "core/graph/graph_copy.h"

typedef enum { ROLE_SHARE, ROLE_OWNER, ROLE_CLOSING } node_role;

typedef struct {
    bool read_later;    /* By a share's node, or by a sum of the shares. */
    bool changed_later; /* By a share's node. */
    bool read_at_close;
    bool written_at_close;
    bool is_absent; /* Whether only another rank has its value. */
} tensor_note;

typedef struct {
    size_t replica;
    berth_graph *graph;
    graph_copy copy;
    tensor_note *notes; /* By tensor. */
    node_role *roles;   /* By node. */
    berth_tensor **outputs;
    size_t next; /* The first node that is not yet merged. */
} share_graph;

typedef struct {
    const graph_node *nodes[MAX_REPLICAS]; /* By share. */
    berth_tensor *value;                   /* In the result; NULL if this rank does not get it. */
} collective;

typedef struct {
    berth_graph *graph;
    const berth_ranks *ranks; /* May be NULL. */
    share_graph shares[MAX_REPLICAS];
    size_t count;
    /* A rank without samples must still join in every exchange. It builds a share of one sample,
     * and gives zeros in place of that share's terms. */
    bool is_idle;
    bool closes; /* Whether the merging has come to the closing nodes. */
} merger;

static bool is_collective(const graph_node *node) {
    return bt_op_descriptor(node->op.kind)->is_exchange;
}

static berth_collective kind_of(const graph_node *node) {
    return node->op.attributes.exchange.kind;
}

static bool is_broadcast(const graph_node *node) {
    return is_collective(node) && kind_of(node) == BERTH_COLLECTIVE_COPY_FROM_FIRST;
}

static bool changes(const graph_node *node, int input) {
    return is_broadcast(node) || bt_operation_updates(&node->op, input);
}

static bool is_joint(const graph_node *node) {
    bool joint = is_collective(node);
    for (int i = 0; i < node->op.input_count; i++) {
        joint |= changes(node, i);
    }
    return joint;
}

static tensor_note *note_of(const share_graph *share, const berth_tensor *tensor) {
    return &share->notes[tensor->storage->index];
}

/* The shares wait for a node if they later read what it writes, or change what it reads. */
static void find_owners_nodes(const share_graph *share) {
    for (size_t n = share->graph->nodes.count; n-- > 0;) {
        const graph_node *node = share->graph->nodes.items[n];
        bool awaited = false;
        for (int i = 0; i < node->op.output_count; i++) {
            awaited |= share->notes[node->outputs[i]->index].read_later;
        }
        for (int i = 0; i < node->op.input_count; i++) {
            const tensor_note *note = note_of(share, node->inputs[i]);
            awaited |= note->changed_later || (note->read_later && changes(node, i));
        }
        share->roles[n] = awaited ? ROLE_SHARE : ROLE_OWNER;
        bool reads = awaited || (is_collective(node) && !is_broadcast(node));
        for (int i = 0; reads && i < node->op.input_count; i++) {
            share->notes[node->inputs[i]->index].read_later = true;
            note_of(share, node->inputs[i])->read_later = true;
            note_of(share, node->inputs[i])->changed_later |= changes(node, i);
        }
    }
}

static void find_closing_nodes(const share_graph *share) {
    for (size_t n = 0; n < share->graph->nodes.count; n++) {
        const graph_node *node = share->graph->nodes.items[n];
        bool waits = is_collective(node);
        for (int i = 0; i < node->op.input_count; i++) {
            const tensor_note *note = note_of(share, node->inputs[i]);
            waits |= note->written_at_close || (note->read_at_close && changes(node, i));
        }
        if (share->roles[n] == ROLE_SHARE || !waits) {
            continue;
        }
        share->roles[n] = ROLE_CLOSING;
        for (int i = 0; i < node->op.input_count; i++) {
            note_of(share, node->inputs[i])->read_at_close = true;
            note_of(share, node->inputs[i])->written_at_close |= changes(node, i);
        }
        for (int i = 0; i < node->op.output_count; i++) {
            note_of(share, node->outputs[i])->written_at_close = true;
        }
    }
}

/* All shares have the same inputs, so those of the first serve for the rest. */
static void merge_inputs(const share_graph *share, const replication_request *request,
                         berth_tensor **merged) {
    for (size_t i = 0; i < request->input_count; i++) {
        const berth_tensor *input = request->inputs[i];
        if (input != NULL) {
            share->copy.tensors[input->index] = merged[i];
            merged[i] = bt_copy_tensor(&share->copy, input);
        }
    }
}

static void add_share(merger *self, const replication_request *request, size_t replica,
                      batch_share samples, berth_tensor **inputs) {
    berth_graph *graph = self->graph;
    share_graph *share = &self->shares[self->count++];
    share->replica = replica;
    if (berth_graph_create(graph->context, graph->name, &share->graph) == BERTH_OK) {
        share->graph->share = samples;
        request->build(request->user, share->graph);
    }
    if (!bt_graph_usable(share->graph)) {
        bt_graph_fail(graph,
                      share->graph != NULL ? &share->graph->mistake : &graph->context->error);
    } else {
        share->notes = bt_graph_alloc(graph, share->graph->tensors.count, sizeof *share->notes);
        share->roles = bt_graph_alloc(graph, share->graph->nodes.count, sizeof *share->roles);
        share->outputs = tensor_list(graph, request->output_count);
        if (bt_copy_begin(&share->copy, share->graph, graph)) {
            for (size_t i = 0; i < request->output_count; i++) {
                share->outputs[i] = request->outputs[i];
            }
            find_owners_nodes(share);
            find_closing_nodes(share);
            merge_inputs(share, request, inputs);
        }
    }
    for (size_t i = 0; i < request->input_count; i++) {
        request->inputs[i] = NULL;
    }
}

static void add_shares(merger *self, const replication_request *request) {
    int64_t counts[MAX_REPLICAS];
    batch_share next = {true, request->samples};
    next.first = bt_divide_batch(request->group, request->samples, request->least, counts);
    berth_tensor **inputs = tensor_list(self->graph, request->input_count);
    for (size_t replica = 0; replica < request->group->count; replica++) {
        next.count = counts[replica];
        if (next.count > 0 && bt_graph_usable(self->graph)) {
            add_share(self, request, replica, next, inputs);
        }
        next.first += next.count;
    }
    if (self->count == 0 && bt_graph_usable(self->graph)) {
        self->is_idle = request->samples > 0;
        add_share(self, request, 0, (batch_share){true, request->samples, .count = self->is_idle},
                  inputs);
    }
    for (size_t i = 0; inputs != NULL && i < request->input_count; i++) {
        request->inputs[i] = inputs[i];
    }
}

static graph_scope scope_in(const merger *self, size_t replica, const graph_node *node,
                            const char *stem) {
    graph_scope scope = bt_copy_scope(&self->shares[0].copy, node, stem);
    scope.replica = node->on_owner ? 0 : replica;
    scope.closes = self->closes;
    return scope;
}

/* A node is left out if this rank lacks an operand, and the rank then lacks all that it writes. */
static void copy_node(const merger *self, const share_graph *share, const graph_node *node,
                      size_t replica) {
    bool is_absent = false;
    for (int i = 0; i < node->op.input_count; i++) {
        is_absent |= note_of(share, node->inputs[i])->is_absent;
    }
    if (!is_absent) {
        bt_copy_node_to(&share->copy, node, scope_in(self, replica, node, NULL));
        return;
    }
    for (int i = 0; i < node->op.input_count; i++) {
        note_of(share, node->inputs[i])->is_absent |= changes(node, i);
    }
    for (int i = 0; i < node->op.output_count; i++) {
        note_of(share, node->outputs[i])->is_absent = true;
    }
}

static berth_tensor *sum_own_shares(const merger *self, const collective *joint) {
    const graph_node *first = joint->nodes[0];
    WITHIN(self->graph, scope_in(self, 0, first, first->stem));
    if (self->is_idle && !is_broadcast(first)) {
        return berth_op_fill(self->graph, first->op.inputs[0].shape, 0);
    }
    berth_tensor *sum = bt_copy_tensor(&self->shares[0].copy, first->inputs[0]);
    for (size_t s = 1; s < self->count && !is_broadcast(first); s++) {
        berth_tensor *term = bt_copy_tensor(&self->shares[s].copy, joint->nodes[s]->inputs[0]);
        sum = berth_op_add(self->graph, sum, term);
    }
    return sum;
}

/* Exchanges the values of the collectives of one kind. Buckets are cut here, and not when planning,
 * so that all ranks cut them alike. Gradients are made last layer first, and go in that order, so
 * that some can travel while the others are made. */
static void exchange(const merger *self, berth_collective kind, collective *joints, size_t count) {
    bool is_first = self->ranks->rank == 0;
    bool reduces = kind == BERTH_COLLECTIVE_SUM_TO_FIRST;
    exchange_attributes next = {kind, .sends = kind != BERTH_COLLECTIVE_COPY_FROM_FIRST || is_first,
                                .receives =
                                    kind == BERTH_COLLECTIVE_SUM_TO_ALL || reduces == is_first};
    int64_t bytes = 0;
    size_t items = 0;
    for (size_t i = 0; i < count; i++) {
        collective *joint = &joints[reduces ? count - 1 - i : i];
        const graph_node *node = joint->nodes[0];
        if (kind_of(node) != kind) {
            continue;
        }
        int64_t more = type_bytes(&node->op.inputs[0]);
        next.joins = items > 0 && bucket_has_room(bytes, items, more);
        bytes = next.joins ? bytes + more : more;
        items = next.joins ? items + 1 : 1;
        WITHIN(self->graph, scope_in(self, 0, node, NULL));
        berth_tensor *result =
            ADD_OP(self->graph, OP_EXCHANGE, &(op_attributes){.exchange = next}, joint->value);
        joint->value = next.receives ? result : NULL;
    }
}

/* Gives each share the result of a sum, or the variable that a broadcast brought. */
static void deliver(const merger *self, const collective *joint) {
    const graph_node *first = joint->nodes[0];
    for (size_t s = 0; s < self->count; s++) {
        const share_graph *share = &self->shares[s];
        const graph_node *node = joint->nodes[s];
        share->copy.tensors[node->outputs[0]->index] = joint->value;
        note_of(share, node->outputs[0])->is_absent = joint->value == NULL;
        note_of(share, node->inputs[0])->is_absent &= !is_broadcast(node);
    }
    if (is_broadcast(first) && self->ranks != NULL && joint->value != NULL) {
        WITHIN(self->graph, scope_in(self, 0, first, NULL));
        berth_op_blend(self->graph, bt_copy_tensor(&self->shares[0].copy, first->inputs[0]),
                       joint->value, 0, 1);
    }
}

/* Runs collectives of which none depends on another. */
static void join(const merger *self, collective *joints, size_t count) {
    static const berth_collective kinds[] = {BERTH_COLLECTIVE_SUM_TO_ALL,
                                             BERTH_COLLECTIVE_SUM_TO_FIRST,
                                             BERTH_COLLECTIVE_COPY_FROM_FIRST};
    for (size_t i = 0; i < count; i++) {
        joints[i].value = sum_own_shares(self, &joints[i]);
    }
    for (size_t k = 0; self->ranks != NULL && k < COUNT_OF(kinds); k++) {
        exchange(self, kinds[k], joints, count);
    }
    for (size_t i = 0; i < count; i++) {
        deliver(self, &joints[i]);
    }
}

static const graph_node *next_node(const share_graph *share) {
    return share->next < share->graph->nodes.count ? share->graph->nodes.items[share->next] : NULL;
}

/* Merges a share's nodes up to its next joint, or until they move to the owner or back. So the
 * owner does what it must for all shares before it goes on with its own. */
static bool merge_run(const merger *self, share_graph *share) {
    const graph_node *first = next_node(share);
    const graph_node *node = first;
    for (; node != NULL && !is_joint(node) && node->on_owner == first->on_owner;
         node = next_node(share)) {
        node_role role = share->roles[share->next++];
        if (role == ROLE_SHARE || (role == ROLE_OWNER && share == self->shares)) {
            copy_node(self, share, node, role == ROLE_SHARE ? share->replica : 0);
        }
    }
    return node != first;
}

static bool are_alike(const graph_node *a, const graph_node *b) {
    return a != NULL && b != NULL && a->op.kind == b->op.kind &&
           (!changes(a, 0) || a->inputs[0]->variable == b->inputs[0]->variable) &&
           bt_shape_equal(&a->op.inputs[0].shape, &b->op.inputs[0].shape) &&
           (!is_collective(a) || kind_of(a) == kind_of(b));
}

/* Merges all that comes before the shares' next joint, and takes that. Returns the first share's
 * node of it; or NULL at the end, or after a mistake. */
static const graph_node *reach_joint(merger *self, collective *joint) {
    for (bool moved = true; moved;) {
        moved = false;
        for (size_t s = 0; s < self->count; s++) {
            moved |= merge_run(self, &self->shares[s]);
        }
    }
    const graph_node *found = NULL;
    for (size_t s = 0; s < self->count; s++) {
        joint->nodes[s] = next_node(&self->shares[s]);
        found = found != NULL ? found : joint->nodes[s];
        self->shares[s].next++;
    }
    for (size_t s = 0; found != NULL && s < self->count; s++) {
        if (!are_alike(joint->nodes[s], found)) {
            bt_graph_refuse(self->graph,
                            "the shares of the batch differ at %s; whatever its size, each must "
                            "join the others and update variables in the same way",
                            found->name);
        }
    }
    return bt_graph_usable(self->graph) ? found : NULL;
}

static void merge(merger *self) {
    const share_graph *first = &self->shares[0];
    size_t node_count = first->graph->nodes.count;
    collective *sums = bt_graph_alloc(self->graph, node_count, sizeof *sums);
    collective *broadcasts = bt_graph_alloc(self->graph, node_count, sizeof *broadcasts);
    size_t sum_count = 0;
    size_t broadcast_count = 0;
    collective joint = {0};
    const graph_node *node = NULL;
    while (broadcasts != NULL && (node = reach_joint(self, &joint)) != NULL) {
        bool closes = first->roles[node->index] == ROLE_CLOSING;
        if (is_collective(node) && closes) {
            *(is_broadcast(node) ? &broadcasts[broadcast_count++] : &sums[sum_count++]) = joint;
        } else if (is_collective(node)) {
            join(self, &joint, 1);
        } else if (!closes) {
            copy_node(self, first, node, 0);
        }
    }
    self->closes = true;
    join(self, sums, sum_count);
    for (size_t n = 0; n < node_count; n++) {
        if (first->roles[n] == ROLE_CLOSING && !is_collective(first->graph->nodes.items[n])) {
            copy_node(self, first, first->graph->nodes.items[n], 0);
        }
    }
    join(self, broadcasts, broadcast_count);
}

void bt_replicate(berth_graph *graph, const replication_request *request) {
    if (!device_group_shares(request->group)) {
        graph->share = (batch_share){.batch = request->samples, .count = request->samples};
        request->build(request->user, graph);
        return;
    }
    merger self = {graph, request->group->ranks};
    add_shares(&self, request);
    if (self.count > 0 && bt_graph_usable(graph)) {
        merge(&self);
    }
    for (size_t i = 0; i < request->output_count; i++) {
        bool is_made = self.count > 0 && bt_graph_usable(graph);
        request->outputs[i] =
            is_made ? bt_copy_tensor(&self.shares[0].copy, self.shares[0].outputs[i]) : NULL;
    }
    for (size_t s = 0; s < self.count; s++) {
        berth_graph_destroy(self.shares[s].graph);
    }
}
