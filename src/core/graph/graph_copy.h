/* Copies nodes from one graph to another, for the passes that make a graph of a graph. */
#ifndef BERTH_CORE_GRAPH_GRAPH_COPY_H
#define BERTH_CORE_GRAPH_GRAPH_COPY_H

#include "core/graph/graph.h"

/* The target needs nothing of the source afterwards. Any failure is the target's mistake. */
typedef struct {
    berth_graph *target;
    /* By the source's tensors: what stands for each in the target, or NULL. A pass sets these for
     * the outputs of the nodes that it replaces. */
    berth_tensor **tensors;
} graph_copy;

/* Gives the target all the source's layers, with their pins. Returns whether it is still usable,
 * and only then may the rest be called. The copy lasts as long as the target. */
bool bt_copy_begin(graph_copy *self, const berth_graph *source, berth_graph *target);

/* What stands for a tensor of the source. An input or a variable is added when it is first asked
 * for; any other tensor gives NULL until its node is copied or replaced. */
berth_tensor *bt_copy_tensor(const graph_copy *self, const berth_tensor *tensor);

/* A node's scope in the target, in which to add the ops that replace it. `stem` is as for
 * scope_of(), and is copied. */
graph_scope bt_copy_scope(const graph_copy *self, const graph_node *node, const char *stem);

/* Adds a node's op on what stands for its inputs, with its name, in a scope of the target.
 * Returns the new node, whose outputs then stand for its own; or NULL after a mistake. */
graph_node *bt_copy_node_to(const graph_copy *self, const graph_node *node, graph_scope scope);

#endif
