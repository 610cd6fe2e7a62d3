/* Pooling in windows and over whole samples. */
#include "model/layers/images/images.h"

typedef berth_tensor *(*window_op)(berth_graph *, berth_tensor *, int64_t, int64_t,
                                   const berth_window_options *);
typedef berth_tensor *(*reduction_op)(berth_graph *, berth_tensor *, int, int);

/* A volume's slices are pooled first, and then their results along the depth. */
static berth_tensor *pool_windows(layer_call *call, berth_tensor *x, window_op pool) {
    berth_graph *graph = call->graph;
    if (!bt_layer_expect_spatial(call, x, layer_dimensions(call))) {
        return NULL;
    }
    layer_window window = bt_layer_window(call, "pool_size");
    berth_tensor *images = bt_as_images(graph, x);
    x = bt_from_images(call, pool(graph, images, window.size[0], window.size[1], &window.options));
    if (layer_dimensions(call) < 3) {
        return x;
    }
    window = bt_depth_window(call, "pool_size");
    images = pool(graph, bt_depth_as_height(graph, x), window.size[0], 1, &window.options);
    return bt_height_as_depth(graph, images, x);
}

static berth_tensor *call_max(layer_call *call, berth_tensor *x) {
    return pool_windows(call, x, berth_op_max_pool2d);
}

static berth_tensor *call_average(layer_call *call, berth_tensor *x) {
    return pool_windows(call, x, berth_op_average_pool2d);
}

static berth_tensor *pool_all(layer_call *call, berth_tensor *x, reduction_op reduce) {
    int dimensions = layer_dimensions(call);
    if (!bt_layer_expect_spatial(call, x, dimensions)) {
        return NULL;
    }
    berth_tensor *y = reduce(call->graph, x, 1, dimensions);
    if (!option_flag(call->config, "keepdims")) {
        return y;
    }
    return berth_op_reshape(call->graph, y, bt_shape_keeping(x, 1U | 1U << (dimensions + 1)));
}

static berth_tensor *call_global_max(layer_call *call, berth_tensor *x) {
    return pool_all(call, x, berth_op_max);
}

/* Of a sequence with a mask only the steps that count are averaged. As in Keras, none gives NaN. */
static berth_tensor *call_global_average(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    berth_tensor *mask = call->inputs->mask;
    if (mask == NULL || layer_dimensions(call) != 1) {
        return pool_all(call, x, berth_op_mean);
    }
    if (has_channels_first(call->config)) {
        bt_graph_refuse(graph, "an input with a mask must have its channels last");
    }
    berth_tensor *counted = bt_where_unmasked(graph, x, mask, 0);
    berth_tensor *steps = bt_spread_mask(graph, mask);
    if (!bt_graph_usable(graph)) {
        return NULL;
    }
    berth_tensor *sums = pool_all(call, counted, berth_op_sum);
    return berth_op_divide(graph, sums, pool_all(call, steps, berth_op_sum));
}

// NOLINTBEGIN(bugprone-macro-parentheses): the names are joined as strings.
// clang-format off
#define WINDOWED(name, other_name, short_name, function, dimensions) \
    {BERTH_CONFIG_LAYER, name #dimensions "D", short_name #dimensions "d", {OPTIONS( \
        {"pool_size", OPTION_TUPLE, COUNT_RANGE, .length = (dimensions), .initial = 2}, \
        {"strides", OPTION_TUPLE, NONE_AT_FIRST, COUNT_RANGE, .length = (dimensions)}, \
        {"padding", OPTION_CHOICE, .choices = bt_padding_names}, DATA_FORMAT_OPTION)}, \
     METHODS(function, .keeps_probabilities = true), dimensions, other_name #dimensions "D"}
#define GLOBAL(name, short_name, function, dimensions) \
    {BERTH_CONFIG_LAYER, name #dimensions "D", short_name #dimensions "d", \
     {OPTIONS({"keepdims", OPTION_FLAG}, DATA_FORMAT_OPTION)}, \
     METHODS(function, .keeps_probabilities = true), dimensions}
#define EACH_RANK(CLASS, ...) CLASS(__VA_ARGS__, 1), CLASS(__VA_ARGS__, 2), CLASS(__VA_ARGS__, 3)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

const config_class bt_pooling_classes[] = {
    EACH_RANK(WINDOWED, "MaxPooling", "MaxPool", "max_pooling", call_max),
    EACH_RANK(WINDOWED, "AveragePooling", "AvgPool", "average_pooling", call_average),
    EACH_RANK(GLOBAL, "GlobalMaxPooling", "global_max_pooling", call_global_max),
    EACH_RANK(GLOBAL, "GlobalAveragePooling", "global_average_pooling", call_global_average),
    {0},
};

static berth_config *create(const char *class_name, int64_t pool_size) {
    return berth_set_number(berth_config_from_class(class_name), "pool_size", (double)pool_size);
}

berth_config *berth_max_pooling1d(int64_t pool_size) {
    return create("MaxPooling1D", pool_size);
}

berth_config *berth_max_pooling2d(int64_t pool_size) {
    return create("MaxPooling2D", pool_size);
}

berth_config *berth_max_pooling3d(int64_t pool_size) {
    return create("MaxPooling3D", pool_size);
}

berth_config *berth_average_pooling1d(int64_t pool_size) {
    return create("AveragePooling1D", pool_size);
}

berth_config *berth_average_pooling2d(int64_t pool_size) {
    return create("AveragePooling2D", pool_size);
}

berth_config *berth_global_max_pooling1d(void) {
    return berth_config_from_class("GlobalMaxPooling1D");
}

berth_config *berth_global_max_pooling2d(void) {
    return berth_config_from_class("GlobalMaxPooling2D");
}

berth_config *berth_global_average_pooling1d(void) {
    return berth_config_from_class("GlobalAveragePooling1D");
}

berth_config *berth_global_average_pooling2d(void) {
    return berth_config_from_class("GlobalAveragePooling2D");
}

berth_config *berth_global_average_pooling3d(void) {
    return berth_config_from_class("GlobalAveragePooling3D");
}
