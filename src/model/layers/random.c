/* The layers that draw random numbers in training, keyed by the seed, the call and the step. */
#include <math.h>

#include "base/random.h"
#include "model/layers/layer.h"

static berth_tensor *drop(layer_call *call, berth_tensor *x) {
    return berth_op_dropout(call->graph, x, bt_layer_counter(call),
                            option_number(call->config, "rate"), call->seed);
}

static bool drops(const layer_call *call) {
    return call->training && option_number(call->config, "rate") > 0;
}

static berth_tensor *call_dropout(layer_call *call, berth_tensor *x) {
    return drops(call) ? drop(call, x) : x;
}

static berth_tensor *call_spatial_dropout(layer_call *call, berth_tensor *x) {
    if (!bt_layer_expect_spatial(call, x, 2) || !drops(call)) {
        return x;
    }
    berth_tensor *ones = berth_op_fill(call->graph, bt_shape_keeping(x, 1U | 1U << 3), 1);
    return berth_op_multiply(call->graph, x, drop(call, ones));
}

static berth_tensor *call_gaussian_noise(layer_call *call, berth_tensor *x) {
    double deviation = option_number(call->config, "stddev");
    if (!call->training || deviation == 0) {
        return x;
    }
    berth_tensor *noise = berth_op_random_normal(call->graph, x->type.shape, bt_layer_counter(call),
                                                 0, deviation, call->seed);
    return berth_op_add(call->graph, x, noise);
}

enum { FLIP_BOTH, FLIP_HORIZONTAL, FLIP_VERTICAL };

static const char *const flip_modes[] = {[FLIP_BOTH] = "horizontal_and_vertical",
                                         [FLIP_HORIZONTAL] = "horizontal",
                                         [FLIP_VERTICAL] = "vertical",
                                         NULL};

/* As in Keras 3, one draw for each image decides both of its flips. */
static berth_tensor *call_random_flip(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    if (!bt_layer_expect_spatial(call, x, 2) || !call->training) {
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

/* A column of shifts along an axis, in pixels. A single factor reaches as far either way. */
static berth_tensor *draw_shifts(layer_call *call, const char *name, int axis) {
    const berth_option *factor = bt_option(call->config, name);
    bool listed = factor->type == BERTH_OPTION_NUMBERS;
    if (listed && factor->count != 2) {
        bt_graph_refuse(call->graph, "%s is one number, or a list of two bounds", name);
    }
    if (!bt_graph_usable(call->graph) || !call->training) {
        return NULL;
    }
    const berth_shape *images = &call->inputs[0].floats->type.shape;
    double one = factor->numbers[0] * (double)images->dims[axis];
    double other = listed ? factor->numbers[1] * (double)images->dims[axis] : -one;
    return berth_op_random_uniform(call->graph, BERTH_SHAPE(images->dims[0], 1),
                                   bt_layer_counter(call), fmin(one, other), fmax(one, other),
                                   bt_random_derive(call->seed, SEED_LAYERS, (uint32_t)axis));
}

static berth_tensor *call_random_translation(layer_call *call, berth_tensor *x) {
    const berth_config *config = call->config;
    bt_layer_expect_spatial(call, x, 2);
    berth_tensor *shifts[2];
    shifts[0] = draw_shifts(call, "height_factor", 1);
    shifts[1] = draw_shifts(call, "width_factor", 2);
    if (!call->training) {
        return x;
    }
    return berth_op_translate2d(call->graph, x, berth_op_concatenate(call->graph, shifts, 2, 1),
                                (berth_interpolation)option_integer(config, "interpolation"),
                                (berth_fill_mode)option_integer(config, "fill_mode"),
                                option_number(config, "fill_value"));
}

static const char *const fill_modes[] = {[BERTH_FILL_REFLECT] = "reflect",
                                         [BERTH_FILL_WRAP] = "wrap",
                                         [BERTH_FILL_NEAREST] = "nearest",
                                         [BERTH_FILL_CONSTANT] = "constant",
                                         NULL};

static const option dropout_options[] = {
    {"rate", OPTION_NUMBER, .low = 0, .limit = 1, .required = true},
    SEED_OPTION,
    {0},
};

#define FACTOR_RANGE .low = -1, .limit = 1 + DBL_EPSILON

const config_class bt_random_classes[] = {
    {BERTH_CONFIG_LAYER,
     "Dropout",
     "dropout",
     {dropout_options},
     METHODS(call_dropout, DATA_MOVED, MASK_KEPT, .may_pass_on = true)},
    {BERTH_CONFIG_LAYER,
     "SpatialDropout2D",
     "spatial_dropout2d",
     {dropout_options},
     METHODS(call_spatial_dropout, DATA_MOVED, MASK_KEPT, .may_pass_on = true)},
    {BERTH_CONFIG_LAYER,
     "GaussianNoise",
     "gaussian_noise",
     {OPTIONS({"stddev", OPTION_NUMBER, POSITIVE_RANGE, .required = true}, SEED_OPTION)},
     METHODS(call_gaussian_noise, DATA_MOVED, MASK_KEPT, .may_pass_on = true)},
    {BERTH_CONFIG_LAYER,
     "RandomFlip",
     "random_flip",
     {OPTIONS({"mode", OPTION_CHOICE, .choices = flip_modes}, SEED_OPTION)},
     METHODS(call_random_flip, DATA_MOVED, MASK_REFUSED, .may_pass_on = true)},
    {BERTH_CONFIG_LAYER,
     "RandomTranslation",
     "random_translation",
     {OPTIONS({"height_factor", OPTION_NUMBERS, FACTOR_RANGE, .required = true},
              {"width_factor", OPTION_NUMBERS, FACTOR_RANGE, .required = true},
              {"fill_mode", OPTION_CHOICE, .choices = fill_modes},
              {"fill_value", OPTION_NUMBER, DATA_RANGE},
              {"interpolation", OPTION_CHOICE, .choices = bt_interpolation_names,
               .initial = BERTH_INTERPOLATION_BILINEAR},
              SEED_OPTION)},
     METHODS(call_random_translation, DATA_MOVED, MASK_REFUSED, .may_pass_on = true)},
    {0},
};

berth_config *berth_dropout(double rate) {
    return berth_set_number(berth_config_from_class("Dropout"), "rate", rate);
}

berth_config *berth_spatial_dropout2d(double rate) {
    return berth_set_number(berth_config_from_class("SpatialDropout2D"), "rate", rate);
}

berth_config *berth_gaussian_noise(double stddev) {
    return berth_set_number(berth_config_from_class("GaussianNoise"), "stddev", stddev);
}

berth_config *berth_random_flip(const char *mode) {
    return berth_set_text(berth_config_from_class("RandomFlip"), "mode", mode);
}

berth_config *berth_random_translation(double height_factor, double width_factor) {
    berth_config *config = berth_config_from_class("RandomTranslation");
    berth_set_number(config, "height_factor", height_factor);
    return berth_set_number(config, "width_factor", width_factor);
}
