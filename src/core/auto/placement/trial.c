/* Times the real step on a route, and undoes all that it did. */
#include <math.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/numbers.h"
#include "core/auto/placement/survey.h"
#include "core/measure/knowledge.h"
#include "core/measure/timing.h"
#include "core/runtime/snapshot.h"

/* A window is long against a wait for the device, and the median of a few shrugs off a hiccup. */
static const double window_seconds = 0.02;
enum { MAX_WINDOWS = 5, MAX_WINDOW_RUNS = 512 };

/* Steps this long in all are enough, however few. */
static const double enough_seconds = 0.5;

/* A hash of the identity of each op's device, in order. */
static uint64_t route_key(const survey *self, const route *next) {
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

/* A route that was slow once would never be taken again, and so never be timed again. */
static bool is_credible(const survey *self, const route *next, const step_record *record) {
    const double largest_error = 2;
    return record->from_trial || !self->problem.places[next->main].calibrated ||
           record->seconds <= largest_error * step_seconds(&next->predicted);
}

void bt_survey_recall(survey *self) {
    berth_context *context = self->problem.layout->graph->context;
    if (context->options.deterministic) {
        return;
    }
    step_records known = bt_steps_recall(context, self->signature);
    for (size_t r = 0; known.items[0].placement != 0 && r < self->route_count; r++) {
        uint64_t key = route_key(self, &self->routes[r]);
        for (size_t i = MAX_STEP_RECORDS; i-- > 0;) {
            if (known.items[i].placement == key &&
                is_credible(self, &self->routes[r], &known.items[i])) {
                self->routes[r].measured = known.items[i].seconds;
            }
        }
    }
}

void bt_route_remember(const survey *self, route *next, double seconds, bool from_trial) {
    next->measured = seconds;
    step_record record = {route_key(self, next), seconds, "", from_trial};
    snprintf(record.name, sizeof record.name, "%.46s", next->name.text);
    bt_steps_remember(self->problem.layout->graph->context, self->signature, &record,
                      !next->unsteady);
}

static size_t window_count(double step) {
    return (size_t)clamp_to((int64_t)fmin(enough_seconds / step, MAX_WINDOWS), 1, MAX_WINDOWS);
}

double bt_trial_seconds(const route *next) {
    double step = step_seconds(&next->predicted);
    /* A first run, which also touches its memory for the first time, and then the windows. */
    return next->predicted.startup + 2 * step +
           (double)window_count(step) * fmax(step, window_seconds);
}

/* The ledger's time for copies includes their round trips, which the model tells apart. */
static void split_copies(route *next, const ledger *book, double runs) {
    double seconds = next->parts.waiting;
    for (size_t i = 0; i < book->transfers.count; i++) {
        seconds += book->transfers.items[i].seconds / runs;
    }
    next->parts.waiting = fmin(seconds, next->predicted.waiting);
    next->parts.transfers = seconds - next->parts.waiting;
}

static void add_op_times(const survey *self, route *next, const berth_program *program,
                         double *samples, size_t windows) {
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
        next->task_seconds[t] = fmax(bt_median(samples + a * MAX_WINDOWS, windows) - idle, 0);
        *(node_reads_batch(actions[a].node) ? &next->parts.input : &next->parts.compute) +=
            next->task_seconds[t];
        next->parts.launch += costs->launch * choice_launches(&actions[a].kernel);
        bool drains = a + 1 < count ? actions[a + 1].node == NULL
                                    : program->stage_count > 1 || self->request->output_count > 0;
        next->parts.waiting += drains ? costs->wait : 0;
    }
}

static berth_status measure(survey *self, route *next, const stopwatch *watch, double *samples) {
    berth_context *context = watch->program->context;
    double step = fmax(step_seconds(&next->predicted), 1e-7);
    if (step < window_seconds) {
        TRY(bt_stopwatch_runs(watch, 2, &step));
    }
    int64_t runs = clamp_to((int64_t)(window_seconds / fmax(step, 1e-7)), 1, MAX_WINDOW_RUNS);
    TRY(berth_context_reset_ledger(context));
    double times[MAX_WINDOWS];
    size_t windows = 0;
    do {
        TRY(samples == NULL ? BERTH_OK : bt_stopwatch_ops(watch, samples + windows, MAX_WINDOWS));
        TRY(bt_stopwatch_runs(watch, runs, &times[windows]));
    } while (++windows < window_count(times[0]));
    next->measured = fmax(bt_median(times, windows), 1e-9);
    next->unsteady = is_unsteady(next->measured, times[0]);
    if (samples != NULL) {
        next->parts = (estimate){.startup = next->predicted.startup};
        add_op_times(self, next, watch->program, samples, windows);
        split_copies(next, &context->ledger, (double)windows * (double)(runs + 1));
    }
    return BERTH_OK;
}

static berth_status run_trial(survey *self, route *next, bool by_op, stopwatch *watch) {
    placement_problem *problem = &self->problem;
    const berth_graph *graph = problem->layout->graph;
    device **placed = bt_region_alloc(&problem->memory, graph->nodes.count, sizeof(device *));
    if (placed == NULL) {
        return FAIL_MEMORY(&graph->context->error);
    }
    for (size_t t = 0; t < problem->task_count; t++) {
        const task *member = &problem->tasks[t];
        placed[member->node->index] = problem->places[next->mapping[member->group]].device;
    }
    const assignment home = {.device = problem->places[next->main].device};
    plan_request request = {self->request->graph, self->request->outputs,
                            self->request->output_count, .home = &home, .placed = placed};
    TRY(bt_stopwatch_open(watch, &request, true));
    double *samples = NULL;
    if (by_op) {
        size_t actions = watch->program->plan.actions.count;
        samples = bt_region_alloc(&problem->memory, actions * MAX_WINDOWS, sizeof *samples);
        next->task_seconds = bt_region_alloc(&problem->memory, problem->task_count, sizeof(double));
        if (samples == NULL || next->task_seconds == NULL) {
            return FAIL_MEMORY(&graph->context->error);
        }
    }
    return measure(self, next, watch, samples);
}

berth_status bt_route_time(survey *self, route *next, bool by_op) {
    placement_problem *problem = &self->problem;
    berth_context *context = problem->layout->graph->context;
    rehearsal scratch =
        bt_rehearsal_begin(context, REHEARSAL_TRIAL, next->name.text, bt_trial_seconds(next));
    variable_snapshot saved = {0};
    stopwatch watch = {0};
    berth_status status = bt_snapshot_take(&saved, problem->layout);
    berth_status outcome = status != BERTH_OK ? status : run_trial(self, next, by_op, &watch);
    bt_stopwatch_close(&watch);
    bt_snapshot_restore(&saved);
    TRY(bt_rehearsal_end(context, &scratch, status));
    if (outcome != BERTH_OK) {
        next->obstacle = bt_region_copy(&problem->memory, context->error.message);
        next->obstacle_status = outcome;
        next->task_seconds = NULL;
        bt_context_log(context, BERTH_LOG_WARNING, "a trial on %s failed: %s", next->name.text,
                       next->obstacle);
        return bt_region_status(&problem->memory, &context->error);
    }
    bt_route_remember(self, next, next->measured, true);
    return BERTH_OK;
}
