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
    const graph_node *parts[MAX_FUSED_PARTS]; /* The graph's own nodes that it stands for. */
} placed_node;

typedef struct {
    placed_node *items;
    size_t count;
} node_order;

typedef struct {
    berth_graph *graph;
    region memory;
    size_t tensor_count; /* The graph may grow later; the plan covers these. */
    bool *is_output;     /* By tensor, for tensors that own their storage. */
    placement placement;
    bool is_named;         /* Whether the application chose it. */
    bool suits_any_length; /* Whether a job of another length would have the same home. */
    bool may_fall_back;    /* Whether an op that it declines may go elsewhere. */
    bool declines_pin;     /* Whether scheduling failed at an op that is pinned, and so cannot. */
    bool passed_over;      /* Whether "auto" passed over a route on which it fits whole. */
    size_t bucket_count;
    int64_t runs; /* As requested, or 0 if it is dry. */
    bool stepwise;
    bool unfused;     /* Whether each op runs by itself. */
    size_t pin_count; /* The nodes whose layers are pinned. */
    node_order order;
    LIST(action) actions;
    LIST(slot *) slots;
    LIST(arena) arenas;
    double flops;
    int64_t memory_bytes; /* The peak over all devices, apart from borrowed data sets. */
} plan;

/* What to compile, and where. */
typedef struct {
    berth_graph *graph;
    berth_tensor *const *outputs;
    size_t output_count;
    const char *device_name;
    int64_t steps; /* Of the job that it is part of, or 0 if that is not known. */
    int64_t runs;  /* Those that this very plan is sure to make, which may repay a search. */
    bool allow_fallback;
    bool stepwise; /* Whether each action is a stage of its own, so that it can be looked at. */
    bool unfused;
    /* Whether the caller can cut a batch that does not fit. "auto" then takes a device that is much
     * the fastest even if it lacks the room. */
    bool shrinks;
    bool dry; /* Whether it will never run, so that a choice is not worth a trial. */

    /* Either of these overrides the name. A plan follows its leader op by op, so that weights stay
     * where they are. `home` is one device, from which `placed`, by node, may make exceptions. */
    const plan *leader;
    const assignment *home;
    device *const *placed;

    const device_group
        *device_group; /* If it shares a batch, this overrides all of those. May be NULL. */
} plan_request;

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

static inline double request_steps(const plan_request *request) {
    const double usual_steps = 1000;
    return request->steps > 0 ? (double)request->steps : usual_steps;
}

/* Fills in a zeroed plan, which needs bt_plan_free() whether or not this succeeds. */
berth_status bt_plan_make(plan *self, const plan_request *request);
void bt_plan_free(plan *self);

/* Searches for faster kernels if its runs repay that, and then plans its memory again. */
berth_status bt_plan_tune(plan *self);

/* Only the first passes: it finds the needed nodes, and gives those that are pinned a site. */
berth_status bt_plan_begin(plan *self, const plan_request *request);

/* The passes, in order. */
berth_status bt_plan_pin(plan *self);
berth_status bt_plan_place(plan *self, const plan_request *request);
berth_status bt_plan_schedule(plan *self);
berth_status bt_plan_buckets(plan *self);
berth_status bt_plan_memory(plan *self);

/* Places a plan again, after its home has declined an op. */
berth_status bt_plan_fall_back(plan *self, const plan_request *request);

#endif
