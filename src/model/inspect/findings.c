/* Turns a search's routes into the public figures, each with its source. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/inspect/explainer.h"

static berth_figure figure(double seconds, berth_source source) {
    return (berth_figure){source == BERTH_SOURCE_UNKNOWN ? 0 : seconds, source};
}

static int by_falling_time(const void *left, const void *right) {
    const berth_op_cost *a = *(const berth_op_cost *const *)left;
    const berth_op_cost *b = *(const berth_op_cost *const *)right;
    int order = (a->time.seconds < b->time.seconds) - (a->time.seconds > b->time.seconds);
    return order != 0 ? order : (a > b) - (a < b);
}

/* Makes one row of the ops that are fused, and lists the rows that are left. */
static size_t merge_fused(region *memory, const placement_problem *problem,
                          const candidate_placement *source, berth_op_cost *costs,
                          const berth_op_cost **list) {
    size_t count = 0;
    for (size_t t = 0; t < problem->task_count; t++) {
        size_t where = source->mapping[problem->tasks[t].group];
        const task *anchor = problem->tasks[t].answers[where].anchor;
        if (anchor == NULL || source->mapping[anchor->group] != where) {
            list[count++] = &costs[t];
            continue;
        }
        const graph_node *fused = anchor->answers[where].placed;
        berth_op_cost *row = &costs[anchor - problem->tasks];
        row->name = bt_region_copy(memory, fused->name);
        row->flops = bt_operation_flops(&fused->op);
        row->bytes = bt_operation_bytes(&fused->op);
        row->time.seconds += costs[t].time.seconds;
    }
    return count;
}

static void list_ops(const explainer *self, finding *next, bool is_chosen, berth_source modelled) {
    const placement_search *search = &self->own.search;
    const placement_problem *problem = &search->problem;
    const candidate_placement *source = next->source;
    bool is_recorded = is_chosen && self->fit != NULL &&
                       bt_candidate_matches(search, source, &self->fit->placement);
    berth_op_cost *costs = bt_region_alloc(self->memory, problem->task_count, sizeof *costs);
    const berth_op_cost **list =
        bt_region_alloc(self->memory, problem->task_count, sizeof(berth_op_cost *));
    if (costs == NULL || list == NULL) {
        self->memory->exhausted = true;
        return;
    }
    const char *usual = is_chosen ? self->result->reason : "it is this route's main device";
    for (size_t t = 0; t < problem->task_count; t++) {
        const task *member = &problem->tasks[t];
        const graph_node *node = member->node;
        size_t where = source->mapping[member->group];
        const answer *said = &member->answers[where];
        const char *reason =
            is_recorded ? bt_region_copy(self->memory, self->fit->placement.assignments[t].reason)
                        : bt_task_reason(search, source, member, self->memory).text;
        costs[t] = (berth_op_cost){
            .name = bt_region_copy(self->memory, node->name),
            .layer = bt_region_copy(self->memory, node->layer == NULL ? "" : node->layer->name),
            .device = problem->places[where].device->info.id,
            .reason = reason != NULL ? reason : usual,
            .kernel = bt_region_copy(self->memory, said->kernel),
            .flops = bt_operation_flops(&node->op),
            .bytes = bt_operation_bytes(&node->op),
            .time =
                source->task_seconds != NULL
                    ? figure(source->task_seconds[t], BERTH_SOURCE_MEASURED)
                    : figure(bt_work_seconds(&problem->places[where].costs, &said->work), modelled),
            .compute_bound = is_product(&said->work)};
    }
    size_t count = merge_fused(self->memory, problem, source, costs, list);
    qsort((void *)list, count, sizeof(berth_op_cost *), by_falling_time);
    next->view.ops = list;
    next->view.op_count = count;
}

static void list_devices(const explainer *self, finding *next) {
    const placement_problem *problem = &self->own.search.problem;
    const candidate_placement *source = next->source;
    const char **ids = bt_region_alloc(self->memory, problem->place_count, sizeof(char *));
    if (ids == NULL) {
        self->memory->exhausted = true;
        return;
    }
    berth_route *view = &next->view;
    ids[view->device_count++] = view->device->id;
    for (size_t p = 0; p < problem->place_count; p++) {
        if (p != source->main && (source->places & PLACE_BIT(p)) != 0) {
            ids[view->device_count++] = problem->places[p].device->info.id;
        }
    }
    view->devices = ids;
    view->is_cut = view->device_count > 1;
    view->is_split = source->is_split;
}

static void describe_route(const explainer *self, finding *next, bool is_chosen) {
    const placement_problem *problem = &self->own.search.problem;
    const candidate_placement *source = next->source;
    berth_route *view = &next->view;
    view->name = bt_region_copy(self->memory, source->name.text);
    view->device = &problem->places[source->main].device->info;
    list_devices(self, next);
    if (source->obstacle != NULL) {
        view->problem = bt_region_copy(self->memory, source->obstacle);
        return;
    }
    berth_source modelled = bt_candidate_is_calibrated(&self->own.search, source)
                                ? BERTH_SOURCE_PREDICTED
                                : BERTH_SOURCE_UNKNOWN;
    bool by_op = source->task_seconds != NULL;
    const estimate *parts = by_op ? &source->parts : &source->predicted;
    berth_source timed = by_op ? BERTH_SOURCE_MEASURED : modelled;
    view->step =
        figure(candidate_step(source), source->measured > 0 ? BERTH_SOURCE_MEASURED : modelled);
    view->compute = figure(parts->compute, timed);
    view->input = figure(parts->input, timed);
    view->transfers = figure(parts->transfers, timed);
    view->launch = figure(parts->launch, modelled);
    view->waiting = figure(parts->waiting, modelled);
    view->startup = figure(parts->startup, modelled);
    for (size_t p = 0; p < problem->place_count; p++) {
        memory_use used = bt_memory_use(problem, source->mapping, p);
        view->memory_bytes += (uint64_t)(used.peak + used.data);
    }
    list_ops(self, next, is_chosen, modelled);
}

/* Whether a route's name begins with that of a backend whose driver is not loaded. */
static bool is_out_of_sight(const berth_context *context, const char *name) {
    for (size_t b = 0; b < context->backend_count; b++) {
        const char *backend_name = context->backends[b].name;
        if (!context->drivers[b].loaded && context->visible_devices == NULL &&
            context->backends[b].listed && strncmp(name, backend_name, strlen(backend_name)) == 0) {
            return strchr(name, ' ') == NULL;
        }
    }
    return false;
}

static void add_remembered(explainer *self) {
    berth_context *context = self->context;
    step_records known = bt_steps_recall(context, self->own.search.signature);
    for (size_t i = 0; i < MAX_STEP_RECORDS && self->own.placing.pin_count == 0; i++) {
        const step_record *record = &known.items[i];
        if (record->placement != 0 && is_out_of_sight(context, record->name)) {
            self->findings[self->count++].view =
                (berth_route){bt_region_copy(self->memory, record->name), .device_count = 1,
                              .step = figure(record->seconds, BERTH_SOURCE_MEASURED)};
        }
    }
}

static void add_device_group(explainer *self) {
    const device_group *sharers = &self->sharers;
    const char **ids = bt_region_alloc(self->memory, sharers->count, sizeof(char *));
    self->memory->exhausted |= ids == NULL;
    for (size_t i = 0; ids != NULL && i < sharers->count; i++) {
        ids[i] = sharers->devices[i]->info.id;
    }
    short_text name = bt_device_group_name(sharers);
    if (self->fit != NULL && self->fit->view.rank_count > 1) {
        bt_text_append(name.text, sizeof name.text, " on %" PRId64 " ranks",
                       self->fit->view.rank_count);
    }
    self->findings[self->count++] =
        (finding){{bt_region_copy(self->memory, name.text), &sharers->devices[0]->info,
                   .device_count = sharers->count, .devices = ids, .step = self->shared_step,
                   .is_shared = true}};
}

static int by_rising_step(const void *left, const void *right) {
    const finding *a = left;
    const finding *b = right;
    double first = has_figures(a) ? a->view.step.seconds : INFINITY;
    double second = has_figures(b) ? b->view.step.seconds : INFINITY;
    return first != second ? (first > second) - (first < second)
                           : strcmp(a->view.name, b->view.name);
}

static bool is_cpu(const finding *next) {
    return next->view.device != NULL && next->view.device->kind == BERTH_DEVICE_CPU;
}

static bool is_in_question(const explainer *self, const finding *next) {
    if (self->fit != NULL || self->sharers.count > 0) {
        return &next->view == self->result->chosen;
    }
    return next->source != NULL && !next->source->is_split && self->scope.named != NULL &&
           next->view.device == &self->scope.named->info;
}

/* People ask about the route that ran or the device that they named, or else about their GPU
 * against their CPU. A verdict on a fit is never about other routes alone. */
static void choose_pair(explainer *self) {
    if (self->fit != NULL && self->result->chosen->step.source == BERTH_SOURCE_UNKNOWN) {
        return;
    }
    self->winner = self->count > 0 && has_figures(&self->findings[0]) ? &self->findings[0] : NULL;
    int best_interest = 0;
    for (size_t i = 1; i < self->count && has_figures(&self->findings[i]); i++) {
        const finding *next = &self->findings[i];
        int interest =
            is_in_question(self, next) ? 3 : (is_cpu(next) != is_cpu(&self->findings[0]) ? 2 : 1);
        if (interest > best_interest) {
            best_interest = interest;
            self->loser = next;
        }
    }
}

berth_status bt_gather_findings(explainer *self, const candidate_placement *chosen) {
    bt_error *error = &self->context->error;
    const placement_search *search = &self->own.search;
    self->findings = bt_region_alloc(self->memory, MAX_FINDINGS, sizeof *self->findings);
    const berth_route **list = bt_region_alloc(self->memory, MAX_FINDINGS, sizeof(berth_route *));
    if (self->findings == NULL || list == NULL) {
        return FAIL_MEMORY(error);
    }
    for (size_t r = 0; r < search->candidate_count; r++) {
        finding *next = &self->findings[self->count++];
        next->source = &search->candidates[r];
        describe_route(self, next, next->source == chosen);
    }
    add_remembered(self);
    if (self->sharers.count > 0) {
        add_device_group(self);
    }
    TRY(bt_region_status(self->memory, error));
    qsort(self->findings, self->count, sizeof *self->findings, by_rising_step);
    for (size_t i = 0; i < self->count; i++) {
        berth_route *view = &self->findings[i].view;
        list[i] = view;
        /* One that is only remembered is named after its one device. */
        view->devices = view->devices != NULL ? view->devices : &view->name;
        if (view->is_shared || (chosen != NULL && self->findings[i].source == chosen)) {
            self->result->chosen = list[i];
        }
    }
    self->result->routes = list;
    self->result->route_count = self->count;
    choose_pair(self);
    return BERTH_OK;
}
