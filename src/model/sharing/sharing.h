/* Decides which devices share a model's batches, and in what proportion. */
#ifndef BERTH_MODEL_SHARING_SHARING_H
#define BERTH_MODEL_SHARING_SHARING_H

#include "model/sharing/forecast.h"

typedef struct {
    berth_model *model;
    int64_t batch_size; /* The most samples that this process takes at once. */
    int64_t steps;
    berth_effort effort;
    bool may_choose;     /* Whether "auto" may take several devices. */
    bool needs_device;   /* Whether it must say which one, even if it takes only one. */
    const char *earlier; /* The crew of a fit that is resumed, or NULL. */
} crew_request;

/* choose.c: a count of 0 leaves the step to ordinary placement. Otherwise the shares are settled.
 * `expected` is what a step would take, if that was worked out. */
berth_status bt_find_crew(const crew_request *request, crew *found, berth_figure *expected);

/* The samples a second that a settled crew is predicted to train on. */
berth_status bt_crew_speed(const crew_request *request, const crew *sharers, double *speed);

/* crew_trial.c */

typedef struct {
    double step; /* Seconds; or 0 if the trial failed, which has been logged. */
    double lanes[MAX_LANES];
} crew_timing;

/* What timing a crew would take, roughly. */
double bt_crew_trial_seconds(const forecast *outlook, const crew *sharers, int64_t batch_size);

/* Times the real step on one device or several, and leaves the model and the ledger as they were.
 */
berth_status bt_time_crew(berth_model *model, const crew *sharers, int64_t batch_size,
                          crew_timing *timing);

#endif
