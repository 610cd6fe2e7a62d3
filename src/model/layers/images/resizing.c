/* The layers that give images a fixed size: Resizing, CenterCrop and RandomCrop. */
#include "base/numbers.h"
#include "core/graph/expression.h"
#include "model/layers/images/images.h"

static image_size wanted_size(const layer_call *call) {
    return (image_size){option_integer(call->config, "height"),
                        option_integer(call->config, "width")};
}

static bool holds(image_size outer, image_size inner) {
    return outer.height >= inner.height && outer.width >= inner.width;
}

/* `length` times a ratio, without its fraction. It is held within what any tensor can have. */
static int64_t scaled(int64_t length, int64_t times, int64_t over) {
    return (int64_t)fmin(fmax((double)length * (double)times / (double)over, 1), MAX_ELEMENTS);
}

/* The height that would give `own` the proportions of `like`, and the width that would. */
static image_size in_proportion(image_size own, image_size like) {
    return (image_size){scaled(own.width, like.height, like.width),
                        scaled(own.height, like.width, like.height)};
}

/* The largest part of an image that has the proportions of `like`. */
static image_size largest_part(image_size own, image_size like) {
    image_size matched = in_proportion(own, like);
    return (image_size){min_of(own.height, matched.height), min_of(own.width, matched.width)};
}

/* Up to `size` pixels, from the corner that a part of the size `centred` has in the middle. */
static berth_tensor *crop(berth_graph *graph, berth_tensor *x, image_size centred,
                          image_size size) {
    if (x == NULL) {
        return NULL;
    }
    int64_t top = (size_of_images(x).height - centred.height) / 2;
    int64_t left = (size_of_images(x).width - centred.width) / 2;
    return berth_op_slice(graph, x, (const int64_t[]){0, top, left},
                          (const int64_t[]){INT64_MAX, top + size.height, left + size.width}, NULL,
                          3);
}

static berth_tensor *crop_to_proportions(berth_graph *graph, berth_tensor *x, image_size like) {
    image_size part = largest_part(size_of_images(x), like);
    return crop(graph, x, part, part);
}

/* As in Keras, both sides get the same, so an odd pixel is left out. */
static berth_tensor *pad_to_proportions(berth_graph *graph, berth_tensor *x, image_size like,
                                        double value) {
    image_size own = size_of_images(x);
    image_size matched = in_proportion(own, like);
    int64_t above = max_of(matched.height - own.height, 0) / 2;
    int64_t beside = max_of(matched.width - own.width, 0) / 2;
    const int64_t edges[] = {above, above, beside, beside};
    berth_tensor *padded = berth_op_pad2d(graph, x, edges);
    if (value == 0) {
        return padded;
    }
    berth_tensor *ones = berth_op_fill(graph, BERTH_SHAPE(1, own.height, own.width, 1), 1);
    berth_tensor *inside = berth_op_pad2d(graph, ones, edges);
    return berth_op_select(graph, inside, padded, berth_op_fill(graph, BERTH_SCALAR, value));
}

static berth_tensor *call_resizing(layer_call *call, berth_tensor *x) {
    const berth_config *config = call->config;
    bool crops = option_flag(config, "crop_to_aspect_ratio");
    bool pads = option_flag(config, "pad_to_aspect_ratio");
    if (crops && pads) {
        bt_graph_refuse(call->graph, "set crop_to_aspect_ratio or pad_to_aspect_ratio, not both");
    }
    if (!bt_layer_expect_spatial(call, x, 2)) {
        return NULL;
    }
    image_size size = wanted_size(call);
    if (crops) {
        x = crop_to_proportions(call->graph, x, size);
    } else if (pads) {
        x = pad_to_proportions(call->graph, x, size, option_number(config, "fill_value"));
    }
    return bt_resize(call->graph, x, size, (resize_method)option_integer(config, "interpolation"),
                     option_flag(config, "antialias"));
}

static berth_tensor *crop_and_resize(berth_graph *graph, berth_tensor *x, image_size size) {
    return bt_resize(graph, crop_to_proportions(graph, x, size), size, RESIZE_BILINEAR, false);
}

static berth_tensor *call_center_crop(layer_call *call, berth_tensor *x) {
    if (!bt_layer_expect_spatial(call, x, 2)) {
        return NULL;
    }
    image_size size = wanted_size(call);
    return holds(size_of_images(x), size) ? crop(call->graph, x, size, size)
                                          : crop_and_resize(call->graph, x, size);
}

/* What RandomCrop does at inference, from the latest versions of Keras to the earliest. In training
 * it does the same to an image that is too small, for which the first stands for the second. */
enum { CROP_UNCHANGED, CROP_SLICE, CROP_AND_RESIZE, RESIZE_AND_CROP };

static const char *const crop_rules[] = {[CROP_UNCHANGED] = "unchanged",
                                         [CROP_SLICE] = "slice",
                                         [CROP_AND_RESIZE] = "crop_and_resize",
                                         [RESIZE_AND_CROP] = "resize_and_crop",
                                         NULL};

static berth_tensor *crop_by_rule(berth_graph *graph, berth_tensor *x, image_size size,
                                  int64_t rule) {
    image_size own = size_of_images(x);
    if (rule == CROP_AND_RESIZE) {
        return crop_and_resize(graph, x, size);
    }
    if (rule == RESIZE_AND_CROP) {
        image_size matched = in_proportion(size, own);
        image_size cover = {max_of(size.height, matched.height), max_of(size.width, matched.width)};
        return crop(graph, bt_resize(graph, x, cover, RESIZE_BILINEAR, false), size, size);
    }
    return bt_resize(graph, crop(graph, x, largest_part(own, size), size), size, RESIZE_BILINEAR,
                     false);
}

/* As in Keras, one draw serves the whole batch. */
static berth_tensor *crop_at_random(layer_call *call, berth_tensor *x, int axis, int64_t size) {
    berth_graph *graph = call->graph;
    if (x == NULL) {
        return NULL;
    }
    double spare = (double)(x->type.shape.dims[axis] - size);
    berth_tensor *draw = bt_draw_for_batch(call, BERTH_SHAPE(1), 0, spare + 1, (uint32_t)axis);
    berth_tensor *ones = berth_op_fill(graph, BERTH_SHAPE(size), 1);
    berth_tensor *steps = berth_op_cumsum(graph, ones, 0, true, false);
    berth_tensor *places =
        bt_graph_formula(graph, "minimum(floor(draw), spare) + steps", {"draw", tensor_term(draw)},
                         {"spare", number_term(spare)}, {"steps", tensor_term(steps)});
    return berth_op_take(graph, x, berth_op_cast(graph, places, BERTH_INT32, 1), axis);
}

static berth_tensor *call_random_crop(layer_call *call, berth_tensor *x) {
    if (!bt_layer_expect_spatial(call, x, 2)) {
        return NULL;
    }
    int64_t rule = option_integer(call->config, "at_inference");
    image_size size = wanted_size(call);
    int64_t margin = rule <= CROP_SLICE; /* These want room to move in both directions. */
    if (call->training &&
        holds(size_of_images(x), (image_size){size.height + margin, size.width + margin})) {
        return crop_at_random(call, crop_at_random(call, x, 1, size.height), 2, size.width);
    }
    /* Keras builds the later layers for the cropped size, even if it then gives them another. */
    bool only_finds_shapes = call->graph->share.batch == 0;
    return call->training || only_finds_shapes || rule != CROP_UNCHANGED
               ? crop_by_rule(call->graph, x, size, rule)
               : x;
}

static const option size_options[] = {
    {"height", OPTION_INTEGER, .low = 1, .limit = MAX_PLACES, .required = true},
    {"width", OPTION_INTEGER, .low = 1, .limit = MAX_PLACES, .required = true},
    {0},
};

static const char *const fill_modes[] = {"constant", NULL};

const config_class bt_resizing_classes[] = {
    {BERTH_CONFIG_LAYER,
     "Resizing",
     "resizing",
     {size_options,
      OPTIONS({"interpolation", OPTION_CHOICE, .choices = bt_resize_method_names,
               .initial = RESIZE_BILINEAR},
              {"antialias", OPTION_FLAG}, {"crop_to_aspect_ratio", OPTION_FLAG},
              {"pad_to_aspect_ratio", OPTION_FLAG},
              {"fill_mode", OPTION_CHOICE, .choices = fill_modes},
              {"fill_value", OPTION_NUMBER, DATA_RANGE}),
      bt_image_options},
     METHODS(call_resizing, DATA_MOVED, .gives_floats = true)},
    {BERTH_CONFIG_LAYER,
     "CenterCrop",
     "center_crop",
     {size_options, bt_image_options},
     METHODS(call_center_crop, DATA_MOVED, .gives_floats = true)},
    {BERTH_CONFIG_LAYER,
     "RandomCrop",
     "random_crop",
     {size_options,
      OPTIONS(SEED_OPTION,
              {"at_inference", OPTION_CHOICE, .choices = crop_rules, .tells_version = true}),
      bt_image_options},
     METHODS(call_random_crop, DATA_MOVED, MASK_REFUSED, .gives_floats = true)},
    {0},
};

static berth_config *create(const char *class_name, int64_t height, int64_t width) {
    berth_config *config = berth_config_from_class(class_name);
    berth_set_number(config, "height", (double)height);
    return berth_set_number(config, "width", (double)width);
}

berth_config *berth_resizing(int64_t height, int64_t width) {
    return create("Resizing", height, width);
}

berth_config *berth_center_crop(int64_t height, int64_t width) {
    return create("CenterCrop", height, width);
}

berth_config *berth_random_crop(int64_t height, int64_t width) {
    return create("RandomCrop", height, width);
}
