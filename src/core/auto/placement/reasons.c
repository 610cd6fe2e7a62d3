/* Says why a candidate has each op where it does, and makes a placement of it. */
#include <stdio.h>

#include "core/auto/placement/search.h"

short_text bt_seconds_text(double seconds) {
    short_text result;
    bool long_enough = seconds >= 1;
    double value = long_enough ? seconds : seconds * 1e3;
    int decimals = value >= 100 ? 0 : (value >= 10 ? 1 : (value >= 0.1 ? 2 : 3));
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, long_enough ? "s" : "ms");
    return result;
}

static const task *declined_member(const placement_problem *problem, size_t group, size_t where) {
    for (const task *member = problem->groups[group].first_member; member != NULL;
         member = member->next_member) {
        if (member->answers[where].refusal != NULL) {
            return member;
        }
    }
    return NULL;
}

task_reason bt_task_reason(const placement_search *self, const candidate_placement *taken,
                           const task *next, region *memory) {
    const placement_problem *problem = &self->problem;
    const task_group *group = &problem->groups[next->group];
    size_t where = taken->mapping[next->group];
    const char *main = problem->places[taken->main].device->info.id;
    const char *refusal = next->answers[taken->main].refusal;
    if (group->pin != NULL) {
        return (task_reason){CAUSE_PINNED, PINNED_REASON};
    }
    if (where == taken->main) {
        return (task_reason){0};
    }
    if (refusal != NULL) {
        return (task_reason){CAUSE_DECLINED,
                             bt_region_format(memory, "%s declines it: %s", main, refusal)};
    }
    const task *declined = declined_member(problem, next->group, taken->main);
    if (declined != NULL) {
        return (task_reason){CAUSE_WITH_DECLINED,
                             bt_region_format(memory, "its weights stay with %s, which %s declines",
                                              declined->node->name, main)};
    }
    for (size_t p = 0; taken->is_split && p < problem->place_count; p++) {
        const candidate_placement *whole = &self->candidates[p];
        if (p != where && whole->obstacle != NULL && whole->obstacle_status == BERTH_ERROR_MEMORY) {
            return (task_reason){CAUSE_MEMORY,
                                 bt_region_format(memory, "%s lacks the memory for the whole step",
                                                  problem->places[p].device->info.id)};
        }
    }
    if (taken->is_split &&
        bt_task_seconds(problem, next, where) < bt_task_seconds(problem, next, taken->main)) {
        return (task_reason){CAUSE_FASTER, "it is predicted to be faster here, transfers included"};
    }
    return group->weight != NULL && taken->is_split
               ? (task_reason){CAUSE_WITH_WEIGHT, "it stays with its weight"}
               : (task_reason){CAUSE_SAVES_TRANSFER, "it saves a transfer between its neighbours"};
}

berth_status bt_candidate_place(const placement_search *self, const candidate_placement *taken,
                                placement *result, region *memory) {
    const placement_problem *problem = &self->problem;
    result->by_default.device = problem->places[taken->main].device;
    result->is_split = taken->is_split;
    for (size_t t = 0; t < problem->task_count; t++) {
        const task *next = &problem->tasks[t];
        task_reason why = bt_task_reason(self, taken, next, memory);
        result->nodes[next->node->index] = NULL;
        if (why.text != NULL) {
            assignment there = {problem->places[taken->mapping[next->group]].device, why.cause};
            bt_text_append(there.reason.text, sizeof there.reason.text, "%s", why.text);
            TRY(bt_placement_assign(result, next->node->index, &there, memory));
        }
    }
    return bt_region_status(memory, &problem->layout->graph->context->error);
}

static const char *basis(const placement_search *self, const candidate_placement *a,
                         const candidate_placement *b) {
    if (a->measured > 0 && b->measured > 0) {
        return "measured";
    }
    const place *places = self->problem.places;
    if (!places[a->main].calibrated || !places[b->main].calibrated) {
        return "by typical figures";
    }
    return a->measured > 0 || b->measured > 0 ? "partly predicted" : "predicted";
}

short_text bt_choice_reason(placement_search *self, const candidate_placement *taken) {
    const candidate_placement *rival = bt_best_candidate(self, taken);
    short_text reason = {"auto: "};
    if (rival == NULL) {
        bt_text_append(reason.text, sizeof reason.text, "the step can run in no other way");
    } else if (candidate_step(taken) <= candidate_step(rival)) {
        bt_text_append(reason.text, sizeof reason.text, "a step takes %s, and %s on %s (%s)",
                       bt_seconds_text(candidate_step(taken)).text,
                       bt_seconds_text(candidate_step(rival)).text, rival->name.text,
                       basis(self, taken, rival));
    } else {
        bt_text_append(reason.text, sizeof reason.text,
                       "the job is too short to repay the %s that %s is predicted to take to start",
                       bt_seconds_text(rival->predicted.startup).text, rival->name.text);
    }
    return reason;
}
