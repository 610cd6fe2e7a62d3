/* A formula as the CPU runs it: steps of a machine with one accumulator, which is a tile of
 * elements that stays in vector registers. A step combines the accumulator with a tile in memory.
 *
 * So a chain costs a load and an operation for each vector and step, and one jump for each tile.
 */
#ifndef BERTH_BACKENDS_CPU_FORMULAS_ROUTINE_H
#define BERTH_BACKENDS_CPU_FORMULAS_ROUTINE_H

#include "core/formula/formula.h"

/* The widest vector of any instruction set, and the largest tile, in floats. */
enum { WIDEST_VECTOR = 16, WIDEST_TILE = 16 * WIDEST_VECTOR };

/* Where a step finds its operands: a stream has an element for each of the result's. */
enum {
    STREAM_OF_INPUT,
    STREAM_OF_OUTPUT = STREAM_OF_INPUT + MAX_INPUTS,
    STREAM_OF_ANCHOR = STREAM_OF_OUTPUT + MAX_OUTPUTS,
    STREAM_OF_DRAWS,
    STREAM_TO_REDUCE,
    STREAM_COUNT,

    AREA_OF_CONSTANTS = STREAM_COUNT, /* A vector for each. */
    AREA_OF_UNIFORMS,                 /* The same for single elements of the inputs. */
    AREA_OF_SPILLS,                   /* A tile for each value that is needed again. */
    AREA_COUNT
};

enum { MAX_UNIFORMS = 16, MAX_SPILLS = 32 };

/* Vector v of the tile that begins at element i is at offset + (i & mask) + v * lanes * stride. */
typedef struct {
    uint8_t area;
    uint8_t stride;
    int8_t mask;
    uint16_t offset;
} operand_place;

/* A step's code is an instruction's, whose first operand is the accumulator; or one of these. */
enum {
    STEP_FETCH = OPCODE_COUNT,
    STEP_STORE,
    STEP_KEEP_IF,       /* A selection whose third operand is 0, as in a gradient or a dropout. */
    STEP_SUBTRACT_FROM, /* These four have the accumulator second. */
    STEP_DIVIDE_INTO,
    STEP_GREATER,
    STEP_GREATER_EQUAL
};

/* The commonest steps have a form of their own for a second operand that is one vector. */
#define STEP_FORM(code, is_uniform) (2 * (code) + (is_uniform))

typedef struct {
    uint16_t form;
    operand_place second;
    operand_place third;
} routine_step;

typedef struct {
    uint8_t stream;
    bool is_read;
    bool is_written;
    bool is_gathered; /* Whether it is an input that must be broadcast. */
    broadcast layout;
} routine_stream;

typedef struct routine {
    int64_t count;
    int64_t element_cost; /* As for bt_parallel_for(). */
    int step_count;
    int stream_count;
    int uniform_count;
    bool is_far;        /* Whether its streams are too long to be in a near cache. */
    bool needs_staging; /* Whether some stream has to be made before it is read. */
    const routine_step *steps;
    const routine_stream *streams;
    const float *constants;
    struct {
        uint8_t input;
        uint32_t index;
    } uniforms[MAX_UNIFORMS];
    /* An element of an input, or of none if this is -1. While it is 0 the formula changes nothing.
     */
    int switch_input;
    uint32_t switch_index;
    formula_draw draw;
    void *loop; /* Machine code for whole vectors, or NULL if all is interpreted. */
    size_t loop_bytes;
} routine;

/* Sets a routine that bt_routine_destroy() frees, or declines a formula that is too large. */
berth_status bt_routine_create(const formula *source, routine **made, bt_error *error);
void bt_routine_destroy(routine *self);

/* Gives a routine its `loop`, for AVX2's 8 lanes or AVX-512's 16, if it has only arithmetic and
 * comparisons, fits the registers, and the system allows it. */
void bt_routine_assemble(routine *self, int lanes);

#endif
