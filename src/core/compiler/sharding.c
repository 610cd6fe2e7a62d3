/* Follows the batch from the marked tensors through the graph, and makes the step of one share.
 *
 * A tensor is *split* if each share has only its own run of the elements. An op that reads such a
 * tensor becomes a slice of itself, along the letter of that tensor's outermost axis. Its results
 * are then split too, or are summed over the shares. An op that cannot be cut so gets its operands
 * whole, which costs a copy and changes no result. Replication does the rest. */
#include "core/compiler/sharding.h"

#include "core/compiler/replication.h"
#include "core/graph/descriptor.h"
#include "core/graph/graph_copy.h"
#include "core/ops/state/shares.h"

typedef struct {
    const plan *source;
    bool *is_marked; /* These two are by the source's tensors that own their storage. */
    berth_tensor **inputs;
    berth_tensor **outputs;
} sharding;

typedef struct {
    const sharding *job;
    berth_graph *graph;
    graph_copy wholes;
    berth_tensor **runs; /* By the source's tensors. NULL unless one is split. */
} share_builder;

static berth_tensor *whole_of(const share_builder *self, const berth_tensor *tensor) {
    berth_graph *graph = self->graph;
    const berth_tensor *storage = tensor->storage;
    if (bt_copy_tensor(&self->wholes, storage) == NULL) {
        const batch_share *own = &graph->share;
        WITH_STEM(graph, "join_shares");
        berth_shape rows = BERTH_SHAPE(own->count, type_count(&storage->type) / own->batch);
        berth_tensor *run = berth_op_reshape(graph, self->runs[storage->index], rows);
        self->wholes.tensors[storage->index] = bt_shares_sum(
            graph, berth_op_pad(graph, run, 0, own->first, own->batch - own->first - own->count));
    }
    return berth_op_reshape(graph, self->wholes.tensors[storage->index], tensor->type.shape);
}

static berth_tensor *run_of(const share_builder *self, const berth_tensor *tensor) {
    if (self->runs[tensor->storage->index] != NULL) {
        return self->runs[tensor->storage->index];
    }
    berth_graph *graph = self->graph;
    const batch_share *own = &graph->share;
    WITH_STEM(graph, "share");
    berth_shape rows = BERTH_SHAPE(own->batch, type_count(&tensor->type) / own->batch);
    return berth_op_slice(graph, berth_op_reshape(graph, whole_of(self, tensor), rows), &own->first,
                          (const int64_t[]){own->first + own->count}, NULL, 1);
}

/* The letter of an operand's outermost axis with more than one element, or UNCUT. */
static char outermost_letter(const lettered_op *op, int operand) {
    const berth_shape *shape = &operand_type(&op->op, operand)->shape;
    for (int axis = 0; op->letters[operand][axis] != '\0'; axis++) {
        if (shape->dims[axis] > 1) {
            return op->letters[operand][axis];
        }
    }
    return UNCUT;
}

static bool can_cut(const lettered_op *op, char letter, int64_t batch) {
    const op_descriptor *descriptor = bt_op_descriptor(op->op.kind);
    bool has_bias = bt_operation_is_product(&op->op) && op->op.input_count > PRODUCT_BIAS;
    bool merges = descriptor->share != NULL || (descriptor->adds_up && !has_bias);
    bool can = letter != UNCUT && letter_extent(op, letter) % batch == 0 &&
               (descriptor->share == NULL || op->letters[0][0] == letter);
    for (int i = 0; can && i < operand_count(&op->op); i++) {
        bool is_input = i < op->op.input_count;
        can = bt_find_letter(op, i, letter) < 0
                  ? is_input || merges
                  : outermost_letter(op, i) == letter &&
                        operand_type(&op->op, i)->dtype != BERTH_UINT8;
        can &= !is_input || !bt_operation_updates(&op->op, i);
    }
    return can;
}

/* The letter along which to cut a node, or UNCUT. */
static char choose_letter(const share_builder *self, const graph_node *node,
                          const lettered_op *op) {
    for (int i = 0; i < node->op.input_count; i++) {
        size_t index = node->inputs[i]->storage->index;
        char letter = outermost_letter(op, i);
        if ((self->runs[index] != NULL || self->job->is_marked[index]) &&
            can_cut(op, letter, self->graph->share.batch)) {
            return letter;
        }
    }
    return UNCUT;
}

static void add_slice(const share_builder *self, const graph_node *node, const lettered_op *op,
                      char letter) {
    berth_graph *graph = self->graph;
    const op_descriptor *descriptor = bt_op_descriptor(node->op.kind);
    int64_t parts = letter_extent(op, letter) / graph->share.batch;
    const operation slice =
        bt_slice_op(op, letter, parts * graph->share.first, parts * graph->share.count);
    berth_tensor *inputs[MAX_INPUTS] = {NULL};
    berth_tensor *outputs[MAX_OUTPUTS] = {NULL};
    for (int i = 0; i < slice.input_count; i++) {
        berth_tensor *x = bt_find_letter(op, i, letter) < 0 ? whole_of(self, node->inputs[i])
                                                            : run_of(self, node->inputs[i]);
        inputs[i] = berth_op_reshape(graph, x, slice.inputs[i].shape);
    }
    (descriptor->share != NULL ? descriptor->share : bt_add_operation)(graph, &slice, inputs,
                                                                       outputs);
    for (int i = 0; i < slice.output_count; i++) {
        size_t index = node->outputs[i]->index;
        if (bt_find_letter(op, slice.input_count + i, letter) >= 0) {
            self->runs[index] = outputs[i];
        } else {
            self->wholes.tensors[index] =
                descriptor->share != NULL ? outputs[i] : bt_shares_sum(graph, outputs[i]);
        }
    }
}

static void add_whole(const share_builder *self, const graph_node *node) {
    for (int i = 0; i < node->op.input_count; i++) {
        self->wholes.tensors[node->inputs[i]->index] = whole_of(self, node->inputs[i]);
    }
    bt_copy_node_to(&self->wholes, node, self->graph->scope);
}

static void add_node(const share_builder *self, const graph_node *node) {
    const op_descriptor *descriptor = bt_op_descriptor(node->op.kind);
    lettered_op op = bt_letter_op(&node->op);
    if (descriptor->letter_samples != NULL) {
        descriptor->letter_samples(&op);
    }
    WITHIN(self->graph, bt_copy_scope(&self->wholes, node, NULL));
    char letter = choose_letter(self, node, &op);
    if (letter != UNCUT) {
        add_slice(self, node, &op, letter);
    } else if (!descriptor->is_view) {
        add_whole(self, node);
    }
}

static void build_share(void *user, berth_graph *graph) {
    const sharding *job = user;
    const plan *source = job->source;
    share_builder self = {job, graph, .runs = tensor_list(graph, source->tensor_count)};
    if (!bt_copy_begin(&self.wholes, source->graph, graph)) {
        return;
    }
    bt_share_place_draws(graph, NULL, 0);
    for (size_t i = 0; i < source->tensor_count; i++) {
        const berth_tensor *tensor = source->graph->tensors.items[i];
        bool is_input = tensor->producer == NULL && tensor->variable == NULL;
        job->inputs[i] = is_input ? bt_copy_tensor(&self.wholes, tensor) : NULL;
    }
    for (size_t n = 0; n < source->graph->nodes.count && bt_graph_usable(graph); n++) {
        if (source->is_live[n]) {
            add_node(&self, source->graph->nodes.items[n]);
        }
    }
    for (size_t i = 0; i < source->output_count && bt_graph_usable(graph); i++) {
        job->outputs[i] = whole_of(&self, source->outputs[i]);
    }
}

/* The storage in the plan's graph of one of the application's tensors, or NULL. */
static const berth_tensor *stand_in(const graph_origin *origin, size_t index) {
    return origin->tensors[index] != NULL ? origin->tensors[index]->storage : NULL;
}

static void shard(sharding *job, const device_group *group, berth_graph *target) {
    const plan *source = job->source;
    const graph_origin given =
        source->graph->origin.graph != NULL
            ? source->graph->origin
            : (graph_origin){source->graph, source->graph->tensors.items, source->tensor_count};
    for (size_t i = 0; i < given.tensor_count; i++) {
        if (given.graph->tensors.items[i]->is_batch && stand_in(&given, i) != NULL) {
            job->is_marked[stand_in(&given, i)->index] = true;
        }
    }
    bt_replicate(target, &(replication_request){group, given.graph->batch_size, 1, build_share, job,
                                                job->inputs, source->tensor_count, job->outputs,
                                                source->output_count});
    berth_tensor **ports = tensor_list(target, given.tensor_count);
    if (ports == NULL) {
        return;
    }
    for (size_t i = 0; i < source->output_count; i++) {
        job->inputs[source->outputs[i]->storage->index] = job->outputs[i];
    }
    for (size_t i = 0; i < given.tensor_count; i++) {
        ports[i] = stand_in(&given, i) != NULL ? job->inputs[stand_in(&given, i)->index] : NULL;
    }
    given.graph->references++;
    target->origin = (graph_origin){given.graph, ports, given.tensor_count};
}

berth_status bt_plan_shard(plan *self, const device_group *group) {
    berth_graph *target = NULL;
    TRY(berth_graph_create(self->graph->context, self->graph->name, &target));
    sharding job = {self, bt_graph_alloc(target, self->tensor_count, sizeof(bool)),
                    tensor_list(target, self->tensor_count),
                    tensor_list(target, self->output_count)};
    if (job.outputs != NULL) {
        shard(&job, group, target);
    }
    const computation result = {target, job.outputs, self->output_count};
    bt_plan_free(self);
    *self = (plan){0};
    berth_status status = bt_plan_prune(self, result);
    berth_graph_destroy(target);
    return status;
}
