/* Reads what Python has between the brackets of `x[:, -1, None, ..., ::2]`. */
#ifndef BERTH_BASE_SUBSCRIPTS_H
#define BERTH_BASE_SUBSCRIPTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Enough to drop each axis of a tensor, and to add as many. */
enum { MAX_SUBSCRIPTS = 17 };

/* A part of a slice that was left out. */
#define NO_BOUND INT64_MIN

typedef struct {
    enum { SUBSCRIPT_SLICE, SUBSCRIPT_INDEX, SUBSCRIPT_NEW_AXIS, SUBSCRIPT_ELLIPSIS } kind;
    int64_t start; /* Or the index. */
    int64_t stop;
    int64_t step;
} subscript;

/* Gives their number, or 0 if the text is not a list of at most MAX_SUBSCRIPTS. */
size_t bt_read_subscripts(const char *text, subscript *items);

#endif
