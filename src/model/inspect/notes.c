/* What else a user should know of each route: why it cannot run, or what holds it back. */
#include <math.h>

#include "model/inspect/explainer.h"

/* A card in a slot of its own moves 6 GB/s or more. Thunderbolt, or one lane, stays below this.
 */
static const double slow_link_rate = 3e9;

static const char *note_problem(const explainer *self, const finding *next, bool of_memory) {
    if (next->view.problem == NULL ||
        of_memory != (next->source->obstacle_status == BERTH_ERROR_MEMORY)) {
        return NULL;
    }
    return bt_region_format(self->memory, "The step cannot run on %s: %s.", next->view.name,
                            next->view.problem);
}

static const char *note_memory(const explainer *self, const finding *next) {
    return note_problem(self, next, true);
}

static const char *note_failure(const explainer *self, const finding *next) {
    return note_problem(self, next, false);
}

/* Such as ", and crossing takes 0.30 ms of the step (measured)". */
static const char *crossing_cost(const explainer *self, const berth_route *view) {
    if (view->transfers.source == BERTH_SOURCE_UNKNOWN) {
        return "";
    }
    return bt_region_format(self->memory, ", and crossing between devices takes %s a step (%s)",
                            bt_seconds_text(view->transfers.seconds + view->waiting.seconds).text,
                            view->transfers.source == BERTH_SOURCE_MEASURED ? "partly predicted"
                                                                            : "predicted");
}

static const char *note_fallback(const explainer *self, const finding *next) {
    const placement_problem *problem = &self->own.search.problem;
    const candidate_placement *source = next->source;
    for (size_t t = 0; source->obstacle == NULL && !source->is_split && t < problem->task_count;
         t++) {
        const task *member = &problem->tasks[t];
        const char *refusal = member->answers[source->main].refusal;
        if (refusal != NULL && problem->groups[member->group].pin == NULL) {
            return bt_region_format(
                self->memory, "%s declines %zu op%s%s (%s). The fallback is %s%s.",
                next->view.device->id, source->fallbacks,
                source->fallbacks == 1 ? ", " : "s, the first being ", member->node->name, refusal,
                problem->places[source->mapping[member->group]].device->info.id,
                crossing_cost(self, &next->view));
        }
    }
    return NULL;
}

static const char *note_pins(const explainer *self, const finding *next) {
    if (self->own.placing.pin_count == 0 || !next->view.is_cut ||
        &next->view != self->result->chosen) {
        return NULL;
    }
    return bt_region_format(self->memory, "Pinned layers cut the step%s.",
                            crossing_cost(self, &next->view));
}

static const char *note_link(const explainer *self, const finding *next) {
    const place *there = &self->own.search.problem.places[next->source->main];
    double rate = 1 / fmax(there->costs.upload, there->costs.download);
    if (next->source->is_split || !there->calibrated || rate >= slow_link_rate ||
        there->device->info.kind != BERTH_DEVICE_DISCRETE_GPU) {
        return NULL;
    }
    return bt_region_format(
        self->memory,
        "%s has a slow link: %.2g GB/s (measured), where a full PCIe slot gives 6 "
        "or more. Unless it is external, check its slot and any riser.",
        there->device->info.id, rate * 1e-9);
}

static const char *note_untimed(const explainer *self, const finding *next) {
    if (self->scope.effort != BERTH_EFFORT_MEASURE ||
        next->view.step.source != BERTH_SOURCE_PREDICTED) {
        return NULL;
    }
    return bt_region_format(self->memory, "%s was not timed, since that would take about %.0f s.",
                            next->view.name, ceil(bt_trial_seconds(next->source)));
}

static const char *note_unsteady(const explainer *self, const finding *next) {
    const double ordinary_gap = 1.5;
    const candidate_placement *source = next->source;
    bool unexplained = source->task_seconds != NULL &&
                       next->view.launch.source != BERTH_SOURCE_UNKNOWN &&
                       source->measured > ordinary_gap * step_seconds(&source->parts);
    if (!source->unsteady && !unexplained) {
        return NULL;
    }
    return bt_region_format(
        self->memory, "Times on %s varied from step to step, as they do when other work shares it.",
        next->view.name);
}

static const char *note_streaming(const explainer *self, const finding *next) {
    const device *main = self->own.search.problem.places[next->source->main].device;
    if (main != self->streams_to || next->source->is_split || main->capabilities.host_memory) {
        return NULL;
    }
    return bt_region_format(
        self->memory,
        "The data is streamed to %s, a few batches at a time. Its uploads overlap "
        "the steps, and are not in these figures.",
        main->info.id);
}

static const struct {
    const char *code;
    const char *(*write)(const explainer *self, const finding *next);
} kinds[] = {
    {"no_memory", note_memory},  {"cannot_run", note_failure}, {"fallback", note_fallback},
    {"pinned", note_pins},       {"slow_link", note_link},     {"not_timed", note_untimed},
    {"unsteady", note_unsteady}, {"streamed", note_streaming},
};

static bool left_drivers_out(const explainer *self) {
    const berth_context *context = self->context;
    bool left_out = false;
    for (size_t b = 0; b < context->backend_count; b++) {
        left_out |= context->backends[b].listed && !context->drivers[b].loaded;
    }
    return left_out && self->scope.effort > BERTH_EFFORT_RECALL;
}

void bt_write_notes(explainer *self) {
    size_t most = self->count * COUNT_OF(kinds) + self->result->sharing_count + 1;
    berth_note *notes = bt_region_alloc(self->memory, most, sizeof *notes);
    const berth_note **list = bt_region_alloc(self->memory, most, sizeof(berth_note *));
    if (notes == NULL || list == NULL) {
        self->memory->exhausted = true;
        return;
    }
    size_t count = 0;
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        for (size_t i = 0; i < self->count; i++) {
            const finding *next = &self->findings[i];
            const char *text = next->source == NULL ? NULL : kinds[k].write(self, next);
            if (text != NULL) {
                notes[count++] = (berth_note){kinds[k].code, text, &next->view};
            }
        }
    }
    for (size_t i = 0; i < self->result->sharing_count; i++) {
        notes[count++] = (berth_note){"sharing", bt_sharing_text(self, self->result->sharings[i])};
    }
    if (self->scope.loaded_only && left_drivers_out(self)) {
        notes[count++] = (berth_note){"drivers_not_loaded",
                                      "No driver was loaded for this comparison, so GPUs may be "
                                      "missing from it. berth explain times every device."};
    }
    for (size_t i = 0; i < count; i++) {
        list[i] = &notes[i];
    }
    self->result->notes = list;
    self->result->note_count = count;
}
