/* Work that is not the application's, and that leaves its ledger and its variables as they were. */
#ifndef BERTH_CORE_MEASURE_TRIAL_H
#define BERTH_CORE_MEASURE_TRIAL_H

#include "core/measure/stopwatch.h"
#include "core/runtime/snapshot.h"

/* While one lasts, work goes into a ledger that is then thrown away. */
typedef struct {
    ledger real;
    double start;
    const char *phase;
    const char *subject;
} scratch_profile;

typedef enum { PROFILE_CALIBRATION, PROFILE_TRIAL, PROFILE_TUNING } profile_purpose;

/* It is an activity too. `subject` names a device or a graph, and must outlast it. */
scratch_profile bt_scratch_profile_begin(berth_context *context, profile_purpose kind,
                                         const char *subject, double expected_seconds);

/* Every program made since it began must be gone. It returns as bt_activity_end() does. */
berth_status bt_scratch_profile_end(berth_context *context, const scratch_profile *self,
                                    berth_status status);

/* Compiles a step into a zeroed stopwatch, and times it. */
typedef berth_status trial_body(void *user, stopwatch *watch);

typedef struct {
    const plan *layout; /* The step's, for its variables. It may be only pruned. */
    const char *devices;
    double expected_seconds;
} trial_request;

/* Runs a trial of a real step under a scratch profile, and undoes its updates. That the body fails
 * is no error, but only its `outcome`. */
berth_status bt_run_trial(trial_request request, trial_body *body, void *user,
                          berth_status *outcome);

#endif
