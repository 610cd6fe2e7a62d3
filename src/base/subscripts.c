/* Reads Python's subscripts. */
#include "base/subscripts.h"

#include <stdlib.h>
#include <string.h>

static bool take(const char **text, const char *word) {
    *text += strspn(*text, " ");
    bool found = strncmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

/* A number beyond 64 bits is held to them, which changes no slice. */
static int64_t take_bound(const char **text) {
    char *end = NULL;
    int64_t number = strtoll(*text, &end, 10);
    bool found = end != *text;
    *text = end;
    return found ? number + (number == NO_BOUND) : NO_BOUND;
}

static subscript take_subscript(const char **text) {
    if (take(text, "...")) {
        return (subscript){SUBSCRIPT_ELLIPSIS};
    }
    if (take(text, "None")) {
        return (subscript){SUBSCRIPT_NEW_AXIS};
    }
    subscript item = {SUBSCRIPT_INDEX, take_bound(text), NO_BOUND, NO_BOUND};
    if (take(text, ":")) {
        item.kind = SUBSCRIPT_SLICE;
        item.stop = take_bound(text);
        item.step = take(text, ":") ? take_bound(text) : NO_BOUND;
    }
    return item;
}

size_t bt_read_subscripts(const char *text, subscript *items) {
    size_t count = 0;
    do {
        items[count] = take_subscript(&text);
        if (items[count].kind == SUBSCRIPT_INDEX && items[count].start == NO_BOUND) {
            return 0;
        }
    } while (++count < MAX_SUBSCRIPTS && take(&text, ","));
    return *text == '\0' ? count : 0;
}
