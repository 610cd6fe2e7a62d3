/* Prints tables whose columns fit their contents. */
#ifndef BERTH_CLI_COMMON_TABLE_H
#define BERTH_CLI_COMMON_TABLE_H

#include "base/text_list.h"
#include "cli/common/program.h"

/* Cells are added row by row, the headings first. Only `alignment` needs setting. */
typedef struct {
    const char *alignment; /* 'l' or 'r' for each column. */
    text_list cells;
    bool exhausted;
} table;

PRINTF_LIKE(2) void table_add(table *self, const char *format, ...);

/* Adds each of a NULL-ended list of texts. */
void table_add_all(table *self, const char *const *texts);
#define TABLE_ADD_ALL(self, ...) table_add_all(self, (const char *const[]){__VA_ARGS__, NULL})

/* Prints the table to standard output, and frees it. */
outcome table_print(table *self);

/* A size for people to read, such as "44.9 MiB". */
short_text format_bytes(double bytes);

#endif
