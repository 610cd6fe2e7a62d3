/* Makes a fused op of each cluster, or of the longest runs of it that its device will take.
 *
 * On a device where ops share dispatches, those that only change variables then go last, where
 * they all share one.
 */
#include "core/compiler/fusion.h"

#include <stdlib.h>
#include <string.h>

#include "core/compiler/clusters.h"
#include "core/device/kernel_choices.h"
#include "core/graph/descriptor.h"

/* A longer name would not fit a table's column. */
enum { NAMED_PARTS = 4, LONGEST_NAME = 64 };

typedef struct {
    placed_node placed;
    position at;
    size_t number; /* Orders those of one position. */
} piece;

typedef struct {
    const order_request *request;
    cluster_list clusters;
    piece *pieces;
    size_t count;
} fuser;

/* A fused node, while it is put together. */
typedef struct {
    graph_node node;
    int count;
    const graph_node *nodes[MAX_FUSED_PARTS];
    fused_part parts[MAX_FUSED_PARTS];
    size_t reads[MAX_FUSED_PARTS]; /* Of each part's result, by the other parts. */
    int own_inputs;                /* Those before this are the anchor's alone. */
    int64_t elements;
    kernel_choice kernel; /* Once its device has accepted it. */
} proposal;

static int find_part(const proposal *self, const graph_node *node) {
    int part = 0;
    while (part < self->count && self->nodes[part] != node) {
        part++;
    }
    return part;
}

/* Two views of a smaller tensor may be broadcast along different axes, and so stay two inputs. */
static bool find_input(proposal *self, berth_tensor *tensor, bool is_anchors, int8_t *source) {
    operation *op = &self->node.op;
    bool is_whole = type_count(&tensor->type) == self->elements;
    int input = is_anchors ? op->input_count : self->own_inputs;
    while (input < op->input_count && self->node.inputs[input] != tensor &&
           !(is_whole && self->node.inputs[input]->storage == tensor->storage)) {
        input++;
    }
    if (input == MAX_INPUTS) {
        return false;
    }
    if (input == op->input_count) {
        self->node.inputs[input] = tensor;
        op->inputs[op->input_count++] = tensor->type;
    }
    *source = (int8_t)input;
    return true;
}

/* These two return false if the op would be too large. */
static bool add_part(const fuser *self, proposal *made, const graph_node *node, bool is_anchor) {
    fused_part part = {&node->op, .output = NOT_AN_OUTPUT};
    for (int i = 0; i < node->op.input_count; i++) {
        const graph_node *constant = bt_constant_behind(self->request, node, i);
        int maker = find_part(made, node->inputs[i]->storage->producer);
        bool is_made = maker < made->count;
        if (is_made || constant != NULL) {
            if (!is_made && !add_part(self, made, constant, false)) {
                return false;
            }
            part.sources[i] = part_source(maker);
            made->reads[maker]++;
        } else if (!find_input(made, node->inputs[i], is_anchor, &part.sources[i])) {
            return false;
        } else if (bt_operation_updates(&node->op, i)) {
            made->node.op.attributes.fused.updated_inputs |= INPUT_BIT(part.sources[i]);
        }
    }
    if (made->count == MAX_FUSED_PARTS) {
        return false;
    }
    made->own_inputs = is_anchor ? node->op.input_count : made->own_inputs;
    made->nodes[made->count] = node;
    made->parts[made->count++] = part;
    return true;
}

static bool add_output(const fuser *self, proposal *made, const graph_node *node) {
    operation *op = &made->node.op;
    int part = find_part(made, node);
    berth_tensor *result = node->outputs[0];
    if (result == NULL || (made->reads[part] == self->clusters.readers[result->index] &&
                           !self->request->layout->is_output[result->index])) {
        return true;
    }
    if (op->output_count == MAX_OUTPUTS || made->parts[part].spread != NULL) {
        return false;
    }
    made->parts[part].output = op->output_count;
    made->node.outputs[op->output_count] = result;
    op->outputs[op->output_count++] = result->type;
    return true;
}

/* Returns whether some members make a fused op at all. It has the first one's index and layer. */
static bool propose(const fuser *self, const cluster_member *members, int count, proposal *made) {
    const graph_node *first = members[0].node;
    bool reduces = members[count - 1].rank > 0;
    const berth_shape *domain =
        members[0].spread != NULL ? members[0].spread : &bt_elementwise_domain(&first->op)->shape;
    *made = (proposal){*first, .elements = berth_shape_count(*domain)};
    made->node.op = (operation){OP_FUSED,
                                {.fused = {.parts = made->parts}},
                                .reads_raw_values = first->op.reads_raw_values};
    memset(made->node.inputs, 0, sizeof made->node.inputs);
    memset(made->node.outputs, 0, sizeof made->node.outputs);
    bool fits = true;
    for (int i = 0; i < count && fits; i++) {
        fits = add_part(self, made, members[i].node, members[i].rank < 0);
        if (fits) {
            made->parts[made->count - 1].spread = members[i].spread;
        }
    }
    fits = fits && (!reduces || made->parts[made->count - 1].sources[0] < 0);
    fits = fits && (!reduces || add_output(self, made, members[count - 1].node));
    for (int i = 0; i < count - reduces && fits; i++) {
        fits = add_output(self, made, members[i].node);
    }
    made->node.op.attributes.fused.count = made->count;
    return fits && made->count > 1;
}

/* Neighbours with one stem, such as the ops of an activation's formula, are named once. */
static void name_fused(region *memory, const cluster_member *members, int count, graph_node *node) {
    const char *ops = bt_operation_name(&members[0].node->op);
    int unnamed = 0;
    for (int i = 1; i < count; i++) {
        const graph_node *part = members[i].node;
        const graph_node *before = members[i - 1].node;
        const char *name = part->layer == node->layer ? bt_name_leaf(part->name) : part->name;
        if (unnamed > 0 || strlen(node->name) + strlen(name) >= LONGEST_NAME) {
            unnamed++;
        } else if (part->layer != before->layer || strcmp(part->stem, before->stem) != 0) {
            node->name = bt_region_format(memory, "%s+%s", node->name, name);
        }
        if (i < NAMED_PARTS) {
            ops = bt_region_format(memory, "%s+%s", ops, bt_operation_name(&part->op));
        }
    }
    if (unnamed > 0) {
        node->name = bt_region_format(memory, "%s+%d more", node->name, unnamed);
    }
    if (count > NAMED_PARTS) {
        ops = bt_region_format(memory, "%s+%d more", ops, count - NAMED_PARTS);
    }
    node->op.attributes.fused.name = ops;
}

static void *copy_of(region *memory, const void *items, int count, size_t size) {
    void *copy = bt_region_alloc(memory, (size_t)count, size);
    return copy == NULL ? NULL : memcpy(copy, items, (size_t)count * size);
}

/* `made` is NULL for one node by itself. */
static berth_status add_piece(fuser *self, const cluster_member *members, int count,
                              proposal *made) {
    region *memory = self->request->memory;
    const graph_node *first = members[0].node;
    placed_node placed = {first, self->request->assignments[first->index], &members[0].node};
    if (made != NULL) {
        const fused_part *parts = copy_of(memory, made->parts, made->count, sizeof *parts);
        made->node.op.attributes.fused.parts = parts;
        placed.kernel = copy_of(memory, &made->kernel, 1, sizeof made->kernel);
        placed.parts = copy_of(memory, made->nodes, made->count, sizeof(graph_node *));
        placed.node = copy_of(memory, &made->node, 1, sizeof made->node);
        if (parts == NULL || placed.parts == NULL || placed.node == NULL || placed.kernel == NULL) {
            return FAIL_MEMORY(&self->request->layout->graph->context->error);
        }
    }
    bool is_lone_anchor = count == 1 && members[0].rank < 0;
    self->pieces[self->count] =
        (piece){placed, is_lone_anchor ? members[0].alone_at : members[0].at, self->count};
    self->count++;
    return BERTH_OK;
}

static berth_status offer(const fuser *self, proposal *made, bool *accepted) {
    device *place = self->request->assignments[made->node.index]->device;
    bt_error refusal;
    berth_status status =
        place->backend->choose_kernel(place->handle, &made->node.op, 0, &made->kernel, &refusal);
    *accepted = status == BERTH_OK;
    return *accepted || status == BERTH_ERROR_UNSUPPORTED
               ? BERTH_OK
               : FAIL(&place->context->error, status, "%s", refusal.message);
}

/* Adds a piece of the first members, and says how many it took. An epilogue that is cut short ends
 * only where one value is alive, since it would otherwise write more than it saves. */
static berth_status take_longest(fuser *self, const cluster_member *members, int count,
                                 int *taken) {
    bool is_coarse = members[0].rank != 0;
    for (*taken = count; self->request->fuses && *taken > is_coarse; --*taken) {
        proposal made;
        bool accepted = false;
        if (propose(self, members, *taken, &made) &&
            (!is_coarse || *taken == count || made.node.op.output_count == 1)) {
            name_fused(self->request->memory, members, *taken, &made.node);
            TRY(offer(self, &made, &accepted));
        }
        if (accepted) {
            return add_piece(self, members, *taken, &made);
        }
    }
    *taken = 1;
    return add_piece(self, members, 1, NULL);
}

static berth_status cut_clusters(fuser *self) {
    const cluster_member *end = self->clusters.members + self->clusters.count;
    for (const cluster_member *next = self->clusters.members; next < end;) {
        int count = 1;
        while (next + count < end && compare_positions(next[count].at, next->at) == 0) {
            count++;
        }
        TRY(take_longest(self, next, count, &count));
        next += count;
    }
    return BERTH_OK;
}

static int by_position(const void *left, const void *right) {
    const piece *a = left;
    const piece *b = right;
    int order = compare_positions(a->at, b->at);
    return order != 0 ? order : (a->number > b->number) - (a->number < b->number);
}

/* What the pieces that keep their place, and come later, do with a tensor. */
typedef struct {
    bool is_needed; /* By any later piece at all. */
    bool is_read;
    bool is_updated;
} later_use;

static bool can_go_last(const placed_node *placed, const later_use *later) {
    const graph_node *node = placed->node;
    bool can =
        node->op.output_count == 0 && placed->assignment->device->capabilities.shares_dispatches;
    for (int i = 0; can && i < node->op.input_count; i++) {
        const later_use *use = &later[node->inputs[i]->storage->index];
        can = bt_operation_updates(&node->op, i) ? !use->is_read : !use->is_updated;
    }
    return can;
}

/* Going backward, it also drops each `fill` that has become a constant wherever it was read. */
static void send_updates_last(fuser *self, later_use *later) {
    const bool *is_output = self->request->layout->is_output;
    for (size_t p = self->count; p-- > 0;) {
        piece *next = &self->pieces[p];
        const graph_node *node = next->placed.node;
        bool goes_last = can_go_last(&next->placed, later);
        next->number = p;
        next->at = (position){goes_last};
        for (int i = 0; i < node->op.input_count; i++) {
            later_use *use = &later[node->inputs[i]->storage->index];
            use->is_needed = true;
            use->is_read |= !goes_last;
            use->is_updated |= !goes_last && bt_operation_updates(&node->op, i);
        }
        if (node->op.kind == OP_FILL && !later[node->outputs[0]->index].is_needed &&
            !is_output[node->outputs[0]->index]) {
            next->placed.node = NULL;
        }
    }
    qsort(self->pieces, self->count, sizeof *self->pieces, by_position);
}

berth_status bt_order_nodes(const order_request *request, node_order *order) {
    const berth_graph *graph = request->layout->graph;
    region *memory = request->memory;
    for (size_t n = 0; request->fuses && n < graph->nodes.count; n++) {
        TRY(request->assignments[n] != NULL ? bt_device_open(request->assignments[n]->device)
                                            : BERTH_OK);
    }
    fuser state = {request, .pieces = bt_region_alloc(memory, graph->nodes.count, sizeof(piece))};
    later_use *later = bt_region_alloc(memory, request->layout->tensor_count, sizeof *later);
    *order = (node_order){bt_region_alloc(memory, graph->nodes.count, sizeof(placed_node))};
    if (state.pieces == NULL || later == NULL || order->items == NULL) {
        return FAIL_MEMORY(&graph->context->error);
    }
    TRY(bt_find_clusters(request, &state.clusters));
    TRY(cut_clusters(&state));
    qsort(state.pieces, state.count, sizeof *state.pieces, by_position);
    if (request->fuses) {
        send_updates_last(&state, later);
    }
    for (size_t p = 0; p < state.count; p++) {
        if (state.pieces[p].placed.node != NULL) {
            order->items[order->count++] = state.pieces[p].placed;
        }
    }
    return bt_region_status(memory, &graph->context->error);
}

berth_status bt_placed_kernel(const placed_node *placed, kernel_choice *choice, int *candidate) {
    device *place = placed->assignment->device;
    if (placed->kernel == NULL) {
        return bt_choose_kernel(place, &placed->node->op, choice, candidate);
    }
    *choice = *placed->kernel;
    *candidate = bt_take_tuned_kernel(place, &placed->node->op, choice);
    return BERTH_OK;
}
