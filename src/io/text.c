/* Writes numbers and shapes as Python does. */
#include "io/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* glibc and musl allocate nothing for the C locale, and so cannot fail to give it. */
locale_t bt_io_enter_c_locale(void) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain == (locale_t)0 ? plain : uselocale(plain);
}

void bt_io_leave_c_locale(locale_t earlier) {
    if (earlier != (locale_t)0) {
        freelocale(uselocale(earlier));
    }
}

brief_text bt_io_format(const char *format, ...) {
    brief_text result;
    locale_t earlier = bt_io_enter_c_locale();
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    bt_io_leave_c_locale(earlier);
    return result;
}

brief_text bt_io_number_text(double value) {
    if (isnan(value)) {
        return (brief_text){"nan"};
    }
    locale_t earlier = bt_io_enter_c_locale();
    int digits = DBL_DIG;
    brief_text result;
    do {
        result = bt_io_format("%.*g", digits++, value);
    } while (digits <= DBL_DECIMAL_DIG && strtod(result.text, NULL) != value);
    bt_io_leave_c_locale(earlier);
    return strpbrk(result.text, ".ei") != NULL ? result : bt_io_format("%s.0", result.text);
}

brief_text bt_io_shape_text(berth_shape shape) {
    brief_text sizes = {""};
    for (int64_t axis = 0; axis < shape.rank; axis++) {
        sizes = bt_io_format("%s%s%" PRId64, sizes.text, axis == 0 ? "" : ", ", shape.dims[axis]);
    }
    return bt_io_format("(%s%s)", sizes.text, shape.rank == 1 ? "," : "");
}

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

brief_text bt_io_list_text(const text_list *texts) {
    enum { ROOM = 120 };
    brief_text list = {""};
    size_t shown = 0;
    for (; shown < texts->count && strlen(list.text) < ROOM; shown++) {
        list =
            bt_io_format("%s%s\"%.40s\"", list.text, shown == 0 ? "" : ", ", texts->items[shown]);
    }
    return shown < texts->count ? bt_io_format("%s and %zu more", list.text, texts->count - shown)
                                : list;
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

void bt_io_write_cell(FILE *file, const char *prefix, const char *name, const char *suffix) {
    const char *quote = strpbrk(name, ",;\"\t\r\n") != NULL ? "\"" : "";
    bool is_formula = prefix[0] == '\0' && strspn(name, "=+-@ \t\r\n") > 0;
    fprintf(file, "%s%s", quote, is_formula ? "'" : prefix);
    for (; *name != '\0'; name++) {
        if (*name == '"') {
            fputc('"', file);
        }
        fputc(*name, file);
    }
    fprintf(file, "%s%s", suffix, quote);
}
