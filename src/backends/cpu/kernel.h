/* What a kernel on the host is, and the tables of them. */
#ifndef BERTH_BACKENDS_CPU_KERNEL_H
#define BERTH_BACKENDS_CPU_KERNEL_H

#include "core/operation.h"

/* One op with the addresses of its operands. An input that the op lacks is NULL. */
typedef struct {
    const operation *op;
    void *inputs[MAX_INPUTS];
    void *outputs[MAX_OUTPUTS];
    void *scratch;
    int threads;
    void *state; /* The kernel's own, from `prepare`. */
} cpu_task;

/* A kernel has either `compute`, or the three functions that calls into a library need. */
typedef struct {
    const char *name;
    void (*compute)(const cpu_task *task);
    int64_t (*scratch_bytes)(const operation *op); /* For `compute`; may be NULL. */

    /* Sets `task->state` and the size of the scratch memory, and may refine the name. It is
     * called without addresses to plan a step, and again with them to record one. */
    berth_status (*prepare)(cpu_task *task, short_text *name, int64_t *scratch_bytes,
                            bt_error *error);
    berth_status (*run)(const cpu_task *task, bt_error *error);
    void (*release)(void *state);
} cpu_kernel;

/* Plain loops that sum in double, for every op. */
extern const cpu_kernel bt_reference_kernels[OP_COUNT];

/* The kernel that the "cpu" device uses for an op. */
const cpu_kernel *bt_cpu_kernel(op_kind kind);

/* A float as an int32, rounded toward zero and held in range; NaN gives 0. */
static inline int32_t saturate_to_int32(float value) {
    const float largest = 2147483520.0F; /* The last float below 2^31. */
    if (value != value) {
        return 0;
    }
    return value < -largest ? (int32_t)-largest : (int32_t)(value > largest ? largest : value);
}

#endif
