/* Turns a bundle into a dispatch of the tasks kernel, and writes the table that it reads. */
#include <string.h>

#include "backends/gpu/tasks/bundle.h"

/* What a task's start costs, in elements, when a dispatch's time is shared out. */
enum { START_ELEMENTS = 1024 };

static gpu_variant choose_variant(const task_bundle *self, const gpu_limits *limits) {
    uint kinds = 0;
    uint ending = 0;
    bool has_chains = false;
    for (size_t i = 0; i < self->members.count; i++) {
        const task_record *record = &self->members.items[i].record;
        kinds |= record->kind;
        has_chains |= self->members.items[i].chain != i;
        if (record->ending != 0 && record->ending != ending) {
            ending = ending == 0 ? record->ending : MIXED_ENDINGS;
        }
    }
    bool reduces = is_reduction(kinds);
    /* A CPU's driver would run the threads in turn, each with its own copy of the record. A sum
     * keeps them, for its accuracy. */
    uint threads = limits->is_serial && !reduces ? 1 : (uint)bt_task_threads(limits);
    uint slots = self->members.count > 1 ? (uint)self->slots.count : 0;
    return (gpu_variant){uses_subgroups(limits) && reduces ? KERNEL_TASKS_SUBGROUPS : KERNEL_TASKS,
                         {threads, kinds, ending, slots, has_chains}};
}

static void bind_alone(const bundle_member *only, gpu_dispatch *dispatch) {
    memcpy(dispatch->parameters, &only->record, sizeof only->record);
    for (int i = 0; i < TASK_OPERANDS; i++) {
        int operand = has_operand(&only->task, i) ? i : RESULT;
        dispatch->bindings[i].span = only->task.operands[operand].binding.span;
    }
}

static bool append_words(gpu_schedule *schedule, const void *words, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (LIST_ADD(schedule->table) == NULL) {
            return false;
        }
    }
    if (words != NULL) {
        memcpy(schedule->table.items + schedule->table.count - count, words, count * sizeof(uint));
    }
    return true;
}

static task_record tabled_record(const task_bundle *self, const bundle_member *member) {
    task_record record = member->record;
    for (int i = 0; i < TASK_OPERANDS; i++) {
        if (has_operand(&member->task, i)) {
            buffer_span span = member->task.operands[i].binding.span;
            int slot = bt_find_slot(&self->slots, span);
            int64_t words = (span.offset - self->slots.ranges[slot].offset) / (int64_t)sizeof(uint);
            record.operands[i] = (uint)slot << OPERAND_OFFSET_BITS | (uint)words;
        }
    }
    return record;
}

static bool append_chain(const task_bundle *self, size_t head, uint first_group,
                         gpu_schedule *schedule) {
    size_t last = self->members.count - 1;
    while (self->members.items[last].chain != head) {
        last--;
    }
    for (size_t i = head; i <= last; i++) {
        if (self->members.items[i].chain == head) {
            task_record record = tabled_record(self, &self->members.items[i]);
            record.first_group = first_group;
            record.continues = i < last;
            if (!append_words(schedule, &record, TASK_WORDS)) {
                return false;
            }
        }
    }
    return true;
}

/* A table has a word for each group, and then the chains. Groups that folding added go to the last
 * chain, where they are beyond its last band. */
static bool bind_table(const task_bundle *self, gpu_dispatch *dispatch, gpu_schedule *schedule) {
    size_t count = schedule->table.count;
    size_t start = (size_t)round_up((int64_t)count, TENSOR_ALIGNMENT / sizeof(uint));
    size_t groups = (size_t)dispatch->groups[0] * dispatch->groups[1] * dispatch->groups[2];
    if (!append_words(schedule, NULL, start - count + groups)) {
        return false;
    }
    size_t group = 0;
    uint place = 0;
    for (size_t i = 0; i < self->members.count; i++) {
        if (self->members.items[i].chain == i) {
            place = (uint)(schedule->table.count - start);
            if (!append_chain(self, i, (uint)group, schedule)) {
                return false;
            }
            for (int64_t own = bt_task_groups(&self->members.items[i].record); own > 0; own--) {
                schedule->table.items[start + group++] = place;
            }
        }
    }
    while (group < groups) {
        schedule->table.items[start + group++] = place;
    }
    for (int slot = 0; slot < TABLE_BINDING; slot++) {
        dispatch->bindings[slot].span = self->slots.ranges[slot < self->slots.count ? slot : 0];
    }
    dispatch->reads_table = true;
    dispatch->bindings[TABLE_BINDING].span =
        (buffer_span){NULL, (int64_t)(start * sizeof(uint)),
                      (int64_t)((schedule->table.count - start) * sizeof(uint))};
    return true;
}

static double task_work(const bundle_member *member) {
    return (double)member->record.rows * member->record.columns + START_ELEMENTS;
}

static bool share_time(const task_bundle *self, gpu_schedule *schedule) {
    double work = 0;
    for (size_t i = 0; i < self->members.count; i++) {
        work += task_work(&self->members.items[i]);
    }
    for (size_t i = 0; i < self->members.count; i++) {
        const bundle_member *member = &self->members.items[i];
        time_share share = {schedule->dispatches.count, member->task.op_index,
                            task_work(member) / work};
        if (!LIST_PUSH(schedule->shares, share)) {
            return false;
        }
    }
    return true;
}

berth_status bt_bundle_flush(task_bundle *self, const gpu_limits *limits, gpu_schedule *schedule,
                             bt_error *error) {
    if (self->members.count == 0) {
        return BERTH_OK;
    }
    int64_t groups = 0;
    for (size_t i = 0; i < self->members.count; i++) {
        const bundle_member *member = &self->members.items[i];
        groups += member->chain == i ? bt_task_groups(&member->record) : 0;
    }
    gpu_dispatch dispatch = {.variant = choose_variant(self, limits),
                             .parameter_bytes = sizeof(task_record),
                             .binding_count = MAX_BINDINGS};
    TRY(bt_gpu_fold_groups(limits, groups, dispatch.groups, error));
    if (self->members.count == 1) {
        bind_alone(&self->members.items[0], &dispatch);
    } else if (!bind_table(self, &dispatch, schedule)) {
        return FAIL_MEMORY(error);
    }
    /* The kernel can write through any binding, and a validation layer assumes that it does. */
    for (int i = 0; i < MAX_BINDINGS; i++) {
        dispatch.bindings[i].written = true;
    }
    if (!share_time(self, schedule) || !LIST_PUSH(schedule->dispatches, dispatch)) {
        return FAIL_MEMORY(error);
    }
    self->members.count = 0;
    self->slots.count = 0;
    self->is_full = false;
    return BERTH_OK;
}
