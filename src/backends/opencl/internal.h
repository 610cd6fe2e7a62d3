/* The OpenCL backend's state, and the functions that its files give to the vtable. */
#ifndef BERTH_BACKENDS_OPENCL_INTERNAL_H
#define BERTH_BACKENDS_OPENCL_INTERNAL_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "backends/gpu/device.h"

/* Every function that Berth calls, all of them in OpenCL 1.2. */
#define OPENCL_FUNCTIONS(X) \
    X(GetPlatformIDs) \
    X(GetPlatformInfo) \
    X(GetDeviceIDs) \
    X(GetDeviceInfo) \
    X(CreateContext) \
    X(ReleaseContext) \
    X(CreateCommandQueue) \
    X(ReleaseCommandQueue) \
    X(CreateBuffer) \
    X(ReleaseMemObject) \
    X(CreateProgramWithSource) \
    X(CreateProgramWithBinary) \
    X(BuildProgram) \
    X(GetProgramInfo) \
    X(GetProgramBuildInfo) \
    X(ReleaseProgram) \
    X(CreateKernel) \
    X(GetKernelWorkGroupInfo) \
    X(SetKernelArg) \
    X(ReleaseKernel) \
    X(EnqueueNDRangeKernel) \
    X(EnqueueReadBuffer) \
    X(EnqueueWriteBuffer) \
    X(EnqueueFillBuffer) \
    X(EnqueueMigrateMemObjects) \
    X(EnqueueMarkerWithWaitList) \
    X(Flush) \
    X(Finish) \
    X(WaitForEvents) \
    X(GetEventInfo) \
    X(GetEventProfilingInfo) \
    X(ReleaseEvent)

#define OPENCL_POINTER(name) __typeof__(cl##name) *(name);

typedef struct {
    OPENCL_FUNCTIONS(OPENCL_POINTER)
} opencl_api;

/* What is known of a device before it is opened. */
typedef struct {
    cl_platform_id platform;
    cl_device_id handle;
    gpu_limits limits;
    berth_device_kind kind;
    uint64_t compiler; /* Tells the device and its driver from any other. */
} opencl_adapter;

typedef struct {
    opencl_api cl;
    const test_switches *switches;
    LIST(opencl_adapter) adapters;
} opencl_driver;

typedef struct {
    gpu_device gpu;
    const opencl_api *cl;
    cl_device_id handle;
    cl_context context;
    cl_command_queue queue;
    bool is_software;
    uint64_t compiler;
    cl_event events[MAX_TICKETS_IN_FLIGHT]; /* The end of each ticket in flight. */
    ticket retired;
} opencl_device;

static inline cl_event *ticket_event(opencl_device *self, ticket number) {
    return &self->events[number % MAX_TICKETS_IN_FLIGHT];
}

/* result.c */
berth_status bt_opencl_check(cl_int result, const char *call, bt_error *error);

/* Calls cl<name> through `self->cl`, and returns from the caller if it fails. */
#define CL_TRY(name, ...) TRY(bt_opencl_check(self->cl->name(__VA_ARGS__), "cl" #name, error))

/* The same for a function that returns an object and takes the address of its result last. */
#define CL_CREATE(object, name, ...) \
    do { \
        cl_int created = CL_SUCCESS; \
        (object) = self->cl->name(__VA_ARGS__, &created); \
        TRY(bt_opencl_check(created, "cl" #name, error)); \
    } while (0)

/* identity.c */
card_identity bt_opencl_identify(const opencl_api *cl, cl_device_id handle);
uint64_t bt_opencl_compiler_identity(const opencl_api *cl, const opencl_adapter *adapter);

/* manifests.c: reports each driver that the loader is told of, and that does not load. */
berth_status bt_opencl_report_broken_drivers(device_enumeration *enumeration, size_t platform_count,
                                             bool *found);

/* platform.c */
berth_status bt_opencl_load(const backend_settings *settings, device_enumeration *enumeration,
                            void **driver, bt_error *error);
void bt_opencl_unload(void *driver);

/* program.c */
berth_status bt_opencl_compile(const gpu_device *device, gpu_program *program, bt_error *error);
void bt_opencl_release_programs(opencl_device *self);

/* A hash of all the kernels, after `seed`. */
uint64_t bt_opencl_hash_kernels(uint64_t seed);

/* queue.c */
berth_status bt_opencl_copy(void *device, copy_direction direction, buffer_span span, void *host,
                            ticket number, bt_error *error);
berth_status bt_opencl_wait(void *device, ticket number, double timeout, bool *done,
                            bt_error *error);

/* Releases an event unless it is NULL, and leaves NULL in its place. */
void bt_opencl_drop_event(const opencl_device *self, cl_event *event);

/* segment.c */
berth_status bt_opencl_create_segment(void *device, const bound_operation *ops, size_t count,
                                      void **segment, int64_t *dispatches, bt_error *error);
void bt_opencl_destroy_segment(void *device, void *segment);
berth_status bt_opencl_submit(void *device, void *segment, int repeats, bool timed, ticket number,
                              bt_error *error);
berth_status bt_opencl_read_timings(void *device, void *segment, double *seconds, bt_error *error);

#endif
