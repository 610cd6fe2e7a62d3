/* Compares and measures text. */
#include "base/text.h"

#include <stdint.h>
#include <string.h>

static int lower_case(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool bt_same_in_any_case(const char *a, const char *b) {
    while (*a != '\0' && lower_case(*a) == lower_case(*b)) {
        a++;
        b++;
    }
    return *a == *b;
}

size_t bt_text_length(const char *text, size_t limit) {
    const char *end = limit == 0 ? NULL : memchr(text, '\0', limit);
    return end == NULL ? limit : (size_t)(end - text);
}

size_t bt_utf8_length(const char *text) {
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    uint8_t lead = (uint8_t)text[0];
    if (lead < 0xC0 || lead >= 0xF8) {
        return lead < 0x80;
    }
    size_t length = lead < 0xE0 ? 2 : (lead < 0xF0 ? 3 : 4);
    uint32_t code = lead & 0x7FU >> length;
    for (size_t i = 1; i < length; i++) {
        if (((uint8_t)text[i] & 0xC0) != 0x80) {
            return 0;
        }
        code = code << 6 | ((uint8_t)text[i] & 0x3F);
    }
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= least[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}
