/* The size of all that travels together, between devices or between ranks. */
#ifndef BERTH_CORE_COMPILER_BUCKETS_H
#define BERTH_CORE_COMPILER_BUCKETS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A bucket takes long enough to cross that its wait counts for little, two fit in half of Vulkan's
 * staging ring, and its copies take no more than half of a device's tickets. */
enum { BUCKET_BYTES = 2 << 20, BUCKET_ITEMS = 32 };

/* A tensor that is larger goes alone. */
static inline bool bucket_has_room(int64_t bytes, size_t items, int64_t more) {
    return items < BUCKET_ITEMS && bytes + more <= BUCKET_BYTES;
}

#endif
