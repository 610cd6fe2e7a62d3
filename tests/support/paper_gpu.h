/* A GPU on paper: it plans with made-up limits and records its dispatches, but has no memory and
 * runs nothing. All that is read from it is zeros. */
#ifndef BERTH_TESTS_SUPPORT_PAPER_GPU_H
#define BERTH_TESTS_SUPPORT_PAPER_GPU_H

#include "backends/gpu/dispatch.h"
#include "berth/context.h"

#define PAPER_DEVICE "paper:0"

/* What a mid-range Radeon reports through Vulkan. */
extern const gpu_limits discrete_gpu_limits;

typedef struct paper_gpu paper_gpu;

struct paper_gpu {
    berth_context *context;
    gpu_limits limits;
    /* What the latest segment that was submitted lowered to, so after a fit its step. The spans'
     * buffers only tell each other apart. */
    LIST(gpu_dispatch) submitted;
    /* If set, it sees each segment that is compiled. The ops last only for the call. */
    void (*watch)(const paper_gpu *self, const bound_operation *ops, size_t count);
    void *watcher;
};

/* Makes a context whose only GPU is PAPER_DEVICE. */
paper_gpu *paper_gpu_start(gpu_limits limits);

/* Fits a built-in model for one step of its own batch size. */
void paper_gpu_train(paper_gpu *self, const char *workload_name);

void paper_gpu_stop(paper_gpu *self);

#endif
