/* What a step would take if devices shared its batch, and the shares that make it shortest. */
#ifndef BERTH_MODEL_DISTRIBUTED_FORECAST_H
#define BERTH_MODEL_DISTRIBUTED_FORECAST_H

#include "model/step/dry_run.h"

/* A device's step is taken to be a straight line in its samples. */
typedef struct {
    device *device;
    cost_model costs;
    bool calibrated;
    bool eligible;     /* Whether "auto" may use it. */
    bool runs_all;     /* Whether it can be opened, and is not known to decline an op. */
    double fixed;      /* Seconds. */
    double each;       /* For a sample. */
    double correction; /* A factor, from timing it in a device group. */
    double startup;
    double most_samples; /* That fit in its memory. */
} pace;

typedef struct {
    pace paces[MAX_PLACES];
    size_t count;
    double weight_bytes; /* Those that are trained, and so cross twice in each step. */
    double weight_count;
    int64_t least; /* Samples in a share. */
} forecast;

/* `own` is a search, with that scope, of the subject at `batch_size`. */
berth_status bt_forecast_make(forecast *self, const model_job *subject, placement_search *own,
                              search_scope scope, int64_t batch_size);

/* NULL if the device was not searched. */
pace *bt_pace_of(const forecast *self, const device *member);

/* What a replica does in a step: its samples, and its part in the exchange. */
double bt_forecast_replica(const forecast *self, const device_group *sharers, size_t replica,
                           double samples);

/* The step of a device group whose shares are settled, or of one device. */
double bt_forecast_step(const forecast *self, const device_group *sharers, int64_t batch_size);

/* Sets the shares to whole samples, so that all replicas end together as far as their memory
 * allows.
 */
void bt_forecast_balance(const forecast *self, device_group *sharers, int64_t batch_size);

/* The device group with one more device, balanced. */
device_group bt_forecast_join(const forecast *self, device_group sharers, device *extra,
                              int64_t batch_size);

/* Whether a device could join a device group: it runs every op, and is not one of its cards. */
bool bt_could_join(const device_group *sharers, const pace *extra);

/* A smaller gain than this is within the error of a prediction, and is not worth a second device.
 */
#define LEAST_SHARING_GAIN 1.1

#endif
