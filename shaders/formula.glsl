/* What every kernel that evaluates formulas needs. It follows the kernel's RESOURCES and TABLE. */
#include "formulas.h"

/* The most constants that any of the variant's formulas has, and the unions of their sets. */
CONSTANT(10, CONSTANT_COUNT);
CONSTANT(11, ANY_LOADS);
CONSTANT(12, ANY_SCALARS);
CONSTANT(13, ANY_STORES);
CONSTANT(14, ANY_BROADCASTS); /* And above those bits, the operands that have several runs. */

#define IN_SET(set, member) ((((set) >> (member)) & 1u) != 0u)

STRUCT(formula_words) {
    uint word[FORMULA_WORDS];
};

/* EVALUATE(site, words) is the generated code. */
DECLARE_EVALUATE

#ifdef __OPENCL_VERSION__
#include "instructions.glsl"
#endif

/* What fills in words is a macro. A function would copy them all, which a driver must then undo for
 * every variant. */
#define READ_CONSTANTS(words, block) \
    words.word[WORD_NUMBER] = TABLE[(block) + BLOCK_NUMBER]; \
    UNROLL \
    for (uint k = 0u; k < CONSTANT_COUNT; k++) { \
        words.word[WORD_CONSTANTS + k] = TABLE[(block) + BLOCK_CONSTANTS + k]; \
    }

STRUCT(broadcast_run) {
    divisor step;
    divisor size;
};

FUNCTION broadcast_run read_run(uint place WITH_BUFFERS) {
    broadcast_run run = {{TABLE[place], TABLE[place + 1u], TABLE[place + 2u]},
                         {TABLE[place + 3u], TABLE[place + 4u], TABLE[place + 5u]}};
    return run;
}

FUNCTION uint place_in_run(broadcast_run run, uint i) {
    uint steps = quotient(i, run.step);
    return steps - quotient(steps, run.size) * run.size.value;
}

/* The element of a broadcast operand that goes with element i of the results. Most have one run,
 * which the caller can read once for all its elements. The loop has a fixed length, since Mesa
 * unrolls none that has another left inside it. */
FUNCTION uint broadcast_index(uint operand, uint runs, broadcast_run first, uint i WITH_BUFFERS) {
    uint index = place_in_run(first, i);
    UNROLL
    for (uint run = 1u; run < (ANY_BROADCASTS >> FORMULA_OPERANDS != 0u ? MAX_RUNS : 1u); run++) {
        if (IN_SET(ANY_BROADCASTS, FORMULA_OPERANDS + operand) && run < TABLE[runs]) {
            uint place = runs + 1u + run * RUN_WORDS;
            index += place_in_run(read_run(place AND_BUFFERS), i) * TABLE[place + RUN_WORDS - 1u];
        }
    }
    return index;
}
