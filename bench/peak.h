/* The rate that a device reaches on large float32 matrix products, with Berth's own kernels. It is
 * not the hardware's limit, and a step that saves multiplications can pass it. */
#ifndef BERTH_BENCH_PEAK_H
#define BERTH_BENCH_PEAK_H

#include "bench.h"

/* Measures it in a child, in about a second. That of several devices is the sum of theirs. */
outcome measure_peak(const bench_settings *settings, const char *device, double *flops_per_second);

#endif
