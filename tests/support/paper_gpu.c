/* The backend of the GPU on paper. */
#include "support/paper_gpu.h"

#include "support/machine.h"

const gpu_limits discrete_gpu_limits = {
    .max_threads = 1024,
    .max_shared_bytes = 64 << 10,
    .max_groups = 65535,
    .max_binding_bytes = UINT32_MAX,
    .compute_units = 40,
    .subgroups = true,
};

static const int64_t memory_bytes = INT64_C(8) << 30;

static berth_status load(const backend_settings *settings, device_enumeration *enumeration,
                         void **driver, bt_error *error) {
    (void)settings;
    (void)driver;
    (void)error;
    berth_device_info info = {.name = "A GPU on paper",
                              .driver = "none",
                              .memory_bytes = (uint64_t)memory_bytes,
                              .kind = BERTH_DEVICE_DISCRETE_GPU};
    return bt_enumeration_add_device(enumeration, 0, &info);
}

static int64_t free_bytes(void *driver, int index, const backend_settings *settings) {
    (void)driver;
    (void)index;
    (void)settings;
    return UNKNOWN_BYTES;
}

static berth_status open_device(void *driver, int index, const backend_settings *settings,
                                void **opened, device_capabilities *capabilities, bt_error *error) {
    (void)driver;
    (void)index;
    (void)error;
    *opened = settings->simulation;
    *capabilities = (device_capabilities){.max_buffer_bytes = memory_bytes / 2,
                                          .device_timestamps = true,
                                          .runs_formulas = true,
                                          .shares_dispatches = true};
    return BERTH_OK;
}

static void close_device(void *opened) {
    (void)opened;
}

/* A buffer needs only an address of its own, by which barriers are placed. */
static berth_status create_buffer(void *opened, int64_t bytes, void **buffer, bt_error *error) {
    (void)opened;
    (void)bytes;
    *buffer = malloc(1);
    return *buffer != NULL ? BERTH_OK : FAIL_MEMORY(error);
}

static void destroy_buffer(void *opened, void *buffer) {
    (void)opened;
    free(buffer);
}

static berth_status copy(void *opened, copy_direction direction, buffer_span span, void *host,
                         ticket number, bt_error *error) {
    (void)opened;
    (void)number;
    (void)error;
    if (direction == COPY_TO_HOST) {
        memset(host, 0, (size_t)span.bytes);
    }
    return BERTH_OK;
}

static berth_status choose_kernel(void *opened, const operation *op, int candidate,
                                  kernel_choice *choice, bt_error *error) {
    const paper_gpu *self = opened;
    return bt_gpu_choose_kernel(&self->limits, op, candidate, choice, error);
}

static berth_status create_segment(void *opened, const bound_operation *ops, size_t count,
                                   void **recorded, int64_t *dispatches, bt_error *error) {
    const paper_gpu *self = opened;
    gpu_schedule *made = test_memory(1, sizeof *made);
    *recorded = made;
    if (self->watch != NULL) {
        self->watch(self, ops, count);
    }
    TRY(bt_gpu_lower(&self->limits, ops, count, made, error));
    *dispatches = (int64_t)made->dispatches.count;
    return BERTH_OK;
}

static void destroy_segment(void *opened, void *recorded) {
    (void)opened;
    bt_gpu_free_schedule(recorded);
    free(recorded);
}

static berth_status submit(void *opened, void *recorded, int repeats, bool timed, ticket number,
                           bt_error *error) {
    (void)repeats;
    (void)timed;
    (void)number;
    paper_gpu *self = opened;
    const gpu_schedule *run = recorded;
    self->submitted.count = 0;
    for (size_t i = 0; i < run->dispatches.count; i++) {
        if (!LIST_PUSH(self->submitted, run->dispatches.items[i])) {
            return FAIL_MEMORY(error);
        }
    }
    return BERTH_OK;
}

static berth_status wait_for(void *opened, ticket number, double timeout, bool *done,
                             bt_error *error) {
    (void)opened;
    (void)number;
    (void)timeout;
    (void)error;
    *done = true;
    return BERTH_OK;
}

static berth_status read_timings(void *opened, void *recorded, double *seconds, bt_error *error) {
    (void)opened;
    (void)error;
    const gpu_schedule *run = recorded;
    memset(seconds, 0, run->op_count * sizeof *seconds);
    return BERTH_OK;
}

static const backend paper_backend = {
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

paper_gpu *paper_gpu_start(gpu_limits limits) {
    paper_gpu *self = test_memory(1, sizeof *self);
    self->limits = bt_gpu_limits(limits, BERTH_DEVICE_DISCRETE_GPU,
                                 &(test_switches){.limits.planned_flops = limits.planned_flops});
    berth_context_options options = berth_context_defaults();
    options.cache_folder = "off";
    options.deterministic = true; /* There are no times to tune by. */
    EXPECT_OK(NULL, berth_context_create(&options, &self->context));
    self->context->backends[VULKAN_BACKEND] =
        (backend_entry){"paper", &paper_backend, .numbered = true, .listed = true};
    self->context->backends[OPENCL_BACKEND].functions = NULL;
    self->context->settings.simulation = self;
    return self;
}

void paper_gpu_train(paper_gpu *self, const char *workload_name) {
    test_job job = job_start(&(test_machine){.context = self->context}, workload_name, 0);
    job_run(&job, PAPER_DEVICE, 1);
    job_stop(&job);
}

void paper_gpu_stop(paper_gpu *self) {
    berth_context_destroy(self->context);
    free(self->submitted.items);
    free(self);
}
