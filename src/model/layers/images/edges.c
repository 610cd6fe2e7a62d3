/* The layers that pad, crop or enlarge sequences, images and volumes. */
#include "model/layers/images/images.h"

/* `sign` is 1 to pad, and -1 to crop. */
static berth_tensor *move_edges(layer_call *call, berth_tensor *x, const char *name, int64_t sign) {
    berth_graph *graph = call->graph;
    int dimensions = layer_dimensions(call);
    if (!bt_layer_expect_spatial(call, x, dimensions)) {
        return NULL;
    }
    const berth_option *given = bt_option(call->config, name);
    int64_t edges[6] = {0};
    for (size_t i = 0; i < given->count; i++) {
        edges[i] = sign * (int64_t)given->numbers[i];
    }
    if (dimensions == 2) {
        return berth_op_pad2d(graph, x, edges);
    }
    x = berth_op_pad(graph, x, 1, edges[0], edges[1]);
    return dimensions == 1
               ? x
               : bt_from_images(call, berth_op_pad2d(graph, bt_as_images(graph, x), edges + 2));
}

static berth_tensor *call_padding(layer_call *call, berth_tensor *x) {
    return move_edges(call, x, "padding", 1);
}

static berth_tensor *call_cropping(layer_call *call, berth_tensor *x) {
    return move_edges(call, x, "cropping", -1);
}

/* It is held within what any tensor can have. */
static int64_t enlarged(int64_t size, int64_t factor) {
    return (int64_t)fmin((double)size * (double)factor, MAX_ELEMENTS);
}

static berth_tensor *call_up_sampling(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    if (!bt_layer_expect_spatial(call, x, layer_dimensions(call))) {
        return NULL;
    }
    const layer_window plane = bt_layer_window(call, "size");
    resize_method method = (resize_method)option_integer(call->config, "interpolation");
    if (method > RESIZE_BILINEAR) {
        image_size own = size_of_images(x);
        image_size size = {enlarged(own.height, plane.size[0]), enlarged(own.width, plane.size[1])};
        return bt_resize(graph, x, size, method, false);
    }
    berth_interpolation kind = (berth_interpolation)method;
    berth_tensor *images = bt_as_images(graph, x);
    x = bt_from_images(call,
                       berth_op_upsample2d(graph, images, plane.size[0], plane.size[1], kind));
    if (layer_dimensions(call) < 3) {
        return x;
    }
    int64_t factor = bt_depth_window(call, "size").size[0];
    images = berth_op_upsample2d(graph, bt_depth_as_height(graph, x), factor, 1, kind);
    return bt_height_as_depth(graph, images, x);
}

// clang-format off
#define CLASS(name, short_name, dimensions, function, ...) \
    {BERTH_CONFIG_LAYER, name #dimensions "D", short_name #dimensions "d", {OPTIONS(__VA_ARGS__)}, \
     METHODS(function, DATA_MOVED), dimensions}
#define EDGES(name, count, first) {name, OPTION_TUPLE, SIZE_RANGE, .length = (count), .initial = (first)}
#define FACTORS(count) {"size", OPTION_TUPLE, COUNT_RANGE, .length = (count), .initial = 2}
// clang-format on

const config_class bt_edge_classes[] = {
    CLASS("ZeroPadding", "zero_padding", 1, call_padding, EDGES("padding", 2, 1),
          DATA_FORMAT_OPTION),
    CLASS("ZeroPadding", "zero_padding", 2, call_padding, EDGES("padding", 4, 1),
          DATA_FORMAT_OPTION),
    CLASS("ZeroPadding", "zero_padding", 3, call_padding, EDGES("padding", 6, 1),
          DATA_FORMAT_OPTION),
    CLASS("Cropping", "cropping", 1, call_cropping, EDGES("cropping", 2, 1)),
    CLASS("Cropping", "cropping", 2, call_cropping, EDGES("cropping", 4, 0), DATA_FORMAT_OPTION),
    CLASS("Cropping", "cropping", 3, call_cropping, EDGES("cropping", 6, 1), DATA_FORMAT_OPTION),
    CLASS("UpSampling", "up_sampling", 1, call_up_sampling,
          {"size", OPTION_INTEGER, COUNT_RANGE, .initial = 2}),
    CLASS("UpSampling", "up_sampling", 2, call_up_sampling, FACTORS(2),
          {"interpolation", OPTION_CHOICE, .choices = bt_resize_method_names}, DATA_FORMAT_OPTION),
    CLASS("UpSampling", "up_sampling", 3, call_up_sampling, FACTORS(3), DATA_FORMAT_OPTION),
    {0},
};

berth_config *berth_zero_padding2d(int64_t padding) {
    return berth_set_number(berth_config_from_class("ZeroPadding2D"), "padding", (double)padding);
}

berth_config *berth_cropping2d(int64_t cropping) {
    return berth_set_number(berth_config_from_class("Cropping2D"), "cropping", (double)cropping);
}

berth_config *berth_up_sampling2d(int64_t size) {
    return berth_set_number(berth_config_from_class("UpSampling2D"), "size", (double)size);
}

berth_config *berth_up_sampling1d(int64_t size) {
    return berth_set_number(berth_config_from_class("UpSampling1D"), "size", (double)size);
}
