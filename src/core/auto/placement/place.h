/* Decides on which device each of a graph's ops runs. */
#ifndef BERTH_CORE_AUTO_PLACEMENT_PLACE_H
#define BERTH_CORE_AUTO_PLACEMENT_PLACE_H

#include "berth/explain.h"
#include "core/compiler/plan.h"

#define PINNED_REASON "its layer is pinned"

typedef struct {
    const char *device_name;
    bool allow_fallback;
    int64_t steps; /* Of the job that the graph is part of, or 0 if that is not known. */
    /* Whether the caller can cut a batch that does not fit. "auto" then takes a device that is much
     * the fastest even if a whole batch is over its budget. */
    bool may_shrink;
    bool is_dry; /* Whether it will never run, so that a choice is not worth a trial. */

    /* With a default device, this overrides the name. Its nodes may be those of another graph, and
     * are then matched by name. */
    placement given;
} placement_request;

static inline double request_steps(const placement_request *request) {
    const double usual_steps = 1000;
    return request->steps > 0 ? (double)request->steps : usual_steps;
}

/* Has each device of a group run its replica. One that shares nothing changes nothing. */
void bt_request_across(placement_request *self, const device_group *group);

/* Has a graph placed as a plan is, so that the weights stay where they are; unless its batch is
 * shared. The plan must last until it is placed. */
void bt_request_follow(placement_request *self, const plan *other);

/* A graph on its way to a placement. */
typedef struct {
    placement_request request;
    plan pruned;      /* It has had no later pass. */
    placement result; /* At first it has only the pins. */
    size_t pin_count; /* The nodes whose layers are pinned. */
} placer;

/* Fills in a zeroed placer, which needs bt_placer_close() whether or not this succeeds. */
berth_status bt_placer_open(placer *self, computation source, const placement_request *request);
void bt_placer_close(placer *self);

/* Completes the result: as it was given, on the named device, or as "auto" chooses. */
berth_status bt_place(placer *self);

/* Keeps the result's default device, and finds others for the ops that this declines. */
berth_status bt_place_with_fallback(placer *self);

/* The default device that "auto" takes with no search. `found` has none if it needs a search. */
berth_status bt_obvious_device(const placer *self, berth_effort effort, assignment *found);

#endif
