/* A step as placement sees it: groups of ops that move together, the tensors that flow between
 * them, and the places where they could run. */
#ifndef BERTH_CORE_AUTO_PLACEMENT_PROBLEM_H
#define BERTH_CORE_AUTO_PLACEMENT_PROBLEM_H

#include "core/auto/placement/place.h"
#include "core/measure/cost_model.h"

/* A set of places is the bits of an unsigned. */
enum { MAX_PLACES = 16 };
#define PLACE_BIT(index) (1U << (index))
#define NO_GROUP SIZE_MAX

typedef struct {
    device *device;
    cost_model costs;
    bool calibrated;     /* If not, its costs are those of a typical device of its kind. */
    bool eligible;       /* Whether "auto", or a fallback, may use it. */
    bool asked;          /* Whether it has said how it would run each op. */
    const char *failure; /* Why it could not be opened, or NULL. */
    double startup;      /* Opening it if need be, and compiling. */
    double capacity;     /* The bytes that a step may take there. */
} place;

/* What a place has said of an op. Until it is asked, it runs each in one dispatch, by the
 * plain method and unfused. */
typedef struct {
    double launches;
    const char *kernel;
    const char *refusal; /* NULL unless it declines. */
    op_work work;
    const struct task *anchor; /* The op that it would be fused after, or NULL. */
    double scratch_bytes;
    const graph_node
        *placed; /* For an anchor, the node that would run, which may be a fused one. */
} answer;

typedef struct task {
    const graph_node *node;
    size_t group;
    double distances[MAX_INPUTS];   /* The bytes touched since each input last was. */
    answer *answers;                /* By place. */
    const struct task *next_member; /* Of its group. */
} task;

/* The ops that touch a weight, with those of its gradient; or any other op alone. */
typedef struct {
    const berth_tensor *weight; /* The variable that they share, or NULL. */
    const device *pin;
    bool heavy; /* Whether it has a weight or a product, and so is never moved to save a copy. */
    const task *first_member;
    LIST(size_t) flows;
} task_group;

/* One tensor's memory. */
typedef struct {
    const berth_tensor *tensor;
    double bytes;
    size_t owner; /* The group that makes or updates it, or NO_GROUP if it comes from the host. */
    LIST(size_t) readers; /* The other groups that use it. */
    size_t first_task;
    size_t last_task;
    unsigned resident; /* The places that need no first upload of it. */
    bool is_away;      /* Whether that must begin with a download from one of them. */
} flow;

typedef struct {
    const plan *layout;    /* It is only pruned. */
    const placement *pins; /* Only its pinned nodes count. */
    region memory;
    double steps;  /* The length of the job. */
    place *places; /* Room for MAX_PLACES. */
    size_t place_count;
    task *tasks;
    size_t task_count;
    task **task_of_node;
    task_group *groups;
    size_t group_count;
    flow *flows;
    size_t flow_count;
    double *live;        /* Room for bt_memory_use(). */
    double traffic;      /* The bytes of all the flows. */
    double most_scratch; /* With that, it bounds the memory of any one place. */
} placement_problem;

/* Fills in the rest of a problem whose layout, pins, steps and places are set. */
berth_status bt_problem_build(placement_problem *self);

/* The device to which a node is pinned, or NULL. */
static inline device *pin_of(const placement_problem *self, size_t node) {
    const assignment *where = self->pins->nodes[node];
    return where != NULL && where->cause == CAUSE_PINNED ? where->device : NULL;
}

/* An op's work at a place whose kernel avoids the share `saving` of it. As a later part
 * of a fused op, it gets the other parts' results for nothing, and its own takes their place. */
op_work bt_task_work(const placement_problem *self, const task *next, double saving,
                     const fused_part *part);

void bt_problem_free(placement_problem *self);

/* estimate.c. A mapping gives each group's place. */

/* A step's time by cause, and what is paid once for the whole job. */
typedef struct {
    double compute;
    double input;
    double launch;
    double transfers;
    double waiting;
    double startup;
} estimate;

static inline double step_seconds(const estimate *parts) {
    return parts->compute + parts->input + parts->launch + parts->transfers + parts->waiting;
}

/* With its launches; or infinity if the place declines it. */
double bt_task_seconds(const placement_problem *self, const task *next, size_t where);

/* Adds a flow's copies, if it is made at `source` (unless it has no owner) and used at `users`. */
void bt_add_copies(const placement_problem *self, const flow *next, size_t source, unsigned users,
                   estimate *parts);

unsigned bt_places_used(const placement_problem *self, const uint8_t *mapping);
estimate bt_estimate(const placement_problem *self, const uint8_t *mapping);

typedef struct {
    double peak;
    double lasting; /* The part of it that does not shrink with the batch. */
    double data;    /* Beside it, a copy of the data set, unless that is streamed. */
} memory_use;

memory_use bt_memory_use(const placement_problem *self, const uint8_t *mapping, size_t where);

/* The bytes by which the places are overfull, in all. */
double bt_overflow(const placement_problem *self, const uint8_t *mapping);

/* refine.c: improves a mapping, for the time of the whole job within the places' memory.
 * `prices` has each group's seconds at each place, or infinity where it may not go. */
berth_status bt_refine(const placement_problem *self, const double *prices, uint8_t *mapping);

#endif
