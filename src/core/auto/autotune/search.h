/* The search for a plan's fastest kernels. */
#ifndef BERTH_CORE_AUTO_AUTOTUNE_SEARCH_H
#define BERTH_CORE_AUTO_AUTOTUNE_SEARCH_H

#include "berth/tuning.h"
#include "core/compiler/plan.h"

/* Searches if a job of `steps` runs of a scheduled plan would repay it, going on from where earlier
 * searches stopped. If it sets `searched`, the plan should be scheduled again. */
berth_status bt_tune_for_job(const plan *layout, int64_t steps, bool *searched);

/* Searches from the first candidate again. All that `result` points at comes from `memory`. */
berth_status bt_tune_afresh(const plan *layout, double seconds, region *memory,
                            berth_tuning *result);

#endif
