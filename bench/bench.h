/* What the files of berth-bench share: its settings, and what it is to time.
 *
 * The first process never calls into a device. Each model on each device runs in a child of its
 * own, so that its start-up and its peak memory owe nothing to what ran before.
 */
#ifndef BERTH_BENCH_BENCH_H
#define BERTH_BENCH_BENCH_H

#include "cli/common/flags.h"
#include "cli/common/json.h"

enum { MAX_DEVICES = 32, MAX_PEERS = 32, MAX_PROCESSES = 16, MAX_ROUNDS = 999 };

/* Long against a scheduler's time slice, and short enough for several rounds. */
#define ROUND_SECONDS 0.4

/* What --ops allows on top of the time limit. PoCL takes half a minute over CLBlast's kernels. */
#define COMPILING_SECONDS 120.0

/* A new model's first steps. Adam's moments take some 800 steps to decay into denormals. */
enum { EARLY_STEPS = 200 };

/* The command line. A number is 0 if its flag was not given and has no default. */
typedef struct {
    word_list models;
    word_list devices;
    word_list peers;
    int64_t batch_sizes[MAX_WORDS];
    size_t batch_size_count;
    int64_t input_size;
    berth_shape input_shapes[MAX_WORDS];
    size_t input_shape_count;
    int64_t rounds;
    double hold_seconds;
    double tune_seconds;
    double limit_seconds; /* For one result, on top of those two. */
    int64_t late_steps;
    int64_t processes;
    int64_t threads;
    uint64_t memory_limit;
    bool predict;
    bool ops;
    bool skips_peak;
    bool quiet;
} bench_settings;

/* One model at one batch size. */
typedef struct {
    const char *model; /* A built-in one's name, or a path. */
    int64_t batch_size;
    int64_t parameters;
    double flops;
    json_t *input_shape;
    json_t *products; /* Those of its Dense layers, for --ops. */
} bench_job;

typedef struct {
    const char *id;
    const char *kind;
    double peak_flops; /* A second, in a large matrix product; or 0 if it is not known. */
} bench_device;

/* The jobs and devices point into `enumeration`. */
typedef struct {
    json_t *enumeration;
    bench_device devices[MAX_DEVICES];
    size_t device_count;
    int64_t threads; /* Those that the CPU device uses, which the peers get too. */
    bench_job *jobs;
    size_t job_count;
} bench_plan;

#endif
