/* The parts of bench-data. */
#ifndef BERTH_BENCH_DATA_DATA_H
#define BERTH_BENCH_DATA_DATA_H

#include "cli/common/workloads.h"

/* Writes its files in `folder`, and removes them. */
outcome time_csv(const char *folder);

outcome time_streaming(void);

#endif
