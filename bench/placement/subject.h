/* What the parts of bench-placement share: a built-in model with random data, in its own context.
 */
#ifndef BERTH_BENCH_PLACEMENT_SUBJECT_H
#define BERTH_BENCH_PLACEMENT_SUBJECT_H

#include "bench/random_data.h"
#include "simulator/simulator.h"

enum { PAIRS = 15 };

typedef struct {
    const char *workload;
    const char *cache_folder;   /* NULL for none. */
    const char *visible;        /* As in BERTH_VISIBLE_DEVICES, or NULL. */
    const sim_profile *gpu;     /* If set, it replaces the machine's GPUs. */
    const sim_machine *machine; /* Or this replaces all its devices. */
    int64_t batch_size;         /* 0 for the workload's own. */
} subject_spec;

typedef struct {
    const workload *workload;
    int64_t batch_size;
    berth_context *context;
    simulation *simulator;
    berth_model *model;
    random_data data;
} subject;

/* Fills in a zeroed one. Call close_subject() whether or not it succeeds. */
outcome open_subject(subject *self, subject_spec spec);
void close_subject(subject *self);

/* Fits on a device, in a job that is said to be `job_steps` long but is stopped after `seconds`. */
outcome fit_subject(const subject *self, const char *device_name, int64_t job_steps, double seconds,
                    const berth_history **history);

/* The parts. `folder` is an empty one, for a cache. */
outcome time_auto(const char *folder);
outcome time_choosing(const char *folder);
outcome check_predictions(const char *folder);
outcome time_sharing(const char *folder);
outcome predict_scaling(const char *folder);

#endif
