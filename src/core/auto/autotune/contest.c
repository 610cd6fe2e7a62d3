/* Each candidate must first give the default's result, and then beat the best so far. The two are
 * timed in turns, so that a GPU whose clock is still rising favours neither. */
#include "core/auto/autotune/contest.h"

#include <math.h>
#include <string.h>

#include "core/auto/autotune/testbed.h"
#include "core/measure/verify.h"

enum { ROUNDS = 3 };

/* A smaller gain is within the noise, and a larger loss needs no second look. Both are estimates.
 */
static const double winning_ratio = 0.97;
static const double hopeless_ratio = 1.5;

typedef struct {
    const graph_node *node;
    testbed bed;
    contender usual;
    contender best; /* None while the default is. */
    contender challenger;
    tuned_choice *found;
} contest;

/* Leaves each with its least time, since other work on the machine only ever adds to one. */
static berth_status race(const testbed *bed, contender *challenger, contender *holder) {
    double least[] = {INFINITY, INFINITY};
    for (int round = 0; round < ROUNDS && !(least[0] > hopeless_ratio * least[1]); round++) {
        TRY(bt_contender_time(bed, challenger));
        TRY(bt_contender_time(bed, holder));
        least[0] = fmin(least[0], challenger->seconds);
        least[1] = fmin(least[1], holder->seconds);
    }
    challenger->seconds = least[0];
    holder->seconds = least[1];
    return BERTH_OK;
}

static berth_status challenge(contest *self, int candidate) {
    const device *place = self->bed.device;
    TRY(bt_activity_poll(&place->context->activities, &place->context->error));
    double error = 0;
    TRY(bt_contender_open(&self->bed, candidate, &self->challenger, &error));
    if (!(error <= bt_op_tolerance)) {
        self->found->rejected++;
        bt_context_log(place->context, BERTH_LOG_WARNING,
                       "on %s, \"%s\" differs from \"%s\" by %.2g for %s, so it is not used; "
                       "berth verify shows whether the driver is at fault",
                       place->info.id, self->challenger.kernel.name, self->usual.kernel.name, error,
                       self->node->name);
        return BERTH_OK;
    }
    contender *holder = self->best.segment != NULL ? &self->best : &self->usual;
    TRY(race(&self->bed, &self->challenger, holder));
    if (self->challenger.seconds < winning_ratio * holder->seconds) {
        contender beaten = self->best;
        self->best = self->challenger;
        self->challenger = beaten;
    }
    return BERTH_OK;
}

static berth_status try_candidate(contest *self, int candidate) {
    berth_status status = challenge(self, candidate);
    const device *place = self->bed.device;
    bool passed_over =
        status != BERTH_OK && status != BERTH_ERROR_CANCELLED && place->lost.status == BERTH_OK;
    if (passed_over) {
        bt_context_log(place->context, BERTH_LOG_INFO, "\"%s\" is not tried for %s: %s",
                       self->challenger.kernel.name, self->node->name,
                       place->context->error.message);
    }
    bt_contender_close(&self->bed, &self->challenger);
    return passed_over ? BERTH_OK : status;
}

/* The winner of many races may have been lucky in one, so it meets the default once more. */
static berth_status decide(contest *self) {
    bool contested = self->best.segment != NULL;
    TRY(contested ? race(&self->bed, &self->best, &self->usual)
                  : bt_contender_time(&self->bed, &self->usual));
    bool wins = contested && self->best.seconds < winning_ratio * self->usual.seconds;
    const contender *winner = wins ? &self->best : &self->usual;
    tuned_choice *found = self->found;
    found->candidate = winner->candidate;
    found->default_seconds = self->usual.seconds;
    found->seconds = winner->seconds;
    memcpy(found->name, winner->kernel.name, sizeof found->name);
    return BERTH_OK;
}

static berth_status run_contest(contest *self, device *place, double deadline) {
    tuned_choice *found = self->found;
    double error = 0;
    TRY(bt_testbed_open(&self->bed, place, &self->node->op));
    TRY(bt_contender_open(&self->bed, 0, &self->usual, &error));
    /* As after a logarithm. With no result to compare, no candidate can be trusted. */
    if (isnan(error)) {
        found->tried = self->usual.kernel.alternatives;
        return decide(self);
    }
    TRY(found->candidate > 0 ? try_candidate(self, found->candidate) : BERTH_OK);
    do {
        TRY(++found->tried != found->candidate ? try_candidate(self, found->tried) : BERTH_OK);
    } while (found->tried < self->usual.kernel.alternatives &&
             bt_context_now(place->context) < deadline);
    return decide(self);
}

berth_status bt_hold_contest(device *place, const graph_node *node, double deadline,
                             tuned_choice *found) {
    berth_context *context = place->context;
    bt_error earlier = context->error;
    tuned_choice outcome = *found;
    contest self = {node, .found = &outcome};
    berth_status status = run_contest(&self, place, deadline);
    bt_contender_close(&self.bed, &self.best);
    bt_contender_close(&self.bed, &self.usual);
    bt_testbed_close(&self.bed);
    TRY(bt_context_report(context, &place->lost));
    if (status == BERTH_ERROR_CANCELLED) {
        return status;
    }
    if (status == BERTH_OK) {
        *found = outcome;
    } else {
        bt_context_log(context, BERTH_LOG_WARNING, "%s is not tuned: %s", node->name,
                       context->error.message);
    }
    context->error = earlier;
    return BERTH_OK;
}
