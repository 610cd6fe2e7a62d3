/* Looking at text, in ways that no locale changes. */
#ifndef BERTH_BASE_TEXT_H
#define BERTH_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* Whether two texts differ at most in the case of ASCII letters. */
bool bt_same_in_any_case(const char *a, const char *b);

/* The bytes before the first zero, or `limit` if none is among so many. */
size_t bt_text_length(const char *text, size_t limit);

/* The bytes in the UTF-8 character at the start of `text`, or 0 if there is no valid one. */
size_t bt_utf8_length(const char *text);

#endif
