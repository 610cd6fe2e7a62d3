/* The code that is compiled once for each instruction set, as the rest of the backend sees it.
 * Each function runs on one thread. */
#ifndef BERTH_BACKENDS_CPU_VECTOR_SET_H
#define BERTH_BACKENDS_CPU_VECTOR_SET_H

#include "backends/cpu/parallel.h"

/* The rows of the result that are held in registers at a time. */
enum { STRIP_ROWS = 6 };

/* Where a matrix's rows, or its columns, lie. Their index may stand for up to three nested ones,
 * innermost first, such as a pixel's column, row and image. That is how a convolution reads images
 * in place. With a first count of 0 there is only the first stride. */
typedef struct {
    int64_t strides[3];
    int64_t counts[2];
} matrix_axis;

/* Element (i, j) is at `offset` plus the place of row i plus that of column j. */
typedef struct {
    float *data;
    int64_t offset;
    matrix_axis rows;
    matrix_axis columns;
} matrix;

static inline matrix_axis plain_axis(int64_t stride) {
    return (matrix_axis){{stride}};
}

static inline bool is_plain(const matrix_axis *axis) {
    return axis->counts[0] == 0;
}

static inline bool is_contiguous(const matrix_axis *axis) {
    return is_plain(axis) && axis->strides[0] == 1;
}

static inline matrix transposed(matrix of) {
    return (matrix){of.data, of.offset, of.columns, of.rows};
}

/* c = a b. The columns of c are contiguous, and so are those of b or else its rows. */
typedef struct {
    matrix a;
    matrix b;
    matrix c;
    matmul_sizes size;
    const float *bias; /* One for each column, or NULL. */
    bool accumulates;  /* Whether it is added to what c holds. */

    /* If not NULL, the task whose result c is a part of, and whose epilogue it goes through. Then
     * c needs no data if it feeds an update, and its sums are at most MAX_DEPTH long. */
    const cpu_task *epilogue_of;
} product;

enum { MAX_DEPTH = 1024 };

typedef struct {
    interval rows;
    interval columns;
    interval depth;
} product_block;

/* What the functions here need as their `workspace`. */
enum { VECTOR_WORKSPACE_BYTES = 7 << 18 };

/* Winograd's method works on tiles of this side. One gives `WINOGRAD_SIDE + 1 - size` outputs. */
enum { WINOGRAD_SIDE = 6, WINOGRAD_PLANES = WINOGRAD_SIDE * WINOGRAD_SIDE };

/* A convolution of stride 1 with a square window of 2 to 5, whose channels and filters are whole
 * vectors. An input gradient is such a convolution, by the kernel flipped and transposed. */
typedef struct {
    window_attributes window;
    bool flips;
    int64_t step; /* The side of a tile's outputs. */
    int64_t tiles_across;
    int64_t tiles_down;
    int64_t tiles_at_once;
} winograd_shape;

typedef struct {
    interval tiles;
    interval channels;
    interval filters;
} winograd_block;

/* The floats that transformed data takes, with room to keep its planes in different cache sets. */
static inline int64_t winograd_plane(int64_t rows, int64_t columns, int64_t panel) {
    return (rows * round_up(columns, panel) / 16 | 1) * 16 + 32;
}

/* The most channels, and the most filters, in a block of a kernel that is transformed, and the
 * filters whose products are transformed back together. */
enum { WINOGRAD_KERNEL_BLOCK = 64, WINOGRAD_FILTER_GROUP = 64 };

/* A loop over the terms of a sum, and how far both operands move from one to the next. */
typedef struct {
    int64_t count;
    int64_t source_step;
    int64_t factor_step;
} term_axis;

/* For each of some pixels and of `groups` adjacent floats, the sum of source times factor over
 * three nested loops. All the pixels have the same factors, and the same bias. */
typedef struct {
    const float *source;
    const float *factors;
    const float *bias; /* Or NULL. */
    float *result;
    bool accumulates;
    term_axis terms[3];
    int64_t groups;
    int64_t pixels;
    int64_t source_step;
    int64_t result_step;
} group_sum;

enum { DRAWN_AT_ONCE = 64 };

struct recurrent_job;

typedef struct vector_set {
    const char *name;
    int lanes;   /* The floats in a vector. */
    bool is_avx; /* Whether it runs the loops of bt_routine_assemble(). */
    int panel;   /* The columns of the result that are held in registers at a time. */

    void (*multiply)(const product *whole, product_block block, void *workspace);
    void (*sum_groups)(const group_sum *sum);

    /* Attention, or its gradient, for some queries of one head, counted over the batch. A gradient
     * is given all of them. `room` has the bytes that the first function asks for. */
    int64_t (*attention_bytes)(const operation *op);
    void (*attend)(const cpu_task *task, int64_t head, interval queries, void *room);

    /* Runs a routine on `count` elements of the streams in `areas`, and fills in the rest of those.
     */
    void (*interpret)(const cpu_formula *bound, float **areas, int64_t count);

    /* Draws the random bits of elements from `first`, a multiple of 4. It may fill `bits` up to the
     * next multiple of DRAWN_AT_ONCE. */
    void (*draw_bits)(uint64_t seed, const int32_t counter[2], int64_t first, int64_t count,
                      uint32_t *bits);

    /* Max pooling for one row of windows, counted over all images. The gradient is added to what
     * the result holds. */
    void (*pool_row)(const cpu_task *task, int64_t row);
    void (*unpool_row)(const cpu_task *task, int64_t row);

    /* Transforms a block of the kernel into `planes`. */
    void (*winograd_kernel)(const winograd_shape *shape, winograd_block block, const float *kernel,
                            float *planes, void *workspace);

    /* Computes some filters of at most `tiles_at_once` tiles of the task's result. `scratch` holds
     * the planes of those tiles by the channels, and by a group of filters. */
    void (*winograd_convolve)(const winograd_shape *shape, winograd_block block,
                              const cpu_task *task, const float *planes, float *scratch);

    /* Writes what some tiles give to a block of the kernel's gradient. `scratch` holds the planes
     * of `tiles_at_once` tiles by the block's channels and by its filters, and of the block. */
    void (*winograd_gradient)(const winograd_shape *shape, winograd_block block,
                              const cpu_task *task, float *gradient, float *scratch);

    /* Packs the recurrent kernel for a block of units, and runs a phase for some samples and
     * blocks. backends/cpu/recurrent.h describes those. */
    void (*pack_recurrence)(const struct recurrent_job *job, int64_t block);
    void (*recur)(const struct recurrent_job *job, int64_t phase, interval samples, interval blocks,
                  void *workspace);
} vector_set;

/* The sets that this machine can run, best first, and then NULL. */
enum { MAX_VECTOR_SETS = 3 };
void bt_vector_sets(const vector_set *found[MAX_VECTOR_SETS + 1]);

#endif
