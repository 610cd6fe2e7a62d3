/* An op with a letter for each axis along which it can be cut, as in Einstein's notation: a product
 * is "mk", "kn" and "mn". An operand that lacks a letter is whole in each slice along it, and if it
 * is a result, the slices' results must be merged. */
#ifndef BERTH_BACKENDS_GPU_SLICES_AXES_H
#define BERTH_BACKENDS_GPU_SLICES_AXES_H

#include "core/types/operation.h"

/* Operands are numbered through the inputs and then the outputs. */
enum { MAX_OPERANDS = MAX_INPUTS + MAX_OUTPUTS };

/* In place of a letter, for an axis that is never cut. */
enum { UNCUT = '.' };

typedef struct {
    operation op; /* The same computation, with operands reshaped to have just those axes. */
    char letters[MAX_OPERANDS][BERTH_MAX_RANK + 1];
} lettered_op;

static inline int operand_count(const operation *op) {
    return op->input_count + op->output_count;
}

static inline const tensor_type *operand_type(const operation *op, int operand) {
    return operand < op->input_count ? &op->inputs[operand]
                                     : &op->outputs[operand - op->input_count];
}

/* An operand has no letters if it is small, or if its rule reaches it through windows. */
lettered_op bt_letter_op(const operation *op);

/* An operand's axis that has the letter, or -1. */
int bt_find_letter(const lettered_op *self, int operand, char letter);

/* The number of parts into which the op could be cut along a letter that it has. */
int64_t bt_letter_extent(const lettered_op *self, char letter);

/* The op on `count` of those parts, from `first` on. */
operation bt_slice_op(const lettered_op *self, char letter, int64_t first, int64_t count);

#endif
