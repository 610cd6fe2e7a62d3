/* Shares a search's time among a plan's ops, by what each is predicted to take of a step. */
#include "core/auto/autotune/autotune.h"

#include <math.h>
#include <stdlib.h>

#include "core/auto/autotune/compare.h"
#include "core/measure/knowledge.h"
#include "core/measure/trial.h"

/* A search that nobody asked for may take this share of the job, which is repaid if it gains as
 * much. It is not begun for less than a driver takes to compile a few kernels. */
static const double job_share = 0.03;
static const double least_seconds = 1;

/* The ops that pose one problem to one device. */
typedef struct {
    const action *first;
    int64_t uses;
    double predicted; /* For all of them. */
    tuned_choice found;
    bool is_open;
    bool was_timed; /* By this search, and not only by an earlier one. */
} subject;

typedef struct {
    berth_context *context;
    LIST(subject) subjects; /* The heaviest first. */
    double step_seconds;    /* As predicted. */
    double start;
    double most_seconds;
    int64_t steps; /* Of the job that pays for it, or 0 if it was asked for. */
} tuner;

static double predict(const action *step) {
    device *place = step->assignment->device;
    const cost_model *measured = bt_costs_recall(place);
    cost_model costs = measured != NULL ? *measured : bt_nominal_costs(place->info.kind);
    op_work work = bt_op_work(bt_leading_op(&step->node->op), step->kernel.saving);
    return costs.launch * choice_launches(&step->kernel) + bt_work_seconds(&costs, &work);
}

static subject *find_subject(tuner *self, const action *step) {
    for (size_t i = 0; i < self->subjects.count; i++) {
        subject *known = &self->subjects.items[i];
        if (known->first->assignment->device == step->assignment->device &&
            known->first->kernel.problem == step->kernel.problem) {
            return known;
        }
    }
    subject *added = LIST_ADD(self->subjects);
    if (added != NULL) {
        *added = (subject){
            step, .found = bt_choice_recall(step->assignment->device, step->kernel.problem)};
        added->is_open = added->found.tried < step->kernel.alternatives;
    }
    return added;
}

static int by_weight(const void *left, const void *right) {
    const subject *a = left;
    const subject *b = right;
    if (a->predicted != b->predicted) {
        return a->predicted > b->predicted ? -1 : 1;
    }
    return (a->first > b->first) - (a->first < b->first);
}

static berth_status find_subjects(tuner *self, const plan *layout) {
    for (size_t i = 0; i < layout->actions.count; i++) {
        const action *step = &layout->actions.items[i];
        if (step->node != NULL && step->kernel.alternatives > 0) {
            subject *same = find_subject(self, step);
            if (same == NULL) {
                return FAIL_MEMORY(&self->context->error);
            }
            same->uses++;
            same->predicted += predict(step);
        }
    }
    for (size_t i = 0; self->subjects.count > 0 && i < layout->actions.count; i++) {
        const action *step = &layout->actions.items[i];
        self->step_seconds += step->node != NULL ? predict(step) : 0;
    }
    if (self->subjects.count > 0) {
        qsort(self->subjects.items, self->subjects.count, sizeof(subject), by_weight);
    }
    return BERTH_OK;
}

/* A device may be ten times faster than is typical of its kind, so the job's predicted length is
 * corrected by the ops that have been timed. */
static double budget(const tuner *self) {
    double measured = 0;
    double predicted = 0;
    for (size_t i = 0; i < self->subjects.count; i++) {
        const subject *next = &self->subjects.items[i];
        measured += next->found.seconds * (double)next->uses;
        predicted += next->found.seconds > 0 ? next->predicted : 0;
    }
    double job =
        (double)self->steps * self->step_seconds * (predicted > 0 ? measured / predicted : 1);
    return self->steps > 0 ? fmin(self->most_seconds, job_share * job) : self->most_seconds;
}

static double open_weight(const tuner *self, size_t first) {
    double weight = 0;
    for (size_t i = first; i < self->subjects.count; i++) {
        weight += self->subjects.items[i].is_open ? self->subjects.items[i].predicted : 0;
    }
    return weight;
}

static double seconds_left(const tuner *self) {
    return self->start + budget(self) - bt_context_now(self->context);
}

/* It ends when its time is up, or when it has tried every candidate. */
static double share_done(const tuner *self) {
    double tried = 0;
    double all = 0;
    for (size_t i = 0; i < self->subjects.count; i++) {
        tried += self->subjects.items[i].found.tried;
        all += self->subjects.items[i].first->kernel.alternatives;
    }
    return fmax(tried / all, 1 - seconds_left(self) / budget(self));
}

/* A search that began afresh may stop short of where an earlier one got. */
static void remember(device *place, tuned_choice found) {
    int32_t earlier = bt_choice_recall(place, found.problem).tried;
    found.tried = earlier > found.tried ? earlier : found.tried;
    bt_choice_remember(place, &found);
}

/* What one op leaves of its share goes to those after it, and to the others in the next round. */
static berth_status take_round(tuner *self) {
    for (size_t i = 0; i < self->subjects.count && seconds_left(self) > 0; i++) {
        subject *next = &self->subjects.items[i];
        if (!next->is_open) {
            continue;
        }
        TRY(bt_activity_report(&self->context->activities, share_done(self),
                               &self->context->error));
        device *place = next->first->assignment->device;
        double share = seconds_left(self) * next->predicted / open_weight(self, i);
        int tried = next->found.tried;
        TRY(bt_compare_kernels(place, next->first->node, bt_context_now(self->context) + share,
                               &next->found));
        bool advanced = next->found.tried > tried;
        next->is_open = advanced && next->found.tried < next->first->kernel.alternatives;
        if (advanced) {
            next->was_timed = true;
            remember(place, next->found);
        }
    }
    return BERTH_OK;
}

static berth_status run_search(tuner *self, const plan *layout) {
    berth_context *context = self->context;
    scratch_profile scratch =
        bt_scratch_profile_begin(context, PROFILE_TUNING, layout->graph->name, 0);
    self->start = scratch.start;
    context->settings.is_searching = true;
    berth_status status = BERTH_OK;
    while (status == BERTH_OK && open_weight(self, 0) > 0 && seconds_left(self) > 0) {
        status = take_round(self);
    }
    context->settings.is_searching = false;
    return bt_scratch_profile_end(context, &scratch, status);
}

static void log_outcome(const tuner *self, const plan *layout) {
    double before = 0;
    double after = 0;
    for (size_t i = 0; i < self->subjects.count; i++) {
        const subject *next = &self->subjects.items[i];
        before += next->found.default_seconds * (double)next->uses;
        after += next->found.seconds * (double)next->uses;
    }
    bt_context_log(self->context, BERTH_LOG_INFO,
                   "tuned %s for %.1f s: the ops that were timed take %.3g ms, against %.3g ms by "
                   "default",
                   layout->graph->name, bt_context_now(self->context) - self->start, after * 1e3,
                   before * 1e3);
}

static tuner tuner_for_job(berth_context *context, int64_t steps) {
    return (tuner){context, .most_seconds = context->options.tuning_seconds, .steps = steps};
}

berth_status bt_autotune_pays(const plan *layout, int64_t steps, bool *pays) {
    tuner self = tuner_for_job(layout->graph->context, steps);
    *pays = steps > 0 && self.most_seconds > 0 && !self.context->options.deterministic;
    berth_status status = *pays ? find_subjects(&self, layout) : BERTH_OK;
    *pays = *pays && open_weight(&self, 0) > 0 &&
            budget(&self) >= fmin(least_seconds, self.most_seconds);
    free(self.subjects.items);
    return status;
}

berth_status bt_autotune(const plan *layout, int64_t steps) {
    tuner self = tuner_for_job(layout->graph->context, steps);
    berth_status status = find_subjects(&self, layout);
    if (status == BERTH_OK) {
        bt_context_log(self.context, BERTH_LOG_INFO,
                       "searching for the fastest kernels for %s, for about %.1f s",
                       layout->graph->name, budget(&self));
        status = run_search(&self, layout);
        log_outcome(&self, layout);
    }
    free(self.subjects.items);
    return status;
}

static berth_status describe(const subject *next, region *memory, berth_tuned_op *row) {
    device *place = next->first->assignment->device;
    const tuned_choice *found = &next->found;
    kernel_choice usual;
    TRY(place->backend->choose_kernel(place->handle, &next->first->node->op, 0, &usual,
                                      &place->context->error));
    bool timed = next->was_timed;
    *row = (berth_tuned_op){
        .name = bt_region_copy(memory, next->first->node->name),
        .device = place->info.id,
        .uses = next->uses,
        .default_kernel = bt_region_copy(memory, usual.name),
        .default_seconds = timed ? found->default_seconds : NAN,
        .kernel = bt_region_copy(memory, found->candidate > 0 ? found->name : usual.name),
        .seconds = timed ? found->seconds : NAN,
        .alternatives = usual.alternatives,
        .tried = found->tried,
        .rejected = found->rejected};
    return BERTH_OK;
}

static berth_status tune_afresh(tuner *self, const plan *layout, region *memory,
                                berth_tuning *result) {
    TRY(find_subjects(self, layout));
    size_t count = self->subjects.count;
    berth_tuned_op *rows = bt_region_alloc(memory, count, sizeof *rows);
    const berth_tuned_op **list = bt_region_alloc(memory, count, sizeof(berth_tuned_op *));
    if (rows == NULL || list == NULL) {
        return FAIL_MEMORY(&self->context->error);
    }
    for (size_t i = 0; i < count; i++) {
        subject *next = &self->subjects.items[i];
        next->is_open = true;
        next->found.tried = 0;
        next->found.rejected = 0;
    }
    if (count > 0 && !bt_choices_are_cached(default_device(layout))) {
        bt_context_log(self->context, BERTH_LOG_WARNING,
                       "the cache is off or cannot be written, so later runs will not have what "
                       "this search finds");
    }
    TRY(run_search(self, layout));
    for (size_t i = 0; i < count; i++) {
        list[i] = &rows[i];
        TRY(describe(&self->subjects.items[i], memory, &rows[i]));
    }
    result->device = default_device(layout)->info.id;
    result->search_seconds = bt_context_now(self->context) - self->start;
    result->op_count = count;
    result->ops = list;
    return bt_region_status(memory, &self->context->error);
}

berth_status bt_autotune_afresh(const plan *layout, double seconds, region *memory,
                                berth_tuning *result) {
    tuner self = {layout->graph->context, .most_seconds = seconds};
    berth_status status = tune_afresh(&self, layout, memory, result);
    free(self.subjects.items);
    return status;
}
