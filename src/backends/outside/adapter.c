/* Passes the core's calls on to an application's backend, and checks what comes back. */
#include "backends/outside/adapter.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/outside/node.h"
#include "base/numbers.h"
#include "core/device/context.h"
#include "core/graph/descriptor.h"
#include "core/graph/expansion.h"

/* Far more than a machine has. It keeps a wrong count from exhausting memory. */
enum { MAX_DEVICES = 1024 };

/* More than any op needs, and so little that sums of them cannot overflow. */
enum { MAX_DISPATCHES = 1 << 20 };

typedef struct {
    const berth_backend *functions;
    berth_context *context;
    void *handle;
    bt_error misuse;  /* Of a node, during the current call. */
    bt_error earlier; /* The context's error before that call. */
} outside_device;

/* A backend reports through the context, but the core may want the error elsewhere. */
static void begin_call(outside_device *self) {
    self->earlier = self->context->error;
    self->context->error.status = BERTH_OK;
    self->misuse.status = BERTH_OK;
}

static berth_status end_call(outside_device *self, berth_status status, const char *function,
                             bt_error *error) {
    bt_context_outcome(self->context, status, function);
    bt_error outcome = self->context->error;
    self->context->error = self->earlier;
    if (self->misuse.status != BERTH_OK) {
        return FAIL_ARGUMENT(error, "the backend \"%s\" is at fault in %s: %s",
                             self->functions->name, function, self->misuse.message);
    }
    if (status != BERTH_OK) {
        *error = outcome;
    }
    return status;
}

/* Calls one of the backend's functions that take a device and a context. */
#define CALL(self, error, function, ...) \
    (begin_call(self), \
     end_call(self, (self)->functions->function((self)->handle, (self)->context, __VA_ARGS__), \
              #function, error))

static berth_status blame(const berth_backend *functions, const char *fault, bt_error *error) {
    return FAIL_ARGUMENT(error, "the backend \"%s\" is at fault: %s", functions->name, fault);
}

/* The core takes BERTH_ERROR_ARGUMENT from a queue to mean that nothing was queued. */
static berth_status as_loss(berth_status status, bt_error *error) {
    if (status != BERTH_ERROR_ARGUMENT) {
        return status;
    }
    error->status = BERTH_ERROR_DEVICE;
    return error->status;
}

static berth_status add_device(outside_driver *self, device_enumeration *enumeration, size_t index,
                               bt_error *error) {
    const berth_backend *functions = &self->functions;
    berth_device_description about = {BERTH_DEVICE_SOFTWARE, functions->name, "", "",
                                      .max_buffer_bytes = INT64_MAX};
    functions->describe(functions->user, index, &about);
    if (about.kind < BERTH_DEVICE_DISCRETE_GPU || about.kind > BERTH_DEVICE_ACCELERATOR) {
        return blame(functions, "a device's kind must be a GPU's, an accelerator's or software",
                     error);
    }
    if (about.name == NULL || about.driver == NULL) {
        return blame(functions, "a device's name or driver is NULL", error);
    }
    if (about.max_buffer_bytes < TENSOR_ALIGNMENT || about.memory_bytes > INT64_MAX) {
        return blame(functions, "a device's max_buffer_bytes or memory_bytes is out of range",
                     error);
    }
    /* Sizes are rounded up and added before they are compared with it. */
    int64_t largest = min_of(about.max_buffer_bytes, INT64_MAX / 4);
    self->capabilities[index] = (device_capabilities){largest / TENSOR_ALIGNMENT * TENSOR_ALIGNMENT,
                                                      .device_timestamps = about.device_timestamps};
    const berth_device_info info = {.name = about.name,
                                    .driver = about.driver,
                                    .memory_bytes = about.memory_bytes,
                                    .kind = about.kind,
                                    .card = about.card};
    return bt_enumeration_add_device(enumeration, (int)index, &info);
}

static berth_status load(const backend_settings *settings, device_enumeration *enumeration,
                         void **driver, bt_error *error) {
    (void)settings;
    outside_driver *self = *driver;
    outside_device caller = {&self->functions, self->context, self->functions.user};
    size_t count = 0;
    bt_error cause = {BERTH_OK, "the backend found no device"};
    berth_status status = CALL(&caller, &cause, count_devices, &count);
    if (status != BERTH_OK || count == 0) {
        return bt_enumeration_add_problem(
            enumeration, status != BERTH_OK ? PROBLEM_NO_DRIVER : PROBLEM_NO_DEVICE, cause.message,
            "see the backend's own documentation");
    }
    if (count > MAX_DEVICES) {
        return blame(&self->functions, "it counts more than 1024 devices", error);
    }
    self->capabilities = bt_region_alloc(&self->context->memory, count, sizeof *self->capabilities);
    if (self->capabilities == NULL) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        TRY(add_device(self, enumeration, i, error));
    }
    return BERTH_OK;
}

static void unload(void *driver) {
    const outside_driver *self = driver;
    if (self->functions.release != NULL) {
        self->functions.release(self->functions.user);
    }
}

static int64_t free_bytes(void *driver, int index, const backend_settings *settings) {
    (void)settings;
    const outside_driver *self = driver;
    int64_t bytes = self->functions.free_bytes(self->functions.user, (size_t)index);
    return bytes < 0 || bytes > INT64_MAX / 4 ? UNKNOWN_BYTES : bytes;
}

static berth_status open_device(void *driver, int index, const backend_settings *settings,
                                void **handle, device_capabilities *capabilities, bt_error *error) {
    (void)settings;
    const outside_driver *owner = driver;
    outside_device *self = *handle = calloc(1, sizeof *self);
    if (self == NULL) {
        return FAIL_MEMORY(error);
    }
    self->functions = &owner->functions;
    self->context = owner->context;
    *capabilities = owner->capabilities[index];
    outside_device caller = {self->functions, self->context, self->functions->user};
    TRY(CALL(&caller, error, open, (size_t)index, &self->handle));
    return self->handle != NULL ? BERTH_OK : blame(self->functions, "open gave NULL", error);
}

static void close_device(void *handle) {
    outside_device *self = handle;
    if (self->handle != NULL) {
        self->functions->close(self->handle);
    }
    free(self);
}

static berth_status create_buffer(void *handle, int64_t bytes, void **buffer, bt_error *error) {
    outside_device *self = handle;
    TRY(CALL(self, error, create_buffer, bytes, buffer));
    return *buffer != NULL ? BERTH_OK : blame(self->functions, "create_buffer gave NULL", error);
}

static void destroy_buffer(void *handle, void *buffer) {
    const outside_device *self = handle;
    self->functions->destroy_buffer(self->handle, buffer);
}

static berth_status copy(void *handle, copy_direction direction, buffer_span span, void *host,
                         ticket number, bt_error *error) {
    static const berth_copy_kind kinds[] = {[COPY_TO_DEVICE] = BERTH_COPY_TO_DEVICE,
                                            [COPY_TO_HOST] = BERTH_COPY_TO_HOST,
                                            [COPY_ZEROS] = BERTH_COPY_ZEROS};
    outside_device *self = handle;
    return as_loss(CALL(self, error, copy, kinds[direction], span, host, number), error);
}

static berth_status ask_about(outside_device *self, const operation *op, kernel_choice *choice,
                              bt_error *error) {
    if (!bt_node_can_show(op)) {
        return FAIL(error, BERTH_ERROR_UNSUPPORTED, "only a chain of ops can be fused there");
    }
    node_view view;
    bt_node_view_init(&view, op, &self->misuse);
    berth_kernel kernel = {bt_operation_name(op), .dispatches = 1};
    TRY(CALL(self, error, choose_kernel, &view.whole, &kernel));
    if (kernel.name == NULL || kernel.scratch_bytes < 0 || kernel.scratch_bytes > MAX_ELEMENTS ||
        kernel.dispatches < 0 || kernel.dispatches > MAX_DISPATCHES) {
        return blame(self->functions,
                     "a kernel's name is NULL, or its scratch_bytes or dispatches is out of range",
                     error);
    }
    *choice = (kernel_choice){.scratch_bytes = kernel.scratch_bytes,
                              .dispatches = (int)kernel.dispatches};
    snprintf(choice->name, sizeof choice->name, "%s", kernel.name);
    return BERTH_OK;
}

/* Asks about an op or, if that will not do, about its parts. Those need freeing in any case. */
static berth_status ask_or_expand(outside_device *self, const operation *op, expansion *spelled,
                                  kernel_choice *choice, bt_error *error) {
    if (bt_op_descriptor(op->kind)->signature != NULL) {
        bt_error cause;
        berth_status status = ask_about(self, op, choice, &cause);
        if (status != BERTH_ERROR_UNSUPPORTED || !bt_can_expand(op)) {
            *error = status != BERTH_OK ? cause : *error;
            return status;
        }
    }
    TRY(bt_expand(op, spelled, error));
    int dispatches = 0;
    int64_t scratch_bytes = 0;
    for (size_t i = 0; i < spelled->parts.count; i++) {
        TRY(ask_about(self, &spelled->parts.items[i].op, choice, error));
        dispatches = (int)min_of((int64_t)dispatches + choice->dispatches, MAX_DISPATCHES);
        scratch_bytes = max_of(scratch_bytes, choice->scratch_bytes);
    }
    choice->dispatches = dispatches;
    choice->scratch_bytes = spelled->scratch_bytes + scratch_bytes;
    if (bt_op_descriptor(op->kind)->signature != NULL) {
        snprintf(choice->name, sizeof choice->name, "%zu simpler ops", spelled->parts.count);
    }
    return BERTH_OK;
}

static berth_status choose_kernel(void *handle, const operation *op, int candidate,
                                  kernel_choice *choice, bt_error *error) {
    (void)candidate;
    expansion spelled = {0};
    berth_status status = ask_or_expand(handle, op, &spelled, choice, error);
    free(spelled.parts.items);
    return status;
}

typedef struct {
    bound_operation op;
    node_view view;
    berth_bound_node bound;
} bound_view;

typedef struct {
    void *recorded; /* The backend's own. */
    size_t op_count;
    size_t node_count; /* The ops that the backend was given for those. */
    size_t *owners;    /* By node: the op that it is, or is a part of. */
    double *seconds;   /* By node. */
    region memory;
} outside_segment;

static size_t node_count(const expansion *spelled) {
    return spelled->parts.count > 0 ? spelled->parts.count : 1;
}

static berth_status record(outside_device *self, const bound_operation *ops,
                           const expansion *spelled, outside_segment *made, region *memory,
                           bt_error *error) {
    size_t count = made->node_count;
    bound_view *views = bt_region_alloc(memory, count, sizeof *views);
    const berth_bound_node **nodes = bt_region_alloc(memory, count, sizeof(berth_bound_node *));
    made->owners = bt_region_alloc(&made->memory, count, sizeof *made->owners);
    made->seconds = bt_region_alloc(&made->memory, count, sizeof *made->seconds);
    if (views == NULL || nodes == NULL || made->owners == NULL || made->seconds == NULL) {
        return FAIL_MEMORY(error);
    }
    for (size_t owner = 0, n = 0; owner < made->op_count; owner++) {
        for (size_t i = 0; i < node_count(&spelled[owner]); i++, n++) {
            bound_operation *part = &views[n].op;
            *part = spelled[owner].parts.count > 0 ? bt_bind_part(&spelled[owner], i, &ops[owner])
                                                   : ops[owner];
            bt_node_view_init(&views[n].view, part->op, &self->misuse);
            views[n].bound = (berth_bound_node){&views[n].view.whole, part->inputs, part->outputs,
                                                part->scratch};
            nodes[n] = &views[n].bound;
            made->owners[n] = owner;
        }
    }
    TRY(CALL(self, error, create_segment, nodes, count, &made->recorded));
    return made->recorded != NULL ? BERTH_OK
                                  : blame(self->functions, "create_segment gave NULL", error);
}

static berth_status create_segment(void *handle, const bound_operation *ops, size_t count,
                                   void **recorded, int64_t *dispatches, bt_error *error) {
    outside_segment *made = *recorded = malloc(sizeof *made);
    if (made == NULL) {
        return FAIL_MEMORY(error);
    }
    *made = (outside_segment){.op_count = count};
    *dispatches = 0;
    region memory = {0};
    expansion *spelled = bt_region_alloc(&memory, count, sizeof *spelled);
    berth_status status = spelled != NULL ? BERTH_OK : FAIL_MEMORY(error);
    for (size_t i = 0; i < count && status == BERTH_OK; i++) {
        kernel_choice choice = {0};
        status = ask_or_expand(handle, ops[i].op, &spelled[i], &choice, error);
        *dispatches += choice.dispatches;
        made->node_count += node_count(&spelled[i]);
    }
    status = status == BERTH_OK ? record(handle, ops, spelled, made, &memory, error) : status;
    for (size_t i = 0; spelled != NULL && i < count; i++) {
        free(spelled[i].parts.items);
    }
    bt_region_free(&memory);
    return status;
}

static void destroy_segment(void *handle, void *recorded) {
    const outside_device *self = handle;
    outside_segment *made = recorded;
    if (made->recorded != NULL) {
        self->functions->destroy_segment(self->handle, made->recorded);
    }
    bt_region_free(&made->memory);
    free(made);
}

static berth_status submit(void *handle, void *recorded, int repeats, bool timed, ticket number,
                           bt_error *error) {
    outside_device *self = handle;
    const outside_segment *made = recorded;
    return as_loss(CALL(self, error, submit, made->recorded, repeats, timed, number), error);
}

static berth_status wait_for(void *handle, ticket number, double timeout, bool *done,
                             bt_error *error) {
    outside_device *self = handle;
    TRY(as_loss(CALL(self, error, wait, number, timeout, done), error));
    if (isinf(timeout) && !*done) {
        return as_loss(blame(self->functions, "an endless wait did not set done", error), error);
    }
    return BERTH_OK;
}

static berth_status read_timings(void *handle, void *recorded, double *seconds, bt_error *error) {
    outside_device *self = handle;
    const outside_segment *made = recorded;
    TRY(as_loss(CALL(self, error, read_timings, made->recorded, made->seconds), error));
    memset(seconds, 0, made->op_count * sizeof *seconds);
    for (size_t i = 0; i < made->node_count; i++) {
        if (!isfinite(made->seconds[i]) || made->seconds[i] < 0) {
            return as_loss(
                blame(self->functions, "an op's time is negative, NaN or infinite", error), error);
        }
        seconds[made->owners[i]] += made->seconds[i];
    }
    return BERTH_OK;
}

const backend bt_outside_backend = {
    .load = load,
    .unload = unload,
    .free_bytes = free_bytes,
    .open = open_device,
    .close = close_device,
    .create_buffer = create_buffer,
    .destroy_buffer = destroy_buffer,
    .copy = copy,
    .choose_kernel = choose_kernel,
    .create_segment = create_segment,
    .destroy_segment = destroy_segment,
    .submit = submit,
    .wait = wait_for,
    .read_timings = read_timings,
};
