/* The children that take the timed steps: Berth on one device, or a peer.
 *
 * Either takes its first step, and prints a line: its name, or a JSON object of figures. Then, for
 * each line of its input, it runs that many steps and prints their mean in ms. When its input ends,
 * Berth prints one more object of figures.
 */
#ifndef BERTH_BENCH_WORKER_H
#define BERTH_BENCH_WORKER_H

#include "bench.h"

typedef struct {
    const bench_settings *settings;
    const bench_job *job;
    const bench_device *device; /* NULL for a peer. */
    bool renews;                /* Whether each turn starts from a new model. */
    char *command;              /* A peer's. */
    int64_t threads;            /* A peer's. */
} assignment;

/* A child's main function. Its argument is an assignment. */
outcome run_worker(const void *argument);

#endif
