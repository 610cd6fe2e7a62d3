/* Reading a file of data: the stream, what an array's header says, and the parsers of headers. */
#ifndef BERTH_IO_DATA_READER_H
#define BERTH_IO_DATA_READER_H

#include <zip.h>
#include <zlib.h>

#include "base/files.h"
#include "io/report.h"

/* The most that one compressed stream may hold. The host's free memory limits it too. */
#define MAX_INFLATED_BYTES (UINT64_C(64) << 30)

/* Tells the application how far a load has come. All zeros tells nobody. */
typedef struct {
    berth_load_callback callback;
    void *user;
    const char *path;
    double shown;
} meter;

void bt_io_progress(meter *self, double share);

/* A file, which zlib inflates if it is gzipped; or an entry of a zip archive. */
typedef struct {
    berth_context *context;
    const char *path;
    meter progress;
    gzFile file;
    int descriptor;    /* The file's, which zlib owns. */
    file_facts opened; /* What it was when it was opened. */
    zip_file_t *entry;
    uint64_t stored_bytes; /* On the disk, or 0 for a pipe. */
    bool is_compressed;
} reader;

/* Call bt_io_close() whether or not it succeeds. */
berth_status bt_io_open(reader *self);
void bt_io_close(reader *self);

/* Reads up to `bytes`, which is below 2 GiB. Fewer mean that the file has ended. */
berth_status bt_io_read_some(const reader *self, void *data, size_t bytes, size_t *count);

/* Fails if a file was written to since it was opened, so that what was read may be of two versions.
 * Reading to its end checks this. */
berth_status bt_io_check_unchanged(const reader *self);

/* mapping.c: maps all of a plain file, in such a way that it stays as it is now. */
berth_status bt_io_map(reader *self, void **mapping);

/* Reads exactly `bytes` of a header. */
berth_status bt_io_read_header(const reader *self, void *data, size_t bytes);

/* How much of a file has been read, or 0 for a pipe. */
double bt_io_share_read(const reader *self);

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

/* convert.c */

/* A table's numbers and a file's doubles may be ids that float32 would round. So their array begins
 * as int32, is made floats at the first number that is no int32, and is settled when it is full. */
static inline bool is_int32(double value) {
    return value >= INT32_MIN && value <= INT32_MAX && value == (int32_t)value;
}

/* Turns an array of int32 into one of float32, and converts its first `count` elements. */
void bt_io_make_floats(berth_array *array, size_t count);

/* Leaves such an array int32 only if float32 would confuse one of its numbers with the next. It may
 * be NULL. */
void bt_io_settle_type(berth_array *array);

static inline bool holds_doubles(const stored_layout *layout) {
    return layout->kind == STORED_FLOAT && layout->size == sizeof(double);
}

bool bt_io_are_int32(const stored_layout *layout, const uint8_t *stored, size_t count);

/* The type with which an array begins. */
berth_dtype bt_io_dtype(const stored_layout *layout);
bool bt_io_needs_conversion(const stored_layout *layout);

/* Converts `count` stored elements to `dtype`. Messages call the first of them number `first`. */
berth_status bt_io_convert(const reader *self, const stored_layout *layout, const uint8_t *stored,
                           size_t first, size_t count, berth_dtype dtype, void *elements);

/* array.c */

/* Reads an array from an open reader whose first MAGIC_BYTES have been read. */
berth_status bt_io_read_array(reader *self, const uint8_t *magic, berth_array **array);

/* The same from its start. */
berth_status bt_io_read_whole_array(reader *self, berth_array **array);

/* Opens a file, reads its array, and closes it. */
berth_status bt_io_load_array(reader file, berth_array **array);

/* An array for berth_array_destroy(), whose elements are not yet set. `path` is for messages. */
berth_status bt_io_new_array(berth_context *context, const char *path, berth_dtype dtype,
                             berth_shape shape, berth_array **array);

/* Gives such an array another number of rows, and keeps those that it has. */
berth_status bt_io_resize_array(berth_context *context, const char *path, berth_array *array,
                                int64_t rows);

#endif
