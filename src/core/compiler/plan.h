/* A plan: which ops run where, which tensors cross between devices, and where each tensor lives.
 * Making one allocates nothing on any device, so a step's cost is known before it is paid. */
#ifndef BERTH_CORE_COMPILER_PLAN_H
#define BERTH_CORE_COMPILER_PLAN_H

#include "core/compiler/placement.h"

/* The memory of one tensor on one device. */
typedef struct slot {
    const berth_tensor *tensor; /* NULL for a kernel's scratch memory. */
    device *device;
    int64_t bytes;

    /* Variables, inputs and outputs outlast a run, and are variables of their own. */
    bool persistent;
    bool read;    /* Whether a run needs its earlier value. */
    bool written; /* Whether a run changes it. */

    /* The rest live from one action to another, somewhere in an arena. */
    size_t first_action;
    size_t last_action;
    size_t arena;
    int64_t offset;

    struct slot *next_copy; /* The same value on another device. */
    buffer_span span;       /* Set when a program is made. */

    /* While buckets are packed: the action after its latest change, and what sends that value. */
    size_t ready_at;
    const struct action *sent;
} slot;

#define NEVER SIZE_MAX

/* Tensors that leave a device together, for others or for an exchange between ranks. */
typedef struct {
    size_t number; /* Exchanges begin in this order. */
    device *from;
    berth_collective collective; /* 0 between devices. */
    int64_t bytes;
    size_t items;

    /* While they are packed: the actions before which it is sent, and received in each replica. */
    size_t send_at;
    size_t receive_at[MAX_REPLICAS];
    bool is_sealed;
} bucket;

/* One op, or, if `node` is NULL, a transfer from inputs[0] to outputs[0]. With a bucket it is half
 * of a transfer, and has at most one of those. */
typedef struct action {
    const graph_node *node;
    const graph_node *const *parts; /* The graph's own nodes, of which a fused one has several. */
    const assignment *assignment;
    kernel_choice kernel;
    int candidate;
    slot *inputs[MAX_INPUTS];
    slot *outputs[MAX_OUTPUTS];
    slot *scratch;

    const exchange_attributes *exchange; /* If the transfer is by way of the other ranks. */
    bucket *bucket;
    int64_t offset; /* In that. */
    const berth_tensor *cargo;
    const device *far; /* At the other end, or NULL for the ranks. */
} action;

typedef struct {
    device *device;
    int64_t bytes;
} arena;

/* A node of the graph, or a fused one that the plan made. That has its first part's index. */
typedef struct {
    const graph_node *node;
    const assignment *assignment;
    const graph_node *const *parts; /* The graph's own nodes that it stands for. */
    const kernel_choice *kernel;    /* The device's default for a fused one, and otherwise NULL. */
} placed_node;

typedef struct {
    placed_node *items;
    size_t count;
} node_order;

/* What is compiled: a graph, and those of its tensors that are wanted. */
typedef struct {
    berth_graph *graph;
    berth_tensor *const *outputs;
    size_t output_count;
} computation;

typedef struct {
    bool stepwise; /* Whether each action is a stage of its own, so that it can be looked at. */
    bool unfused;  /* Whether each op runs by itself. */
} compile_options;

typedef struct {
    region memory;

    /* From pruning. */
    berth_graph *graph;
    berth_tensor **outputs;
    size_t output_count;
    size_t tensor_count; /* The graph may grow later; the plan covers these. */
    bool *is_output;     /* By tensor, for tensors that own their storage. */
    bool *is_live;       /* By node. A view is not. */
    double flops;

    /* As it was asked for. Here every live node has an entry in the placement, and no other has. */
    placement placement;
    bool stepwise;
    bool unfused;

    /* From the later passes. */
    node_order order;
    LIST(action) actions;
    LIST(slot *) slots;
    bool declines_pin; /* Whether scheduling failed at an op that is pinned. */
    size_t bucket_count;
    LIST(arena) arenas;
    int64_t memory_bytes; /* The peak over all devices, apart from borrowed data sets. */
} plan;

static inline computation plan_source(const plan *self) {
    return (computation){self->graph, self->outputs, self->output_count};
}

/* Whether its devices work at once. Otherwise they take turns. */
static inline bool plan_is_concurrent(const plan *self) {
    return device_group_shares(&self->placement.device_group) && !self->stepwise;
}

static inline device *default_device(const plan *self) {
    return self->placement.by_default.device;
}

static inline size_t plan_replica(const plan *self, const device *member) {
    size_t replica = 0;
    while (self->placement.device_group.devices[replica] != member) {
        replica++;
    }
    return replica;
}

/* Fills in a zeroed plan, which needs bt_plan_free() whether or not this succeeds. It chooses no
 * device, so an op that its device declines is a failure, with BERTH_ERROR_UNSUPPORTED. */
berth_status bt_compile(plan *self, computation source, const placement *where,
                        compile_options options);

/* Compiles the same again, for the kernels that its devices would now choose. */
berth_status bt_recompile(plan *self);

void bt_plan_free(plan *self);

/* The passes, besides that of fusion.h. The first can also be run by itself, on a zeroed plan. */
berth_status bt_plan_prune(plan *self, computation source);
berth_status bt_plan_schedule(plan *self);
berth_status bt_plan_buckets(plan *self);
berth_status bt_plan_memory(plan *self);

#endif
