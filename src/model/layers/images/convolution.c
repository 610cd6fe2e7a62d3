/* The convolutions. */
#include <inttypes.h>

#include "base/numbers.h"
#include "model/layers/images/images.h"

static const char *const sequence_padding_names[] = {[BERTH_PADDING_VALID] = "valid",
                                                     [BERTH_PADDING_SAME] = "same",
                                                     [BERTH_PADDING_CAUSAL] = "causal",
                                                     NULL};

typedef struct {
    layer_window depth;
    layer_window plane;
} convolution_window;

static int64_t largest_step(const int64_t depth[2], const int64_t plane[2]) {
    return max_of(depth[0], max_of(plane[0], plane[1]));
}

/* Keras refuses a stride together with a dilation, so it could not load such a model. */
static bool read_window(layer_call *call, const berth_tensor *x, convolution_window *window) {
    *window = (convolution_window){bt_depth_window(call, "kernel_size"),
                                   bt_layer_window(call, "kernel_size")};
    const berth_window_options *depth = &window->depth.options;
    const berth_window_options *plane = &window->plane.options;
    if (largest_step(depth->strides, plane->strides) > 1 &&
        largest_step(depth->dilation, plane->dilation) > 1) {
        bt_graph_refuse(call->graph, "strides and dilation_rate cannot both be above 1");
    }
    return bt_layer_expect_spatial(call, x, layer_dimensions(call));
}

/* A weight with the window's axes and two more. A sequence's is returned with a height of 1. */
static berth_tensor *kernel_weight(layer_call *call, const char *name,
                                   const convolution_window *window, int64_t rows,
                                   int64_t columns) {
    int dimensions = layer_dimensions(call);
    const int64_t *plane = window->plane.size;
    berth_shape whole = BERTH_SHAPE(window->depth.size[0], plane[0], plane[1], rows, columns);
    berth_shape stored = bt_shape_drop(&whole, 0, 3 - dimensions);
    berth_tensor *kernel = bt_layer_weight(call, (weight_spec){name, .shape = stored});
    return berth_op_reshape(call->graph, kernel, bt_shape_drop(&whole, 0, dimensions < 3));
}

static berth_tensor *call_convolution(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    convolution_window window;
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
    berth_tensor *kernel = kernel_weight(call, "kernel", &window, channels / groups, filters);
    berth_tensor *bias = bt_layer_bias(call, filters);
    if (layer_dimensions(call) == 3) {
        return bt_from_images(call,
                              bt_conv3d(graph, x, kernel, bias, &window.depth, &window.plane));
    }
    return bt_from_images(
        call, berth_op_conv2d(graph, bt_as_images(graph, x), kernel, bias, &window.plane.options));
}

/* Keras's kernel of channels x multiplier has the layout of one group for each channel. */
static berth_tensor *depthwise_kernel(layer_call *call, const berth_tensor *x,
                                      convolution_window *window) {
    int64_t multiplier = option_integer(call->config, "depth_multiplier");
    berth_tensor *kernel =
        read_window(call, x, window)
            ? kernel_weight(call, "depthwise", window, type_columns(&x->type), multiplier)
            : NULL;
    if (kernel == NULL) {
        return NULL;
    }
    berth_shape shape = kernel->type.shape;
    shape.dims[3] *= shape.dims[2];
    shape.dims[2] = 1;
    return berth_op_reshape(call->graph, kernel, shape);
}

static berth_tensor *call_depthwise(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    convolution_window window;
    berth_tensor *kernel = depthwise_kernel(call, x, &window);
    if (kernel == NULL) {
        return NULL;
    }
    berth_tensor *bias = bt_layer_bias(call, type_columns(&kernel->type));
    return bt_from_images(
        call, berth_op_conv2d(graph, bt_as_images(graph, x), kernel, bias, &window.plane.options));
}

static berth_tensor *call_separable(layer_call *call, berth_tensor *x) {
    static const convolution_window point = {{{1, 1}}, {{1, 1}}};
    berth_graph *graph = call->graph;
    convolution_window window;
    berth_tensor *kernel = depthwise_kernel(call, x, &window);
    if (kernel == NULL) {
        return NULL;
    }
    int64_t filters = option_integer(call->config, "filters");
    berth_tensor *pointwise =
        kernel_weight(call, "pointwise", &point, type_columns(&kernel->type), filters);
    berth_tensor *bias = bt_layer_bias(call, filters);
    berth_tensor *spread =
        berth_op_conv2d(graph, bt_as_images(graph, x), kernel, NULL, &window.plane.options);
    return bt_from_images(call, berth_op_conv2d(graph, spread, pointwise, bias, NULL));
}

/* Keras's size for one axis of a transposed convolution's output. */
static int64_t transposed_size(const layer_call *call, const layer_window *window, int axis,
                               int64_t input) {
    int64_t stride = max_of(window->options.strides[axis], 1);
    int64_t extent = (window->size[axis] - 1) * window->options.dilation[axis] + 1;
    int64_t spread = (input - 1) * stride;
    bool same = window->options.padding == BERTH_PADDING_SAME;
    if (!option_is_set(call->config, "output_padding")) {
        return spread + (same ? stride : max_of(extent, stride));
    }
    return spread + (same ? extent % 2 : extent) + window->output_padding[axis];
}

static berth_tensor *call_transpose(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    convolution_window window;
    if (!read_window(call, x, &window)) {
        return NULL;
    }
    int64_t filters = option_integer(call->config, "filters");
    berth_tensor *kernel = kernel_weight(call, "kernel", &window, filters, type_columns(&x->type));
    berth_tensor *bias = bt_layer_bias(call, filters);
    berth_tensor *images = bt_as_images(graph, x);
    if (!bt_graph_usable(graph)) {
        return NULL;
    }
    const int64_t sizes[] = {transposed_size(call, &window.depth, 0, x->type.shape.dims[1]),
                             transposed_size(call, &window.plane, 0, size_of_images(images).height),
                             transposed_size(call, &window.plane, 1, size_of_images(images).width)};
    images = layer_dimensions(call) == 3
                 ? bt_conv3d_transpose(graph, x, kernel, sizes, &window.depth, &window.plane)
                 : berth_op_conv2d_transpose(graph, images, kernel, sizes[1], sizes[2],
                                             &window.plane.options);
    return bt_from_images(call, bias == NULL ? images : berth_op_add(graph, images, bias));
}

/* Steps are bounded so that the size of a transposed convolution cannot overflow. */
// clang-format off
#define STEP_RANGE .low = 1, .limit = 0x1p15 + 1
#define WINDOW_OPTIONS(dimensions, paddings) OPTIONS( \
    {"kernel_size", OPTION_TUPLE, STEP_RANGE, .length = (dimensions), .required = true}, \
    {"strides", OPTION_TUPLE, STEP_RANGE, .length = (dimensions), .initial = 1}, \
    {"dilation_rate", OPTION_TUPLE, STEP_RANGE, .length = (dimensions), .initial = 1}, \
    {"padding", OPTION_CHOICE, .choices = (paddings)}, DATA_FORMAT_OPTION)
#define FILTERS {"filters", OPTION_INTEGER, COUNT_RANGE, .required = true}
#define DEPTHWISE {"depth_multiplier", OPTION_INTEGER, COUNT_RANGE, .initial = 1}, \
    TRAINED_WEIGHT(depthwise, "GlorotUniform")
#define TRANSPOSED(dimensions) OPTIONS(FILTERS, \
    {"output_padding", OPTION_TUPLE, NONE_AT_FIRST, SIZE_RANGE, .length = (dimensions)}, \
    TRAINED_WEIGHT(kernel, "GlorotUniform"))
#define CLASS(name, short_name, function, dimensions, own_options, paddings) \
    {BERTH_CONFIG_LAYER, name, short_name, \
     {own_options, WINDOW_OPTIONS(dimensions, paddings), bt_bias_options}, \
     METHODS(function, .finish = bt_activate), dimensions}
// clang-format on

static const option grouped_options[] = {
    FILTERS,
    {"groups", OPTION_INTEGER, COUNT_RANGE, .initial = 1},
    TRAINED_WEIGHT(kernel, "GlorotUniform"),
    {0},
};

static const option depthwise_options[] = {DEPTHWISE, {0}};

static const option separable_options[] = {
    FILTERS,
    DEPTHWISE,
    TRAINED_WEIGHT(pointwise, "GlorotUniform"),
    {0},
};

const config_class bt_convolution_classes[] = {
    CLASS("Conv1D", "conv1d", call_convolution, 1, grouped_options, sequence_padding_names),
    CLASS("Conv2D", "conv2d", call_convolution, 2, grouped_options, bt_padding_names),
    CLASS("Conv3D", "conv3d", call_convolution, 3, grouped_options, bt_padding_names),
    CLASS("DepthwiseConv1D", "depthwise_conv1d", call_depthwise, 1, depthwise_options,
          bt_padding_names),
    CLASS("DepthwiseConv2D", "depthwise_conv2d", call_depthwise, 2, depthwise_options,
          bt_padding_names),
    CLASS("SeparableConv1D", "separable_conv1d", call_separable, 1, separable_options,
          bt_padding_names),
    CLASS("SeparableConv2D", "separable_conv2d", call_separable, 2, separable_options,
          bt_padding_names),
    CLASS("Conv1DTranspose", "conv1d_transpose", call_transpose, 1, TRANSPOSED(1),
          bt_padding_names),
    CLASS("Conv2DTranspose", "conv2d_transpose", call_transpose, 2, TRANSPOSED(2),
          bt_padding_names),
    CLASS("Conv3DTranspose", "conv3d_transpose", call_transpose, 3, TRANSPOSED(3),
          bt_padding_names),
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

berth_config *berth_conv3d(int64_t filters, int64_t kernel_size,
                           berth_activation_function activation) {
    return berth_set_number(create("Conv3D", kernel_size, activation), "filters", (double)filters);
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
