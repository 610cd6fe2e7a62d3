/* Converting text to UTF-8, in which the library keeps all text from files. */
#ifndef BERTH_IO_ENCODING_H
#define BERTH_IO_ENCODING_H

#include "io/report.h"

/* The bytes that tell any byte-order mark. */
enum { MAX_MARK_BYTES = 4 };

typedef struct {
    const char *encoding;
    const char *bytes;
    size_t length;
} byte_order_mark;

/* The one with which `count` bytes begin, or NULL. */
const byte_order_mark *bt_io_find_mark(const uint8_t *start, size_t count);

/* Converts one text, a piece at a time. The caller sets the fields up to `declared`. */
typedef struct {
    berth_context *context;
    const char *path;
    const char *declared; /* The text's encoding, or NULL for UTF-8. */

    os_converter *converter;
    char *text; /* What has been decoded, with a zero after it. The caller may shorten it. */
    size_t length;
    size_t capacity;
} text_decoder;

static inline const char *encoding_of(const text_decoder *self) {
    return self->declared != NULL ? self->declared : "UTF-8";
}

/* Close it even if this fails. */
berth_status bt_decoder_open(text_decoder *self);
void bt_decoder_close(text_decoder *self);

/* Appends `*count` bytes to the text, and leaves in `*count` how many at their end it did not take:
 * a character that is cut short, unless the piece `is_last`. It stops at bytes that do not decode,
 * and then clears `is_valid`. */
berth_status bt_decoder_feed(text_decoder *self, const char *bytes, size_t *count, bool is_last,
                             bool *is_valid);

/* How a message about such bytes ends. */
#define ENCODING_REMEDY \
    "name its encoding, such as windows-1252 or windows-1251, with the data option encoding"

#endif
