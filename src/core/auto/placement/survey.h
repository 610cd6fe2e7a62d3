/* A survey of the routes that a step could take: on each device, and cut across them. */
#ifndef BERTH_CORE_AUTO_PLACEMENT_SURVEY_H
#define BERTH_CORE_AUTO_PLACEMENT_SURVEY_H

#include "berth/explain.h"
#include "core/auto/placement/problem.h"
#include "core/auto/placement/record.h"

#define PINNED_REASON "its layer is pinned"

typedef struct {
    uint8_t *mapping;
    size_t main;      /* The place that it is based on, or that has most of its work. */
    unsigned places;  /* All that it uses. */
    bool is_split;    /* Whether it is the free search's, and not based on one place. */
    size_t fallbacks; /* The ops that its main place declines. */
    short_text name;
    const char *obstacle; /* Why it cannot be taken, or NULL. */
    berth_status obstacle_status;
    bool lacks_room;   /* Whether the obstacle is only its planned memory, */
    bool could_shrink; /* and whether a part of its batch would probably fit. */

    estimate predicted;
    double measured; /* A step's seconds, or 0. */
    bool unsteady;   /* Whether its trial's times varied much. */
    /* Only once it is timed op by op: */
    estimate parts;
    double *task_seconds;
} route;

typedef struct {
    berth_effort effort;
    bool every_device; /* Software ones too, and not only those that "auto" may use. */
    bool loaded_only;  /* Whether to load no driver, whatever the effort. */
    bool recalibrate;
    bool typical;                /* Whether to go by typical figures, whatever is calibrated. */
    bool may_cut;                /* Whether to search for a cut across the eligible places. */
    device *named;               /* Surveyed whatever it is; may be NULL. */
    const placement_record *ran; /* The same for its devices, */
    const device_group *sharers; /* and for these. */
} survey_options;

/* The effort to look for devices with. */
static inline berth_effort discovery_effort(survey_options options) {
    return options.loaded_only ? BERTH_EFFORT_RECALL : options.effort;
}

typedef struct {
    placement_problem problem;
    const plan_request *request;
    uint64_t signature;
    double *prices; /* These two are room for a search. */
    uint8_t *spare;
    bool may_cut;
    route routes[MAX_PLACES + 1];
    size_t route_count;
} survey;

/* places.c */

/* The devices that "auto" may use, after loading the drivers unless the effort is to recall. */
berth_status bt_eligible_devices(berth_context *context, berth_effort effort,
                                 device *found[MAX_PLACES], size_t *count);

/* Fills in a zeroed survey of a plan whose pins are applied, up to its predicted routes. It needs
 * bt_survey_close() whether or not this succeeds. */
berth_status bt_survey_open(survey *self, const plan *layout, const plan_request *request,
                            survey_options options);
void bt_survey_close(survey *self);

/* Opens each of some places and asks it about every op, unless that was done. If any was new, the
 * routes are worked out again. */
berth_status bt_survey_ask(survey *self, unsigned places, bool *changed);

/* routes.c */
berth_status bt_survey_find_routes(survey *self);

/* Works out the rest of a route that has only its mapping, its main place and its kind. */
void bt_route_describe(survey *self, route *next);

/* The route that is based on a device, or NULL. */
route *bt_route_on(survey *self, const device *main);

/* Whether "auto" may take it. */
bool bt_route_is_eligible(const survey *self, const route *next);

static inline double route_step(const route *next) {
    return next->measured > 0 ? next->measured : step_seconds(&next->predicted);
}

static inline double route_job(const survey *self, const route *next) {
    return next->predicted.startup + self->problem.steps * route_step(next);
}

/* The eligible route with the shortest job, apart from `other`; or NULL. */
route *bt_best_route(survey *self, const route *other);

/* The route that lacks room, but that "auto" takes if batches can be cut; or NULL. */
route *bt_route_to_shrink(survey *self);

/* record.c */
bool bt_route_matches(const survey *self, const route *next, const placement_record *record);

/* Puts the placement that the survey was opened with in place of the route of its kind, until the
 * routes are next worked out. The result is NULL if it is that of another step. */
route *bt_survey_impose(survey *self, const placement_record *record);

/* reasons.c: why a task is where a route has it. It is NULL for one at the main place. */
const char *bt_task_reason(const survey *self, const route *taken, const task *next,
                           region *memory);

/* Why "auto" takes a route. */
short_text bt_choice_reason(survey *self, const route *taken);

/* Such as "0.21 ms" or "3.4 s". */
short_text bt_seconds_text(double seconds);

/* trial.c */

/* Sets the measured times of the routes that were timed before. */
void bt_survey_recall(survey *self);

/* Sets the measured time of a route, and keeps it for later surveys. */
void bt_route_remember(const survey *self, route *next, double seconds, bool from_trial);

/* What timing a route would take, roughly. */
double bt_trial_seconds(const route *next);

/* Times the real step, and leaves all variables and the ledger as they were. A route that fails
 * gets an obstacle, which is not an error. */
berth_status bt_route_time(survey *self, route *next, bool by_op);

/* place.c */

/* Gives a node a copy of a site. */
berth_status bt_plan_assign(plan *self, const graph_node *node, const assignment *where);

/* Sets the home that "auto" takes with no survey, or one without a device if it needs a survey. */
berth_status bt_plan_obvious_home(plan *self, const plan_request *request, berth_effort effort);

/* follow.c */
berth_status bt_plan_follow(plan *self, const plan *leader);

/* choose.c */

/* What trials may take in all, before a job with steps of that length. */
double bt_trial_budget(const plan_request *request, double step);

/* Finds the best route, timing those that are close if the job repays that. */
berth_status bt_survey_choose(survey *self, berth_effort effort, route **chosen);

#endif
