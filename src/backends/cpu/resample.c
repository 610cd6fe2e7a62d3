/* Linear maps along one axis of images, and warps, vectorized across what follows the axes. */
#include <math.h>
#include <string.h>

#include "backends/cpu/kernels.h"
#include "base/numbers.h"

/* The cells that one output reads: `count` of them, `step` apart. One that is outside the image
 * stands for the fill value. */
typedef struct {
    int64_t first;
    int64_t step;
    int64_t count;
    float first_weight;
    float other_weight;
} taps;

/* The tensors are outer x cells x inner. A slice is one place along `outer`. */
typedef struct {
    resample_attributes map;
    int64_t inner;
    int64_t slices_in_image;
    const float *offsets;
} resampler;

static resampler resampler_of(const cpu_task *task) {
    const berth_shape *shape = &task->op->inputs[0].shape;
    int axis = task->op->attributes.resample.axis;
    return (resampler){task->op->attributes.resample,
                       bt_shape_product(shape, axis + 1, shape->rank),
                       bt_shape_product(shape, 1, axis), task->inputs[1]};
}

static inline int64_t wrap(int64_t cell, int64_t period) {
    return (cell % period + period) % period;
}

static inline int64_t fold(berth_fill_mode mode, int64_t cell, int64_t size) {
    if (mode == BERTH_FILL_CONSTANT || (cell >= 0 && cell < size)) {
        return cell;
    }
    if (mode == BERTH_FILL_REFLECT) {
        return min_of(wrap(cell, 2 * size), wrap(-cell - 1, 2 * size));
    }
    return mode == BERTH_FILL_WRAP ? wrap(cell, size) : clamp_to(cell, 0, size - 1);
}

/* For the point that lies `fraction` of the way from `cell` to the next. */
static inline taps interpolate(const resample_attributes *map, int64_t cell, float fraction) {
    int64_t left = fold(map->fill_mode, cell, map->cells.input);
    int64_t right = fold(map->fill_mode, cell + 1, map->cells.input);
    if (fraction == 0) {
        return (taps){left, .count = 1, .first_weight = 1};
    }
    if (map->fill_mode == BERTH_FILL_WRAP && right < left) {
        return (taps){cell < 0 ? left : right, .count = 1, .first_weight = 1};
    }
    if (map->interpolation == BERTH_INTERPOLATION_NEAREST) {
        /* A tie is rounded away from zero, after folding. */
        bool onward = fraction > 0.5F || (fraction == 0.5F && right > left && left >= 0);
        return (taps){onward ? right : left, .count = 1, .first_weight = 1};
    }
    return (taps){left, right - left, 2, 1 - fraction, fraction};
}

static inline taps find_taps(const resampler *self, int64_t slice, int64_t output) {
    const window_axis *cells = &self->map.cells;
    if (self->map.kind == RESAMPLE_AVERAGE) {
        int64_t start = output * cells->stride - cells->before;
        int64_t count = min_of(start + cells->size, cells->input) - max_of(start, 0);
        return (taps){max_of(start, 0), 1, count, 1 / (float)count, 1 / (float)count};
    }
    /* The point is a whole cell and a shift, so that a large image loses no precision. */
    int64_t cell = output;
    float shift = 0;
    if (self->map.kind == RESAMPLE_ENLARGE) {
        int64_t factor = cells->output / cells->input;
        cell = output / factor;
        shift = ((float)(output % factor) + 0.5F) / (float)factor - 0.5F;
    } else {
        shift = -self->offsets[slice / self->slices_in_image * 2 + self->map.axis - 1];
    }
    float whole = floorf(shift);
    return interpolate(&self->map, cell + saturate_to_int32(whole), shift - whole);
}

static inline void add_scaled(float *restrict y, const float *restrict x, float weight,
                              int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        y[i] += weight * x[i];
    }
}

VECTORIZED_RANGE(resample_rows) {
    const resampler self = resampler_of(task);
    const window_axis *cells = &self.map.cells;
    for (int64_t row = begin; row < end; row++) {
        int64_t slice = row / cells->output;
        const float *x = (const float *)task->inputs[0] + slice * cells->input * self.inner;
        float *y = (float *)task->outputs[0] + row * self.inner;
        memset(y, 0, (size_t)self.inner * sizeof(float));
        taps read = find_taps(&self, slice, row % cells->output);
        for (int64_t tap = 0; tap < read.count; tap++) {
            int64_t cell = read.first + tap * read.step;
            float weight = tap == 0 ? read.first_weight : read.other_weight;
            if (cell >= 0 && cell < cells->input) {
                add_scaled(y, x + cell * self.inner, weight, self.inner);
                continue;
            }
            for (int64_t i = 0; i < self.inner; i++) {
                y[i] += weight * self.map.fill_value;
            }
        }
    }
}

void bt_cpu_resample(const cpu_task *task) {
    int64_t rows = type_count(&task->op->outputs[0]) / resampler_of(task).inner;
    int64_t elements = type_count(&task->op->inputs[0]) + type_count(&task->op->outputs[0]);
    bt_parallel_for(task, rows, elements / rows + SLOW_ELEMENT_COST, resample_rows);
}

VECTORIZED_RANGE(transpose_slices) {
    const resampler self = resampler_of(task);
    const window_axis *cells = &self.map.cells;
    const float *dy = (const float *)task->inputs[0] + begin * cells->output * self.inner;
    for (int64_t slice = begin; slice < end; slice++) {
        float *dx = (float *)task->outputs[0] + slice * cells->input * self.inner;
        memset(dx, 0, (size_t)(cells->input * self.inner) * sizeof(float));
        for (int64_t output = 0; output < cells->output; output++, dy += self.inner) {
            taps read = find_taps(&self, slice, output);
            for (int64_t tap = 0; tap < read.count; tap++) {
                int64_t cell = read.first + tap * read.step;
                float weight = tap == 0 ? read.first_weight : read.other_weight;
                if (cell >= 0 && cell < cells->input) {
                    add_scaled(dx + cell * self.inner, dy, weight, self.inner);
                }
            }
        }
    }
}

/* Several outputs may read one cell, so each thread takes whole slices. */
void bt_cpu_resample_grad(const cpu_task *task) {
    const operation *op = task->op;
    int64_t slices = bt_shape_product(&op->inputs[0].shape, 0, op->attributes.resample.axis);
    int64_t elements = type_count(&op->inputs[0]) + type_count(&op->outputs[0]);
    bt_parallel_for(task, slices, elements / slices, transpose_slices);
}

/* The two cells around a coordinate, and its way from the first to the second. */
typedef struct {
    int64_t cells[2];
    float fraction;
} neighbours;

static inline neighbours find_neighbours(const warp_attributes *warp, float at, int64_t size) {
    if (!(fabsf(at) <= (float)FURTHEST_PIXEL)) {
        at = copysignf((float)FURTHEST_PIXEL, at);
    }
    int64_t cell = (int64_t)at;
    float rest = at - (float)cell;
    if (warp->interpolation == BERTH_INTERPOLATION_NEAREST) {
        return (neighbours){{fold(warp->fill_mode, cell + (rest >= 0.5F) - (rest <= -0.5F), size)}};
    }
    cell -= rest < 0;
    return (neighbours){{fold(warp->fill_mode, cell, size), fold(warp->fill_mode, cell + 1, size)},
                        at - (float)cell};
}

/* The channels of a pixel: the image's, or those of the fill value in scratch memory. */
static inline const float *pixel_at(const cpu_task *task, const float *image, int64_t row,
                                    int64_t column) {
    const int64_t *dims = task->op->inputs[0].shape.dims;
    bool inside = row >= 0 && row < dims[1] && column >= 0 && column < dims[2];
    return inside ? image + (row * dims[2] + column) * dims[3] : task->scratch;
}

static inline void warp_point(const cpu_task *task, const float *image, const float at[2],
                              float *restrict y) {
    const warp_attributes *warp = &task->op->attributes.warp;
    const int64_t *dims = task->op->inputs[0].shape.dims;
    neighbours down = find_neighbours(warp, at[0], dims[1]);
    neighbours across = find_neighbours(warp, at[1], dims[2]);
    const float *top_left = pixel_at(task, image, down.cells[0], across.cells[0]);
    bool is_lost = isnan(at[0]) || isnan(at[1]);
    if (warp->interpolation == BERTH_INTERPOLATION_NEAREST || is_lost) {
        for (int64_t c = 0; c < dims[3]; c++) {
            y[c] = is_lost ? NAN : top_left[c];
        }
        return;
    }
    const float *top_right = pixel_at(task, image, down.cells[0], across.cells[1]);
    const float *bottom_left = pixel_at(task, image, down.cells[1], across.cells[0]);
    const float *bottom_right = pixel_at(task, image, down.cells[1], across.cells[1]);
    for (int64_t c = 0; c < dims[3]; c++) {
        float top = (1 - across.fraction) * top_left[c] + across.fraction * top_right[c];
        float bottom = (1 - across.fraction) * bottom_left[c] + across.fraction * bottom_right[c];
        y[c] = (1 - down.fraction) * top + down.fraction * bottom;
    }
}

VECTORIZED_RANGE(warp_rows) {
    const int64_t *dims = task->op->outputs[0].shape.dims;
    int64_t image_floats = bt_shape_product(&task->op->inputs[0].shape, 1, 4);
    int64_t listed_rows = bt_shape_product(&task->op->inputs[1].shape, 0, 2);
    for (int64_t row = begin; row < end; row++) {
        const float *image = (const float *)task->inputs[0] + row / dims[1] * image_floats;
        const float *at = (const float *)task->inputs[1] + row % listed_rows * dims[2] * 2;
        float *y = (float *)task->outputs[0] + row * dims[2] * dims[3];
        for (int64_t column = 0; column < dims[2]; column++) {
            warp_point(task, image, at + 2 * column, y + column * dims[3]);
        }
    }
}

int64_t bt_cpu_warp_scratch(const cpu_task *task) {
    return type_columns(&task->op->inputs[0]) * (int64_t)sizeof(float);
}

void bt_cpu_warp(const cpu_task *task) {
    const int64_t *dims = task->op->outputs[0].shape.dims;
    for (int64_t c = 0; c < dims[3]; c++) {
        ((float *)task->scratch)[c] = task->op->attributes.warp.fill_value;
    }
    bt_parallel_for(task, dims[0] * dims[1],
                    dims[2] * (2 * (int64_t)SLOW_ELEMENT_COST + 4 * dims[3]), warp_rows);
}
