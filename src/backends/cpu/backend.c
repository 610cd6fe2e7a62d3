/* The vtables of "cpu" and "reference", which differ only in their kernels. Both do their work
 * inside the call that queues it. */
#include "core/backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/onednn.h"
#include "backends/cpu/parallel.h"
#include "base/os.h"

typedef struct {
    bool reference;
    int threads;
    uint64_t saved_modes[];
} host_device;

typedef struct {
    const cpu_kernel *kernel;
    cpu_task task;
    double seconds;
} host_step;

typedef struct {
    size_t count;
    host_step steps[];
} host_segment;

static berth_status report_device(device_survey *survey, const char *driver, int threads) {
    short_text name = bt_os_cpu_name();
    berth_device_info info = {.name = name.text,
                              .driver = driver,
                              .memory_bytes = bt_os_memory_bytes(),
                              .kind = BERTH_DEVICE_CPU,
                              .threads = threads};
    return bt_survey_add_device(survey, 0, &info);
}

static berth_status load_cpu(const backend_settings *settings, device_survey *survey, void **driver,
                             bt_error *error) {
    (void)driver;
    (void)error;
    int threads = bt_parallel_threads(settings->threads);
#if BERTH_WITH_ONEDNN
    return report_device(survey, bt_onednn_version().text, threads);
#else
    TRY(report_device(survey, "built-in kernels", threads));
    return bt_survey_add_problem(survey, PROBLEM_SLOW_BUILD,
                                 "this build lacks oneDNN, so products and convolutions are slow",
                                 "install libdnnl-dev and configure Berth with -DBERTH_ONEDNN=ON");
#endif
}

static berth_status load_reference(const backend_settings *settings, device_survey *survey,
                                   void **driver, bt_error *error) {
    (void)settings;
    (void)driver;
    (void)error;
    return report_device(survey, "plain loops", 1);
}

static berth_status open_device(bool reference, int threads, void **device,
                                device_capabilities *capabilities, bt_error *error) {
    host_device *self = calloc(1, sizeof *self + (size_t)threads * sizeof(uint64_t));
    if (self == NULL) {
        return FAIL_MEMORY(error);
    }
    self->reference = reference;
    self->threads = threads;
    *device = self;
    uint64_t memory = bt_os_memory_bytes();
    *capabilities = (device_capabilities){
        .max_buffer_bytes = memory > 0 && memory < PTRDIFF_MAX ? (int64_t)memory : PTRDIFF_MAX,
        .host_memory = true};
    return BERTH_OK;
}

static berth_status open_cpu(void *driver, int index, const backend_settings *settings,
                             void **device, device_capabilities *capabilities, bt_error *error) {
    (void)driver;
    (void)index;
    return open_device(false, bt_parallel_threads(settings->threads), device, capabilities, error);
}

static berth_status open_reference(void *driver, int index, const backend_settings *settings,
                                   void **device, device_capabilities *capabilities,
                                   bt_error *error) {
    (void)driver;
    (void)index;
    (void)settings;
    return open_device(true, 1, device, capabilities, error);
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

static void *address(buffer_span span) {
    return span.buffer == NULL ? NULL : (char *)span.buffer + span.offset;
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

/* Picks a step's kernel and lets it prepare. */
static berth_status prepare_step(const host_device *self, host_step *step, kernel_choice *choice,
                                 bt_error *error) {
    const operation *op = step->task.op;
    const cpu_kernel *kernel =
        self->reference ? &bt_reference_kernels[op->kind] : bt_cpu_kernel(op->kind);
    if (kernel->name == NULL) {
        return FAIL(error, BERTH_ERROR_UNSUPPORTED, "there is no kernel for %s",
                    bt_op_name(op->kind));
    }
    step->kernel = kernel;
    team_settings callers;
    step->task.threads = bt_parallel_claim(self->threads, &callers);
    *choice = (kernel_choice){.dispatches = 1};
    short_text name;
    snprintf(name.text, sizeof name.text, "%s", kernel->name);
    berth_status status = BERTH_OK;
    if (kernel->prepare != NULL) {
        status = kernel->prepare(&step->task, &name, &choice->scratch_bytes, error);
    } else if (kernel->scratch_bytes != NULL) {
        choice->scratch_bytes = kernel->scratch_bytes(op);
    }
    bt_parallel_restore(callers);
    bt_text_append(choice->name, sizeof choice->name, "%s", name.text);
    return status;
}

static void release_step(const host_step *step) {
    if (step->task.state != NULL) {
        step->kernel->release(step->task.state);
    }
}

static berth_status choose_kernel(void *device, const operation *op, kernel_choice *choice,
                                  bt_error *error) {
    host_step trial = {.task.op = op};
    berth_status status = prepare_step(device, &trial, choice, error);
    release_step(&trial);
    return status;
}

static berth_status create_segment(void *device, const bound_operation *ops, size_t count,
                                   void **segment, bt_error *error) {
    host_segment *made = calloc(1, sizeof *made + count * sizeof(host_step));
    if (made == NULL) {
        return FAIL_MEMORY(error);
    }
    *segment = made;
    made->count = count;
    for (size_t s = 0; s < count; s++) {
        cpu_task *task = &made->steps[s].task;
        task->op = ops[s].op;
        task->scratch = address(ops[s].scratch);
        for (int i = 0; i < MAX_INPUTS; i++) {
            task->inputs[i] = address(ops[s].inputs[i]);
        }
        for (int i = 0; i < MAX_OUTPUTS; i++) {
            task->outputs[i] = address(ops[s].outputs[i]);
        }
        kernel_choice choice;
        TRY(prepare_step(device, &made->steps[s], &choice, error));
    }
    return BERTH_OK;
}

static void destroy_segment(void *device, void *segment) {
    (void)device;
    host_segment *self = segment;
    for (size_t i = 0; i < self->count; i++) {
        release_step(&self->steps[i]);
    }
    free(self);
}

static berth_status run_steps(host_segment *self, bool timed, bt_error *error) {
    for (size_t i = 0; i < self->count; i++) {
        host_step *step = &self->steps[i];
        double start = timed ? bt_os_now() : 0;
        if (step->kernel->compute != NULL) {
            step->kernel->compute(&step->task);
        } else {
            TRY(step->kernel->run(&step->task, error));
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
    host_device *self = device;
    int threads = ((const host_segment *)segment)->steps[0].task.threads;
    team_settings callers;
    int granted = bt_parallel_claim(threads, &callers);
    if (granted < threads) {
        bt_parallel_restore(callers);
        return FAIL_ARGUMENT(
            error,
            "the program was compiled for %d threads, but OpenMP gives this caller %d; inside a "
            "parallel region, use a context whose threads option is 1",
            threads, granted);
    }
    bt_parallel_enter(threads, self->saved_modes);
    berth_status status = BERTH_OK;
    for (int i = 0; i < repeats && status == BERTH_OK; i++) {
        status = run_steps(segment, timed, error);
    }
    bt_parallel_leave(threads, self->saved_modes);
    bt_parallel_restore(callers);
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
        .load = (load_function), .unload = free, .open = (open_function), .close = free, \
        .create_buffer = create_buffer, .destroy_buffer = destroy_buffer, .copy = copy, \
        .choose_kernel = choose_kernel, .create_segment = create_segment, \
        .destroy_segment = destroy_segment, .submit = submit, .wait = wait_for, \
        .read_timings = read_timings, \
    }

const backend bt_cpu_backend = HOST_BACKEND(load_cpu, open_cpu);
const backend bt_reference_backend = HOST_BACKEND(load_reference, open_reference);
