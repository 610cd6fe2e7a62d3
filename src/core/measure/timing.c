/* Runs programs against the clock, without touching the application's ledger. */
#include "core/measure/timing.h"

#include <stdlib.h>

#include "base/numbers.h"

static const struct {
    const char *phase; /* In a trace. */
    const char *activity;
} names[] = {
    [REHEARSAL_CALIBRATION] = {"calibrate", "calibrating"},
    [REHEARSAL_TRIAL] = {"trial on", "timing a step on"},
    [REHEARSAL_TUNING] = {"tune", "tuning the kernels of"},
};

rehearsal bt_rehearsal_begin(berth_context *context, rehearsal_kind kind, const char *subject,
                             double expected_seconds) {
    bt_devices_settle(context);
    bt_activity_begin(&context->activities, expected_seconds, "%s %s", names[kind].activity,
                      subject);
    rehearsal self = {context->ledger, bt_context_now(context), names[kind].phase, subject};
    context->ledger = (ledger){.memory_bytes = self.real.memory_bytes, .is_scratch = true};
    return self;
}

berth_status bt_rehearsal_end(berth_context *context, const rehearsal *self, berth_status status) {
    bt_devices_settle(context);
    int64_t memory_bytes = context->ledger.memory_bytes;
    bt_ledger_free(&context->ledger);
    context->ledger = self->real;
    context->ledger.memory_bytes = memory_bytes;
    bt_trace_phase(context, self->start, "%s %s", self->phase, self->subject);
    return bt_activity_end(&context->activities, status, &context->error);
}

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

static berth_status run(const stopwatch *self, int64_t runs, bool by_op) {
    berth_program *program = self->program;
    TRY(bt_activity_poll(&program->context->activities, &program->context->error));
    for (size_t i = 0; i < program->stage_count; i++) {
        program->stages[i].ops.next_sample = by_op ? 0 : INT64_MAX;
    }
    program->next_sample = by_op ? 0 : INT64_MAX;
    int64_t stride = self->host == NULL ? runs : 1;
    for (int64_t done = 0; done < runs; done += stride) {
        TRY(move_ports(self, false));
        TRY(berth_program_run(program, stride));
        TRY(move_ports(self, true));
    }
    return berth_program_wait(program);
}

berth_status bt_stopwatch_open(stopwatch *self, const plan_request *request, bool moves_ports) {
    *self = (stopwatch){0};
    TRY(bt_program_create(request, &self->program));
    for (size_t i = 0; i < self->program->plan.tensor_count; i++) {
        port *next = &self->program->ports[i];
        next->has_value = true;
        if (moves_ports && next->variable != NULL) {
            self->half = max_of(self->half, type_bytes(&next->variable->type));
        }
    }
    self->host = self->half == 0 ? NULL : calloc(2, (size_t)self->half);
    if (self->half > 0 && self->host == NULL) {
        return FAIL_MEMORY(&self->program->context->error);
    }
    return run(self, 1, true);
}

void bt_stopwatch_close(stopwatch *self) {
    berth_program_destroy(self->program);
    free(self->host);
    *self = (stopwatch){0};
}

berth_status bt_stopwatch_runs(const stopwatch *self, int64_t runs, double *seconds) {
    double start = bt_context_now(self->program->context);
    TRY(run(self, runs, false));
    *seconds = (bt_context_now(self->program->context) - start) / (double)runs;
    return BERTH_OK;
}

berth_status bt_stopwatch_ops(const stopwatch *self, double *seconds, size_t stride) {
    TRY(run(self, 1, true));
    size_t next = 0;
    for (size_t s = 0; s < self->program->stage_count; s++) {
        const stage *part = &self->program->stages[s];
        next += part->move_count;
        for (size_t i = 0; i < part->ops.op_count; i++) {
            seconds[next++ * stride] = part->ops.seconds[i];
        }
    }
    return BERTH_OK;
}

static int by_value(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double bt_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, by_value);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
