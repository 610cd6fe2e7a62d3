/* Turns a bundle into a dispatch of the tasks kernel, and writes the table that it reads. */
#include <string.h>

#include "backends/gpu/tasks/bundle.h"

/* What a task's start costs, in elements, when a dispatch's time is shared out. */
enum { START_ELEMENTS = 1024 };

/* The places of the constants in shaders/kernels/tasks.glsl. */
enum { THREADS, KINDS, SITES, SLOTS, CHAINS, SEVERAL, OPERAND_COUNT };

static uint count_formula_operands(const gpu_variant *variant) {
    const uint32_t *constants = variant->constants;
    return (uint)ceil_log2(
        (int64_t)(constants[ANY_LOADS] | constants[ANY_SCALARS] | constants[ANY_STORES]) + 1);
}

/* A task that is alone has a binding for each operand, unless its formula needs the last of them
 * for the table. */
static bool needs_slots(const task_bundle *self) {
    const gpu_task *first = &self->members.items[0].task;
    bool needs = self->members.count > 1;
    for (int i = TABLE_BINDING; i < MAX_TASK_OPERANDS; i++) {
        needs |= has_formula(first) && has_operand(first, i);
    }
    return needs;
}

static gpu_variant choose_variant(const task_bundle *self, const gpu_limits *limits) {
    gpu_variant variant = self->variant;
    uint32_t *constants = variant.constants;
    for (size_t i = 0; i < self->members.count; i++) {
        const bundle_member *member = &self->members.items[i];
        constants[KINDS] |= member->record.kind;
        constants[SITES] |= (uint)has_formula(&member->task) << member->record.formula_site;
        constants[CHAINS] |= member->chain != i;
    }
    bool reduces = is_reduction(constants[KINDS]);
    /* A CPU's driver would run the threads in turn, each with its own copy of the record. A sum
     * keeps them, for its accuracy. */
    constants[THREADS] = limits->is_serial && !reduces ? 1 : (uint)bt_task_threads(limits);
    constants[SLOTS] = needs_slots(self) ? (uint)self->slots.count : 0;
    constants[SEVERAL] = self->members.count > 1;
    constants[OPERAND_COUNT] = count_formula_operands(&variant);
    variant.kernel = uses_subgroups(limits) && reduces ? KERNEL_TASKS_SUBGROUPS : KERNEL_TASKS;
    return variant;
}

static void bind_own(const gpu_task *only, gpu_dispatch *dispatch) {
    for (int i = 0; i < MAX_BINDINGS; i++) {
        dispatch->bindings[i].span = only->operands[has_operand(only, i) ? i : RESULT].binding.span;
    }
}

static void locate_operands(const slot_set *slots, bundle_member *member) {
    for (int i = 0; i < MAX_TASK_OPERANDS; i++) {
        if (has_operand(&member->task, i)) {
            buffer_span span = member->task.operands[i].binding.span;
            int slot = bt_find_slot(slots, span);
            int64_t words = (span.offset - slots->ranges[slot].offset) / (int64_t)sizeof(uint);
            uint place = (uint)slot << OPERAND_OFFSET_BITS | (uint)words;
            member->task.formula.block.places[i] += place;
            if (i < TASK_OPERANDS) {
                member->record.operands[i] = place;
            }
        }
    }
}

static void bind_slots(task_bundle *self, gpu_dispatch *dispatch) {
    for (int slot = 0; slot < MAX_BINDINGS; slot++) {
        dispatch->bindings[slot].span = self->slots.ranges[slot < self->slots.count ? slot : 0];
    }
    for (size_t i = 0; i < self->members.count; i++) {
        locate_operands(&self->slots, &self->members.items[i]);
    }
}

/* The words in the dispatch's part of the table so far. */
static uint table_length(const gpu_dispatch *dispatch) {
    return (uint)(dispatch->bindings[TABLE_BINDING].span.bytes / (int64_t)sizeof(uint));
}

static bool append_blocks(task_bundle *self, gpu_dispatch *dispatch, gpu_schedule *schedule) {
    for (size_t i = 0; i < self->members.count; i++) {
        bundle_member *member = &self->members.items[i];
        const bound_formula *own = &member->task.formula;
        member->record.formula = table_length(dispatch);
        if (has_formula(&member->task) &&
            !bt_gpu_extend_table(schedule, dispatch, &own->block, block_words(own))) {
            return false;
        }
    }
    return true;
}

static bool append_chain(const task_bundle *self, size_t head, uint first_group,
                         gpu_dispatch *dispatch, gpu_schedule *schedule) {
    size_t last = self->members.count - 1;
    while (self->members.items[last].chain != head) {
        last--;
    }
    for (size_t i = head; i <= last; i++) {
        if (self->members.items[i].chain == head) {
            task_record record = self->members.items[i].record;
            record.first_group = first_group;
            record.continues = i < last;
            if (!bt_gpu_extend_table(schedule, dispatch, &record, TASK_WORDS)) {
                return false;
            }
        }
    }
    return true;
}

/* A table has a word for each group, the formulas' blocks, and then the chains. Groups that folding
 * added go to the last chain, where they are beyond its last band. */
static bool write_table(task_bundle *self, gpu_dispatch *dispatch, gpu_schedule *schedule) {
    size_t groups = (size_t)dispatch->groups[0] * dispatch->groups[1] * dispatch->groups[2];
    if (!bt_gpu_begin_table(schedule, dispatch) ||
        !bt_gpu_extend_table(schedule, dispatch, NULL, groups) ||
        !append_blocks(self, dispatch, schedule)) {
        return false;
    }
    size_t start = schedule->table.count - table_length(dispatch);
    size_t group = 0;
    uint place = 0;
    for (size_t i = 0; i < self->members.count; i++) {
        if (self->members.items[i].chain == i) {
            place = table_length(dispatch);
            if (!append_chain(self, i, (uint)group, dispatch, schedule)) {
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
    return true;
}

/* The record of a task that is alone is the kernel's parameters. */
static bool write_parameters(task_bundle *self, gpu_dispatch *dispatch, gpu_schedule *schedule) {
    const bundle_member *only = &self->members.items[0];
    bool has_block = !has_formula(&only->task) || (bt_gpu_begin_table(schedule, dispatch) &&
                                                   append_blocks(self, dispatch, schedule));
    memcpy(dispatch->parameters, &only->record, sizeof only->record);
    return has_block;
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
    if (needs_slots(self)) {
        bind_slots(self, &dispatch);
    } else {
        bind_own(&self->members.items[0].task, &dispatch);
    }
    if (!(self->members.count > 1 ? write_table : write_parameters)(self, &dispatch, schedule)) {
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
    *self = (task_bundle){self->members};
    return BERTH_OK;
}
