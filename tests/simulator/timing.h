/* How long simulated work takes. */
#ifndef BERTH_TESTS_SIMULATOR_TIMING_H
#define BERTH_TESTS_SIMULATOR_TIMING_H

#include "core/types/operation.h"
#include "simulator/simulator.h"

/* Neither includes the launch. */
double sim_op_seconds(const sim_profile *profile, const operation *op);
double sim_copy_seconds(const sim_profile *profile, int64_t bytes, bool crosses_link);

#endif
