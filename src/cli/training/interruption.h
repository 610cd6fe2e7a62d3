/* Ctrl-C, a request to terminate, or the loss of the terminal, while a model trains. */
#ifndef BERTH_CLI_TRAINING_INTERRUPTION_H
#define BERTH_CLI_TRAINING_INTERRUPTION_H

#include "cli/common/program.h"

/* From now on the first such signal is noted, and sets `flag`. A later one
 * ends the program as usual. */
void catch_interruptions(berth_cancellation *flag);

/* From now on the first is only noted. */
void defer_interruptions(void);

/* Unless one has come, signals end the program again. */
void release_interruptions(void);

/* The exit status for the signal that came, or EXIT_DONE if none has. */
outcome interruption(void);

#endif
