/* What is known of a CSV file before its rows are read. */
#ifndef BERTH_IO_CSV_TABLE_H
#define BERTH_IO_CSV_TABLE_H

#include "io/csv/scanner.h"
#include "io/data/data.h"
#include "io/data/text_source.h"
#include "io/text.h"

typedef enum { ROLE_NONE, ROLE_IGNORED, ROLE_INPUT, ROLE_TARGET } column_role;

typedef struct {
    column_role role;
    uint32_t place;   /* Among those of its role. */
    bool has_numbers; /* Whether most of its first cells are. */
} table_column;

typedef struct {
    berth_context *context;
    const char *path;
    data_load *load;
    text_source source;

    /* From sniffing. */
    char separator;
    size_t width;
    table_column *columns;
    text_list names;    /* Empty without a header. */
    int64_t first_line; /* Of the rows of data. */

    /* From the choice of columns. */
    size_t input_count;
    size_t target_count;
    bool has_labels; /* Whether the one target is the names of classes. */
} csv_table;

/* sniff.c: reads the start of the file into the source's text, and works out its layout. */
berth_status bt_table_sniff(csv_table *self);

/* columns.c: gives each column its role, and the result its names. */
berth_status bt_table_choose_columns(csv_table *self);

/* ` ("price")` or, without a header, "". */
short_text bt_table_column_name(const csv_table *self, size_t column);

/* Fails at a cell of the line that a scanner is in. `self` is any struct with a `table`. */
#define FAIL_CELL(self, place, column, format, ...) \
    FAIL_AT(place, (place)->line, column, "%s: " format, \
            bt_table_column_name((self)->table, column).text, __VA_ARGS__)

/* rows.c: reads every row into the result. */
berth_status bt_table_read_rows(csv_table *self);

#endif
