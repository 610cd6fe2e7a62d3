/* Max pooling and its gradient, a vector of channels at a time. */
#include <math.h>

#include "backends/cpu/vector/vector.h"

typedef int32_t mask __attribute__((vector_size(sizeof(vector))));

/* The cells of the images that one window covers. */
typedef struct {
    int64_t first;
    int64_t rows;
    int64_t columns;
    int64_t row_step;
    int64_t column_step;
} patch;

INLINE interval covered(const window_axis *axis, int64_t output) {
    int64_t start = output * axis->stride - axis->before;
    return (interval){max_of(start, 0), min_of(start + axis->size, axis->input)};
}

/* The last channels may not fill a vector. */
INLINE vector load_some(const float *from, int64_t count) {
    vector value = {0};
    memcpy(&value, from, (size_t)count * sizeof(float));
    return value;
}

INLINE void store_some(float *to, vector value, int64_t count) {
    memcpy(to, &value, (size_t)count * sizeof(float));
}

/* Gives the largest values, and sets where they are. The first of equals wins, and a NaN wins so
 * that it is not lost. */
INLINE vector find_largest(const float *x, patch cells, int64_t count, mask *winners) {
    vector best = (vector){0} - INFINITY;
    mask tap = {0};
    *winners = tap;
    for (int64_t row = 0; row < cells.rows; row++) {
        for (int64_t column = 0; column < cells.columns; column++, tap += 1) {
            vector value = load_some(x + row * cells.row_step + column * cells.column_step, count);
            mask wins = (value > best) | (value != value); /* NOLINT(misc-redundant-expression) */
            best = (vector)(((mask)value & wins) | ((mask)best & ~wins));
            *winners = (tap & wins) | (*winners & ~wins);
        }
    }
    return best;
}

INLINE void pool_channels(const float *x, const float *dy, float *result, patch cells,
                          bool is_gradient, int64_t count) {
    mask winners;
    vector best = find_largest(x, cells, count, &winners);
    if (!is_gradient) {
        store_some(result, best, count);
        return;
    }
    mask gradient = (mask)load_some(dy, count);
    mask tap = {0};
    for (int64_t row = 0; row < cells.rows; row++) {
        for (int64_t column = 0; column < cells.columns; column++, tap += 1) {
            float *cell = result + row * cells.row_step + column * cells.column_step;
            store_some(cell, load_some(cell, count) + (vector)(gradient & (winners == tap)), count);
        }
    }
}

INLINE void pool_window(const cpu_task *task, patch cells, int64_t output, bool is_gradient) {
    const float *x = (const float *)task->inputs[0] + cells.first;
    float *result = (float *)task->outputs[0] + (is_gradient ? cells.first : output);
    const float *dy = is_gradient ? (const float *)task->inputs[1] + output : x;
    int64_t c = 0;
    for (; c + LANES <= cells.column_step; c += LANES) {
        pool_channels(x + c, dy + c, result + c, cells, is_gradient, LANES);
    }
    if (c < cells.column_step) {
        pool_channels(x + c, dy + c, result + c, cells, is_gradient, cells.column_step - c);
    }
}

INLINE void pool_windows(const cpu_task *task, int64_t row, bool is_gradient) {
    const window_attributes w = task->op->attributes.window;
    interval ys = covered(&w.y, row % w.y.output);
    int64_t row_step = w.x.input * w.channels;
    int64_t top = (row / w.y.output * w.y.input + ys.begin) * row_step;
    for (int64_t column = 0; column < w.x.output; column++) {
        interval xs = covered(&w.x, column);
        patch cells = {top + xs.begin * w.channels, length_of(ys), length_of(xs), row_step,
                       w.channels};
        int64_t output = (row * w.x.output + column) * w.channels;
        /* The usual window, for which the loops over cells vanish. */
        if (cells.rows == 2 && cells.columns == 2) {
            pool_window(task, (patch){cells.first, 2, 2, row_step, w.channels}, output,
                        is_gradient);
        } else {
            pool_window(task, cells, output, is_gradient);
        }
    }
}

void IN_SET(bt_pool_row)(const cpu_task *task, int64_t row) {
    pool_windows(task, row, false);
}

void IN_SET(bt_unpool_row)(const cpu_task *task, int64_t row) {
    pool_windows(task, row, true);
}
