/* Decides which devices share a model's batches, and in what proportion. */
#ifndef BERTH_MODEL_DISTRIBUTED_SHARING_H
#define BERTH_MODEL_DISTRIBUTED_SHARING_H

#include "model/distributed/forecast.h"

typedef struct {
    berth_model *model;
    int64_t batch_size; /* The most samples that this process takes at once. */
    int64_t steps;
    berth_effort effort;
    bool may_choose;     /* Whether "auto" may take several devices. */
    bool needs_device;   /* Whether it must say which one, even if it takes only one. */
    const char *earlier; /* The device group of a fit that is resumed, or NULL. */
} device_group_request;

/* choose.c: a count of 0 leaves the step to ordinary placement. Otherwise the shares are settled.
 * `expected` is what a step would take, if that was worked out. */
berth_status bt_find_device_group(const device_group_request *request, device_group *found,
                                  berth_figure *expected);

/* The samples a second that a settled device group is predicted to train on. */
berth_status bt_device_group_speed(const device_group_request *request, const device_group *sharers,
                                   double *speed);

/* group_trial.c */

typedef struct {
    double step; /* Seconds; or 0 if the trial failed, which has been logged. */
    double replicas[MAX_REPLICAS];
} device_group_timing;

/* What timing a device group would take, roughly. */
double bt_device_group_trial_seconds(const forecast *outlook, const device_group *sharers,
                                     int64_t batch_size);

/* Times the real step on one device or several, and leaves the model and the ledger as they were.
 */
berth_status bt_time_device_group(berth_model *model, const device_group *sharers,
                                  int64_t batch_size, device_group_timing *timing);

#endif
