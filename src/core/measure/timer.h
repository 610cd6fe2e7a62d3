/* The timer for all that Berth measures for itself. It runs a piece of work in windows, each of
 * some runs in a row, until it has enough of their times. */
#ifndef BERTH_CORE_MEASURE_TIMER_H
#define BERTH_CORE_MEASURE_TIMER_H

#include "core/device/context.h"

enum { MAX_WINDOWS = 12 };

typedef struct {
    int most_windows;
    int64_t least_runs; /* In a window. */
    int64_t most_runs;
    double window_seconds; /* What a window should take, as far as those allow. */
    double enough_seconds; /* If it is set, no window is begun that would end later than this. */
    bool until_agreed;     /* Whether to stop once the least times agree. */
} timing_rule;

/* One window of so many runs. */
static inline timing_rule one_window(int64_t runs) {
    return (timing_rule){1, runs, runs};
}

/* Other work that holds a run up can spoil several times in a row, but seldom by one amount. */
static inline timing_rule until_agreed(int64_t runs) {
    return (timing_rule){MAX_WINDOWS, runs, runs, .until_agreed = true};
}

/* The time of one run in each window, in their order. It begins as zeros. */
typedef struct {
    double seconds[MAX_WINDOWS];
    int count;
    int64_t runs; /* In the latest window. */
} time_samples;

typedef struct {
    const berth_context *context;
    berth_status (*run)(void *subject, int64_t runs); /* It waits for them too. */
    void *subject;
    double latest; /* The seconds of a run, by which the next window is sized; or 0. */

    /* If these are set, each run leaves the times of its parts there, and they are what is kept. */
    const double *parts;
    size_t part_count;
} timer;

/* Adds windows to `times`, of which there is one for each part if the timer has any. */
berth_status bt_time(timer *self, timing_rule rule, time_samples *times);

/* What that would take, roughly, with a first run that also touches its memory for the first time.
 */
double bt_timing_seconds(timing_rule rule, double run_seconds);

/* So many of the least times have to agree. */
enum { AGREEING_TIMES = 3 };

double bt_least_time(time_samples times);
double bt_median_time(time_samples times);

/* The middle one of the least times if they agree, and otherwise the least. */
double bt_agreed_time(time_samples times);

/* Sorts the values. */
double bt_median(double *values, size_t count);

/* Other work on the machine only ever adds time, and unevenly. What was timed during it is used,
 * for want of better, but is not cached. */
static inline bool is_unsteady(double usual_seconds, double least_seconds) {
    const double ordinary_spread = 1.3;
    return usual_seconds > ordinary_spread * least_seconds;
}

#endif
