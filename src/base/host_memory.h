/* How much more of the host's memory this process can take before the system kills or swaps. */
#ifndef BERTH_BASE_HOST_MEMORY_H
#define BERTH_BASE_HOST_MEMORY_H

#include <stdint.h>

/* In place of an amount of free memory that is not known. */
#define UNKNOWN_BYTES INT64_MAX

/* The least of what the machine has available, and of what each control group above the process has
 * left. It reads the files under `root`, which is "" except in tests. */
int64_t bt_host_free_bytes(const char *root);

#endif
