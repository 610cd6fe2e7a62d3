/* The vtables of "cpu" and "reference", which differ only in their kernels. Both do their work
 * inside the call that queues it. */
#include "core/device/backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/products/onednn.h"
#include "backends/cpu/step.h"
#include "backends/cpu/thread_mode.h"
#include "backends/cpu/vector/set.h"
#include "base/os.h"
#include "base/threads.h"
#include "built_parts.h"

typedef struct {
    bool needs_headroom; /* Until it has run: oneDNN generates some kernels on first use. */
    size_t count;
    host_step steps[];
} host_segment;

static const vector_set *vectors_for(const backend_settings *settings) {
    const vector_set *sets[MAX_VECTOR_SETS + 1];
    bt_vector_sets(sets);
    return settings->switches.kernels.vectors != NULL ? settings->switches.kernels.vectors
                                                      : sets[0];
}

static berth_status report_device(device_enumeration *enumeration, const char *driver,
                                  int threads) {
    short_text name = bt_os_cpu_name();
    berth_device_info info = {.name = name.text,
                              .driver = driver,
                              .memory_bytes = bt_os_memory_bytes(),
                              .kind = BERTH_DEVICE_CPU,
                              .threads = threads};
    return bt_enumeration_add_device(enumeration, 0, &info);
}

static berth_status load_cpu(const backend_settings *settings, device_enumeration *enumeration,
                             void **driver, bt_error *error) {
    /* The count depends on the caller's OpenMP settings, which may change before the device opens.
     */
    int threads = bt_usual_threads(settings->threads, "");
    if (threads < 1 || threads > MAX_THREADS) {
        return FAIL_ARGUMENT(
            error,
            "OMP_NUM_THREADS or omp_set_num_threads() asks for more than the limit "
            "of %d threads; lower it, or give Berth a number of threads",
            MAX_THREADS);
    }
    *driver = malloc(sizeof threads);
    if (*driver == NULL) {
        return FAIL_MEMORY(error);
    }
    *(int *)*driver = threads;
    short_text kernels = {""};
    bt_text_append(kernels.text, sizeof kernels.text, "%s kernels", vectors_for(settings)->name);
#if BERTH_WITH_ONEDNN
    bt_text_append(kernels.text, sizeof kernels.text, ", %s", bt_onednn_version().text);
#endif
    return report_device(enumeration, kernels.text, threads);
}

static berth_status load_reference(const backend_settings *settings,
                                   device_enumeration *enumeration, void **driver,
                                   bt_error *error) {
    (void)settings;
    (void)driver;
    (void)error;
    return report_device(enumeration, "plain loops", 1);
}

static int64_t free_bytes(void *driver, int index, const backend_settings *settings) {
    (void)driver;
    (void)index;
    (void)settings;
    return bt_host_free_bytes("");
}

static berth_status open_device(processor cpu, void **device, device_capabilities *capabilities,
                                bt_error *error) {
    processor *self = malloc(sizeof *self);
    if (self == NULL) {
        return FAIL_MEMORY(error);
    }
    *self = cpu;
    *device = self;
    uint64_t memory = bt_os_memory_bytes();
    *capabilities = (device_capabilities){
        .max_buffer_bytes = memory > 0 && memory < PTRDIFF_MAX ? (int64_t)memory : PTRDIFF_MAX,
        .host_memory = true,
        .runs_formulas = true};
    return BERTH_OK;
}

static berth_status open_cpu(void *driver, int index, const backend_settings *settings,
                             void **device, device_capabilities *capabilities, bt_error *error) {
    (void)index;
    processor cpu = {.threads = *(const int *)driver,
                     .vectors = vectors_for(settings),
                     .switches = &settings->switches};
    TRY(open_device(cpu, device, capabilities, error));
    return bt_team_create(cpu.threads, VECTOR_WORKSPACE_BYTES, &((processor *)*device)->team,
                          error);
}

static berth_status open_reference(void *driver, int index, const backend_settings *settings,
                                   void **device, device_capabilities *capabilities,
                                   bt_error *error) {
    (void)driver;
    (void)index;
    (void)settings;
    return open_device((processor){.threads = 1}, device, capabilities, error);
}

static void close_device(void *device) {
    bt_team_destroy(((processor *)device)->team);
    free(device);
}

static berth_status create_buffer(void *device, int64_t bytes, void **buffer, bt_error *error) {
    (void)device;
    *buffer = bt_os_alloc_aligned((size_t)bytes);
    return *buffer != NULL ? BERTH_OK : FAIL_MEMORY(error);
}

static void destroy_buffer(void *device, void *buffer) {
    (void)device;
    bt_os_free_aligned(buffer);
}

static berth_status copy(void *device, copy_direction direction, buffer_span span, void *host,
                         ticket number, bt_error *error) {
    (void)device;
    (void)number;
    (void)error;
    char *memory = (char *)span.buffer + span.offset;
    if (direction == COPY_ZEROS) {
        memset(memory, 0, (size_t)span.bytes);
    } else if (direction == COPY_TO_DEVICE) {
        memcpy(memory, host, (size_t)span.bytes);
    } else {
        memcpy(host, memory, (size_t)span.bytes);
    }
    return BERTH_OK;
}

static berth_status choose_kernel(void *device, const operation *op, int candidate,
                                  kernel_choice *choice, bt_error *error) {
    (void)candidate;
    host_step trial = {0};
    berth_status status =
        bt_host_step_prepare(&trial, device, &(bound_operation){op}, choice, error);
    bt_host_step_release(&trial);
    return status;
}

static berth_status create_segment(void *device, const bound_operation *ops, size_t count,
                                   void **segment, int64_t *dispatches, bt_error *error) {
    host_segment *made = calloc(1, sizeof *made + count * sizeof(host_step));
    if (made == NULL) {
        return FAIL_MEMORY(error);
    }
    *segment = made;
    made->count = count;
    *dispatches = (int64_t)count;
    for (size_t s = 0; s < count; s++) {
        kernel_choice choice;
        TRY(bt_host_step_prepare(&made->steps[s], device, &ops[s], &choice, error));
        host_step *step = &made->steps[s];
        const cpu_kernel *kernel = step->task.kernel;
        step->flops = bt_operation_flops(ops[s].op);
        step->holds_signals = kernel->run != NULL && (kernel->takes_signals == NULL ||
                                                      !kernel->takes_signals(&step->task));
        made->needs_headroom |= kernel->run != NULL;
    }
    return made->needs_headroom ? bt_expect_headroom(LIBRARY_HEADROOM, "oneDNN", error) : BERTH_OK;
}

static void destroy_segment(void *device, void *segment) {
    (void)device;
    host_segment *self = segment;
    for (size_t i = 0; i < self->count; i++) {
        bt_host_step_release(&self->steps[i]);
    }
    free(self);
}

/* oneDNN's sgemm points the stack at a buffer on the heap, and a signal's handler that ran then
 * would overwrite what lies before it. So signals wait, from its first op until this much work is
 * done, which takes some milliseconds. Asking the system at every op would slow small steps. */
static const double flops_between_signals = 1e9;

static berth_status run_steps(host_segment *self, bool timed, double *held_flops, bt_error *error) {
    for (size_t i = 0; i < self->count; i++) {
        host_step *step = &self->steps[i];
        double start = timed ? bt_os_now() : 0;
        if (step->holds_signals) {
            bt_thread_hold_signals(true);
        }
        TRY(bt_host_step_run(step, error));
        *held_flops += step->flops;
        if (*held_flops > flops_between_signals) {
            bt_thread_hold_signals(false);
            *held_flops = 0;
        }
        if (timed) {
            step->seconds = bt_os_now() - start;
        }
    }
    return BERTH_OK;
}

static berth_status submit(void *device, void *segment, int repeats, bool timed, ticket number,
                           bt_error *error) {
    (void)number;
    (void)device;
    host_segment *self = segment;
    TRY(self->needs_headroom ? bt_expect_headroom(LIBRARY_HEADROOM, "oneDNN", error) : BERTH_OK);
    self->needs_headroom = false;
    thread_mode callers = bt_thread_mode_enter();
    berth_status status = BERTH_OK;
    double held_flops = 0;
    for (int i = 0; i < repeats && status == BERTH_OK; i++) {
        status = run_steps(self, timed, &held_flops, error);
    }
    bt_thread_hold_signals(false);
    bt_thread_mode_leave(callers);
    return status;
}

static berth_status wait_for(void *device, ticket number, double timeout, bool *done,
                             bt_error *error) {
    (void)device;
    (void)number;
    (void)timeout;
    (void)error;
    *done = true;
    return BERTH_OK;
}

static berth_status read_timings(void *device, void *segment, double *seconds, bt_error *error) {
    (void)device;
    (void)error;
    const host_segment *self = segment;
    for (size_t i = 0; i < self->count; i++) {
        seconds[i] = self->steps[i].seconds;
    }
    return BERTH_OK;
}

#define HOST_BACKEND(load_function, open_function) \
    { \
        .load = (load_function), .unload = free, .free_bytes = free_bytes, \
        .open = (open_function), .close = close_device, .create_buffer = create_buffer, \
        .destroy_buffer = destroy_buffer, .copy = copy, .choose_kernel = choose_kernel, \
        .create_segment = create_segment, .destroy_segment = destroy_segment, .submit = submit, \
        .wait = wait_for, .read_timings = read_timings, \
    }

const backend bt_cpu_backend = HOST_BACKEND(load_cpu, open_cpu);
const backend bt_reference_backend = HOST_BACKEND(load_reference, open_reference);
