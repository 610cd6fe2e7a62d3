/* The process of a job, with all that it starts. posix/ and windows/ each answer all of it. */
#ifndef BERTH_BENCH_CARD_LAUNCH_H
#define BERTH_BENCH_CARD_LAUNCH_H

#include "job.h"
#include "system.h"

/* From now on Ctrl-C and its kin are noted, and do not end this process. */
void launch_catch_interruptions(void);

/* The exit status for the one that came, or EXIT_DONE. */
outcome launch_interruption(void);

/* If it cannot, it ends the job, or the process ends with CANNOT_START. */
void launch_start(const card_run *run, job *self);

bool launch_has_ended(const job *self);
void launch_stop(const job *self, bool by_force);

/* Releases a process that was stopped by force. It does not tell of memory. */
process_end launch_collect(const job *self);

#endif
