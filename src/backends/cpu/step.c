/* Finds the kernels for an op, and gives each its operands. */
#include "backends/cpu/step.h"

#include "backends/cpu/thread_mode.h"

static void *address(buffer_span span) {
    return span.buffer == NULL ? NULL : (char *)span.buffer + span.offset;
}

static cpu_task task_for(const processor *cpu, const bound_operation *bound,
                         const fused_part *part) {
    const operation *op = part->op;
    cpu_task task = {op, .cpu = cpu, .fed_input = part->fed_input};
    task.kernel = cpu->team == NULL ? &bt_reference_kernels[op->kind] : bt_cpu_kernel(cpu, op);
    for (int i = 0; i < op->input_count; i++) {
        int input = bt_part_input(part, i);
        task.inputs[i] = input == FED_VALUE ? NULL : address(bound->inputs[input]);
    }
    return task;
}

static bool add_followers(host_step *self, const bound_operation *bound) {
    const fused_attributes *fused = &bound->op->attributes.fused;
    cpu_task *task = &self->task;
    bool can_run = task->kernel->leads;
    task->followers = self->followers;
    for (int i = 1; i < fused->count; i++) {
        cpu_task *added = &self->followers[task->follower_count++];
        *added = task_for(task->cpu, bound, &fused->parts[i]);
        can_run &= added->kernel->follow != NULL;
    }
    /* Only a gradient of weights is made in an order that suits an update. */
    bool is_weight_gradient = task->op->kind == OP_MATMUL || task->op->kind == OP_CONV_KERNEL_GRAD;
    return can_run && (!feeds_update(task) || (task->kernel->feeds_updates && is_weight_gradient));
}

berth_status bt_host_step_prepare(host_step *self, const processor *cpu,
                                  const bound_operation *bound, kernel_choice *choice,
                                  bt_error *error) {
    cpu_task *task = &self->task;
    *task = task_for(cpu, bound, &(fused_part){bt_leading_op(bound->op), 0, FED_VALUE});
    task->scratch = address(bound->scratch);
    for (int i = 0; i < bound->op->output_count; i++) {
        task->outputs[i] = address(bound->outputs[i]);
    }
    const cpu_kernel *kernel = task->kernel;
    if (kernel->name == NULL || (bound->op->kind == OP_FUSED && !add_followers(self, bound))) {
        return FAIL(error, BERTH_ERROR_UNSUPPORTED, "there is no kernel for %s",
                    bt_operation_name(bound->op));
    }
    *choice = (kernel_choice){.dispatches = 1,
                              .saving = kernel->saving == NULL ? 0 : kernel->saving(task->op)};
    bt_text_append(choice->name, sizeof choice->name, "%s", kernel->name);
    if (kernel->prepare == NULL) {
        choice->scratch_bytes = kernel->scratch_bytes == NULL ? 0 : kernel->scratch_bytes(task);
        return BERTH_OK;
    }
    thread_mode callers = bt_thread_mode_enter();
    berth_status status = kernel->prepare(task, choice, error);
    bt_thread_mode_leave(callers);
    return status;
}

void bt_host_step_release(const host_step *self) {
    if (self->task.state != NULL) {
        self->task.kernel->release(self->task.state);
    }
}
