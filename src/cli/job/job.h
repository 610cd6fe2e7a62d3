/* The processes of one berth train. The berth program has job_alone.c, and so needs no MPI; under a
 * launcher it hands over to berth-mpi, which has job_mpi.c. */
#ifndef BERTH_CLI_JOB_JOB_H
#define BERTH_CLI_JOB_JOB_H

#include "cli/common/program.h"

/* launcher.c: the processes that were started together with this one, and it. */
long launched_ranks(void);

/* `argv` is main's. From then on only rank 0 has a standard output. */
outcome start_job(char **argv);

/* Whether this is the process that prints and saves. */
bool is_first_rank(void);

/* Lets the model train with the other ranks, if there are any. */
outcome join_ranks(berth_model *model);

/* Returns the job's outcome, or ends all its processes if some may be waiting for this one. */
outcome end_job(outcome result);

#endif
