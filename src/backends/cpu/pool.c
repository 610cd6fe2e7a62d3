/* Max pooling, its gradient and the maximum over axes, vectorized across channels. */
#include <math.h>
#include <string.h>

#include "backends/cpu/kernels.h"
#include "base/numbers.h"

/* The channels whose winners are tracked at a time, on the stack. */
enum { CHANNEL_RUN = 64 };

/* The input cells that one window covers along an axis. */
typedef struct {
    int64_t begin;
    int64_t end;
} extent;

static inline extent covered(const window_axis *axis, int64_t output) {
    int64_t start = output * axis->stride - axis->before;
    return (extent){max_of(start, 0), min_of(start + axis->size, axis->input)};
}

/* A NaN wins, so that it is not lost. */
static inline bool beats(float value, float best) {
    return (value > best) | (value != value);
}

VECTORIZED static void pool_rows(const cpu_task *task, int64_t begin, int64_t end) {
    const window_attributes window = task->op->attributes.window;
    int64_t channels = window.channels;
    for (int64_t row = begin; row < end; row++) {
        const float *image = (const float *)task->inputs[0] +
                             row / window.y.output * window.y.input * window.x.input * channels;
        extent ys = covered(&window.y, row % window.y.output);
        for (int64_t column = 0; column < window.x.output; column++) {
            extent xs = covered(&window.x, column);
            float *restrict best =
                (float *)task->outputs[0] + (row * window.x.output + column) * channels;
            for (int64_t c = 0; c < channels; c++) {
                best[c] = -INFINITY;
            }
            for (int64_t y = ys.begin; y < ys.end; y++) {
                for (int64_t x = xs.begin; x < xs.end; x++) {
                    const float *cell = image + (y * window.x.input + x) * channels;
                    for (int64_t c = 0; c < channels; c++) {
                        best[c] = beats(cell[c], best[c]) ? cell[c] : best[c];
                    }
                }
            }
        }
    }
}

void bt_cpu_max_pool(const cpu_task *task) {
    const window_attributes *window = &task->op->attributes.window;
    bt_parallel_for(task, window->images * window->y.output,
                    window->x.input * window->y.size * window->channels, pool_rows);
}

/* Adds `count` channels of one window's gradient to the cells that won. */
static inline void route_gradient(const window_attributes *window, extent ys, extent xs,
                                  const float *image, const float *dy, float *restrict dx,
                                  int64_t count) {
    float best[CHANNEL_RUN];
    int32_t winner[CHANNEL_RUN];
    for (int64_t c = 0; c < count; c++) {
        best[c] = -INFINITY;
        winner[c] = 0;
    }
    int32_t tap = 0;
    for (int64_t y = ys.begin; y < ys.end; y++) {
        for (int64_t x = xs.begin; x < xs.end; x++, tap++) {
            const float *cell = image + (y * window->x.input + x) * window->channels;
            for (int64_t c = 0; c < count; c++) {
                bool wins = beats(cell[c], best[c]);
                winner[c] = wins ? tap : winner[c];
                best[c] = wins ? cell[c] : best[c];
            }
        }
    }
    tap = 0;
    for (int64_t y = ys.begin; y < ys.end; y++) {
        for (int64_t x = xs.begin; x < xs.end; x++, tap++) {
            float *cell = dx + (y * window->x.input + x) * window->channels;
            for (int64_t c = 0; c < count; c++) {
                float gradient = dy[c];
                cell[c] += winner[c] == tap ? gradient : 0;
            }
        }
    }
}

VECTORIZED static void unpool_images(const cpu_task *task, int64_t begin, int64_t end) {
    const window_attributes window = task->op->attributes.window;
    int64_t channels = window.channels;
    int64_t image_size = window.y.input * window.x.input * channels;
    const float *dy =
        (const float *)task->inputs[1] + begin * window.y.output * window.x.output * channels;
    for (int64_t index = begin; index < end; index++) {
        const float *image = (const float *)task->inputs[0] + index * image_size;
        float *dx = (float *)task->outputs[0] + index * image_size;
        memset(dx, 0, (size_t)image_size * sizeof(float));
        for (int64_t row = 0; row < window.y.output; row++) {
            for (int64_t column = 0; column < window.x.output; column++, dy += channels) {
                for (int64_t c = 0; c < channels; c += CHANNEL_RUN) {
                    route_gradient(&window, covered(&window.y, row), covered(&window.x, column),
                                   image + c, dy + c, dx + c, min_of(CHANNEL_RUN, channels - c));
                }
            }
        }
    }
}

/* Windows may overlap, so each thread takes whole images. */
void bt_cpu_max_pool_grad(const cpu_task *task) {
    int64_t images = task->op->attributes.window.images;
    bt_parallel_for(task, images, type_count(&task->op->outputs[0]) / images, unpool_images);
}

VECTORIZED static void find_maxima(const cpu_task *task, int64_t begin, int64_t end) {
    const reduce_attributes shape = task->op->attributes.reduce;
    while (begin < end) {
        int64_t column = begin % shape.inner;
        int64_t count = min_of(end - begin, shape.inner - column);
        const float *x = (const float *)task->inputs[0] + (begin - column) * shape.length + column;
        float *restrict best = (float *)task->outputs[0] + begin;
        memcpy(best, x, (size_t)count * sizeof(float));
        for (int64_t row = 1; row < shape.length; row++) {
            const float *cell = x + row * shape.inner;
            for (int64_t c = 0; c < count; c++) {
                best[c] = beats(cell[c], best[c]) ? cell[c] : best[c];
            }
        }
        begin += count;
    }
}

void bt_cpu_reduce_max(const cpu_task *task) {
    const reduce_attributes *shape = &task->op->attributes.reduce;
    bt_parallel_for(task, shape->outer * shape->inner, shape->length, find_maxima);
}
