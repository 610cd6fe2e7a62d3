/* Reads a layer's window, and shows sequences and volumes as images. */
#include "base/numbers.h"
#include "model/layers/images/images.h"

const char *const bt_padding_names[] = {
    [BERTH_PADDING_VALID] = "valid", [BERTH_PADDING_SAME] = "same", NULL};

/* Leaves what the option lacks. */
static void read_pair(const layer_call *call, const char *name, bool is_depth, int64_t pair[2]) {
    const berth_option *given = bt_option(call->config, name);
    int64_t count = (int64_t)given->count;
    if (is_depth) {
        pair[0] = count == 3 ? (int64_t)given->numbers[0] : pair[0];
        return;
    }
    for (int64_t back = 1; back <= min_of(count, 2); back++) {
        pair[2 - back] = (int64_t)given->numbers[count - back];
    }
}

static layer_window read_window(const layer_call *call, const char *size_option, bool is_depth) {
    layer_window window = {{1, 1}, .options = berth_window_defaults()};
    read_pair(call, size_option, is_depth, window.size);
    read_pair(call, "output_padding", is_depth, window.output_padding);
    read_pair(call, "strides", is_depth, window.options.strides);
    read_pair(call, "dilation_rate", is_depth, window.options.dilation);
    window.options.padding = (berth_padding)option_integer(call->config, "padding");
    return window;
}

layer_window bt_layer_window(const layer_call *call, const char *size_option) {
    return read_window(call, size_option, false);
}

layer_window bt_depth_window(const layer_call *call, const char *size_option) {
    return read_window(call, size_option, true);
}

berth_tensor *bt_as_images(berth_graph *graph, berth_tensor *x) {
    if (x == NULL || x->type.shape.rank == 4) {
        return x;
    }
    const int64_t *sizes = x->type.shape.dims;
    return berth_op_reshape(graph, x,
                            x->type.shape.rank == 3
                                ? BERTH_SHAPE(sizes[0], 1, sizes[1], sizes[2])
                                : BERTH_SHAPE(sizes[0] * sizes[1], sizes[2], sizes[3], sizes[4]));
}

berth_tensor *bt_from_images(layer_call *call, berth_tensor *images) {
    if (images == NULL || layer_dimensions(call) == 2) {
        return images;
    }
    berth_shape shape = images->type.shape;
    if (layer_dimensions(call) == 1) {
        return berth_op_reshape(call->graph, images, bt_shape_drop(&shape, 1, 2));
    }
    int64_t batch = call->inputs->floats->type.shape.dims[0];
    shape.dims[0] /= batch;
    return berth_op_reshape(call->graph, images, bt_shape_prepend(&shape, batch));
}

berth_tensor *bt_depth_as_height(berth_graph *graph, berth_tensor *volumes) {
    if (volumes == NULL) {
        return NULL;
    }
    const int64_t *sizes = volumes->type.shape.dims;
    return berth_op_reshape(graph, volumes,
                            BERTH_SHAPE(sizes[0], sizes[1], sizes[2], sizes[3] * sizes[4]));
}

berth_tensor *bt_height_as_depth(berth_graph *graph, berth_tensor *images,
                                 const berth_tensor *like) {
    if (images == NULL) {
        return NULL;
    }
    berth_shape shape = like->type.shape;
    shape.dims[1] = images->type.shape.dims[1];
    return berth_op_reshape(graph, images, shape);
}

/* It has no effect, since a layer is given only images. */
static const char *const box_formats[] = {
    "xyxy",     "yxyx",     "xywh",     "center_xywh",     "center_yxhw",
    "rel_xyxy", "rel_yxyx", "rel_xywh", "rel_center_xywh", NULL};

const option bt_image_options[] = {
    DATA_FORMAT_OPTION,
    {"bounding_box_format", OPTION_CHOICE, NONE_AT_FIRST, .choices = box_formats},
    {0},
};
