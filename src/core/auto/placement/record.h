/* Where a plan's ops were placed, in a form that outlives the plan. */
#ifndef BERTH_CORE_AUTO_PLACEMENT_RECORD_H
#define BERTH_CORE_AUTO_PLACEMENT_RECORD_H

#include "core/compiler/plan.h"

typedef struct {
    device *device;
    const char *reason;
} recorded_assignment;

typedef struct {
    uint64_t signature; /* As from bt_plan_signature(). */
    device *default_device;
    bool is_split;
    size_t count;
    recorded_assignment *assignments; /* By live node, which is the order of a search's tasks. */
} placement_record;

/* False if `memory` ran out. */
bool bt_record_placement(placement_record *self, const plan *layout, region *memory);

#endif
