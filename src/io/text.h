/* Numbers, shapes and CSV cells as Python writes them, whatever the process's locale. */
#ifndef BERTH_IO_TEXT_H
#define BERTH_IO_TEXT_H

#include <stdio.h>

#include "base/text_list.h"
#include "io/report.h"

/* Formats in the C locale, cutting the text short if need be. */
PRINTF_LIKE(1) short_text bt_io_format(const char *format, ...);

/* Digits that read back as exactly `value`, such as "0.1", "1.0" or "nan". */
short_text bt_io_number_text(double value);

/* A tuple, such as "(3, 4)" or "(3,)". */
short_text bt_io_shape_text(berth_shape shape);

/* The first few, quoted, and how many more there are. */
short_text bt_io_list_text(const text_list *texts);

/* Writes one cell of a CSV file: `name` after a plain prefix. A name may come from a model file,
 * so it is quoted as it needs, and kept from being read as a spreadsheet's formula. */
void bt_io_write_cell(FILE *file, const char *prefix, const char *name);

/* Whether a name is written with an apostrophe before it: a formula is, and so is one that has
 * apostrophes before it already, so that no two names are written alike. */
bool bt_io_needs_escape(const char *name);

/* The name that is written as `cell`. */
const char *bt_io_unescape(const char *cell);

/* Whether cells can have been written so. Beside a bare formula, an apostrophe is just text. */
bool bt_io_are_escaped(const text_list *cells);

#endif
