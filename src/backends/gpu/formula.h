/* Binds a formula to the operands of the kernel or the task that evaluates it. */
#ifndef BERTH_BACKENDS_GPU_FORMULA_H
#define BERTH_BACKENDS_GPU_FORMULA_H

#include "backends/gpu/lowering.h"

/* The places of the constants in shaders/formula.glsl. They are the last of a variant's. */
enum { CONSTANT_COUNT = 10, ANY_LOADS, ANY_SCALARS, ANY_STORES, ANY_BROADCASTS };

/* Enough for four operands with the most intricate broadcast, or for 15 simple ones. */
enum { MAX_RUN_WORDS = 120 };

/* The words at the BLOCK_ places. */
typedef struct {
    uint number;
    uint loads;
    uint scalars;
    uint stores;
    uint places[FORMULA_OPERANDS];
    uint runs[FORMULA_OPERANDS];
    uint constants[FORMULA_CONSTANTS];
    uint run_words[MAX_RUN_WORDS];
} formula_block;

typedef struct {
    uint site; /* 0 for no formula. */
    uint length;
    formula_step steps[1 + MAX_INSTRUCTIONS + MAX_RESULTS];
    formula_block block;
    uint constant_count;
    uint broadcasts; /* Its part of ANY_BROADCASTS. */
    uint run_word_count;
    int64_t trips; /* The most that its loops make for one element, and one for the element. */
} bound_formula;

/* The numbers that a formula may take for its operands, as sets of bits. */
typedef struct {
    uint readable;
    uint writable;
} free_operands;

typedef struct {
    gpu_binding binding;      /* With no bytes, unless the formula took this number. */
    const broadcast *pattern; /* NULL if it is whole. It may point into the formula. */
} formula_operand;

/* Binds a formula of the op that is being lowered, or declines it. Its first result takes the
 * lowest number that is writable. */
berth_status bt_gpu_bind_formula(const lowering *self, const formula *source, uint site,
                                 free_operands numbers, bound_formula *bound,
                                 formula_operand operands[FORMULA_OPERANDS]);

/* Gives a variant the formula's code, unless it has the same already, and the formula its number.
 * Changes nothing and returns false if there is no room. */
bool bt_gpu_add_formula(gpu_variant *variant, bound_formula *added);

static inline size_t block_words(const bound_formula *self) {
    return BLOCK_HEAD_WORDS + self->run_word_count;
}

/* Emits a launch whose variant has a formula, with its block as the last binding. */
berth_status bt_gpu_emit_with_formula(lowering *self, const launch *request,
                                      const bound_formula *bound);

/* epilogue.c */

/* Completes a launch whose kernel writes through shaders/epilogue.glsl. */
berth_status bt_gpu_bind_result(const lowering *self, launch *request, bound_formula *epilogue);

#endif
