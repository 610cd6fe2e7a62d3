/* Writes numbers, shapes and CSV cells as Python does. */
#include "io/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

short_text bt_io_format(const char *format, ...) {
    short_text result;
    locale_switch entered = bt_enter_c_locale();
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    bt_leave_c_locale(entered);
    return result;
}

short_text bt_io_number_text(double value) {
    if (isnan(value)) {
        return (short_text){"nan"};
    }
    locale_switch entered = bt_enter_c_locale();
    int digits = DBL_DIG;
    short_text result;
    do {
        result = bt_io_format("%.*g", digits++, value);
    } while (digits <= DBL_DECIMAL_DIG && strtod(result.text, NULL) != value);
    bt_leave_c_locale(entered);
    return strpbrk(result.text, ".ei") != NULL ? result : bt_io_format("%s.0", result.text);
}

short_text bt_io_shape_text(berth_shape shape) {
    short_text sizes = {""};
    for (int64_t axis = 0; axis < shape.rank; axis++) {
        short_text size = bt_io_format("%" PRId64, shape.dims[axis]);
        sizes = bt_io_format("%s%s%s", sizes.text, axis == 0 ? "" : ", ",
                             shape.dims[axis] == BERTH_OPEN_SIZE ? "None" : size.text);
    }
    return bt_io_format("(%s%s)", sizes.text, shape.rank == 1 ? "," : "");
}

short_text bt_io_list_text(const text_list *texts) {
    enum { ROOM = 120 };
    short_text list = {""};
    size_t shown = 0;
    for (; shown < texts->count && strlen(list.text) < ROOM; shown++) {
        list =
            bt_io_format("%s%s\"%.40s\"", list.text, shown == 0 ? "" : ", ", texts->items[shown]);
    }
    return shown < texts->count ? bt_io_format("%s and %zu more", list.text, texts->count - shown)
                                : list;
}

/* Such as "-1", "+0.5", "-3e-05" or "-$1,200", which a spreadsheet takes for no formula. */
static bool is_signed_number(const char *text) {
    if (text[0] != '+' && text[0] != '-') {
        return false;
    }
    text += 1 + (text[1] == '$');
    size_t digits = strspn(text, "0123456789.,");
    text += digits;
    if (*text == 'e' || *text == 'E') {
        const char *power = text + 1 + (text[1] == '-' || text[1] == '+');
        text = strspn(power, "0123456789") > 0 ? power + strspn(power, "0123456789") : text;
    }
    return digits > 0 && text[*text == '%'] == '\0';
}

static bool is_formula(const char *text) {
    return strspn(text, "=+-@ \t\r\n") > 0 && !is_signed_number(text);
}

bool bt_io_needs_escape(const char *name) {
    return is_formula(name + strspn(name, "'"));
}

const char *bt_io_unescape(const char *cell) {
    return cell + (cell[0] == '\'' && bt_io_needs_escape(cell));
}

bool bt_io_are_escaped(const text_list *cells) {
    bool has_formula = false;
    for (size_t i = 0; i < cells->count; i++) {
        has_formula |= is_formula(cells->items[i]);
    }
    return !has_formula;
}

/* A file's name may have bytes that are not UTF-8, and a table with those could not be read. */
static void put_text(FILE *file, const char *text) {
    while (*text != '\0') {
        size_t length = bt_utf8_length(text);
        if (length == 0) {
            fprintf(file, "\\x%02X", (uint8_t)*text++);
        } else if (*text == '"') {
            fputc('"', file);
        }
        for (; length > 0; length--) {
            fputc(*text++, file);
        }
    }
}

void bt_io_write_cell(FILE *file, const char *prefix, const char *name) {
    /* A header may begin with "# ", which is then no part of its first name. */
    const char *quote = strpbrk(name, ",;\"\t\r\n") != NULL || name[0] == '#' ? "\"" : "";
    fprintf(file, "%s%s", quote, prefix[0] == '\0' && bt_io_needs_escape(name) ? "'" : prefix);
    put_text(file, name);
    fputs(quote, file);
}
