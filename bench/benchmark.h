/* Times one job on every device and peer. */
#ifndef BERTH_BENCH_BENCHMARK_H
#define BERTH_BENCH_BENCHMARK_H

#include "bench.h"

/* About the least time that a job will take, going by the devices' peaks. */
double estimate_benchmark(const bench_settings *settings, const bench_plan *plan,
                          const bench_job *job);

/* Appends an object to `results` for each candidate. One that failed is reported, has a `problem`
 * and sets `*failed`. */
outcome run_benchmark(const bench_settings *settings, const bench_plan *plan, const bench_job *job,
                      json_t *results, bool *failed);

#endif
