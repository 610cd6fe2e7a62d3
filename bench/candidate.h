/* One row of the results while it is being timed: a worker, its rounds and its time limit.
 *
 * A candidate that fails or runs out of time keeps the cause in `problem`. From then on every call
 * but candidate_finish() does nothing, so the others' timing goes on.
 */
#ifndef BERTH_BENCH_CANDIDATE_H
#define BERTH_BENCH_CANDIDATE_H

#include "assignment.h"
#include "child.h"

typedef struct candidate {
    assignment task;
    char label[96];
    size_t process_count;            /* They take each turn at once, and the slowest counts. */
    int64_t step_limit;              /* For one round. */
    const struct candidate *control; /* What its slowdown is measured against, or NULL. */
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
} candidate;

/* Starts the worker, waits for its first step, and leaves it paused. */
void candidate_start(candidate *self);

/* Runs steps that are not counted, and pauses again. */
void candidate_take_turn(candidate *self, int64_t steps);

/* Counts the latest turn as a round. */
void candidate_keep_turn(candidate *self);

/* How many steps fill `seconds`, by the latest turn. */
int64_t candidate_steps_in(const candidate *self, double seconds);

/* What is left of its time limit. */
double candidate_seconds_left(const candidate *self);

bool candidate_is_running(const candidate *self);

/* Ends it, with a cause. */
PRINTF_LIKE(3) void candidate_give_up(candidate *self, bool failed, const char *format, ...);

/* Ends the worker, and collects its last figures and its peak memory. */
void candidate_finish(candidate *self);

void candidate_free(candidate *self);

#endif
