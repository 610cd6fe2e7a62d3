/* What the host and the recurrent kernels agree on, under the rules of interface.h.
 *
 * Either pass is a row of *turns*. In each, a sample's *operands* are multiplied by the weights,
 * and one thread for each unit then works on the sums and sets its part of the next operands. A
 * step is one turn, or two for a GRU that resets before its product. There is one turn more, since
 * the first has nothing to multiply and the last has no step to begin.
 *
 * The weights are packed as tiles x gates x quads x width x 4. A tile is `width` units of the
 * result, and a quad is four terms of its sum, of which any past the last are zeros. So in both
 * passes neighbouring threads read neighbouring quads.
 */
#ifndef BERTH_SHADERS_RECURRENCE_H
#define BERTH_SHADERS_RECURRENCE_H

#define CELL_SIMPLE 0u
#define CELL_LSTM 1u
#define CELL_GRU 2u
#define CELL_GRU_RESET_BEFORE 3u

/* The planes of the tape that follow those of the gates. */
#define PLANE_UPDATE 3u
#define PLANE_RESET 4u
#define PLANE_FORGET 4u
#define PLANE_CARRY 5u

/* A group is `width` columns by some lanes, which share each column's sums. A resident group has
 * one sample and all its units, and takes many turns. A stepwise one has a tile for a few samples,
 * and takes one. */
#define MAX_RESIDENT_LANES 4u
#define STEPWISE_LANES 16u
#define STEPWISE_SAMPLES 4u

/* A resident thread keeps its first quads of weights in registers. For 64 units, in a group of 256
 * threads, those are all. */
#define HELD_QUADS 16u

/* The results of the formula: each activation's value, and then its slope. */
#define WORD_ACTIVATION 0u
#define WORD_GATE_ACTIVATION 2u
#define ACTIVATION_WORDS 4u

/* For each tensor that may be larger than a binding, the elements before its window. */
STRUCT(recurrence_windows) {
    uint source;
    uint weights;
    uint mask;
    uint result;
    uint extra;
    uint dsequence;
};

STRUCT(recurrence_parameters) {
    uint samples;
    uint steps;
    uint units;
    divisor width;
    divisor sample_groups; /* The groups that have the same tile. */
    uint first_tile;
    uint end_tile;
    uint first_turn;
    uint end_turn;
    uint last_turn; /* Of the run of steps, which may take several dispatches. */
    uint first_time;
    uint direction; /* 1, or -1 modulo 2^32. */
    uint has_state;
    uint has_mask;
    uint has_tape;
    uint has_dsequence;
    /* The workspace holds the bias and the dropout mask, either of which may be empty, and then the
     * operands that stepwise turns pass on. */
    uint bias_end;
    uint dropout_end;
    uint operands_start;
    recurrence_windows skipped;
};

#endif
