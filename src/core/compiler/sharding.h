/* Sharding: the pass that shares out the batch of a graph that was written for all of it. */
#ifndef BERTH_CORE_COMPILER_SHARDING_H
#define BERTH_CORE_COMPILER_SHARDING_H

#include "core/compiler/plan.h"

/* Replaces a pruned plan with that of a device group whose shares are settled. It gives the same
 * results, but for rounding. The application's graph must have marked its batch. */
berth_status bt_plan_shard(plan *self, const device_group *group);

#endif
