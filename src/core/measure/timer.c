/* Times work in windows, and sums up their times. */
#include "core/measure/timer.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"

/* The shortest windows vary by this much on an idle machine. */
static const double jitter_seconds = 20e-6;

/* Stands in for a run that is too short for the clock. */
static const double shortest_seconds = 1e-9;

static int by_value(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double bt_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, by_value);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static time_samples sorted(time_samples times) {
    qsort(times.seconds, (size_t)times.count, sizeof *times.seconds, by_value);
    return times;
}

double bt_least_time(time_samples times) {
    return sorted(times).seconds[0];
}

double bt_median_time(time_samples times) {
    return bt_median(times.seconds, (size_t)times.count);
}

static bool agree(time_samples times) {
    times = sorted(times);
    return times.count >= AGREEING_TIMES &&
           !is_unsteady(times.seconds[AGREEING_TIMES - 1] - jitter_seconds / (double)times.runs,
                        times.seconds[0]);
}

double bt_agreed_time(time_samples times) {
    return sorted(times).seconds[agree(times) ? AGREEING_TIMES / 2 : 0];
}

static int64_t window_runs(timing_rule rule, double run_seconds) {
    double wanted = run_seconds > 0 ? rule.window_seconds / run_seconds : 0;
    return max_of((int64_t)fmin(wanted, (double)rule.most_runs), rule.least_runs);
}

static int window_count(timing_rule rule, double window_seconds) {
    double affordable = rule.enough_seconds > 0 ? rule.enough_seconds / window_seconds : INFINITY;
    return (int)fmax(fmin(affordable, rule.most_windows), 1);
}

double bt_timing_seconds(timing_rule rule, double run_seconds) {
    double window = fmax((double)rule.least_runs * run_seconds, rule.window_seconds);
    return 2 * run_seconds + window_count(rule, window) * window;
}

/* The latest time may have been mostly a driver's compiling or a wait. A window that was sized by
 * it then comes out short, and is taken again with more runs. */
static berth_status take_window(timer *self, timing_rule rule, int64_t *runs) {
    do {
        *runs = window_runs(rule, self->latest);
        double start = bt_context_now(self->context);
        TRY(self->run(self->subject, *runs));
        double seconds = bt_context_now(self->context) - start;
        self->latest = fmax(seconds / (double)*runs, shortest_seconds);
    } while (*runs < rule.most_runs && (double)*runs * self->latest < rule.window_seconds / 2);
    return BERTH_OK;
}

berth_status bt_time(timer *self, timing_rule rule, time_samples *times) {
    const double *kept = self->parts != NULL ? self->parts : &self->latest;
    size_t count = self->parts != NULL ? self->part_count : 1;
    for (int windows = 1;; windows++) {
        int64_t runs = 0;
        TRY(take_window(self, rule, &runs));
        bool agreed = rule.until_agreed;
        for (size_t i = 0; i < count; i++) {
            times[i].seconds[times[i].count++] = kept[i];
            times[i].runs = runs;
            agreed = agreed && agree(times[i]);
        }
        if (agreed || windows >= window_count(rule, (double)runs * self->latest)) {
            return BERTH_OK;
        }
    }
}
