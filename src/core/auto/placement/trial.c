/* Times the real step on a candidate, and undoes all that it did. */
#include <math.h>
#include <stdio.h>

#include "base/hash.h"
#include "core/auto/placement/search.h"
#include "core/measure/knowledge.h"
#include "core/measure/trial.h"

/* A window is long against a wait for the device, and the median of a few shrugs off a hiccup. */
static const timing_rule trial_rule = {.most_windows = 5,
                                       .least_runs = 1,
                                       .most_runs = 512,
                                       .window_seconds = 0.02,
                                       .enough_seconds = 0.5};

typedef struct {
    placement_search *search;
    candidate_placement *candidate;
    bool by_op;
} candidate_trial;

/* A hash of the identity of each op's device, in order. */
static uint64_t candidate_key(const placement_search *self, const candidate_placement *next) {
    const placement_problem *problem = &self->problem;
    uint64_t identities[MAX_PLACES];
    for (size_t p = 0; p < problem->place_count; p++) {
        identities[p] = bt_device_identity(problem->places[p].device);
    }
    uint64_t hash = HASH_START;
    for (size_t t = 0; t < problem->task_count; t++) {
        hash = bt_hash(hash, &identities[next->mapping[problem->tasks[t].group]], sizeof hash);
    }
    return hash;
}

/* A candidate that was slow once would never be taken again, and so never be timed again. */
static bool is_credible(const placement_search *self, const candidate_placement *next,
                        const step_record *record) {
    const double largest_error = 2;
    return record->from_trial || !self->problem.places[next->main].calibrated ||
           record->seconds <= largest_error * step_seconds(&next->predicted);
}

void bt_search_recall(placement_search *self) {
    berth_context *context = self->problem.layout->graph->context;
    if (context->options.deterministic) {
        return;
    }
    step_records known = bt_steps_recall(context, self->signature);
    for (size_t r = 0; known.items[0].placement != 0 && r < self->candidate_count; r++) {
        uint64_t key = candidate_key(self, &self->candidates[r]);
        for (size_t i = MAX_STEP_RECORDS; i-- > 0;) {
            if (known.items[i].placement == key &&
                is_credible(self, &self->candidates[r], &known.items[i])) {
                self->candidates[r].measured = known.items[i].seconds;
            }
        }
    }
}

void bt_candidate_remember(const placement_search *self, candidate_placement *next, double seconds,
                           bool from_trial) {
    next->measured = seconds;
    step_record record = {candidate_key(self, next), seconds, "", from_trial};
    snprintf(record.name, sizeof record.name, "%.46s", next->name.text);
    bt_steps_remember(self->problem.layout->graph->context, self->signature, &record,
                      !next->unsteady);
}

double bt_trial_seconds(const candidate_placement *next) {
    return next->predicted.startup + bt_timing_seconds(trial_rule, step_seconds(&next->predicted));
}

/* The ledger's time for copies includes their round trips, which the model tells apart. */
static void split_copies(candidate_placement *next, const ledger *book, double runs) {
    double seconds = next->parts.waiting;
    for (size_t i = 0; i < book->transfers.count; i++) {
        seconds += book->transfers.items[i].seconds / runs;
    }
    next->parts.waiting = fmin(seconds, next->predicted.waiting);
    next->parts.transfers = seconds - next->parts.waiting;
}

static void add_op_times(const placement_search *self, candidate_placement *next,
                         const berth_program *program, const time_samples *times) {
    const placement_problem *problem = &self->problem;
    const action *actions = program->plan.actions.items;
    size_t count = program->plan.actions.count;
    for (size_t a = 0; a < count; a++) {
        if (actions[a].node == NULL) {
            continue;
        }
        size_t t = (size_t)(problem->task_of_node[actions[a].node->index] - problem->tasks);
        const cost_model *costs = &problem->places[next->mapping[problem->tasks[t].group]].costs;
        double idle = costs->idle * choice_launches(&actions[a].kernel);
        next->task_seconds[t] = fmax(bt_median_time(times[a]) - idle, 0);
        *(node_reads_batch(actions[a].node) ? &next->parts.input : &next->parts.compute) +=
            next->task_seconds[t];
        next->parts.launch += costs->launch * choice_launches(&actions[a].kernel);
        bool drains = a + 1 < count ? actions[a + 1].node == NULL
                                    : program->stage_count > 1 || program->plan.output_count > 0;
        next->parts.waiting += drains ? costs->wait : 0;
    }
}

static berth_status time_parts(placement_search *self, candidate_placement *next,
                               stopwatch *watch) {
    placement_problem *problem = &self->problem;
    berth_context *context = watch->program->context;
    time_samples *times =
        bt_region_alloc(&problem->memory, watch->program->plan.actions.count, sizeof *times);
    next->task_seconds = bt_region_alloc(&problem->memory, problem->task_count, sizeof(double));
    if (times == NULL || next->task_seconds == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    TRY(bt_stopwatch_time_ops(watch, trial_rule, times));
    next->parts = (estimate){.startup = next->predicted.startup};
    add_op_times(self, next, watch->program, times);
    split_copies(next, &context->ledger, (double)watch->runs);
    return BERTH_OK;
}

static berth_status compile_candidate(const candidate_trial *self, berth_program **program) {
    placement_problem *problem = &self->search->problem;
    const berth_graph *graph = problem->layout->graph;
    placement where = {
        .graph = graph,
        .nodes = bt_region_alloc(&problem->memory, graph->nodes.count, sizeof(assignment *))};
    if (where.nodes == NULL) {
        return FAIL_MEMORY(&graph->context->error);
    }
    TRY(bt_candidate_place(self->search, self->candidate, &where, &problem->memory));
    return bt_program_compile(plan_source(problem->layout), &where, (compile_options){0}, program);
}

static berth_status run_trial(void *user, stopwatch *watch) {
    const candidate_trial *self = user;
    TRY(compile_candidate(self, &watch->program));
    TRY(bt_stopwatch_start(watch, true));
    /* The first run's uploads are no part of a step. */
    TRY(berth_context_reset_ledger(watch->program->context));
    watch->runs = 0;
    time_samples times = {0};
    TRY(bt_stopwatch_time(watch, trial_rule, &times));
    self->candidate->measured = bt_median_time(times);
    self->candidate->unsteady = is_unsteady(self->candidate->measured, bt_least_time(times));
    return self->by_op ? time_parts(self->search, self->candidate, watch) : BERTH_OK;
}

berth_status bt_candidate_time(placement_search *self, candidate_placement *next, bool by_op) {
    placement_problem *problem = &self->problem;
    berth_context *context = problem->layout->graph->context;
    berth_status outcome = BERTH_OK;
    TRY(bt_run_trial((trial_request){problem->layout, next->name.text, bt_trial_seconds(next)},
                     run_trial, &(candidate_trial){self, next, by_op}, &outcome));
    if (outcome != BERTH_OK) {
        next->obstacle = bt_region_copy(&problem->memory, context->error.message);
        next->obstacle_status = outcome;
        next->task_seconds = NULL;
        bt_context_log(context, BERTH_LOG_WARNING, "a trial on %s failed: %s", next->name.text,
                       next->obstacle);
        return bt_region_status(&problem->memory, &context->error);
    }
    bt_candidate_remember(self, next, next->measured, true);
    return BERTH_OK;
}
