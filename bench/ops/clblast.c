/* Finds one of Berth's OpenCL devices again, and calls CLBlast on it. */
#include "ops/clblast.h"
#include "built_parts.h"

#include <stdlib.h>
#include <string.h>

static const char device_prefix[] = "opencl:";

bool clblast_suits(const char *device_id) {
    return strncmp(device_id, device_prefix, strlen(device_prefix)) == 0;
}

#if BERTH_WITH_OPENCL
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "system.h"

/* The values are those of CBLAS. */
enum { ROW_MAJOR = 101, AS_IT_IS = 111, TRANSPOSED = 112 };

enum { MAX_PLATFORMS = 16, MAX_PLATFORM_DEVICES = 64 };
enum { BUFFER_A, BUFFER_B, BUFFER_C, BUFFER_TEMPORARY, BUFFER_COUNT };

#define OPENCL_FUNCTIONS(X) \
    X(GetPlatformIDs) \
    X(GetDeviceIDs) \
    X(GetDeviceInfo) \
    X(CreateContext) \
    X(ReleaseContext) \
    X(CreateCommandQueue) \
    X(ReleaseCommandQueue) \
    X(CreateBuffer) \
    X(ReleaseMemObject) \
    X(EnqueueReadBuffer) \
    X(Finish)

#define OPENCL_POINTER(name) __typeof__(cl##name) *(name);

/* CLBlast's are as clblast_c.h declares them. */
typedef struct {
    OPENCL_FUNCTIONS(OPENCL_POINTER)
    int (*SGemmTempBufferSize)(int layout, int a_form, int b_form, size_t m, size_t n, size_t k,
                               size_t a_offset, size_t a_pitch, size_t b_offset, size_t b_pitch,
                               size_t c_offset, size_t c_pitch, cl_command_queue *queue,
                               size_t *bytes);
    int (*SgemmWithTempBuffer)(int layout, int a_form, int b_form, size_t m, size_t n, size_t k,
                               float alpha, cl_mem a, size_t a_offset, size_t a_pitch, cl_mem b,
                               size_t b_offset, size_t b_pitch, float beta, cl_mem c,
                               size_t c_offset, size_t c_pitch, cl_command_queue *queue,
                               cl_event *event, cl_mem temporary);
    int (*ClearCache)(void);
} peer_api;

typedef struct {
    int form;
    size_t pitch;
} factor_layout;

struct clblast_product {
    peer_api api;
    size_t m;
    size_t n;
    size_t k;
    factor_layout a;
    factor_layout b;
    cl_context context;
    cl_command_queue queue;
    cl_mem buffers[BUFFER_COUNT];
};

#define FIND_OPENCL(name) &&bt_os_find_function(loader, "cl" #name, &api->name)
#define FIND_CLBLAST(name) &&bt_os_find_function(library, "CLBlast" #name, &api->name)

static bool load(peer_api *api) {
    void *loader = bt_os_open_library((const char *[]){"libOpenCL.so.1", "OpenCL.dll", NULL});
    void *library = bt_os_open_library((const char *[]){"libclblast.so.1", "clblast.dll", NULL});
    return loader != NULL &&
           library != NULL OPENCL_FUNCTIONS(FIND_OPENCL) FIND_CLBLAST(SGemmTempBufferSize)
                          FIND_CLBLAST(SgemmWithTempBuffer) FIND_CLBLAST(ClearCache);
}

static outcome check_call(const char *task, int status) {
    return status == CL_SUCCESS ? EXIT_DONE
                                : FAILED("for CLBlast, %s failed with status %d", task, status);
}

/* Berth numbers the devices of every platform in turn. The name confirms that it is the same. */
static outcome find_device(const peer_api *api, const berth_device_info *wanted,
                           cl_device_id *found) {
    unsigned long index = strtoul(wanted->id + strlen(device_prefix), NULL, 10);
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    api->GetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count);
    char name[1024] = "";
    for (cl_uint p = 0; p < platform_count && p < MAX_PLATFORMS; p++) {
        cl_device_id devices[MAX_PLATFORM_DEVICES];
        cl_uint count = 0;
        api->GetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_PLATFORM_DEVICES, devices, &count);
        count = count < MAX_PLATFORM_DEVICES ? count : MAX_PLATFORM_DEVICES;
        if (index < count) {
            *found = devices[index];
            api->GetDeviceInfo(*found, CL_DEVICE_NAME, sizeof name, name, NULL);
            break;
        }
        index -= count;
    }
    return name[0] != '\0' && strstr(name, wanted->name) != NULL
               ? EXIT_DONE
               : FAILED("cannot find %s, %s, for CLBlast", wanted->id, wanted->name);
}

static outcome add_buffer(clblast_product *self, int index, size_t bytes, float *values) {
    cl_int status = CL_SUCCESS;
    cl_mem_flags flags = CL_MEM_READ_WRITE | (values != NULL ? CL_MEM_COPY_HOST_PTR : 0);
    self->buffers[index] = self->api.CreateBuffer(self->context, flags, bytes, values, &status);
    return check_call("making a buffer", status);
}

/* It is given its temporary memory once, as Berth is, so that no run pays for an allocation. */
static outcome add_buffers(clblast_product *self, const product *twin) {
    STEP(add_buffer(self, BUFFER_A, self->m * self->k * sizeof(float), twin->a));
    STEP(add_buffer(self, BUFFER_B, self->k * self->n * sizeof(float), twin->b));
    float *zeros = calloc(self->m * self->n, sizeof(float));
    outcome result = zeros != NULL
                         ? add_buffer(self, BUFFER_C, self->m * self->n * sizeof(float), zeros)
                         : FAILED("out of memory");
    free(zeros);
    STEP(result);
    size_t bytes = 0;
    STEP(check_call("sizing the temporary buffer",
                    self->api.SGemmTempBufferSize(
                        ROW_MAJOR, self->a.form, self->b.form, self->m, self->n, self->k, 0,
                        self->a.pitch, 0, self->b.pitch, 0, self->n, &self->queue, &bytes)));
    return bytes > 0 ? add_buffer(self, BUFFER_TEMPORARY, bytes, NULL) : EXIT_DONE;
}

static factor_layout lay_out(int64_t rows, int64_t columns, bool transposed) {
    return transposed ? (factor_layout){TRANSPOSED, (size_t)rows}
                      : (factor_layout){AS_IT_IS, (size_t)columns};
}

outcome clblast_open(clblast_product **result, const berth_device_info *device,
                     const product *twin) {
    *result = NULL;
    peer_api api;
    if (!clblast_suits(device->id) || !load(&api)) {
        return EXIT_DONE;
    }
    clblast_product *self = *result = malloc(sizeof *self);
    if (self == NULL) {
        return FAILED("out of memory");
    }
    product_shape shape = twin->shape;
    *self = (clblast_product){
        .api = api,
        .m = (size_t)shape.m,
        .n = (size_t)shape.n,
        .k = (size_t)shape.k,
        .a = lay_out(shape.m, shape.k, (shape.transpose & BERTH_TRANSPOSE_A) != 0),
        .b = lay_out(shape.k, shape.n, (shape.transpose & BERTH_TRANSPOSE_B) != 0),
    };
    cl_device_id handle = NULL;
    STEP(find_device(&self->api, device, &handle));
    cl_int status = CL_SUCCESS;
    self->context = self->api.CreateContext(NULL, 1, &handle, NULL, NULL, &status);
    STEP(check_call("making a context", status));
    self->queue = self->api.CreateCommandQueue(self->context, handle, 0, &status);
    STEP(check_call("making a queue", status));
    return add_buffers(self, twin);
}

outcome clblast_run(clblast_product *self, int64_t runs) {
    const cl_mem *buffers = self->buffers;
    for (int64_t run = 0; run < runs; run++) {
        STEP(check_call("sgemm", self->api.SgemmWithTempBuffer(
                                     ROW_MAJOR, self->a.form, self->b.form, self->m, self->n,
                                     self->k, 1, buffers[BUFFER_A], 0, self->a.pitch,
                                     buffers[BUFFER_B], 0, self->b.pitch, 0, buffers[BUFFER_C], 0,
                                     self->n, &self->queue, NULL, buffers[BUFFER_TEMPORARY])));
    }
    return check_call("waiting", self->api.Finish(self->queue));
}

outcome clblast_read(const clblast_product *self, float *values) {
    return check_call("reading the result",
                      self->api.EnqueueReadBuffer(self->queue, self->buffers[BUFFER_C], CL_TRUE, 0,
                                                  self->m * self->n * sizeof(float), values, 0,
                                                  NULL, NULL));
}

void clblast_close(clblast_product *self) {
    if (self != NULL && self->context != NULL) {
        for (int i = 0; i < BUFFER_COUNT; i++) {
            if (self->buffers[i] != NULL) {
                self->api.ReleaseMemObject(self->buffers[i]);
            }
        }
        if (self->queue != NULL) {
            self->api.ReleaseCommandQueue(self->queue);
        }
        self->api.ClearCache();
        self->api.ReleaseContext(self->context);
    }
    free(self);
}
#else
/* Without OpenCL no device suits it, so there is never a product to run. */
outcome clblast_open(clblast_product **result, const berth_device_info *device,
                     const product *twin) {
    (void)device;
    (void)twin;
    *result = NULL;
    return EXIT_DONE;
}

outcome clblast_run(clblast_product *self, int64_t runs) {
    (void)self;
    (void)runs;
    return FAILED("this build has no OpenCL");
}

outcome clblast_read(const clblast_product *self, float *values) {
    (void)self;
    (void)values;
    return FAILED("this build has no OpenCL");
}

void clblast_close(clblast_product *self) {
    (void)self;
}
#endif
