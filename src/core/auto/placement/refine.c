/* Improves a mapping by passes in the manner of Fiduccia and Mattheyses.
 *
 * Moving one op to another device nearly always loses, to the copies on both sides of it; only a
 * whole run of ops gains. So a pass moves every group to one place, the most promising first, even
 * at a loss, and then goes back to the best mapping that it came through.
 */
#include <math.h>
#include <string.h>

#include "core/auto/placement/problem.h"

/* Two or three rounds nearly always settle it. */
enum { MAX_ROUNDS = 8 };

/* Less than this share of the job is rounding. */
static const double least_gain = 1e-9;

typedef struct {
    const placement_problem *problem;
    const double *prices;
    uint8_t *mapping;
    uint8_t *earlier;  /* The mapping as the pass began. */
    uint32_t *readers; /* By flow and place: how many groups there read it. */
    size_t residents[MAX_PLACES];
    double *losses; /* By group: what moving it now would add; infinite once it cannot move. */
    /* A tournament: entry i is the group of least loss among entries 2i and 2i + 1, and the groups
     * themselves are the entries from `group_count` on. */
    size_t *winners;
    size_t *moved;
    double seconds; /* For each step, with its share of all that is paid once. */
} refiner;

static double price(const refiner *self, size_t group, size_t where) {
    return self->prices[group * self->problem->place_count + where];
}

static double copies_around(const refiner *self, const task_group *group) {
    const placement_problem *problem = self->problem;
    estimate parts = {0};
    for (size_t i = 0; i < group->flows.count; i++) {
        const flow *next = &problem->flows[group->flows.items[i]];
        const uint32_t *counts = self->readers + group->flows.items[i] * problem->place_count;
        unsigned users = 0;
        for (size_t p = 0; p < problem->place_count; p++) {
            users |= counts[p] > 0 ? PLACE_BIT(p) : 0;
        }
        bt_add_copies(problem, next, next->owner == NO_GROUP ? 0 : self->mapping[next->owner],
                      users, &parts);
    }
    return step_seconds(&parts) + parts.startup / problem->steps;
}

/* An owner counts as a reader too, which changes nothing: no copy goes to where it comes from. */
static void count_in(refiner *self, size_t group, size_t where, bool arriving) {
    const task_group *members = &self->problem->groups[group];
    for (size_t i = 0; i < members->flows.count; i++) {
        uint32_t *count =
            &self->readers[members->flows.items[i] * self->problem->place_count + where];
        *count = arriving ? *count + 1 : *count - 1;
    }
    self->residents[where] = arriving ? self->residents[where] + 1 : self->residents[where] - 1;
}

static void relocate(refiner *self, size_t group, size_t target) {
    count_in(self, group, self->mapping[group], false);
    self->mapping[group] = (uint8_t)target;
    count_in(self, group, target, true);
}

/* Without the start-up of either place, which is no guide to the order of moves. */
static double loss_of_moving(refiner *self, size_t group, size_t target) {
    size_t origin = self->mapping[group];
    if (origin == target || isinf(price(self, group, target))) {
        return INFINITY;
    }
    const task_group *members = &self->problem->groups[group];
    double before = price(self, group, origin) + copies_around(self, members);
    relocate(self, group, target);
    double after = price(self, group, target) + copies_around(self, members);
    relocate(self, group, origin);
    return after - before;
}

/* Of two equal losses the earlier group's wins. */
static void set_loss(refiner *self, size_t group, double loss) {
    self->losses[group] = loss;
    for (size_t entry = (self->problem->group_count + group) / 2; entry > 0; entry /= 2) {
        size_t a = self->winners[2 * entry];
        size_t b = self->winners[2 * entry + 1];
        bool ties = self->losses[a] == self->losses[b];
        self->winners[entry] = (ties ? a < b : self->losses[a] < self->losses[b]) ? a : b;
    }
}

/* Another reader's loss changes only when the owner moves, or a count comes near 0. */
static void review_neighbours(refiner *self, size_t group, size_t origin, size_t target) {
    const placement_problem *problem = self->problem;
    const task_group *members = &problem->groups[group];
    for (size_t i = 0; i < members->flows.count; i++) {
        const flow *next = &problem->flows[members->flows.items[i]];
        const uint32_t *counts = self->readers + members->flows.items[i] * problem->place_count;
        if (next->owner != group && counts[origin] > 2 && counts[target] > 2) {
            continue;
        }
        for (size_t r = 0; r <= next->readers.count; r++) {
            size_t other = r < next->readers.count ? next->readers.items[r] : next->owner;
            if (other != NO_GROUP) {
                set_loss(self, other, loss_of_moving(self, other, target));
            }
        }
    }
}

/* Makes the best move toward `target`, and returns its group; or NO_GROUP if none is left. */
static size_t advance(refiner *self, size_t target) {
    const placement_problem *problem = self->problem;
    size_t best = self->winners[1];
    if (isinf(self->losses[best])) {
        return NO_GROUP;
    }
    size_t origin = self->mapping[best];
    double opened = self->residents[target] == 0 ? problem->places[target].startup : 0;
    double closed = self->residents[origin] == 1 ? problem->places[origin].startup : 0;
    self->seconds += self->losses[best] + (opened - closed) / problem->steps;
    relocate(self, best, target);
    set_loss(self, best, INFINITY);
    review_neighbours(self, best, origin, target);
    return best;
}

/* Returns whether it gained. Fitting in memory comes before any time. */
static bool pass_toward(refiner *self, size_t target) {
    const placement_problem *problem = self->problem;
    memcpy(self->earlier, self->mapping, problem->group_count);
    for (size_t g = 0; g < problem->group_count; g++) {
        set_loss(self, g, loss_of_moving(self, g, target));
    }
    double best_seconds = self->seconds;
    double best_overflow = bt_overflow(problem, self->mapping);
    size_t kept = 0;
    size_t count = 0;
    while ((self->moved[count] = advance(self, target)) != NO_GROUP) {
        count++;
        bool faster = self->seconds < best_seconds * (1 - least_gain);
        double overflow =
            faster || best_overflow > 0 ? bt_overflow(problem, self->mapping) : INFINITY;
        if (overflow < best_overflow || (overflow == best_overflow && faster)) {
            best_seconds = self->seconds;
            best_overflow = overflow;
            kept = count;
        }
    }
    while (count > kept) {
        count--;
        relocate(self, self->moved[count], self->earlier[self->moved[count]]);
    }
    self->seconds = best_seconds;
    return kept > 0;
}

static void improve(refiner *self) {
    const placement_problem *problem = self->problem;
    for (size_t g = 0; g < problem->group_count; g++) {
        count_in(self, g, self->mapping[g], true);
        self->winners[problem->group_count + g] = g;
    }
    estimate parts = bt_estimate(problem, self->mapping);
    self->seconds = step_seconds(&parts) + parts.startup / problem->steps;
    bool gained = true;
    for (int round = 0; round < MAX_ROUNDS && gained; round++) {
        gained = false;
        for (size_t target = 0; target < problem->place_count; target++) {
            gained |= pass_toward(self, target);
        }
    }
}

berth_status bt_refine(const placement_problem *self, const double *prices, uint8_t *mapping) {
    region memory = {0};
    size_t groups = self->group_count;
    refiner state = {
        .problem = self,
        .prices = prices,
        .earlier = bt_region_alloc(&memory, groups, 1),
        .readers = bt_region_alloc(&memory, self->flow_count * self->place_count, sizeof(uint32_t)),
        .losses = bt_region_alloc(&memory, groups, sizeof(double)),
        .winners = bt_region_alloc(&memory, 2 * groups, sizeof(size_t)),
        .moved = bt_region_alloc(&memory, groups + 1, sizeof(size_t)),
    };
    state.mapping = mapping;
    bool ready = state.earlier != NULL && state.readers != NULL && state.losses != NULL &&
                 state.winners != NULL && state.moved != NULL;
    if (ready && groups > 0) {
        improve(&state);
    }
    bt_region_free(&memory);
    return ready ? BERTH_OK : FAIL_MEMORY(&self->layout->graph->context->error);
}
