/* The first half of fusion: which nodes could be one kernel, and the order in which they run. */
#ifndef BERTH_CORE_COMPILER_CLUSTERS_H
#define BERTH_CORE_COMPILER_CLUSTERS_H

#include "core/compiler/fusion.h"

/* Nodes run in order of `turn`, and within a turn in order of `index`, which is some node's. */
typedef struct {
    size_t turn;
    size_t index;
} position;

static inline int compare_positions(position a, position b) {
    if (a.turn != b.turn) {
        return a.turn < b.turn ? -1 : 1;
    }
    return (a.index > b.index) - (a.index < b.index);
}

/* It leaves a fused op room for the members' constants. */
enum { MAX_CLUSTER_SIZE = MAX_FUSED_PARTS * 2 / 3 };

/* The nodes of one cluster have one position. Its anchor comes first, its reduction last, and the
 * rest in the graph's order. */
typedef struct {
    const graph_node *node;
    position at;
    position alone_at;         /* Where an anchor would run by itself. */
    const berth_shape *spread; /* As in a fused_part. */
    int rank;                  /* -1 for an anchor, 1 for a reduction, and otherwise 0. */
} cluster_member;

typedef struct {
    cluster_member *members; /* The needed nodes, in order. */
    size_t count;
    size_t *readers; /* By tensor: how many inputs of those nodes it is. */
} cluster_list;

berth_status bt_find_clusters(const order_request *request, cluster_list *found);

/* The `fill` that makes an input, if the node's device could take it as a constant; or NULL. */
const graph_node *bt_constant_behind(const order_request *request, const graph_node *node,
                                     int input);

#endif
