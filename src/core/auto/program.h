/* The way from a graph to a program, with the choices that the compiler does not make: where its
 * ops run, and with which kernels. */
#ifndef BERTH_CORE_AUTO_PROGRAM_H
#define BERTH_CORE_AUTO_PROGRAM_H

#include "core/auto/placement/place.h"
#include "core/runtime/program.h"

/* Places a graph and compiles it, which allocates nothing on any device. Destroy the program
 * whether or not this succeeds. */
berth_status bt_program_plan(computation source, const placement_request *request,
                             compile_options options, berth_program **program);

/* Tunes the first of some planned programs if its `sure_runs` repay that, and then does as
 * bt_programs_load(). */
berth_status bt_programs_build(berth_program *const *programs, size_t count, int64_t sure_runs,
                               shortfall *lack);

#endif
