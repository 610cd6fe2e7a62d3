/* Lists the sets of kernels. */
#include "conformance/kernel_sets.h"

#include <stdio.h>
#include <string.h>

#include "backends/gpu/products/tiling.h"
#include "support/paper_gpu.h"

static const kernel_set methods[] = {
    {"Winograd's method", {.kernels.family = GPU_FAMILY_WINOGRAD}},
    {"direct convolutions", {.kernels.family = GPU_FAMILY_DIRECT}},
};

int kernel_set_count(void) {
    return (int)COUNT_OF(methods) + bt_gpu_tile_count();
}

/* Every device is given the units of the GPU on paper, and so splits its products as that does. The
 * last tile is for CPUs. */
kernel_set kernel_set_at(int index) {
    int tile = index - (int)COUNT_OF(methods) + 1;
    kernel_set set = {.switches = {.kernels.tile = tile, .kernels.family = GPU_FAMILY_TILED}};
    snprintf(set.name, sizeof set.name, "matrix tile %d", tile);
    if (tile < 1) {
        set = methods[index];
    }
    set.switches.limits.compute_units = discrete_gpu_limits.compute_units;
    set.switches.kernels.as_gpu = tile < bt_gpu_tile_count();
    set.switches.compiler.separate_buffers = true;
    return set;
}

bool kernel_set_holds(const kernel_set *self, const char *kernel_name) {
    if (self->switches.kernels.family == GPU_FAMILY_WINOGRAD) {
        return strstr(kernel_name, "Winograd") != NULL;
    }
    if (self->switches.kernels.family == GPU_FAMILY_DIRECT) {
        return strstr(kernel_name, "gemm") == NULL;
    }
    return strstr(kernel_name, bt_gpu_tile_name(self->switches.kernels.tile - 1).text) != NULL;
}
