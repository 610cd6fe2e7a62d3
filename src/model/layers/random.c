/* Noise and dropouts, which draw in training, keyed by the seed, the call and the step. */
#include <math.h>

#include "base/random.h"
#include "model/layers/graph_parts.h"
#include "model/layers/layer.h"

berth_tensor *bt_draw_for_samples(layer_call *call, berth_shape shape, double low, double high,
                                  uint32_t stream) {
    return berth_op_random_uniform(call->graph, shape, bt_layer_counter(call), low, high,
                                   bt_random_derive(call->seed, SEED_LAYERS, stream));
}

/* Every part of a batch draws as its first part would. */
berth_tensor *bt_draw_for_batch(layer_call *call, berth_shape shape, double low, double high,
                                uint32_t stream) {
    batch_share *share = &call->graph->share;
    berth_tensor *samples_before = share->samples_before;
    share->samples_before = NULL;
    berth_tensor *draws = bt_draw_for_samples(call, shape, low, high, stream);
    share->samples_before = samples_before;
    return draws;
}

static berth_tensor *drop(layer_call *call, berth_tensor *x) {
    double rate = option_number(call->config, "rate");
    if (rate == 1) {
        berth_tensor *zero = berth_op_fill(call->graph, BERTH_SCALAR, 0);
        return berth_op_select(call->graph, zero, x, zero);
    }
    return berth_op_dropout(call->graph, x, bt_layer_counter(call), rate, call->seed);
}

static bool drops(const layer_call *call) {
    return call->training && option_number(call->config, "rate") > 0;
}

/* The same for the layers whose formulas divide by what is kept. */
static bool drops_some(layer_call *call) {
    if (call->training && option_number(call->config, "rate") == 1) {
        bt_graph_refuse(call->graph, "%s cannot train with a rate of 1; lower it",
                        call->config->class->name);
    }
    return drops(call);
}

/* As in Keras, an open size is the input's at the same place from the front, and the whole is then
 * broadcast from the back. A first size above 1 stands for the batch, however that is divided. */
static berth_tensor *draw_in_noise_shape(layer_call *call, const berth_tensor *x) {
    const berth_option *given = bt_option(call->config, "noise_shape");
    const berth_shape *whole = &x->type.shape;
    if (given->type == BERTH_OPTION_NONE) {
        return bt_draw_for_samples(call, *whole, 0, 1, 0);
    }
    berth_shape shape = {(int64_t)given->count};
    bool has_samples = shape.rank == whole->rank && given->numbers[0] != 1;
    bool fits = shape.rank <= whole->rank;
    for (int64_t axis = 0; fits && axis < shape.rank; axis++) {
        int64_t size = (int64_t)given->numbers[axis];
        bool is_open = size == BERTH_OPEN_SIZE || (axis == 0 && has_samples);
        shape.dims[axis] = is_open ? whole->dims[axis] : size;
        int64_t beside = whole->dims[axis + whole->rank - shape.rank];
        fits = (shape.dims[axis] == 1 || shape.dims[axis] == beside) &&
               (axis > 0 || has_samples || !is_open);
    }
    if (!fits) {
        berth_shape sample = bt_shape_drop(whole, 0, 1);
        bt_graph_refuse(call->graph,
                        "noise_shape does not fit a batch of samples of %s; give each axis, the "
                        "batch first, as None or 1",
                        bt_shape_text(&sample).text);
        return NULL;
    }
    return (has_samples ? bt_draw_for_samples : bt_draw_for_batch)(call, shape, 0, 1, 0);
}

static berth_tensor *call_dropout(layer_call *call, berth_tensor *x) {
    if (!drops(call)) {
        return x;
    }
    if (!option_is_set(call->config, "noise_shape") || option_number(call->config, "rate") == 1) {
        return drop(call, x);
    }
    berth_tensor *draws = draw_in_noise_shape(call, x);
    return bt_config_formula(call->graph, call->config, "u >= rate ? x * (1 / (1 - rate)) : 0",
                             {"x", tensor_term(x)}, {"u", tensor_term(draws)});
}

/* The variant is the number of dimensions. */
static berth_tensor *call_spatial_dropout(layer_call *call, berth_tensor *x) {
    int dimensions = (int)call->config->class->variant;
    if (!bt_layer_expect_spatial(call, x, dimensions) || !drops(call)) {
        return x;
    }
    berth_shape channels = bt_shape_keeping(x, 1U | 1U << (dimensions + 1));
    return berth_op_multiply(call->graph, x, drop(call, berth_op_fill(call->graph, channels, 1)));
}

/* What is dropped gets the value that SELU tends to, and then the mean and the variance are put
 * back to 0 and 1. */
static berth_tensor *call_alpha_dropout(layer_call *call, berth_tensor *x) {
    static const double saturation = -1.7580993408473766;
    if (!drops_some(call)) {
        return x;
    }
    berth_tensor *draws = draw_in_noise_shape(call, x);
    return bt_config_formula(call->graph, call->config,
                             "a = 1 / sqrt((1 - rate) * (1 + rate * low * low));"
                             "a * (u >= rate ? x : low) - a * low * rate",
                             {"x", tensor_term(x)}, {"u", tensor_term(draws)},
                             {"low", number_term(saturation)});
}

static berth_tensor *draw_noise(layer_call *call, const berth_tensor *x, double mean,
                                double deviation) {
    return berth_op_random_normal(call->graph, x->type.shape, bt_layer_counter(call), mean,
                                  deviation, call->seed);
}

static berth_tensor *call_gaussian_dropout(layer_call *call, berth_tensor *x) {
    double rate = option_number(call->config, "rate");
    return drops_some(call)
               ? berth_op_multiply(call->graph, x, draw_noise(call, x, 1, sqrt(rate / (1 - rate))))
               : x;
}

static berth_tensor *call_gaussian_noise(layer_call *call, berth_tensor *x) {
    double deviation = option_number(call->config, "stddev");
    return call->training && deviation > 0
               ? berth_op_add(call->graph, x, draw_noise(call, x, 0, deviation))
               : x;
}

static const option dropout_options[] = {
    {"rate", OPTION_NUMBER, SHARE_RANGE, .required = true},
    SEED_OPTION,
    {0},
};

static const option shape_options[] = {
    {"noise_shape", OPTION_INTEGERS, NONE_AT_FIRST, COUNT_RANGE, .takes_open_size = true},
    {0},
};

static const option format_options[] = {DATA_FORMAT_OPTION, {0}};

// clang-format off
#define CLASS(name, short_name, function, dimensions, ...) \
    {BERTH_CONFIG_LAYER, name, short_name, {__VA_ARGS__}, \
     METHODS(function, DATA_MOVED, MASK_KEPT, .may_pass_on = true), dimensions}
// clang-format on

const config_class bt_random_classes[] = {
    CLASS("Dropout", "dropout", call_dropout, 0, dropout_options, shape_options),
    CLASS("SpatialDropout1D", "spatial_dropout1d", call_spatial_dropout, 1, dropout_options),
    CLASS("SpatialDropout2D", "spatial_dropout2d", call_spatial_dropout, 2, dropout_options,
          format_options),
    CLASS("SpatialDropout3D", "spatial_dropout3d", call_spatial_dropout, 3, dropout_options,
          format_options),
    CLASS("AlphaDropout", "alpha_dropout", call_alpha_dropout, 0, dropout_options, shape_options),
    CLASS("GaussianDropout", "gaussian_dropout", call_gaussian_dropout, 0, dropout_options),
    CLASS("GaussianNoise", "gaussian_noise", call_gaussian_noise, 0,
          OPTIONS({"stddev", OPTION_NUMBER, POSITIVE_RANGE, .required = true}, SEED_OPTION)),
    {0},
};

berth_config *berth_dropout(double rate) {
    return berth_set_number(berth_config_from_class("Dropout"), "rate", rate);
}

berth_config *berth_spatial_dropout1d(double rate) {
    return berth_set_number(berth_config_from_class("SpatialDropout1D"), "rate", rate);
}

berth_config *berth_spatial_dropout2d(double rate) {
    return berth_set_number(berth_config_from_class("SpatialDropout2D"), "rate", rate);
}

berth_config *berth_gaussian_noise(double stddev) {
    return berth_set_number(berth_config_from_class("GaussianNoise"), "stddev", stddev);
}
