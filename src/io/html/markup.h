/* Writing HTML in which no text can become markup, and quantities for people to read. */
#ifndef BERTH_IO_HTML_MARKUP_H
#define BERTH_IO_HTML_MARKUP_H

#include "io/text.h"

/* As fprintf(), but only `format` is markup: each %s is escaped, for text or a quoted attribute.
 * The other conversions are %d, %f, %g and %%, with a precision or without. */
PRINTF_LIKE(2) void bt_html(FILE *stream, const char *format, ...);

/* Writes a time and where it comes from, unless that is `stated`, as by a column's heading. */
void bt_html_figure(FILE *stream, berth_figure time, berth_source stated);

/* Writes a bar that fills `part` of `whole`, in the present colour; hollow if it is predicted. */
void bt_html_bar(FILE *stream, berth_figure part, double whole);

/* Such as "1.25 ms", "44.9 MiB", "101,770", "12.5%" and "0.0312". */
short_text bt_html_seconds(double seconds);
short_text bt_html_bytes(double bytes);
short_text bt_html_count(double count);
short_text bt_html_share(double part, double whole);
short_text bt_html_number(double value);

#endif
