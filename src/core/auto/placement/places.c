/* Gathers the devices of a search, with their cost models. */
#include "core/auto/placement/search.h"
#include "core/device/capacity.h"
#include "core/device/trust.h"
#include "core/measure/knowledge.h"

/* The rest of the places are kept for devices that are named or pinned to. */
enum { MAX_WEIGHED = MAX_PLACES / 2 };

static bool is_listed(const device *candidate) {
    return candidate->context->backends[candidate->backend_index].listed;
}

berth_status bt_eligible_devices(berth_context *context, berth_effort effort,
                                 device *found[MAX_PLACES], size_t *count) {
    TRY(effort == BERTH_EFFORT_RECALL ? bt_discover(context, CPU_BACKEND)
                                      : bt_discover_all(context));
    bool has_cpu = false;
    *count = 0;
    /* The CPU's backend comes first, so it is known by the time a software device is reached. */
    for (size_t b = 0; b < context->backend_count; b++) {
        for (size_t i = 0; i < context->devices.count; i++) {
            device *next = context->devices.items[i];
            if (next->backend_index != b || !is_listed(next) || next->lost.status != BERTH_OK ||
                (has_cpu && next->info.kind == BERTH_DEVICE_SOFTWARE) ||
                bt_trust_passes_over(next)) {
                continue;
            }
            has_cpu |= b == CPU_BACKEND;
            if (*count < MAX_WEIGHED) {
                found[(*count)++] = next;
            } else {
                bt_context_log(context, BERTH_LOG_WARNING,
                               "%s is left out: auto weighs %d devices at most; name it, or hide "
                               "others with BERTH_VISIBLE_DEVICES",
                               next->info.id, MAX_WEIGHED);
            }
        }
    }
    return BERTH_OK;
}

/* A device that cannot be calibrated is left out, unless it is `needed`. */
static berth_status add_place(placement_problem *self, device *next, search_scope scope,
                              bool eligible, bool needed) {
    berth_context *context = next->context;
    for (size_t p = 0; p < self->place_count; p++) {
        if (self->places[p].device == next) {
            return BERTH_OK;
        }
    }
    if (self->place_count == MAX_PLACES) {
        return needed ? FAIL(&context->error, BERTH_ERROR_UNSUPPORTED,
                             "a step cannot be placed on more than %d devices", MAX_PLACES)
                      : BERTH_OK;
    }
    bool timed = !context->options.deterministic && !scope.typical;
    if (timed && scope.effort > BERTH_EFFORT_RECALL && is_listed(next) &&
        (scope.recalibrate || bt_costs_recall(next) == NULL)) {
        berth_status status = bt_costs_calibrate(next);
        if (status == BERTH_ERROR_MEMORY &&
            (context->options.memory_limit > 0 || next->backend_index == CPU_BACKEND)) {
            bt_context_log(context, BERTH_LOG_INFO,
                           "%s is taken to be typical, since there is too little memory to "
                           "calibrate it",
                           next->info.id);
            status = BERTH_OK;
        }
        if (status != BERTH_OK && status != BERTH_ERROR_CANCELLED && !needed &&
            next->backend_index != CPU_BACKEND) {
            bt_context_log(context, BERTH_LOG_WARNING, "%s is left out: %s", next->info.id,
                           context->error.message);
            return BERTH_OK;
        }
        TRY(status);
    }
    const cost_model *known = timed ? bt_costs_recall(next) : NULL;
    self->places[self->place_count++] =
        (place){next, known != NULL ? *known : bt_nominal_costs(next->info.kind),
                .calibrated = known != NULL, .eligible = eligible,
                .capacity = (double)bt_device_capacity(next, true).bytes};
    return BERTH_OK;
}

static berth_status gather_places(placement_problem *self, search_scope scope) {
    const berth_graph *graph = self->layout->graph;
    berth_context *context = graph->context;
    device *eligible[MAX_PLACES];
    size_t count = 0;
    TRY(bt_eligible_devices(context, discovery_effort(scope), eligible, &count));
    self->places = bt_region_alloc(&self->memory, MAX_PLACES, sizeof *self->places);
    if (self->places == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    for (size_t i = 0; i < count; i++) {
        TRY(add_place(self, eligible[i], scope, true, eligible[i] == scope.named));
    }
    TRY(scope.named == NULL ? BERTH_OK : add_place(self, scope.named, scope, false, true));
    for (size_t n = 0; n < graph->nodes.count; n++) {
        device *pinned = pin_of(self, n);
        TRY(pinned == NULL ? BERTH_OK : add_place(self, pinned, scope, false, true));
    }
    for (size_t i = 0; scope.sharers != NULL && i < scope.sharers->count; i++) {
        TRY(add_place(self, scope.sharers->devices[i], scope, false, true));
    }
    TRY(scope.ran == NULL ? BERTH_OK
                          : add_place(self, scope.ran->default_device, scope, false, true));
    for (size_t i = 0; scope.ran != NULL && i < scope.ran->count; i++) {
        TRY(add_place(self, scope.ran->assignments[i].device, scope, false, true));
    }
    for (size_t i = 0; scope.every_device && i < context->devices.count; i++) {
        device *next = context->devices.items[i];
        if (is_listed(next) && !is_refused(next) && next->info.kind == BERTH_DEVICE_SOFTWARE) {
            TRY(add_place(self, next, scope, false, false));
        }
    }
    return BERTH_OK;
}

berth_status bt_search_open(placement_search *self, const placer *subject, search_scope scope) {
    placement_problem *problem = &self->problem;
    const plan *layout = &subject->pruned;
    self->request = &subject->request;
    self->may_cut = scope.may_cut;
    problem->layout = layout;
    problem->pins = &subject->result;
    problem->steps = request_steps(self->request);
    TRY(gather_places(problem, scope));
    TRY(bt_problem_build(problem));
    self->signature = bt_plan_signature(layout);
    size_t groups = problem->group_count;
    self->prices = bt_region_alloc(&problem->memory, groups * problem->place_count, sizeof(double));
    uint8_t *mappings = bt_region_alloc(&problem->memory, groups * (problem->place_count + 2), 1);
    if (self->prices == NULL || mappings == NULL) {
        return FAIL_MEMORY(&layout->graph->context->error);
    }
    for (size_t r = 0; r <= problem->place_count; r++) {
        self->candidates[r].mapping = mappings + r * groups;
    }
    self->spare = mappings + (problem->place_count + 1) * groups;
    /* Asking the CPU loads no driver, and what it fuses and saves changes its step a great deal. */
    bool has_cpu =
        problem->place_count > 0 && problem->places[0].device->backend_index == CPU_BACKEND;
    bool changed = false;
    return has_cpu ? bt_search_ask(self, PLACE_BIT(0), &changed) : bt_search_find_candidates(self);
}

void bt_search_close(placement_search *self) {
    bt_problem_free(&self->problem);
}
