/* The layers that move images or change their tones at random in training. */
#include "core/graph/constant.h"
#include "core/graph/expression.h"
#include "model/layers/images/images.h"

/* Keras would take a batch of samples without channels for one image, so only training needs them.
 */
static bool augments(layer_call *call, const berth_tensor *x) {
    bool is_idle = !call->training && x->type.shape.rank == 3;
    return !is_idle && bt_layer_expect_spatial(call, x, 2) && call->training;
}

enum { FLIP_BOTH, FLIP_HORIZONTAL, FLIP_VERTICAL };

static const char *const flip_modes[] = {[FLIP_BOTH] = "horizontal_and_vertical",
                                         [FLIP_HORIZONTAL] = "horizontal",
                                         [FLIP_VERTICAL] = "vertical",
                                         NULL};

/* As in Keras 3, one draw for each image decides both of its flips. */
static berth_tensor *call_flip(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    if (!augments(call, x)) {
        return x;
    }
    int64_t mode = option_integer(call->config, "mode");
    berth_tensor *flipped = mode == FLIP_VERTICAL ? x : berth_op_reverse(graph, x, 2);
    flipped = mode == FLIP_HORIZONTAL ? flipped : berth_op_reverse(graph, flipped, 1);
    berth_tensor *draws = berth_op_random_uniform(graph, bt_shape_keeping(x, 1U),
                                                  bt_layer_counter(call), 0, 1, call->seed);
    berth_tensor *keeps = berth_op_greater(graph, draws, berth_op_fill(graph, BERTH_SCALAR, 0.5));
    berth_tensor *kept = berth_op_multiply(graph, x, keeps);
    flipped = berth_op_multiply(graph, flipped, berth_op_affine(graph, keeps, -1, 1));
    return berth_op_add(graph, kept, flipped);
}

typedef struct {
    double first;
    double second;
} bounds;

/* An option that lists two numbers. A single one reaches as far either way. */
static bounds read_bounds(layer_call *call, const char *name) {
    const berth_option *given = bt_option(call->config, name);
    if (given->type != BERTH_OPTION_NUMBERS) {
        return (bounds){-given->number, given->number};
    }
    if (given->count != 2) {
        bt_graph_refuse(call->graph, "%s is one number, or a list of two bounds", name);
        return (bounds){0};
    }
    return (bounds){given->numbers[0], given->numbers[1]};
}

/* A column with `offset + scale * u` for each image, where u lies within the bounds. */
static berth_tensor *draw(layer_call *call, bounds range, double scale, double offset,
                          uint32_t stream) {
    double one = offset + scale * range.first;
    double other = offset + scale * range.second;
    berth_shape shape = BERTH_SHAPE(call->inputs->floats->type.shape.dims[0], 1);
    return bt_draw_for_samples(call, shape, fmin(one, other), fmax(one, other), stream);
}

static berth_tensor *call_translation(layer_call *call, berth_tensor *x) {
    const berth_config *config = call->config;
    bounds down = read_bounds(call, "height_factor");
    bounds across = read_bounds(call, "width_factor");
    if (!augments(call, x)) {
        return x;
    }
    berth_tensor *shifts[2];
    shifts[0] = draw(call, down, (double)size_of_images(x).height, 0, 1);
    shifts[1] = draw(call, across, (double)size_of_images(x).width, 0, 2);
    return berth_op_translate2d(call->graph, x, berth_op_concatenate(call->graph, shifts, 2, 1),
                                (berth_interpolation)option_integer(config, "interpolation"),
                                (berth_fill_mode)option_integer(config, "fill_mode"),
                                option_number(config, "fill_value"));
}

/* `first + step * i` for each i below `count`, where both are lists of `length`. Single
 * numbers make a column. */
static formula_term ramp(berth_graph *graph, const char *name, int64_t count, int64_t length,
                         const double *first, const double *step) {
    double *values = bt_graph_alloc(graph, (size_t)(count * length), sizeof *values);
    for (int64_t i = 0; values != NULL && i < count; i++) {
        for (int64_t k = 0; k < length; k++) {
            values[i * length + k] = first[k] + step[k] * (double)i;
        }
    }
    berth_shape shape = length == 1 ? BERTH_SHAPE(count, 1) : BERTH_SHAPE(count * length);
    return tensor_term(bt_constant(graph, name, BERTH_FLOAT32, shape, values));
}

/* A row and a column, once for each pixel across an image. As one axis with the width, these pairs
 * make long runs, which a formula works on several times as fast. */
static formula_term pairs(berth_graph *graph, const char *name, int64_t width,
                          const double pair[2]) {
    return ramp(graph, name, width, 2, pair, (const double[2]){0});
}

/* TensorFlow wraps the coordinates and not the pixels, so it never blends across the seam. */
static berth_tensor *wrap(berth_graph *graph, berth_tensor *coordinates, image_size size) {
    const double sides[] = {(double)size.height, (double)size.width};
    return bt_graph_formula(graph,
                            "last = maximum(n - 1, 1); laps = floor(abs(at) / last);"
                            "at < 0 ? at + n * (laps + 1) : at > last ? at - n * laps : at",
                            {"at", tensor_term(coordinates)},
                            {"n", pairs(graph, "sides", size.width, sides)});
}

/* The rows and the columns by which reading moves, for each pixel that the result does. */
typedef struct {
    double down[2];
    double across[2];
} linear_map;

/* Where each image is read, for a sum of two maps about its centre, each times its own factor. */
static berth_tensor *find_coordinates(berth_graph *graph, image_size size, const linear_map maps[2],
                                      berth_tensor *const factors[2]) {
    const double centre[] = {(double)(size.height - 1) / 2, (double)(size.width - 1) / 2};
    formula_term rows =
        ramp(graph, "rows", size.height, 1, (const double[]){-centre[0]}, (const double[]){1});
    formula_term sum = pairs(graph, "centre", size.width, centre);
    for (size_t i = 0; i < 2; i++) {
        const double *across = maps[i].across;
        const double left[] = {-centre[1] * across[0], -centre[1] * across[1]};
        formula_term columns =
            ramp(graph, i == 0 ? "across" : "across_1", size.width, 2, left, across);
        formula_term down = pairs(graph, i == 0 ? "down" : "down_1", size.width, maps[i].down);
        berth_shape column = BERTH_SHAPE(berth_tensor_shape(factors[i]).dims[0], 1, 1);
        berth_tensor *factor = berth_op_reshape(graph, factors[i], column);
        sum = tensor_term(bt_graph_formula(graph, "sum + factor * (columns + down * rows)",
                                           {"sum", sum}, {"factor", tensor_term(factor)},
                                           {"columns", columns}, {"down", down}, {"rows", rows}));
    }
    return bt_term_tensor(graph, sum);
}

static berth_tensor *warp(layer_call *call, berth_tensor *x, const linear_map maps[2],
                          berth_tensor *const factors[2]) {
    berth_graph *graph = call->graph;
    image_size size = size_of_images(x);
    if (size.height > MAX_PLACES || size.width > MAX_PLACES) {
        bt_graph_refuse(graph, "an image is too large to warp; keep its sides within 2^24");
        return NULL;
    }
    berth_tensor *coordinates = find_coordinates(graph, size, maps, factors);
    berth_fill_mode fill_mode = (berth_fill_mode)option_integer(call->config, "fill_mode");
    if (fill_mode == BERTH_FILL_WRAP) {
        coordinates = wrap(graph, coordinates, size);
        fill_mode = BERTH_FILL_NEAREST;
    }
    berth_shape grid = BERTH_SHAPE(x->type.shape.dims[0], size.height, size.width, 2);
    return berth_op_warp2d(graph, x, berth_op_reshape(graph, coordinates, grid),
                           (berth_interpolation)option_integer(call->config, "interpolation"),
                           fill_mode, option_number(call->config, "fill_value"));
}

static berth_tensor *call_rotation(layer_call *call, berth_tensor *x) {
    static const linear_map maps[] = {{{1, 0}, {0, 1}}, {{0, -1}, {1, 0}}};
    const double turn = 6.28318530717958647692;
    bounds turns = read_bounds(call, "factor");
    if (!augments(call, x)) {
        return x;
    }
    berth_tensor *angles = draw(call, turns, turn, 0, 1);
    berth_tensor *factors[2];
    factors[0] = berth_op_cos(call->graph, angles);
    factors[1] = berth_op_sin(call->graph, angles);
    return warp(call, x, maps, factors);
}

static berth_tensor *call_zoom(layer_call *call, berth_tensor *x) {
    static const linear_map maps[] = {{.down = {1, 0}}, {.across = {0, 1}}};
    bounds down = read_bounds(call, "height_factor");
    bounds across = read_bounds(call, "width_factor");
    if (!augments(call, x)) {
        return x;
    }
    berth_tensor *factors[2];
    factors[0] = draw(call, down, 1, 1, 1);
    factors[1] =
        option_is_set(call->config, "width_factor") ? draw(call, across, 1, 1, 2) : factors[0];
    return warp(call, x, maps, factors);
}

static bounds read_value_range(layer_call *call) {
    if (!option_is_set(call->config, "value_range")) {
        return (bounds){0, UINT8_MAX};
    }
    if (bt_option(call->config, "value_range")->count != 2) {
        bt_graph_refuse(call->graph, "value_range is a list of two bounds");
    }
    bounds given = read_bounds(call, "value_range");
    return (bounds){fmin(given.first, given.second), fmax(given.first, given.second)};
}

/* As in Keras 3, a single factor only raises the contrast, and a list's first says how far it may
 * fall. */
static berth_tensor *call_contrast(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    bounds change = read_bounds(call, "factor");
    bounds values = read_value_range(call);
    if (!augments(call, x)) {
        return x;
    }
    bool is_single = bt_option(call->config, "factor")->count == 1;
    change.first = is_single ? 0 : -change.first;
    berth_tensor *gains =
        berth_op_reshape(graph, draw(call, change, 1, 1, 1), bt_shape_keeping(x, 1U));
    berth_tensor *means =
        berth_op_reduce(graph, x, BERTH_REDUCE_MEAN, (const int[]){1, 2}, 2, true);
    berth_tensor *y = bt_graph_formula(graph, "(x - mean) * gain + mean", {"x", tensor_term(x)},
                                       {"mean", tensor_term(means)}, {"gain", tensor_term(gains)});
    return berth_op_clip(graph, y, values.first, values.second);
}

static berth_tensor *call_brightness(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    bounds change = read_bounds(call, "factor");
    bounds values = read_value_range(call);
    if (!augments(call, x)) {
        return x;
    }
    berth_tensor *shifts = draw(call, change, values.second - values.first, 0, 1);
    shifts = berth_op_reshape(graph, shifts, bt_shape_keeping(x, 1U));
    return berth_op_clip(graph, berth_op_add(graph, x, shifts), values.first, values.second);
}

static const char *const interpolations[] = {
    [BERTH_INTERPOLATION_NEAREST] = "nearest", [BERTH_INTERPOLATION_BILINEAR] = "bilinear", NULL};

static const char *const fill_modes[] = {[BERTH_FILL_REFLECT] = "reflect",
                                         [BERTH_FILL_WRAP] = "wrap",
                                         [BERTH_FILL_NEAREST] = "nearest",
                                         [BERTH_FILL_CONSTANT] = "constant",
                                         NULL};

static const option sampling_options[] = {
    {"fill_mode", OPTION_CHOICE, .choices = fill_modes},
    {"fill_value", OPTION_NUMBER, DATA_RANGE},
    {"interpolation", OPTION_CHOICE, .choices = interpolations,
     .initial = BERTH_INTERPOLATION_BILINEAR},
    SEED_OPTION,
    {0},
};

static const option tone_options[] = {
    {"value_range", OPTION_NUMBERS, NONE_AT_FIRST, .low = -INFINITY, .limit = INFINITY},
    SEED_OPTION,
    {0},
};

/* Keras 3 checks only one end of a list, and Keras 2 often neither. */
// clang-format off
#define FACTOR(name) {name, OPTION_NUMBERS, .low = -1e6, .limit = 1e6, .required = true}
#define SHIFT(name) {name, OPTION_NUMBERS, .low = -1, .limit = 1 + DBL_EPSILON, .required = true}
#define CLASS(name, short_name, function, shared, ...) \
    {BERTH_CONFIG_LAYER, name, short_name, {OPTIONS(__VA_ARGS__), shared, bt_image_options}, \
     METHODS(function, DATA_MOVED, MASK_REFUSED, .may_pass_on = true, .gives_floats = true)}
// clang-format on

const config_class bt_augmentation_classes[] = {
    CLASS("RandomFlip", "random_flip", call_flip, OPTIONS(SEED_OPTION),
          {"mode", OPTION_CHOICE, .choices = flip_modes}),
    CLASS("RandomTranslation", "random_translation", call_translation, sampling_options,
          SHIFT("height_factor"), SHIFT("width_factor")),
    CLASS("RandomRotation", "random_rotation", call_rotation, sampling_options, FACTOR("factor")),
    CLASS("RandomZoom", "random_zoom", call_zoom, sampling_options, FACTOR("height_factor"),
          {"width_factor", OPTION_NUMBERS, NONE_AT_FIRST, .low = -1e6, .limit = 1e6}),
    CLASS("RandomContrast", "random_contrast", call_contrast, tone_options, FACTOR("factor")),
    CLASS("RandomBrightness", "random_brightness", call_brightness, tone_options, FACTOR("factor")),
    {0},
};

berth_config *berth_random_flip(const char *mode) {
    return berth_set_text(berth_config_from_class("RandomFlip"), "mode", mode);
}

berth_config *berth_random_translation(double height_factor, double width_factor) {
    berth_config *config = berth_config_from_class("RandomTranslation");
    berth_set_number(config, "height_factor", height_factor);
    return berth_set_number(config, "width_factor", width_factor);
}

berth_config *berth_random_rotation(double factor) {
    return berth_set_number(berth_config_from_class("RandomRotation"), "factor", factor);
}

berth_config *berth_random_zoom(double factor) {
    return berth_set_number(berth_config_from_class("RandomZoom"), "height_factor", factor);
}

berth_config *berth_random_contrast(double factor) {
    return berth_set_number(berth_config_from_class("RandomContrast"), "factor", factor);
}

berth_config *berth_random_brightness(double factor) {
    return berth_set_number(berth_config_from_class("RandomBrightness"), "factor", factor);
}
