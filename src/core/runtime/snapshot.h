/* Copies of a program's variables, so that a trial can be undone and leaves nothing on its device.
 */
#ifndef BERTH_CORE_RUNTIME_SNAPSHOT_H
#define BERTH_CORE_RUNTIME_SNAPSHOT_H

#include "core/runtime/program.h"

typedef struct {
    berth_variable *variable;
    void *value; /* NULL for zeros, and for a data set. */
    uint64_t writes;
} saved_value;

typedef struct {
    saved_value *items; /* These three are a LIST. */
    size_t count;
    size_t capacity;
    hash_table by_variable;
} variable_snapshot;

/* Each adds to a snapshot, which begins empty, and must be restored or discarded whether or not
 * they succeed. A variable that it has already is passed over. */
berth_status bt_snapshot_add(variable_snapshot *self, berth_variable *variable);
berth_status bt_snapshot_take(variable_snapshot *self, const plan *layout);

bool bt_snapshot_is_finite(const variable_snapshot *self);

/* Whether the host has since written one of its variables, other than `excepted`. */
bool bt_snapshot_misses_writes(const variable_snapshot *self, const berth_variable *excepted);

/* Empties the snapshot, and leaves the variables as they are. */
void bt_snapshot_discard(variable_snapshot *self);

/* Gives the variables copies of their values, on the host. */
berth_status bt_snapshot_apply(const variable_snapshot *self);

/* Gives the variables their values back, on the host, and empties the snapshot. It cannot fail. */
void bt_snapshot_restore(variable_snapshot *self);

#endif
