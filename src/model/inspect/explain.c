/* Searches a step's placements, times what it can afford to, and has it put into words. */
#include <stdlib.h>

#include "model/inspect/explainer.h"

const char *berth_source_name(berth_source source) {
    return source == BERTH_SOURCE_MEASURED
               ? "measured"
               : (source == BERTH_SOURCE_PREDICTED ? "predicted" : "unknown");
}

static berth_status ask_devices(explainer *self) {
    placement_search *search = &self->own.search;
    unsigned places = 0;
    for (size_t p = 0; p < search->problem.place_count; p++) {
        bool is_open = search->problem.places[p].device->handle != NULL;
        places |= is_open || self->scope.effort > BERTH_EFFORT_RECALL ? PLACE_BIT(p) : 0;
    }
    bool changed = false;
    return bt_search_ask(search, places, &changed);
}

/* A device that holds the step, but not the data set too. */
static const device *find_crowded(const placement_search *search) {
    const placement_problem *problem = &search->problem;
    for (size_t p = 0; p < problem->place_count; p++) {
        memory_use used = bt_memory_use(problem, search->candidates[p].mapping, p);
        double capacity = problem->places[p].capacity;
        if (used.peak <= capacity && used.peak + used.data > capacity) {
            return problem->places[p].device;
        }
    }
    return NULL;
}

static berth_status open_dry_run(explainer *self) {
    int64_t batch_size = self->settings.batch_size;
    TRY(bt_open_subject(self, &self->own, batch_size, self->scope));
    TRY(ask_devices(self));
    const device *crowded = self->data != NULL ? find_crowded(&self->own.search) : NULL;
    if (crowded == NULL || sample_count(&self->data->samples) == batch_size) {
        return BERTH_OK;
    }
    bt_dry_run_close(&self->own);
    self->own = (dry_run){0};
    self->streams_to = crowded;
    berth_dataset *whole = self->data;
    berth_status status = bt_dataset_slice(whole, whole->name, 0, batch_size, &self->data);
    berth_dataset_destroy(whole);
    return status != BERTH_OK ? status : open_dry_run(self);
}

/* The latest fit is a measurement of the route that it took. */
static void learn_from_fit(explainer *self) {
    enum { FEWEST_STEPS = 8 };
    const fit_record *fit = self->model != NULL ? trainer_of(self->model)->history : NULL;
    placement_search *search = &self->own.search;
    if (fit == NULL || fit->view.steps < FEWEST_STEPS || fit->steps_apart) {
        return;
    }
    for (size_t r = 0; r < search->candidate_count; r++) {
        if (bt_candidate_matches(search, &search->candidates[r], &fit->placement)) {
            bt_candidate_remember(search, &search->candidates[r], fit->view.step_seconds, false);
        }
    }
}

static berth_status time_candidates(explainer *self) {
    placement_search *search = &self->own.search;
    for (size_t r = 0; self->scope.effort == BERTH_EFFORT_MEASURE && r < search->candidate_count;
         r++) {
        candidate_placement *next = &search->candidates[r];
        if (next->obstacle == NULL && bt_trial_seconds(next) <= self->settings.max_seconds) {
            TRY(bt_candidate_time(search, next, true));
        }
    }
    return BERTH_OK;
}

/* The route that a fit would take now. `by_default` has the device if the application named one. */
static berth_status find_chosen(explainer *self, assignment by_default,
                                const candidate_placement **chosen) {
    placement_search *search = &self->own.search;
    bool may_fall_back =
        by_default.device == NULL || (self->model != NULL && self->model->allows_fallback);
    if (by_default.device == NULL) {
        TRY(bt_obvious_device(&self->own.placing, discovery_effort(self->scope), &by_default));
    }
    *chosen = by_default.device != NULL ? bt_candidate_on(search, by_default.device)
                                        : bt_best_candidate(search, NULL);
    const char *reason = by_default.reason.text;
    const candidate_placement *cut =
        by_default.device == NULL ? bt_candidate_to_shrink(search) : *chosen;
    if (cut != NULL && cut->could_shrink) {
        reason = bt_region_format(self->memory,
                                  "%s, so a batch would run there as micro-batches; explain a "
                                  "smaller batch to see their cost",
                                  cut->obstacle);
        *chosen = NULL;
    } else if (*chosen == NULL) {
        reason = "no device can run the step";
    } else if ((*chosen)->obstacle != NULL) {
        reason = (*chosen)->obstacle;
        *chosen = NULL;
    } else if ((*chosen)->fallbacks > 0 && !may_fall_back) {
        reason = "the named device declines an op, and fallback is not allowed";
        *chosen = NULL;
    } else if (by_default.device == NULL) {
        by_default.reason = bt_choice_reason(search, *chosen);
    }
    self->result->reason = bt_region_copy(self->memory, reason);
    return BERTH_OK;
}

static berth_status find_taken(explainer *self, const candidate_placement **chosen) {
    if (self->fit->view.shares != NULL) {
        return BERTH_OK;
    }
    *chosen = bt_search_impose(&self->own.search, &self->fit->placement);
    /* A micro-batch is explained as an ordinary step of its size. */
    if (*chosen == NULL && self->fit->view.micro_batch_size < self->fit->view.batch_size) {
        *chosen = bt_candidate_on(&self->own.search, self->fit->placement.default_device);
    }
    if (*chosen == NULL) {
        return FAIL_ARGUMENT(
            &self->context->error,
            "cannot explain the fit: the model has changed since, or the data is not "
            "the fit's");
    }
    self->result->reason = bt_region_copy(self->memory, self->fit->view.reason);
    return BERTH_OK;
}

static berth_status explain(explainer *self, const berth_explain_options *given) {
    berth_context *context = self->context;
    TRY(bt_settle_subject(self, given));
    assignment named;
    TRY(bt_select_named(context, self->device, &named));
    TRY(bt_select_device_group(context, self->device, &self->sharers));
    berth_effort effort = self->settings.effort;
    self->scope = (search_scope){effort,
                                 .every_device = effort == BERTH_EFFORT_MEASURE,
                                 .loaded_only = !self->settings.load_drivers,
                                 .recalibrate = self->settings.recalibrate,
                                 .may_cut = true,
                                 .named = named.device,
                                 .ran = self->fit == NULL ? NULL : &self->fit->placement,
                                 .sharers = &self->sharers};
    self->result->subject = self->settings.subject;
    self->result->batch_size = self->settings.batch_size;
    TRY(open_dry_run(self));

    /* A deterministic choice is made before anything is measured. */
    const candidate_placement *chosen = NULL;
    TRY(self->fit != NULL ? find_taken(self, &chosen) : find_chosen(self, named, &chosen));
    learn_from_fit(self);
    TRY(time_candidates(self));
    bool is_settled = self->fit != NULL || context->options.deterministic;
    TRY(is_settled ? BERTH_OK : find_chosen(self, named, &chosen));
    TRY(bt_find_sharers(self));

    TRY(bt_gather_findings(self, self->sharers.count > 0 ? NULL : chosen));
    TRY(bt_weigh_sharing(self));
    TRY(bt_sweep_batch_sizes(self));
    bt_find_remainders(self);
    bt_write_verdict(self);
    bt_write_notes(self);
    TRY(bt_region_status(self->memory, &context->error));
    bt_write_text(self);
    return bt_region_status(self->memory, &context->error);
}

berth_status berth_model_explain(berth_model *model, const berth_explain_options *options,
                                 const berth_explanation **explanation) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check(model, STEP_PREDICT));
    REQUIRE(model->context, explanation);
    *explanation = NULL;
    TRY(bt_model_check_idle(model));
    region *memory = NULL;
    TRY(bt_model_renew_result(model, RESULT_EXPLANATION, &memory));
    explainer self = {model->context, model->device, model, .memory = memory,
                      .result = bt_region_alloc(memory, 1, sizeof(berth_explanation))};
    berth_status status =
        self.result == NULL ? FAIL_MEMORY(&model->context->error) : explain(&self, options);
    bt_dry_run_close(&self.own);
    berth_dataset_destroy(self.data);
    *explanation = status == BERTH_OK ? self.result : NULL;
    return status;
}

typedef struct {
    berth_explanation view;
    region memory;
} owned_explanation;

berth_status berth_explanation_create(berth_context *context, const char *device_name,
                                      berth_step_builder build, void *user,
                                      const berth_explain_options *options,
                                      berth_explanation **explanation) {
    HOLD(context);
    if (context == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    REQUIRE(context, explanation);
    *explanation = NULL;
    REQUIRE(context, build);
    owned_explanation *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    explainer self = {context,
                      device_name,
                      .build = build,
                      .user = user,
                      .memory = &made->memory,
                      .result = &made->view};
    berth_status status = explain(&self, options);
    bt_dry_run_close(&self.own);
    if (status != BERTH_OK) {
        berth_explanation_destroy(&made->view);
        return status;
    }
    *explanation = &made->view;
    return BERTH_OK;
}

void berth_explanation_destroy(berth_explanation *explanation) {
    if (explanation != NULL) {
        bt_region_free(&((owned_explanation *)explanation)->memory);
        free(explanation);
    }
}
