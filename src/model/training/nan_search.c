/* Steps are repeatable, so those of a window that went wrong can be run again under inspection. */
#include "model/training/nan_search.h"

#include "core/snapshot.h"
#include "core/verify.h"

typedef struct {
    pass *run;
    berth_program *twins[2]; /* Stepwise copies of the programs for full batches and the last. */
    region *memory;
} nan_search;

static berth_status inspect_step(nan_search *self, int64_t number, const char **cause) {
    bool is_last = number >= self->run->rows / self->run->batch_size;
    const plan *layout = &(is_last ? self->run->last : self->run->full).program->plan;
    berth_program **twin = &self->twins[is_last];
    if (*twin == NULL) {
        TRY(bt_program_create(
            &(plan_request){layout->graph, .stepwise = true, .unfused = true, .leader = layout},
            twin));
    }
    nan_origin found;
    TRY(bt_program_find_nan(*twin, &found));
    if (found.node != NULL) {
        *cause =
            bt_region_format(self->memory, "%s on %s is the first op to give NaN or infinity, %s%s",
                             found.node->name, found.device->info.id,
                             found.input != NULL ? "which was already in " : "from finite inputs",
                             found.input != NULL ? found.input->name : "");
    }
    return bt_region_status(self->memory, &layout->graph->context->error);
}

static berth_status replay(nan_search *self, int64_t first, int64_t *count, const char **cause) {
    for (int64_t done = 0; done < *count; done++) {
        TRY(inspect_step(self, first + done, cause));
        if (*cause != NULL) {
            *count = done;
            return BERTH_OK;
        }
        TRY(bt_pass_run(self->run, first + done, 1));
    }
    return BERTH_OK;
}

berth_status bt_pass_run_watched(pass *self, int64_t first, int64_t *count, region *memory,
                                 const char **cause) {
    const plan *layout = &self->full.program->plan;
    variable_snapshot before = {0};
    variable_snapshot after = {0};
    *cause = NULL;
    berth_status status = bt_snapshot_take(&before, layout);
    status = status != BERTH_OK ? status : bt_pass_run(self, first, *count);
    status = status != BERTH_OK ? status : bt_snapshot_take(&after, layout);
    bool spoiled = status == BERTH_OK && !bt_snapshot_is_finite(&after);
    bt_snapshot_discard(&after);
    if (!spoiled) {
        bt_snapshot_discard(&before);
        return status;
    }
    bt_snapshot_restore(&before);
    nan_search search = {self, .memory = memory};
    status = replay(&search, first, count, cause);
    berth_program_destroy(search.twins[0]);
    berth_program_destroy(search.twins[1]);
    return status;
}
