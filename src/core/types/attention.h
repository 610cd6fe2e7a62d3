/* The operands and sizes of the attention op and of its gradient. */
#ifndef BERTH_CORE_TYPES_ATTENTION_H
#define BERTH_CORE_TYPES_ATTENTION_H

#include <float.h>

#include "core/types/operation.h"

/* The first three are batch x steps x heads x size, and are also the order of the gradient's
 * results. Either op may have a mask as its last input: batch x heads x queries x keys, in which
 * any of the first three may be 1. */
enum { ATTENTION_QUERY, ATTENTION_KEY, ATTENTION_VALUE, ATTENTION_DY };

/* What a masked score becomes. It is finite, so a query with no key weighs them all alike. */
#define MASKED_SCORE (-0.7F * FLT_MAX)

typedef struct {
    int64_t batch;
    int64_t heads;
    int64_t queries;
    int64_t keys;
    int64_t key_size;
    int64_t value_size;
} attention_sizes;

static inline attention_sizes attention_sizes_of(const operation *op) {
    const int64_t *query = op->inputs[ATTENTION_QUERY].shape.dims;
    const int64_t *value = op->inputs[ATTENTION_VALUE].shape.dims;
    return (attention_sizes){query[0], query[2], query[1], value[1], query[3], value[3]};
}

/* The input that is the mask, or would be. */
static inline int attention_mask_input(const operation *op) {
    return op->kind == OP_ATTENTION ? ATTENTION_DY : ATTENTION_DY + 1;
}

static inline bool attention_has_mask(const operation *op) {
    return op->input_count > attention_mask_input(op);
}

#endif
