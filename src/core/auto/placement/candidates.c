/* Works out a search's candidates: one that is based on each place, and one that is cut freely. */
#include <math.h>
#include <string.h>

#include "core/auto/placement/search.h"

/* A cut must be predicted to save this share of the job, which is within the model's error. */
static const double least_saving = 0.02;

/* Parts of a batch need the weights and their state, the sums of their gradients, and some more. */
static const double memory_to_shrink = 1.5;

/* Cutting a batch changes what BatchNormalization does, so it must be this many times as fast. */
static const double gain_to_shrink = 2;

/* Up to this many groups, a search is quick enough to start from every candidate. */
enum { SMALL_PROBLEM = 64 };

static double *prices_of(const placement_search *self, size_t group) {
    return self->prices + group * self->problem.place_count;
}

/* Prices each group at each of the places in `open`, or only at its pin. */
static void set_prices(const placement_search *self, unsigned open) {
    const placement_problem *problem = &self->problem;
    for (size_t g = 0; g < problem->group_count; g++) {
        const device *pin = problem->groups[g].pin;
        for (size_t p = 0; p < problem->place_count; p++) {
            bool allowed =
                pin != NULL ? pin == problem->places[p].device : (open & PLACE_BIT(p)) != 0;
            prices_of(self, g)[p] = allowed ? 0 : INFINITY;
        }
    }
    for (size_t t = 0; t < problem->task_count; t++) {
        double *prices = prices_of(self, problem->tasks[t].group);
        for (size_t p = 0; p < problem->place_count; p++) {
            prices[p] += isinf(prices[p]) ? 0 : bt_task_seconds(problem, &problem->tasks[t], p);
        }
    }
}

/* `places` with one more, unless they may already reach its card. Two devices on one card share its
 * memory and its arithmetic, so a step never uses both. */
static unsigned with_place(const placement_problem *problem, unsigned places, size_t added) {
    for (size_t p = 0; p < problem->place_count; p++) {
        if ((places & PLACE_BIT(p)) != 0 &&
            bt_may_be_one_card(problem->places[p].device, problem->places[added].device)) {
            return places;
        }
    }
    return places | PLACE_BIT(added);
}

static unsigned with_eligible(const placement_problem *problem, unsigned places) {
    for (size_t p = 0; p < problem->place_count; p++) {
        places = problem->places[p].eligible ? with_place(problem, places, p) : places;
    }
    return places;
}

static size_t cheapest_place(const placement_search *self, size_t group) {
    const double *prices = prices_of(self, group);
    size_t best = 0;
    for (size_t p = 1; p < self->problem.place_count; p++) {
        best = prices[p] < prices[best] ? p : best;
    }
    return best;
}

/* Puts each group at `main` if it may go there, and otherwise where it is cheapest. Returns a group
 * that can go nowhere, or NO_GROUP. */
static size_t start_at(const placement_search *self, size_t main, uint8_t *mapping) {
    size_t stranded = NO_GROUP;
    for (size_t g = self->problem.group_count; g-- > 0;) {
        bool stays = main < self->problem.place_count && !isinf(prices_of(self, g)[main]);
        mapping[g] = (uint8_t)(stays ? main : cheapest_place(self, g));
        stranded = isinf(prices_of(self, g)[mapping[g]]) ? g : stranded;
    }
    return stranded;
}

static void report_stranded(placement_search *self, candidate_placement *next, size_t group) {
    placement_problem *problem = &self->problem;
    const device *pin = problem->groups[group].pin;
    for (size_t t = 0; t < problem->task_count && next->obstacle == NULL; t++) {
        const task *member = &problem->tasks[t];
        for (size_t p = 0; member->group == group && p < problem->place_count; p++) {
            const device *there = problem->places[p].device;
            if ((pin != NULL ? there == pin : p == next->main) &&
                member->answers[p].refusal != NULL) {
                next->obstacle =
                    bt_region_format(&problem->memory, "%s cannot run %s: %s", there->info.id,
                                     member->node->name, member->answers[p].refusal);
            }
        }
    }
    next->obstacle_status = BERTH_ERROR_UNSUPPORTED;
}

static void check_memory(placement_search *self, candidate_placement *next) {
    placement_problem *problem = &self->problem;
    for (size_t p = 0; p < problem->place_count && next->obstacle == NULL; p++) {
        const place *there = &problem->places[p];
        memory_use needed = problem->traffic + problem->most_scratch > there->capacity
                                ? bt_memory_use(problem, next->mapping, p)
                                : (memory_use){0};
        if (needed.peak > there->capacity) {
            next->is_over_budget = true;
            next->could_shrink = needed.lasting * memory_to_shrink <= there->capacity;
            next->obstacle =
                bt_region_format(&problem->memory, "the step needs %s on %s, which can give %s",
                                 bt_bytes_text((uint64_t)needed.peak).text, there->device->info.id,
                                 bt_bytes_text((uint64_t)there->capacity).text);
            next->obstacle_status = BERTH_ERROR_MEMORY;
        }
    }
}

void bt_candidate_describe(placement_search *self, candidate_placement *next) {
    const placement_problem *problem = &self->problem;
    next->places =
        next->obstacle == NULL ? bt_places_used(problem, next->mapping) : PLACE_BIT(next->main);
    next->predicted = bt_estimate(problem, next->mapping);
    const char *joint = next->is_split ? " split with " : " with ";
    bt_text_append(next->name.text, sizeof next->name.text, "%s",
                   problem->places[next->main].device->info.id);
    for (size_t p = 0; p < problem->place_count; p++) {
        if (p != next->main && (next->places & PLACE_BIT(p)) != 0) {
            bt_text_append(next->name.text, sizeof next->name.text, "%s%s", joint,
                           problem->places[p].device->info.id);
            joint = " and ";
        }
    }
    for (size_t t = 0; t < problem->task_count; t++) {
        const task *member = &problem->tasks[t];
        next->fallbacks += member->answers[next->main].refusal != NULL &&
                           problem->groups[member->group].pin == NULL;
    }
    check_memory(self, next);
}

/* Beside ops that fall back, a light group may follow them to save a copy, but never for speed. */
static void hold_at(const placement_search *self, size_t main) {
    const double reluctance = 1.001;
    for (size_t g = 0; g < self->problem.group_count; g++) {
        double *prices = prices_of(self, g);
        for (size_t p = 0; p < self->problem.place_count && !isinf(prices[main]); p++) {
            if (p != main) {
                prices[p] = self->problem.groups[g].heavy
                                ? INFINITY
                                : fmax(prices[p], prices[main]) * reluctance;
            }
        }
    }
}

static berth_status find_based_candidate(placement_search *self, size_t main,
                                         candidate_placement *next) {
    const placement_problem *problem = &self->problem;
    *next = (candidate_placement){next->mapping, main, .obstacle = problem->places[main].failure,
                                  .obstacle_status = BERTH_ERROR_DEVICE};
    set_prices(self, PLACE_BIT(main));
    if (start_at(self, main, next->mapping) != NO_GROUP && next->obstacle == NULL) {
        set_prices(self, with_eligible(problem, PLACE_BIT(main)));
        size_t stranded = start_at(self, main, next->mapping);
        if (stranded != NO_GROUP) {
            report_stranded(self, next, stranded);
        } else {
            hold_at(self, main);
            TRY(bt_refine(problem, self->prices, next->mapping));
        }
    }
    bt_candidate_describe(self, next);
    return BERTH_OK;
}

static double predicted_job(const placement_problem *problem, const uint8_t *mapping) {
    estimate parts = bt_estimate(problem, mapping);
    return bt_overflow(problem, mapping) > 0
               ? INFINITY
               : parts.startup + problem->steps * step_seconds(&parts);
}

/* The eligible places by the time of their own candidates, so that each card gets its faster one.
 */
static size_t rank_places(const placement_search *self, size_t order[MAX_PLACES]) {
    size_t count = 0;
    for (size_t p = 0; p < self->problem.place_count; p++) {
        if (!self->problem.places[p].eligible) {
            continue;
        }
        size_t at = count++;
        for (; at > 0 && candidate_job(self, &self->candidates[p]) <
                             candidate_job(self, &self->candidates[order[at - 1]]);
             at--) {
            order[at] = order[at - 1];
        }
        order[at] = p;
    }
    return count;
}

static size_t busiest_place(const placement_search *self, const uint8_t *mapping) {
    const placement_problem *problem = &self->problem;
    double flops[MAX_PLACES] = {0};
    for (size_t t = 0; t < problem->task_count; t++) {
        const task *member = &problem->tasks[t];
        if (problem->groups[member->group].pin == NULL) {
            flops[mapping[member->group]] += 1 + bt_operation_flops(&member->node->op);
        }
    }
    size_t best = 0;
    for (size_t p = 1; p < problem->place_count; p++) {
        best = flops[p] > flops[best] ? p : best;
    }
    return best;
}

/* What the job would take if every group ran where it is cheapest, and copies were free. */
static double lower_bound(const placement_search *self) {
    double seconds = 0;
    for (size_t g = 0; g < self->problem.group_count; g++) {
        seconds += prices_of(self, g)[cheapest_place(self, g)];
    }
    return seconds * self->problem.steps;
}

static berth_status find_cut(placement_search *self, candidate_placement *cut) {
    const placement_problem *problem = &self->problem;
    size_t order[MAX_PLACES + 1];
    size_t count = rank_places(self, order);
    unsigned open = 0;
    for (size_t i = 0; i < count; i++) {
        open = with_place(problem, open, order[i]);
    }
    const candidate_placement *plain = bt_best_candidate(self, NULL);
    double to_beat = plain == NULL ? INFINITY : candidate_job(self, plain) * (1 - least_saving);
    set_prices(self, open);
    if (count < 2 || !(lower_bound(self) < to_beat)) {
        return BERTH_OK;
    }
    order[count] = MAX_PLACES;
    size_t starts = problem->group_count <= SMALL_PROBLEM ? count + 1 : 1;
    for (size_t i = 0; i < starts; i++) {
        start_at(self, order[i], self->spare);
        TRY(bt_refine(problem, self->prices, self->spare));
        double seconds = predicted_job(problem, self->spare);
        if (seconds < to_beat) {
            to_beat = seconds;
            memcpy(cut->mapping, self->spare, problem->group_count);
            *cut = (candidate_placement){cut->mapping, busiest_place(self, self->spare),
                                         .is_split = true};
            bt_candidate_describe(self, cut);
            self->candidate_count = problem->place_count + 1;
        }
    }
    return BERTH_OK;
}

berth_status bt_search_find_candidates(placement_search *self) {
    placement_problem *problem = &self->problem;
    self->candidate_count = problem->place_count;
    for (size_t p = 0; p < problem->place_count; p++) {
        TRY(find_based_candidate(self, p, &self->candidates[p]));
    }
    TRY(self->may_cut ? find_cut(self, &self->candidates[problem->place_count]) : BERTH_OK);
    bt_search_recall(self);
    return bt_region_status(&problem->memory, &problem->layout->graph->context->error);
}

candidate_placement *bt_candidate_on(placement_search *self, const device *main) {
    for (size_t p = 0; p < self->problem.place_count; p++) {
        if (self->problem.places[p].device == main) {
            return &self->candidates[p];
        }
    }
    return NULL;
}

bool bt_candidate_is_eligible(const placement_search *self, const candidate_placement *next) {
    return next->obstacle == NULL && self->problem.places[next->main].eligible;
}

candidate_placement *bt_best_candidate(placement_search *self, const candidate_placement *other) {
    candidate_placement *best = NULL;
    for (size_t r = 0; r < self->candidate_count; r++) {
        candidate_placement *next = &self->candidates[r];
        if (next != other && bt_candidate_is_eligible(self, next) &&
            (best == NULL || candidate_job(self, next) < candidate_job(self, best))) {
            best = next;
        }
    }
    return best;
}

/* Of two over budget: one that could shrink, the faster of two such, or else the larger. */
static bool shrinks_better(const placement_search *self, const candidate_placement *next,
                           const candidate_placement *other) {
    const place *places = self->problem.places;
    if (next->could_shrink != other->could_shrink) {
        return next->could_shrink;
    }
    return next->could_shrink ? candidate_job(self, next) < candidate_job(self, other)
                              : places[next->main].capacity > places[other->main].capacity;
}

candidate_placement *bt_candidate_to_shrink(placement_search *self) {
    candidate_placement *found = NULL;
    for (size_t p = 0; p < self->problem.place_count; p++) {
        candidate_placement *next = &self->candidates[p];
        if (next->is_over_budget && self->problem.places[p].eligible &&
            (found == NULL || shrinks_better(self, next, found))) {
            found = next;
        }
    }
    const candidate_placement *whole = bt_best_candidate(self, NULL);
    if (found == NULL || whole == NULL) {
        return found;
    }
    bool pays = gain_to_shrink * candidate_job(self, found) < candidate_job(self, whole);
    return found->could_shrink && pays ? found : NULL;
}
