/* The table that ends a run, in Markdown, with the notes below it. */
#ifndef BERTH_BENCH_CARD_SHEET_H
#define BERTH_BENCH_CARD_SHEET_H

#include <stdio.h>

#include "cli/common/json.h"

/* The column that has a part's verdict, or a figure's unit. */
#define SHEET_RESULT "Result or unit"

/* Rows and columns are known by their names, and come in the order of their first use. */
typedef struct {
    json_t *rows;    /* An object of objects of strings. */
    json_t *columns; /* An object of nulls. */
    json_t *notes;
    bool exhausted;
} sheet;

void sheet_open(sheet *self);
void sheet_close(sheet *self);

PRINTF_LIKE(4)
void sheet_set(sheet *self, const char *row, const char *column, const char *format, ...);

/* Sets a cell to a figure above 0, with three or more significant digits. */
void sheet_set_figure(sheet *self, const char *row, const char *column, double figure);

/* A cell's text, or "". */
const char *sheet_cell(const sheet *self, const char *row, const char *column);

PRINTF_LIKE(2) void sheet_note(sheet *self, const char *format, ...);

void sheet_print(const sheet *self, FILE *file);

#endif
