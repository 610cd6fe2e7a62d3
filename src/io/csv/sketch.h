/* The first rows of a CSV file, cut by one separator: only which cells are numbers, text or empty.
 */
#ifndef BERTH_IO_CSV_SKETCH_H
#define BERTH_IO_CSV_SKETCH_H

#include "io/csv/table.h"

enum { MAX_SKETCHED_ROWS = 1000 };

typedef struct {
    int64_t line;
    int64_t next_line;
    size_t first;   /* Its first cell's place in `kinds`. */
    size_t count;   /* Its cells, */
    size_t extent;  /* those up to the last that is not empty, */
    size_t filled;  /* those that are not empty, */
    size_t numbers; /* and those that are numbers. */
    size_t marked;  /* The numbers with a decimal mark. */
} sketched_row;

/* Blank rows are left out. */
typedef struct {
    char separator;
    uint8_t *kinds;
    size_t cell_count;
    sketched_row rows[MAX_SKETCHED_ROWS + 1];
    size_t row_count;
    size_t width;   /* That of most rows, without columns at the end that are always empty. */
    size_t numbers; /* In the rows of that width. */
} sketch;

/* `kinds` must have room for a byte more than the source's text. */
berth_status bt_sketch_make(sketch *self, const csv_table *table, char separator);

static inline bool spans_table(const sketch *self, const sketched_row *row) {
    return row->count >= self->width && row->extent <= self->width;
}

/* Appends the cells of a row, up to the table's width. */
berth_status bt_sketch_texts(const sketch *self, const csv_table *table, const sketched_row *row,
                             text_list *texts);

#endif
