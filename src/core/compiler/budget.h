/* Checks plans against the memory that there is, before any of it is taken. */
#ifndef BERTH_CORE_COMPILER_BUDGET_H
#define BERTH_CORE_COMPILER_BUDGET_H

#include "core/compiler/plan.h"

/* Why plans were refused. All zeros says that it was not for want of memory. */
typedef struct {
    const device *device;
    int64_t needed;
    int64_t available;
    int64_t lasting;    /* The part of `needed` that does not shrink with the batch, */
    int64_t data_bytes; /* and the part of that which is copies of data sets. */
    short_text figures; /* Such as "5.2 GiB on cpu, where 1.3 GiB is available (...)". */
} shortfall;

typedef LIST(arena) arena_list;

/* Fails with BERTH_ERROR_MEMORY unless the devices can hold the plans all at once. They will share
 * `workspaces`, which this fills in, and which the caller frees whatever it returns. */
berth_status bt_check_budget(const plan *const *plans, size_t count, arena_list *workspaces,
                             shortfall *lack);

/* For plans that passed that check and could not be built. If a GPU's driver refused a buffer, this
 * fills in `lack` as if the budget were half of what can shrink. */
void bt_explain_refusal(const plan *const *plans, size_t count, const arena_list *workspaces,
                        shortfall *lack);

#endif
