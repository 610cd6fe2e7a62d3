/* Switches with which tests reach paths that the machine's own devices never take. Zero leaves
 * everything as the device has it. They are not part of the public API. */
#ifndef BERTH_CORE_DEVICE_SWITCHES_H
#define BERTH_CORE_DEVICE_SWITCHES_H

#include <stdbool.h>
#include <stdint.h>

/* What a device is taken to be capable of. */
typedef struct {
    int64_t max_buffer_bytes;
    int64_t max_binding_bytes;
    int64_t max_groups;
    int64_t max_threads;
    int64_t max_shared_bytes;
    int64_t compute_units;
    int64_t staging_bytes;
    double planned_flops;
    uint32_t workarounds; /* Of backends/gpu/quirks.h, besides those that the driver needs. */
} limit_overrides;

/* Which kernels the CPU uses for products and convolutions, wherever they apply. */
typedef enum {
    CPU_METHOD_BEST,
    CPU_METHOD_LIBRARY,
    CPU_METHOD_PATCHES,
    CPU_METHOD_TAPS,
    CPU_METHOD_WINOGRAD,
    CPU_METHOD_COUNT
} cpu_method;

/* The same on a GPU. */
typedef enum {
    GPU_FAMILY_BEST,
    GPU_FAMILY_TILED,
    GPU_FAMILY_WINOGRAD,
    GPU_FAMILY_DIRECT,
    GPU_FAMILY_COUNT
} gpu_family;

/* Which kernels a backend takes, in place of those that it would prefer. */
typedef struct {
    int tile; /* The one matrix tile to use, counted from 1. */
    gpu_family family;
    cpu_method method;
    const struct vector_set *vectors; /* In place of the CPU's best. */
    bool shares_all;                  /* Whether even the smallest product gets every thread. */
    bool as_gpu; /* Whether a CPU's OpenCL driver gets the kernels that a GPU would. */
} kernel_overrides;

/* The optimizations that every program does without. */
typedef struct {
    bool separate_buffers; /* A buffer for each tensor, so that checkers see an overrun. */
    bool unrewritten;      /* Whether a graph is compiled as it was built. */
    bool unfused;          /* Whether each op runs by itself. */
} compiler_overrides;

typedef struct {
    limit_overrides limits;
    kernel_overrides kernels;
    compiler_overrides compiler;
} test_switches;

#endif
