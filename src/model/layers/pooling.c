/* Pooling in windows and over whole samples. A class's variant is its number of dimensions. */
#include "model/layers/layer.h"

typedef berth_tensor *(*window_op)(berth_graph *, berth_tensor *, int64_t, int64_t,
                                   const berth_window_options *);
typedef berth_tensor *(*reduction_op)(berth_graph *, berth_tensor *, int, int);

static berth_tensor *pool_windows(layer_call *call, berth_tensor *x, window_op pool) {
    if (!bt_layer_expect_spatial(call, x, (int)call->config->class->variant)) {
        return NULL;
    }
    layer_window window = bt_layer_window(call, "pool_size");
    berth_tensor *images = bt_as_images(call->graph, x);
    return bt_from_images(
        call, pool(call->graph, images, window.size[0], window.size[1], &window.options));
}

static berth_tensor *call_max(layer_call *call, berth_tensor *x) {
    return pool_windows(call, x, berth_op_max_pool2d);
}

static berth_tensor *call_average(layer_call *call, berth_tensor *x) {
    return pool_windows(call, x, berth_op_average_pool2d);
}

static berth_tensor *pool_all(layer_call *call, berth_tensor *x, reduction_op reduce) {
    int dimensions = (int)call->config->class->variant;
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
    if (mask == NULL || call->config->class->variant != 1) {
        return pool_all(call, x, berth_op_mean);
    }
    berth_tensor *counted = bt_where_unmasked(graph, x, mask, 0);
    berth_tensor *steps = bt_spread_mask(graph, mask);
    if (!bt_graph_usable(graph)) {
        return NULL;
    }
    berth_tensor *sums = pool_all(call, counted, berth_op_sum);
    return berth_op_divide(graph, sums, pool_all(call, steps, berth_op_sum));
}

// clang-format off
#define WINDOWED(name, short_name, function, dimensions, other_name) \
    {BERTH_CONFIG_LAYER, name, short_name, {OPTIONS( \
        {"pool_size", OPTION_TUPLE, COUNT_RANGE, .length = (dimensions), .initial = 2}, \
        {"strides", OPTION_TUPLE, NONE_AT_FIRST, COUNT_RANGE, .length = (dimensions)}, \
        {"padding", OPTION_CHOICE, .choices = bt_padding_names})}, \
     METHODS(function, .keeps_probabilities = true), dimensions, other_name}
#define GLOBAL(name, short_name, function, dimensions) \
    {BERTH_CONFIG_LAYER, name, short_name, {OPTIONS({"keepdims", OPTION_FLAG})}, \
     METHODS(function, .keeps_probabilities = true), dimensions}
// clang-format on

const config_class bt_pooling_classes[] = {
    WINDOWED("MaxPooling1D", "max_pooling1d", call_max, 1, "MaxPool1D"),
    WINDOWED("MaxPooling2D", "max_pooling2d", call_max, 2, "MaxPool2D"),
    WINDOWED("AveragePooling1D", "average_pooling1d", call_average, 1, "AvgPool1D"),
    WINDOWED("AveragePooling2D", "average_pooling2d", call_average, 2, "AvgPool2D"),
    GLOBAL("GlobalMaxPooling1D", "global_max_pooling1d", call_global_max, 1),
    GLOBAL("GlobalMaxPooling2D", "global_max_pooling2d", call_global_max, 2),
    GLOBAL("GlobalAveragePooling1D", "global_average_pooling1d", call_global_average, 1),
    GLOBAL("GlobalAveragePooling2D", "global_average_pooling2d", call_global_average, 2),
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
