/* Compiles a step's kernels on several threads, while the caller's thread reports on them. */
#include <stdatomic.h>
#include <stdlib.h>

#include "backends/gpu/device.h"
#include "base/numbers.h"
#include "base/os.h"
#include "base/threads.h"

/* A driver's compiler takes up to some hundred MB, and a step has few dozen kernels to share. */
enum { MAX_WORKERS = 16 };

static const double reporting_seconds = 0.1;

typedef struct {
    gpu_program program;
    berth_status status; /* BERTH_ERROR_CANCELLED until it has been tried. */
    bt_error error;
} job;

typedef struct {
    const gpu_device *device;
    LIST(job) jobs;
    atomic_size_t taken;
    atomic_size_t done;
    os_bell *bell;
} batch;

gpu_program *bt_gpu_find_program(const gpu_device *self, const gpu_variant *variant) {
    for (size_t i = 0; i < self->programs.count; i++) {
        if (bt_gpu_same_variant(&self->programs.items[i].variant, variant)) {
            return &self->programs.items[i];
        }
    }
    return NULL;
}

static bool add_job(batch *self, const gpu_variant *variant) {
    for (size_t i = 0; i < self->jobs.count; i++) {
        if (bt_gpu_same_variant(&self->jobs.items[i].program.variant, variant)) {
            return true;
        }
    }
    job *added = LIST_ADD(self->jobs);
    if (added != NULL) {
        added->program.variant = *variant;
        added->status = BERTH_ERROR_CANCELLED;
    }
    return added != NULL;
}

/* The tasks kernel is the largest, and goes first so that no thread is left with one at the end. */
static bool list_jobs(batch *self, const gpu_dispatch *dispatches, size_t count) {
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < count; i++) {
            const gpu_variant *variant = &dispatches[i].variant;
            if (is_tasks_kernel(variant->kernel) == (round == 0) &&
                bt_gpu_find_program(self->device, variant) == NULL && !add_job(self, variant)) {
                return false;
            }
        }
    }
    return true;
}

static bool run_next_job(batch *self) {
    size_t place = atomic_fetch_add(&self->taken, 1);
    if (place >= self->jobs.count) {
        return false;
    }
    job *next = &self->jobs.items[place];
    next->status = self->device->compile(self->device, &next->program, &next->error);
    atomic_fetch_add(&self->done, 1);
    return true;
}

static void *work(void *argument) {
    batch *self = argument;
    while (run_next_job(self)) {
    }
    bt_bell_ring(self->bell);
    return NULL;
}

static bool is_done(const void *argument) {
    const batch *self = argument;
    return atomic_load(&self->done) == self->jobs.count;
}

/* Ranks that share a machine have their shares of it in OpenMP's variable. */
static int64_t count_workers(const backend_settings *settings) {
    const char *share = bt_os_variable("OMP_NUM_THREADS");
    int64_t wanted =
        settings->threads > 0 || share == NULL ? settings->threads : strtol(share, NULL, 10);
    int64_t cores = min_of(bt_thread_core_count(), bt_thread_quota(""));
    return min_of(wanted > 0 ? wanted : cores, MAX_WORKERS);
}

/* If no thread can be started, the caller's compiles between its reports. */
static berth_status run_jobs(batch *self, bt_error *error) {
    const backend_settings *settings = self->device->settings;
    TRY(bt_expect_headroom(COMPILER_HEADROOM, "the driver's compiler", error));
    int64_t allowed = works_around(self->device, ONE_COMPILER) ? 1 : count_workers(settings);
    int64_t wanted = min_of(min_of(allowed, (int64_t)self->jobs.count),
                            bt_process_room("").bytes / COMPILER_HEADROOM);
    os_thread *workers[MAX_WORKERS];
    int64_t started = 0;
    while (started < wanted && (workers[started] = bt_thread_start(work, self)) != NULL) {
        started++;
    }
    berth_status status = BERTH_OK;
    do {
        double share = (double)atomic_load(&self->done) / (double)self->jobs.count;
        status = bt_activity_report(settings->activities, share, error);
    } while (status == BERTH_OK &&
             (started > 0 ? !bt_bell_wait_for(self->bell, is_done, self, reporting_seconds)
                          : run_next_job(self)));
    atomic_store(&self->taken, self->jobs.count);
    while (started > 0) {
        bt_thread_join(workers[--started]);
    }
    return status;
}

/* Room is made first, so that no program that was compiled is lost. */
static berth_status compile_batch(gpu_device *owner, batch *self, bt_error *error) {
    size_t known = owner->programs.count;
    bool has_room = (self->bell = bt_bell_create()) != NULL;
    for (size_t i = 0; has_room && i < self->jobs.count; i++) {
        has_room = LIST_ADD(owner->programs) != NULL;
    }
    owner->programs.count = known;
    if (!has_room) {
        return FAIL_MEMORY(error);
    }
    activity_stack *activities = owner->settings->activities;
    bt_activity_begin(activities, 0, "compiling kernels for %s", owner->id);
    berth_status status = run_jobs(self, error);
    for (const job *next = self->jobs.items; next < self->jobs.items + self->jobs.count; next++) {
        if (next->status == BERTH_OK) {
            owner->programs.items[owner->programs.count++] = next->program;
        } else if (status == BERTH_OK) {
            status = next->status;
            *error = next->error;
            bt_error_prefix(error, "the kernel %s",
                            bt_gpu_kernel_name(next->program.variant.kernel));
        }
    }
    return bt_activity_end(activities, status, error);
}

berth_status bt_gpu_compile(gpu_device *self, const gpu_dispatch *dispatches, size_t count,
                            bt_error *error) {
    batch missing = {self};
    berth_status status = list_jobs(&missing, dispatches, count) ? BERTH_OK : FAIL_MEMORY(error);
    if (status == BERTH_OK && missing.jobs.count > 0) {
        status = compile_batch(self, &missing, error);
    }
    bt_bell_destroy(missing.bell);
    free(missing.jobs.items);
    return status;
}
