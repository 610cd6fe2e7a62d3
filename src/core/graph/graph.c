/* Builds graphs: their layers, inputs, variables and nodes. */
#include "core/graph/graph.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/device/context.h"
#include "core/device/variable.h"
#include "core/graph/descriptor.h"

berth_status berth_graph_create(berth_context *context, const char *name, berth_graph **graph) {
    HOLD(context);
    REQUIRE(context, graph);
    *graph = calloc(1, sizeof **graph);
    if (*graph == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    (*graph)->context = bt_context_retain(context);
    (*graph)->references = 1;
    (*graph)->name = bt_region_copy(&(*graph)->memory, name == NULL ? "graph" : name);
    berth_status status = bt_region_status(&(*graph)->memory, &context->error);
    if (status != BERTH_OK) {
        berth_graph_destroy(*graph);
        *graph = NULL;
    }
    return status;
}

berth_graph *bt_graph_create_detached(void) {
    berth_graph *graph = malloc(sizeof *graph);
    if (graph != NULL) {
        *graph = (berth_graph){.references = 1, .name = "graph"};
    }
    return graph;
}

void berth_graph_destroy(berth_graph *graph) {
    HOLD(CONTEXT_OF(graph));
    if (graph == NULL || --graph->references > 0) {
        return;
    }
    for (size_t i = 0; i < graph->tensors.count; i++) {
        berth_variable_destroy(graph->tensors.items[i]->variable);
    }
    berth_graph_destroy(graph->origin.graph);
    free(graph->nodes.items);
    free(graph->tensors.items);
    free(graph->layers.items);
    bt_table_free(&graph->layers_by_name);
    bt_table_free(&graph->latest_namesakes);
    bt_table_free(&graph->tensors_by_variable);
    bt_region_free(&graph->memory);
    if (graph->context != NULL) {
        bt_context_release(graph->context);
    }
    free(graph);
}

berth_status berth_graph_status(berth_graph *graph) {
    HOLD(CONTEXT_OF(graph));
    if (graph == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    return bt_context_report(graph->context, &graph->mistake);
}

bool bt_graph_usable(const berth_graph *graph) {
    return graph != NULL && graph->mistake.status == BERTH_OK;
}

void bt_graph_fail(berth_graph *graph, const bt_error *cause) {
    if (!bt_graph_usable(graph)) {
        return;
    }
    graph->mistake = *cause;
    if (graph->scope.layer != NULL) {
        bt_error_prefix(&graph->mistake, "%s", graph->scope.layer->name);
    }
    if (graph->context != NULL) {
        bt_context_report(graph->context, &graph->mistake);
    }
}

void bt_graph_refuse(berth_graph *graph, const char *format, ...) {
    bt_error cause = {.status = BERTH_ERROR_ARGUMENT};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    bt_graph_fail(graph, &cause);
}

bool bt_graph_accepts(berth_graph *graph, const berth_tensor *tensor) {
    if (tensor == NULL) {
        bt_graph_refuse(graph, "a tensor is NULL");
        return false;
    }
    if (tensor->graph != graph) {
        bt_graph_refuse(graph, "the tensor %s belongs to another graph", tensor->name);
    }
    return bt_graph_usable(graph);
}

/* Returns whether an allocation and the strings before it succeeded, and records it if not. */
static bool allocated(berth_graph *graph, bool succeeded) {
    if (succeeded && !graph->memory.exhausted) {
        return true;
    }
    bt_error cause;
    (void)FAIL_MEMORY(&cause);
    bt_graph_fail(graph, &cause);
    return false;
}

void *bt_graph_alloc(berth_graph *graph, size_t count, size_t item_size) {
    void *room = bt_graph_usable(graph) ? bt_region_alloc(&graph->memory, count, item_size) : NULL;
    return bt_graph_usable(graph) && allocated(graph, room != NULL) ? room : NULL;
}

static graph_layer *find_or_add_layer(berth_graph *graph, const char *name) {
    hash_table *table = &graph->layers_by_name;
    uint64_t hash = bt_hash_text(HASH_START, name);
    for (hash_search search = bt_table_search(table, hash); bt_table_next(&search);) {
        graph_layer *known = graph->layers.items[*search.place];
        if (strcmp(known->name, name) == 0) {
            return known;
        }
    }
    const char *copy = bt_region_copy(&graph->memory, name);
    graph_layer *layer = bt_region_alloc(&graph->memory, 1, sizeof *layer);
    if (layer != NULL) {
        *layer = (graph_layer){.name = copy};
    }
    bool added = layer != NULL && LIST_PUSH(graph->layers, layer) &&
                 bt_table_add(table, hash, graph->layers.count - 1);
    return allocated(graph, added) ? layer : NULL;
}

graph_layer *bt_graph_layer(berth_graph *graph, const char *name) {
    graph_layer *layer =
        name != NULL && bt_graph_usable(graph) ? find_or_add_layer(graph, name) : NULL;
    if (layer != NULL) {
        layer->entered = true;
    }
    return layer;
}

berth_status berth_graph_set_layer(berth_graph *graph, const char *layer) {
    HOLD(CONTEXT_OF(graph));
    if (bt_graph_usable(graph)) {
        graph->scope.layer = bt_graph_layer(graph, layer);
    }
    return berth_graph_status(graph);
}

berth_status berth_graph_pin(berth_graph *graph, const char *layer, const char *device_name) {
    HOLD(CONTEXT_OF(graph));
    if (layer == NULL) {
        bt_graph_refuse(graph, "the layer to pin is NULL");
    } else if (bt_graph_usable(graph)) {
        const char *pin = device_name == NULL ? NULL : bt_region_copy(&graph->memory, device_name);
        graph_layer *pinned = find_or_add_layer(graph, layer);
        if (allocated(graph, pinned != NULL)) {
            pinned->pin = pin;
        }
    }
    return berth_graph_status(graph);
}

static berth_tensor *add_tensor(berth_graph *graph, const char *name, const tensor_type *type) {
    berth_tensor *tensor = bt_region_alloc(&graph->memory, 1, sizeof *tensor);
    if (!allocated(graph, tensor != NULL && LIST_PUSH(graph->tensors, tensor))) {
        return NULL;
    }
    *tensor = (berth_tensor){.graph = graph,
                             .index = graph->tensors.count - 1,
                             .name = name,
                             .type = *type,
                             .storage = tensor,
                             .is_raw = true};
    return tensor;
}

berth_tensor *berth_graph_input(berth_graph *graph, const char *name, berth_dtype dtype,
                                berth_shape shape) {
    HOLD(CONTEXT_OF(graph));
    if (!bt_graph_usable(graph)) {
        return NULL;
    }
    name = name == NULL ? "input" : name;
    tensor_type type = {dtype, shape};
    bt_error cause;
    if (bt_type_check(&type, &cause) != BERTH_OK) {
        bt_error_prefix(&cause, "%s", name);
        bt_graph_fail(graph, &cause);
        return NULL;
    }
    return add_tensor(graph, bt_region_copy(&graph->memory, name), &type);
}

berth_tensor *berth_graph_variable(berth_graph *graph, berth_variable *variable) {
    HOLD(CONTEXT_OF(graph));
    if (!bt_graph_usable(graph)) {
        return NULL;
    }
    if (variable == NULL || variable->context != graph->context) {
        bt_graph_refuse(graph, "a variable is NULL or belongs to another context");
        return NULL;
    }
    hash_table *table = &graph->tensors_by_variable;
    uint64_t hash = hash_address(HASH_START, variable);
    for (hash_search search = bt_table_search(table, hash); bt_table_next(&search);) {
        berth_tensor *known = graph->tensors.items[*search.place];
        if (known->variable == variable) {
            return known;
        }
    }
    berth_tensor *tensor = add_tensor(graph, variable->name, &variable->type);
    if (tensor == NULL) {
        return NULL;
    }
    tensor->variable = bt_variable_retain(variable);
    return allocated(graph, bt_table_add(table, hash, tensor->index)) ? tensor : NULL;
}

const char *bt_name_leaf(const char *name) {
    const char *slash = strrchr(name, '/');
    return slash == NULL ? name : slash + 1;
}

/* It files the node under the place that it is about to take. Returns whether there was memory. */
static bool count_namesakes(berth_graph *graph, graph_node *node) {
    hash_table *table = &graph->latest_namesakes;
    uint64_t hash = bt_hash_text(hash_address(HASH_START + node->replica, node->layer), node->stem);
    for (hash_search search = bt_table_search(table, hash); bt_table_next(&search);) {
        const graph_node *last = graph->nodes.items[*search.place];
        if (last->layer == node->layer && last->replica == node->replica &&
            strcmp(last->stem, node->stem) == 0) {
            node->namesakes =
                node->namesakes > last->namesakes ? node->namesakes : last->namesakes + 1;
            *search.place = node->index;
            return true;
        }
    }
    return bt_table_add(table, hash, node->index);
}

static bool name_node(berth_graph *graph, graph_node *node) {
    region *memory = &graph->memory;
    if (graph->scope.stem != NULL) {
        node->stem = graph->scope.stem;
    } else if (node->op.output_count == 0) {
        node->stem = bt_region_format(memory, "%s_update", bt_name_leaf(node->inputs[0]->name));
    } else {
        node->stem = bt_operation_name(&node->op);
    }
    if (!allocated(graph, count_namesakes(graph, node))) {
        return false;
    }
    node->name = node->layer == NULL
                     ? node->stem
                     : bt_region_format(memory, "%s/%s", node->layer->name, node->stem);
    if (node->namesakes > 0) {
        node->name = bt_region_format(memory, "%s_%zu", node->name, node->namesakes);
    }
    return allocated(graph, true);
}

/* An update in place needs a variable, and one that the op does not also read as another input. */
static berth_status check_updates(const graph_node *node, bt_error *error) {
    for (int i = 0; i < node->op.input_count; i++) {
        if (!bt_operation_updates(&node->op, i)) {
            continue;
        }
        const berth_tensor *target = node->inputs[i]->storage;
        if (target->variable == NULL) {
            return FAIL_ARGUMENT(error, "only a variable can be updated, and %s is not one",
                                 target->name);
        }
        for (int other = 0; other < node->op.input_count; other++) {
            if (other != i && node->inputs[other]->storage == target) {
                return FAIL_ARGUMENT(error, "%s cannot be updated from itself", target->name);
            }
        }
    }
    return BERTH_OK;
}

/* Weights are variables, as data may be, so what tells them apart is how an op uses them. Indices
 * and counters give no values, and an operand with fewer axes than the result is a parameter. */
static bool reads_raw_values(const graph_node *node) {
    const operation *op = &node->op;
    if (bt_operation_is_product(op)) {
        return node->inputs[0]->is_raw ||
               (op->kind == OP_CONV_KERNEL_GRAD && node->inputs[1]->is_raw);
    }
    for (int i = 0; i < op->input_count; i++) {
        bool selects = (bt_op_descriptor(op->kind)->int32_inputs & INPUT_BIT(i)) != 0;
        bool is_parameter =
            op->input_count > 1 && op->inputs[i].shape.rank < op->outputs[0].shape.rank;
        if (node->inputs[i]->is_raw && !selects && !is_parameter) {
            return true;
        }
    }
    return false;
}

static bool add_outputs(berth_graph *graph, graph_node *node) {
    for (int i = 0; i < node->op.output_count; i++) {
        const char *name =
            i == 0 ? node->name : bt_region_format(&graph->memory, "%s:%d", node->name, i);
        node->outputs[i] = add_tensor(graph, name, &node->op.outputs[i]);
        if (node->outputs[i] == NULL) {
            return false;
        }
        node->outputs[i]->producer = node;
        node->outputs[i]->is_raw = node->op.reads_raw_values && !bt_operation_is_product(&node->op);
        if (bt_op_descriptor(node->op.kind)->is_view) {
            node->outputs[i]->storage = node->inputs[0]->storage;
        }
    }
    return true;
}

/* A training step of ResNet50 has about a thousand, and each takes a kilobyte or two. */
enum { MAX_NODES = 250000 };

static graph_node *add_numbered(berth_graph *graph, op_kind kind, const op_attributes *attributes,
                                berth_tensor *const *inputs, int input_count, size_t least_number) {
    if (bt_graph_usable(graph) && graph->nodes.count == MAX_NODES) {
        bt_graph_refuse(graph, "the graph has more than the limit of %d ops", MAX_NODES);
    }
    graph_node *node = bt_graph_alloc(graph, 1, sizeof *node);
    if (node == NULL) {
        return NULL;
    }
    node->op.kind = kind;
    node->op.input_count = input_count;
    if (attributes != NULL) {
        node->op.attributes = *attributes;
    }
    for (int i = 0; i < input_count; i++) {
        if (!bt_graph_accepts(graph, inputs[i])) {
            return NULL;
        }
        node->inputs[i] = inputs[i];
        node->op.inputs[i] = inputs[i]->type;
    }
    bt_error cause;
    if (bt_operation_infer(&node->op, &cause) != BERTH_OK ||
        check_updates(node, &cause) != BERTH_OK) {
        bt_graph_fail(graph, &cause);
        return NULL;
    }
    node->index = graph->nodes.count;
    node->namesakes = least_number;
    node->layer = graph->scope.layer;
    node->replica = graph->scope.replica;
    node->closes = graph->scope.closes;
    node->on_owner = graph->scope.on_owner;
    node->op.reads_raw_values = reads_raw_values(node);
    if (!name_node(graph, node) || !add_outputs(graph, node) ||
        !allocated(graph, LIST_PUSH(graph->nodes, node))) {
        return NULL;
    }
    for (int i = 0; i < input_count; i++) {
        berth_tensor *storage = inputs[i]->storage;
        storage->layer = storage->layer != NULL ? storage->layer : node->layer;
        if (bt_operation_updates(&node->op, i)) {
            storage->last_update = node;
        }
    }
    return node;
}

graph_node *bt_graph_add_node(berth_graph *graph, op_kind kind, const op_attributes *attributes,
                              berth_tensor *const *inputs, int input_count) {
    return add_numbered(graph, kind, attributes, inputs, input_count, 0);
}

graph_node *bt_graph_add_like(berth_graph *graph, const graph_node *original,
                              berth_tensor *const *inputs) {
    const operation *op = &original->op;
    WITH_STEM(graph, bt_region_copy(&graph->memory, original->stem));
    return add_numbered(graph, op->kind, &op->attributes, inputs, op->input_count,
                        original->namesakes);
}

void bt_add_operation(berth_graph *graph, const operation *op, berth_tensor *const *inputs,
                      berth_tensor **outputs) {
    const graph_node *node =
        bt_graph_add_node(graph, op->kind, &op->attributes, inputs, op->input_count);
    for (int i = 0; i < op->output_count; i++) {
        outputs[i] = node != NULL ? node->outputs[i] : NULL;
    }
}

berth_status berth_graph_mark_batch(berth_graph *graph, berth_tensor *x) {
    HOLD(CONTEXT_OF(graph));
    if (!bt_graph_accepts(graph, x)) {
        return berth_graph_status(graph);
    }
    const berth_shape *shape = &x->type.shape;
    if (shape->rank == 0 || (graph->batch_size > 0 && shape->dims[0] != graph->batch_size)) {
        bt_graph_refuse(graph,
                        "%s has the shape %s, but the tensors of a batch need a first axis, of the "
                        "same size in all",
                        x->name, bt_shape_text(shape).text);
    } else {
        graph->batch_size = shape->dims[0];
        x->storage->is_batch = true;
    }
    return berth_graph_status(graph);
}

const char *berth_tensor_name(const berth_tensor *tensor) {
    return tensor == NULL ? "" : tensor->name;
}

berth_dtype berth_tensor_dtype(const berth_tensor *tensor) {
    return tensor == NULL ? BERTH_FLOAT32 : tensor->type.dtype;
}

berth_shape berth_tensor_shape(const berth_tensor *tensor) {
    return tensor == NULL ? BERTH_SCALAR : tensor->type.shape;
}
