/* Another trainer, in a process of its own, which is timed in turns with Berth.
 *
 * It is started as `COMMAND MODEL BATCH_SIZE THREADS` and prints its name on one line when it is
 * ready. Then, for each line of its input, it runs that many steps and prints their mean in ms.
 */
#ifndef BERTH_BENCH_PEER_H
#define BERTH_BENCH_PEER_H

#include <stdio.h>
#include <sys/types.h>

#include "cli/common/program.h"

typedef struct {
    const char *command;
    pid_t process; /* 0 until it is started. */
    FILE *requests;
    FILE *replies;
} peer;

/* Call stop_peer() whether or not it succeeds. */
outcome start_peer(peer *self, const char *model, int64_t batch_size, int64_t threads, char *name,
                   size_t name_size);
outcome time_peer(peer *self, int64_t steps, double *step_ms);
void stop_peer(peer *self);

#endif
