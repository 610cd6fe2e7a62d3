/* What is known to go wrong in particular drivers, and the workarounds for it. */
#ifndef BERTH_BACKENDS_GPU_QUIRKS_H
#define BERTH_BACKENDS_GPU_QUIRKS_H

#include "core/device/backend.h"

/* Bits of a set. The self-test turns on the first few, and those of the tiles, as it finds need. */
enum {
    /* These change which kernels run. */
    NO_SUBGROUPS = 1 << 0,
    NO_SHARED_DISPATCHES = 1 << 1,
    NO_WINOGRAD = 1 << 2,
    NO_DIRECT_KERNELS = 1 << 3,
    SMALL_GROUPS = 1 << 4, /* Of MIN_GROUP_THREADS at most. */
    /* These change how a backend uses its API. */
    NO_TIMESTAMPS = 1 << 5,
    COMPILES_LATE = 1 << 6,      /* Treat the first launch of a kernel as compiling. */
    COMMAND_RING = 1 << 7,       /* Vulkan: never submit a command buffer that is pending. */
    HOST_HEAP = 1 << 8,          /* Vulkan: use the host's heap once the device's own is full. */
    BAKED_CONSTANTS = 1 << 9,    /* Vulkan: write a variant's constants into its SPIR-V. */
    VARYING_SUBGROUPS = 1 << 10, /* Vulkan: let the compiler choose the width. */
    EAGER_BUFFERS = 1 << 11,     /* OpenCL: use a buffer as soon as it is made. */
    COUNTS_EUS = 1 << 12,        /* OpenCL: divide the count of compute units. */
    NEVER_USE = 1 << 13,
    ONE_COMPILER = 1 << 14, /* Compile one kernel at a time. */
    FIRST_TILE_BIT = 16
};

static inline uint32_t no_tile(int number) {
    return (uint32_t)1 << (FIRST_TILE_BIT + number);
}

/* PCI's numbers. */
enum { VENDOR_AMD = 0x1002, VENDOR_APPLE = 0x106B, VENDOR_NVIDIA = 0x10DE, VENDOR_INTEL = 0x8086 };

typedef struct {
    size_t api; /* VULKAN_BACKEND or OPENCL_BACKEND. */
    berth_device_kind kind;
    uint32_t vendor;
    const char *name;    /* Vulkan's driverName, or OpenCL's platform. */
    const char *version; /* Text that begins with its number, such as "1.2.11"; or any other. */
} gpu_driver;

typedef struct {
    uint32_t workarounds;
    char reasons[512]; /* For the user: what is done, and why, for each quirk. */
} quirk_set;

quirk_set bt_gpu_find_quirks(const gpu_driver *driver);

#endif
