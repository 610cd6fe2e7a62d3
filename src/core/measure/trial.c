/* Swaps the ledger for a scratch one, and undoes what a trial does. */
#include "core/measure/trial.h"

static const struct {
    const char *phase; /* In a trace. */
    const char *activity;
} names[] = {
    [PROFILE_CALIBRATION] = {"calibrate", "calibrating"},
    [PROFILE_TRIAL] = {"trial on", "timing a step on"},
    [PROFILE_TUNING] = {"tune", "tuning the kernels of"},
};

scratch_profile bt_scratch_profile_begin(berth_context *context, profile_purpose kind,
                                         const char *subject, double expected_seconds) {
    bt_devices_settle(context);
    bt_activity_begin(&context->activities, expected_seconds, "%s %s", names[kind].activity,
                      subject);
    scratch_profile self = {context->ledger, bt_context_now(context), names[kind].phase, subject};
    context->ledger = (ledger){.memory_bytes = self.real.memory_bytes, .is_scratch = true};
    return self;
}

berth_status bt_scratch_profile_end(berth_context *context, const scratch_profile *self,
                                    berth_status status) {
    bt_devices_settle(context);
    int64_t memory_bytes = context->ledger.memory_bytes;
    bt_ledger_free(&context->ledger);
    context->ledger = self->real;
    context->ledger.memory_bytes = memory_bytes;
    bt_trace_phase(context, self->start, "%s %s", self->phase, self->subject);
    return bt_activity_end(&context->activities, status, &context->error);
}

berth_status bt_run_trial(trial_request request, trial_body *body, void *user,
                          berth_status *outcome) {
    berth_context *context = request.layout->graph->context;
    scratch_profile scratch =
        bt_scratch_profile_begin(context, PROFILE_TRIAL, request.devices, request.expected_seconds);
    variable_snapshot saved = {0};
    stopwatch watch = {0};
    berth_status status = bt_snapshot_take(&saved, request.layout);
    *outcome = status != BERTH_OK ? status : body(user, &watch);
    bt_stopwatch_close(&watch);
    bt_snapshot_restore(&saved);
    return bt_scratch_profile_end(context, &scratch, status);
}
