/* The reference kernels, by op. */
#include "backends/cpu/reference/reference.h"

/* No backend runs a view or an exchange, and a fused op is defined by its parts. */
#define bt_reference_reshape NULL
#define bt_reference_exchange NULL
#define bt_reference_fused NULL

#define REFERENCE_ENTRY(NAME, op) [OP_##NAME] = {"plain loop", .compute = bt_reference_##op},

const cpu_kernel bt_reference_kernels[OP_COUNT] = {OP_LIST(REFERENCE_ENTRY)};
