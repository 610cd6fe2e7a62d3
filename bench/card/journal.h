/* The file of results: each job's output as it ends, and after them the table so far. So whatever
 * ends a run, a frozen machine included, the file has all that was finished. */
#ifndef BERTH_BENCH_CARD_JOURNAL_H
#define BERTH_BENCH_CARD_JOURNAL_H

#include "job.h"

typedef struct {
    const char *path;
    FILE *file;
    bool is_regular;     /* A pipe or a terminal gets the table only once, at the end. */
    int64_t table_start; /* -1 while the file does not end in the table. */
} journal;

outcome journal_open(journal *self, const char *path);

/* Starts a section, which the caller may go on to write in `file`. */
PRINTF_LIKE(2) void journal_begin(journal *self, const char *format, ...);

/* Adds a section with a job's command, its output and how it ended. */
void journal_add(journal *self, const char *part, const job *done);

/* Ends the file with the table, in place of the last one, and has it written to the disk. */
void journal_show(journal *self, const sheet *table, bool is_final);

/* Fails if anything could not be written. */
outcome journal_close(journal *self);

/* Copies a file, if it exists, to a stream. */
void copy_file(const char *path, FILE *to);

#endif
