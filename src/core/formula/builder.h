/* Builds a formula: the algebra whose values are instructions. It merges equal ones, works out
 * those of constants, and in the end drops those that lead nowhere. */
#ifndef BERTH_CORE_FORMULA_BUILDER_H
#define BERTH_CORE_FORMULA_BUILDER_H

#include "core/formula/formula.h"
#include "core/formula/text.h"

static inline value_type value_type_of(berth_dtype dtype) {
    return dtype == BERTH_FLOAT32 ? VALUE_FLOAT : VALUE_INT;
}

/* Each of these gives a failed term once the code is full. */
formula_term bt_formula_add(formula *self, instruction added);
formula_term bt_formula_constant(formula *self, double value, value_type type);

/* Applies an instruction or a function by name. Only the latter has `alpha` and `beta`. */
formula_term bt_formula_apply(formula *self, const char *function, const formula_term *operands,
                              int count, double alpha, double beta);

formula_term bt_formula_text(formula *self, const char *text, named_term *names);

/* Drops the instructions that no result needs. */
void bt_formula_prune(formula *self);

/* How a tensor of one shape is read for a result of another, by NumPy's rule. */
broadcast bt_broadcast(const berth_shape *own, const berth_shape *full);

static inline int64_t broadcast_index(const broadcast *self, int64_t element) {
    int64_t index = 0;
    for (int r = 0; r < self->run_count; r++) {
        index += element / self->runs[r].step % self->runs[r].size * self->runs[r].stride;
    }
    return index;
}

#endif
