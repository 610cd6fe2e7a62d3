/* Works out where a window goes on an image. */
#include "core/ops/nn/window.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "base/options.h"

const attribute bt_window_schema[] = {
    ATTRIBUTE("groups", window.groups),         ATTRIBUTE("size_y", window.y.size),
    ATTRIBUTE("size_x", window.x.size),         ATTRIBUTE("stride_y", window.y.stride),
    ATTRIBUTE("stride_x", window.x.stride),     ATTRIBUTE("dilation_y", window.y.dilation),
    ATTRIBUTE("dilation_x", window.x.dilation), ATTRIBUTE("before_y", window.y.before),
    ATTRIBUTE("before_x", window.x.before),     {NULL},
};

static void resolve_axis(window_axis *axis, int64_t padding) {
    int64_t extent = window_span(axis, 1);
    if (padding == BERTH_PADDING_VALID) {
        axis->output = extent > axis->input ? 0 : (axis->input - extent) / axis->stride + 1;
        return;
    }
    axis->output = divide_up(axis->input, axis->stride);
    int64_t lacking = max_of(window_span(axis, axis->output) - axis->input, 0);
    axis->before = padding == BERTH_PADDING_CAUSAL ? extent - 1 : lacking / 2;
}

static berth_status read_axis(window_axis *axis, const berth_window_options *options, int index,
                              bool pooling, bt_error *error) {
    int64_t default_stride = pooling ? axis->size : 1;
    axis->stride = options->strides[index] == 0 ? default_stride : options->strides[index];
    axis->dilation = options->dilation[index];
    if (min_of(axis->size, min_of(axis->stride, axis->dilation)) < 1 ||
        max_of(axis->size, max_of(axis->stride, axis->dilation)) > MAX_WINDOW_STEP) {
        return FAIL_ARGUMENT(error,
                             "a window's size (%" PRId64 "), stride (%" PRId64
                             ") and dilation (%" PRId64 ") must each be from 1 to %d",
                             axis->size, axis->stride, axis->dilation, MAX_WINDOW_STEP);
    }
    if (pooling && axis->dilation != 1) {
        return FAIL_ARGUMENT(error, "pooling cannot be dilated");
    }
    resolve_axis(axis, options->padding);
    return BERTH_OK;
}

static berth_status resolve_window(window_attributes *window, const berth_shape *images,
                                   const berth_window_options *given, bool pooling,
                                   bt_error *error) {
    berth_window_options options = berth_window_defaults();
    TRY(bt_options_read(&options, sizeof options, given, error));
    if ((unsigned)options.padding > BERTH_PADDING_CAUSAL) {
        return FAIL_ARGUMENT(error, "%d is not a berth_padding", (int)options.padding);
    }
    if (pooling && options.padding == BERTH_PADDING_CAUSAL) {
        return FAIL_ARGUMENT(error, "pooling cannot be causal; use padding \"valid\" or \"same\"");
    }
    window->images = images->dims[0];
    window->y.input = images->dims[1];
    window->x.input = images->dims[2];
    window->channels = images->dims[3];
    window->filters = images->dims[3];
    window->groups = 1;
    TRY(read_axis(&window->y, &options, 0, pooling, error));
    TRY(read_axis(&window->x, &options, 1, pooling, error));
    if (window->y.output == 0 || window->x.output == 0) {
        bool dilated = window->y.dilation * window->x.dilation > 1;
        return FAIL_ARGUMENT(error,
                             "%s %" PRId64 "x%" PRId64 "%s is larger than its input %" PRId64
                             "x%" PRId64 "; use padding \"same\"",
                             pooling ? "pool" : "kernel", window->y.size, window->x.size,
                             dilated ? ", once dilated," : "", window->y.input, window->x.input);
    }
    return BERTH_OK;
}

bool bt_window_resolve(berth_graph *graph, window_attributes *window, const berth_shape *images,
                       const berth_window_options *options, bool pooling) {
    bt_error cause;
    if (resolve_window(window, images, options, pooling, &cause) != BERTH_OK) {
        bt_graph_fail(graph, &cause);
        return false;
    }
    return true;
}

berth_shape bt_window_output_shape(const window_attributes *window) {
    return BERTH_SHAPE(window->images, window->y.output, window->x.output, window->filters);
}

double bt_window_taps(const operation *op) {
    const window_attributes *window = &op->attributes.window;
    return (double)(window->images * window->y.output * window->x.output * window->filters) *
           (double)(window->y.size * window->x.size);
}

tap_reach bt_tap_reach(const window_axis *axis, int64_t tap) {
    int64_t start = tap * axis->dilation - axis->before;
    int64_t first = start >= 0 ? 0 : divide_up(-start, axis->stride);
    int64_t end = min_of(divide_up(max_of(axis->input - start, 0), axis->stride), axis->output);
    return end > first ? (tap_reach){first, first * axis->stride + start, end - first}
                       : (tap_reach){0};
}

static bool is_one_cell(const window_axis *axis) {
    return axis->size == 1 && axis->stride == 1 && axis->input == axis->output && axis->before == 0;
}

bool bt_window_is_pointwise(const window_attributes *window) {
    return window->groups == 1 && is_one_cell(&window->y) && is_one_cell(&window->x);
}

static window_axis reversed(window_axis axis) {
    return (window_axis){axis.output, axis.input, axis.size, 1, 1, axis.size - 1 - axis.before};
}

window_attributes bt_window_reversed(const window_attributes *window) {
    return (window_attributes){window->images,      window->filters,    window->channels, 1,
                               reversed(window->y), reversed(window->x)};
}

static double inside_share(const window_axis *axis) {
    int64_t inside = 0;
    for (int64_t tap = 0; tap < axis->size; tap++) {
        inside += bt_tap_reach(axis, tap).count;
    }
    return (double)inside / ((double)axis->size * (double)axis->output);
}

double bt_window_inside_share(const window_attributes *window) {
    return inside_share(&window->y) * inside_share(&window->x);
}
