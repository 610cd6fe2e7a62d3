/* Opens and closes an OpenCL device, makes its buffers, and gathers the backend's vtable. */
#include <stdio.h>
#include <stdlib.h>

#include "backends/opencl/internal.h"

/* Of cl_amd_device_attribute_query, in KiB. No other maker's driver tells. */
enum { DEVICE_GLOBAL_FREE_MEMORY_AMD = 0x4039 };

static int64_t free_bytes(void *driver, int index, const backend_settings *settings) {
    (void)settings;
    const opencl_driver *owner = driver;
    const opencl_adapter *adapter = &owner->adapters.items[index];
    if (adapter->kind != BERTH_DEVICE_DISCRETE_GPU) {
        return bt_host_free_bytes("");
    }
    size_t kibibytes[4] = {0};
    cl_int result = owner->cl.GetDeviceInfo(adapter->handle, DEVICE_GLOBAL_FREE_MEMORY_AMD,
                                            sizeof kibibytes, kibibytes, NULL);
    return result == CL_SUCCESS && kibibytes[0] > 0 ? (int64_t)kibibytes[0] * 1024 : UNKNOWN_BYTES;
}

static berth_status open_device(void *driver, int index, const backend_settings *settings,
                                void **device, device_capabilities *capabilities, bt_error *error) {
    const opencl_driver *owner = driver;
    const opencl_adapter *adapter = &owner->adapters.items[index];
    opencl_device *self = calloc(1, sizeof *self);
    *device = self;
    if (self == NULL) {
        return FAIL_MEMORY(error);
    }
    self->cl = &owner->cl;
    self->handle = adapter->handle;
    self->is_software = adapter->kind == BERTH_DEVICE_SOFTWARE;
    self->compiler = adapter->compiler;
    self->gpu =
        (gpu_device){.settings = settings,
                     .limits = bt_gpu_limits(adapter->limits, adapter->kind, &settings->switches),
                     .compile = bt_opencl_compile};
    snprintf(self->gpu.id, sizeof self->gpu.id, "opencl:%d", index);
    *capabilities =
        (device_capabilities){.max_buffer_bytes = adapter->limits.max_binding_bytes,
                              .device_timestamps = !works_around(&self->gpu, NO_TIMESTAMPS),
                              .runs_formulas = true,
                              .shares_dispatches = true};
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)adapter->platform, 0};
    CL_CREATE(self->context, CreateContext, properties, 1, &self->handle, NULL, NULL);
    CL_CREATE(self->queue, CreateCommandQueue, self->context, self->handle,
              CL_QUEUE_PROFILING_ENABLE);
    return BERTH_OK;
}

static void close_device(void *device) {
    opencl_device *self = device;
    if (self->queue != NULL) {
        self->cl->Finish(self->queue);
        for (size_t i = 0; i < MAX_TICKETS_IN_FLIGHT; i++) {
            bt_opencl_drop_event(self, &self->events[i]);
        }
        self->cl->ReleaseCommandQueue(self->queue);
    }
    bt_opencl_release_programs(self);
    if (self->context != NULL) {
        self->cl->ReleaseContext(self->context);
    }
    free(self);
}

/* Drivers differ on which of the two commands makes them allocate, and on where they say so. */
static berth_status force_allocation(const opencl_device *self, cl_mem buffer, bt_error *error) {
    const opencl_api *cl = self->cl;
    CL_TRY(Finish, self->queue); /* So that a fault of earlier work is not taken for this one's. */
    const cl_uint zero = 0;
    cl_int result = cl->EnqueueMigrateMemObjects(
        self->queue, 1, &buffer, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, NULL, NULL);
    if (result == CL_SUCCESS) {
        result = cl->EnqueueFillBuffer(self->queue, buffer, &zero, sizeof zero, 0, sizeof zero, 0,
                                       NULL, NULL);
    }
    result = result == CL_SUCCESS ? cl->Finish(self->queue) : result;
    result = result == CL_OUT_OF_RESOURCES ? CL_MEM_OBJECT_ALLOCATION_FAILURE : result;
    return bt_opencl_check(result, "the first use of a buffer", error);
}

static berth_status create_buffer(void *device, int64_t bytes, void **buffer, bt_error *error) {
    const opencl_device *self = device;
    CL_CREATE(*buffer, CreateBuffer, self->context, CL_MEM_READ_WRITE, (size_t)bytes, NULL);
    return works_around(&self->gpu, EAGER_BUFFERS) ? force_allocation(self, *buffer, error)
                                                   : BERTH_OK;
}

static void destroy_buffer(void *device, void *buffer) {
    ((const opencl_device *)device)->cl->ReleaseMemObject(buffer);
}

const backend bt_opencl_backend = {
    .load = bt_opencl_load,
    .unload = bt_opencl_unload,
    .free_bytes = free_bytes,
    .open = open_device,
    .close = close_device,
    .create_buffer = create_buffer,
    .destroy_buffer = destroy_buffer,
    .copy = bt_opencl_copy,
    .choose_kernel = bt_gpu_device_choose_kernel,
    .create_segment = bt_opencl_create_segment,
    .destroy_segment = bt_opencl_destroy_segment,
    .submit = bt_opencl_submit,
    .wait = bt_opencl_wait,
    .read_timings = bt_opencl_read_timings,
};
