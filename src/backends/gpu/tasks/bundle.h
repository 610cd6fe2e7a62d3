/* A bundle: the tasks of one dispatch. Those that depend on one another form a chain, which the
 * same groups run from start to end. Different chains have different groups. */
#ifndef BERTH_BACKENDS_GPU_TASKS_BUNDLE_H
#define BERTH_BACKENDS_GPU_TASKS_BUNDLE_H

#include "backends/gpu/tasks/slots.h"

typedef struct {
    gpu_task task;
    task_record record; /* As it is cut in its chain. */
    size_t chain;       /* The place of the chain's first member. */
} bundle_member;

/* All zeros is an empty one. */
typedef struct {
    LIST(bundle_member) members;
    slot_set slots;
    gpu_variant variant; /* With only what its formulas decide. */
    int64_t groups;      /* That its members would have apart. A chain has no more. */
    bool is_full;
} task_bundle;

/* chains.c */

/* Adds a task that comes after all the members, or leaves `joined` false if it needs a dispatch of
 * its own. An empty bundle takes any task. */
berth_status bt_bundle_add(task_bundle *self, const gpu_limits *limits, const gpu_task *task,
                           bool *joined, bt_error *error);

/* Whether it must run before a dispatch that comes after its members. */
bool bt_bundle_precedes(const task_bundle *self, const gpu_dispatch *dispatch);

/* table.c */

/* Appends the bundle's dispatch, unless it has no members, and empties it. */
berth_status bt_bundle_flush(task_bundle *self, const gpu_limits *limits, gpu_schedule *schedule,
                             bt_error *error);

#endif
