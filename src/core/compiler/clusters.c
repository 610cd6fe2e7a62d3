/* Gathers nodes into clusters, in one pass over the graph.
 *
 * An elementwise node joins the clusters that make its inputs, if they work on as many elements. A
 * cluster may also have one coarse op: an anchor, such as a GEMM, whose epilogue the rest becomes;
 * or a reduction of its result. A cheap cluster on fewer elements joins its one reader too, and is
 * then worked out again for each element that it is broadcast to.
 *
 * A cluster runs when the last of its inputs is ready, so it can grow
 * only while that is before the first node outside it that depends on it.
 *
 * Other nodes keep the graph's order, but for the optimizer's, which go as early as they can: a
 * gradient is then used while it is in cache, and its memory is free for the next one.
 */
#include "core/compiler/clusters.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "core/graph/descriptor.h"

typedef struct cluster {
    struct cluster *merged_into;
    const graph_node *anchor;
    const graph_node *reduction;
    const graph_node *first;
    int64_t elements; /* That each member works on, or 0 if it takes no members. */
    int size;
    position at;
    position deadline; /* It must run before this. */

    int cost;          /* For an element, or HEAVY if it cannot be broadcast by NumPy's rule. */
    size_t open_reads; /* Of its results, by other nodes or by the application. */
    const berth_shape *spread; /* If it has been merged into a larger one, the shape of that. */
} cluster;

typedef struct reader {
    cluster *of;
    struct reader *next;
} reader;

typedef struct {
    const graph_node *writer; /* The node that last made or updated it, */
    reader *readers;          /* and those that have read a variable since. */
} tensor_use;

typedef struct {
    const order_request *request;
    cluster_list *found;
    cluster *clusters; /* By node. */
    tensor_use *uses;  /* By tensor. */
    size_t first_turn; /* That no node may go before: past 0 once the closing ones are reached. */
    LIST(cluster *) needs; /* The clusters that the present node must follow. */
} clusterer;

/* Working a value out again is worth saving a kernel if it takes no more than a load, or if all of
 * it takes the few microseconds of a launch. Both are in additions, and are estimates. */
enum { LIGHT_COST = 4, LAUNCH_COST = 1 << 16, HEAVY = 1 << 20 };

static const position never = {SIZE_MAX, SIZE_MAX};

static position earlier(position a, position b) {
    return compare_positions(a, b) < 0 ? a : b;
}

static position later(position a, position b) {
    return compare_positions(a, b) < 0 ? b : a;
}

static cluster *root_of(cluster *part) {
    while (part->merged_into != NULL) {
        part = part->merged_into;
    }
    return part;
}

const graph_node *bt_constant_behind(const order_request *request, const graph_node *node,
                                     int input) {
    const graph_node *maker = node->inputs[input]->storage->producer;
    if (!request->fuses || maker == NULL || maker->op.kind != OP_FILL ||
        !bt_operation_is_elementwise(&node->op)) {
        return NULL;
    }
    const device *place = request->assignments[node->index]->device;
    bool is_there = request->assignments[maker->index]->device == place;
    return is_there && place->capabilities.runs_formulas ? maker : NULL;
}

static cluster *writer_of(const clusterer *self, const berth_tensor *tensor) {
    const graph_node *writer = self->uses[tensor->storage->index].writer;
    return writer == NULL ? NULL : root_of(&self->clusters[writer->index]);
}

static bool list_needs(clusterer *self, const graph_node *node) {
    bool listed = true;
    self->needs.count = 0;
    for (int i = 0; i < node->op.input_count; i++) {
        cluster *writer = writer_of(self, node->inputs[i]);
        listed &= writer == NULL || LIST_PUSH(self->needs, writer);
        const reader *next = self->uses[node->inputs[i]->storage->index].readers;
        for (; next != NULL && bt_operation_updates(&node->op, i); next = next->next) {
            listed &= LIST_PUSH(self->needs, root_of(next->of));
        }
    }
    return listed;
}

/* A fused op has one row in the ledger, with one device and one reason. */
static bool run_together(const clusterer *self, const graph_node *a, const graph_node *b) {
    const assignment *first = self->request->assignments[a->index];
    const assignment *second = self->request->assignments[b->index];
    return a->closes == b->closes && first->device == second->device &&
           first->cause == second->cause;
}

/* An anchor is still reading its inputs while its epilogue runs. */
static bool updates_input_of(const graph_node *node, const graph_node *anchor) {
    for (int n = 0; anchor != NULL && n < node->op.input_count; n++) {
        for (int a = 0; bt_operation_updates(&node->op, n) && a < anchor->op.input_count; a++) {
            if (anchor->inputs[a]->storage == node->inputs[n]->storage) {
                return true;
            }
        }
    }
    return false;
}

static bool is_view(const berth_tensor *tensor) {
    return tensor != tensor->storage;
}

/* Whether an op reads its inputs by NumPy's rule, and only gives a result. */
static bool can_be_spread(const operation *op) {
    return bt_operation_is_elementwise(op) && op->output_count == 1 && op->kind != OP_EXPAND &&
           op->kind != OP_DROPOUT;
}

static bool can_absorb(const clusterer *self, const graph_node *node, const cluster *smaller) {
    size_t reads = 0;
    for (int i = 0; i < node->op.input_count; i++) {
        reads += writer_of(self, node->inputs[i]) == smaller && !is_view(node->inputs[i]);
    }
    return can_be_spread(&node->op) && reads == smaller->open_reads &&
           (smaller->cost <= LIGHT_COST ||
            smaller->cost * type_count(&node->op.outputs[0]) <= LAUNCH_COST);
}

static bool can_join(const clusterer *self, const graph_node *node, const cluster *other) {
    for (int i = 0; other->reduction != NULL && i < node->op.input_count; i++) {
        if (node->inputs[i]->storage->producer == other->reduction) {
            return false;
        }
    }
    if (!run_together(self, node, other->first)) {
        return false;
    }
    if (bt_operation_is_elementwise(&node->op)) {
        int64_t elements = type_count(bt_elementwise_domain(&node->op));
        return other->elements == elements ||
               (other->elements > 0 && can_absorb(self, node, other));
    }
    const berth_tensor *reduced = node->inputs[0]->storage;
    return bt_op_descriptor(node->op.kind)->takes_prologue && other->elements > 0 &&
           reduced->producer != NULL && self->found->readers[reduced->index] == 1 &&
           !self->request->layout->is_output[reduced->index];
}

/* The first position at which `own` could run, if `other` were a part of it. */
static position ready_with(const clusterer *self, const cluster *own, const cluster *other) {
    position at = other == NULL ? (position){self->first_turn, own->first->index}
                                : (own->size > 1 ? later(own->at, other->at) : other->at);
    for (size_t i = 0; i < self->needs.count; i++) {
        const cluster *need = root_of(self->needs.items[i]);
        if (need != own && need != other && compare_positions(need->at, at) > 0) {
            at = (position){need->at.turn, own->first->index};
        }
    }
    return at;
}

static bool is_coarse(const cluster *self) {
    return self->anchor != NULL || self->reduction != NULL;
}

static void merge_if_possible(const clusterer *self, cluster *own, cluster *other) {
    position at = ready_with(self, own, other);
    position deadline = earlier(own->deadline, other->deadline);
    if ((is_coarse(own) && is_coarse(other)) || own->size + other->size > MAX_CLUSTER_SIZE ||
        compare_positions(at, deadline) >= 0 || updates_input_of(own->first, other->anchor)) {
        return;
    }
    const operation *op = &own->first->op;
    other->merged_into = own;
    other->spread = own->elements > other->elements ? &op->outputs[0].shape : NULL;
    *own = (cluster){.anchor = own->anchor != NULL ? own->anchor : other->anchor,
                     .reduction = own->reduction != NULL ? own->reduction : other->reduction,
                     .first = own->first,
                     .elements = max_of(own->elements, other->elements),
                     .size = own->size + other->size,
                     .at = at,
                     .deadline = deadline,
                     .cost = (int)min_of(own->cost + other->cost, HEAVY),
                     .open_reads = own->open_reads + other->open_reads};
}

/* Of two anchors it takes the later, so that the other's result is ready. */
static void join_writers(const clusterer *self, cluster *own) {
    const graph_node *node = own->first;
    for (position tried = never;;) {
        cluster *latest = NULL;
        for (int i = 0; i < node->op.input_count; i++) {
            cluster *writer = writer_of(self, node->inputs[i]);
            if (writer != NULL && writer != own && compare_positions(writer->at, tried) < 0 &&
                (latest == NULL || compare_positions(writer->at, latest->at) > 0)) {
                latest = writer;
            }
        }
        if (latest == NULL) {
            return;
        }
        tried = latest->at;
        if (can_join(self, node, latest)) {
            merge_if_possible(self, own, latest);
        }
    }
}

/* A constant is ready at any time, and so is arithmetic on an optimizer's few numbers. */
static bool runs_early(const operation *op) {
    return bt_op_descriptor(op->kind)->runs_early || op->kind == OP_FILL ||
           (bt_operation_is_elementwise(op) && type_count(bt_elementwise_domain(op)) == 1);
}

static void place_node(clusterer *self, cluster *own, const graph_node *node) {
    const op_descriptor *descriptor = bt_op_descriptor(node->op.kind);
    bool is_elementwise = bt_operation_is_elementwise(&node->op);
    *own = (cluster){.reduction = is_elementwise ? NULL : node,
                     .first = node,
                     .size = 1,
                     .deadline = never,
                     .cost = HEAVY};
    formula code;
    if (is_elementwise) {
        own->elements = type_count(bt_elementwise_domain(&node->op));
    }
    if (can_be_spread(&node->op) && self->request->fuses &&
        bt_operation_formula(&node->op, &code)) {
        size_t result = node->outputs[0]->index;
        own->cost = bt_formula_cost(&code);
        own->open_reads = self->found->readers[result] + self->request->layout->is_output[result];
    }
    if (self->request->fuses && (is_elementwise || descriptor->takes_prologue)) {
        join_writers(self, own);
    }
    for (int i = 0; i < node->op.input_count; i++) {
        if (writer_of(self, node->inputs[i]) == own) {
            own->open_reads--;
            own->cost = is_view(node->inputs[i]) ? HEAVY : own->cost;
        }
    }
    if (own->size > 1) {
        return;
    }
    bool takes_members = is_elementwise ? node->op.kind != OP_FILL
                                        : descriptor->takes_epilogue && node->op.output_count == 1;
    own->reduction = NULL;
    own->anchor = is_elementwise ? NULL : node;
    own->elements = takes_members ? type_count(bt_elementwise_domain(&node->op)) : 0;
    own->at = runs_early(&node->op) ? ready_with(self, own, NULL)
                                    : (position){node->index + 1, node->index};
}

static bool note_uses(clusterer *self, cluster *own, const graph_node *node) {
    for (size_t i = 0; i < self->needs.count; i++) {
        cluster *need = root_of(self->needs.items[i]);
        need->deadline = need == own ? need->deadline : earlier(need->deadline, own->at);
    }
    for (int i = 0; i < node->op.input_count; i++) {
        const berth_tensor *input = node->inputs[i]->storage;
        tensor_use *use = &self->uses[input->index];
        if (bt_operation_updates(&node->op, i)) {
            *use = (tensor_use){node};
        } else if (input->last_update != NULL) {
            reader *added = bt_region_alloc(self->request->memory, 1, sizeof *added);
            if (added == NULL) {
                return false;
            }
            *added = (reader){own, use->readers};
            use->readers = added;
        }
    }
    for (int i = 0; i < node->op.output_count; i++) {
        self->uses[node->outputs[i]->index].writer = node;
    }
    return true;
}

static bool add_nodes(clusterer *self) {
    const berth_graph *graph = self->request->layout->graph;
    cluster_list *found = self->found;
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const graph_node *node = graph->nodes.items[n];
        for (int i = 0; self->request->assignments[n] != NULL && i < node->op.input_count; i++) {
            found->readers[node->inputs[i]->storage->index]++;
        }
    }
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const graph_node *node = graph->nodes.items[n];
        cluster *own = &self->clusters[n];
        self->first_turn = node->closes && self->first_turn == 0 ? n + 1 : self->first_turn;
        if (self->request->assignments[n] == NULL) {
            continue;
        }
        if (!list_needs(self, node)) {
            return false;
        }
        place_node(self, own, node);
        found->members[found->count++] = (cluster_member){
            node, .alone_at = own->at, .rank = (own->reduction == node) - (own->anchor == node)};
        if (!note_uses(self, own, node)) {
            return false;
        }
    }
    return true;
}

static int by_position(const void *left, const void *right) {
    const cluster_member *a = left;
    const cluster_member *b = right;
    int order = compare_positions(a->at, b->at);
    order = order != 0 ? order : a->rank - b->rank;
    return order != 0 ? order
                      : (a->node->index > b->node->index) - (a->node->index < b->node->index);
}

berth_status bt_find_clusters(const order_request *request, cluster_list *found) {
    const berth_graph *graph = request->layout->graph;
    region *memory = request->memory;
    size_t tensors = request->layout->tensor_count;
    *found = (cluster_list){bt_region_alloc(memory, graph->nodes.count, sizeof(cluster_member)),
                            .readers = bt_region_alloc(memory, tensors, sizeof(size_t))};
    clusterer state = {request, found, bt_region_alloc(memory, graph->nodes.count, sizeof(cluster)),
                       bt_region_alloc(memory, tensors, sizeof(tensor_use))};
    bool done = found->members != NULL && found->readers != NULL && state.clusters != NULL &&
                state.uses != NULL && add_nodes(&state);
    free(state.needs.items);
    if (!done) {
        return FAIL_MEMORY(&graph->context->error);
    }
    for (size_t i = 0; i < found->count; i++) {
        cluster_member *member = &found->members[i];
        for (const cluster *part = &state.clusters[member->node->index]; part != NULL;
             part = part->merged_into) {
            member->spread = part->spread != NULL ? part->spread : member->spread;
            member->at = part->at;
        }
    }
    qsort(found->members, found->count, sizeof *found->members, by_position);
    return BERTH_OK;
}
