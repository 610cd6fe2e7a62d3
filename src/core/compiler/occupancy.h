/* Which bytes of an arena are taken during which actions of a plan. */
#ifndef BERTH_CORE_COMPILER_OCCUPANCY_H
#define BERTH_CORE_COMPILER_OCCUPANCY_H

#include <stdint.h>

#include "base/memory.h"

/* From one action to another, both included. */
typedef struct {
    size_t first;
    size_t last;
} lifetime;

/* With only `actions` set it is an empty one. */
typedef struct {
    size_t actions; /* More than the last of any lifetime. */
    struct period *periods;
    LIST(struct extent) extents;
    int64_t steps; /* The extents that it has passed over, which is what its time grows with. */
} occupancy;

/* The lowest offset from which so many bytes are free for all of a lifetime. */
int64_t bt_occupancy_first_fit(occupancy *self, lifetime life, int64_t bytes);

/* Returns whether there was memory to record it. */
bool bt_occupancy_take(occupancy *self, lifetime life, int64_t offset, int64_t bytes);

void bt_occupancy_free(occupancy *self);

#endif
