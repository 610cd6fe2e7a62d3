/* The text of a CSV file, a piece at a time: without a byte-order mark, with every line end as
 * "\n", and as UTF-8 if it was UTF-16. */
#ifndef BERTH_IO_CSV_SOURCE_H
#define BERTH_IO_CSV_SOURCE_H

#include "io/data/reader.h"

typedef enum { SINGLE_BYTES, UTF16_LITTLE, UTF16_BIG } text_encoding;

typedef struct {
    reader *file;
    text_encoding encoding;
    char *text; /* Set `length` to 0 once it is used up. */
    size_t length;
    size_t capacity;
    bool has_ended;

    uint8_t *stored; /* What was read of the file, and is not yet in `text`. */
    size_t stored_length;
    uint64_t total_bytes;
    bool after_return; /* Whether the last byte was a carriage return. */
} csv_source;

/* `start` has the first `count` bytes, which were read already. Close it even if this fails. */
berth_status bt_csv_open(csv_source *self, reader *file, const uint8_t *start, size_t count);

/* Appends the next piece to `text`. */
berth_status bt_csv_read_more(csv_source *self);

/* Where a line begins, while `text` has the file's start. */
size_t bt_csv_line_offset(const csv_source *self, int64_t line);

void bt_csv_close(csv_source *self);

#endif
