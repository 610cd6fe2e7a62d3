/* The vectors of the instruction set that this folder is being compiled for, which the build names
 * in VECTOR_SET. They are the compiler's own, so the same text serves every set. */
#ifndef BERTH_BACKENDS_CPU_VECTOR_VECTOR_H
#define BERTH_BACKENDS_CPU_VECTOR_VECTOR_H

#include <string.h>

#include "backends/cpu/vector/set.h"

/* With 16 registers a strip keeps 6 x 2 sums, and with 32 it keeps 6 x 4. A test may ask for the
 * shapes of AVX-512 on a machine that lacks it. */
#if defined(__AVX512F__) || defined(VECTOR_SHAPES_OF_AVX512)
enum { LANES = 16, PANEL_VECTORS = 4 };
#elif defined(__AVX2__)
enum { LANES = 8, PANEL_VECTORS = 2 };
#elif defined(__aarch64__)
enum { LANES = 4, PANEL_VECTORS = 4 };
#else
enum { LANES = 4, PANEL_VECTORS = 2 };
#endif

enum { PANEL = LANES * PANEL_VECTORS, LINE_FLOATS = 16 };

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

/* Gives each set's copy of a function its own name. */
#define JOINED(a, b) a##_##b
#define JOIN(a, b) JOINED(a, b)
#define IN_SET(name) JOIN(name, VECTOR_SET)

/* Loops over registers must vanish, and so must the functions that take their counts. */
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")

INLINE vector load(const float *from) {
    vector value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void store(float *to, vector value) {
    memcpy(to, &value, sizeof value);
}

/* strip.c */

/* Up to STRIP_ROWS rows of a product. Element (i, k) of a is a[i][steps[k]]. Both b and c are cut
 * into panels of PANEL columns, and b can be read in whole vectors. */
typedef struct {
    int64_t rows;
    int64_t columns;
    int64_t depth;
    const float *a[STRIP_ROWS];
    const int64_t *steps;
    const float *b;
    int64_t b_step; /* From one row to the next. */
    int64_t b_panel;
    float *c[STRIP_ROWS];
    int64_t c_panel;
    const float *bias;
    bool accumulates;
    const float *const *ahead; /* Cache lines to fetch, evenly over the time that it takes. */
    int64_t ahead_count;
} strip;

void IN_SET(bt_multiply_strip)(const strip *self);

/* The height of the next strip. Fewer than four rows leave the multipliers waiting for sums. */
INLINE int64_t strip_rows(int64_t remaining) {
    return remaining > STRIP_ROWS + 3 ? STRIP_ROWS : (remaining > STRIP_ROWS ? 4 : remaining);
}

/* pack.c. A packed matrix is [panel][row][PANEL], and its last vector is filled with zeros. */

/* Packs a matrix whose element (k, j) is from[rows[k] + j]. */
void IN_SET(bt_pack_rows)(const float *from, const int64_t *rows, int64_t depth, int64_t columns,
                          float *packed);

/* Packs a matrix whose element (k, j) is from[k + j * stride]. */
void IN_SET(bt_pack_columns)(const float *from, int64_t stride, int64_t depth, int64_t columns,
                             float *packed);

/* Copies a matrix whose element (i, k) is from[i + steps[k]] to [strip][k][STRIP_ROWS]. */
void IN_SET(bt_pack_strips)(const float *from, const int64_t *steps, int64_t rows, int64_t depth,
                            float *packed);

/* The members of the set. */
void IN_SET(bt_interpret)(const cpu_formula *bound, float **areas, int64_t count);
void IN_SET(bt_draw_bits)(uint64_t seed, const int32_t counter[2], int64_t first, int64_t count,
                          uint32_t *bits);
void IN_SET(bt_pool_row)(const cpu_task *task, int64_t row);
void IN_SET(bt_unpool_row)(const cpu_task *task, int64_t row);
void IN_SET(bt_multiply)(const product *whole, product_block block, void *workspace);
void IN_SET(bt_sum_groups)(const group_sum *given);
void IN_SET(bt_pack_recurrence)(const struct recurrent_job *job, int64_t block);
void IN_SET(bt_recur)(const struct recurrent_job *job, int64_t phase, interval samples,
                      interval blocks, void *workspace);
int64_t IN_SET(bt_attention_bytes)(const operation *op);
void IN_SET(bt_attend)(const cpu_task *task, int64_t head, interval queries, void *room);
void IN_SET(bt_winograd_kernel)(const winograd_shape *shape, winograd_block block,
                                const float *kernel, float *planes, void *workspace);
void IN_SET(bt_winograd_convolve)(const winograd_shape *shape, winograd_block block,
                                  const cpu_task *task, const float *planes, float *scratch);
void IN_SET(bt_winograd_gradient)(const winograd_shape *shape, winograd_block block,
                                  const cpu_task *task, float *gradient, float *scratch);

#endif
