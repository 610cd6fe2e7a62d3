/* Timing programs that are run only to be timed. */
#ifndef BERTH_CORE_MEASURE_TIMING_H
#define BERTH_CORE_MEASURE_TIMING_H

#include "core/runtime/program.h"

/* Work that is not the application's goes into a ledger that is then thrown away. */
typedef struct {
    ledger real;
    double start;
    const char *phase;
    const char *subject;
} rehearsal;

typedef enum { REHEARSAL_CALIBRATION, REHEARSAL_TRIAL, REHEARSAL_TUNING } rehearsal_kind;

/* It is an activity too. `subject` names a device or a graph, and must outlast it. */
rehearsal bt_rehearsal_begin(berth_context *context, rehearsal_kind kind, const char *subject,
                             double expected_seconds);

/* Every program made since it began must be gone. It returns as bt_activity_end() does. */
berth_status bt_rehearsal_end(berth_context *context, const rehearsal *self, berth_status status);

/* A program with a stand-in for the application, which writes zeros to its inputs before each run
 * and reads its outputs after. */
typedef struct {
    berth_program *program;
    void *host; /* Twice the room for the largest input or output, or NULL if none is moved. */
    int64_t half;
} stopwatch;

/* Compiles, and runs once. Call bt_stopwatch_close() whether or not it succeeds. */
berth_status bt_stopwatch_open(stopwatch *self, const plan_request *request, bool moves_ports);
void bt_stopwatch_close(stopwatch *self);

/* The mean time of `runs` runs in a row. */
berth_status bt_stopwatch_runs(const stopwatch *self, int64_t runs, double *seconds);

/* One run, with the time of each action's op in `seconds[action * stride]`. */
berth_status bt_stopwatch_ops(const stopwatch *self, double *seconds, size_t stride);

/* Sorts the values. */
double bt_median(double *values, size_t count);

/* Other work on the machine only ever adds time, and unevenly. What was timed during it is used,
 * for want of better, but is not cached. */
static inline bool is_unsteady(double usual_seconds, double least_seconds) {
    const double ordinary_spread = 1.3;
    return usual_seconds > ordinary_spread * least_seconds;
}

#endif
