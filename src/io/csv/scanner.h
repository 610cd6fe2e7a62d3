/* Cuts text into cells and rows with libcsv, and knows where it is. */
#ifndef BERTH_IO_CSV_SCANNER_H
#define BERTH_IO_CSV_SCANNER_H

#include <csv.h>
#include <inttypes.h>

#include "io/csv/cell.h"
#include "io/report.h"

enum { MAX_COLUMNS = 1 << 20, MAX_CELL_BYTES = 1 << 20 };

typedef struct csv_scanner csv_scanner;

/* The caller sets the fields up to `line`. */
struct csv_scanner {
    berth_context *context;
    const char *path;
    berth_status (*take_cell)(void *user, const csv_scanner *place, const csv_cell *cell);
    berth_status (*end_row)(void *user, const csv_scanner *place); /* Not for an empty line. */
    void *user;
    int64_t line; /* From 1. */

    size_t column; /* From 0. At the end of a row, its cells. */
    int64_t row_line;
    berth_status status;
    struct csv_parser parser;
};

/* A scanner that is not strict takes a stray quote for text. Close it whatever these return. */
void bt_scanner_open(csv_scanner *self, char separator, bool strict);
berth_status bt_scanner_feed(csv_scanner *self, const char *text, size_t length);
berth_status bt_scanner_finish(csv_scanner *self);
void bt_scanner_close(csv_scanner *self);

/* Fails with the file, the line and the column, which is given from 0. */
#define FAIL_AT(self, line, column, format, ...) \
    FAIL_FILE(self, "line %" PRId64 ", column %zu" format, line, (size_t)(column) + 1, __VA_ARGS__)

#endif
