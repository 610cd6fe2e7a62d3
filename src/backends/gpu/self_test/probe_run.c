/* Runs a probe through the vtable, with no program around it: the ledger, the memory limit and the
 * plan's choices have no part in whether a driver is right. */
#include "backends/gpu/self_test/probe_run.h"

#include <string.h>

#include "backends/gpu/device.h"
#include "base/numbers.h"
#include "base/random.h"
#include "berth/graph.h"
#include "core/measure/verify.h"

/* A miscompiled kernel is off by far more than rounding, and a device must not be refused for an
 * exponential that is a few bits worse than any seen so far. */
static const double tolerance_factor = 10;

/* What results hold beforehand: 8e37, as a float. */
enum { POISON = 0x7E };

static int64_t take_room(int64_t *used, int64_t bytes) {
    int64_t offset = *used;
    *used += round_up(bytes, TENSOR_ALIGNMENT);
    return offset;
}

static void make_up(const berth_tensor *tensor, char *values) {
    for (int64_t i = 0; i < type_count(&tensor->type); i++) {
        uint32_t bits =
            random_philox((random_block){{(uint32_t)i, (uint32_t)tensor->index}}, 0).word[0];
        float real = 0.1F + (float)bits * 0x1p-32F;
        uint32_t whole = bits % PROBE_INTEGERS;
        memcpy(values + i * 4, tensor->type.dtype == BERTH_FLOAT32 ? (void *)&real : &whole, 4);
    }
}

static berth_status lay_out_tensors(probe_run *self, buffer_span *spans) {
    const berth_graph *graph = self->graph;
    for (size_t i = 0; i < graph->tensors.count; i++) {
        const berth_tensor *tensor = graph->tensors.items[i];
        int64_t bytes = type_bytes(&tensor->type);
        spans[i] = tensor->storage != tensor
                       ? spans[tensor->storage->index]
                       : (buffer_span){NULL, take_room(&self->tensor_bytes, bytes), bytes};
    }
    self->before = bt_region_alloc(&self->memory, 2, (size_t)self->tensor_bytes);
    if (self->before == NULL) {
        return FAIL_MEMORY(&graph->context->error);
    }
    self->after = self->before + self->tensor_bytes;
    memset(self->before, POISON, (size_t)self->tensor_bytes);
    for (size_t i = 0; i < graph->tensors.count; i++) {
        if (graph->tensors.items[i]->producer == NULL) {
            make_up(graph->tensors.items[i], self->before + spans[i].offset);
        }
    }
    return BERTH_OK;
}

static berth_status bind_ops(probe_run *self, buffer_span *spans) {
    const berth_graph *graph = self->graph;
    bt_error *error = &graph->context->error;
    int64_t used = self->tensor_bytes;
    for (size_t n = 0; n < graph->nodes.count; n++) {
        kernel_choice choice;
        self->ops[n].op = &graph->nodes.items[n]->op;
        TRY(bt_gpu_choose_kernel(&self->probe.limits, self->ops[n].op, 0, &choice, error));
        self->ops[n].scratch =
            (buffer_span){NULL, take_room(&used, choice.scratch_bytes), choice.scratch_bytes};
    }
    TRY(self->subject->backend->create_buffer(self->subject->handle, used, &self->buffer, error));
    for (size_t i = 0; i < graph->tensors.count; i++) {
        spans[i].buffer = self->buffer;
    }
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const graph_node *node = graph->nodes.items[n];
        self->ops[n].scratch.buffer = self->buffer;
        for (int i = 0; i < node->op.input_count; i++) {
            self->ops[n].inputs[i] = spans[node->inputs[i]->index];
        }
        for (int i = 0; i < node->op.output_count; i++) {
            self->ops[n].outputs[i] = spans[node->outputs[i]->index];
        }
    }
    return BERTH_OK;
}

berth_status bt_probe_run_open(probe_run *self, device *subject, const gpu_probe *probe) {
    *self = (probe_run){subject, *probe};
    TRY(berth_graph_create(subject->context, "self-test", &self->graph));
    probe->build(self->graph);
    TRY(berth_graph_status(self->graph));
    buffer_span *spans = bt_region_alloc(&self->memory, self->graph->tensors.count, sizeof *spans);
    self->ops = bt_region_alloc(&self->memory, self->graph->nodes.count, sizeof *self->ops);
    if (spans == NULL || self->ops == NULL) {
        return FAIL_MEMORY(&subject->context->error);
    }
    TRY(lay_out_tensors(self, spans));
    return bind_ops(self, spans);
}

void bt_probe_run_close(probe_run *self) {
    const device *subject = self->subject;
    if (self->segment != NULL) {
        subject->backend->destroy_segment(subject->handle, self->segment);
    }
    if (self->buffer != NULL) {
        subject->backend->destroy_buffer(subject->handle, self->buffer);
    }
    bt_region_free(&self->memory);
    berth_graph_destroy(self->graph);
    *self = (probe_run){0};
}

berth_status bt_probe_run_compile(probe_run *self) {
    const device *subject = self->subject;
    gpu_device *gpu = subject->handle;
    gpu_limits own = gpu->limits;
    gpu->limits = self->probe.limits;
    int64_t dispatches = 0;
    berth_status status =
        subject->backend->create_segment(gpu, self->ops, self->graph->nodes.count, &self->segment,
                                         &dispatches, &subject->context->error);
    own.workarounds |= gpu->limits.workarounds;
    gpu->limits = own;
    return status;
}

static berth_status copy_tensors(probe_run *self, copy_direction direction, char *host) {
    device *subject = self->subject;
    buffer_span all = {self->buffer, 0, self->tensor_bytes};
    ticket number = 0;
    TRY(bt_device_next_ticket(subject, &number));
    return bt_device_issued(subject, subject->backend->copy(subject->handle, direction, all, host,
                                                            number, &subject->context->error));
}

/* Each op is judged on the inputs that the device gave it. */
static berth_status judge(const probe_run *self, size_t index, device *reference, bool *is_right) {
    const bound_operation *bound = &self->ops[index];
    operand_values before = {0};
    operand_values after = {0};
    for (int i = 0; i < bound->op->input_count; i++) {
        bool is_result = self->graph->nodes.items[index]->inputs[i]->producer != NULL;
        before.inputs[i] = (is_result ? self->after : self->before) + bound->inputs[i].offset;
        after.inputs[i] = self->after + bound->inputs[i].offset;
    }
    for (int i = 0; i < bound->op->output_count; i++) {
        after.outputs[i] = self->after + bound->outputs[i].offset;
    }
    berth_op_check check = {0};
    TRY(bt_check_op(reference, bound->op, &before, &after, &check));
    *is_right &= check.matches || check.error <= tolerance_factor * check.allowed;
    return BERTH_OK;
}

berth_status bt_probe_run_check(probe_run *self, bool *is_right) {
    device *subject = self->subject;
    device *reference = NULL;
    TRY(bt_find_device(subject->context, "reference", &reference));
    TRY(bt_device_open(reference));
    TRY(copy_tensors(self, COPY_TO_DEVICE, self->before));
    ticket number = 0;
    TRY(bt_device_next_ticket(subject, &number));
    TRY(bt_device_issued(subject, subject->backend->submit(subject->handle, self->segment, 1, false,
                                                           number, &subject->context->error)));
    TRY(copy_tensors(self, COPY_TO_HOST, self->after));
    TRY(bt_device_reach(subject, subject->submitted));
    *is_right = true;
    for (size_t n = 0; n < self->graph->nodes.count; n++) {
        TRY(judge(self, n, reference, is_right));
    }
    return BERTH_OK;
}
