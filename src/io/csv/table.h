/* What is known of a CSV file before its rows are read. */
#ifndef BERTH_IO_CSV_TABLE_H
#define BERTH_IO_CSV_TABLE_H

#include "io/csv/scanner.h"
#include "io/data/data.h"
#include "io/data/text_source.h"
#include "io/text.h"

typedef enum { ROLE_NONE, ROLE_IGNORED, ROLE_INPUT, ROLE_TARGET } column_role;

#define NO_COLUMN SIZE_MAX
#define LEAVE_OUT "to leave the column out, use the data option ignored"

typedef struct {
    column_role role;
    uint32_t place;   /* Among those of its role. */
    bool has_numbers; /* Whether most of its first cells are. */
    char mark;        /* A decimal mark that one of those has beyond doubt, or 0. */
    bool has_words; /* Whether its cells are taken as they are spelled, even if they are numbers. */
    bool is_number; /* By the options, as is the next. */
    bool is_category;
    uint32_t kept_place; /* From 1, or 0 if its cells are not kept. */
} table_column;

enum { MAX_PROBLEMS = 12, PROBLEM_BYTES = 600 };

typedef struct {
    const char *format; /* With the column, it tells a problem that comes again. */
    int64_t line;
    size_t column;
    size_t order;
    int64_t repeats;
    char text[PROBLEM_BYTES];
} table_problem;

typedef struct {
    table_problem items[MAX_PROBLEMS];
    size_t count;
    bool has_more;
} problem_list;

typedef struct {
    berth_context *context;
    const char *path;
    data_load *load;
    text_source source;
    problem_list problems;

    /* From sniffing. */
    char separator;
    size_t width;
    table_column *columns;
    text_list names;    /* Empty without a header. */
    int64_t first_line; /* Of the rows of data. */

    /* From the choice of columns. */
    size_t input_count;
    size_t target_count;
    bool lacks_unused; /* Whether some of the inputs are places for columns that are not read. */
    bool has_labels;   /* Whether the one target is the names of classes. */
} csv_table;

/* sniff.c: reads the start of the file into the source's text, and works out its layout. */
berth_status bt_table_sniff(csv_table *self);

/* columns.c: gives each column its role, and the result its names. */
berth_status bt_table_choose_columns(csv_table *self);

/* ` ("price")` or, without a header, "". */
short_text bt_table_column_name(const csv_table *self, size_t column);

/* The place of a text in a list; or, if it is not there, of the only one that differs just in case.
 */
int64_t bt_find_in_any_case(text_list *texts, const char *text);

/* The same, or else that of the name of the number that it is, as 3 is for 3.0 or $3. */
int64_t bt_find_name(text_list *texts, const char *text);

/* problems.c: notes a problem at a cell, or with NO_COLUMN one of the whole file, and goes on. */
PRINTF_LIKE(4)
void bt_table_note_problem(csv_table *self, int64_t line, size_t column, const char *format, ...);

/* Fails with all that were noted, if there are any. */
berth_status bt_table_report_problems(csv_table *self, berth_status status);

/* Notes one at the cell that a scanner is at. `self` is any struct with a `table`. */
#define NOTE_CELL(self, place, ...) \
    bt_table_note_problem((self)->table, (place)->line, (place)->column, __VA_ARGS__)

/* kept.c */
berth_status bt_table_keep_cell(const csv_table *self, size_t column, int64_t row,
                                const char *text);
berth_status bt_table_list_kept(const csv_table *self);

/* rows.c: reads every row into the result. */
berth_status bt_table_read_rows(csv_table *self);

#endif
