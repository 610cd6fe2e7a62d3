/* What the programs ask of the operating system, beyond base/. posix/ and windows/ each answer all
 * of it. */
#ifndef BERTH_CLI_COMMON_SYSTEM_H
#define BERTH_CLI_COMMON_SYSTEM_H

#include <stdio.h>

#include "cli/common/program.h"

/* Has the standard streams carry UTF-8 as it is, and a terminal obey its escapes. */
void prepare_streams(void);

bool is_terminal(FILE *stream);

/* The width of the terminal that standard error goes to, or 0. */
int terminal_width(void);

/* Makes errors of what would end the program without a word: a closed pipe, a limit on the size of
 * files, and a file that fails under its mapping. */
void guard_process(void);

/* The library maps only files that should not change, but root can shorten a read-only one, and a
 * disk or a network can fail. The step cannot go on then, and needs no cleaning up: a save replaces
 * its file only when it is whole. */
#define LOST_MAPPING_MESSAGE \
    "\nerror: a file that is mapped into memory, such as a large array, was shortened or can no " \
    "longer be read\n"

/* Is told of Ctrl-C, a request to terminate or the loss of the terminal, by the exit status for it;
 * in a signal's handler, or on another thread. If it returns false, the program ends at once. */
typedef bool interruption_handler(outcome cause);

/* NULL puts things back as they were. */
void handle_interruptions(interruption_handler *handler);

#endif
