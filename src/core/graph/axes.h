/* The axes along which an op can be cut into slices, in Einstein's notation: a matrix product is
 * "mk,kn->mn". An operand that lacks a letter is whole in each slice along it, and if it is a
 * result, the slices' results must be merged.
 *
 * An axis that is never cut is a '.'. An operand has no letters if it is small, or is reached
 * through windows. Its first letter, or the one before a '*', stands for all the axes that the
 * others leave: so "rc" is rows by the last axis, and "nw*" is the first axis by the rest. */
#ifndef BERTH_CORE_GRAPH_AXES_H
#define BERTH_CORE_GRAPH_AXES_H

#include "core/types/operation.h"

enum { UNCUT = '.', LETTER_COUNT = 'z' - 'a' + 1 };

typedef struct {
    operation op; /* The same computation, with operands reshaped to have just those axes. */
    char letters[MAX_OPERANDS][BERTH_MAX_RANK + 1];
    int64_t extents[LETTER_COUNT]; /* The parts that it could be cut into, from 'a' on. */
} lettered_op;

lettered_op bt_letter_op(const operation *op);

/* An operand's axis that has the letter, or -1. */
int bt_find_letter(const lettered_op *self, int operand, char letter);

static inline int64_t letter_extent(const lettered_op *self, char letter) {
    return self->extents[letter - 'a'];
}

/* The op on `count` of those parts, from `first` on. */
operation bt_slice_op(const lettered_op *self, char letter, int64_t first, int64_t count);

/* For a descriptor's `letter`: gives the operands the letters of a notation. */
void bt_spell_axes(lettered_op *self, const char *notation);

/* The `letter` of an op whose inputs are broadcast to the shape of its one result. */
void bt_letter_broadcast(lettered_op *self);

/* Letters the first axis of each operand, where that is as long as the first result's. */
void bt_letter_first_axes(lettered_op *self);

#endif
