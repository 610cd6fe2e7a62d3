/* What the berth and berth-bench programs share: exit statuses, messages and the context. */
#ifndef BERTH_CLI_COMMON_PROGRAM_H
#define BERTH_CLI_COMMON_PROGRAM_H

#include <stdarg.h>

#include "base/memory.h"
#include "berth/berth.h"

/* How a program ends. EXIT_EARLY is not a status: it is a success that ends the work, as --help is.
 */
typedef enum {
    EXIT_EARLY = -1,
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_HUNG_UP = 129, /* As shells report these three signals. */
    EXIT_INTERRUPTED = 130,
    EXIT_TERMINATED = 143
} outcome;

/* Returns from the caller unless the step was done. */
#define STEP(call) \
    do { \
        outcome step_outcome = (call); \
        if (step_outcome != EXIT_DONE) { \
            return step_outcome; \
        } \
    } while (0)

/* Prints to standard error, in one piece, and returns how many bytes that was. */
PRINTF_LIKE(1) int print_aside(const char *format, ...);

/* Prints a line to standard error, without the escapes by which a name in a file could steer a
 * terminal. */
__attribute__((format(PRINTF_STYLE, 2, 0))) void print_notice(const char *kind, const char *format,
                                                              va_list arguments);

/* Prints a heading and a text as one line of standard output, whatever the names in it hold. */
PRINTF_LIKE(2) void print_fact(const char *heading, const char *format, ...);

/* Replaces control characters. */
void make_printable(char *text);

/* Prints "error: ..." to standard error. */
PRINTF_LIKE(1) void report_error(const char *format, ...);

/* Has the latest error kept in `buffer` and not printed; or, given NULL, ends that. */
void hold_errors(char *buffer, size_t size);

#define BAD_INPUT(...) (report_error(__VA_ARGS__), EXIT_BAD_INPUT)
#define FAILED(...) (report_error(__VA_ARGS__), EXIT_FAILED)

/* Prints the context's message if a call into the library failed, and says how to exit. */
outcome check(const berth_context *context, berth_status status);

typedef struct {
    int64_t threads;
    double tuning_seconds; /* The most that a search for kernels may take unasked. */
    bool deterministic;
    bool quiet;
    uint64_t memory_limit;
} context_request;

/* Makes a context whose warnings, and reports of long waits, go to standard error, unless `quiet`.
 */
outcome open_context(context_request request, berth_context **context);

/* Flushes standard output, and turns an outcome into main's result. */
int exit_status(outcome result);

#endif
