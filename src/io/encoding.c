/* Decodes text with the system's converters. */
#include "io/encoding.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CHARACTER_BYTES = 4, FIRST_BEYOND_ASCII = 0x80 };

const byte_order_mark *bt_io_find_mark(const uint8_t *start, size_t count) {
    /* The mark of UTF-32LE begins with that of UTF-16LE. */
    static const byte_order_mark marks[] = {{"UTF-8", "\xEF\xBB\xBF", 3},
                                            {"UTF-32LE", "\xFF\xFE\0\0", 4},
                                            {"UTF-32BE", "\0\0\xFE\xFF", 4},
                                            {"UTF-16LE", "\xFF\xFE", 2},
                                            {"UTF-16BE", "\xFE\xFF", 2}};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (count >= marks[i].length && memcmp(start, marks[i].bytes, marks[i].length) == 0) {
            return &marks[i];
        }
    }
    return NULL;
}

berth_status bt_decoder_open(text_decoder *self) {
    self->converter = bt_converter_open(encoding_of(self));
    if (self->converter != NULL) {
        return BERTH_OK;
    }
    return errno == EINVAL
               ? FAIL_AS(self, BERTH_ERROR_ARGUMENT,
                         "this system cannot convert from \"%.60s\"; give the data option encoding "
                         "a name such as windows-1252, cp932 or UTF-16LE",
                         encoding_of(self))
               : FAIL_ERRNO(self, "decode");
}

void bt_decoder_close(text_decoder *self) {
    bt_converter_close(self->converter);
    free(self->text);
}

/* For that many more bytes, and the zero after them. */
static berth_status make_room(text_decoder *self, size_t bytes) {
    return bt_block_reserve(&self->text, &self->capacity, self->length + bytes + 1)
               ? BERTH_OK
               : FAIL_ALLOCATION(self);
}

/* Converts until it has had room enough, and gives what stopped it then, or 0. */
static berth_status convert(text_decoder *self, char **bytes, size_t *count, int *cause) {
    size_t wanted = *count + MAX_CHARACTER_BYTES;
    do {
        TRY(make_room(self, wanted));
        char *end = self->text + self->length;
        size_t room = self->capacity - self->length - 1;
        *cause = bt_converter_run(self->converter, bytes, count, &end, &room);
        self->length = (size_t)(end - self->text);
        *end = '\0';
        wanted = self->capacity;
    } while (*cause == E2BIG);
    return BERTH_OK;
}

/* glibc lets numbers beyond Unicode's last through, and no model could be saved with such a name.
 */
static bool cut_beyond_unicode(text_decoder *self, size_t first) {
    const uint8_t last_lead = 0xF4;
    for (size_t i = first; i < self->length; i++) {
        if ((uint8_t)self->text[i] >= last_lead && bt_utf8_length(self->text + i) == 0) {
            self->length = i;
            return true;
        }
    }
    return false;
}

static bool is_ascii(const char *bytes, size_t count) {
    uint8_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        bits |= (uint8_t)bytes[i];
    }
    return bits < FIRST_BEYOND_ASCII;
}

static berth_status append(text_decoder *self, const char *bytes, size_t *count) {
    TRY(make_room(self, *count));
    memcpy(self->text + self->length, bytes, *count);
    self->length += *count;
    self->text[self->length] = '\0';
    *count = 0;
    return BERTH_OK;
}

berth_status bt_decoder_feed(text_decoder *self, const char *bytes, size_t *count, bool is_last,
                             bool *is_valid) {
    *is_valid = true;
    /* ASCII is UTF-8 already, and converting would take half as long over a table as parsing it
     * does. */
    if (strcmp(encoding_of(self), "UTF-8") == 0 && is_ascii(bytes, *count)) {
        return append(self, bytes, count);
    }
    size_t first = self->length;
    int cause = 0;
    TRY(convert(self, &(char *){(char *)bytes}, count, &cause));
    if (is_last && cause == 0) {
        /* Some converters hold a letter back, in case an accent follows. */
        TRY(convert(self, NULL, count, &cause));
    }
    *is_valid = !cut_beyond_unicode(self, first) && (cause == 0 || (cause == EINVAL && !is_last));
    return BERTH_OK;
}
