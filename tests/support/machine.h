/* A context on a simulated machine, and built-in models to train on it. */
#ifndef BERTH_TESTS_SUPPORT_MACHINE_H
#define BERTH_TESTS_SUPPORT_MACHINE_H

#include "cli/common/workloads.h"
#include "simulator/simulator.h"
#include "support/samples.h"
#include "support/support.h"

#define OP_BIT(kind) (UINT64_C(1) << (kind))

typedef struct {
    berth_context *context;
    simulation *simulator;
    char log[4096]; /* Every message so far, a line each. */
} test_machine;

/* `options` may be NULL, for no cache. */
test_machine *machine_start(sim_machine parts, const berth_context_options *options);

/* The simulated CPU and one GPU, which only keep time. */
test_machine *machine_with(sim_profile gpu);

void machine_stop(test_machine *self);

/* A built-in model, with zeros to train on. */
typedef struct {
    berth_context *context;
    berth_model *model;
    samples data;
    int64_t batch_size;
} test_job;

/* A batch size of 0 is the workload's own. */
test_job job_start(const test_machine *machine, const char *workload_name, int64_t batch_size);

berth_status job_try(const test_job *self, const char *device_name, int64_t steps);
const berth_history *job_run(const test_job *self, const char *device_name, int64_t steps);

/* Stops a job that is said to have `steps` soon after `enough` of them. */
const berth_history *job_begin(const test_job *self, const char *device_name, int64_t steps,
                               int64_t enough);

void job_stop(test_job *self);

#endif
