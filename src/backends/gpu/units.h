/* The size of a GPU whose driver does not tell it. */
#ifndef BERTH_BACKENDS_GPU_UNITS_H
#define BERTH_BACKENDS_GPU_UNITS_H

#include "core/device/backend.h"

/* Its compute units, by its model if that is known, and otherwise those of a mid-range one of its
 * kind. */
int64_t bt_gpu_guess_units(berth_device_kind kind, uint32_t vendor, uint32_t model,
                           const char *name);

#endif
