/* Compiles a built case for a device, and runs it. */
#include "conformance/running.h"

#include "core/device/kernel_choices.h"
#include "core/graph/descriptor.h"
#include "support/support.h"

/* The storage that stands for a tensor's, in a program whose graph may have been rewritten. */
static const berth_tensor *planned(const berth_program *program, const berth_tensor *tensor) {
    const berth_graph *graph = program->plan.graph;
    return (tensor->graph == graph ? tensor : graph->origin.tensors[tensor->storage->index])
        ->storage;
}

void write_tensor(berth_program *program, const berth_tensor *tensor, const void *data) {
    EXPECT_OK(program->context,
              berth_variable_write(program_variable(program, planned(program, tensor)), data,
                                   (size_t)type_bytes(&tensor->type)));
}

void *read_tensor(berth_program *program, const berth_tensor *tensor) {
    size_t bytes = (size_t)type_bytes(&tensor->type);
    void *data = test_memory(bytes, 1);
    EXPECT_OK(program->context, berth_program_read(program, tensor, data, bytes));
    return data;
}

/* A fallback would keep together all ops that read one variable, and so would take some from the
 * device that it accepts. Here each goes by itself. */
static berth_program *compile_trial(const trial *self, const char *device_name) {
    if (!self->may_decline) {
        return make_program(self->graph, self->observed, self->observed_count, device_name);
    }
    berth_context *context = self->graph->context;
    placement where = {.graph = self->graph,
                       .nodes = test_memory(self->graph->nodes.count, sizeof(assignment *))};
    assignment on_cpu = {.cause = CAUSE_DECLINED};
    EXPECT_OK(context, bt_find_device(context, "cpu", &on_cpu.device));
    EXPECT_OK(context, bt_find_device(context, device_name, &where.by_default.device));
    EXPECT_OK(context, bt_device_open(where.by_default.device));
    for (size_t n = 0; n < self->graph->nodes.count; n++) {
        const operation *op = &self->graph->nodes.items[n]->op;
        kernel_choice choice;
        int candidate = 0;
        bool declines = !bt_op_descriptor(op->kind)->is_view &&
                        bt_choose_kernel(where.by_default.device, op, &choice, &candidate) ==
                            BERTH_ERROR_UNSUPPORTED;
        where.nodes[n] = declines ? &on_cpu : NULL;
    }
    berth_program *program = NULL;
    shortfall lack;
    EXPECT_OK(context,
              bt_program_compile((computation){self->graph, self->observed, self->observed_count},
                                 &where, (compile_options){0}, &program));
    EXPECT_OK(context, bt_programs_load(&program, 1, &lack));
    free(where.nodes);
    return program;
}

bool note_acceptance(const trial *self, const char *device_name, bool accepted[OP_COUNT],
                     bool declined[OP_COUNT]) {
    berth_program *program = compile_trial(self, device_name);
    bool accepts_any = false;
    for (size_t i = 0; i < program->plan.actions.count; i++) {
        const action *step = &program->plan.actions.items[i];
        if (step->node != NULL) {
            bool accepts = step->assignment->device == default_device(&program->plan);
            (accepts ? accepted : declined)[step->node->op.kind] = true;
            accepts_any |= accepts;
        }
    }
    berth_program_destroy(program);
    return accepts_any;
}

berth_program *run_trial(const trial *self, const char *device_name) {
    berth_program *program = compile_trial(self, device_name);
    for (size_t i = 0; i < self->observed_count; i++) {
        const berth_tensor *tensor = planned(program, self->observed[i]);
        if (tensor->producer != NULL) {
            size_t bytes = (size_t)type_bytes(&tensor->type);
            void *poison = memset(test_memory(bytes, 1), 0x7E, bytes);
            write_tensor(program, tensor, poison);
            EXPECT_OK(
                program->context,
                bt_variable_fetch(program_variable(program, tensor),
                                  program->plan.placement.nodes[tensor->producer->index]->device));
            free(poison);
        }
    }
    for (int i = 0; self->inputs[i] != NULL; i++) {
        write_tensor(program, self->inputs[i], self->input_data[i]);
    }
    EXPECT_OK(program->context, berth_program_run(program, 1));
    return program;
}
