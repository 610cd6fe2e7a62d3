/* Reading an array file: the stream, what a header says, and the parsers of headers. */
#ifndef BERTH_IO_READER_H
#define BERTH_IO_READER_H

#include <zlib.h>

#include "io/report.h"

/* A file, which zlib inflates if it is gzipped. */
typedef struct {
    berth_context *context;
    const char *path;
    gzFile file;
} reader;

berth_status bt_io_open(reader *self);

/* Reads up to `bytes`, which is below 2 GiB. Fewer mean that the file has ended. */
berth_status bt_io_read_some(const reader *self, void *data, size_t bytes, size_t *count);

/* Reads exactly `bytes` of a header. */
berth_status bt_io_read_header(const reader *self, void *data, size_t bytes);

typedef enum { STORED_UNSIGNED, STORED_SIGNED, STORED_FLOAT } stored_kind;

/* How the elements after a header are laid out. */
typedef struct {
    berth_shape shape;
    stored_kind kind;
    size_t size; /* Of an element: 1, 2, 4 or 8 bytes. */
    bool big_endian;
    bool first_axis_fastest;
} stored_layout;

enum { MAGIC_BYTES = 4 };

/* Each parses a header of which the first MAGIC_BYTES have been read. */
berth_status bt_io_parse_npy(const reader *self, stored_layout *layout);
berth_status bt_io_parse_idx(const reader *self, const uint8_t *magic, stored_layout *layout);

/* Converts `count` stored elements, the first of them being number `first`, to `dtype`. */
berth_dtype bt_io_dtype(const stored_layout *layout);
berth_status bt_io_convert(const reader *self, const stored_layout *layout, const uint8_t *stored,
                           size_t first, size_t count, void *elements);

#endif
