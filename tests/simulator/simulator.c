/* The simulated backends: their clock, queues, memory and faults. Results come from the reference
 * backend, inside the call that queues the work; only the time at which they appear is put off. */
#include "simulator/simulator.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"
#include "core/device/context.h"
#include "simulator/timing.h"

_Static_assert(OP_COUNT <= 64, "a profile has a bit for each op");

/* What it costs the host to queue work for a GPU. */
static const double queueing_seconds = 2e-6;

static const float wrong_factor = 1.01F;

typedef struct {
    void *address;
    size_t stored_bytes;
    uint64_t bytes;
} sim_buffer;

typedef struct {
    simulation *owner;
    const sim_profile *profile;
    void *reference; /* A device of the reference backend. */
    LIST(sim_buffer) buffers;
    uint64_t used_bytes;
    int64_t submissions;
    double free_at;                     /* When all its queued work ends. */
    double ends[MAX_TICKETS_IN_FLIGHT]; /* When each ticket does. */
} sim_device;

typedef struct {
    bound_operation bound;
    double seconds;
    void *reference; /* A segment of this op alone, if the machine computes. */
} sim_step;

typedef struct {
    size_t count;
    double seconds; /* With the launches. */
    sim_step steps[];
} sim_segment;

struct simulation {
    sim_machine machine;
    sim_profile cpu_profile;
    const sim_device *cpu; /* While a simulated one is open. */
    double clock_offset;
    int64_t gpu_bytes[MAX_SIM_GPUS]; /* In use on each. */
};

static const backend *reference(void) {
    return bt_backends[REFERENCE_BACKEND].functions;
}

static double host_seconds(const simulation *self) {
    return self->machine.cpu == NULL ? bt_os_now() : 0;
}

static double read_clock(void *opaque) {
    const simulation *self = opaque;
    return host_seconds(self) + self->clock_offset;
}

/* A call reads the clock as it begins and sets it as it ends, which hides its own real time. */
static void set_clock(simulation *self, double seconds) {
    self->clock_offset = seconds - host_seconds(self);
}

static bool is_cpu(const sim_device *self) {
    return self == self->owner->cpu;
}

static bool has_op(uint64_t set, const operation *op) {
    return (set >> op->kind & 1) != 0;
}

/* Queues `seconds` of work for a call that began at `start`. The CPU's ends within the call. */
static void enqueue(sim_device *self, ticket number, double start, double seconds) {
    double queued = is_cpu(self) ? start : start + queueing_seconds;
    self->free_at = fmax(self->free_at, queued) + seconds;
    self->ends[number % MAX_TICKETS_IN_FLIGHT] = self->free_at;
    set_clock(self->owner, is_cpu(self) ? self->free_at : queued);
}

static berth_status check_not_lost(const sim_device *self, bt_error *error) {
    bool lost = self->profile->fail_after > 0 && self->submissions >= self->profile->fail_after;
    return lost ? FAIL(error, BERTH_ERROR_DEVICE, "the simulated device was lost") : BERTH_OK;
}

/* The speeds are the driver's version, so that what was cached of one profile serves no other. */
static berth_status report(device_enumeration *enumeration, int index, const sim_profile *profile) {
    short_text driver;
    snprintf(driver.text, sizeof driver.text, "simulator %g %g %g %g %g", profile->flops,
             profile->memory_rate, profile->link_rate, profile->launch_seconds,
             profile->wait_seconds);
    berth_device_info info = {.name = profile->name,
                              .driver = driver.text,
                              .memory_bytes = profile->memory_bytes,
                              .kind = profile->kind,
                              .threads = profile->kind == BERTH_DEVICE_CPU,
                              .card = profile->card};
    return bt_enumeration_add_device(enumeration, index, &info);
}

static berth_status load_cpu(const backend_settings *settings, device_enumeration *enumeration,
                             void **driver, bt_error *error) {
    (void)driver;
    (void)error;
    const simulation *self = settings->simulation;
    return report(enumeration, 0, self->machine.cpu);
}

static berth_status load_gpus(const backend_settings *settings, device_enumeration *enumeration,
                              void **driver, bt_error *error) {
    (void)driver;
    (void)error;
    const simulation *self = settings->simulation;
    for (size_t i = 0; i < self->machine.gpu_count; i++) {
        TRY(report(enumeration, (int)i, &self->machine.gpus[i]));
    }
    return BERTH_OK;
}

static berth_status load_nothing(const backend_settings *settings, device_enumeration *enumeration,
                                 void **driver, bt_error *error) {
    (void)settings;
    (void)enumeration;
    (void)driver;
    (void)error;
    return BERTH_OK;
}

static int64_t free_on_cpu(void *driver, int index, const backend_settings *settings) {
    (void)driver;
    (void)index;
    (void)settings;
    return UNKNOWN_BYTES;
}

static int64_t free_on_gpu(void *driver, int index, const backend_settings *settings) {
    (void)driver;
    const simulation *self = settings->simulation;
    const sim_profile *profile = &self->machine.gpus[index];
    return profile->free_bytes > 0 ? profile->free_bytes - self->gpu_bytes[index] : UNKNOWN_BYTES;
}

static void count_bytes(sim_device *self, int64_t change) {
    self->used_bytes += (uint64_t)change;
    if (!is_cpu(self)) {
        self->owner->gpu_bytes[self->profile - self->owner->machine.gpus] += change;
    }
}

static berth_status open_device(const sim_profile *profile, const backend_settings *settings,
                                void **opened, device_capabilities *capabilities, bt_error *error) {
    simulation *owner = settings->simulation;
    set_clock(owner, read_clock(owner) + profile->open_seconds);
    if (profile->fails_to_open) {
        return FAIL(error, BERTH_ERROR_DEVICE, "the simulated driver refuses");
    }
    sim_device *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return FAIL_MEMORY(error);
    }
    *opened = self;
    self->owner = owner;
    self->profile = profile;
    if (profile == owner->machine.cpu) {
        owner->cpu = self;
    }
    TRY(reference()->open(NULL, 0, settings, &self->reference, capabilities, error));
    *capabilities = (device_capabilities){.max_buffer_bytes = (int64_t)profile->memory_bytes,
                                          .host_memory = is_cpu(self),
                                          .device_timestamps = !is_cpu(self)};
    return BERTH_OK;
}

static berth_status open_cpu(void *driver, int index, const backend_settings *settings,
                             void **opened, device_capabilities *capabilities, bt_error *error) {
    (void)driver;
    (void)index;
    const simulation *self = settings->simulation;
    return open_device(self->machine.cpu, settings, opened, capabilities, error);
}

static berth_status open_gpu(void *driver, int index, const backend_settings *settings,
                             void **opened, device_capabilities *capabilities, bt_error *error) {
    (void)driver;
    const simulation *self = settings->simulation;
    return open_device(&self->machine.gpus[index], settings, opened, capabilities, error);
}

static void close_device(void *opened) {
    sim_device *self = opened;
    if (is_cpu(self)) {
        self->owner->cpu = NULL;
    }
    if (self->reference != NULL) {
        reference()->close(self->reference);
    }
    free(self->buffers.items);
    free(self);
}

/* A GPU that only keeps time needs no more of a buffer than an address of its own. */
static berth_status create_buffer(void *opened, int64_t bytes, void **buffer, bt_error *error) {
    sim_device *self = opened;
    uint64_t available = self->profile->memory_bytes - self->used_bytes;
    if ((uint64_t)bytes > available) {
        return FAIL(error, BERTH_ERROR_MEMORY, "the simulated device has only %s free",
                    bt_bytes_text(available).text);
    }
    size_t stored_bytes = self->owner->machine.computes || is_cpu(self) ? (size_t)bytes : 1;
    sim_buffer made = {calloc(stored_bytes, 1), stored_bytes, (uint64_t)bytes};
    if (made.address == NULL || !LIST_PUSH(self->buffers, made)) {
        free(made.address);
        return FAIL_MEMORY(error);
    }
    count_bytes(self, bytes);
    *buffer = made.address;
    return BERTH_OK;
}

/* The device's buffer that holds an address, or NULL. */
static sim_buffer *find_buffer(const sim_device *self, const void *address) {
    for (size_t i = 0; i < self->buffers.count; i++) {
        sim_buffer *buffer = &self->buffers.items[i];
        if ((uintptr_t)address - (uintptr_t)buffer->address < buffer->stored_bytes) {
            return buffer;
        }
    }
    return NULL;
}

static void destroy_buffer(void *opened, void *buffer) {
    sim_device *self = opened;
    sim_buffer *found = find_buffer(self, buffer);
    count_bytes(self, -(int64_t)found->bytes);
    *found = self->buffers.items[--self->buffers.count];
    free(buffer);
}

static berth_status copy(void *opened, copy_direction direction, buffer_span span, void *host,
                         ticket number, bt_error *error) {
    sim_device *self = opened;
    const sim_device *cpu = self->owner->cpu;
    double start = read_clock(self->owner);
    TRY(check_not_lost(self, error));
    if (self->owner->machine.computes) {
        TRY(reference()->copy(self->reference, direction, span, host, number, error));
    } else if (direction == COPY_TO_HOST && (cpu == NULL || find_buffer(cpu, host) == NULL)) {
        /* The simulated CPU's buffers are zeros already, and cost nothing while untouched. */
        memset(host, 0, (size_t)span.bytes);
    }
    double seconds = sim_copy_seconds(self->profile, span.bytes, direction != COPY_ZEROS);
    enqueue(self, number, start, self->profile->launch_seconds + seconds);
    return BERTH_OK;
}

static berth_status choose_kernel(void *opened, const operation *op, int candidate,
                                  kernel_choice *choice, bt_error *error) {
    const sim_device *self = opened;
    if (has_op(self->profile->unsupported, op)) {
        return FAIL(error, BERTH_ERROR_UNSUPPORTED, "the simulated device has no kernel for %s",
                    bt_op_name(op->kind));
    }
    TRY(reference()->choose_kernel(self->reference, op, candidate, choice, error));
    snprintf(choice->name, sizeof choice->name, "simulated");
    return BERTH_OK;
}

static berth_status create_segment(void *opened, const bound_operation *ops, size_t count,
                                   void **recorded, int64_t *dispatches, bt_error *error) {
    const sim_device *self = opened;
    double start = read_clock(self->owner);
    sim_segment *made = calloc(1, sizeof *made + count * sizeof(sim_step));
    if (made == NULL) {
        return FAIL_MEMORY(error);
    }
    *recorded = made;
    made->count = count;
    for (size_t i = 0; i < count; i++) {
        sim_step *step = &made->steps[i];
        step->bound = ops[i];
        step->seconds = sim_op_seconds(self->profile, ops[i].op);
        made->seconds += self->profile->launch_seconds + step->seconds;
        if (self->owner->machine.computes) {
            TRY(reference()->create_segment(self->reference, &ops[i], 1, &step->reference,
                                            dispatches, error));
        }
    }
    *dispatches = (int64_t)count;
    set_clock(self->owner, start);
    return BERTH_OK;
}

static void destroy_segment(void *opened, void *recorded) {
    const sim_device *self = opened;
    sim_segment *run = recorded;
    for (size_t i = 0; i < run->count && run->steps[i].reference != NULL; i++) {
        reference()->destroy_segment(self->reference, run->steps[i].reference);
    }
    free(run);
}

static void spoil(const tensor_type *type, buffer_span span) {
    float *values = (void *)((char *)span.buffer + span.offset);
    for (int64_t i = 0; type->dtype == BERTH_FLOAT32 && i < type_count(type); i++) {
        values[i] *= wrong_factor;
    }
}

static berth_status compute_step(const sim_device *self, const sim_step *step, bt_error *error) {
    const operation *op = step->bound.op;
    TRY(reference()->submit(self->reference, step->reference, 1, false, 0, error));
    if (has_op(self->profile->wrong, op)) {
        for (int i = 0; i < op->output_count; i++) {
            spoil(&op->outputs[i], step->bound.outputs[i]);
        }
        for (int i = 0; i < op->input_count; i++) {
            if (bt_operation_updates(op, i)) {
                spoil(&op->inputs[i], step->bound.inputs[i]);
            }
        }
    }
    return BERTH_OK;
}

/* How long the latest submission was held up. */
static double stalled_seconds(const sim_device *self) {
    const sim_stall *stall = &self->profile->stall;
    int64_t place = self->submissions - stall->first;
    return place >= 0 && place < stall->count ? stall->seconds * (double)(1 + place % 3) : 0;
}

static berth_status submit(void *opened, void *recorded, int repeats, bool timed, ticket number,
                           bt_error *error) {
    (void)timed;
    sim_device *self = opened;
    const sim_segment *run = recorded;
    double start = read_clock(self->owner);
    self->submissions++;
    TRY(check_not_lost(self, error));
    for (size_t i = 0; self->owner->machine.computes && i < run->count * (size_t)repeats; i++) {
        TRY(compute_step(self, &run->steps[i % run->count], error));
    }
    enqueue(self, number, start, run->seconds * repeats + stalled_seconds(self));
    return BERTH_OK;
}

/* The host learns of a ticket's end `wait_seconds` after it, whenever it began to wait. */
static berth_status wait_for(void *opened, ticket number, double timeout, bool *done,
                             bt_error *error) {
    const sim_device *self = opened;
    TRY(check_not_lost(self, error));
    double start = read_clock(self->owner);
    double known = self->ends[number % MAX_TICKETS_IN_FLIGHT] + self->profile->wait_seconds;
    *done = known <= start + timeout;
    set_clock(self->owner, *done ? fmax(start, known) : start + timeout);
    return BERTH_OK;
}

static berth_status read_timings(void *opened, void *recorded, double *seconds, bt_error *error) {
    (void)error;
    const sim_segment *run = recorded;
    for (size_t i = 0; i < run->count; i++) {
        seconds[i] = run->steps[i].seconds + (i == 0 ? stalled_seconds(opened) : 0);
    }
    return BERTH_OK;
}

#define SIMULATED_BACKEND(load_function, free_function, open_function) \
    { \
        .load = (load_function), .unload = free, .free_bytes = (free_function), \
        .open = (open_function), .close = close_device, .create_buffer = create_buffer, \
        .destroy_buffer = destroy_buffer, .copy = copy, .choose_kernel = choose_kernel, \
        .create_segment = create_segment, .destroy_segment = destroy_segment, .submit = submit, \
        .wait = wait_for, .read_timings = read_timings, \
    }

static const backend cpu_backend = SIMULATED_BACKEND(load_cpu, free_on_cpu, open_cpu);
static const backend gpu_backend = SIMULATED_BACKEND(load_gpus, free_on_gpu, open_gpu);
static const backend empty_backend = SIMULATED_BACKEND(load_nothing, free_on_gpu, open_gpu);

simulation *sim_attach(berth_context *context, const sim_machine *machine) {
    simulation *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return NULL;
    }
    self->machine = *machine;
    if (machine->cpu != NULL) {
        self->cpu_profile = *machine->cpu;
        self->machine.cpu = &self->cpu_profile;
        context->backends[CPU_BACKEND].functions = &cpu_backend;
    }
    context->backends[VULKAN_BACKEND] =
        (backend_entry){"sim", &gpu_backend, .numbered = true, .listed = true};
    context->backends[OPENCL_BACKEND].functions = &empty_backend;
    context->settings.simulation = self;
    context->clock = (context_clock){read_clock, self};
    return self;
}

void sim_destroy(simulation *self) {
    free(self);
}
