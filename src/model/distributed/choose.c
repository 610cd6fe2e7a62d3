/* Settles the shares of devices that were named, and lets "auto" add a device that measures faster.
 */
#include <math.h>

#include "base/numbers.h"
#include "model/distributed/sharing.h"

/* A measured gain needs less of a margin than a predicted one. */
static const double least_measured_gain = 1.05;

typedef struct {
    const device_group_request *request;
    model_job subject;
    dry_run own;
    forecast outlook;
    double budget; /* The seconds that are left for trials. */
    berth_figure step;
} chooser;

static berth_context *context_of(const chooser *self) {
    return self->request->model->context;
}

static berth_status look_ahead(chooser *self, search_scope scope) {
    TRY(bt_search_open(&self->own.search, &self->own.placing, scope));
    unsigned named = 0;
    for (size_t i = 0; scope.sharers != NULL && i < scope.sharers->count; i++) {
        named |= PLACE_BIT(bt_candidate_on(&self->own.search, scope.sharers->devices[i])->main);
    }
    bool changed = false;
    TRY(scope.effort > BERTH_EFFORT_RECALL ? bt_search_ask(&self->own.search, named, &changed)
                                           : BERTH_OK);
    return bt_forecast_make(&self->outlook, &self->subject, &self->own.search, scope,
                            self->request->batch_size);
}

static void set_budget(chooser *self, double seconds) {
    bool measures =
        self->request->effort == BERTH_EFFORT_MEASURE && !context_of(self)->options.deterministic;
    self->budget = measures ? bt_trial_budget(&self->own.placing.request, seconds) : 0;
}

/* Times a device group, and shares its batch out again by what each replica took. */
static berth_status try_out(chooser *self, device_group *sharers, double *seconds) {
    int64_t batch_size = self->request->batch_size;
    device_group_timing timing;
    self->budget -= bt_device_group_trial_seconds(&self->outlook, sharers, batch_size);
    TRY(bt_time_device_group(self->request->model, sharers, batch_size, &timing));
    *seconds = timing.step;
    if (timing.step == 0 || sharers->count == 1) {
        return BERTH_OK;
    }
    division whole = {sharers->shares, sharers->count, batch_size, self->outlook.least};
    for (size_t replica = 0; replica < sharers->count; replica++) {
        double predicted = bt_forecast_replica(&self->outlook, sharers, replica,
                                               (double)samples_of(whole, replica));
        bt_pace_of(&self->outlook, sharers->devices[replica])->correction *=
            timing.replicas[replica] > 0 ? timing.replicas[replica] / predicted : 1;
    }
    bt_forecast_balance(&self->outlook, sharers, batch_size);
    return BERTH_OK;
}

/* A device's own figures and another's typical ones cannot be compared. */
static berth_status look_at_device_group(chooser *self, const device_group *sharers,
                                         bool *calibrated) {
    search_scope scope = {self->request->effort, .loaded_only = true, .sharers = sharers};
    for (size_t replica = 0; scope.effort > BERTH_EFFORT_RECALL && replica < sharers->count;
         replica++) {
        TRY(bt_device_open(sharers->devices[replica]));
    }
    TRY(bt_dry_run_build(&self->own, &self->subject, self->request->batch_size));
    TRY(look_ahead(self, scope));
    *calibrated = true;
    for (size_t replica = 0; replica < sharers->count; replica++) {
        *calibrated &= bt_pace_of(&self->outlook, sharers->devices[replica])->calibrated;
    }
    if (*calibrated) {
        return BERTH_OK;
    }
    bt_search_close(&self->own.search);
    self->own.search = (placement_search){0};
    scope.typical = true;
    return look_ahead(self, scope);
}

static berth_status settle_shares(chooser *self, device_group *named) {
    const device_group_request *request = self->request;
    bool calibrated = false;
    TRY(look_at_device_group(self, named, &calibrated));
    bt_forecast_balance(&self->outlook, named, request->batch_size);
    double seconds = bt_forecast_step(&self->outlook, named, request->batch_size);
    self->step = calibrated ? (berth_figure){seconds, BERTH_SOURCE_PREDICTED} : (berth_figure){0};
    set_budget(self, seconds);
    double measured = 0;
    if (bt_device_group_trial_seconds(&self->outlook, named, request->batch_size) <= self->budget) {
        TRY(try_out(self, named, &measured));
    }
    bt_text_append(named->reason.text, sizeof named->reason.text, "; shares follow %s",
                   measured > 0 ? "a trial"
                                : (calibrated ? "each device's calibration" : "typical figures"));
    return BERTH_OK;
}

/* The group with the device that is predicted to shorten the job most, or with a count of 0. */
static device_group best_addition(const chooser *self, const device_group *present) {
    int64_t batch_size = self->request->batch_size;
    double steps = request_steps(&self->own.placing.request);
    double shortest = bt_forecast_step(&self->outlook, present, batch_size) / LEAST_SHARING_GAIN;
    device_group best = {0};
    for (size_t i = 0; i < self->outlook.count; i++) {
        const pace *extra = &self->outlook.paces[i];
        if (extra->eligible && bt_could_join(present, extra)) {
            device_group larger =
                bt_forecast_join(&self->outlook, *present, extra->device, batch_size);
            double seconds =
                bt_forecast_step(&self->outlook, &larger, batch_size) + extra->startup / steps;
            best = seconds < shortest ? larger : best;
            shortest = fmin(seconds, shortest);
        }
    }
    return best;
}

static berth_status add_devices(chooser *self, device_group *present) {
    int64_t batch_size = self->request->batch_size;
    double alone = 0;
    double seconds = 0;
    for (device_group larger; (larger = best_addition(self, present)).count > 0;
         *present = larger) {
        double cost =
            bt_device_group_trial_seconds(&self->outlook, &larger, batch_size) +
            (alone == 0 ? bt_device_group_trial_seconds(&self->outlook, present, batch_size) : 0);
        if (cost > self->budget) {
            break;
        }
        if (alone == 0) {
            TRY(try_out(self, present, &alone));
            seconds = alone;
        }
        double shared = 0;
        TRY(alone > 0 ? try_out(self, &larger, &shared) : BERTH_OK);
        if (shared == 0 || shared * least_measured_gain > seconds) {
            break;
        }
        seconds = shared;
        self->step = (berth_figure){seconds, BERTH_SOURCE_MEASURED};
        larger.reason = (short_text){""};
        bt_text_append(larger.reason.text, sizeof larger.reason.text,
                       "auto: a shared step takes %s, and %s on %s alone (measured)",
                       bt_seconds_text(seconds).text, bt_seconds_text(alone).text,
                       larger.devices[0]->info.id);
    }
    return BERTH_OK;
}

static berth_status choose_devices(chooser *self, device_group *found) {
    const device_group_request *request = self->request;

    placement_search *search = &self->own.search;
    TRY(bt_dry_run_build(&self->own, &self->subject, request->batch_size));
    assignment obvious;
    TRY(bt_obvious_device(&self->own.placing, request->effort, &obvious));
    *found = (device_group){1, {obvious.device}, .reason = obvious.reason};
    if (obvious.device != NULL) {
        return BERTH_OK;
    }
    TRY(look_ahead(self, (search_scope){request->effort, .may_cut = !request->needs_device}));
    const candidate_placement *best = bt_best_candidate(search, NULL);
    const candidate_placement *taken = best != NULL ? best : bt_candidate_to_shrink(search);
    if (taken == NULL) {
        found->count = 0;
        return request->needs_device
                   ? FAIL(&context_of(self)->error, BERTH_ERROR_MEMORY,
                          "no device has room for this rank's share of a batch; name one")
                   : BERTH_OK;
    }
    *found = (device_group){
        1, {search->problem.places[taken->main].device}, .reason = bt_choice_reason(search, taken)};
    set_budget(self, candidate_step(taken));
    bool is_whole = best != NULL && best->places == PLACE_BIT(best->main);
    return request->may_choose && is_whole ? add_devices(self, found) : BERTH_OK;
}

static bool has_same_devices(const device_group *a, const device_group *b) {
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++) {
        same = a->devices[i] == b->devices[i];
    }
    return same;
}

/* Timing would give other shares, and so other bits. Returns whether that settles the group. */
static bool resume(const device_group_request *request, device_group *found) {
    device_group earlier;
    if (request->earlier == NULL ||
        bt_select_device_group(request->model->context, request->earlier, &earlier) != BERTH_OK ||
        earlier.count == 0 || (earlier.count > 1 && earlier.shares[0] == 0) ||
        (found->is_named && !has_same_devices(found, &earlier))) {
        return false;
    }
    earlier.is_named = found->is_named;
    earlier.reason =
        found->is_named ? found->reason : (short_text){"auto: the fit that it resumes ran there"};
    *found = earlier;
    return true;
}

static void warn_of_one_card(const berth_context *context, const device_group *named) {
    for (size_t i = 0; i < named->count; i++) {
        for (size_t other = 0; other < i && named->devices[i]->info.card[0] != '\0'; other++) {
            if (named->devices[other]->info.card[0] != '\0' &&
                bt_may_be_one_card(named->devices[i], named->devices[other])) {
                bt_context_log(context, BERTH_LOG_WARNING,
                               "%s and %s are one card, so sharing a batch between them only "
                               "adds copies",
                               named->devices[other]->info.id, named->devices[i]->info.id);
            }
        }
    }
}

static berth_status find_device_group(chooser *self, device_group *found) {
    const device_group_request *request = self->request;
    const berth_model *model = request->model;
    TRY(bt_select_device_group(model->context, model->device, found));
    warn_of_one_card(model->context, found);
    if (found->count == 1 || found->shares[0] > 0 || resume(request, found)) {
        return BERTH_OK;
    }
    if (found->count > 1) {
        return settle_shares(self, found);
    }
    bool may_share = request->may_choose && !model->context->options.deterministic &&
                     request->effort == BERTH_EFFORT_MEASURE;
    return may_share || request->needs_device ? choose_devices(self, found) : BERTH_OK;
}

static chooser open_chooser(const device_group_request *request) {
    return (chooser){request,
                     {request->model, {STEP_TRAIN, .shuffle = true}, .steps = request->steps}};
}

berth_status bt_find_device_group(const device_group_request *request, device_group *found,
                                  berth_figure *expected) {
    chooser self = open_chooser(request);
    berth_status status = find_device_group(&self, found);
    bt_dry_run_close(&self.own);
    if (found->count == 1) {
        found->shares[0] = 1;
        found->count = request->needs_device;
    }
    *expected = self.step;
    return status;
}

berth_status bt_device_group_speed(const device_group_request *request, const device_group *sharers,
                                   double *speed) {
    chooser self = open_chooser(request);
    bool calibrated = false;
    berth_status status = look_at_device_group(&self, sharers, &calibrated);
    if (status == BERTH_OK) {
        *speed = (double)request->batch_size /
                 bt_forecast_step(&self.outlook, sharers, request->batch_size);
    }
    bt_dry_run_close(&self.own);
    return status;
}
