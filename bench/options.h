/* The command line of berth-bench. */
#ifndef BERTH_BENCH_OPTIONS_H
#define BERTH_BENCH_OPTIONS_H

#include "bench.h"

typedef struct {
    bench_settings settings;
    char *out;
    char *old_results;
    bool json;
} bench_options;

/* Reads and checks the flags, and fills in the defaults. `options` starts as zeros. */
outcome parse_options(int argc, char **argv, bench_options *options);

#endif
