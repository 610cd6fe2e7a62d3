/* Turns a traced function into instructions. */
#ifndef BERTH_CORE_FORMULA_TRACED_H
#define BERTH_CORE_FORMULA_TRACED_H

#include "core/formula/builder.h"

/* The most instructions that bt_traced_formula() gives for a function in an op's attributes. */
enum { MAX_TRACED_INSTRUCTIONS = 48 };

/* Adds the function of `x` to a formula, and its slope there unless `slope` is NULL. Both are
 * values, or have failed. */
formula_term bt_traced_apply(formula *code, const traced_function *function, formula_term x,
                             formula_term *slope);

/* A formula for `count` elements of input 0. Output 0 is the function, and output 1, if it is asked
 * for, its slope. Returns false if there is no room. */
bool bt_traced_formula(const traced_function *function, bool with_slope, int64_t count,
                       formula *result);

/* The one unary function that it applies to its argument, or UNARY_COUNT. */
unary_function bt_traced_unary(const traced_function *function);

#endif
