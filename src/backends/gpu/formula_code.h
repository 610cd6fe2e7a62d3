/* The formulas of a kernel's variant, as the steps from which each API generates its code. They
 * work on the words that shaders/formulas.h describes. */
#ifndef BERTH_BACKENDS_GPU_FORMULA_CODE_H
#define BERTH_BACKENDS_GPU_FORMULA_CODE_H

#include "core/formula/formula.h"
#include "shaders/formulas.h"

/* A formula's steps are numbered from the one after its STEP_BEGIN, and each that gives a value
 * gives the one of its number. Any other code is that of an instruction of the list. It always has
 * three operands, which are such numbers. */
enum {
    STEP_BEGIN = OPCODE_COUNT, /* The formula's site, and the count of its steps. */
    STEP_READ,                 /* A word. */
    STEP_WRITE                 /* A word, and the value for it. */
};

typedef struct {
    uint8_t code;
    uint8_t operands[3];
} formula_step;

/* Room for three of the longest formulas. It bounds what a driver has to compile at once. */
enum { MAX_STEPS = 512 };

/* A formula's number is the place of its STEP_BEGIN. */
typedef struct {
    uint32_t length;
    formula_step steps[MAX_STEPS];
} formula_code;

static inline uint32_t formula_length(const formula_code *self, uint32_t number) {
    return self->steps[number].operands[1];
}

static inline uint32_t next_formula(const formula_code *self, uint32_t number) {
    return number + 1 + formula_length(self, number);
}

/* The first formula of a site from `number` on, or the code's length. */
static inline uint32_t find_formula(const formula_code *self, uint32_t site, uint32_t number) {
    while (number < self->length && self->steps[number].operands[0] != site) {
        number = next_formula(self, number);
    }
    return number;
}

#define FOR_EACH_FORMULA(number, code, site) \
    for (uint32_t number = find_formula(code, site, 0); (number) < (code)->length; \
         (number) = find_formula(code, site, next_formula(code, number)))

#endif
