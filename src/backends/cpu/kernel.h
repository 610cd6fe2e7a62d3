/* What a kernel on the host is, and the tables of them. */
#ifndef BERTH_BACKENDS_CPU_KERNEL_H
#define BERTH_BACKENDS_CPU_KERNEL_H

#include "backends/cpu/formulas/routine.h"
#include "backends/cpu/team.h"
#include "core/device/backend.h"

/* What the kernels of one device share. The reference has neither a team nor vector code. */
typedef struct {
    int threads;
    team *team;
    const struct vector_set *vectors;
    const test_switches *switches;
} processor;

/* A routine, and the tensors of the op that it is all or part of. */
typedef struct {
    routine *code;
    void *operands[STREAM_OF_ANCHOR];
    bool only_updates;
} cpu_formula;

/* One op with the addresses of its operands. An input that the op lacks is NULL. */
typedef struct cpu_task {
    const operation *op;
    void *inputs[MAX_INPUTS];
    void *outputs[MAX_OUTPUTS]; /* NULL too if its epilogue only updates variables. */
    void *scratch;
    const processor *cpu;
    const struct cpu_kernel *kernel;
    void *state;                /* The kernel's own, from `prepare`. */
    const cpu_formula *formula; /* The op itself, or what is fused with it; or NULL. */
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

    /* Whether it passes all of its result to bt_run_epilogue(), and whether it can do so without an
     * output. A reduction may instead take its input from the formula. */
    bool takes_epilogue;
    bool feeds_updates;
    bool takes_prologue;

    /* Whether a signal's handler may interrupt `run`. If it is NULL, none may. */
    bool (*takes_signals)(const cpu_task *task);
} cpu_kernel;

/* Plain loops that sum in double, for every op. */
extern const cpu_kernel bt_reference_kernels[OP_COUNT];

/* The kernel that the "cpu" device uses for an op. */
const cpu_kernel *bt_cpu_kernel(const processor *cpu, const operation *op);

/* Runs the task's formula for `count` elements from `first`. `values` has an anchor's results for
 * those, in the first output if there is one; or takes those that a reduction is to be given. */
void bt_run_formula(const cpu_task *task, float *values, int64_t first, int64_t count);

/* Passes a finished piece of a task's result through its epilogue, while it is in cache. */
static inline void bt_run_epilogue(const cpu_task *task, float *values, int64_t first,
                                   int64_t count) {
    if (task->formula != NULL) {
        bt_run_formula(task, values, first, count);
    }
}

/* What the formula adds to the cost of an element, in elements that are streamed. */
static inline int64_t formula_cost(const cpu_task *task) {
    return task->formula == NULL ? 0 : task->formula->code->element_cost;
}

/* Whether the result is only the gradient of an update, and so has no memory. */
static inline bool feeds_update(const cpu_task *task) {
    return task->formula != NULL && task->formula->only_updates;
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
