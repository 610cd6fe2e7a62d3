/* Steps are repeatable, so those of a window that went wrong can be run again under inspection. */
#include "model/train/nan_search.h"

#include "core/measure/verify.h"
#include "core/runtime/snapshot.h"

typedef struct {
    epoch_runner *run;
    berth_program *twins[2][BATCH_STEPS]; /* Stepwise copies of its programs. */
    region *memory;
} nan_search;

static berth_status take_snapshot(const epoch_runner *run, variable_snapshot *snapshot) {
    for (size_t b = 0; b < COUNT_OF(run->compiled.batches); b++) {
        for (size_t s = 0; s < BATCH_STEPS; s++) {
            const berth_program *program = run->compiled.batches[b].steps[s].program;
            TRY(program != NULL ? bt_snapshot_take(snapshot, &program->plan) : BERTH_OK);
        }
    }
    return BERTH_OK;
}

static berth_status inspect_part(nan_search *self, const batch_steps *batch, const step *part,
                                 const char **cause) {
    const plan *layout = &part->program->plan;
    berth_program **twin = &self->twins[batch - self->run->compiled.batches][part - batch->steps];
    if (*twin == NULL) {
        shortfall lack;
        TRY(bt_program_compile(plan_source(layout), &layout->placement,
                               (compile_options){.stepwise = true, .unfused = true}, twin));
        TRY(bt_programs_load(twin, 1, &lack));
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

/* Runs the parts of a step, up to one that would give a NaN. */
static berth_status replay_step(nan_search *self, int64_t number, const char **cause) {
    const batch_steps *batch = runner_batch(self->run, number);
    batch_part part;
    for (int64_t i = 0; (part = bt_batch_part(batch, i)).step != NULL; i++) {
        TRY(bt_runner_feed(self->run, number, part));
        TRY(inspect_part(self, batch, part.step, cause));
        if (*cause != NULL) {
            return BERTH_OK;
        }
        TRY(berth_program_run(part.step->program, 1));
    }
    bt_runner_reach(self->run, number + 1);
    return BERTH_OK;
}

static berth_status replay(nan_search *self, int64_t first, int64_t *count, const char **cause) {
    for (int64_t done = 0; done < *count; done++) {
        variable_snapshot before = {0};
        bool has_parts = runner_batch(self->run, first + done)->part_count > 1;
        berth_status status = has_parts ? take_snapshot(self->run, &before) : BERTH_OK;
        status = status != BERTH_OK ? status : replay_step(self, first + done, cause);
        if (*cause != NULL) {
            bt_snapshot_restore(&before);
            *count = done;
        }
        bt_snapshot_discard(&before);
        TRY(status);
    }
    return BERTH_OK;
}

berth_status bt_runner_run_watched(epoch_runner *self, int64_t first, int64_t *count,
                                   region *memory, const char **cause) {
    const int32_t epoch = self->epoch;
    variable_snapshot before = {0};
    variable_snapshot after = {0};
    *cause = NULL;
    berth_status status = take_snapshot(self, &before);
    status = status != BERTH_OK ? status : bt_runner_run(self, first, *count);
    status = status != BERTH_OK ? status : take_snapshot(self, &after);
    bool spoiled = status == BERTH_OK && !bt_snapshot_is_finite(&after);
    bt_snapshot_discard(&after);
    if (!spoiled) {
        bt_snapshot_discard(&before);
        return status;
    }
    bt_snapshot_restore(&before);
    self->epoch = epoch;
    nan_search search = {self, .memory = memory};
    status = replay(&search, first, count, cause);
    for (size_t s = 0; s < BATCH_STEPS; s++) {
        berth_program_destroy(search.twins[FULL_BATCH][s]);
        berth_program_destroy(search.twins[LAST_BATCH][s]);
    }
    return status;
}
