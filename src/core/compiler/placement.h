/* A placement: the device of each of a graph's ops. The compiler is given one, and obeys it. */
#ifndef BERTH_CORE_COMPILER_PLACEMENT_H
#define BERTH_CORE_COMPILER_PLACEMENT_H

#include "core/device/device_group.h"
#include "core/graph/graph.h"

typedef struct {
    assignment by_default;
    const assignment **nodes;  /* NULL for one that is not needed, or is only a view. */
    device_group device_group; /* Zeros unless it shares a batch. */
    bool is_split;             /* Whether a search cut it across devices. */
} placement;

#endif
