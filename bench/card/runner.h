/* Runs jobs as processes, several at once, until a deadline. */
#ifndef BERTH_BENCH_CARD_RUNNER_H
#define BERTH_BENCH_CARD_RUNNER_H

#include "job.h"

/* Sets a variable of the environment, or unsets it if `value` is NULL. */
typedef bool variable_setter(const char *name, const char *value);

/* Makes the changes to the environment that a job is to start with. */
bool runner_set_variables(const card_run *run, const job *self, variable_setter *set);

/* Starts as many waiting jobs as may run, and gives the next to end. At the deadline those that run
 * are stopped and given in turn, and the rest stay waiting. It gives NULL when none is running. */
job *runner_next(plan *self);

#endif
