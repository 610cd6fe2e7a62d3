/* Reduces the columns of a matrix: sums, maxima, moments and batch normalization's gradients.
 *
 * The rows are cut into pieces that threads sum in float. The pieces are then added in double and
 * in order, which keeps long sums accurate and makes the result independent of the threads.
 */
#include <math.h>
#include <string.h>

#include "backends/cpu/kernels.h"
#include "base/numbers.h"

/* The rounding error of a float sum of this many terms is about 1e-6 of its size. */
enum { PIECE_ROWS = 256 };

/* A single column is summed in this many interleaved parts, so that it can be vectorized. */
enum { LANES = 16 };

/* A wider matrix is cut into strips, so that its totals and a formula's results stay in cache. */
enum { STRIP_COLUMNS = 2048 };

typedef enum {
    TERM_VALUE,     /* x */
    TERM_LARGEST,   /* x, of which the largest is taken instead */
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
    if (op->kind != OP_REDUCE && op->kind != OP_REDUCE_MAX) {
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

/* A NaN wins, so that it is not lost. */
static inline float larger(float best, float value) {
    return ((value > best) | (value != value)) ? value : best;
}

static inline float largest_in_vector(const float *x, int64_t count) {
    float best = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        best = larger(best, x[i]);
    }
    return best;
}

/* Gives a thread the elements of x in their order, from memory or from the task's formula. */
typedef struct {
    const cpu_task *task;
    const float *x;
    interval made; /* Those that the buffer holds. */
    int64_t limit; /* It may work ahead up to here. */
    float buffer[2 * STRIP_COLUMNS];
} source;

static inline const float *read_source(source *self, int64_t first, int64_t count) {
    if (self->task->formula == NULL) {
        return self->x + first;
    }
    if (first + count > self->made.end) {
        int64_t kept = max_of(self->made.end - first, 0);
        memmove(self->buffer, self->buffer + length_of(self->made) - kept,
                (size_t)kept * sizeof(float));
        self->made = (interval){
            first, max_of(first + count, min_of(first + kept + STRIP_COLUMNS, self->limit))};
        bt_run_formula(self->task, self->buffer + kept, first + kept, length_of(self->made) - kept);
    }
    return self->buffer + (first - self->made.begin);
}

static inline void add_row(const column_sum *sum, const float *x, int64_t first, interval strip,
                           float *restrict totals) {
    int64_t columns = length_of(strip);
    if (sum->term == TERM_VALUE) {
        for (int64_t c = 0; c < columns; c++) {
            totals[c] += x[c];
        }
    } else if (sum->term == TERM_LARGEST) {
        for (int64_t c = 0; c < columns; c++) {
            totals[c] = larger(totals[c], x[c]);
        }
    } else if (sum->term == TERM_DEVIATION) {
        const float *mean = sum->mean + strip.begin;
        for (int64_t c = 0; c < columns; c++) {
            totals[c] += (x[c] - mean[c]) * (x[c] - mean[c]);
        }
    } else {
        const float *mean = sum->mean + strip.begin;
        const float *dy = sum->dy + first;
        for (int64_t c = 0; c < columns; c++) {
            totals[c] += (x[c] - mean[c]) * dy[c];
        }
    }
}

static int64_t piece_start(const column_shape *shape, int64_t piece) {
    int64_t row = piece / shape->pieces * shape->rows + piece % shape->pieces * PIECE_ROWS;
    return row * shape->columns;
}

static inline void sum_piece(const column_sum *sum, source *from, int64_t piece, interval strip,
                             float *totals) {
    const column_shape shape = sum->shape;
    int64_t rows = min_of(PIECE_ROWS, shape.rows - piece % shape.pieces * PIECE_ROWS);
    int64_t first = piece_start(&shape, piece) + strip.begin;
    if (shape.columns == 1 && sum->term <= TERM_LARGEST) {
        const float *x = read_source(from, first, rows);
        totals[0] = sum->term == TERM_VALUE ? sum_vector(x, rows) : largest_in_vector(x, rows);
        return;
    }
    for (int64_t c = 0; c < length_of(strip); c++) {
        totals[c] = sum->term == TERM_LARGEST ? -INFINITY : 0;
    }
    for (int64_t row = 0; row < rows; row++, first += shape.columns) {
        add_row(sum, read_source(from, first, length_of(strip)), first, strip, totals);
    }
}

/* An item is a strip of a piece. Only without strips are a thread's elements all in a row. */
VECTORIZED_RANGE(sum_pieces) {
    const column_sum *sum = task->state;
    const column_shape *shape = &sum->shape;
    int64_t strips = divide_up(shape->columns, STRIP_COLUMNS);
    source from;
    from.task = task;
    from.x = sum->x;
    from.limit = strips == 1 ? piece_start(shape, end) : 0;
    from.made = (interval){0};
    for (int64_t item = begin; item < end; item++) {
        int64_t piece = strips == 1 ? item : item / strips;
        interval strip = {0, shape->columns};
        if (strips > 1) {
            strip = part_of(shape->columns, LANES, strips, item % strips);
            from.made = (interval){0};
        }
        sum_piece(sum, &from, piece, strip,
                  (float *)task->scratch + piece * shape->columns + strip.begin);
    }
}

VECTORIZED_RANGE(join_pieces) {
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
        double total = partial[first];
        for (int64_t piece = 1; piece < shape.pieces; piece++) {
            float next = partial[first + piece * shape.columns];
            total = sum->term == TERM_LARGEST ? larger((float)total, next) : total + next;
        }
        sum->result[i] = (float)(total * sum->scale);
    }
}

static void sum_columns(const cpu_task *task, column_sum sum) {
    const column_shape shape = shape_of(task->op);
    sum.shape = shape;
    cpu_task pass = *task;
    pass.state = &sum;
    int64_t strips = divide_up(shape.columns, STRIP_COLUMNS);
    int64_t elements = min_of(shape.rows, PIECE_ROWS) * shape.columns / strips;
    bt_parallel_for(&pass, shape.outer * shape.pieces * strips, elements * (1 + formula_cost(task)),
                    sum_pieces);
    bt_parallel_for(&pass, shape.outer * shape.columns, shape.pieces, join_pieces);
}

void bt_cpu_reduce(const cpu_task *task) {
    bool sums = task->op->kind == OP_REDUCE;
    sum_columns(task, (column_sum){.term = sums ? TERM_VALUE : TERM_LARGEST,
                                   .x = task->inputs[0],
                                   .scale = sums ? task->op->attributes.reduce.scale : 1,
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
