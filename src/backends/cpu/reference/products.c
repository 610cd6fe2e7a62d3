/* Reference: matrix products, and the ops that slide a window over images. */
#include <math.h>

#include "backends/cpu/reference/reference.h"

static void multiply(const cpu_task *task, const float *a, const float *b, float *y) {
    const float *bias = task->inputs[PRODUCT_BIAS];
    matmul_sizes size = bt_matmul_sizes(task->op);
    bool transpose_a = task->op->attributes.matmul.transpose_a;
    bool transpose_b = task->op->attributes.matmul.transpose_b;
    for (int64_t m = 0; m < size.m; m++) {
        for (int64_t n = 0; n < size.n; n++) {
            double sum = bias != NULL ? bias[n] : 0;
            for (int64_t k = 0; k < size.k; k++) {
                sum += (double)a[transpose_a ? k * size.m + m : m * size.k + k] *
                       b[transpose_b ? n * size.k + k : k * size.n + n];
            }
            y[m * size.n + n] = (float)sum;
        }
    }
}

void bt_reference_matmul(const cpu_task *task) {
    multiply(task, task->inputs[0], task->inputs[1], task->outputs[0]);
}

/* The matrix of a factor that goes into one of the result's. */
static const float *matrix_for(const cpu_task *task, int input, int64_t matrix) {
    const berth_shape *own = &task->op->inputs[input].shape;
    const berth_shape *result = &task->op->outputs[0].shape;
    const float *found = task->inputs[input];
    for (int64_t axis = own->rank - 3; axis >= 0; matrix /= result->dims[axis--]) {
        found += matrix % own->dims[axis] * bt_shape_product(own, axis + 1, own->rank);
    }
    return found;
}

void bt_reference_batched_matmul(const cpu_task *task) {
    matmul_sizes size = bt_matmul_sizes(task->op);
    for (int64_t i = 0; i < type_count(&task->op->outputs[0]) / (size.m * size.n); i++) {
        multiply(task, matrix_for(task, 0, i), matrix_for(task, 1, i),
                 (float *)task->outputs[0] + i * size.m * size.n);
    }
}

/* Pixels are numbered through all the images, and taps through the window, row by row. */
static int64_t input_pixels(const window_attributes *w) {
    return w->images * w->y.input * w->x.input;
}

static int64_t output_pixels(const window_attributes *w) {
    return w->images * w->y.output * w->x.output;
}

static int64_t taps(const window_attributes *w) {
    return w->y.size * w->x.size;
}

/* The input pixel that a tap of an output pixel reads, or -1 if that is padding. */
static int64_t pixel_read(const window_attributes *w, int64_t output, int64_t tap) {
    int64_t image = output / w->x.output / w->y.output;
    int64_t y = output / w->x.output % w->y.output * w->y.stride + tap / w->x.size * w->y.dilation -
                w->y.before;
    int64_t x = output % w->x.output * w->x.stride + tap % w->x.size * w->x.dilation - w->x.before;
    bool inside = y >= 0 && y < w->y.input && x >= 0 && x < w->x.input;
    return inside ? (image * w->y.input + y) * w->x.input + x : -1;
}

/* The output pixel whose tap reads an input pixel, or -1 if there is none. */
static int64_t pixel_reading(const window_attributes *w, int64_t input, int64_t tap) {
    int64_t image = input / w->x.input / w->y.input;
    int64_t y = input / w->x.input % w->y.input + w->y.before - tap / w->x.size * w->y.dilation;
    int64_t x = input % w->x.input + w->x.before - tap % w->x.size * w->x.dilation;
    if (y < 0 || y % w->y.stride != 0 || y / w->y.stride >= w->y.output || x < 0 ||
        x % w->x.stride != 0 || x / w->x.stride >= w->x.output) {
        return -1;
    }
    return (image * w->y.output + y / w->y.stride) * w->x.output + x / w->x.stride;
}

static int64_t group_channels(const window_attributes *w) {
    return w->channels / w->groups;
}

static int64_t group_filters(const window_attributes *w) {
    return w->filters / w->groups;
}

void bt_reference_conv2d(const cpu_task *task) {
    const window_attributes *w = &task->op->attributes.window;
    const float *x = task->inputs[0];
    const float *kernel = task->inputs[1];
    const float *bias = task->inputs[PRODUCT_BIAS];
    float *y = task->outputs[0];
    int64_t depth = group_channels(w);
    for (int64_t output = 0; output < output_pixels(w); output++) {
        for (int64_t f = 0; f < w->filters; f++) {
            int64_t first_channel = f / group_filters(w) * depth;
            double sum = bias != NULL ? bias[f] : 0;
            for (int64_t tap = 0; tap < taps(w); tap++) {
                int64_t input = pixel_read(w, output, tap);
                for (int64_t c = 0; input >= 0 && c < depth; c++) {
                    sum += (double)x[input * w->channels + first_channel + c] *
                           kernel[(tap * depth + c) * w->filters + f];
                }
            }
            y[output * w->filters + f] = (float)sum;
        }
    }
}

void bt_reference_conv2d_input_grad(const cpu_task *task) {
    const window_attributes *w = &task->op->attributes.window;
    const float *dy = task->inputs[0];
    const float *kernel = task->inputs[1];
    float *dx = task->outputs[0];
    int64_t depth = group_channels(w);
    for (int64_t input = 0; input < input_pixels(w); input++) {
        for (int64_t c = 0; c < w->channels; c++) {
            int64_t first_filter = c / depth * group_filters(w);
            int64_t end_filter = first_filter + group_filters(w);
            double sum = 0;
            for (int64_t tap = 0; tap < taps(w); tap++) {
                int64_t output = pixel_reading(w, input, tap);
                const float *weights = kernel + (tap * depth + c % depth) * w->filters;
                for (int64_t f = first_filter; output >= 0 && f < end_filter; f++) {
                    sum += (double)dy[output * w->filters + f] * weights[f];
                }
            }
            dx[input * w->channels + c] = (float)sum;
        }
    }
}

void bt_reference_conv2d_kernel_grad(const cpu_task *task) {
    const window_attributes *w = &task->op->attributes.window;
    const float *x = task->inputs[0];
    const float *dy = task->inputs[1];
    float *dkernel = task->outputs[0];
    int64_t depth = group_channels(w);
    for (int64_t tap = 0; tap < taps(w); tap++) {
        for (int64_t c = 0; c < depth; c++) {
            for (int64_t f = 0; f < w->filters; f++) {
                int64_t channel = f / group_filters(w) * depth + c;
                double sum = 0;
                for (int64_t output = 0; output < output_pixels(w); output++) {
                    int64_t input = pixel_read(w, output, tap);
                    if (input >= 0) {
                        sum +=
                            (double)x[input * w->channels + channel] * dy[output * w->filters + f];
                    }
                }
                dkernel[(tap * depth + c) * w->filters + f] = (float)sum;
            }
        }
    }
}

/* The index in x of a window's first largest element, or of its last NaN. */
static int64_t window_winner(const window_attributes *w, const float *x, int64_t output,
                             int64_t channel) {
    int64_t winner = -1;
    for (int64_t tap = 0; tap < taps(w); tap++) {
        int64_t input = pixel_read(w, output, tap);
        int64_t index = input * w->channels + channel;
        if (input >= 0 && (winner < 0 || x[index] > x[winner] || isnan(x[index]))) {
            winner = index;
        }
    }
    return winner;
}

void bt_reference_max_pool(const cpu_task *task) {
    const window_attributes *w = &task->op->attributes.window;
    const float *x = task->inputs[0];
    float *y = task->outputs[0];
    for (int64_t output = 0; output < output_pixels(w); output++) {
        for (int64_t c = 0; c < w->channels; c++) {
            y[output * w->channels + c] = x[window_winner(w, x, output, c)];
        }
    }
}

void bt_reference_max_pool_grad(const cpu_task *task) {
    const window_attributes *w = &task->op->attributes.window;
    const float *x = task->inputs[0];
    const float *dy = task->inputs[1];
    float *dx = task->outputs[0];
    for (int64_t i = 0; i < input_pixels(w) * w->channels; i++) {
        dx[i] = 0;
    }
    for (int64_t output = 0; output < output_pixels(w); output++) {
        for (int64_t c = 0; c < w->channels; c++) {
            dx[window_winner(w, x, output, c)] += dy[output * w->channels + c];
        }
    }
}
