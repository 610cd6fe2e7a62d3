/* Each candidate must first give the default's result, and then beat the best so far. The two are
 * timed in turns, so that a GPU whose clock is still rising favours neither. */
#include "core/auto/autotune/compare.h"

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
    kernel_candidate usual;
    kernel_candidate best; /* None while the default is. */
    kernel_candidate challenger;
    tuned_choice *found;
} comparison;

static berth_status race(kernel_candidate *challenger, kernel_candidate *holder) {
    time_samples times[2] = {0};
    do {
        TRY(bt_kernel_candidate_time(challenger, &times[0]));
        TRY(bt_kernel_candidate_time(holder, &times[1]));
    } while (times[0].count < ROUNDS && challenger->seconds <= hopeless_ratio * holder->seconds);
    return BERTH_OK;
}

static berth_status challenge(comparison *self, int candidate) {
    const device *place = self->bed.device;
    TRY(bt_activity_poll(&place->context->activities, &place->context->error));
    double error = 0;
    TRY(bt_kernel_candidate_open(&self->bed, candidate, &self->challenger, &error));
    if (!(error <= bt_op_tolerance)) {
        self->found->rejected++;
        bt_context_log(place->context, BERTH_LOG_WARNING,
                       "on %s, \"%s\" differs from \"%s\" by %.2g for %s, so it is not used; "
                       "berth verify shows whether the driver is at fault",
                       place->info.id, self->challenger.kernel.name, self->usual.kernel.name, error,
                       self->node->name);
        return BERTH_OK;
    }
    kernel_candidate *holder = self->best.segment != NULL ? &self->best : &self->usual;
    TRY(race(&self->challenger, holder));
    if (self->challenger.seconds < winning_ratio * holder->seconds) {
        kernel_candidate beaten = self->best;
        self->best = self->challenger;
        self->challenger = beaten;
    }
    return BERTH_OK;
}

static berth_status try_candidate(comparison *self, int candidate) {
    berth_status status = challenge(self, candidate);
    const device *place = self->bed.device;
    bool passed_over =
        status != BERTH_OK && status != BERTH_ERROR_CANCELLED && place->lost.status == BERTH_OK;
    if (passed_over) {
        bt_context_log(place->context, BERTH_LOG_INFO, "\"%s\" is not tried for %s: %s",
                       self->challenger.kernel.name, self->node->name,
                       place->context->error.message);
    }
    bt_kernel_candidate_close(&self->challenger);
    return passed_over ? BERTH_OK : status;
}

/* The winner of many races may have been lucky in one, so it meets the default once more. */
static berth_status decide(comparison *self) {
    bool has_rival = self->best.segment != NULL;
    TRY(has_rival ? race(&self->best, &self->usual)
                  : bt_kernel_candidate_time(&self->usual, &(time_samples){0}));
    bool wins = has_rival && self->best.seconds < winning_ratio * self->usual.seconds;
    const kernel_candidate *winner = wins ? &self->best : &self->usual;
    tuned_choice *found = self->found;
    found->candidate = winner->number;
    found->default_seconds = self->usual.seconds;
    found->seconds = winner->seconds;
    memcpy(found->name, winner->kernel.name, sizeof found->name);
    return BERTH_OK;
}

static berth_status compare(comparison *self, device *place, double deadline) {
    tuned_choice *found = self->found;
    double error = 0;
    TRY(bt_testbed_open(&self->bed, place, &self->node->op));
    TRY(bt_kernel_candidate_open(&self->bed, 0, &self->usual, &error));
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

berth_status bt_compare_kernels(device *place, const graph_node *node, double deadline,
                                tuned_choice *found) {
    berth_context *context = place->context;
    bt_error earlier = context->error;
    tuned_choice outcome = *found;
    comparison self = {node, .found = &outcome};
    berth_status status = compare(&self, place, deadline);
    bt_kernel_candidate_close(&self.best);
    bt_kernel_candidate_close(&self.usual);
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
