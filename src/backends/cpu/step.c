/* Finds the kernel for an op, and gives it its operands and its formula. */
#include "backends/cpu/step.h"

#include "backends/cpu/reference/reference.h"
#include "backends/cpu/thread_mode.h"
#include "backends/cpu/vector/set.h"

/* On fewer elements, machine code saves too little to repay the page that it takes. */
enum { LEAST_ASSEMBLED = 1024 };

static void *address(buffer_span span) {
    return span.buffer == NULL ? NULL : (char *)span.buffer + span.offset;
}

static berth_status decline(const operation *op, bt_error *error) {
    return FAIL(error, BERTH_ERROR_UNSUPPORTED, "there is no kernel for %s", bt_operation_name(op));
}

static bool can_fuse(const cpu_task *task, const operation *whole) {
    if (bt_fused_anchor(whole) == NULL) {
        return task->op == whole || task->kernel->takes_prologue;
    }
    /* Only a gradient of weights is made in an order that suits an update. */
    bool is_weight_gradient = task->op->kind == OP_MATMUL || task->op->kind == OP_CONV_KERNEL_GRAD;
    return task->kernel->takes_epilogue &&
           (whole->output_count > 0 || (task->kernel->feeds_updates && is_weight_gradient));
}

static berth_status add_formula(host_step *self, const bound_operation *bound, bt_error *error) {
    const operation *op = bound->op;
    formula source;
    if (!can_fuse(&self->task, op) || !bt_operation_formula(op, &source)) {
        return decline(op, error);
    }
    for (int i = 0; i < op->input_count; i++) {
        self->formula.operands[STREAM_OF_INPUT + i] = self->task.inputs[i];
    }
    for (int i = 0; i < op->output_count; i++) {
        self->formula.operands[STREAM_OF_OUTPUT + i] = self->task.outputs[i];
    }
    self->formula.only_updates = op->output_count == 0;
    self->task.formula = &self->formula;
    for (int i = self->task.op->input_count; i < op->input_count; i++) {
        self->task.inputs[i] = NULL;
    }
    TRY(bt_routine_create(&source, &self->formula.code, error));
    const vector_set *vectors = self->task.cpu->vectors;
    if (vectors->is_avx && source.count >= LEAST_ASSEMBLED && bound->inputs[0].buffer != NULL) {
        bt_routine_assemble(self->formula.code, vectors->lanes);
    }
    return BERTH_OK;
}

static berth_status find_kernel(host_step *self, const bound_operation *bound, bt_error *error) {
    static const cpu_kernel reference_formula = {"plain loop", .compute = bt_reference_formula};
    cpu_task *task = &self->task;
    bool is_fused = bound->op->kind == OP_FUSED;
    bool is_elementwise = bt_operation_is_elementwise(bound->op);
    if (task->cpu->team == NULL) {
        task->kernel = is_elementwise ? &reference_formula : &bt_reference_kernels[bound->op->kind];
        return is_fused ? decline(bound->op, error) : BERTH_OK;
    }
    task->kernel = bt_cpu_kernel(task->cpu, task->op);
    return is_fused || is_elementwise ? add_formula(self, bound, error) : BERTH_OK;
}

berth_status bt_host_step_prepare(host_step *self, const processor *cpu,
                                  const bound_operation *bound, kernel_choice *choice,
                                  bt_error *error) {
    cpu_task *task = &self->task;
    *task = (cpu_task){bt_leading_op(bound->op), .scratch = address(bound->scratch), .cpu = cpu};
    for (int i = 0; i < bound->op->input_count; i++) {
        task->inputs[i] = address(bound->inputs[i]);
    }
    for (int i = 0; i < bound->op->output_count; i++) {
        task->outputs[i] = address(bound->outputs[i]);
    }
    TRY(find_kernel(self, bound, error));
    const cpu_kernel *kernel = task->kernel;
    if (kernel->name == NULL) {
        return decline(bound->op, error);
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
    bt_routine_destroy(self->formula.code);
}
