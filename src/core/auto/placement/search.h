/* A search among the placements that a step could have: on each device, and cut across them. */
#ifndef BERTH_CORE_AUTO_PLACEMENT_SEARCH_H
#define BERTH_CORE_AUTO_PLACEMENT_SEARCH_H

#include "core/auto/placement/problem.h"
#include "core/auto/placement/record.h"

typedef struct {
    uint8_t *mapping;
    size_t main;      /* The place that it is based on, or that has most of its work. */
    unsigned places;  /* All that it uses. */
    bool is_split;    /* Whether it was found by cutting, and is not based on one place. */
    size_t fallbacks; /* The ops that its main place declines. */
    short_text name;
    const char *obstacle; /* Why it cannot be taken, or NULL. */
    berth_status obstacle_status;
    bool is_over_budget; /* Whether the obstacle is only its planned memory, */
    bool could_shrink;   /* and whether a part of its batch would probably fit. */

    estimate predicted;
    double measured; /* A step's seconds, or 0. */
    bool unsteady;   /* Whether its trial's times varied much. */
    /* Only once it is timed op by op: */
    estimate parts;
    double *task_seconds;
} candidate_placement;

typedef struct {
    berth_effort effort;
    bool every_device; /* Software ones too, and not only those that "auto" may use. */
    bool loaded_only;  /* Whether to load no driver, whatever the effort. */
    bool recalibrate;
    bool typical;                /* Whether to go by typical figures, whatever is calibrated. */
    bool may_cut;                /* Whether to search for a cut across the eligible places. */
    device *named;               /* Searched whatever it is; may be NULL. */
    const placement_record *ran; /* The same for its devices, */
    const device_group *sharers; /* and for these. */
} search_scope;

/* The effort to look for devices with. */
static inline berth_effort discovery_effort(search_scope scope) {
    return scope.loaded_only ? BERTH_EFFORT_RECALL : scope.effort;
}

typedef struct {
    placement_problem problem;
    const placement_request *request;
    uint64_t signature;
    double *prices; /* These two are scratch memory for bt_refine(). */
    uint8_t *spare;
    bool may_cut;
    candidate_placement candidates[MAX_PLACES + 1];
    size_t candidate_count;
} placement_search;

/* places.c */

/* The devices that "auto" may use, after loading the drivers unless the effort is to recall. */
berth_status bt_eligible_devices(berth_context *context, berth_effort effort,
                                 device *found[MAX_PLACES], size_t *count);

/* Fills in a zeroed search, up to its predicted candidates. It needs bt_search_close() whether or
 * not this succeeds. */
berth_status bt_search_open(placement_search *self, const placer *subject, search_scope scope);
void bt_search_close(placement_search *self);

/* Opens each of some places and asks it about every op, unless that was done. If any was new, the
 * candidates are worked out again. */
berth_status bt_search_ask(placement_search *self, unsigned places, bool *changed);

/* candidates.c */
berth_status bt_search_find_candidates(placement_search *self);

/* Works out the rest of a candidate that has only its mapping, its main place and its kind. */
void bt_candidate_describe(placement_search *self, candidate_placement *next);

/* The candidate that is based on a device, or NULL. */
candidate_placement *bt_candidate_on(placement_search *self, const device *main);

/* Whether "auto" may take it. */
bool bt_candidate_is_eligible(const placement_search *self, const candidate_placement *next);

static inline double candidate_step(const candidate_placement *next) {
    return next->measured > 0 ? next->measured : step_seconds(&next->predicted);
}

static inline double candidate_job(const placement_search *self, const candidate_placement *next) {
    return next->predicted.startup + self->problem.steps * candidate_step(next);
}

/* The eligible candidate with the shortest job, apart from `other`; or NULL. */
candidate_placement *bt_best_candidate(placement_search *self, const candidate_placement *other);

/* The candidate that is over budget, but that "auto" takes if batches can be cut; or NULL. */
candidate_placement *bt_candidate_to_shrink(placement_search *self);

/* record.c */
bool bt_candidate_matches(const placement_search *self, const candidate_placement *next,
                          const placement_record *record);

/* Puts the placement that the search was opened with in place of the candidate of its kind, until
 * the candidates are next worked out. The result is NULL if it is that of another step. */
candidate_placement *bt_search_impose(placement_search *self, const placement_record *record);

/* reasons.c */

typedef struct {
    placement_cause cause;
    const char *text;
} task_reason;

/* Why a task is where a candidate has it. It has no text if that is just the main place. */
task_reason bt_task_reason(const placement_search *self, const candidate_placement *taken,
                           const task *next, region *memory);

/* Sets a placement's default device, and the entries of its live nodes, from a candidate. */
berth_status bt_candidate_place(const placement_search *self, const candidate_placement *taken,
                                placement *result, region *memory);

/* Why "auto" takes a candidate. */
short_text bt_choice_reason(placement_search *self, const candidate_placement *taken);

/* Such as "0.21 ms" or "3.4 s". */
short_text bt_seconds_text(double seconds);

/* trial.c */

/* Sets the measured times of the candidates that were timed before. */
void bt_search_recall(placement_search *self);

/* Sets the measured time of a candidate, and keeps it for later searches. */
void bt_candidate_remember(const placement_search *self, candidate_placement *next, double seconds,
                           bool from_trial);

/* What timing a candidate would take, roughly. */
double bt_trial_seconds(const candidate_placement *next);

/* Times the real step, and leaves all variables and the ledger as they were. A candidate that fails
 * gets an obstacle, which is not an error. */
berth_status bt_candidate_time(placement_search *self, candidate_placement *next, bool by_op);

/* follow.c: gives the nodes that are not pinned the devices that another graph's have. */
berth_status bt_place_by_names(placer *self, const placement *other);

/* choose.c */

/* What trials may take in all, before a job with steps of that length. */
double bt_trial_budget(const placement_request *request, double step);

/* Finds the best candidate, timing those that are close if the job repays that. */
berth_status bt_search_choose(placement_search *self, berth_effort effort,
                              candidate_placement **chosen);

#endif
