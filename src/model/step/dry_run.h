/* A model's step that is built to be priced or timed, and not to be used. */
#ifndef BERTH_MODEL_STEP_DRY_RUN_H
#define BERTH_MODEL_STEP_DRY_RUN_H

#include "core/auto/placement/survey.h"
#include "model/step/batch.h"

typedef struct {
    berth_model *model;
    bool training;
    int64_t steps;             /* Of the job. */
    const berth_dataset *data; /* NULL stands for one batch of zeros. */
    bool shuffle;
    const double *class_weights; /* May be NULL. */
    size_t class_count;
    const device_group *device_group; /* May be NULL, and must be if it is surveyed. */
} dry_run_subject;

typedef struct {
    region memory;
    berth_variable **variables; /* Any tables of zeros, then the cursor. */
    size_t variable_count;
    step built;
    plan_request request;
    plan layout; /* Only begun. */
    survey options;
} dry_run;

/* Fills in a zeroed dry run, but for its survey. Call bt_dry_run_close() whatever this returns. */
berth_status bt_dry_run_build(dry_run *self, const dry_run_subject *subject, int64_t batch_size);

/* The same, with the survey. */
berth_status bt_dry_run_open(dry_run *self, const dry_run_subject *subject, int64_t batch_size,
                             survey_options scope);
void bt_dry_run_close(dry_run *self);

/* Whether all its devices have been calibrated, so that its prediction means something. */
bool bt_route_is_calibrated(const survey *options, const route *next);

#endif
