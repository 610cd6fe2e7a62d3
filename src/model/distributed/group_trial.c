/* Times a device group's step on a batch of zeros, and undoes all that it did. */
#include "core/measure/trial.h"
#include "core/runtime/executor.h"
#include "model/distributed/sharing.h"

/* The first step of a window starts from idle devices, so even a long one needs a second. */
static const timing_rule trial_rule = {.most_windows = 3,
                                       .least_runs = 2,
                                       .most_runs = 512,
                                       .window_seconds = 0.03,
                                       .enough_seconds = 0.5};

typedef struct {
    dry_run step;
    const device_group *sharers;
    device_group_timing *timing;
} group_trial;

double bt_device_group_trial_seconds(const forecast *outlook, const device_group *sharers,
                                     int64_t batch_size) {
    double seconds = bt_timing_seconds(trial_rule, bt_forecast_step(outlook, sharers, batch_size));
    for (size_t replica = 0; replica < sharers->count; replica++) {
        seconds += bt_pace_of(outlook, sharers->devices[replica])->startup;
    }
    return seconds;
}

static berth_status run_trial(void *user, stopwatch *watch) {
    group_trial *self = user;
    placement_request request = {.given = {{self->sharers->devices[0], CAUSE_TRIAL}}};
    bt_request_across(&request, self->sharers);
    TRY(bt_program_plan(plan_source(&self->step.placing.pruned), &request, (compile_options){0},
                        &watch->program));
    TRY(bt_stopwatch_start(watch, false));
    const plan *layout = &watch->program->plan;
    time_samples *ops =
        bt_region_alloc(&self->step.memory, layout->actions.count, sizeof(time_samples));
    if (ops == NULL) {
        return FAIL_MEMORY(&watch->program->context->error);
    }
    TRY(bt_stopwatch_time_ops(watch, one_window(1), ops));
    for (size_t replica = 0; replica < layout->placement.device_group.count; replica++) {
        self->timing->replicas[replica] = bt_replica_seconds(watch->program, replica);
    }
    time_samples times = {0};
    TRY(bt_stopwatch_time(watch, trial_rule, &times));
    self->timing->step = bt_median_time(times);
    return BERTH_OK;
}

berth_status bt_time_device_group(berth_model *model, const device_group *sharers,
                                  int64_t batch_size, device_group_timing *timing) {
    *timing = (device_group_timing){0};
    short_text name = bt_device_group_name(sharers);
    const model_job subject = {model, {STEP_TRAIN, .device_group = sharers, .shuffle = true}};
    group_trial self = {.sharers = sharers, .timing = timing};
    berth_status outcome = BERTH_OK;
    berth_status status = bt_dry_run_build(&self.step, &subject, batch_size);
    if (status == BERTH_OK) {
        trial_request request = {&self.step.placing.pruned, name.text};
        status = bt_run_trial(request, run_trial, &self, &outcome);
    }
    bt_dry_run_close(&self.step);
    if (status == BERTH_OK && outcome != BERTH_OK) {
        bt_context_log(model->context, BERTH_LOG_INFO, "a trial on %s failed: %s", name.text,
                       model->context->error.message);
    }
    return status;
}
