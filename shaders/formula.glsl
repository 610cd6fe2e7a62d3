/* What every kernel that evaluates formulas needs. It follows the kernel's RESOURCES and TABLE. */
#include "formulas.h"

/* The most constants that any of the variant's formulas has, and the unions of their sets. */
CONSTANT(10, CONSTANT_COUNT);
CONSTANT(11, ANY_LOADS);
CONSTANT(12, ANY_SCALARS);
CONSTANT(13, ANY_STORES);
CONSTANT(14, ANY_BROADCASTS);

#define IN_SET(set, member) ((((set) >> (member)) & 1u) != 0u)

STRUCT(formula_words) {
    uint word[FORMULA_WORDS];
};

/* EVALUATE(site, words) is the generated code. */
DECLARE_EVALUATE

#ifdef __OPENCL_VERSION__
#include "instructions.glsl"
#endif

INLINED_FUNCTION formula_words read_constants(uint block WITH_BUFFERS) {
    formula_words words;
    words.word[WORD_NUMBER] = TABLE[block + BLOCK_NUMBER];
    UNROLL
    for (uint k = 0u; k < CONSTANT_COUNT; k++) {
        words.word[WORD_CONSTANTS + k] = TABLE[block + BLOCK_CONSTANTS + k];
    }
    return words;
}

FUNCTION divisor read_divisor(uint place WITH_BUFFERS) {
    divisor by = {TABLE[place], TABLE[place + 1u], TABLE[place + 2u]};
    return by;
}

/* The element of a broadcast operand that goes with element i of the results. */
FUNCTION uint broadcast_index(uint runs, uint i WITH_BUFFERS) {
    uint index = 0u;
    uint end = runs + 1u + TABLE[runs] * RUN_WORDS;
    for (uint run = runs + 1u; run < end; run += RUN_WORDS) {
        uint steps = quotient(i, read_divisor(run AND_BUFFERS));
        divisor size = read_divisor(run + 3u AND_BUFFERS);
        index += (steps - quotient(steps, size) * size.value) * TABLE[run + 6u];
    }
    return index;
}
