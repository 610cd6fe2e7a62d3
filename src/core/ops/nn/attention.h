/* The steps of attention as plain ops, for the layers that need its weights. */
#ifndef BERTH_CORE_OPS_NN_ATTENTION_H
#define BERTH_CORE_OPS_NN_ATTENTION_H

#include "core/graph/graph.h"

/* For queries x keys: how many steps each key comes before its query. */
berth_tensor *bt_key_distances(berth_graph *graph, int64_t queries, int64_t keys);

/* For queries x keys: whether the key comes no later than its query. */
berth_tensor *bt_causal_mask(berth_graph *graph, int64_t queries, int64_t keys);

/* Whether both masks are set. NULL stands for one that is set everywhere. */
static inline berth_tensor *both_masks(berth_graph *graph, berth_tensor *a, berth_tensor *b) {
    if (a == NULL || b == NULL) {
        return a != NULL ? a : b;
    }
    return berth_op_logical_and(graph, a, b);
}

#endif
