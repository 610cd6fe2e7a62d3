/* An OpenCL driver for the real loader. It lists GPUs that each say which card they are in another
 * way, and can run nothing. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>
#include <string.h>

#include "base/memory.h"

#define EXPORTED __attribute__((visibility("default")))

/* The queries of vendors, for which not all headers have names. */
enum { TOPOLOGY_AMD = 0x4037, BUS_NV = 0x4008, SLOT_NV = 0x4009, DOMAIN_NV = 0x400A };

typedef struct {
    cl_uint name;
    const void *value;
    size_t bytes;
} answer;

#define TEXT(name, text) \
    { name, text, sizeof(text) }
#define VALUE(name, type, ...) \
    { name, &(type){__VA_ARGS__}, sizeof(type) }
#define EXTENSIONS(text) TEXT(CL_DEVICE_EXTENSIONS, text)

static const answer defaults[] = {
    TEXT(CL_DEVICE_NAME, "Mock"),
    TEXT(CL_DEVICE_VERSION, "OpenCL 1.2"),
    EXTENSIONS(""),
    VALUE(CL_DEVICE_TYPE, cl_device_type, CL_DEVICE_TYPE_GPU),
    VALUE(CL_DEVICE_VENDOR_ID, cl_uint, 1),
    VALUE(CL_DEVICE_COMPILER_AVAILABLE, cl_bool, CL_TRUE),
    VALUE(CL_DEVICE_MAX_WORK_GROUP_SIZE, size_t, 256),
    VALUE(CL_DEVICE_MAX_WORK_ITEM_SIZES, size_t, 256),
    VALUE(CL_DEVICE_LOCAL_MEM_SIZE, cl_ulong, 32768),
    {CL_DEVICE_UUID_KHR, "0123456789abcdef", CL_UUID_SIZE_KHR},
    {CL_DEVICE_LUID_KHR, "01234567", CL_LUID_SIZE_KHR},
};

static cl_icd_dispatch functions;

/* The loader takes every handle to begin with the driver's functions. */
typedef struct {
    const cl_icd_dispatch *functions;
    answer answers[4];
} object;

static object platform = {&functions,
                          {TEXT(CL_PLATFORM_NAME, "Mock"), TEXT(CL_PLATFORM_VERSION, "OpenCL 1.2"),
                           TEXT(CL_PLATFORM_EXTENSIONS, "cl_khr_icd"),
                           TEXT(CL_PLATFORM_ICD_SUFFIX_KHR, "mock")}};

#define GPU(...) \
    { \
        &functions, { \
            __VA_ARGS__ \
        } \
    }

static object gpus[] = {
    GPU(EXTENSIONS("cl_khr_device_uuid")),
    /* A type, 17 unused bytes, and the bus, device and function. */
    GPU(EXTENSIONS("cl_amd_device_attribute_query"),
        {TOPOLOGY_AMD, (cl_uchar[24]){1, [21] = 0xC3, 2, 1}, 24}),
    GPU(EXTENSIONS("cl_khr_device_uuid cl_khr_pci_bus_info"),
        VALUE(CL_DEVICE_PCI_BUS_INFO_KHR, cl_device_pci_bus_info_khr, 0, 0xC3, 2, 1)),
    GPU(EXTENSIONS("cl_nv_device_attribute_query"), VALUE(DOMAIN_NV, cl_uint, 1),
        VALUE(BUS_NV, cl_uint, 0x65), VALUE(SLOT_NV, cl_uint, 4 << 3 | 2)),
    GPU(EXTENSIONS("cl_khr_device_uuid"),
        {CL_DEVICE_UUID_KHR, "of another card.", CL_UUID_SIZE_KHR},
        VALUE(CL_DEVICE_LUID_VALID_KHR, cl_bool, CL_TRUE)),
    GPU(VALUE(CL_DEVICE_TYPE, cl_device_type, CL_DEVICE_TYPE_ACCELERATOR)),
    GPU(TEXT(CL_DEVICE_VERSION, "OpenCL 1.1"), VALUE(CL_DEVICE_VENDOR_ID, cl_uint, 2)),
};

static const answer *look_up(const answer *answers, size_t count, cl_uint name) {
    for (size_t i = 0; i < count; i++) {
        if (answers[i].name == name) {
            return &answers[i];
        }
    }
    return NULL;
}

static cl_int get_info(const object *self, cl_uint name, size_t room, void *value, size_t *bytes) {
    const answer *found = look_up(self->answers, COUNT_OF(self->answers), name);
    found = found != NULL ? found : look_up(defaults, COUNT_OF(defaults), name);
    if (found == NULL || (value != NULL && room < found->bytes)) {
        return CL_INVALID_VALUE;
    }
    if (value != NULL) {
        memcpy(value, found->value, found->bytes);
    }
    if (bytes != NULL) {
        *bytes = found->bytes;
    }
    return CL_SUCCESS;
}

static cl_int get_platform_info(cl_platform_id self, cl_uint name, size_t room, void *value,
                                size_t *bytes) {
    return get_info((const object *)self, name, room, value, bytes);
}

static cl_int get_device_info(cl_device_id self, cl_uint name, size_t room, void *value,
                              size_t *bytes) {
    return get_info((const object *)self, name, room, value, bytes);
}

static cl_int get_devices(cl_platform_id self, cl_device_type type, cl_uint room,
                          cl_device_id *handles, cl_uint *count) {
    (void)self;
    (void)type;
    for (size_t i = 0; i < room && i < COUNT_OF(gpus); i++) {
        handles[i] = (cl_device_id)&gpus[i];
    }
    if (count != NULL) {
        *count = COUNT_OF(gpus);
    }
    return CL_SUCCESS;
}

static cl_int get_platforms(cl_uint room, cl_platform_id *handles, cl_uint *count) {
    if (room > 0) {
        handles[0] = (cl_platform_id)&platform;
    }
    if (count != NULL) {
        *count = 1;
    }
    return CL_SUCCESS;
}

static cl_icd_dispatch functions = {.clGetPlatformIDs = get_platforms,
                                    .clGetPlatformInfo = get_platform_info,
                                    .clGetDeviceIDs = get_devices,
                                    .clGetDeviceInfo = get_device_info};

EXPORTED void *clGetExtensionFunctionAddress(const char *name) {
    void *address = NULL;
    if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0) {
        memcpy(&address, &functions.clGetPlatformIDs, sizeof address);
    } else if (strcmp(name, "clGetPlatformInfo") == 0) {
        memcpy(&address, &functions.clGetPlatformInfo, sizeof address);
    }
    return address;
}
