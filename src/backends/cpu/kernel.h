/* What a kernel on the host is, and the tables of them. */
#ifndef BERTH_BACKENDS_CPU_KERNEL_H
#define BERTH_BACKENDS_CPU_KERNEL_H

#include "backends/cpu/team.h"
#include "core/device/backend.h"

/* What the kernels of one device share. The reference has neither a team nor vector code. */
typedef struct {
    int threads;
    team *team;
    const struct vector_set *vectors;
    const test_switches *switches;
} processor;

/* One op with the addresses of its operands. An input that the op lacks is NULL. */
typedef struct cpu_task {
    const operation *op;
    void *inputs[MAX_INPUTS];
    void *outputs[MAX_OUTPUTS]; /* NULL too if the last of its followers is an update. */
    void *scratch;
    const processor *cpu;
    const struct cpu_kernel *kernel;
    void *state; /* The kernel's own, from `prepare`. */

    /* The ops that are fused after it, which each piece of its result goes through. */
    const struct cpu_task *followers;
    int follower_count;
    int fed_input; /* In a follower: the input that such a piece is. */
} cpu_task;

/* A kernel has either `compute`, or `run` if it can fail. The rest may be left out. */
typedef struct cpu_kernel {
    const char *name;
    void (*compute)(const cpu_task *task);
    berth_status (*run)(const cpu_task *task, bt_error *error);
    int64_t (*scratch_bytes)(const cpu_task *task);
    double (*saving)(const operation *op); /* As in kernel_choice. */

    /* For calls into a library. It sets `task->state` and the size of the scratch memory, and may
     * refine the name. It is called without addresses to plan a step, and with them to record. */
    berth_status (*prepare)(cpu_task *task, kernel_choice *choice, bt_error *error);
    void (*release)(void *state);

    /* Whether it passes all of its result to bt_follow(). One that also `feeds_updates` can do so
     * without an output. */
    bool leads;
    bool feeds_updates;

    /* Does the op in place on `count` elements, which stand from `first` in the tensor. */
    void (*follow)(const cpu_task *task, float *values, int64_t first, int64_t count);
    /* Whether a signal's handler may interrupt `run`. If it is NULL, none may. */
    bool (*takes_signals)(const cpu_task *task);
} cpu_kernel;

/* Plain loops that sum in double, for every op. */
extern const cpu_kernel bt_reference_kernels[OP_COUNT];

/* The kernel that the "cpu" device uses for an op. */
const cpu_kernel *bt_cpu_kernel(const processor *cpu, const operation *op);

/* Passes a finished piece of a task's result through its followers, while it is in cache. */
static inline void bt_follow(const cpu_task *task, float *values, int64_t first, int64_t count) {
    for (int i = 0; i < task->follower_count; i++) {
        task->followers[i].kernel->follow(&task->followers[i], values, first, count);
    }
}

/* Whether the result is only the gradient of an update, and so has no memory. */
static inline bool feeds_update(const cpu_task *task) {
    return task->follower_count > 0 &&
           task->followers[task->follower_count - 1].op->output_count == 0;
}

/* A float as an int32, rounded toward zero and held in range; NaN gives 0. */
static inline int32_t saturate_to_int32(float value) {
    const float largest = 2147483520.0F; /* The last float below 2^31. */
    if (value != value) {
        return 0;
    }
    return value < -largest ? (int32_t)-largest : (int32_t)(value > largest ? largest : value);
}

/* The place in the whole batch of a random op's first element. */
static inline int64_t first_drawn(const cpu_task *task, draw_place place) {
    const int32_t *samples_before = task->inputs[task->op->input_count - 1];
    return place.first + place.per_sample * samples_before[0];
}

#endif
