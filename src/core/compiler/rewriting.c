/* Copies a graph's live nodes in order. Each goes through the rules, and is then merged with an
 * earlier one that is equal, if there is one. What the rules leave unused is pruned again. */
#include "core/compiler/rewriting.h"

#include "core/compiler/rules.h"
#include "core/graph/descriptor.h"
#include "core/graph/graph_copy.h"

typedef struct {
    const plan *source;
    graph_copy copy;
    size_t *readers;  /* By the source's tensors. An output counts as one. */
    bool *is_updated; /* By the target's inputs and variables, which come first. */
    hash_table nodes; /* The target's, by what they compute. */
} rewriter;

/* Views are made again only where they are read. */
static berth_tensor *stand_in(const rewriter *self, const berth_tensor *tensor) {
    berth_tensor **known = &self->copy.tensors[tensor->index];
    if (*known == NULL) {
        *known = berth_op_reshape(self->copy.target, self->copy.tensors[tensor->storage->index],
                                  tensor->type.shape);
    }
    return *known;
}

/* Each `fill` stays with the node that reads it, so constants are compared by value. */
static const operation *constant_of(const berth_tensor *tensor) {
    const graph_node *maker = tensor->storage->producer;
    return maker != NULL && maker->op.kind == OP_FILL ? &maker->op : NULL;
}

static uint64_t hash_node(const graph_node *node) {
    uint64_t hash = bt_operation_hash(&node->op) + node->replica;
    for (int i = 0; i < node->op.input_count; i++) {
        const berth_tensor *input = node->inputs[i]->storage;
        uint64_t identity =
            constant_of(input) != NULL ? bt_operation_hash(constant_of(input)) : input->index;
        hash = bt_hash(hash, &identity, sizeof identity);
    }
    return hash;
}

static bool are_equal(const graph_node *a, const graph_node *b) {
    bool equal = bt_operations_equal(&a->op, &b->op) && bt_same_place(a, b);
    for (int i = 0; equal && i < a->op.input_count; i++) {
        const operation *first = constant_of(a->inputs[i]);
        const operation *second = constant_of(b->inputs[i]);
        equal = first != NULL && second != NULL ? bt_operations_equal(first, second)
                                                : a->inputs[i]->storage == b->inputs[i]->storage;
    }
    return equal;
}

static bool can_be_merged(const operation *op) {
    const op_descriptor *descriptor = bt_op_descriptor(op->kind);
    return descriptor->updated_inputs == 0 && !descriptor->is_exchange && op->kind != OP_FILL;
}

/* It keeps the name of the node that it was made from, even if that is in the target too. */
static graph_node *add_node(const rewriter *self, const graph_node *like,
                            const graph_node *source) {
    berth_graph *target = self->copy.target;
    WITHIN(target, scope_of(like, NULL));
    graph_node *made = bt_graph_add_like(target, like, like->inputs);
    if (made == NULL) {
        return NULL;
    }
    if (made->namesakes != like->namesakes) {
        made->namesakes = like->namesakes;
        made->name = like->name;
    }
    made->gradient_of = source->gradient_of != NULL ? stand_in(self, source->gradient_of) : NULL;
    return made;
}

static graph_node *find_or_add(rewriter *self, graph_node *wanted, const graph_node *source) {
    berth_graph *target = self->copy.target;
    bt_error cause;
    if (!can_be_merged(&wanted->op) || bt_operation_infer(&wanted->op, &cause) != BERTH_OK) {
        return add_node(self, wanted, source);
    }
    uint64_t hash = hash_node(wanted);
    for (hash_search search = bt_table_search(&self->nodes, hash); bt_table_next(&search);) {
        graph_node *known = target->nodes.items[*search.place];
        if (are_equal(known, wanted)) {
            known = bt_is_current(known) ? known : add_node(self, wanted, source);
            *search.place = known != NULL ? known->index : *search.place;
            return known;
        }
    }
    graph_node *made = add_node(self, wanted, source);
    if (made != NULL && !bt_table_add(&self->nodes, hash, made->index)) {
        (void)FAIL_MEMORY(&cause);
        bt_graph_fail(target, &cause);
    }
    return made;
}

/* A result is a value of its own, which no later change to an input or a variable may reach. */
static bool can_stand_for(const rewriter *self, const berth_tensor *tensor,
                          const graph_node *node) {
    const berth_tensor *storage = tensor->storage;
    return storage->producer != NULL ||
           !(self->is_updated[storage->index] || self->source->is_output[node->outputs[0]->index]);
}

static void rewrite_node(rewriter *self, const graph_node *node) {
    berth_graph *target = self->copy.target;
    rewrite next = {target, *node};
    next.node.layer = bt_copy_scope(&self->copy, node, NULL).layer;
    for (int i = 0; i < node->op.input_count; i++) {
        next.node.inputs[i] = stand_in(self, node->inputs[i]);
        next.is_sole_reader[i] = self->readers[node->inputs[i]->storage->index] == 1;
    }
    for (int i = 0; i < node->op.output_count; i++) {
        next.is_unread[i] = self->readers[node->outputs[i]->index] == 0;
    }
    bt_apply_rules(&next);
    berth_tensor *const *results = &next.same_as;
    if (bt_graph_usable(target) &&
        (next.same_as == NULL || !can_stand_for(self, next.same_as, node))) {
        const graph_node *made = find_or_add(self, &next.node, node);
        results = made != NULL ? made->outputs : NULL;
    }
    for (int i = 0; i < node->op.output_count && results != NULL && bt_graph_usable(target); i++) {
        self->copy.tensors[node->outputs[i]->index] =
            results[i] == NULL ? NULL
                               : berth_op_reshape(target, results[i], node->op.outputs[i].shape);
    }
}

static void copy_sources(rewriter *self) {
    const plan *source = self->source;
    for (size_t i = 0; i < source->tensor_count; i++) {
        const berth_tensor *tensor = source->graph->tensors.items[i];
        const berth_tensor *made =
            tensor->producer == NULL ? bt_copy_tensor(&self->copy, tensor) : NULL;
        if (made != NULL) {
            self->is_updated[made->index] = tensor->last_update != NULL;
        }
        self->readers[i] = source->is_output[i];
    }
    for (size_t n = 0; n < source->graph->nodes.count; n++) {
        const graph_node *node = source->graph->nodes.items[n];
        for (int i = 0; source->is_live[n] && i < node->op.input_count; i++) {
            self->readers[node->inputs[i]->storage->index]++;
        }
    }
}

/* Leaves any failure as the target's mistake, and otherwise sets the outputs. */
static void rewrite_graph(const plan *source, berth_graph *target, berth_tensor **outputs) {
    rewriter self = {source,
                     .readers = bt_graph_alloc(target, source->tensor_count, sizeof(size_t)),
                     .is_updated = bt_graph_alloc(target, source->tensor_count, sizeof(bool))};
    if (self.readers == NULL || self.is_updated == NULL ||
        !bt_copy_begin(&self.copy, source->graph, target)) {
        return;
    }
    copy_sources(&self);
    for (size_t n = 0; n < source->graph->nodes.count && bt_graph_usable(target); n++) {
        if (source->is_live[n]) {
            rewrite_node(&self, source->graph->nodes.items[n]);
        }
    }
    for (size_t i = 0; i < source->output_count && bt_graph_usable(target); i++) {
        outputs[i] = stand_in(&self, source->outputs[i]);
    }
    bt_table_free(&self.nodes);
    source->graph->references++;
    target->origin = (graph_origin){source->graph, self.copy.tensors, source->tensor_count};
}

berth_status bt_plan_rewrite(plan *self) {
    berth_context *context = self->graph->context;
    if (self->graph->origin.graph != NULL || context->settings.switches.compiler.unrewritten) {
        return BERTH_OK;
    }
    berth_graph *target = NULL;
    TRY(berth_graph_create(context, self->graph->name, &target));
    berth_tensor **outputs = tensor_list(target, self->output_count);
    if (outputs != NULL) {
        rewrite_graph(self, target, outputs);
    }
    const computation result = {target, outputs, self->output_count};
    bt_plan_free(self);
    *self = (plan){0};
    berth_status status = bt_plan_prune(self, result);
    berth_graph_destroy(target);
    return status;
}
