/* A placement: the device of each of a graph's ops. The compiler is given one, and obeys it. */
#ifndef BERTH_CORE_COMPILER_PLACEMENT_H
#define BERTH_CORE_COMPILER_PLACEMENT_H

#include "core/device/device_group.h"
#include "core/graph/graph.h"

typedef struct {
    assignment by_default;
    const berth_graph *graph;  /* Both are NULL if the default serves every node. */
    const assignment **nodes;  /* The default serves one whose entry is NULL. */
    device_group device_group; /* Zeros unless it shares a batch. */
    bool is_split;             /* Whether a search cut it across devices. */
} placement;

/* Whether the application chose its default device. */
static inline bool placement_is_named(const placement *self) {
    return self->by_default.cause == CAUSE_NAMED;
}

/* Whether a job of another length would have the same default device. */
static inline bool placement_suits_any_length(const placement *self) {
    return placement_is_named(self) || self->by_default.cause == CAUSE_ONLY_DEVICE;
}

/* Gives a node a copy of an assignment, which `memory` owns. */
berth_status bt_placement_assign(placement *self, size_t node, const assignment *where,
                                 region *memory);

#endif
