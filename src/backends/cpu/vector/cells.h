/* The arithmetic of a recurrent cell between its products, for one block of units. */
#ifndef BERTH_BACKENDS_CPU_VECTOR_CELLS_H
#define BERTH_BACKENDS_CPU_VECTOR_CELLS_H

#include "backends/cpu/recurrent.h"
#include "backends/cpu/vector/lanes.h"

/* A row of sums has a run of the block's `width` for each of the phase's gates. */
enum { SUM_ROW = MAX_GATES * UNIT_BLOCK };

/* Some samples at one step. */
typedef struct {
    const recurrent_job *job;
    int64_t turn; /* The steps that this pass has taken before it. */
    int64_t time;
    bool is_second; /* Whether it is the second of a step's two phases. */
    const int64_t *samples;
    int64_t count;
    const float *sums; /* A row for each of those samples. */
    interval units;
    int64_t width; /* Their number, made up to whole vectors. */
} cell_block;

/* A sample's row of factors for the products of a turn. */
INLINE float *factors_of(const recurrent_job *job, int64_t turn, int64_t sample) {
    return job->factors + ((turn & 1) * job->size.batch + sample) * factor_row_floats(&job->size);
}

/* Sets the states, and the first factors, from the op's input. */
void IN_SET(bt_cells_begin)(const cell_block *block);

/* A phase of either pass for samples that take the step, and a step for those that are masked. */
void IN_SET(bt_cells_step)(const cell_block *block);
void IN_SET(bt_cells_skip)(const cell_block *block);

/* Adds to dh what that many products, which begin at the first gate, have passed back. */
void IN_SET(bt_cells_collect)(const cell_block *block, int64_t products);

#endif
