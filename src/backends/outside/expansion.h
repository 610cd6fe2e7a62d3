/* Turns each of the core's ops into those of the public table, which is a promise and so lacks
 * some. */
#ifndef BERTH_BACKENDS_OUTSIDE_EXPANSION_H
#define BERTH_BACKENDS_OUTSIDE_EXPANSION_H

#include "core/device/backend.h"

/* It must not move once it is filled in. */
typedef struct {
    bound_operation bound;
    operation made; /* What `bound` points at, unless the op is a public one. */
} public_op;

/* How many public ops an op stands for. Most stand for themselves. */
size_t bt_expansion_length(const operation *op);

/* The scratch memory that those share, which comes before any of their own. */
int64_t bt_expansion_scratch(const operation *op);

void bt_expand(const bound_operation *whole, size_t index, public_op *part);

#endif
