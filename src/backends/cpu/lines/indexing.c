/* Takes elements from lines, and scatters updates into them. Elements move as words. */
#include <string.h>

#include "backends/cpu/kernels.h"

enum { WORD = sizeof(uint32_t) };

/* The indices of one outer slice. An axis of size 1 is broadcast. */
typedef struct {
    const int32_t *values;
    int64_t place_stride;
    int64_t column_stride;
    int64_t cells;
} index_slice;

static index_slice find_indices(const cpu_task *task, int64_t outer, int64_t cells) {
    line_sizes own = type_lines(&task->op->inputs[1]);
    int64_t first = own.outer > 1 ? outer * own.length * own.inner : 0;
    return (index_slice){(const int32_t *)task->inputs[1] + first, own.inner, own.inner > 1, cells};
}

/* The cell that an index names, or -1. */
static inline int64_t cell_at(index_slice indices, int64_t place, int64_t column) {
    int64_t index = indices.values[place * indices.place_stride + column * indices.column_stride];
    int64_t cell = index < 0 ? index + indices.cells : index;
    return (uint64_t)cell < (uint64_t)indices.cells ? cell : -1;
}

/* Takes `width` elements at a time, which must share an index. */
static inline void take_places(const char *x, index_slice indices, interval places, int64_t inner,
                               int64_t width, char *y) {
    for (int64_t place = places.begin; place < places.end; place++) {
        for (int64_t column = 0; column < inner; column += width) {
            int64_t cell = cell_at(indices, place, column);
            char *to = y + (place * inner + column) * WORD;
            if (cell >= 0) {
                memcpy(to, x + (cell * inner + column) * WORD, (size_t)width * WORD);
            } else {
                memset(to, 0, (size_t)width * WORD);
            }
        }
    }
}

static void take_rows(const cpu_task *task, int64_t begin, int64_t end) {
    line_sizes taken = type_lines(&task->op->outputs[0]);
    int64_t cells = type_lines(&task->op->inputs[0]).length;
    for (int64_t outer = begin / taken.length; outer * taken.length < end; outer++) {
        int64_t first = outer * taken.length;
        interval places = {max_of(begin - first, 0), min_of(end - first, taken.length)};
        index_slice indices = find_indices(task, outer, cells);
        const char *x = (const char *)task->inputs[0] + outer * cells * taken.inner * WORD;
        char *y = (char *)task->outputs[0] + first * taken.inner * WORD;
        if (indices.place_stride == taken.inner) {
            take_places(x, indices, places, taken.inner, 1, y);
        } else {
            take_places(x, indices, places, taken.inner, taken.inner, y);
        }
    }
}

void bt_cpu_take(const cpu_task *task) {
    line_sizes taken = type_lines(&task->op->outputs[0]);
    bt_parallel_for(task, taken.outer * taken.length, 2 * taken.inner, take_rows);
}

/* A thread scatters into a band of neighbouring lines, as wide as a cache line, in the order of the
 * indices. One index may stand very often, so it works on a copy in double, which holds any int32.
 */
enum { BAND_LINES = 16 };

typedef struct {
    int64_t outer;
    int64_t first_column;
    int64_t columns;
} band;

static inline double load(const void *values, bool holds_floats, int64_t i) {
    return holds_floats ? (double)((const float *)values)[i] : ((const int32_t *)values)[i];
}

static inline void scatter_band(const cpu_task *task, band at, bool holds_floats,
                                double *restrict cells) {
    const line_sizes result = type_lines(&task->op->outputs[0]);
    const void *base = task->inputs[SCATTER_BASE];
    int64_t origin = at.outer * result.length * result.inner + at.first_column;
    for (int64_t cell = 0; cell < result.length; cell++) {
        for (int64_t c = 0; c < at.columns; c++) {
            int64_t i = origin + cell * result.inner + c;
            cells[cell * at.columns + c] = base != NULL ? load(base, holds_floats, i) : 0;
        }
    }
    index_slice indices = find_indices(task, at.outer, result.length);
    int64_t listed = type_lines(&task->op->inputs[SCATTER_UPDATES]).length;
    bool replaces = task->op->attributes.scatter.replaces;
    for (int64_t place = 0; place < listed; place++) {
        int64_t row = (at.outer * listed + place) * result.inner + at.first_column;
        for (int64_t c = 0; c < at.columns; c++) {
            int64_t cell = cell_at(indices, place, at.first_column + c);
            if (cell >= 0) {
                double *total = &cells[cell * at.columns + c];
                double update = load(task->inputs[SCATTER_UPDATES], holds_floats, row + c);
                double sum = holds_floats ? *total + update : (int32_t)(int64_t)(*total + update);
                *total = replaces ? update : sum;
            }
        }
    }
    for (int64_t cell = 0; cell < result.length; cell++) {
        for (int64_t c = 0; c < at.columns; c++) {
            int64_t i = origin + cell * result.inner + c;
            if (holds_floats) {
                ((float *)task->outputs[0])[i] = (float)cells[cell * at.columns + c];
            } else {
                ((int32_t *)task->outputs[0])[i] = (int32_t)cells[cell * at.columns + c];
            }
        }
    }
}

static int64_t band_count(const cpu_task *task) {
    line_sizes result = type_lines(&task->op->outputs[0]);
    return result.outer * divide_up(result.inner, BAND_LINES);
}

/* Whole cache lines, so that threads share none. */
static int64_t band_cells(const cpu_task *task) {
    line_sizes result = type_lines(&task->op->outputs[0]);
    return round_up(result.length * min_of(result.inner, BAND_LINES), BAND_LINES);
}

int64_t bt_cpu_scatter_scratch(const cpu_task *task) {
    return scratch_places(task, band_count(task)) * band_cells(task) * (int64_t)sizeof(double);
}

VECTORIZED_RANGE(scatter_parts) {
    int64_t inner = type_lines(&task->op->outputs[0]).inner;
    int64_t across = divide_up(inner, BAND_LINES);
    int64_t count = band_count(task);
    for (int64_t part = begin; part < end; part++) {
        interval bands = part_of(count, 1, scratch_places(task, count), part);
        double *cells = (double *)task->scratch + part * band_cells(task);
        for (int64_t number = bands.begin; number < bands.end; number++) {
            int64_t column = number % across * BAND_LINES;
            band at = {number / across, column, min_of(BAND_LINES, inner - column)};
            scatter_band(task, at, task->op->outputs[0].dtype == BERTH_FLOAT32, cells);
        }
    }
}

void bt_cpu_scatter(const cpu_task *task) {
    const operation *op = task->op;
    int64_t parts = scratch_places(task, band_count(task));
    int64_t elements = type_count(&op->inputs[SCATTER_UPDATES]) + type_count(&op->outputs[0]);
    bt_parallel_for(task, parts, 2 * elements / parts, scatter_parts);
}
