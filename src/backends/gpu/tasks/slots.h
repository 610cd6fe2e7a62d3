/* Slots: ranges of memory that are each one binding, and hold many operands. */
#ifndef BERTH_BACKENDS_GPU_TASKS_SLOTS_H
#define BERTH_BACKENDS_GPU_TASKS_SLOTS_H

#include "backends/gpu/tasks/task.h"

typedef struct {
    buffer_span ranges[TABLE_BINDING];
    int count;
} slot_set;

/* The slot that holds a span, or the count of slots. */
int bt_find_slot(const slot_set *slots, buffer_span span);

/* Widens or adds slots until they hold all of a task's operands. Returns false if they cannot. */
bool bt_add_to_slots(slot_set *slots, const gpu_limits *limits, const gpu_task *task);

/* Sees to it that a task with a formula fits the slots when it is alone, or declines it. */
berth_status bt_stage_operands(lowering *self, gpu_task *task);

#endif
