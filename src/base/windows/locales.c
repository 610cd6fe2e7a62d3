/* Locales and encodings on Windows, which has code pages in place of iconv. */
#include "base/locales.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#include "base/text.h"

/* Windows numbers these, but does not convert them. */
enum { UTF_16LE = 1200, UTF_16BE = 1201, UTF_32LE = 12000, UTF_32BE = 12001 };

enum { MAX_CHARACTER_BYTES = 4, ISO_8859_PAGES = 28590 };

struct os_converter {
    UINT page;
};

/* Only the Universal CRT has a locale for each thread. With msvcrt.dll it is the process's. */
locale_switch bt_enter_c_locale(void) {
    if (strcmp(localeconv()->decimal_point, ".") == 0) {
        return (locale_switch){NULL};
    }
    locale_switch entered = {bt_text_copy(setlocale(LC_NUMERIC, NULL))};
    if (entered.earlier != NULL) {
        entered.mode = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
        setlocale(LC_NUMERIC, "C");
    }
    return entered;
}

void bt_leave_c_locale(locale_switch entered) {
    if (entered.earlier != NULL) {
        setlocale(LC_NUMERIC, entered.earlier);
        _configthreadlocale(entered.mode);
        free(entered.earlier);
    }
}

short_text bt_errno_text(void) {
    short_text cause = {"unknown error"};
    strerror_s(cause.text, sizeof cause.text, errno);
    return cause;
}

/* The code page for one of iconv's names, or 0. Some names end in a number that gives it. */
static UINT find_page(const char *encoding) {
    static const struct {
        const char *name;
        UINT page;
    } named[] = {{"UTF-8", CP_UTF8},     {"UTF-16LE", UTF_16LE}, {"UTF-16BE", UTF_16BE},
                 {"UTF-32LE", UTF_32LE}, {"UTF-32BE", UTF_32BE}, {"ASCII", 20127},
                 {"latin1", 28591},      {"KOI8-R", 20866},      {"KOI8-U", 21866},
                 {"Shift_JIS", 932},     {"EUC-JP", 20932},      {"EUC-KR", 949},
                 {"GBK", 936},           {"GB2312", 936},        {"GB18030", 54936},
                 {"Big5", 950},          {"macintosh", 10000}},
      numbered[] = {{"windows-", 0}, {"cp", 0}, {"ISO-8859-", ISO_8859_PAGES}};
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (bt_same_in_any_case(encoding, named[i].name)) {
            return named[i].page;
        }
    }
    for (size_t i = 0; i < COUNT_OF(numbered); i++) {
        size_t length = strlen(numbered[i].name);
        if (_strnicmp(encoding, numbered[i].name, length) == 0) {
            char *end = NULL;
            UINT page = numbered[i].page + strtoul(encoding + length, &end, 10);
            return *end == '\0' && IsValidCodePage(page) ? page : 0;
        }
    }
    return 0;
}

os_converter *bt_converter_open(const char *encoding) {
    UINT page = find_page(encoding);
    errno = page == 0 ? EINVAL : ENOMEM;
    os_converter *converter = page == 0 ? NULL : malloc(sizeof *converter);
    if (converter != NULL) {
        converter->page = page;
    }
    return converter;
}

void bt_converter_close(os_converter *converter) {
    free(converter);
}

static uint32_t read_unit(const char *bytes, int size, bool is_big_endian) {
    uint32_t unit = 0;
    for (int i = 0; i < size; i++) {
        unit = unit << 8 | (uint8_t)bytes[is_big_endian ? i : size - 1 - i];
    }
    return unit;
}

/* Reads `length` bytes as UTF-16 units, and returns how many. They may not be a whole character. */
static int widen(UINT page, const char *bytes, int length, wchar_t units[2]) {
    if (page == UTF_16LE || page == UTF_16BE) {
        for (int i = 0; i < length / 2; i++, bytes += 2) {
            units[i] = (wchar_t)read_unit(bytes, 2, page == UTF_16BE);
        }
        return length % 2 == 0 ? length / 2 : 0;
    }
    if (page != UTF_32LE && page != UTF_32BE) {
        return MultiByteToWideChar(page, MB_ERR_INVALID_CHARS, bytes, length, units, 2);
    }
    uint32_t code = length == 4 ? read_unit(bytes, 4, page == UTF_32BE) : UINT32_MAX;
    if (code < 0x10000) {
        units[0] = (wchar_t)code;
        return 1;
    }
    units[0] = (wchar_t)(HIGH_SURROGATE_START + ((code - 0x10000) >> 10));
    units[1] = (wchar_t)(LOW_SURROGATE_START + (code & 0x3FF));
    return code <= 0x10FFFF ? 2 : 0;
}

/* A character is the fewest bytes that convert. */
static int convert_one(UINT page, char **bytes, size_t *count, char **text, size_t *room) {
    for (int length = 1; length <= MAX_CHARACTER_BYTES; length++) {
        if ((size_t)length > *count) {
            return EINVAL;
        }
        wchar_t units[2];
        int unit_count = widen(page, *bytes, length, units);
        int written = unit_count == 0
                          ? 0
                          : WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, units, unit_count,
                                                *text, 2 * MAX_CHARACTER_BYTES, NULL, NULL);
        if (written > 0) {
            *bytes += length;
            *count -= (size_t)length;
            *text += written;
            *room -= (size_t)written;
            return 0;
        }
    }
    return EILSEQ;
}

int bt_converter_run(os_converter *converter, char **bytes, size_t *count, char **text,
                     size_t *room) {
    int cause = 0;
    while (cause == 0 && bytes != NULL && *count > 0) {
        bool has_room = *room / 2 >= MAX_CHARACTER_BYTES;
        cause = has_room ? convert_one(converter->page, bytes, count, text, room) : E2BIG;
    }
    return cause;
}
