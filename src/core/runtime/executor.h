/* What the executor has measured. berth/program.h declares how programs are run. */
#ifndef BERTH_CORE_RUNTIME_EXECUTOR_H
#define BERTH_CORE_RUNTIME_EXECUTOR_H

#include "core/runtime/program.h"

/* The time of a replica's ops and copies in the latest timed run. */
double bt_replica_seconds(const berth_program *program, size_t replica);

#endif
