/* Exchanges between ranks, and the size of all that travels together. */
#ifndef BERTH_CORE_OPS_STATE_EXCHANGE_H
#define BERTH_CORE_OPS_STATE_EXCHANGE_H

#include "core/graph/graph.h"

/* A bucket takes long enough to cross that its wait counts for little, two fit in half of Vulkan's
 * staging ring, and its copies take no more than half of a device's tickets. */
enum { BUCKET_BYTES = 2 << 20, BUCKET_ITEMS = 32 };

/* A tensor that is larger goes alone. */
static inline bool bucket_has_room(int64_t bytes, size_t items, int64_t more) {
    return items < BUCKET_ITEMS && bytes + more <= BUCKET_BYTES;
}

/* Replaces each tensor with the result of a collective on it, which has a value only on the ranks
 * that get one. Buckets are cut here, and not when planning, so that all ranks cut them alike. */
void bt_op_exchange_all(berth_graph *graph, berth_collective kind, bool is_first,
                        berth_tensor **tensors, size_t count);

#endif
