/* The backend of the flawed GPU. */
#include "support/flawed_gpu.h"

#include <stdio.h>

#include "backends/gpu/products/tiling.h"
#include "support/paper_gpu.h"

#define REFERENCE (bt_backends[REFERENCE_BACKEND].functions)

typedef struct {
    gpu_device gpu;
    flawed_gpu *flaws;
    bool is_flawed;
    void *reference;
} opened_gpu;

typedef struct {
    gpu_schedule schedule;
    bound_operation *ops;
    void *computation;
} recording;

static bool has_flaw(const opened_gpu *self, variant_test flaw, const gpu_variant *variant) {
    return self->is_flawed && flaw != NULL && flaw(variant);
}

static berth_status load(const backend_settings *settings, device_enumeration *enumeration,
                         void **driver, bt_error *error) {
    (void)driver;
    (void)error;
    const flawed_gpu *flaws = settings->simulation;
    berth_device_info info = {.name = "A flawed GPU",
                              .driver = "none",
                              .memory_bytes = UINT64_C(8) << 30,
                              .kind = BERTH_DEVICE_DISCRETE_GPU};
    TRY(bt_enumeration_add_gpu(enumeration, 0, &info, &(card_identity){0}, flaws->driver_version));
    return bt_enumeration_add_gpu(enumeration, 1, &info, &(card_identity){0}, 0);
}

static berth_status compile(const gpu_device *gpu, gpu_program *program, bt_error *error) {
    const opened_gpu *self = (const opened_gpu *)gpu;
    if (self->flaws->while_compiling != NULL) {
        self->flaws->while_compiling();
    }
    self->flaws->compiled++;
    if (has_flaw(self, self->flaws->is_too_heavy, &program->variant)) {
        program->allowed_threads = program->variant.constants[0] / 2;
    }
    return has_flaw(self, self->flaws->fails_to_compile, &program->variant)
               ? FAIL(error, BERTH_ERROR_DEVICE, "its compiler crashed")
               : BERTH_OK;
}

static berth_status open_device(void *driver, int index, const backend_settings *settings,
                                void **opened, device_capabilities *capabilities, bt_error *error) {
    opened_gpu *self = *opened = calloc(1, sizeof *self);
    if (self == NULL) {
        return FAIL_MEMORY(error);
    }
    *self = (opened_gpu){{.settings = settings,
                          .limits = bt_gpu_limits(discrete_gpu_limits, BERTH_DEVICE_DISCRETE_GPU,
                                                  &settings->switches),
                          .compile = compile},
                         settings->simulation,
                         index == 0};
    snprintf(self->gpu.id, sizeof self->gpu.id, "flawed:%d", index);
    TRY(REFERENCE->open(driver, 0, settings, &self->reference, capabilities, error));
    *capabilities = (device_capabilities){
        .max_buffer_bytes = INT32_MAX, .device_timestamps = true, .shares_dispatches = true};
    return BERTH_OK;
}

static void close_device(void *opened) {
    opened_gpu *self = opened;
    if (self->reference != NULL) {
        REFERENCE->close(self->reference);
    }
    free(self->gpu.programs.items);
    free(self);
}

static berth_status create_buffer(void *opened, int64_t bytes, void **buffer, bt_error *error) {
    const opened_gpu *self = opened;
    if (self->is_flawed && self->flaws->largest_buffer > 0 && bytes > self->flaws->largest_buffer) {
        return FAIL(error, BERTH_ERROR_MEMORY, "out of device memory");
    }
    return REFERENCE->create_buffer(self->reference, bytes, buffer, error);
}

static void destroy_buffer(void *opened, void *buffer) {
    REFERENCE->destroy_buffer(((opened_gpu *)opened)->reference, buffer);
}

static berth_status copy(void *opened, copy_direction direction, buffer_span span, void *host,
                         ticket number, bt_error *error) {
    return REFERENCE->copy(((opened_gpu *)opened)->reference, direction, span, host, number, error);
}

static berth_status choose_kernel(void *opened, const operation *op, int candidate,
                                  kernel_choice *choice, bt_error *error) {
    return op->kind == OP_FUSED
               ? FAIL(error, BERTH_ERROR_UNSUPPORTED, "the reference fuses nothing")
               : bt_gpu_device_choose_kernel(opened, op, candidate, choice, error);
}

static berth_status create_segment(void *opened, const bound_operation *ops, size_t count,
                                   void **recorded, int64_t *dispatches, bt_error *error) {
    opened_gpu *self = opened;
    recording *made = *recorded = calloc(1, sizeof *made);
    if (made == NULL || (made->ops = calloc(count, sizeof *ops)) == NULL) {
        return FAIL_MEMORY(error);
    }
    memcpy(made->ops, ops, count * sizeof *ops);
    TRY(bt_gpu_prepare(&self->gpu, ops, count, &made->schedule, error));
    return REFERENCE->create_segment(self->reference, made->ops, count, &made->computation,
                                     dispatches, error);
}

static void destroy_segment(void *opened, void *recorded) {
    recording *old = recorded;
    if (old->computation != NULL) {
        REFERENCE->destroy_segment(((opened_gpu *)opened)->reference, old->computation);
    }
    bt_gpu_free_schedule(&old->schedule);
    free(old->ops);
    free(old);
}

/* A wrong kernel doubles one element of each result. */
static berth_status submit(void *opened, void *recorded, int repeats, bool timed, ticket number,
                           bt_error *error) {
    const opened_gpu *self = opened;
    const recording *run = recorded;
    TRY(REFERENCE->submit(self->reference, run->computation, repeats, timed, number, error));
    self->flaws->submitted++;
    for (size_t i = 0; i < run->schedule.shares.count; i++) {
        const time_share *share = &run->schedule.shares.items[i];
        const gpu_variant *variant = &run->schedule.dispatches.items[share->dispatch].variant;
        const bound_operation *op = &run->ops[share->op];
        self->flaws->kernels_run[variant->kernel] = true;
        if (variant->kernel == KERNEL_GEMM) {
            self->flaws->tiles_run |= 1U << bt_gpu_variant_tile(variant);
        }
        if (has_flaw(self, self->flaws->loses_device, variant)) {
            return FAIL(error, BERTH_ERROR_DEVICE, "the device was lost");
        }
        if (has_flaw(self, self->flaws->is_wrong, variant) && op->op->output_count > 0) {
            *(float *)((char *)op->outputs[0].buffer + op->outputs[0].offset) *= 2;
        }
    }
    return BERTH_OK;
}

static berth_status wait_for(void *opened, ticket number, double timeout, bool *done,
                             bt_error *error) {
    return REFERENCE->wait(((opened_gpu *)opened)->reference, number, timeout, done, error);
}

static berth_status read_timings(void *opened, void *recorded, double *seconds, bt_error *error) {
    return REFERENCE->read_timings(((opened_gpu *)opened)->reference,
                                   ((recording *)recorded)->computation, seconds, error);
}

static int64_t free_bytes(void *driver, int index, const backend_settings *settings) {
    (void)driver;
    (void)index;
    (void)settings;
    return UNKNOWN_BYTES;
}

static const backend functions = {
    .load = load,
    .unload = free,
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

berth_context *flawed_gpu_context(flawed_gpu *self, const berth_context_options *options) {
    berth_context_options usual = berth_context_defaults();
    usual.cache_folder = "off";
    berth_context *context = NULL;
    EXPECT_OK(NULL, berth_context_create(options != NULL ? options : &usual, &context));
    context->backends[VULKAN_BACKEND] = (backend_entry){
        "flawed", &functions, .numbered = true, .listed = true, bt_backends[VULKAN_BACKEND].test};
    context->backends[OPENCL_BACKEND].functions = NULL;
    context->settings.simulation = self;
    context->visible_devices = NULL;
    context->tests_devices = true;
    return context;
}
