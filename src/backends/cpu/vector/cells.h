/* The arithmetic of a recurrent cell between its products, for one block of units. */
#ifndef BERTH_BACKENDS_CPU_VECTOR_CELLS_H
#define BERTH_BACKENDS_CPU_VECTOR_CELLS_H

#include "backends/cpu/recurrent.h"
#include "backends/cpu/vector/vector.h"

#if defined(__AVX2__) && !defined(VECTOR_SHAPES_OF_AVX512)
#include <immintrin.h>
#endif

/* A row of sums has a run of the block's `width` for each of the phase's gates. */
enum { SUM_ROW = MAX_GATES * UNIT_BLOCK };

/* Some samples at one step. */
typedef struct {
    const recurrent_job *job;
    int64_t turn; /* The steps that this pass has taken before it. */
    int64_t time;
    bool is_second; /* Whether it is the second of a step's two phases. */
    interval units;
    int64_t width; /* Their number, made up to whole vectors. */
    const int64_t *samples;
    int64_t count;
    const float *sums; /* A row for each of those samples. */
} cell_block;

/* A sample's row of factors for the products of a turn. */
INLINE float *factors_of(const recurrent_job *job, int64_t turn, int64_t sample) {
    return job->factors + ((turn & 1) * job->size.batch + sample) * factor_row_floats(&job->size);
}

/* The first `count` floats of a vector, of which the rest are loaded as zeros. */
#if defined(__AVX512F__) && !defined(VECTOR_SHAPES_OF_AVX512)
INLINE vector load_first(const float *from, int64_t count) {
    return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
}

INLINE void store_first(float *to, vector value, int64_t count) {
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), value);
}
#elif defined(__AVX2__) && !defined(VECTOR_SHAPES_OF_AVX512)
INLINE __m256i first_lanes(int64_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

INLINE vector load_first(const float *from, int64_t count) {
    return _mm256_maskload_ps(from, first_lanes(count));
}

INLINE void store_first(float *to, vector value, int64_t count) {
    _mm256_maskstore_ps(to, first_lanes(count), value);
}
#else
INLINE vector load_first(const float *from, int64_t count) {
    vector value = {0};
    memcpy(&value, from, (size_t)count * sizeof(float));
    return value;
}

INLINE void store_first(float *to, vector value, int64_t count) {
    memcpy(to, &value, (size_t)count * sizeof(float));
}
#endif

/* Sets the states, and the first factors, from the op's input. */
void IN_SET(bt_cells_begin)(const cell_block *block);

/* A phase of either pass for samples that take the step, and a step for those that are masked. */
void IN_SET(bt_cells_step)(const cell_block *block);
void IN_SET(bt_cells_skip)(const cell_block *block);

/* Adds to dh what that many products, which begin at the first gate, have passed back. */
void IN_SET(bt_cells_collect)(const cell_block *block, int64_t products);

#endif
