/* A convolution as one matrix product, which reads its patches straight from the images. It suits
 * few channels, since a sum then runs across the taps. Images that need padding are copied first.
 */
#include <string.h>

#include "backends/cpu/products/products.h"

/* The cells that the windows span along an axis, from the start of the padding. */
static int64_t padded_length(const window_axis *axis) {
    return max_of(window_span(axis, axis->output), axis->before + axis->input);
}

int64_t bt_padded_elements(const window_attributes *window) {
    int64_t height = padded_length(&window->y);
    int64_t width = padded_length(&window->x);
    if (height == window->y.input && width == window->x.input) {
        return 0;
    }
    /* Dilated windows can be absurdly large, and the choice must then see that. */
    double elements = (double)(window->images * window->channels) * (double)height * (double)width;
    return elements < 0x1p58 ? window->images * window->channels * height * width : INT64_MAX;
}

static void pad_rows(const cpu_task *task, int64_t begin, int64_t end) {
    const window_attributes *w = &task->op->attributes.window;
    int64_t height = padded_length(&w->y);
    int64_t length = padded_length(&w->x) * w->channels;
    int64_t inside = w->x.input * w->channels;
    for (int64_t row = begin; row < end; row++) {
        float *to =
            memset((float *)task->scratch + row * length, 0, (size_t)length * sizeof(float));
        int64_t y = row % height - w->y.before;
        if (y >= 0 && y < w->y.input) {
            memcpy(to + w->x.before * w->channels,
                   (const float *)task->inputs[0] + (row / height * w->y.input + y) * inside,
                   (size_t)inside * sizeof(float));
        }
    }
}

static product describe(const cpu_task *task, int64_t index) {
    (void)index;
    const window_attributes *w = &task->op->attributes.window;
    int64_t row = padded_length(&w->x) * w->channels;
    matrix patches = {
        bt_padded_elements(w) > 0 ? task->scratch : task->inputs[0],
        .rows = {{w->x.stride * w->channels, w->y.stride * row, padded_length(&w->y) * row},
                 {w->x.output, w->y.output}},
        .columns = {{1, w->x.dilation * w->channels, w->y.dilation * row},
                    {w->channels, w->x.size}}};
    matrix by_filters = {task->inputs[1], 0, plain_axis(w->filters), plain_axis(1)};
    int64_t pixels = w->images * w->y.output * w->x.output;
    int64_t cells = w->y.size * w->x.size * w->channels;
    if (task->op->kind == OP_CONV) {
        return (product){patches,
                         by_filters,
                         by_filters,
                         {pixels, w->filters, cells},
                         task->inputs[PRODUCT_BIAS]};
    }
    return (product){transposed(patches), by_filters, by_filters, {cells, w->filters, pixels}};
}

static product_list list_of(const cpu_task *task) {
    return (product_list){describe, 1, describe(task, 0).size};
}

/* Scratch memory holds the padded images, and after them any partial results. */
static int64_t padded_bytes(const cpu_task *task) {
    return round_up(bt_padded_elements(&task->op->attributes.window) * (int64_t)sizeof(float),
                    TENSOR_ALIGNMENT);
}

static int64_t scratch_bytes(const cpu_task *task) {
    product_list list = list_of(task);
    return padded_bytes(task) + bt_staging_bytes(task, &list);
}

static void convolve(const cpu_task *task) {
    const window_attributes *w = &task->op->attributes.window;
    float *staging = task->scratch;
    if (bt_padded_elements(w) > 0) {
        bt_parallel_for(task, w->images * padded_length(&w->y), padded_length(&w->x) * w->channels,
                        pad_rows);
        staging += padded_bytes(task) / (int64_t)sizeof(float);
    }
    product_list list = list_of(task);
    bt_share_products(task, &list, staging);
}

const cpu_kernel bt_patch_convolution = {"product of patches", convolve,
                                         .scratch_bytes = scratch_bytes, .takes_epilogue = true,
                                         .feeds_updates = true};
