/* Copies of the variables that a program updates, so that trial runs can be undone. */
#ifndef BERTH_CORE_SNAPSHOT_H
#define BERTH_CORE_SNAPSHOT_H

#include "core/program.h"

typedef struct {
    berth_variable *variable;
    void *value; /* NULL for zeros. */
} saved_value;

typedef LIST(saved_value) variable_snapshot;

/* Fills in an empty snapshot, which needs bt_snapshot_restore() whether or not this succeeds. */
berth_status bt_snapshot_take(variable_snapshot *self, const plan *layout);

/* Gives the variables their values back, on the host, and empties the snapshot. It cannot fail. */
void bt_snapshot_restore(variable_snapshot *self);

#endif
