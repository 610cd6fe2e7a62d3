/* The graph's nodes and tensors, as the passes see them. */
#ifndef BERTH_CORE_GRAPH_GRAPH_H
#define BERTH_CORE_GRAPH_GRAPH_H

#include "base/hash_table.h"
#include "base/hold.h"
#include "berth/ops.h"
#include "core/types/operation.h"

/* A group of nodes that is named, and can be pinned, together. */
typedef struct graph_layer {
    const char *name;
    const char *pin;  /* A device's name, or NULL. */
    bool entered;     /* False while only a pin has named it. */
    bool reads_batch; /* Whether its time counts as input, and not as compute. */
} graph_layer;

/* Where new nodes are filed. */
typedef struct {
    graph_layer *layer; /* May be NULL. */
    const char *stem;   /* If set, what they are called instead of their op's name. */
    size_t replica;     /* The rest are as in a node. */
    bool closes;
    bool on_owner;
} graph_scope;

/* The samples that a step's graph takes: all those of its batch, or one share of them. */
typedef struct {
    bool is_partial; /* Whether it is a share, and so joins others: see core/ops/state/shares.h. */
    int64_t batch;   /* Those of all shares. */
    int64_t first;
    int64_t count;
    berth_tensor *samples_before; /* A counter that random ops draw by, or NULL for none. */
} batch_share;

/* A node never changes once it is added, so programs can point at it. */
typedef struct graph_node {
    operation op;
    size_t index; /* Its place in the graph's order. */
    const char *name;
    const char *stem; /* The name without its layer and without the number that makes it unique. */
    size_t namesakes; /* That number: how many earlier nodes of its layer have its stem. */
    size_t replica;   /* A name is unique only within one. */
    bool closes;      /* Whether it runs only after all nodes that do not. */
    bool on_owner;    /* Whether replication gives it to the first device, whatever its share. */
    graph_layer *layer;              /* May be NULL. */
    const berth_tensor *gradient_of; /* The variable whose gradient it helps to make, or NULL. */
    berth_tensor *inputs[MAX_INPUTS];
    berth_tensor *outputs[MAX_OUTPUTS];
} graph_node;

struct berth_tensor {
    berth_graph *graph;
    size_t index;
    const char *name;
    tensor_type type;
    berth_tensor *storage;    /* The tensor whose memory this is a view of, or itself. */
    graph_node *producer;     /* NULL for an input or a variable. */
    berth_variable *variable; /* NULL unless it stands for one. */
    graph_layer *layer;       /* The first layer that uses it, which its updates join. */
    graph_node *last_update;  /* The latest node that changes the variable. */
    /* Whether it holds values from outside the graph that no product has yet mixed. They may have
     * any range: a missing pixel is often -9999. */
    bool is_raw;
    bool is_batch; /* Whether berth_graph_mark_batch() was given it, or a view of it. */
};

/* The graph that a pass made another from, which the application's tensors belong to. */
typedef struct {
    berth_graph *graph;
    berth_tensor *const *tensors; /* By its tensors that own their storage: what stands for each. */
    size_t tensor_count;
} graph_origin;

struct berth_graph {
    berth_context *context;
    int references;
    const char *name;
    region memory;
    LIST(graph_node *) nodes;
    LIST(berth_tensor *) tensors;
    LIST(graph_layer *) layers;
    graph_scope scope; /* Only WITHIN() and berth_graph_set_layer() change it. */
    batch_share share;
    int64_t batch_size;  /* That of the marked tensors, or 0. */
    graph_origin origin; /* Zeros unless it has one, which it then keeps alive. */
    bt_error mistake;    /* The first one. */
    hash_table layers_by_name;
    hash_table latest_namesakes; /* Of the nodes, by layer, replica and stem. */
    hash_table tensors_by_variable;
};

/* A graph of no context, which can have no variables and cannot be compiled; or NULL if there is no
 * memory. A failure is only in its `mistake`. */
berth_graph *bt_graph_create_detached(void);

/* Whether ops can be added: the graph exists and holds no mistake. */
bool bt_graph_usable(const berth_graph *graph);

/* Whether the graph is usable and `tensor` is one of its own. If not, that is its mistake. */
bool bt_graph_accepts(berth_graph *graph, const berth_tensor *tensor);

/* Makes `cause` the graph's mistake, unless it has one, and says in which layer it was made. */
void bt_graph_fail(berth_graph *graph, const bt_error *cause);

/* The same for a bad argument. */
PRINTF_LIKE(2) void bt_graph_refuse(berth_graph *graph, const char *format, ...);

/* Zeroed room for `count` items that lasts as long as the graph, or NULL after a mistake. */
void *bt_graph_alloc(berth_graph *graph, size_t count, size_t item_size);

static inline berth_tensor **tensor_list(berth_graph *graph, size_t count) {
    return bt_graph_alloc(graph, count, sizeof(berth_tensor *));
}

/* The layer of that name, which is made if it is new. NULL for no name, or after a mistake. */
graph_layer *bt_graph_layer(berth_graph *graph, const char *name);

typedef struct {
    berth_graph *graph;
    graph_scope outer;
} scope_guard;

static inline scope_guard scope_enter(berth_graph *graph, graph_scope inner) {
    scope_guard guard = {graph, graph->scope};
    graph->scope = inner;
    return guard;
}

static inline void scope_leave(const scope_guard *guard) {
    guard->graph->scope = guard->outer;
}

static inline graph_scope scope_with(graph_scope scope, graph_layer *layer, const char *stem) {
    scope.layer = layer;
    scope.stem = stem;
    return scope;
}

#define GUARD_NAME(line) scope_guard_##line
#define GUARD_AT(line) \
    const scope_guard GUARD_NAME(line) __attribute__((cleanup(scope_leave), unused))

/* Each files the new nodes of a graph, which is not NULL, in a scope until the end of the block. */
#define WITHIN(graph, ...) GUARD_AT(__LINE__) = scope_enter(graph, __VA_ARGS__)
#define IN_LAYER(graph, layer) WITHIN(graph, scope_with((graph)->scope, layer, (graph)->scope.stem))
#define WITH_STEM(graph, stem) WITHIN(graph, scope_with((graph)->scope, (graph)->scope.layer, stem))

/* The scope of a node, in which others are called `stem`; or after their ops, if that is NULL. */
static inline graph_scope scope_of(const graph_node *node, const char *stem) {
    return (graph_scope){node->layer, stem, node->replica, node->closes, node->on_owner};
}

/* Checks an op's inputs, infers its outputs and appends it, or returns NULL. `attributes` may be
 * NULL for an op that has none. */
graph_node *bt_graph_add_node(berth_graph *graph, op_kind kind, const op_attributes *attributes,
                              berth_tensor *const *inputs, int input_count);

/* Adds a node with the op and the stem of `original`, which may be another graph's, to the present
 * scope. It also has the number of that, unless a node of its stem has reached the number. */
graph_node *bt_graph_add_like(berth_graph *graph, const graph_node *original,
                              berth_tensor *const *inputs);

/* Adds a node with an op's kind and attributes. The outputs are NULL after a mistake. */
void bt_add_operation(berth_graph *graph, const operation *op, berth_tensor *const *inputs,
                      berth_tensor **outputs);

static inline berth_tensor *node_output(const graph_node *node) {
    return node == NULL ? NULL : node->outputs[0];
}

static inline bool node_reads_batch(const graph_node *node) {
    return node->layer != NULL && node->layer->reads_batch;
}

/* Adds a node with the listed inputs. */
#define ADD_NODE(graph, kind, attributes, ...) \
    bt_graph_add_node(graph, kind, attributes, (berth_tensor *const[]){__VA_ARGS__}, \
                      (int)COUNT_OF(((berth_tensor *const[]){__VA_ARGS__})))

/* The same, yielding the node's first output. */
#define ADD_OP(...) node_output(ADD_NODE(__VA_ARGS__))

/* The last part of a name: "kernel" for "dense/kernel". */
const char *bt_name_leaf(const char *name);

/* The general form of berth_graph_gradients(): it starts from several `results`, given the
 * gradient of each in `seeds`. */
berth_status bt_graph_backpropagate(berth_graph *graph, berth_tensor *const *results,
                                    berth_tensor *const *seeds, size_t result_count,
                                    berth_tensor *const *tensors, size_t count,
                                    berth_tensor **gradients);

#endif
