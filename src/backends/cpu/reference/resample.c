/* Reference: linear maps along one axis of images, as a weight for each output and each input; and
 * warps. */
#include <math.h>

#include "backends/cpu/reference/reference.h"

static double modulo(double x, double period) {
    return x - period * floor(x / period);
}

/* Brings a coordinate into an image whose pixels have their centres at 0 to `last`. As in
 * TensorFlow, a point between two copies of a wrapped image takes the copy further out. */
static double fold(berth_fill_mode mode, double at, double last) {
    if (mode == BERTH_FILL_CONSTANT) {
        return at;
    }
    if (mode == BERTH_FILL_REFLECT) {
        at = modulo(at, 2 * last + 2);
        at = at > last + 0.5 ? 2 * last + 1 - at : at;
    } else if (mode == BERTH_FILL_WRAP) {
        at = at < 0 ? modulo(at, last + 1) : last - modulo(last - at, last + 1);
    }
    return fmin(fmax(at, 0), last);
}

/* A line is all the cells along the axis, at one place on the other three. */
typedef struct {
    const resample_attributes *map;
    int64_t outer;
    int64_t inner;
    int64_t step; /* Between its cells in memory. */
    double offset;
} image_line;

static image_line find_line(const cpu_task *task, int64_t element) {
    const berth_shape *shape = &task->op->outputs[0].shape;
    image_line line = {.map = &task->op->attributes.resample};
    line.step = bt_shape_product(shape, line.map->axis + 1, shape->rank);
    line.outer = element / line.step / shape->dims[line.map->axis];
    line.inner = element % line.step;
    if (line.map->kind == RESAMPLE_TRANSLATE) {
        int64_t image = element / bt_shape_product(shape, 1, shape->rank);
        line.offset = ((const float *)task->inputs[1])[image * 2 + line.map->axis - 1];
    }
    return line;
}

static double weight(const image_line *line, int64_t output, int64_t input) {
    const window_axis *cells = &line->map->cells;
    double size = (double)cells->input;
    if (line->map->kind == RESAMPLE_AVERAGE) {
        double begin = (double)(output * cells->stride - cells->before);
        double end = begin + (double)cells->size;
        bool covered = (double)input >= begin && (double)input < end;
        return covered ? 1 / (fmin(end, size) - fmax(begin, 0)) : 0;
    }
    double at = ((double)output + 0.5) * size / (double)cells->output - 0.5 - line->offset;
    at = fold(line->map->fill_mode, at, size - 1);
    if (line->map->interpolation == BERTH_INTERPOLATION_NEAREST) {
        return round(at) == (double)input;
    }
    return fmax(1 - fabs(at - (double)input), 0);
}

void bt_reference_resample(const cpu_task *task) {
    const window_axis *cells = &task->op->attributes.resample.cells;
    const float *x = task->inputs[0];
    float *y = task->outputs[0];
    int64_t count = type_count(&task->op->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        image_line line = find_line(task, i);
        double sum = 0;
        double outside = 1;
        for (int64_t input = 0; input < cells->input; input++) {
            double share = weight(&line, i / line.step % cells->output, input);
            if (share != 0) {
                sum += share * x[(line.outer * cells->input + input) * line.step + line.inner];
                outside -= share;
            }
        }
        bool filled = line.map->fill_mode == BERTH_FILL_CONSTANT && outside != 0;
        y[i] = (float)(filled ? sum + outside * line.map->fill_value : sum);
    }
}

void bt_reference_resample_grad(const cpu_task *task) {
    const window_axis *cells = &task->op->attributes.resample.cells;
    const float *dy = task->inputs[0];
    float *dx = task->outputs[0];
    int64_t count = type_count(&task->op->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        image_line line = find_line(task, i);
        double sum = 0;
        for (int64_t output = 0; output < cells->output; output++) {
            double share = weight(&line, output, i / line.step % cells->input);
            if (share != 0) {
                sum += share * dy[(line.outer * cells->output + output) * line.step + line.inner];
            }
        }
        dx[i] = (float)sum;
    }
}

/* A pixel of an image that is continued for ever on all sides, at whole coordinates. */
static double continued(const cpu_task *task, const float *channel, double row, double column) {
    const warp_attributes *warp = &task->op->attributes.warp;
    const int64_t *dims = task->op->inputs[0].shape.dims;
    double last_row = (double)dims[1] - 1;
    double last_column = (double)dims[2] - 1;
    row = fold(warp->fill_mode, row, last_row);
    column = fold(warp->fill_mode, column, last_column);
    if (row < 0 || row > last_row || column < 0 || column > last_column) {
        return warp->fill_value;
    }
    return channel[((int64_t)row * dims[2] + (int64_t)column) * dims[3]];
}

static double sample(const cpu_task *task, const float *channel, const float at[2]) {
    if (isnan(at[0]) || isnan(at[1])) {
        return NAN;
    }
    double row = fmin(fmax(at[0], -FURTHEST_PIXEL), FURTHEST_PIXEL);
    double column = fmin(fmax(at[1], -FURTHEST_PIXEL), FURTHEST_PIXEL);
    if (task->op->attributes.warp.interpolation == BERTH_INTERPOLATION_NEAREST) {
        return continued(task, channel, round(row), round(column));
    }
    double sum = 0;
    for (int corner = 0; corner < 4; corner++) {
        double y = floor(row) + (corner >= 2);
        double x = floor(column) + corner % 2;
        sum += (1 - fabs(row - y)) * (1 - fabs(column - x)) * continued(task, channel, y, x);
    }
    return sum;
}

void bt_reference_warp(const cpu_task *task) {
    const berth_shape *images = &task->op->inputs[0].shape;
    int64_t channels = images->dims[3];
    int64_t points = bt_shape_product(&task->op->outputs[0].shape, 1, 3);
    int64_t listed = type_count(&task->op->inputs[1]) / 2;
    int64_t count = type_count(&task->op->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        const float *image =
            (const float *)task->inputs[0] + i / channels / points * bt_shape_product(images, 1, 4);
        const float *at = (const float *)task->inputs[1] + i / channels % listed * 2;
        ((float *)task->outputs[0])[i] = (float)sample(task, image + i % channels, at);
    }
}
