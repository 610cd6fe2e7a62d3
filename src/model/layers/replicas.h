/* The shares of one batch that a graph takes, each in its device's replica, and the ops that join
 * them. A batch that is not shared is one share, for which none of this adds any op. */
#ifndef BERTH_MODEL_LAYERS_REPLICAS_H
#define BERTH_MODEL_LAYERS_REPLICAS_H

#include "core/device/device_group.h"
#include "core/ops/state/running_sum.h"

typedef struct {
    size_t replica;
    int64_t first; /* Its samples within the batch. */
    int64_t count;
    /* Its part of the batch. A rank that is left without samples must still join in every exchange,
     * and so takes one that counts for nothing. */
    double weight;
    berth_tensor *samples_before; /* As in the graph. */
} batch_share;

typedef struct replica_set {
    berth_graph *graph;
    const berth_ranks *ranks; /* May be NULL. */
    bool is_shared;
    int64_t samples; /* Of all devices and ranks. */
    size_t count;
    batch_share shares[MAX_REPLICAS];
    const batch_share *entered;
    struct late_blend *first_blend;
    struct late_blend *last_blend;
} replica_set;

/* Shares out `samples`, none to have fewer than `least`. `sharers` may be NULL. */
replica_set bt_replicas_divide(berth_graph *graph, const device_group *sharers, int64_t samples,
                               int64_t least);

/* Files new ops in a share's replica. */
void bt_replicas_enter(replica_set *self, size_t share);

/* Those of the batch's rows that are in the share that was entered. */
berth_tensor *bt_replicas_take(const replica_set *self, berth_tensor *rows, berth_dtype dtype,
                               double scale);

/* Each joins a term from every share, on all ranks, and leaves the graph in the first replica. The
 * mean is weighted by share. */
berth_tensor *bt_replicas_sum(replica_set *self, berth_tensor *const *terms);
berth_tensor *bt_replicas_mean(replica_set *self, berth_tensor *const *terms);

/* Blends that mean into a variable, once the replicas have closed. */
void bt_replicas_blend(replica_set *self, berth_tensor *variable, berth_tensor *const *terms,
                       double keep);

/* Adds a term of the share that was entered to a sum of this rank's, by then. */
void bt_replicas_tally(replica_set *self, running_sum sum, berth_tensor *term);

/* All later ops run on the first device, after the shares' own. So it never stops halfway for what
 * it could take at the end. */
void bt_replicas_close(replica_set *self);

#endif
