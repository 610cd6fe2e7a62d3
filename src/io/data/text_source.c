/* Reads a file as text, and says in which line it stops being that. */
#include "io/data/text_source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* It stays in the second-level cache from being read to being parsed. */
enum { PIECE_BYTES = 128 * 1024 };

berth_status bt_source_open(text_source *self, reader *file, const uint8_t *start, size_t count,
                            const char *encoding) {
    const byte_order_mark *mark = bt_io_find_mark(start, count);
    *self = (text_source){file,
                          {file->context, file->path, mark != NULL ? mark->encoding : encoding},
                          .is_marked = mark != NULL,
                          .stored = malloc(PIECE_BYTES),
                          .line = 1};
    if (self->stored == NULL) {
        return FAIL_ALLOCATION(file);
    }
    size_t skipped = mark != NULL ? mark->length : 0;
    self->stored_length = count - skipped;
    memcpy(self->stored, start + skipped, self->stored_length);
    return bt_decoder_open(&self->decoded);
}

void bt_source_close(text_source *self) {
    free(self->stored);
    bt_decoder_close(&self->decoded);
}

static void unify_line_ends(text_source *self, size_t first) {
    text_decoder *decoded = &self->decoded;
    char *end = decoded->text + decoded->length;
    char *kept = decoded->text + first;
    for (const char *next = kept; next < end;) {
        next += self->after_return && *next == '\n';
        const char *found = memchr(next, '\r', (size_t)(end - next));
        size_t plain = (size_t)((found != NULL ? found : end) - next);
        memmove(kept, next, plain);
        kept += plain;
        next += plain;
        self->after_return = found != NULL;
        if (found != NULL) {
            *kept++ = '\n';
            next++;
        }
    }
    *kept = '\0';
    decoded->length = (size_t)(kept - decoded->text);
}

static berth_status fail_undecoded(const text_source *self) {
    return FAIL_FILE(
        self->file, "line %" PRId64 " is not %.60s%s", self->line, encoding_of(&self->decoded),
        self->is_marked
            ? ", as the file's byte-order mark says it is; save the file again, or take "
              "the mark away and " ENCODING_REMEDY
            : "; " ENCODING_REMEDY);
}

/* Counts the lines of a piece that was decoded, as far as it is text. */
static berth_status check_piece(text_source *self, size_t first, bool is_valid) {
    const char *piece = self->decoded.text + first;
    for (const char *next = piece; (next = strchr(next, '\n')) != NULL; next++) {
        self->line++;
    }
    if (first + strlen(piece) < self->decoded.length) {
        return FAIL_FILE(self->file,
                         "line %" PRId64 " has a zero byte, so the file is not text in %.60s, nor "
                         "an array or an image; if it is UTF-16 without a byte-order mark, name "
                         "UTF-16LE or UTF-16BE with the data option encoding",
                         self->line, encoding_of(&self->decoded));
    }
    return is_valid ? BERTH_OK : fail_undecoded(self);
}

static berth_status read_piece(text_source *self) {
    size_t count = 0;
    TRY(bt_io_read_some(self->file, self->stored + self->stored_length,
                        PIECE_BYTES - self->stored_length, &count));
    self->stored_length += count;
    self->total_bytes += count;
    self->has_ended = self->stored_length < PIECE_BYTES;
    if (self->file->is_compressed && self->total_bytes > MAX_INFLATED_BYTES) {
        return FAIL_FILE(self->file,
                         "it inflates to more than the limit of %" PRIu64 " bytes; unpack it first",
                         MAX_INFLATED_BYTES);
    }
    return BERTH_OK;
}

berth_status bt_source_read_more(text_source *self) {
    TRY(read_piece(self));
    size_t first = self->decoded.length;
    size_t left = self->stored_length;
    bool is_valid = true;
    TRY(bt_decoder_feed(&self->decoded, self->stored, &left, self->has_ended, &is_valid));
    memmove(self->stored, self->stored + self->stored_length - left, left);
    self->stored_length = left;
    unify_line_ends(self, first);
    return check_piece(self, first, is_valid);
}

size_t bt_source_line_offset(const text_source *self, int64_t line) {
    const text_decoder *decoded = &self->decoded;
    size_t offset = 0;
    for (; line > 1 && offset < decoded->length; line--) {
        const char *end = memchr(decoded->text + offset, '\n', decoded->length - offset);
        offset = end == NULL ? decoded->length : (size_t)(end - decoded->text) + 1;
    }
    return offset;
}
