/* Runs an op in slices if a tensor of its is larger than one binding, or if it would take longer
 * than one submission may. */
#ifndef BERTH_BACKENDS_GPU_SLICES_SLICES_H
#define BERTH_BACKENDS_GPU_SLICES_SLICES_H

#include "backends/gpu/lowering.h"

/* Whether an op that is not fused needs slices, and has an axis to cut. */
bool bt_gpu_needs_slices(const gpu_limits *limits, const operation *op);

/* In place of the op's own rule. It applies no epilogue. */
berth_status bt_gpu_lower_slices(lowering *whole);

#endif
