/* The backends that are built in. This is the core's only way to reach them. */
#include "built_parts.h"
#include "core/device/backend.h"

extern const backend bt_cpu_backend;
extern const backend bt_reference_backend;
extern const self_test bt_gpu_self_test;

#if BERTH_WITH_VULKAN
extern const backend bt_vulkan_backend;
#define VULKAN_FUNCTIONS (&bt_vulkan_backend)
#else
#define VULKAN_FUNCTIONS NULL
#endif

#if BERTH_WITH_OPENCL
extern const backend bt_opencl_backend;
#define OPENCL_FUNCTIONS (&bt_opencl_backend)
#else
#define OPENCL_FUNCTIONS NULL
#endif

const backend_entry bt_backends[BACKEND_COUNT] = {
    [CPU_BACKEND] = {"cpu", &bt_cpu_backend, .listed = true},
    [VULKAN_BACKEND] = {"vulkan", VULKAN_FUNCTIONS, "BERTH_VULKAN", .numbered = true,
                        .listed = true, &bt_gpu_self_test},
    [OPENCL_BACKEND] = {"opencl", OPENCL_FUNCTIONS, "BERTH_OPENCL", .numbered = true,
                        .listed = true, &bt_gpu_self_test},
    [REFERENCE_BACKEND] = {"reference", &bt_reference_backend, .listed = false},
};
