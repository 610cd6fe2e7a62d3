/* A model's step that is built to be priced or timed, and not to be used. */
#ifndef BERTH_MODEL_STEP_DRY_RUN_H
#define BERTH_MODEL_STEP_DRY_RUN_H

#include "core/auto/placement/search.h"
#include "model/step/batch.h"

typedef struct {
    region memory;
    berth_variable **variables; /* Any tables of zeros, then the cursor. */
    size_t variable_count;
    step built;
    placer placing;
    placement_search search;
} dry_run;

/* Fills in a zeroed dry run of a job that trains or predicts, but for its search. A job without
 * data gets one batch of zeros. Call bt_dry_run_close() whatever this returns. */
berth_status bt_dry_run_build(dry_run *self, const model_job *subject, int64_t batch_size);

/* The same, with the search. The step must have no device group. */
berth_status bt_dry_run_open(dry_run *self, const model_job *subject, int64_t batch_size,
                             search_scope scope);
void bt_dry_run_close(dry_run *self);

/* Whether all its devices have been calibrated, so that its prediction means something. */
bool bt_candidate_is_calibrated(const placement_search *search, const candidate_placement *next);

#endif
