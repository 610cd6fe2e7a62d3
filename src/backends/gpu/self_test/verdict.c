/* The self-test of a GPU's driver: it runs every probe, turns off what the first to fail was
 * testing, and begins again, until all pass or nothing is left to turn off. */
#include <stdlib.h>

#include "backends/gpu/device.h"
#include "backends/gpu/self_test/probe_run.h"

typedef struct {
    device *subject;
    gpu_device *gpu;
    self_test_verdict *verdict;
    probe_run *runs;
    size_t count;
} examination;

/* The first probe to fail that has a remedy, or else the first to fail. */
typedef struct {
    const gpu_probe *probe; /* NULL if all passed. */
    const char *how;
} fault;

/* So that all threads have work. What does not compile is found again by its own probe. */
static berth_status compile_all(examination *self) {
    bt_error *error = &self->subject->context->error;
    LIST(gpu_dispatch) all = {0};
    berth_status status = BERTH_OK;
    for (size_t i = 0; status == BERTH_OK && i < self->count; i++) {
        const probe_run *next = &self->runs[i];
        gpu_schedule schedule = {0};
        status = bt_gpu_lower(&next->probe.limits, next->ops, next->graph->nodes.count, &schedule,
                              error);
        for (size_t d = 0; status == BERTH_OK && d < schedule.dispatches.count; d++) {
            status = LIST_PUSH(all, schedule.dispatches.items[d]) ? BERTH_OK : FAIL_MEMORY(error);
        }
        bt_gpu_free_schedule(&schedule);
    }
    if (status == BERTH_OK) {
        status = bt_gpu_compile(self->gpu, all.items, all.count, error);
        status = status == BERTH_ERROR_DEVICE ? BERTH_OK : status;
    }
    free(all.items);
    return status;
}

/* `how` says how it failed, or is NULL. */
static berth_status ask(examination *self, probe_run *next, const char **how) {
    berth_context *context = self->subject->context;
    berth_status status = bt_probe_run_compile(next);
    if (status == BERTH_ERROR_DEVICE || status == BERTH_ERROR_UNSUPPORTED) {
        bt_context_log(context, BERTH_LOG_INFO, "on %s, %s", self->gpu->id, context->error.message);
        self->verdict->is_provisional |= status == BERTH_ERROR_DEVICE;
        *how = status == BERTH_ERROR_DEVICE ? "the driver cannot compile"
                                            : "the driver allows too few threads for";
        return BERTH_OK;
    }
    bool is_right = false;
    TRY(status);
    status = bt_probe_run_check(next, &is_right);
    if (self->subject->lost.status == BERTH_ERROR_DEVICE) {
        bt_context_log(context, BERTH_LOG_INFO, "%s", context->error.message);
        self->verdict->is_provisional = true;
        *how = "the device was lost while it ran";
        return BERTH_OK;
    }
    *how = is_right ? NULL : "results are wrong with";
    return status;
}

static berth_status find_fault(examination *self, fault *found) {
    berth_context *context = self->subject->context;
    uint32_t workarounds = self->gpu->limits.workarounds;
    for (size_t i = 0; i < self->count; i++) {
        gpu_probe probe = bt_gpu_probe(&self->gpu->limits, i);
        TRY(bt_probe_run_open(&self->runs[i], self->subject, &probe));
    }
    TRY(compile_all(self));
    for (size_t i = 0; i < self->count; i++) {
        const gpu_probe *probe = &self->runs[i].probe;
        const char *how = NULL;
        TRY(bt_activity_report(&context->activities, (double)i / (double)self->count,
                               &context->error));
        TRY(ask(self, &self->runs[i], &how));
        bool ends_round = probe->remedy != 0 || self->gpu->limits.workarounds != workarounds ||
                          self->subject->lost.status != BERTH_OK;
        if (how != NULL && (found->probe == NULL || ends_round)) {
            *found = (fault){probe, how};
        }
        if (how != NULL && ends_round) {
            break;
        }
    }
    return BERTH_OK;
}

/* A backend that finds a kernel's group too large has chosen the workaround itself. */
static void act_on(examination *self, fault found, uint32_t earlier) {
    self_test_verdict *verdict = self->verdict;
    uint32_t *workarounds = &self->gpu->limits.workarounds;
    bool is_lost = self->subject->lost.status != BERTH_OK;
    *workarounds |= *workarounds == earlier && !is_lost ? found.probe->remedy : 0;
    uint32_t added = *workarounds & ~earlier;
    verdict->workarounds |= added;
    verdict->refused = added == 0;
    if (verdict->refused) {
        verdict->findings[0] = '\0';
    }
    bt_text_append(verdict->findings, sizeof verdict->findings, "%s%s %s%s",
                   verdict->findings[0] != '\0' ? "; " : "", found.how, found.probe->name.text,
                   added == 0                     ? ""
                   : added == found.probe->remedy ? ", so that is off"
                                                  : ", so lighter kernels are used");
}

static berth_status take_round(examination *self, bool *is_decided) {
    uint32_t earlier = self->gpu->limits.workarounds;
    fault found = {0};
    berth_status status = find_fault(self, &found);
    if (status == BERTH_OK && found.probe != NULL) {
        act_on(self, found, earlier);
    }
    *is_decided = found.probe == NULL || self->verdict->refused;
    bt_device_settle(self->subject);
    for (size_t i = 0; i < self->count; i++) {
        bt_probe_run_close(&self->runs[i]);
    }
    return status;
}

static berth_status run(device *subject, self_test_verdict *verdict) {
    examination self = {subject, subject->handle, verdict, .count = bt_gpu_probe_count()};
    self.runs = calloc(self.count, sizeof *self.runs);
    berth_status status = self.runs != NULL ? BERTH_OK : FAIL_MEMORY(&subject->context->error);
    size_t first_program = self.gpu->programs.count;
    for (bool is_decided = false; status == BERTH_OK && !is_decided;) {
        status = take_round(&self, &is_decided);
    }
    for (size_t i = first_program; i < self.gpu->programs.count; i++) {
        self.gpu->programs.items[i].is_used = false;
    }
    free(self.runs);
    return status;
}

static void apply(void *handle, uint32_t workarounds) {
    ((gpu_device *)handle)->limits.workarounds |= workarounds;
}

const self_test bt_gpu_self_test = {run, apply};
