/* The search for a plan's fastest kernels. */
#ifndef BERTH_CORE_AUTO_AUTOTUNE_AUTOTUNE_H
#define BERTH_CORE_AUTO_AUTOTUNE_AUTOTUNE_H

#include "berth/tuning.h"
#include "core/compiler/plan.h"

/* Whether a job of `steps` runs of a plan would repay a search. */
berth_status bt_autotune_pays(const plan *layout, int64_t steps, bool *pays);

/* Searches for as long as such a job repays, going on from where earlier searches stopped. Plans
 * that are compiled afterwards get what it finds. */
berth_status bt_autotune(const plan *layout, int64_t steps);

/* Searches from the first candidate again. All that `result` points at comes from `memory`. */
berth_status bt_autotune_afresh(const plan *layout, double seconds, region *memory,
                                berth_tuning *result);

#endif
