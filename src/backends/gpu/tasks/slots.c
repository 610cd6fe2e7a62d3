/* Fits tasks' operands into a kernel's few bindings.
 *
 * Tensors nearly always lie in a few large buffers. But a kernel is chosen before they have their
 * places, so a task with more operands than there are slots reserves scratch memory, to which its
 * smallest inputs are copied if they do lie too far apart. */
#include "backends/gpu/tasks/slots.h"

/* A formula that would need more is left to be cut in two, which needs no memory in reserve. */
enum { MAX_STAGED_BYTES = 4 << 20 };

int bt_find_slot(const slot_set *slots, buffer_span span) {
    int slot = 0;
    for (; slot < slots->count; slot++) {
        const buffer_span *range = &slots->ranges[slot];
        if (range->buffer == span.buffer && range->offset <= span.offset &&
            span.offset + span.bytes <= range->offset + range->bytes) {
            break;
        }
    }
    return slot;
}

static bool add_span(slot_set *slots, const gpu_limits *limits, buffer_span span) {
    if (span.bytes <= 0 || bt_find_slot(slots, span) < slots->count) {
        return true;
    }
    for (int slot = 0; slot < slots->count; slot++) {
        buffer_span *range = &slots->ranges[slot];
        int64_t begin = min_of(range->offset, span.offset);
        int64_t end = max_of(range->offset + range->bytes, span.offset + span.bytes);
        if (range->buffer == span.buffer && end - begin <= limits->max_binding_bytes) {
            *range = (buffer_span){span.buffer, begin, end - begin};
            return true;
        }
    }
    if (slots->count == TABLE_BINDING) {
        return false;
    }
    slots->ranges[slots->count++] = span;
    return true;
}

bool bt_add_to_slots(slot_set *slots, const gpu_limits *limits, const gpu_task *task) {
    bool fits = add_span(slots, limits, task->staged);
    for (int i = 0; i < MAX_TASK_OPERANDS && fits; i++) {
        fits = add_span(slots, limits, task->operands[i].binding.span);
    }
    return fits;
}

/* Of the inputs that are not yet chosen; or -1. */
static int smallest_input(const gpu_task *task, const bool *chosen) {
    int best = -1;
    for (int i = 0; i < MAX_TASK_OPERANDS; i++) {
        const gpu_binding *next = &task->operands[i].binding;
        if (has_operand(task, i) && !next->written && !chosen[i] &&
            (best < 0 || next->span.bytes < task->operands[best].binding.span.bytes)) {
            best = i;
        }
    }
    return best;
}

static berth_status copy_chosen(lowering *self, gpu_task *task, const bool *chosen) {
    buffer_span copy = task->staged;
    for (int i = 0; i < MAX_TASK_OPERANDS; i++) {
        if (chosen[i]) {
            buffer_span *own = &task->operands[i].binding.span;
            copy.bytes = own->bytes;
            copy_layout all = {BERTH_SHAPE(own->bytes / (int64_t)sizeof(uint)), {0, {1}}, {0, {1}}};
            TRY(bt_gpu_copy_box(self, all, *own, copy));
            *own = copy;
            copy.offset += round_up(copy.bytes, TENSOR_ALIGNMENT);
        }
    }
    return BERTH_OK;
}

berth_status bt_stage_operands(lowering *self, gpu_task *task) {
    int count = 0;
    for (int i = 0; i < MAX_TASK_OPERANDS; i++) {
        count += has_operand(task, i);
    }
    if (!has_formula(task) || count <= TABLE_BINDING) {
        return BERTH_OK;
    }
    bool chosen[MAX_TASK_OPERANDS] = {false};
    int64_t bytes = 0;
    for (int next = 0; count >= TABLE_BINDING && (next = smallest_input(task, chosen)) >= 0;
         count--) {
        chosen[next] = true;
        bytes += round_up(task->operands[next].binding.span.bytes, TENSOR_ALIGNMENT);
    }
    if (count >= TABLE_BINDING ||
        bytes > min_of(MAX_STAGED_BYTES, self->limits->max_binding_bytes)) {
        return FAIL(self->error, BERTH_ERROR_UNSUPPORTED,
                    "its formula has more large operands than a kernel has bindings");
    }
    buffer_span reserve = bt_gpu_scratch(self, bytes / (int64_t)sizeof(float));
    if (self->packer == NULL || bt_add_to_slots(&(slot_set){0}, self->limits, task)) {
        return BERTH_OK;
    }
    task->staged = reserve;
    return copy_chosen(self, task, chosen);
}
