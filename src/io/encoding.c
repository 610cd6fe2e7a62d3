/* Checks and makes UTF-8. */
#include "io/encoding.h"

#include <stdlib.h>

size_t bt_io_character_length(const char *text) {
    /* Table 3-7 of the Unicode Standard, which rules out surrogates and overlong forms. */
    static const struct {
        uint8_t last_lead;
        uint8_t length;
        uint8_t low; /* This and `high` bound the second byte. */
        uint8_t high;
    } forms[] = {{0x7F, 1},
                 {0xC1, 0},
                 {0xDF, 2, 0x80, 0xBF},
                 {0xE0, 3, 0xA0, 0xBF},
                 {0xEC, 3, 0x80, 0xBF},
                 {0xED, 3, 0x80, 0x9F},
                 {0xEF, 3, 0x80, 0xBF},
                 {0xF0, 4, 0x90, 0xBF},
                 {0xF3, 4, 0x80, 0xBF},
                 {0xF4, 4, 0x80, 0x8F},
                 {0xFF, 0}};
    const uint8_t *bytes = (const uint8_t *)text;
    size_t form = 0;
    while (bytes[0] > forms[form].last_lead) {
        form++;
    }
    for (size_t i = 1; i < forms[form].length; i++) {
        if (i == 1 ? bytes[i] < forms[form].low || bytes[i] > forms[form].high
                   : (bytes[i] & 0xC0) != 0x80) {
            return 0;
        }
    }
    return forms[form].length;
}

size_t bt_io_encode(uint32_t character, char *bytes) {
    size_t length = character < 0x80 ? 1 : (character < 0x800 ? 2 : (character < 0x10000 ? 3 : 4));
    for (size_t i = length; i-- > 1; character >>= 6) {
        bytes[i] = (char)(0x80 | (character & 0x3F));
    }
    bytes[0] = (char)(length == 1 ? character : (0xF00U >> length | character));
    return length;
}

static bool is_utf8(const char *text) {
    size_t length = 1;
    while (*text != '\0' && (length = bt_io_character_length(text)) > 0) {
        text += length;
    }
    return length > 0;
}

bool bt_io_add_name(text_list *names, const char *name, size_t length) {
    /* Windows-1252 is Latin-1 but for the bytes from 0x80 to 0x9F. */
    static const uint16_t extras[] = {
        0x20AC, 0x81,   0x201A, 0x192,  0x201E, 0x2026, 0x2020, 0x2021, 0x2C6,  0x2030, 0x160,
        0x2039, 0x152,  0x8D,   0x17D,  0x8F,   0x90,   0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
        0x2013, 0x2014, 0x2DC,  0x2122, 0x161,  0x203A, 0x153,  0x9D,   0x17E,  0x178};
    if (!bt_texts_add_bytes(names, name, length)) {
        return false;
    }
    char **added = &names->items[names->count - 1];
    if (is_utf8(*added)) {
        return true;
    }
    char *wide = malloc(3 * length + 1);
    if (wide == NULL) {
        return false;
    }
    size_t used = 0;
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = (uint8_t)name[i];
        used += bt_io_encode(byte >= 0x80 && byte < 0xA0 ? extras[byte - 0x80] : byte, wide + used);
    }
    wide[used] = '\0';
    free(*added);
    *added = wide;
    return true;
}
