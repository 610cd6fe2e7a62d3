/* Completes a placement: obeys what was given or named, or else takes what a search finds. */
#include "core/auto/placement/search.h"
#include "core/device/variable.h"

/* Loading the GPU drivers alone takes about this long. */
static const double driver_seconds = 0.05;

static berth_context *context_of(const placer *self) {
    return self->pruned.graph->context;
}

static berth_status take_candidate(placer *self, const placement_search *search,
                                   const candidate_placement *taken) {
    TRY(bt_candidate_place(search, taken, &self->result, &self->pruned.memory));
    if (taken->fallbacks > 0) {
        bt_context_log(
            context_of(self), BERTH_LOG_WARNING,
            "%s declines %zu of the ops of %s, so it runs on %s; the ledger has the cost",
            self->result.by_default.device->info.id, taken->fallbacks, self->pruned.graph->name,
            taken->name.text);
    }
    return BERTH_OK;
}

/* With weights on a GPU no job is tiny, since it would begin by fetching them. */
static bool is_tiny_job(const plan *self, const placement_request *request) {
    const cost_model typical = bt_nominal_costs(BERTH_DEVICE_CPU);
    for (size_t i = 0; i < self->tensor_count; i++) {
        const berth_variable *variable = self->graph->tensors.items[i]->variable;
        if (variable != NULL && bt_variable_is_away(variable)) {
            return false;
        }
    }
    double seconds = 0;
    for (size_t n = 0; n < self->graph->nodes.count; n++) {
        if (self->is_live[n]) {
            op_work work = bt_op_work(&self->graph->nodes.items[n]->op, 0);
            seconds += typical.launch + bt_work_seconds(&typical, &work);
        }
    }
    return seconds * request_steps(request) < driver_seconds;
}

berth_status bt_obvious_device(const placer *self, berth_effort effort, assignment *found) {
    berth_context *context = context_of(self);
    device *eligible[MAX_PLACES];
    size_t count = 0;
    *found = (assignment){0};
    TRY(bt_eligible_devices(context, BERTH_EFFORT_RECALL, eligible, &count));
    bool has_cpu = count > 0 && eligible[0]->backend_index == CPU_BACKEND;
    if (has_cpu && is_tiny_job(&self->pruned, &self->request)) {
        *found = (assignment){eligible[0],
                              CAUSE_SHORTEST_JOB,
                              {"auto: the whole job takes less than loading a GPU's driver"}};
        return BERTH_OK;
    }
    TRY(bt_eligible_devices(context, effort, eligible, &count));
    if (count == 1) {
        bool some_failed = false;
        for (size_t i = 0; i < context->devices.count; i++) {
            some_failed |= context->devices.items[i]->was_passed_over;
        }
        *found = (assignment){eligible[0], CAUSE_ONLY_DEVICE};
        bt_text_append(found->reason.text, sizeof found->reason.text, "auto: there is no %s%s",
                       has_cpu ? "hardware GPU" : "other device",
                       some_failed ? " that passed its self-test" : "");
    }
    return count > 0 ? BERTH_OK : bt_fail_without_devices(context);
}

static berth_status choose(placer *self, placement_search *search) {
    static const assignment worth_shrinking = {
        NULL,
        CAUSE_WORTH_SHRINKING,
        {"auto: it is predicted to be much the fastest, though a whole batch may not fit"}};
    static const assignment must_shrink = {
        NULL, CAUSE_MUST_SHRINK, {"auto: a whole batch fits on no device"}};
    assignment *by_default = &self->result.by_default;
    berth_effort effort = self->request.is_dry ? BERTH_EFFORT_PREDICT : BERTH_EFFORT_MEASURE;
    TRY(bt_obvious_device(self, effort, by_default));
    if (by_default->device != NULL) {
        return BERTH_OK;
    }
    TRY(bt_search_open(search, self, (search_scope){effort, .may_cut = true}));
    candidate_placement *chosen = self->request.may_shrink ? bt_candidate_to_shrink(search) : NULL;
    if (chosen != NULL) {
        *by_default = bt_best_candidate(search, NULL) != NULL ? worth_shrinking : must_shrink;
    } else {
        TRY(bt_search_choose(search, effort, &chosen));
        *by_default = (assignment){NULL, CAUSE_SHORTEST_JOB, bt_choice_reason(search, chosen)};
    }
    return take_candidate(self, search, chosen);
}

void bt_request_across(placement_request *self, const device_group *group) {
    if (device_group_shares(group)) {
        placement_cause cause = group->is_named ? CAUSE_NAMED : CAUSE_SHORTEST_JOB;
        self->given =
            (placement){{group->devices[0], cause, group->reason}, .device_group = *group};
    }
}

static berth_status place_replicas(placer *self, const device_group *group) {
    const berth_graph *graph = self->pruned.graph;
    if (self->pin_count > 0) {
        return FAIL(&graph->context->error, BERTH_ERROR_UNSUPPORTED,
                    "layers cannot be pinned while a batch is shared, since each device and each "
                    "rank then runs all of them");
    }
    assignment *replicas = bt_region_alloc(&self->pruned.memory, group->count, sizeof *replicas);
    if (replicas == NULL) {
        return FAIL_MEMORY(&graph->context->error);
    }
    for (size_t replica = 1; replica < group->count; replica++) {
        replicas[replica] = (assignment){
            group->devices[replica], CAUSE_REPLICA, {"it is in this device's share of the batch"}};
    }
    for (size_t n = 0; n < graph->nodes.count; n++) {
        size_t replica = graph->nodes.items[n]->replica;
        self->result.nodes[n] = replica > 0 ? &replicas[replica] : NULL;
    }
    self->result.device_group = *group;
    return BERTH_OK;
}

static berth_status obey(placer *self, const placement *given) {
    self->result.by_default = given->by_default;
    if (device_group_shares(&given->device_group)) {
        return place_replicas(self, &given->device_group);
    }
    return given->nodes != NULL ? bt_place_by_names(self, given) : BERTH_OK;
}

berth_status bt_place(placer *self) {
    if (self->request.given.by_default.device != NULL) {
        return obey(self, &self->request.given);
    }
    TRY(bt_select_named(context_of(self), self->request.device_name, &self->result.by_default));
    if (self->result.by_default.device != NULL) {
        return BERTH_OK;
    }
    placement_search search = {0};
    berth_status status = choose(self, &search);
    bt_search_close(&search);
    return status;
}

static berth_status fall_back(placer *self, placement_search *search) {
    device *main = self->result.by_default.device;
    TRY(bt_discover_all(context_of(self)));
    TRY(bt_search_open(search, self, (search_scope){.named = main}));
    const candidate_placement *taken = bt_candidate_on(search, main);
    bool changed = true;
    while (changed) {
        TRY(bt_search_ask(search, taken->places | PLACE_BIT(taken->main), &changed));
    }
    if (taken->obstacle != NULL) {
        return FAIL(&context_of(self)->error, taken->obstacle_status, "%s", taken->obstacle);
    }
    return take_candidate(self, search, taken);
}

berth_status bt_place_with_fallback(placer *self) {
    placement_search search = {0};
    berth_status status = fall_back(self, &search);
    bt_search_close(&search);
    return status;
}
