/* What the `formula` rule of an op's descriptor works with. */
#ifndef BERTH_CORE_GRAPH_ELEMENTWISE_H
#define BERTH_CORE_GRAPH_ELEMENTWISE_H

#include "core/formula/builder.h"

/* One op, which may be a part of a fused one. */
typedef struct formula_call {
    formula *code;
    const operation *op;
    struct composition *whole;
    const fused_part *part;
} formula_call;

/* An input's element, broadcast to the result's shape as NumPy would. */
formula_term bt_formula_input(const formula_call *call, int input);

/* The same, with the input and the result seen in other shapes. */
formula_term bt_formula_input_as(const formula_call *call, int input, berth_shape own,
                                 berth_shape full);

/* One element of an input, for every element of the result. */
formula_term bt_formula_element(const formula_call *call, int input, int index);

/* Whether dropout keeps the element. The op's inputs from `counter` on are the counters. */
formula_term bt_formula_draw(const formula_call *call, const dropout_attributes *settings,
                             int counter);

/* Gives an input that the op updates its new value. */
void bt_formula_assign(const formula_call *call, int input, formula_term value);

#endif
