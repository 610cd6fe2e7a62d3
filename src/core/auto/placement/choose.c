/* How "auto" chooses: it prunes the candidates by their predictions, and times those that are
 * close. */
#include <math.h>

#include "core/auto/placement/search.h"

/* A prediction for a model that is unlike the probes can be off by about half of this. */
static const double close_ratio = 2;

/* Trials may take this long, or this share of a longer job; but never much of a short one. */
static const double trial_seconds = 1;
static const double trial_share = 0.04;
static const double largest_share = 0.5;

/* A length that was only assumed earns no longer a budget. */
static double budget_for(const placement_request *request, double job) {
    return fmin(fmax(trial_seconds, request->steps > 0 ? trial_share * job : 0),
                largest_share * job);
}

double bt_trial_budget(const placement_request *request, double step) {
    return budget_for(request, request_steps(request) * step);
}

static bool is_close(const placement_search *self, const candidate_placement *next,
                     const candidate_placement *best) {
    double margin = next->measured > 0 && best->measured > 0 ? 1 : close_ratio;
    return bt_candidate_is_eligible(self, next) &&
           candidate_job(self, next) <= margin * candidate_job(self, best);
}

/* Only a device that may be chosen is opened. What it then says may bring others into reach. */
static berth_status ask_close_candidates(placement_search *self) {
    bool changed = true;
    while (changed) {
        const candidate_placement *best = bt_best_candidate(self, NULL);
        unsigned places = 0;
        for (size_t r = 0; best != NULL && r < self->candidate_count; r++) {
            const candidate_placement *next = &self->candidates[r];
            places |= is_close(self, next, best) ? next->places : 0;
        }
        TRY(bt_search_ask(self, places, &changed));
    }
    return BERTH_OK;
}

static berth_status time_close_candidates(placement_search *self, const candidate_placement *best) {
    bool close[MAX_PLACES + 1] = {false};
    size_t count = 0;
    double cost = 0;
    for (size_t r = 0; r < self->candidate_count; r++) {
        close[r] = is_close(self, &self->candidates[r], best);
        count += close[r];
        cost += close[r] && self->candidates[r].measured == 0
                    ? bt_trial_seconds(&self->candidates[r])
                    : 0;
    }
    if (count < 2 || cost > budget_for(self->request, candidate_job(self, best))) {
        return BERTH_OK;
    }
    for (size_t r = 0; r < self->candidate_count; r++) {
        if (close[r] && self->candidates[r].measured == 0) {
            TRY(bt_candidate_time(self, &self->candidates[r], false));
        }
    }
    return BERTH_OK;
}

static berth_status fail_without_candidate(const placement_search *self) {
    bt_error *error = &self->problem.layout->graph->context->error;
    bt_error_set(error, BERTH_ERROR_NO_DEVICE, "no device can run %s",
                 self->problem.layout->graph->name);
    for (size_t r = 0; r < self->candidate_count; r++) {
        const candidate_placement *next = &self->candidates[r];
        if (next->obstacle != NULL && self->problem.places[next->main].eligible) {
            error->status = next->obstacle_status;
            bt_text_append(error->message, sizeof error->message, "; %s", next->obstacle);
        }
    }
    return error->status;
}

berth_status bt_search_choose(placement_search *self, berth_effort effort,
                              candidate_placement **chosen) {
    const berth_context *context = self->problem.layout->graph->context;
    TRY(effort == BERTH_EFFORT_RECALL ? BERTH_OK : ask_close_candidates(self));
    *chosen = bt_best_candidate(self, NULL);
    if (*chosen != NULL && effort == BERTH_EFFORT_MEASURE && !context->options.deterministic) {
        TRY(time_close_candidates(self, *chosen));
        *chosen = bt_best_candidate(self, NULL);
    }
    return *chosen != NULL ? BERTH_OK : fail_without_candidate(self);
}
