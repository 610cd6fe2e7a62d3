/* Decodes the bytes of a CSV file. */
#include "io/csv/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "io/encoding.h"
#include "io/text.h"

/* It stays in the second-level cache from being read to being parsed. */
enum { PIECE_BYTES = 128 * 1024 };

enum { HIGH_SURROGATES = 0xD800, LOW_SURROGATES = 0xDC00, SURROGATE_MASK = 0xFC00 };

/* Without a mark, UTF-16 shows in the zero half of an ASCII character. */
static size_t read_mark(csv_source *self, const uint8_t *start, size_t count) {
    if (count >= 3 && memcmp(start, "\xEF\xBB\xBF", 3) == 0) {
        return 3;
    }
    if (count < 2) {
        return 0;
    }
    bool is_marked = memcmp(start, "\xFF\xFE", 2) == 0 || memcmp(start, "\xFE\xFF", 2) == 0;
    if (is_marked || start[0] == 0 || start[1] == 0) {
        self->encoding = start[0] == 0xFE || start[0] == 0 ? UTF16_BIG : UTF16_LITTLE;
    }
    return is_marked ? 2 : 0;
}

berth_status bt_csv_open(csv_source *self, reader *file, const uint8_t *start, size_t count) {
    *self = (csv_source){file, .stored = malloc(PIECE_BYTES)};
    if (self->stored == NULL) {
        return FAIL_MEMORY(file);
    }
    size_t mark = read_mark(self, start, count);
    self->stored_length = count - mark;
    memcpy(self->stored, start + mark, self->stored_length);
    return BERTH_OK;
}

void bt_csv_close(csv_source *self) {
    free(self->stored);
    free(self->text);
}

static uint32_t unit_at(const csv_source *self, size_t place) {
    const uint8_t *pair = self->stored + place;
    return self->encoding == UTF16_BIG ? (uint32_t)pair[0] << 8 | pair[1]
                                       : (uint32_t)pair[1] << 8 | pair[0];
}

/* Leaves a character that the piece cuts in `stored`. */
static berth_status decode_utf16(csv_source *self) {
    size_t used = 0;
    for (; used + 2 <= self->stored_length; used += 2) {
        uint32_t character = unit_at(self, used);
        if ((character & SURROGATE_MASK) == HIGH_SURROGATES) {
            if (used + 4 > self->stored_length) {
                break;
            }
            used += 2;
            uint32_t low = unit_at(self, used);
            character =
                (low & SURROGATE_MASK) != LOW_SURROGATES
                    ? LOW_SURROGATES
                    : 0x10000 + ((character - HIGH_SURROGATES) << 10) + (low - LOW_SURROGATES);
        }
        if (character >= LOW_SURROGATES && character <= 0xDFFF) {
            return FAIL_DAMAGED(self->file,
                                "it begins as UTF-16, but has half of a surrogate pair");
        }
        self->length += bt_io_encode(character, self->text + self->length);
    }
    self->stored_length -= used;
    memmove(self->stored, self->stored + used, self->stored_length);
    return self->has_ended && self->stored_length > 0
               ? FAIL_FILE(self->file, "the file is truncated: it ends within a UTF-16 character")
               : BERTH_OK;
}

static void unify_line_ends(csv_source *self, size_t first) {
    char *end = self->text + self->length;
    char *kept = self->text + first;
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
    self->length = (size_t)(kept - self->text);
}

static berth_status make_room(csv_source *self) {
    size_t wanted = self->length + (size_t)PIECE_BYTES / 2 * 3;
    if (wanted > self->capacity) {
        char *larger = realloc(self->text, 2 * wanted);
        if (larger == NULL) {
            return FAIL_MEMORY(self->file);
        }
        self->text = larger;
        self->capacity = 2 * wanted;
    }
    return BERTH_OK;
}

berth_status bt_csv_read_more(csv_source *self) {
    size_t first = self->length;
    size_t count = 0;
    TRY(make_room(self));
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
    if (self->encoding == SINGLE_BYTES) {
        memcpy(self->text + first, self->stored, self->stored_length);
        self->length += self->stored_length;
        self->stored_length = 0;
    } else {
        TRY(decode_utf16(self));
    }
    if (memchr(self->text + first, '\0', self->length - first) != NULL) {
        return FAIL_FILE(
            self->file,
            "it has zero bytes, so it is not a CSV file in UTF-8, UTF-16 or Windows-1252; "
            "nor is it an NPY, NPZ, IDX, PNG or JPEG file");
    }
    unify_line_ends(self, first);
    return BERTH_OK;
}

size_t bt_csv_line_offset(const csv_source *self, int64_t line) {
    size_t offset = 0;
    for (; line > 1 && offset < self->length; line--) {
        const char *end = memchr(self->text + offset, '\n', self->length - offset);
        offset = end == NULL ? self->length : (size_t)(end - self->text) + 1;
    }
    return offset;
}
