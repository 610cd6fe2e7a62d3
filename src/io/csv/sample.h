/* The first rows of a CSV file, cut by one separator: only which cells are numbers, text or empty.
 */
#ifndef BERTH_IO_CSV_SAMPLE_H
#define BERTH_IO_CSV_SAMPLE_H

#include "io/csv/table.h"

enum { MAX_SAMPLED_ROWS = 1000 };

typedef struct {
    uint32_t digest; /* Of its text, to see when that comes again. */
    uint8_t kind;
    bool is_word; /* Text that is neither a truth value nor a mark for a gap. */
    char mark;    /* A decimal mark that it has beyond doubt, or 0. */
} sampled_cell;

typedef struct {
    int64_t line;
    int64_t next_line;
    size_t first;   /* Its first cell's place in `cells`. */
    size_t count;   /* Its cells, */
    size_t extent;  /* those up to the last that is not empty, */
    size_t filled;  /* those that are not empty, */
    size_t numbers; /* and those that are numbers. */
    size_t marked;  /* The numbers with a decimal mark. */
} sampled_row;

/* Blank rows are left out. */
typedef struct {
    const berth_data_options *options;
    char separator;
    sampled_cell *cells;
    size_t cell_count;
    sampled_row rows[MAX_SAMPLED_ROWS + 1];
    size_t row_count;
    size_t width;   /* That of most rows, without columns at the end that are always empty. */
    size_t numbers; /* In the rows of that width. */
} csv_sample;

/* `cells` must have room for one more than the source's text has bytes. */
berth_status bt_sample_make(csv_sample *self, const csv_table *table, char separator);

static inline bool spans_table(const csv_sample *self, const sampled_row *row) {
    return row->count >= self->width && row->extent <= self->width;
}

/* Fills an empty list with `count` cells of a row, as names. Those that it lacks are empty. */
berth_status bt_sample_texts(const csv_sample *self, const csv_table *table, const sampled_row *row,
                             size_t count, text_list *texts);

/* header.c */

/* The row that has a name which the options or the model have, or NULL. */
berth_status bt_find_named_row(const csv_table *table, const csv_sample *sample,
                               const sampled_row **found);

/* Sets the table's names, its first line and which columns have numbers. */
berth_status bt_find_header(csv_table *table, const csv_sample *sample);

#endif
