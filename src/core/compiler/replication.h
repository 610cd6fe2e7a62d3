/* Replication: the pass that makes the graph of a device group from a step for one share. */
#ifndef BERTH_CORE_COMPILER_REPLICATION_H
#define BERTH_CORE_COMPILER_REPLICATION_H

#include "core/device/device_group.h"
#include "core/graph/graph.h"

typedef struct {
    const device_group *group; /* May be NULL. */
    int64_t samples;           /* Of all devices and ranks. A step that takes none has one share. */
    int64_t least;             /* A share has this many, or none. */

    /* Adds a step's nodes for `graph->share`, joined to the others by core/ops/state/shares.h. An
     * update of a variable is made once, with the operands of this rank's first share. */
    void (*build)(void *user, berth_graph *graph);
    void *user;

    /* NULLs, where `build` puts any inputs. They hold the whole batch, and end as the result's. */
    berth_tensor **inputs;
    size_t input_count;

    /* Where `build` puts any results that are the same for all shares. They end as the result's. */
    berth_tensor **outputs;
    size_t output_count;
} replication_request;

/* Adds a step to an empty graph, and leaves any failure as its mistake. If the batch is not shared,
 * that is only a call of `build` on the graph. */
void bt_replicate(berth_graph *graph, const replication_request *request);

#endif
