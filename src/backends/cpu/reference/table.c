/* The reference kernels, by op. */
#include "backends/cpu/reference/reference.h"

/* The core never runs a view, so it has no kernel. */
#define bt_reference_reshape NULL

#define REFERENCE_ENTRY(NAME, op) [OP_##NAME] = {"plain loop", .compute = bt_reference_##op},

const cpu_kernel bt_reference_kernels[OP_COUNT] = {OP_LIST(REFERENCE_ENTRY)};
