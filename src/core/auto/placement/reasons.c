/* Puts the causes of a placement into words. */
#include <stdio.h>

#include "core/auto/placement/survey.h"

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

const char *bt_task_reason(const survey *self, const route *taken, const task *next,
                           region *memory) {
    const placement_problem *problem = &self->problem;
    const task_group *group = &problem->groups[next->group];
    size_t where = taken->mapping[next->group];
    const char *main = problem->places[taken->main].device->info.id;
    if (group->pin != NULL) {
        return PINNED_REASON;
    }
    if (where == taken->main) {
        return NULL;
    }
    if (next->answers[taken->main].refusal != NULL) {
        return bt_region_format(memory, "%s declines it: %s", main,
                                next->answers[taken->main].refusal);
    }
    const task *declined = declined_member(problem, next->group, taken->main);
    if (declined != NULL) {
        return bt_region_format(memory, "its weights stay with %s, which %s declines",
                                declined->node->name, main);
    }
    for (size_t p = 0; taken->is_split && p < problem->place_count; p++) {
        const route *whole = &self->routes[p];
        if (p != where && whole->obstacle != NULL && whole->obstacle_status == BERTH_ERROR_MEMORY) {
            return bt_region_format(memory, "%s lacks the memory for the whole step",
                                    problem->places[p].device->info.id);
        }
    }
    if (taken->is_split &&
        bt_task_seconds(problem, next, where) < bt_task_seconds(problem, next, taken->main)) {
        return "it is predicted to be faster here, transfers included";
    }
    return group->weight != NULL && taken->is_split ? "it stays with its weight"
                                                    : "it saves a transfer between its neighbours";
}

static const char *basis(const survey *self, const route *a, const route *b) {
    if (a->measured > 0 && b->measured > 0) {
        return "measured";
    }
    const place *places = self->problem.places;
    if (!places[a->main].calibrated || !places[b->main].calibrated) {
        return "by typical figures";
    }
    return a->measured > 0 || b->measured > 0 ? "partly predicted" : "predicted";
}

short_text bt_choice_reason(survey *self, const route *taken) {
    const route *rival = bt_best_route(self, taken);
    short_text reason = {"auto: "};
    if (rival == NULL) {
        bt_text_append(reason.text, sizeof reason.text, "the step can run in no other way");
    } else if (route_step(taken) <= route_step(rival)) {
        bt_text_append(reason.text, sizeof reason.text, "a step takes %s, and %s on %s (%s)",
                       bt_seconds_text(route_step(taken)).text,
                       bt_seconds_text(route_step(rival)).text, rival->name.text,
                       basis(self, taken, rival));
    } else {
        bt_text_append(reason.text, sizeof reason.text,
                       "the job is too short to repay the %s that %s is predicted to take to start",
                       bt_seconds_text(rival->predicted.startup).text, rival->name.text);
    }
    return reason;
}
