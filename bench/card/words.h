/* A list of words that holds its own text: a command's arguments, or its variables. */
#ifndef BERTH_BENCH_CARD_WORDS_H
#define BERTH_BENCH_CARD_WORDS_H

#include "cli/common/program.h"

enum { WORDS_BYTES = 8192 };

/* Zeros are an empty list. One that ran out of room says so, and must not be used. */
typedef struct {
    char text[WORDS_BYTES]; /* Each word ends with a 0. */
    size_t bytes;
    bool overflowed;
} words;

/* Adds one word, which may have spaces, as a path may. */
PRINTF_LIKE(2) void words_add(words *self, const char *format, ...);

/* Adds the words that single spaces separate. */
PRINTF_LIKE(2) void words_add_each(words *self, const char *format, ...);

/* The word after `word`, or the first if that is NULL; and NULL after the last. */
const char *words_next(const words *self, const char *word);

#endif
