/* Timing programs that are run only to be timed. */
#ifndef BERTH_CORE_COSTS_TIMING_H
#define BERTH_CORE_COSTS_TIMING_H

#include "core/program.h"

/* Work that is not the application's goes into a ledger that is then thrown away. */
typedef struct {
    ledger real;
    double start;
} rehearsal;

rehearsal bt_rehearsal_begin(berth_context *context);

/* `what` and `where` name it in a trace. Every program made since it began must be gone. */
void bt_rehearsal_end(berth_context *context, const rehearsal *self, const char *what,
                      const char *where);

/* A program with a stand-in for the application, which writes zeros to its inputs before each run
 * and reads its outputs after. */
typedef struct {
    berth_program *program;
    void *host;   /* Twice the room for the largest input or output, or NULL if none is moved. */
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
