/* One row of the results while it is being timed: a worker, its rounds and its time limit.
 *
 * An entrant that fails or runs out of time keeps the cause in `problem`. From then on every call
 * but entrant_finish() does nothing, so the others' timing goes on.
 */
#ifndef BERTH_BENCH_ENTRANT_H
#define BERTH_BENCH_ENTRANT_H

#include "assignment.h"
#include "child.h"

typedef struct entrant {
    assignment task;
    char label[96];
    size_t process_count;          /* They take each turn at once, and the slowest counts. */
    int64_t step_limit;            /* For one round. */
    const struct entrant *control; /* What its slowdown is measured against, or NULL. */
    child processes[MAX_PROCESSES];
    json_t *figures; /* What the worker said of itself. */
    double spent_seconds;
    double latest_ms; /* The mean step of its latest turn, timed or not. */
    int64_t latest_steps;
    double *round_ms; /* The mean step of each timed round, in order. */
    size_t round_count;
    int64_t peak_resident_bytes;
    char problem[320];
    bool failed; /* A problem that is only the time limit is not a failure. */
} entrant;

/* Starts the worker, waits for its first step, and leaves it paused. */
void entrant_start(entrant *self);

/* Runs steps that are not counted, and pauses again. */
void entrant_take_turn(entrant *self, int64_t steps);

/* Counts the latest turn as a round. */
void entrant_keep_turn(entrant *self);

/* How many steps fill `seconds`, by the latest turn. */
int64_t entrant_steps_in(const entrant *self, double seconds);

/* What is left of its time limit. */
double entrant_seconds_left(const entrant *self);

bool entrant_is_running(const entrant *self);

/* Ends it, with a cause. */
__attribute__((format(PRINTF_STYLE, 3, 4))) void entrant_give_up(entrant *self, bool failed,
                                                                 const char *format, ...);

/* Ends the worker, and collects its last figures and its peak memory. */
void entrant_finish(entrant *self);

void entrant_free(entrant *self);

#endif
