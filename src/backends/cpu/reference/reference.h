/* The definition of every op: the textbook's loops, on one thread, with sums in double. Every
 * backend is tested against these, so they share no arithmetic with any other kernel. */
#ifndef BERTH_BACKENDS_CPU_REFERENCE_REFERENCE_H
#define BERTH_BACKENDS_CPU_REFERENCE_REFERENCE_H

#include "backends/cpu/kernel.h"

#define PI 3.14159265358979323846

/* bt_reference_matmul() and so on. table.c lists the few that are never defined. */
#define REFERENCE_DECLARATION(NAME, name) void bt_reference_##name(const cpu_task *task);
OP_LIST(REFERENCE_DECLARATION)

int64_t bt_reference_attention_scratch(const cpu_task *task);

/* It serves every op that has a formula. */
void bt_reference_formula(const cpu_task *task);

#endif
