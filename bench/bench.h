/* What the files of berth-bench share: its settings and its results. */
#ifndef BERTH_BENCH_BENCH_H
#define BERTH_BENCH_BENCH_H

#include "cli/common/flags.h"
#include "cli/common/workloads.h"

enum { MAX_DEVICES = 32, MAX_ROUNDS = 99 };

typedef struct {
    berth_context *context;
    const berth_device_info *devices[MAX_DEVICES];
    size_t device_count;
    int64_t rounds;
    int64_t threads; /* Those that the CPU device uses, which the peer gets too. */
    char *peer_command;
    bool quiet;
} bench_settings;

/* The timing of one device, or of the peer, on one model at one batch size. */
typedef struct {
    const berth_device_info *device; /* NULL for the peer. */
    char peer_name[96];
    int64_t steps_per_round;
    int64_t rounds;
    double round_ms[MAX_ROUNDS]; /* The mean step of each round; sorted once all have run. */
    double step_ms;              /* Their median. */
    double startup_ms;
    double dispatches;
    double host_waits;
    double transfer_bytes;
} timing;

/* One model at one batch size: a timing for each device, and then the peer's. */
typedef struct {
    const workload *workload;
    int64_t batch_size;
    double flops;
    timing timings[MAX_DEVICES + 1];
    size_t timing_count;
} comparison;

/* measure.c: fills in a comparison whose workload and batch size are set. */
outcome measure(const bench_settings *settings, comparison *result);

/* results.c */
outcome print_results(const bench_settings *settings, const comparison *results, size_t count);
outcome print_results_json(const bench_settings *settings, const comparison *results, size_t count);

#endif
