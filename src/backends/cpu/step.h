/* One op of a segment on the host, with its kernel and its formula. */
#ifndef BERTH_BACKENDS_CPU_STEP_H
#define BERTH_BACKENDS_CPU_STEP_H

#include "backends/cpu/kernel.h"

/* It must not move once it is prepared. */
typedef struct {
    cpu_task task;
    cpu_formula formula;
    bool holds_signals;
    double flops;
    double seconds;
} host_step;

/* Fills in a zeroed step, which needs releasing whether or not this succeeds. The op may be bound
 * to no memory, and the step then only answers for the `choice`. */
berth_status bt_host_step_prepare(host_step *self, const processor *cpu,
                                  const bound_operation *bound, kernel_choice *choice,
                                  bt_error *error);
void bt_host_step_release(const host_step *self);

static inline berth_status bt_host_step_run(const host_step *self, bt_error *error) {
    if (self->task.kernel->compute == NULL) {
        return self->task.kernel->run(&self->task, error);
    }
    self->task.kernel->compute(&self->task);
    return BERTH_OK;
}

#endif
