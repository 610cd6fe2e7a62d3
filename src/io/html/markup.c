/* Escapes text for HTML, and words quantities. */
#include "io/html/markup.h"

#include "io/encoding.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

/* HTML has no way to write a control character, C0 or C1. */
static bool is_control(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text;
    return bytes[0] < ' ' || bytes[0] == 0x7F || (bytes[0] == 0xC2 && bytes[1] < 0xA0);
}

static void put_text(FILE *stream, const char *text) {
    while (*text != '\0') {
        size_t length = bt_utf8_length(text);
        if (length == 0 || is_control(text)) {
            fputs("\uFFFD", stream);
        } else if (strchr("&<>\"'", *text) != NULL) {
            fprintf(stream, "&#%d;", *text);
        } else {
            fwrite(text, 1, length, stream);
        }
        text += length == 0 ? 1 : length;
    }
}

void bt_html(FILE *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    for (; *format != '\0'; format++) {
        if (*format != '%' || *++format == '%') {
            fputc(*format, stream);
            continue;
        }
        int length = (int)strspn(format, ".0123456789") + 1;
        char conversion[8];
        snprintf(conversion, sizeof conversion, "%%%.*s", length, format);
        format += length - 1;
        if (*format == 's') {
            put_text(stream, va_arg(arguments, const char *));
        } else if (*format == 'd') {
            int whole = va_arg(arguments, int);
            fprintf(stream, conversion, whole);
        } else {
            fprintf(stream, conversion, va_arg(arguments, double));
        }
    }
    va_end(arguments);
}

void bt_html_figure(FILE *stream, berth_figure time, berth_source stated) {
    if (time.source == BERTH_SOURCE_UNKNOWN) {
        bt_html(stream, "<small>unknown</small>");
        return;
    }
    bt_html(stream, "%s", bt_html_seconds(time.seconds).text);
    if (time.source != stated) {
        bt_html(stream, " <small>%s</small>", berth_source_name(time.source));
    }
}

void bt_html_bar(FILE *stream, berth_figure part, double whole) {
    if (part.seconds > 0 && whole > 0) {
        bt_html(stream, "<svg class='bar %s'><rect width='%.2f%%' height='100%%'/></svg>",
                berth_source_name(part.source), 100 * fmin(part.seconds / whole, 1));
    }
}

/* Three digits, or more where they come before the point. */
short_text bt_html_number(double value) {
    if (isnan(value)) {
        return (short_text){"NaN"};
    }
    return value >= 999.5 && value < 1e9 ? bt_html_count(value) : bt_io_format("%.3g", value);
}

short_text bt_html_seconds(double seconds) {
    static const char *const units[] = {"s", "ms", "\u00B5s", "ns"};
    size_t unit = 0;
    for (; seconds != 0 && fabs(seconds) < 0.9995 && unit + 1 < COUNT_OF(units); unit++) {
        seconds *= 1000;
    }
    return bt_io_format("%s\u00A0%s", bt_html_number(seconds).text, units[unit]);
}

short_text bt_html_bytes(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++) {
        bytes /= 1024;
    }
    return bt_io_format("%s\u00A0%s", bt_html_number(unit == 0 ? round(bytes) : bytes).text,
                        units[unit]);
}

short_text bt_html_count(double count) {
    count = round(count);
    if (!(count >= 1000 && isfinite(count))) {
        return bt_io_format("%.0f", count);
    }
    return bt_io_format("%s,%03.0f", bt_html_count(floor(count / 1000)).text, fmod(count, 1000));
}

short_text bt_html_share(double part, double whole) {
    return whole > 0 ? bt_io_format("%.1f%%", 100 * part / whole) : (short_text){""};
}
