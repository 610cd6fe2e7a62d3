/* A program that is run only to be timed. */
#ifndef BERTH_CORE_MEASURE_STOPWATCH_H
#define BERTH_CORE_MEASURE_STOPWATCH_H

#include "core/measure/timer.h"
#include "core/runtime/program.h"

/* It can stand in for the application, by writing zeros to the inputs before each run and reading
 * the outputs after. */
typedef struct {
    berth_program *program;
    void *host; /* Twice the size of the largest input or output, or NULL if none is moved. */
    int64_t half;
    double *op_seconds; /* By action, from the latest run that was timed op by op. */

    int64_t runs; /* So far. */
} stopwatch;

/* Loads the program of a stopwatch that has nothing else yet, and runs it once. */
berth_status bt_stopwatch_start(stopwatch *self, bool moves_ports);

/* Destroys the program, and leaves it zeroed. */
void bt_stopwatch_close(stopwatch *self);

berth_status bt_stopwatch_time(stopwatch *self, timing_rule rule, time_samples *times);

/* The same op by op, with `times` by action. Each window is then one run. */
berth_status bt_stopwatch_time_ops(stopwatch *self, timing_rule rule, time_samples *times);

#endif
