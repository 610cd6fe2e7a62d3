/* A recurrence or its gradient, as the threads and the vector code see it.
 *
 * It is a row of phases. The first sets the states, and each other is one product and the
 * arithmetic that follows it, so a step is one phase or two. Within a phase, samples and blocks of
 * units are independent. Samples stay so from one phase to the next.
 */
#ifndef BERTH_BACKENDS_CPU_RECURRENT_H
#define BERTH_BACKENDS_CPU_RECURRENT_H

#include "backends/cpu/vector/set.h"
#include "core/types/recurrence.h"

/* Whole panels of every instruction set. */
enum { UNIT_BLOCK = 64 };

/* The longest sums that are made in one go. */
enum { PIECE_DEPTH = 256 };

typedef struct {
    unary_function function; /* The sigmoid and tanh have loops of their own, */
    cpu_formula formula;     /* and any other has a routine. */
} cpu_activation;

typedef struct recurrent_job {
    const cpu_task *task;
    recurrence size;
    bool is_gradient;
    const cpu_activation *activation;
    const cpu_activation *gate_activation;
    float *packed; /* The kernel, with packed_block_floats() for each block. */

    /* For the forward pass, the left sides of the products: a row of factor_row_floats() for each
     * sample, twice over, since a step writes the next one's while its own are still read. */
    float *factors;
    bool is_far;                /* Whether its operands are too large to be in a near cache. */
    int64_t steps[PIECE_DEPTH]; /* 0, 1, 2 and so on, for the strips. */
} recurrent_job;

static inline int64_t phases_a_step(const recurrence *size) {
    return size->cell == BERTH_CELL_GRU_RESET_BEFORE ? 2 : 1;
}

/* A gradient's products lag a step behind its arithmetic, so it has one phase more. */
static inline int64_t phase_count(const recurrent_job *job) {
    return 1 + job->size.steps * phases_a_step(&job->size) + job->is_gradient;
}

static inline int64_t packed_block_floats(const recurrence *size) {
    return size->gates * size->units * UNIT_BLOCK;
}

/* A row of factors has a run of units for each gate, though gates without dropout share the first.
 * A GRU's two phases pass the update gate and its slope in two more. */
enum { FACTOR_UPDATE = 3, FACTOR_UPDATE_SLOPE, FACTOR_RUNS };

/* An odd number of cache lines, so that rows fall in different sets. */
static inline int64_t factor_row_floats(const recurrence *size) {
    bool has_one_run = size->dropout == NO_RECURRENT_INPUT && phases_a_step(size) == 1;
    return (divide_up((has_one_run ? 1 : FACTOR_RUNS) * size->units, 16) | 1) * 16;
}

#endif
