/* Puts a program under the timer, whole or op by op. */
#include "core/measure/stopwatch.h"

#include <stdlib.h>

#include "base/numbers.h"

static berth_status move_ports(const stopwatch *self, bool outputs) {
    const plan *layout = &self->program->plan;
    for (size_t i = 0; self->host != NULL && i < layout->tensor_count; i++) {
        const berth_tensor *tensor = layout->graph->tensors.items[i];
        berth_variable *port_value = self->program->ports[i].variable;
        if (port_value != NULL && (tensor->producer != NULL) == outputs) {
            size_t bytes = (size_t)type_bytes(&tensor->type);
            /* Outputs go to the second half, so that the inputs stay zeros. */
            char *place = (char *)self->host + (outputs ? self->half : 0);
            TRY(outputs ? berth_variable_read(port_value, place, bytes)
                        : berth_variable_write(port_value, place, bytes));
        }
    }
    return BERTH_OK;
}

static berth_status run(stopwatch *self, int64_t runs, bool by_op) {
    berth_program *program = self->program;
    TRY(bt_activity_poll(&program->context->activities, &program->context->error));
    for (size_t i = 0; i < program->stage_count; i++) {
        program->stages[i].ops.next_sample = by_op ? 0 : INT64_MAX;
    }
    program->next_sample = by_op ? 0 : INT64_MAX;
    self->runs += runs;
    int64_t stride = self->host == NULL ? runs : 1;
    for (int64_t done = 0; done < runs; done += stride) {
        TRY(move_ports(self, false));
        TRY(berth_program_run(program, stride));
        TRY(move_ports(self, true));
    }
    return berth_program_wait(program);
}

static berth_status run_whole(void *subject, int64_t runs) {
    return run(subject, runs, false);
}

static berth_status run_by_op(void *subject, int64_t runs) {
    stopwatch *self = subject;
    TRY(run(self, runs, true));
    size_t next = 0;
    for (size_t s = 0; s < self->program->stage_count; s++) {
        const stage *part = &self->program->stages[s];
        next += part->move_count;
        for (size_t i = 0; i < part->ops.op_count; i++) {
            self->op_seconds[next++] = part->ops.seconds[i];
        }
    }
    return BERTH_OK;
}

berth_status bt_stopwatch_start(stopwatch *self, bool moves_ports) {
    berth_program *program = self->program;
    shortfall lack;
    TRY(bt_programs_load(&program, 1, &lack));
    for (size_t i = 0; i < program->plan.tensor_count; i++) {
        port *next = &program->ports[i];
        next->has_value = true;
        if (moves_ports && next->variable != NULL) {
            self->half = max_of(self->half, type_bytes(&next->variable->type));
        }
    }
    self->host = self->half == 0 ? NULL : calloc(2, (size_t)self->half);
    self->op_seconds = calloc(program->plan.actions.count + 1, sizeof *self->op_seconds);
    if ((self->half > 0 && self->host == NULL) || self->op_seconds == NULL) {
        return FAIL_MEMORY(&program->context->error);
    }
    return run_by_op(self, 1);
}

void bt_stopwatch_close(stopwatch *self) {
    berth_program_destroy(self->program);
    free(self->host);
    free(self->op_seconds);
    *self = (stopwatch){0};
}

berth_status bt_stopwatch_time(stopwatch *self, timing_rule rule, time_samples *times) {
    return bt_time(&(timer){self->program->context, run_whole, self}, rule, times);
}

berth_status bt_stopwatch_time_ops(stopwatch *self, timing_rule rule, time_samples *times) {
    timer by_op = {self->program->context, run_by_op, self, .parts = self->op_seconds,
                   .part_count = self->program->plan.actions.count};
    rule.least_runs = rule.most_runs = 1;
    return bt_time(&by_op, rule, times);
}
