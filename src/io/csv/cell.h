/* What one cell of a table holds. */
#ifndef BERTH_IO_CSV_CELL_H
#define BERTH_IO_CSV_CELL_H

#include <stdbool.h>
#include <stddef.h>

typedef enum { CELL_EMPTY, CELL_NUMBER, CELL_TEXT } cell_kind;

typedef struct {
    cell_kind kind;
    char *text; /* Without spaces around it, and with a zero after it. */
    size_t length;
    double value;        /* Exact if it is an int32, and infinite if it is too large for a float. */
    char mark;           /* A number's '.' or ',', or 0. */
    bool may_be_grouped; /* Whether that could as well separate thousands, as in 1,234. */
    size_t line_ends;    /* Those inside it. */
} csv_cell;

/* Reads `length` bytes that have a zero after them, and may change them. The thread must be in the
 * C locale. */
void bt_cell_read(csv_cell *self, char *text, size_t length);

static inline char other_mark(char mark) {
    return mark == '.' ? ',' : '.';
}

/* formats.c: makes a number of a text such as "$1,200.50" or "12%", if it is one. Its `mark` is
 * then the one that it has or implies. `separator` is the table's. */
bool bt_cell_unformat(csv_cell *self, char separator);

/* Reads a number that `may_be_grouped` as if it is. */
void bt_cell_ungroup(csv_cell *self);

#endif
