/* A model's step that is built to be priced or timed, and not to be used. */
#ifndef BERTH_MODEL_TRAINING_STUDY_H
#define BERTH_MODEL_TRAINING_STUDY_H

#include "core/placement/survey.h"
#include "model/model.h"

typedef struct {
    berth_model *model;
    bool training;
    int64_t steps;             /* Of the job. */
    const berth_dataset *data; /* NULL stands for one batch of zeros. */
    bool shuffle;
    const double *class_weights; /* May be NULL. */
    size_t class_count;
    const crew *crew; /* May be NULL, and must be if it is surveyed. */
} study_subject;

typedef struct {
    region memory;
    berth_variable **variables; /* Any tables of zeros, then the cursor. */
    size_t variable_count;
    step built;
    plan_request request;
    plan layout; /* Only begun. */
    survey options;
} study;

/* Fills in a zeroed study, but for its survey. Call bt_study_close() whatever this returns. */
berth_status bt_study_build(study *self, const study_subject *subject, int64_t batch_size);

/* The same, with the survey. */
berth_status bt_study_open(study *self, const study_subject *subject, int64_t batch_size,
                           survey_options scope);
void bt_study_close(study *self);

/* Whether all its devices have been calibrated, so that its prediction means something. */
bool bt_route_is_calibrated(const survey *options, const route *next);

#endif
