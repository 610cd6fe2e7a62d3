/* Sums down the columns of a matrix: reductions, moments and batch normalization's gradients.
 *
 * The rows are cut into pieces that threads sum in float. The pieces are then added in double and
 * in order, which keeps long sums accurate and makes the result independent of the threads.
 */
#include <math.h>

#include "backends/cpu/kernels.h"
#include "base/numbers.h"

/* The rounding error of a float sum of this many terms is about 1e-6 of its size. */
enum { PIECE_ROWS = 256 };

/* A single column is summed in this many interleaved parts, so that it can be vectorized. */
enum { LANES = 16 };

typedef enum {
    TERM_VALUE,     /* x */
    TERM_DEVIATION, /* (x - mean)^2 */
    TERM_PRODUCT    /* (x - mean) dy */
} term_kind;

typedef struct {
    int64_t outer;
    int64_t rows;
    int64_t columns;
    int64_t pieces; /* In each of the `outer` matrices. */
} column_shape;

typedef struct {
    column_shape shape;
    term_kind term;
    const float *x;
    const float *mean;
    const float *dy;
    float scale;
    float *result;
} column_sum;

static column_shape shape_of(const operation *op) {
    column_shape shape = {.outer = op->attributes.reduce.outer,
                          .rows = op->attributes.reduce.length,
                          .columns = op->attributes.reduce.inner};
    if (op->kind != OP_REDUCE) {
        shape = (column_shape){1, type_rows(&op->inputs[0]), type_columns(&op->inputs[0]), 0};
    }
    shape.pieces = divide_up(shape.rows, PIECE_ROWS);
    return shape;
}

int64_t bt_cpu_column_scratch(const cpu_task *task) {
    column_shape shape = shape_of(task->op);
    return shape.outer * shape.pieces * shape.columns * (int64_t)sizeof(float);
}

static inline float sum_vector(const float *x, int64_t count) {
    float lanes[LANES] = {0};
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        for (int lane = 0; lane < LANES; lane++) {
            lanes[lane] += x[i + lane];
        }
    }
    float total = 0;
    for (; i < count; i++) {
        total += x[i];
    }
    for (int lane = 0; lane < LANES; lane++) {
        total += lanes[lane];
    }
    return total;
}

static inline void add_row(const column_sum *sum, int64_t first, float *restrict totals) {
    const float *x = sum->x + first;
    const float *mean = sum->mean;
    int64_t columns = sum->shape.columns;
    if (sum->term == TERM_VALUE) {
        for (int64_t c = 0; c < columns; c++) {
            totals[c] += x[c];
        }
    } else if (sum->term == TERM_DEVIATION) {
        for (int64_t c = 0; c < columns; c++) {
            totals[c] += (x[c] - mean[c]) * (x[c] - mean[c]);
        }
    } else {
        const float *dy = sum->dy + first;
        for (int64_t c = 0; c < columns; c++) {
            totals[c] += (x[c] - mean[c]) * dy[c];
        }
    }
}

VECTORIZED static void sum_pieces(const cpu_task *task, int64_t begin, int64_t end) {
    const column_sum *sum = task->state;
    const column_shape shape = sum->shape;
    for (int64_t piece = begin; piece < end; piece++) {
        int64_t first_row = piece % shape.pieces * PIECE_ROWS;
        int64_t rows = min_of(PIECE_ROWS, shape.rows - first_row);
        int64_t first = (piece / shape.pieces * shape.rows + first_row) * shape.columns;
        float *totals = (float *)task->scratch + piece * shape.columns;
        if (shape.columns == 1 && sum->term == TERM_VALUE) {
            totals[0] = sum_vector(sum->x + first, rows);
            continue;
        }
        for (int64_t c = 0; c < shape.columns; c++) {
            totals[c] = 0;
        }
        for (int64_t row = 0; row < rows; row++) {
            add_row(sum, first + row * shape.columns, totals);
        }
    }
}

VECTORIZED static void join_pieces(const cpu_task *task, int64_t begin, int64_t end) {
    const column_sum *sum = task->state;
    const column_shape shape = sum->shape;
    const float *partial = task->scratch;
    if (shape.pieces == 1) {
        for (int64_t i = begin; i < end; i++) {
            sum->result[i] = partial[i] * sum->scale;
        }
        return;
    }
    for (int64_t i = begin; i < end; i++) {
        int64_t first = i / shape.columns * shape.pieces * shape.columns + i % shape.columns;
        double total = 0;
        for (int64_t piece = 0; piece < shape.pieces; piece++) {
            total += partial[first + piece * shape.columns];
        }
        sum->result[i] = (float)(total * sum->scale);
    }
}

static void sum_columns(const cpu_task *task, column_sum sum) {
    const column_shape shape = shape_of(task->op);
    sum.shape = shape;
    cpu_task pass = *task;
    pass.state = &sum;
    bt_parallel_for(&pass, shape.outer * shape.pieces,
                    min_of(shape.rows, PIECE_ROWS) * shape.columns, sum_pieces);
    bt_parallel_for(&pass, shape.outer * shape.columns, shape.pieces, join_pieces);
}

void bt_cpu_reduce(const cpu_task *task) {
    sum_columns(task, (column_sum){.x = task->inputs[0],
                                   .scale = task->op->attributes.reduce.scale,
                                   .result = task->outputs[0]});
}

/* Two passes, because E[x^2] - E[x]^2 cancels when the mean is large against the spread. */
void bt_cpu_moments(const cpu_task *task) {
    column_sum sum = {.x = task->inputs[0],
                      .scale = (float)(1 / (double)type_rows(&task->op->inputs[0])),
                      .result = task->outputs[0]};
    sum_columns(task, sum);
    sum.term = TERM_DEVIATION;
    sum.mean = task->outputs[0];
    sum.result = task->outputs[1];
    sum_columns(task, sum);
}

void bt_cpu_batch_norm_sums(const cpu_task *task) {
    float *dgamma = task->outputs[0];
    const float *dy = task->inputs[NORM_GRAD_DY];
    sum_columns(task, (column_sum){.x = dy, .scale = 1, .result = task->outputs[1]});
    sum_columns(task, (column_sum){.term = TERM_PRODUCT,
                                   .x = task->inputs[NORM_X],
                                   .mean = task->inputs[NORM_MEAN],
                                   .dy = dy,
                                   .scale = 1,
                                   .result = dgamma});
    const float *variance = task->inputs[NORM_VARIANCE];
    float epsilon = task->op->attributes.batch_norm.epsilon;
    int64_t columns = type_columns(&task->op->inputs[NORM_X]);
    for (int64_t c = 0; c < columns; c++) {
        dgamma[c] /= sqrtf(variance[c] + epsilon);
    }
}
