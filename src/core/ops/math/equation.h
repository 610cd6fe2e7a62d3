/* Reads an equation in Einstein's notation, as NumPy's einsum does. */
#ifndef BERTH_CORE_OPS_MATH_EQUATION_H
#define BERTH_CORE_OPS_MATH_EQUATION_H

#include "core/types/shape.h"

/* NumPy's own limit, for many years. It keeps the search for an order of products short. */
enum { MAX_EINSUM_OPERANDS = 32 };

/* A letter for each axis. Those of an ellipsis are digits, counted from its end. */
typedef struct {
    char text[BERTH_MAX_RANK + 1];
} subscripts;

typedef struct {
    subscripts operands[MAX_EINSUM_OPERANDS];
    subscripts result;
    int64_t sizes['z' + 1]; /* By letter, after broadcasting; 0 for one that is not used. */
} einsum_terms;

/* Checks the text against the operands' shapes, of which there are at most MAX_EINSUM_OPERANDS. */
berth_status bt_equation_read(const char *text, const berth_shape *shapes, size_t count,
                              einsum_terms *self, bt_error *error);

#endif
