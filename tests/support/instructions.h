/* Ops that together use every instruction of formulas. They are independent and small, so a GPU
 * runs them all in one dispatch, and compiles once. */
#ifndef BERTH_TESTS_SUPPORT_INSTRUCTIONS_H
#define BERTH_TESTS_SUPPORT_INSTRUCTIONS_H

#include "core/formula/formula.h"
#include "core/graph/graph.h"

/* Adds an op for each instruction of the list, on two vectors of floats or two of integers. */
void add_every_instruction(berth_graph *graph, berth_tensor *const floats[2],
                           berth_tensor *const integers[2], berth_tensor *results[DO_CONSTANT]);

#endif
