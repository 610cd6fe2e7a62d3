/* Times a device group's step on a batch of zeros, and undoes all that it did. */
#include <math.h>

#include "base/numbers.h"
#include "core/measure/timing.h"
#include "core/runtime/executor.h"
#include "core/runtime/snapshot.h"
#include "model/distributed/sharing.h"

/* The first step of a window starts from idle devices, so even a long one needs a second. */
static const double window_seconds = 0.03;
enum { WINDOWS = 3, LEAST_WINDOW_RUNS = 2, MAX_WINDOW_RUNS = 512, WARMING_RUNS = 2 };

/* Windows this long in all are enough, however few. */
static const double enough_seconds = 0.5;

double bt_device_group_trial_seconds(const forecast *outlook, const device_group *sharers,
                                     int64_t batch_size) {
    double run = bt_forecast_step(outlook, sharers, batch_size);
    double window = fmax(LEAST_WINDOW_RUNS * run, window_seconds);
    double seconds = WARMING_RUNS * run + fmin(WINDOWS * window, fmax(window, enough_seconds));
    for (size_t replica = 0; replica < sharers->count; replica++) {
        seconds += bt_pace_of(outlook, sharers->devices[replica])->startup;
    }
    return seconds;
}

static berth_status measure(dry_run *draft, const stopwatch *watch, device_group_timing *timing) {
    berth_program *program = watch->program;
    double *ops = bt_region_alloc(&draft->memory, program->plan.actions.count, sizeof *ops);
    if (ops == NULL) {
        return FAIL_MEMORY(&program->context->error);
    }
    double start = bt_context_now(program->context);
    TRY(bt_stopwatch_ops(watch, ops, 1));
    double seconds = fmax(bt_context_now(program->context) - start, 1e-7);
    for (size_t replica = 0; replica < program->plan.placement.device_group.count; replica++) {
        timing->replicas[replica] = bt_replica_seconds(program, replica);
    }
    int64_t runs =
        clamp_to((int64_t)(window_seconds / seconds), LEAST_WINDOW_RUNS, MAX_WINDOW_RUNS);
    double times[WINDOWS];
    size_t count = 0;
    do {
        TRY(bt_stopwatch_runs(watch, runs, &times[count++]));
    } while (count < WINDOWS && (double)count * (double)runs * times[0] < enough_seconds);
    timing->step = fmax(bt_median(times, count), 1e-9);
    return BERTH_OK;
}

static berth_status run_trial(dry_run *draft, const device_group *sharers,
                              device_group_timing *timing) {
    const assignment home = {.device = sharers->devices[0]};
    plan_request request = {draft->request.graph, .home = &home, .device_group = sharers};
    stopwatch watch;
    berth_status status = bt_stopwatch_open(&watch, &request, false);
    status = status != BERTH_OK ? status : measure(draft, &watch, timing);
    bt_stopwatch_close(&watch);
    return status;
}

berth_status bt_time_device_group(berth_model *model, const device_group *sharers,
                                  int64_t batch_size, device_group_timing *timing) {
    berth_context *context = model->context;
    *timing = (device_group_timing){0};
    short_text name = bt_device_group_name(sharers);
    rehearsal scratch = bt_rehearsal_begin(context, REHEARSAL_TRIAL, name.text, 0);
    dry_run draft = {0};
    variable_snapshot saved = {0};
    berth_status status = bt_dry_run_build(
        &draft, &(dry_run_subject){model, true, .shuffle = true, .device_group = sharers},
        batch_size);
    status = status != BERTH_OK ? status : bt_snapshot_take(&saved, &draft.layout);
    berth_status outcome = status != BERTH_OK ? status : run_trial(&draft, sharers, timing);
    bt_snapshot_restore(&saved);
    bt_dry_run_close(&draft);
    TRY(bt_rehearsal_end(context, &scratch, status));
    if (outcome != BERTH_OK) {
        bt_context_log(context, BERTH_LOG_INFO, "a trial on %s failed: %s", name.text,
                       context->error.message);
    }
    return BERTH_OK;
}
