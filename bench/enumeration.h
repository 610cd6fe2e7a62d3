/* Finds the devices and checks every model, so that a mistake is found before any timing. */
#ifndef BERTH_BENCH_ENUMERATION_H
#define BERTH_BENCH_ENUMERATION_H

#include "bench.h"

/* Fills in all but the devices' peaks. Call free_plan() whether or not it succeeds. */
outcome make_plan(const bench_settings *settings, bench_plan *plan);
void free_plan(bench_plan *plan);

#endif
