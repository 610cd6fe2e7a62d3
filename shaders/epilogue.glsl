/* How a product or a pool writes its result: as it is, or through the formula of the ops that were
 * fused with it. It follows the kernel's RESOURCES, which end with EPILOGUE_BUFFERS. */
OUTPUT_QUADS(3, operand_0)
OUTPUT_QUADS(4, operand_1)
INPUT_QUADS(5, operand_2)
INPUT_QUADS(6, operand_3)
CONSTANT_VIEW(7, uint, table)
#define TABLE AS_CONSTANT(table)

#include "formula.glsl"

#define HAS_EPILOGUE (ANY_STORES != 0u)

/* The formula's block is all of the table, and no variable is updated, so operand 0 is not read. */
#define FOR_EACH_LOAD(DO) DO(1u, operand_1) DO(2u, operand_2) DO(3u, operand_3)

FUNCTION uint operand_index(uint operand, uint i WITH_BUFFERS) {
    if (IN_SET(ANY_SCALARS, operand)) {
        return TABLE[BLOCK_PLACES + operand];
    }
    if (IN_SET(ANY_BROADCASTS, operand)) {
        uint runs = TABLE[BLOCK_RUNS + operand];
        return broadcast_index(operand, runs, read_run(runs + 1u AND_BUFFERS), i AND_BUFFERS);
    }
    return i;
}

#define LOAD_ONE(operand, from) \
    if (IN_SET(ANY_LOADS | ANY_SCALARS, operand)) { \
        words.word[operand] = BITS_OF_FLOAT(from[operand_index(operand, i AND_BUFFERS)]); \
    }

INLINED_FUNCTION void write_result(uint i, float value WITH_BUFFERS) {
    if (HAS_EPILOGUE) {
        formula_words words;
        READ_CONSTANTS(words, 0u)
        FOR_EACH_LOAD(LOAD_ONE)
        words.word[WORD_VALUE] = BITS_OF_FLOAT(value);
        formula_words results = EVALUATE(SITE_RESULT, words);
        value = FLOAT_FROM_BITS(results.word[0]);
        if (IN_SET(ANY_STORES, 1u)) {
            operand_1[i] = FLOAT_FROM_BITS(results.word[1]);
        }
    }
    operand_0[i] = value;
}

/* The host has seen to it that a quad of results takes one element of an operand or, if the step of
 * its first run is 1, a quad. */
FUNCTION bool is_read_by_quads(uint operand WITH_BUFFERS) {
    return IN_SET(ANY_BROADCASTS, operand) ? TABLE[TABLE[BLOCK_RUNS + operand] + 1u] == 1u
                                           : IN_SET(ANY_LOADS, operand);
}

#define LOAD_QUAD(operand, from) \
    if (IN_SET(ANY_LOADS | ANY_SCALARS, operand)) { \
        uint place = operand_index(operand, i AND_BUFFERS); \
        loaded[operand] = \
            is_read_by_quads(operand AND_BUFFERS) ? QUAD(from, place) : ALL_FOUR(from[place]); \
    }
#define TAKE_COMPONENT(operand, from) \
    words.word[operand] = BITS_OF_FLOAT(component(loaded[operand], j));

/* `i` is a multiple of 4, and so is the length of the result's last axis. */
INLINED_FUNCTION void write_result_quad(uint i, float4 values WITH_BUFFERS) {
    if (HAS_EPILOGUE) {
        formula_words words;
        READ_CONSTANTS(words, 0u)
        float4 loaded[4] = {ZERO_QUAD, ZERO_QUAD, ZERO_QUAD, ZERO_QUAD};
        FOR_EACH_LOAD(LOAD_QUAD)
        float first[4];
        float second[4];
        UNROLL
        for (uint j = 0u; j < 4u; j++) {
            FOR_EACH_LOAD(TAKE_COMPONENT)
            words.word[WORD_VALUE] = BITS_OF_FLOAT(component(values, j));
            formula_words results = EVALUATE(SITE_RESULT, words);
            first[j] = FLOAT_FROM_BITS(results.word[0]);
            second[j] = FLOAT_FROM_BITS(results.word[1]);
        }
        values = FLOAT4(first[0], first[1], first[2], first[3]);
        if (IN_SET(ANY_STORES, 1u)) {
            QUAD(operand_1, i) = FLOAT4(second[0], second[1], second[2], second[3]);
        }
    }
    QUAD(operand_0, i) = values;
}
