/* The rules of rewriting. Each looks at one node whose inputs have already been rewritten. */
#ifndef BERTH_CORE_COMPILER_RULES_H
#define BERTH_CORE_COMPILER_RULES_H

#include "core/graph/graph.h"

typedef struct {
    berth_graph *graph;
    graph_node node;                 /* Not yet in the graph. Its result need not keep its shape. */
    bool is_sole_reader[MAX_INPUTS]; /* Whether nothing else needs that input. */
    bool is_unread[MAX_OUTPUTS];     /* Whether nothing needs that output, which may then go. */
    berth_tensor *same_as;           /* Set if it gives the very elements of a tensor. */
} rewrite;

/* Whether one node could do another's work: they run in the same place, whatever is chosen. */
bool bt_same_place(const graph_node *a, const graph_node *b);

/* Whether no variable that a node of the graph has read has been updated since. */
bool bt_is_current(const graph_node *node);

/* Applies rules until none does. */
void bt_apply_rules(rewrite *self);

#endif
