/* Predicts each route's step at other batch sizes, scaled to agree with what was measured. */
#include <math.h>

#include "model/inspect/explainer.h"

/* The sizes are the powers of two up to here, or to a few times the model's own, and that one. */
enum { USUAL_LARGEST_BATCH = 4096, OWN_MULTIPLE = 4, MAX_POINTS = 40 };

/* A smaller lead than this is not called a win. */
static const double least_lead = 1.05;

static size_t list_sizes(int64_t own, int64_t sizes[MAX_POINTS]) {
    size_t count = 0;
    for (int64_t size = 1; size <= USUAL_LARGEST_BATCH || size <= OWN_MULTIPLE * own; size *= 2) {
        if (size > own && size / 2 < own) {
            sizes[count++] = own;
        }
        sizes[count++] = size;
    }
    return count;
}

/* The route of another dry run that is the same but for its batch size, or NULL. Where a cut no
 * longer pays, that is the route on its main device. */
static candidate_placement *counterpart(const explainer *self, placement_search *other,
                                        const candidate_placement *own) {
    candidate_placement *last = &other->candidates[other->candidate_count - 1];
    if (own->is_split && last->is_split) {
        return last;
    }
    return bt_candidate_on(other, self->own.search.problem.places[own->main].device);
}

static bool is_swept(const explainer *self, const finding *next) {
    return has_figures(next) && next->source != NULL &&
           bt_candidate_is_calibrated(&self->own.search, next->source);
}

static berth_status search_size(const explainer *self, dry_run *other, int64_t batch_size) {
    search_scope scope = self->scope;
    scope.effort = BERTH_EFFORT_RECALL;
    scope.may_cut = false;
    unsigned declining = 0;
    for (size_t r = 0; r < self->own.search.candidate_count; r++) {
        const candidate_placement *next = &self->own.search.candidates[r];
        scope.may_cut |= next->is_split;
        declining |= next->fallbacks > 0 ? PLACE_BIT(next->main) : 0;
    }
    TRY(bt_open_subject(self, other, batch_size, scope));
    /* Asking a device about every op is slow, and matters only if it declines some. */
    bool changed = false;
    return bt_search_ask(&other->search, declining, &changed);
}

/* Sets one point of every route. A batch too large to build leaves them unknown. */
static berth_status predict_size(const explainer *self, berth_sweep_point *points, size_t stride) {
    dry_run other = {0};
    berth_status status = search_size(self, &other, points->batch_size);
    for (size_t i = 0; status == BERTH_OK && i < self->count; i++) {
        const finding *next = &self->findings[i];
        const candidate_placement *same =
            is_swept(self, next) ? counterpart(self, &other.search, next->source) : NULL;
        if (same != NULL && same->obstacle != NULL) {
            points[i * stride].problem = same->obstacle_status;
        } else if (same != NULL) {
            bool is_own = points->batch_size == self->settings.batch_size;
            points[i * stride].step =
                same->measured > 0 && !is_own
                    ? (berth_figure){same->measured, BERTH_SOURCE_MEASURED}
                    : (berth_figure){step_seconds(&same->predicted), BERTH_SOURCE_PREDICTED};
        }
    }
    bt_dry_run_close(&other);
    return status == BERTH_ERROR_MEMORY || status == BERTH_ERROR_CANCELLED ? status : BERTH_OK;
}

static void scale_to_measured(finding *next, berth_sweep_point *points, size_t count, size_t own) {
    double predicted = points[own].step.seconds;
    for (size_t p = 0; predicted > 0 && p < count; p++) {
        if (points[p].step.source == BERTH_SOURCE_PREDICTED) {
            points[p].step.seconds *= next->view.step.seconds / predicted;
        }
    }
    points[own].step = next->view.step;
    next->points = predicted > 0 ? points : &points[own];
    next->view.points = next->points;
    next->view.point_count = predicted > 0 ? count : 1;
}

static bool wins_at(const berth_route *slow, const berth_route *fast, size_t point) {
    berth_figure own = slow->points[point].step;
    const berth_sweep_point *other = &fast->points[point];
    return own.source != BERTH_SOURCE_UNKNOWN &&
           (other->problem == BERTH_ERROR_MEMORY || own.seconds * least_lead < other->step.seconds);
}

crossover bt_find_crossover(const explainer *self) {
    const berth_route *slow = &self->loser->view;
    const berth_route *fast = &self->winner->view;
    size_t own = 0;
    while (slow->points[own].batch_size != self->settings.batch_size) {
        own++;
    }
    for (size_t point = own + 1; point < slow->point_count; point++) {
        if (wins_at(slow, fast, point)) {
            return (crossover){own, point};
        }
    }
    for (size_t point = own; point-- > 0;) {
        if (wins_at(slow, fast, point)) {
            return (crossover){own, point};
        }
    }
    return (crossover){own, own};
}

/* Times the winner and the loser at one point, if `*budget` covers that. */
static berth_status time_pair(const explainer *self, dry_run *other, size_t point, double *budget) {
    const finding *pair[] = {self->winner, self->loser};
    candidate_placement *same[COUNT_OF(pair)];
    TRY(search_size(self, other, pair[0]->points[point].batch_size));
    for (size_t i = 0; i < COUNT_OF(pair); i++) {
        same[i] = counterpart(self, &other->search, pair[i]->source);
        if (same[i] == NULL || same[i]->obstacle != NULL) {
            return BERTH_OK;
        }
        *budget -= bt_trial_seconds(same[i]);
    }
    for (size_t i = 0; i < COUNT_OF(pair) && *budget >= 0; i++) {
        TRY(bt_candidate_time(&other->search, same[i], false));
        pair[i]->points[point].problem =
            same[i]->obstacle != NULL ? same[i]->obstacle_status : BERTH_OK;
        pair[i]->points[point].step =
            same[i]->obstacle != NULL ? (berth_figure){0}
                                      : (berth_figure){same[i]->measured, BERTH_SOURCE_MEASURED};
    }
    return BERTH_OK;
}

/* Two routes are closest at their crossover, where a small error moves it. So it is timed, and
 * then the size before it, until both stand. */
static berth_status confirm_crossover(const explainer *self) {
    double budget = self->settings.max_seconds;
    bool timed[MAX_POINTS] = {false};
    while (budget >= 0) {
        crossover found = bt_find_crossover(self);
        size_t before = found.point > found.own ? found.point - 1 : found.point + 1;
        size_t point = timed[found.point] ? before : found.point;
        if (point == found.own || timed[point] ||
            self->winner->points[point].step.source == BERTH_SOURCE_UNKNOWN) {
            break;
        }
        timed[point] = true;
        dry_run other = {0};
        berth_status status = time_pair(self, &other, point, &budget);
        bt_dry_run_close(&other);
        TRY(status);
    }
    return BERTH_OK;
}

berth_status bt_sweep_batch_sizes(explainer *self) {
    int64_t sizes[MAX_POINTS];
    sizes[0] = self->settings.batch_size;
    size_t count = self->settings.sweep ? list_sizes(self->settings.batch_size, sizes) : 1;
    berth_sweep_point *points = bt_region_alloc(self->memory, self->count * count, sizeof *points);
    if (points == NULL) {
        return FAIL_MEMORY(&self->context->error);
    }
    bool any = false;
    size_t own = 0;
    for (size_t i = 0; i < self->count * count; i++) {
        points[i].batch_size = sizes[i % count];
        own = sizes[i % count] == self->settings.batch_size ? i % count : own;
        any |= is_swept(self, &self->findings[i / count]);
    }
    for (size_t p = 0; any && self->settings.sweep && p < count; p++) {
        TRY(predict_size(self, &points[p], count));
    }
    for (size_t i = 0; i < self->count; i++) {
        if (has_figures(&self->findings[i])) {
            scale_to_measured(&self->findings[i], &points[i * count], count, own);
        }
    }
    bool confirms = self->scope.effort == BERTH_EFFORT_MEASURE && self->loser != NULL &&
                    self->loser->view.point_count > 1 && self->winner->view.point_count > 1;
    return confirms ? confirm_crossover(self) : BERTH_OK;
}
