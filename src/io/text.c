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
