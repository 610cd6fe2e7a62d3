/* BatchNormalization over the last axis. As in Keras, the moving variance is the biased one. */
#include <float.h>

#include "model/layer.h"

typedef struct {
    double momentum;
    double epsilon;
    bool center;
    bool scale;
} norm_settings;

static const option options[] = {
    {OPTION(norm_settings, momentum, OPTION_NUMBER), .low = 0, .limit = 1 + DBL_EPSILON,
     .initial = 0.99},
    {OPTION(norm_settings, epsilon, OPTION_NUMBER), POSITIVE_RANGE, .initial = 1e-3},
    {OPTION(norm_settings, center, OPTION_FLAG), .initial = true},
    {OPTION(norm_settings, scale, OPTION_FLAG), .initial = true},
    {0},
};

static berth_tensor *call_batch_normalization(layer_call *call, berth_tensor *x) {
    const norm_settings *settings = config_settings(call->layer->config);
    berth_graph *graph = call->graph;
    if (!bt_layer_expect_rank(call, x, 1, BERTH_MAX_RANK, "at least a vector")) {
        return NULL;
    }
    berth_shape shape = BERTH_SHAPE(type_columns(&x->type));
    berth_tensor *gamma =
        settings->scale ? bt_layer_weight(call, (weight_spec){"gamma", shape, START_ONES, true})
                        : berth_op_fill(graph, shape, 1);
    berth_tensor *beta =
        settings->center ? bt_layer_weight(call, (weight_spec){"beta", shape, START_ZEROS, true})
                         : berth_op_fill(graph, shape, 0);
    berth_tensor *moving_mean =
        bt_layer_weight(call, (weight_spec){"moving_mean", shape, START_ZEROS, false});
    berth_tensor *moving_variance =
        bt_layer_weight(call, (weight_spec){"moving_variance", shape, START_ONES, false});

    berth_tensor *mean = moving_mean;
    berth_tensor *variance = moving_variance;
    if (call->training) {
        berth_op_moments(graph, x, &mean, &variance);
        berth_op_blend(graph, moving_mean, mean, settings->momentum, 1 - settings->momentum);
        berth_op_blend(graph, moving_variance, variance, settings->momentum,
                       1 - settings->momentum);
    }
    return berth_op_batch_norm(graph, x, mean, variance, gamma, beta, settings->epsilon);
}

const layer_class bt_layer_batch_normalization = {
    {CONFIG_LAYER, "BatchNormalization", "batch_normalization", NULL, options,
     sizeof(norm_settings)},
    call_batch_normalization,
};

berth_config *berth_batch_normalization(void) {
    return bt_config_create(&bt_layer_batch_normalization.base);
}
