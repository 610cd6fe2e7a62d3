/* The convolutions. A class's variant is its number of dimensions. */
#include <inttypes.h>

#include "base/numbers.h"
#include "model/layers/layer.h"

const char *const bt_padding_names[] = {
    [BERTH_PADDING_VALID] = "valid", [BERTH_PADDING_SAME] = "same", NULL};

static const char *const sequence_padding_names[] = {[BERTH_PADDING_VALID] = "valid",
                                                     [BERTH_PADDING_SAME] = "same",
                                                     [BERTH_PADDING_CAUSAL] = "causal",
                                                     NULL};

/* Fills a vertical and a horizontal value from the end, and leaves what the option lacks. */
static void read_pair(const layer_call *call, const char *name, int64_t pair[2]) {
    const berth_option *given = bt_option(call->config, name);
    for (size_t i = 0; i < given->count; i++) {
        pair[2 - given->count + i] = (int64_t)given->numbers[i];
    }
}

layer_window bt_layer_window(const layer_call *call, const char *size_option) {
    layer_window window = {{1, 1}, berth_window_defaults()};
    read_pair(call, size_option, window.size);
    read_pair(call, "strides", window.options.strides);
    read_pair(call, "dilation_rate", window.options.dilation);
    window.options.padding = (berth_padding)option_integer(call->config, "padding");
    return window;
}

berth_tensor *bt_as_images(berth_graph *graph, berth_tensor *x) {
    const berth_shape *shape = &x->type.shape;
    if (shape->rank == 4) {
        return x;
    }
    return berth_op_reshape(graph, x,
                            BERTH_SHAPE(shape->dims[0], 1, shape->dims[1], shape->dims[2]));
}

berth_tensor *bt_from_images(layer_call *call, berth_tensor *images) {
    if (images == NULL || call->config->class->variant == 2) {
        return images;
    }
    return berth_op_reshape(call->graph, images, bt_shape_drop(&images->type.shape, 1, 2));
}

/* Keras refuses a stride together with a dilation, so it could not load such a model. */
static bool read_window(layer_call *call, const berth_tensor *x, layer_window *window) {
    *window = bt_layer_window(call, "kernel_size");
    const berth_window_options *options = &window->options;
    if (max_of(options->strides[0], options->strides[1]) > 1 &&
        max_of(options->dilation[0], options->dilation[1]) > 1) {
        bt_graph_refuse(call->graph, "strides and dilation_rate cannot both be above 1");
    }
    return bt_layer_expect_spatial(call, x, (int)call->config->class->variant);
}

static berth_tensor *call_convolution(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    layer_window window;
    if (!read_window(call, x, &window)) {
        return NULL;
    }
    int64_t channels = type_columns(&x->type);
    int64_t filters = option_integer(call->config, "filters");
    int64_t groups = option_integer(call->config, "groups");
    if (channels % groups != 0 || filters % groups != 0) {
        bt_graph_refuse(graph,
                        "groups (%" PRId64 ") must divide both the input's channels (%" PRId64
                        ") and filters (%" PRId64 ")",
                        groups, channels, filters);
        return NULL;
    }
    berth_shape taps = BERTH_SHAPE(window.size[0], window.size[1], channels / groups, filters);
    berth_shape stored = bt_shape_drop(&taps, 0, 2 - call->config->class->variant);
    berth_tensor *kernel = bt_layer_weight(call, (weight_spec){"kernel", .shape = stored});
    berth_tensor *bias = bt_layer_bias(call, filters);
    berth_tensor *images = bt_as_images(graph, x);
    berth_tensor *y = berth_op_conv2d(graph, images, berth_op_reshape(graph, kernel, taps), bias,
                                      &window.options);
    return bt_activate(call, bt_from_images(call, y));
}

/* Keras's kernel of channels x multiplier has the layout of one group for each channel. */
static berth_tensor *depthwise_kernel(layer_call *call, const berth_tensor *x,
                                      const layer_window *window) {
    berth_shape shape = BERTH_SHAPE(window->size[0], window->size[1], type_columns(&x->type),
                                    option_integer(call->config, "depth_multiplier"));
    berth_tensor *kernel = bt_layer_weight(call, (weight_spec){"depthwise", .shape = shape});
    if (kernel == NULL) {
        return NULL;
    }
    shape.dims[3] *= shape.dims[2];
    shape.dims[2] = 1;
    return berth_op_reshape(call->graph, kernel, shape);
}

static berth_tensor *call_depthwise(layer_call *call, berth_tensor *x) {
    layer_window window;
    berth_tensor *kernel =
        read_window(call, x, &window) ? depthwise_kernel(call, x, &window) : NULL;
    if (kernel == NULL) {
        return NULL;
    }
    berth_tensor *bias = bt_layer_bias(call, type_columns(&kernel->type));
    return bt_activate(call, berth_op_conv2d(call->graph, x, kernel, bias, &window.options));
}

static berth_tensor *call_separable(layer_call *call, berth_tensor *x) {
    layer_window window;
    berth_tensor *kernel =
        read_window(call, x, &window) ? depthwise_kernel(call, x, &window) : NULL;
    if (kernel == NULL) {
        return NULL;
    }
    int64_t filters = option_integer(call->config, "filters");
    berth_shape shape = BERTH_SHAPE(1, 1, type_columns(&kernel->type), filters);
    berth_tensor *pointwise = bt_layer_weight(call, (weight_spec){"pointwise", .shape = shape});
    berth_tensor *bias = bt_layer_bias(call, filters);
    berth_tensor *spread = berth_op_conv2d(call->graph, x, kernel, NULL, &window.options);
    return bt_activate(call, berth_op_conv2d(call->graph, spread, pointwise, bias, NULL));
}

/* Keras's size for one axis of a transposed convolution's output. */
static int64_t transposed_size(const layer_call *call, const layer_window *window, int axis) {
    const berth_option *extra = bt_option(call->config, "output_padding");
    int64_t stride = window->options.strides[axis];
    int64_t extent = (window->size[axis] - 1) * window->options.dilation[axis] + 1;
    int64_t spread = (call->inputs[0].floats->type.shape.dims[1 + axis] - 1) * stride;
    bool same = window->options.padding == BERTH_PADDING_SAME;
    if (extra->count == 0) {
        return spread + (same ? stride : max_of(extent, stride));
    }
    return spread + (same ? extent % 2 : extent) + (int64_t)extra->numbers[axis];
}

static berth_tensor *call_transpose(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    layer_window window;
    if (!read_window(call, x, &window)) {
        return NULL;
    }
    int64_t filters = option_integer(call->config, "filters");
    berth_shape shape =
        BERTH_SHAPE(window.size[0], window.size[1], filters, type_columns(&x->type));
    berth_tensor *kernel = bt_layer_weight(call, (weight_spec){"kernel", .shape = shape});
    berth_tensor *bias = bt_layer_bias(call, filters);
    berth_tensor *y = berth_op_conv2d_transpose(graph, x, kernel, transposed_size(call, &window, 0),
                                                transposed_size(call, &window, 1), &window.options);
    return bt_activate(call, bias == NULL ? y : berth_op_add(graph, y, bias));
}

/* Steps are bounded so that the size of a transposed convolution cannot overflow. */
// clang-format off
#define STEP_RANGE .low = 1, .limit = 0x1p15 + 1
#define WINDOW_OPTIONS(dimensions, paddings) OPTIONS( \
    {"kernel_size", OPTION_TUPLE, STEP_RANGE, .length = (dimensions), .required = true}, \
    {"strides", OPTION_TUPLE, STEP_RANGE, .length = (dimensions), .initial = 1}, \
    {"dilation_rate", OPTION_TUPLE, STEP_RANGE, .length = (dimensions), .initial = 1}, \
    {"padding", OPTION_CHOICE, .choices = (paddings)})
#define FILTERS {"filters", OPTION_INTEGER, COUNT_RANGE, .required = true}
#define DEPTHWISE {"depth_multiplier", OPTION_INTEGER, COUNT_RANGE, .initial = 1}, \
    TRAINED_WEIGHT(depthwise, "GlorotUniform")
// clang-format on

static const option grouped_options[] = {
    FILTERS,
    {"groups", OPTION_INTEGER, COUNT_RANGE, .initial = 1},
    TRAINED_WEIGHT(kernel, "GlorotUniform"),
    {0},
};

const config_class bt_convolution_classes[] = {
    {BERTH_CONFIG_LAYER,
     "Conv1D",
     "conv1d",
     {grouped_options, WINDOW_OPTIONS(1, sequence_padding_names), bt_bias_options},
     METHODS(call_convolution),
     1},
    {BERTH_CONFIG_LAYER,
     "Conv2D",
     "conv2d",
     {grouped_options, WINDOW_OPTIONS(2, bt_padding_names), bt_bias_options},
     METHODS(call_convolution),
     2},
    {BERTH_CONFIG_LAYER,
     "DepthwiseConv2D",
     "depthwise_conv2d",
     {OPTIONS(DEPTHWISE), WINDOW_OPTIONS(2, bt_padding_names), bt_bias_options},
     METHODS(call_depthwise),
     2},
    {BERTH_CONFIG_LAYER,
     "SeparableConv2D",
     "separable_conv2d",
     {OPTIONS(FILTERS, DEPTHWISE, TRAINED_WEIGHT(pointwise, "GlorotUniform")),
      WINDOW_OPTIONS(2, bt_padding_names), bt_bias_options},
     METHODS(call_separable),
     2},
    {BERTH_CONFIG_LAYER,
     "Conv2DTranspose",
     "conv2d_transpose",
     {OPTIONS(FILTERS, {"output_padding", OPTION_TUPLE, NONE_AT_FIRST, SIZE_RANGE, .length = 2},
              TRAINED_WEIGHT(kernel, "GlorotUniform")),
      WINDOW_OPTIONS(2, bt_padding_names), bt_bias_options},
     METHODS(call_transpose),
     2},
    {0},
};

static berth_config *create(const char *class_name, int64_t kernel_size,
                            berth_activation_function activation) {
    berth_config *config = berth_config_from_class(class_name);
    berth_set_number(config, "kernel_size", (double)kernel_size);
    return bt_set_activation(config, activation);
}

berth_config *berth_conv1d(int64_t filters, int64_t kernel_size,
                           berth_activation_function activation) {
    return berth_set_number(create("Conv1D", kernel_size, activation), "filters", (double)filters);
}

berth_config *berth_conv2d(int64_t filters, int64_t kernel_size,
                           berth_activation_function activation) {
    return berth_set_number(create("Conv2D", kernel_size, activation), "filters", (double)filters);
}

berth_config *berth_depthwise_conv2d(int64_t kernel_size, berth_activation_function activation) {
    return create("DepthwiseConv2D", kernel_size, activation);
}

berth_config *berth_separable_conv2d(int64_t filters, int64_t kernel_size,
                                     berth_activation_function activation) {
    return berth_set_number(create("SeparableConv2D", kernel_size, activation), "filters",
                            (double)filters);
}

berth_config *berth_conv2d_transpose(int64_t filters, int64_t kernel_size,
                                     berth_activation_function activation) {
    return berth_set_number(create("Conv2DTranspose", kernel_size, activation), "filters",
                            (double)filters);
}
