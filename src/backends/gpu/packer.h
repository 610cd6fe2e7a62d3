/* Puts a segment's dispatches and tasks into as few dispatches as it can. Tasks gather in an open
 * bundle, which other kernels overtake until one of them needs it to have run. */
#ifndef BERTH_BACKENDS_GPU_PACKER_H
#define BERTH_BACKENDS_GPU_PACKER_H

#include "backends/gpu/tasks/bundle.h"

typedef struct packer {
    const gpu_limits *limits;
    gpu_schedule *schedule;
    bt_error *error;
    size_t op_index; /* Of the op that is being lowered. */
    task_bundle open;
    double seconds;        /* Planned for the present submission so far. */
    size_t first_dispatch; /* Its first. */
} packer;

/* `epilogue` has a site of 0 if there is none. */
berth_status bt_pack_dispatch(packer *self, gpu_dispatch *dispatch, const bound_formula *epilogue);
berth_status bt_pack_task(packer *self, const gpu_task *task);
berth_status bt_pack_flush(packer *self);

/* Makes room for so much more work, by ending the present submission if need be. */
berth_status bt_pack_reserve(packer *self, double seconds);
berth_status bt_pack_end_submission(packer *self);

#endif
