/* The part of an explanation that is about sharing the batch. */
#include "model/distributed/sharing.h"

#include <inttypes.h>

#include "model/inspect/explainer.h"

enum { LARGEST_BATCH = 1 << 16 };

/* Named devices are timed whatever the length of the job, as every route is. */
static berth_status time_named(explainer *self) {
    int64_t batch_size = self->settings.batch_size;
    model_job subject = bt_explained_step(self);
    forecast outlook;
    TRY(bt_forecast_make(&outlook, &subject, &self->own.search, self->scope, batch_size));
    bool calibrated = true;
    for (size_t i = 0; i < self->sharers.count; i++) {
        calibrated &= bt_pace_of(&outlook, self->sharers.devices[i])->calibrated;
    }
    if (calibrated) {
        self->shared_step = (berth_figure){bt_forecast_step(&outlook, &self->sharers, batch_size),
                                           BERTH_SOURCE_PREDICTED};
    }
    if (self->scope.effort < BERTH_EFFORT_MEASURE ||
        bt_device_group_trial_seconds(&outlook, &self->sharers, batch_size) >
            self->settings.max_seconds) {
        return BERTH_OK;
    }
    device_group_timing timing;
    TRY(bt_time_device_group(self->model, &self->sharers, batch_size, &timing));
    self->shared_step =
        timing.step > 0 ? (berth_figure){timing.step, BERTH_SOURCE_MEASURED} : self->shared_step;
    return BERTH_OK;
}

berth_status bt_find_sharers(explainer *self) {
    const fit_record *fit = self->fit;
    if (fit != NULL) {
        self->sharers = fit->device_group;
        bool is_timed = fit->view.steps > 1 && fit->view.micro_batch_size == fit->view.batch_size;
        self->shared_step = is_timed ? (berth_figure){fit->view.step_seconds, BERTH_SOURCE_MEASURED}
                                     : (berth_figure){0};
        self->result->reason = bt_region_copy(self->memory, fit->view.reason);
        return BERTH_OK;
    }
    if (self->model == NULL || self->settings.subject == BERTH_SUBJECT_PREDICTION) {
        self->sharers.count = 0;
        return BERTH_OK;
    }
    device_group_request request = {
        self->model, self->settings.batch_size, self->settings.steps, self->scope.effort,
        .may_choose = self->own.placing.pin_count == 0 && !self->scope.loaded_only};
    TRY(bt_find_device_group(&request, &self->sharers, &self->shared_step));
    if (self->sharers.count == 0) {
        return BERTH_OK;
    }
    self->result->reason = bt_region_copy(self->memory, self->sharers.reason.text);
    return self->sharers.is_named ? time_named(self) : BERTH_OK;
}

static bool pays(const forecast *outlook, const device_group *alone, const pace *extra,
                 int64_t batch_size) {
    device_group both = bt_forecast_join(outlook, *alone, extra->device, batch_size);
    return bt_forecast_step(outlook, &both, batch_size) * LEAST_SHARING_GAIN <=
               bt_forecast_step(outlook, alone, batch_size) &&
           both.shares[0] <= bt_pace_of(outlook, alone->devices[0])->most_samples &&
           both.shares[1] <= extra->most_samples;
}

static berth_sharing weigh(const explainer *self, const forecast *outlook, const finding *first,
                           const device_group *alone, const pace *extra) {
    int64_t batch_size = self->settings.batch_size;
    device_group both = bt_forecast_join(outlook, *alone, extra->device, batch_size);
    berth_sharing offer = {first->view.device->id,
                           extra->device->info.id,
                           first->view.step,
                           {bt_forecast_step(outlook, &both, batch_size), BERTH_SOURCE_PREDICTED},
                           samples_of((division){both.shares, 2, batch_size, outlook->least}, 1)};
    for (int64_t size = 2; offer.pays_from == 0 && size <= LARGEST_BATCH; size *= 2) {
        offer.pays_from = pays(outlook, alone, extra, size) ? size : 0;
    }
    return offer;
}

static bool is_hardware(const place *there) {
    return there->calibrated && there->device->info.kind != BERTH_DEVICE_SOFTWARE;
}

/* The fastest that has the whole step to itself, if there is any other hardware. */
static const finding *find_first(const explainer *self) {
    const placement_problem *problem = &self->own.search.problem;
    size_t hardware = 0;
    for (size_t p = 0; p < problem->place_count; p++) {
        hardware += is_hardware(&problem->places[p]);
    }
    for (size_t i = 0; hardware > 1 && i < self->count; i++) {
        const finding *next = &self->findings[i];
        if (next->source != NULL && has_figures(next) && !next->view.is_cut &&
            is_hardware(&problem->places[next->source->main])) {
            return next;
        }
    }
    return NULL;
}

berth_status bt_weigh_sharing(explainer *self) {
    const finding *first = find_first(self);
    if (first == NULL || self->model == NULL || !self->settings.sweep ||
        self->own.placing.pin_count > 0 || self->settings.subject == BERTH_SUBJECT_PREDICTION) {
        return BERTH_OK;
    }
    placement_search *search = &self->own.search;
    model_job subject = bt_explained_step(self);
    forecast outlook;
    TRY(bt_forecast_make(&outlook, &subject, search, self->scope, self->settings.batch_size));
    berth_sharing *offers = bt_region_alloc(self->memory, outlook.count, sizeof *offers);
    const berth_sharing **list =
        bt_region_alloc(self->memory, outlook.count, sizeof(berth_sharing *));
    if (offers == NULL || list == NULL) {
        return FAIL_MEMORY(&self->context->error);
    }
    const device_group alone = {1, {search->problem.places[first->source->main].device}};
    size_t count = 0;
    for (size_t p = 0; p < outlook.count; p++) {
        if (is_hardware(&search->problem.places[p]) && bt_could_join(&alone, &outlook.paces[p])) {
            offers[count] = weigh(self, &outlook, first, &alone, &outlook.paces[p]);
            list[count] = &offers[count];
            count++;
        }
    }
    self->result->sharings = list;
    self->result->sharing_count = count;
    return BERTH_OK;
}

const char *bt_sharing_text(const explainer *self, const berth_sharing *offer) {
    double gain = offer->alone.seconds / offer->shared.seconds;
    const char *outlook =
        offer->pays_from > 0
            ? bt_region_format(self->memory, "It pays from batch %" PRId64, offer->pays_from)
            : "It pays at no batch size that fits";
    return bt_region_format(self->memory,
                            "Sharing %s's batch with %s, which would take %" PRId64
                            " of it, makes a step %.2fx %s: %s against %s (predicted). %s.",
                            offer->first, offer->extra, offer->samples, gain >= 1 ? gain : 1 / gain,
                            gain >= 1 ? "faster" : "slower",
                            bt_seconds_text(offer->shared.seconds).text,
                            bt_seconds_text(offer->alone.seconds).text, outlook);
}
