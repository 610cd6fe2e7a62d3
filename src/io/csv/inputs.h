/* A table's input columns, from their cells to the numbers that a model takes.
 *
 * The rows are read once, into one float for each cell. A cell that is no number is held as a NaN
 * whose payload is a *tag*: 0 if it is empty, and otherwise its spelling's number from 1. Only when
 * all rows are in is each column judged, so the order of the rows decides nothing. */
#ifndef BERTH_IO_CSV_INPUTS_H
#define BERTH_IO_CSV_INPUTS_H

#include <math.h>
#include <string.h>

#include "io/csv/table.h"

enum { QUIET_NAN = 0x7FC00000, MAX_TAG = 0x3FFFFF };

static inline float tagged_cell(uint32_t tag) {
    float cell = 0;
    memcpy(&cell, &(uint32_t){QUIET_NAN | tag}, sizeof cell);
    return cell;
}

static inline uint32_t tag_of(const float *cell) {
    uint32_t bits = 0;
    memcpy(&bits, cell, sizeof bits);
    return bits & MAX_TAG;
}

/* The values of spellings that are neither a number nor a category's place. */
#define GAP NAN
enum { UNKNOWN_CATEGORY = -1 };

typedef struct {
    int64_t line; /* Where it first comes. */
    int64_t count;
    float value; /* Once the column is judged. */
} spelling_note;

typedef struct {
    size_t column; /* In the file; or NO_COLUMN for an unused one that the file lacks. */
    text_list spellings;
    LIST(spelling_note) notes;
    int64_t empties;
    int64_t first_empty_line;
    int64_t gaps; /* Once it is judged: those, and the cells that mark a gap. */
} input_column;

typedef struct {
    csv_table *table;
    input_column *columns;
    double *sums; /* Of each column's numbers. */
    bool has_tags;
    berth_array *cells; /* Once all rows are in. */
} input_columns;

/* inputs.c. Close them even if this fails. */
berth_status bt_inputs_open(input_columns *self, csv_table *table);
void bt_inputs_close(input_columns *self);

/* Gives the cell that stands for a text, which is empty for an empty cell. */
berth_status bt_inputs_tag(input_columns *self, size_t input, const char *text, int64_t line,
                           float *cell);

/* Counts a row that is kept. */
void bt_inputs_tally(input_columns *self, const berth_array *cells, int64_t row, int64_t line);

/* Has the numbers of a column count as spellings too. */
berth_status bt_inputs_spell_numbers(input_columns *self, size_t input);

static inline double number_at(const berth_array *cells, int64_t row, size_t input) {
    size_t index = (size_t)(row * cells->shape.dims[1]) + input;
    return cells->dtype == BERTH_INT32 ? (double)((const int32_t *)cells->data)[index]
                                       : (double)((const float *)cells->data)[index];
}

/* kinds.c: what a column that the model does not know holds. It warns of one that is not used. */
berth_status bt_inputs_judge(input_columns *self, size_t input, berth_column_kind *kind);

/* meanings.c: sets the result's encodings and each spelling's value, or notes problems. */
berth_status bt_inputs_interpret(input_columns *self);

/* encode.c: turns the cells into the result's samples, in place. */
berth_status bt_inputs_encode(const input_columns *self);

#endif
