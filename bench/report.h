/* A document of results as text, for people. */
#ifndef BERTH_BENCH_REPORT_H
#define BERTH_BENCH_REPORT_H

#include "cli/common/json.h"
#include "cli/common/table.h"

typedef struct {
    char text[256];
} cell_text;

/* A string member of an object, with '?' for each control character, which a terminal would obey.
 */
cell_text shown_text(const json_t *object, const char *key);

/* A number member to three or more significant digits and with no exponent, or "-". */
cell_text shown_number(const json_t *object, const char *key);

/* A member that is a size, such as "44.9 MiB", or "-". */
cell_text shown_bytes(const json_t *object, const char *key);

/* The member "speedup", such as "1.25x", or "-". */
cell_text shown_speed(const json_t *object);

/* Adds a cell such as "25%", or "-". */
void add_share(table *rows, double share);

/* Prints a line for each of a machine's devices. */
void print_devices(const json_t *machine, const char *indent);

/* Prints the table, the crossovers and the legend. */
outcome print_report(const json_t *document);

#endif
