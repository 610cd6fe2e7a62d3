/* Decides which nodes are needed, and on which device each one runs. */
#include <string.h>

#include "core/auto/placement/survey.h"
#include "core/device/variable.h"
#include "core/graph/descriptor.h"

/* Loading the GPU drivers alone takes about this long. */
static const double driver_seconds = 0.05;

/* A node is needed if it updates a variable, or leads to an output or to a node that does.
 * Needed nodes start at the home site. */
static berth_status find_needed(plan *self) {
    const berth_graph *graph = self->graph;
    bool *used = bt_region_alloc(&self->memory, self->tensor_count, sizeof(bool));
    self->placement.nodes =
        bt_region_alloc(&self->memory, graph->nodes.count, sizeof(assignment *));
    if (used == NULL || self->placement.nodes == NULL) {
        return FAIL_MEMORY(&graph->context->error);
    }
    for (size_t n = graph->nodes.count; n-- > 0;) {
        const graph_node *node = graph->nodes.items[n];
        const op_descriptor *descriptor = bt_op_descriptor(node->op.kind);
        bool needed = descriptor->updated_inputs != 0 || descriptor->is_exchange;
        for (int i = 0; i < node->op.output_count; i++) {
            size_t index = node->outputs[i]->index;
            needed |= used[index] || self->is_output[index];
        }
        if (!needed || descriptor->is_view) {
            continue;
        }
        for (int i = 0; i < node->op.input_count; i++) {
            used[node->inputs[i]->storage->index] = true;
        }
        self->placement.nodes[n] = &self->placement.by_default;
        self->flops += bt_operation_flops(&node->op);
    }
    return BERTH_OK;
}

berth_status bt_plan_assign(plan *self, const graph_node *node, const assignment *where) {
    assignment *made = bt_region_alloc(&self->memory, 1, sizeof *made);
    if (made == NULL) {
        return FAIL_MEMORY(&self->graph->context->error);
    }
    *made = *where;
    self->placement.nodes[node->index] = made;
    return BERTH_OK;
}

/* Undoes all placing but the pins. */
static void send_home(plan *self) {
    for (size_t n = 0; n < self->graph->nodes.count; n++) {
        if (self->placement.nodes[n] != NULL &&
            !(self->placement.nodes[n]->cause == CAUSE_PINNED)) {
            self->placement.nodes[n] = &self->placement.by_default;
        }
    }
}

/* A pin to "auto" leaves the layer to go with the rest, and gives no device. */
static berth_status find_pinned(const plan *self, const graph_layer *layer, device **found) {
    const berth_graph *graph = self->graph;
    berth_context *context = graph->context;
    if (!layer->entered) {
        return FAIL_ARGUMENT(&context->error, "cannot pin \"%s\": the graph %s has no such layer",
                             layer->name, graph->name);
    }
    *found = NULL;
    if (strcmp(layer->pin, "auto") == 0) {
        return BERTH_OK;
    }
    assignment pinned;
    berth_status status = bt_expect_one_device(context, layer->pin, "a layer");
    status = status != BERTH_OK ? status : bt_select_named(context, layer->pin, &pinned);
    if (status != BERTH_OK) {
        bt_error_prefix(&context->error, "cannot pin %s", layer->name);
        return status;
    }
    *found = pinned.device;
    return BERTH_OK;
}

/* Every pin is checked, even that of a layer which has no needed op. */
berth_status bt_plan_pin(plan *self) {
    const berth_graph *graph = self->graph;
    assignment pinned = {NULL, CAUSE_PINNED, {PINNED_REASON}};
    TRY(find_needed(self));
    for (size_t i = 0; i < graph->layers.count; i++) {
        const graph_layer *layer = graph->layers.items[i];
        TRY(layer->pin != NULL ? find_pinned(self, layer, &pinned.device) : BERTH_OK);
    }
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const graph_node *node = graph->nodes.items[n];
        if (self->placement.nodes[n] != NULL && node->layer != NULL && node->layer->pin != NULL) {
            TRY(find_pinned(self, node->layer, &pinned.device));
            TRY(pinned.device != NULL ? bt_plan_assign(self, node, &pinned) : BERTH_OK);
            self->pin_count += pinned.device != NULL;
        }
    }
    return BERTH_OK;
}

static berth_status take_route(plan *self, const survey *options, const route *taken) {
    const placement_problem *problem = &options->problem;
    self->placement.by_default.device = problem->places[taken->main].device;
    self->placement.is_split = taken->is_split;
    for (size_t t = 0; t < problem->task_count; t++) {
        const task *next = &problem->tasks[t];
        const char *reason = bt_task_reason(options, taken, next, &self->memory);
        if (reason != NULL && !(self->placement.nodes[next->node->index]->cause == CAUSE_PINNED)) {
            assignment there = {problem->places[taken->mapping[next->group]].device,
                                CAUSE_DECLINED};
            bt_text_append(there.reason.text, sizeof there.reason.text, "%s", reason);
            TRY(bt_plan_assign(self, next->node, &there));
        }
    }
    if (taken->fallbacks > 0) {
        bt_context_log(
            self->graph->context, BERTH_LOG_WARNING,
            "%s declines %zu of the ops of %s, so it runs on %s; the ledger has the cost",
            self->placement.by_default.device->info.id, taken->fallbacks, self->graph->name,
            taken->name.text);
    }
    return bt_region_status(&self->memory, &self->graph->context->error);
}

/* With weights on a GPU no job is tiny, since it would begin by fetching them. */
static bool is_tiny_job(const plan *self, const plan_request *request) {
    const cost_model typical = bt_nominal_costs(BERTH_DEVICE_CPU);
    for (size_t i = 0; i < self->tensor_count; i++) {
        const berth_variable *variable = self->graph->tensors.items[i]->variable;
        if (variable != NULL && bt_variable_is_away(variable)) {
            return false;
        }
    }
    double seconds = 0;
    for (size_t n = 0; n < self->graph->nodes.count; n++) {
        if (self->placement.nodes[n] != NULL) {
            op_work work = bt_op_work(&self->graph->nodes.items[n]->op, 0);
            seconds += typical.launch + bt_work_seconds(&typical, &work);
        }
    }
    return seconds * request_steps(request) < driver_seconds;
}

berth_status bt_plan_obvious_home(plan *self, const plan_request *request, berth_effort effort) {
    berth_context *context = self->graph->context;
    device *eligible[MAX_PLACES];
    size_t count = 0;
    assignment *home = &self->placement.by_default;
    *home = (assignment){0};
    TRY(bt_eligible_devices(context, BERTH_EFFORT_RECALL, eligible, &count));
    bool has_cpu = count > 0 && eligible[0]->backend_index == CPU_BACKEND;
    if (has_cpu && is_tiny_job(self, request)) {
        *home = (assignment){eligible[0],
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
        home->device = eligible[0];
        bt_text_append(home->reason.text, sizeof home->reason.text, "auto: there is no %s%s",
                       has_cpu ? "hardware GPU" : "other device",
                       some_failed ? " that passed its self-test" : "");
        self->suits_any_length = true;
    }
    return count > 0 ? BERTH_OK : bt_fail_without_devices(context);
}

static berth_status choose(plan *self, const plan_request *request, survey *options) {
    berth_effort effort = request->dry ? BERTH_EFFORT_PREDICT : BERTH_EFFORT_MEASURE;
    TRY(bt_plan_obvious_home(self, request, effort));
    if (self->placement.by_default.device != NULL) {
        return BERTH_OK;
    }
    TRY(bt_survey_open(options, self, request, (survey_options){effort, .may_cut = true}));
    route *chosen = request->shrinks ? bt_route_to_shrink(options) : NULL;
    if (chosen != NULL) {
        self->passed_over = bt_best_route(options, NULL) != NULL;
        bt_text_append(self->placement.by_default.reason.text,
                       sizeof self->placement.by_default.reason.text, "auto: %s",
                       self->passed_over ? "it is predicted to be much the fastest, though a whole "
                                           "batch may not fit"
                                         : "a whole batch fits on no device");
        return take_route(self, options, chosen);
    }
    TRY(bt_survey_choose(options, effort, &chosen));
    self->placement.by_default.reason = bt_choice_reason(options, chosen);
    return take_route(self, options, chosen);
}

static berth_status obey(plan *self, const plan_request *request) {
    self->placement.by_default = *request->home;
    self->may_fall_back = request->allow_fallback;
    for (size_t n = 0; request->placed != NULL && n < self->graph->nodes.count; n++) {
        if (self->placement.nodes[n] != NULL &&
            request->placed[n] != self->placement.by_default.device) {
            TRY(bt_plan_assign(self, self->graph->nodes.items[n],
                               &(assignment){request->placed[n], CAUSE_TRIAL, {"a trial"}}));
        }
    }
    return BERTH_OK;
}

static berth_status place_replicas(plan *self, const device_group *sharers) {
    bt_error *error = &self->graph->context->error;
    if (self->pin_count > 0) {
        return FAIL(error, BERTH_ERROR_UNSUPPORTED,
                    "layers cannot be pinned while a batch is shared, since each device and each "
                    "rank then runs all of them");
    }
    assignment *replicas = bt_region_alloc(&self->memory, sharers->count, sizeof *replicas);
    if (replicas == NULL) {
        return FAIL_MEMORY(error);
    }
    self->placement.device_group = *sharers;
    self->placement.by_default = (assignment){sharers->devices[0], CAUSE_NAMED, sharers->reason};
    self->is_named = self->suits_any_length = sharers->is_named;
    for (size_t replica = 1; replica < sharers->count; replica++) {
        replicas[replica] = (assignment){sharers->devices[replica],
                                         CAUSE_REPLICA,
                                         {"it is in this device's share of the batch"}};
    }
    for (size_t n = 0; n < self->graph->nodes.count; n++) {
        size_t replica = self->graph->nodes.items[n]->replica;
        self->placement.nodes[n] = self->placement.nodes[n] != NULL && replica > 0
                                       ? &replicas[replica]
                                       : self->placement.nodes[n];
    }
    return BERTH_OK;
}

berth_status bt_plan_place(plan *self, const plan_request *request) {
    if (device_group_shares(request->device_group)) {
        return place_replicas(self, request->device_group);
    }
    if (request->leader != NULL) {
        return bt_plan_follow(self, request->leader);
    }
    if (request->home != NULL) {
        return obey(self, request);
    }
    TRY(bt_select_named(self->graph->context, request->device_name, &self->placement.by_default));
    self->is_named = self->placement.by_default.device != NULL;
    self->suits_any_length = self->is_named;
    self->may_fall_back = !self->is_named || request->allow_fallback;
    if (self->is_named) {
        return BERTH_OK;
    }
    survey options = {0};
    berth_status status = choose(self, request, &options);
    bt_survey_close(&options);
    return status;
}

static berth_status fall_back(plan *self, const plan_request *request, survey *options) {
    berth_context *context = self->graph->context;
    TRY(bt_discover_all(context));
    TRY(bt_survey_open(options, self, request,
                       (survey_options){.named = self->placement.by_default.device}));
    const route *taken = bt_route_on(options, self->placement.by_default.device);
    bool changed = true;
    while (changed) {
        TRY(bt_survey_ask(options, taken->places | PLACE_BIT(taken->main), &changed));
    }
    if (taken->obstacle != NULL) {
        return FAIL(&context->error, taken->obstacle_status, "%s", taken->obstacle);
    }
    return take_route(self, options, taken);
}

berth_status bt_plan_fall_back(plan *self, const plan_request *request) {
    send_home(self);
    survey options = {0};
    berth_status status = fall_back(self, request, &options);
    bt_survey_close(&options);
    return status;
}
