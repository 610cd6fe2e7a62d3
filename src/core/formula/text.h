/* Reads the text in which Berth's functions and optimizers are written, such as
 *
 *     m += (g - m) * (1 - beta_1); w -= nesterov ? m * rate : sqrt(m)
 *
 * It has C's assignments, arithmetic, comparisons and conditional, `pi`, and calls of instructions
 * and of the functions in core/types/functions.h. Its value is that of its last statement.
 *
 * Whatever depends on numbers alone is worked out while it is read, in double precision, and the
 * branch that such a condition rules out is skipped. The rest is handed to an algebra, which makes
 * either instructions or the nodes of a graph.
 */
#ifndef BERTH_CORE_FORMULA_TEXT_H
#define BERTH_CORE_FORMULA_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* A number, or one of the algebra's values. */
typedef struct {
    enum { TERM_FAILED, TERM_NUMBER, TERM_VALUE } kind;
    double number;
    size_t value;
} formula_term;

static inline formula_term number_term(double number) {
    return (formula_term){TERM_NUMBER, .number = number};
}

typedef struct {
    const char *name; /* NULL ends a list. */
    formula_term is;
} named_term;

typedef struct {
    /* None of the operands has failed. An operator comes under its instruction's name. */
    formula_term (*apply)(void *user, const char *function, const formula_term *operands,
                          int count);
    void *user;
} algebra;

/* Assignments change `names`. The result has failed if any part did, or if the text is wrong. */
formula_term bt_text_evaluate(const algebra *target, const char *text, named_term *names);

/* Whether the text has that name in it. */
bool bt_text_mentions(const char *text, const char *name);

#endif
