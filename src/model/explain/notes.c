/* What else a user should know of each route: why it cannot run, or what holds it back. */
#include <math.h>

#include "model/explain/explainer.h"

/* A card in a slot of its own moves 6 GB/s or more. Thunderbolt, or one lane, stays below this. */
static const double slow_link_rate = 3e9;

static const char *note_problem(const explainer *self, const finding *next) {
    return next->view.problem == NULL
               ? NULL
               : bt_region_format(self->memory, "The step cannot run on %s: %s.", next->view.name,
                                  next->view.problem);
}

/* Such as ", and crossing takes 0.30 ms of the step (measured)". */
static const char *crossing_cost(const explainer *self, const berth_route *view) {
    if (view->transfers.source == BERTH_UNKNOWN) {
        return "";
    }
    return bt_region_format(self->memory, ", and crossing between devices takes %s a step (%s)",
                            bt_seconds_text(view->transfers.seconds + view->waiting.seconds).text,
                            view->transfers.source == BERTH_MEASURED ? "partly predicted" : "predicted");
}

static const char *note_fallback(const explainer *self, const finding *next) {
    const placement_problem *problem = &self->own.options.problem;
    const route *source = next->source;
    for (size_t t = 0; source->obstacle == NULL && !source->is_cut && t < problem->task_count; t++) {
        const task *member = &problem->tasks[t];
        const char *refusal = member->answers[source->main].refusal;
        if (refusal != NULL && problem->groups[member->group].pin == NULL) {
            return bt_region_format(
                self->memory, "%s declines %zu op%s%s (%s). The fallback is %s%s.", next->view.device->id,
                source->fallbacks, source->fallbacks == 1 ? ", " : "s, the first being ",
                member->node->name, refusal,
                problem->places[source->assignment[member->group]].device->info.id,
                crossing_cost(self, &next->view));
        }
    }
    return NULL;
}

static const char *note_pins(const explainer *self, const finding *next) {
    bool crosses = next->source->places != PLACE_BIT(next->source->main);
    if (self->own.layout.pin_count == 0 || !crosses || &next->view != self->result->chosen) {
        return NULL;
    }
    return bt_region_format(self->memory, "Pinned layers cut the step%s.", crossing_cost(self, &next->view));
}

static const char *note_link(const explainer *self, const finding *next) {
    const place *there = &self->own.options.problem.places[next->source->main];
    double rate = 1 / fmax(there->costs.upload, there->costs.download);
    if (next->source->is_cut || !there->calibrated || rate >= slow_link_rate ||
        there->device->info.kind != BERTH_DEVICE_DISCRETE_GPU) {
        return NULL;
    }
    return bt_region_format(self->memory,
                            "%s has a slow link: %.2g GB/s (measured), where a full PCIe slot gives 6 "
                            "or more. Unless it is external, check its slot and any riser.",
                            there->device->info.id, rate * 1e-9);
}

static const char *note_untimed(const explainer *self, const finding *next) {
    if (self->scope.effort != BERTH_EFFORT_MEASURE || next->view.step.source != BERTH_PREDICTED) {
        return NULL;
    }
    return bt_region_format(self->memory, "%s was not timed, since that would take about %.0f s.",
                            next->view.name, ceil(bt_trial_seconds(next->source)));
}

static const char *note_unsteady(const explainer *self, const finding *next) {
    const double ordinary_gap = 1.5;
    const route *source = next->source;
    bool unexplained = source->task_seconds != NULL && next->view.launch.source != BERTH_UNKNOWN &&
                       source->measured > ordinary_gap * step_seconds(&source->parts);
    if (!source->unsteady && !unexplained) {
        return NULL;
    }
    return bt_region_format(self->memory, "Times on %s varied from step to step, as they do when other work shares it.",
                            next->view.name);
}

static const char *(*const writers[])(const explainer *, const finding *) = {
    note_problem, note_fallback, note_pins, note_link, note_untimed, note_unsteady,
};

void bt_write_notes(explainer *self) {
    const char **notes = bt_region_alloc(self->memory, self->count * COUNT_OF(writers), sizeof(char *));
    self->memory->exhausted |= notes == NULL;
    for (size_t w = 0; notes != NULL && w < COUNT_OF(writers); w++) {
        for (size_t i = 0; i < self->count; i++) {
            const finding *next = &self->findings[i];
            const char *note = next->source == NULL ? NULL : writers[w](self, next);
            if (note != NULL) {
                notes[self->result->note_count++] = note;
            }
        }
    }
    self->result->notes = notes;
}
