/* The normalization layers. As in Keras, each variance is the biased one. */
#include <inttypes.h>
#include <math.h>

#include "core/graph/descriptor.h"
#include "core/ops/state/shares.h"
#include "model/layers/graph_parts.h"
#include "model/layers/layer.h"

/* Gamma or beta if its switch is on, or else NULL. */
static berth_tensor *optional_weight(layer_call *call, const char *flag, const char *name,
                                     berth_shape shape) {
    if (!option_flag(call->config, flag)) {
        return NULL;
    }
    return bt_layer_weight(call, (weight_spec){name, .shape = shape});
}

typedef struct {
    berth_tensor *mean;
    berth_tensor *variance;
} statistics;

/* The variance that the moving one follows, given the biased one of `samples` samples of `x`. */
static berth_tensor *corrected(const layer_call *call, berth_tensor *variance,
                               const berth_tensor *x, int64_t samples) {
    if (!bt_graph_usable(call->graph)) {
        return NULL;
    }
    const berth_option *lost = bt_option(call->config, "moving_variance_ddof");
    double count = (double)samples * (double)type_rows(&x->type) / (double)call->graph->share.count;
    double factor = 1;
    for (size_t i = 0; i < lost->count; i++) {
        factor *= count > lost->numbers[i] ? count / (count - lost->numbers[i]) : 1;
    }
    return scale_term(call->graph, variance, factor);
}

static berth_tensor *sum_places(const layer_call *call, berth_tensor *x) {
    berth_tensor *sum = berth_op_sum(call->graph, x, 0, -2);
    return option_flag(call->config, "synchronized") ? bt_shares_sum(call->graph, sum) : sum;
}

/* Those of the places that count, whose number Keras raises by its epsilon. */
static statistics masked_moments(const layer_call *call, berth_tensor *x, berth_tensor *mask) {
    static const double margin = 1e-7;
    berth_graph *graph = call->graph;
    berth_tensor *count =
        berth_op_affine(graph, sum_places(call, bt_spread_mask(graph, mask)), 1, margin);
    berth_tensor *mean =
        berth_op_divide(graph, sum_places(call, bt_where_unmasked(graph, x, mask, 0)), count);
    berth_tensor *centred = bt_where_unmasked(graph, berth_op_subtract(graph, x, mean), mask, 0);
    berth_tensor *squares = sum_places(call, berth_op_square(graph, centred));
    return (statistics){mean, berth_op_divide(graph, squares, count)};
}

/* Returns the statistics to normalize `x` by. Unless they are synchronized, each share of a batch
 * has its own, and the moving ones follow their mean. */
static statistics follow_batch(layer_call *call, berth_tensor *x, statistics moving) {
    berth_graph *graph = call->graph;
    statistics used;
    berth_tensor *mask = call->inputs->mask;
    if (mask != NULL) {
        used = masked_moments(call, x, mask);
    } else {
        berth_op_moments(graph, x, &used.mean, &used.variance);
    }
    statistics followed;
    if (option_flag(call->config, "synchronized")) {
        if (mask == NULL) {
            bt_shares_moments(graph, &used.mean, &used.variance);
        }
        followed = (statistics){used.mean, corrected(call, used.variance, x, graph->share.batch)};
    } else {
        followed.mean = bt_shares_mean(graph, used.mean);
        followed.variance =
            bt_shares_mean(graph, corrected(call, used.variance, x, graph->share.count));
    }
    /* The parts of a batch move the statistics as far in all as the whole would. */
    double momentum = pow(option_number(call->config, "momentum"), call->share);
    berth_op_blend(graph, moving.mean, followed.mean, momentum, 1 - momentum);
    berth_op_blend(graph, moving.variance, followed.variance, momentum, 1 - momentum);
    return used;
}

static berth_tensor *call_batch_normalization(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    int axis = bt_layer_axis(call, x, option_number(call->config, "axis"));
    berth_shape shape = BERTH_SHAPE(x->type.shape.dims[axis]);
    berth_tensor *gamma = optional_weight(call, "scale", "gamma", shape);
    berth_tensor *beta = optional_weight(call, "center", "beta", shape);
    berth_tensor *moving_mean = bt_layer_weight(
        call, (weight_spec){"moving_mean", shape, .fixed = true, .follows_batches = true});
    berth_tensor *moving_variance = bt_layer_weight(
        call, (weight_spec){"moving_variance", shape, .fixed = true, .follows_batches = true});

    if (call->inputs->mask != NULL && axis != x->type.shape.rank - 1) {
        bt_graph_refuse(graph, "an input with a mask can be normalized only along its last axis");
    }
    int last = (int)x->type.shape.rank - 1;
    x = bt_move_axis(graph, x, axis, last);
    statistics used = {moving_mean, moving_variance};
    if (call->training && layer_is_trainable(call->layer, call->config)) {
        used = follow_batch(call, x, used);
    } else if (call->shared) {
        /* Another call may move the statistics before this one's gradient reads them. */
        used.mean = berth_op_affine(graph, moving_mean, 1, 0);
        used.variance = berth_op_affine(graph, moving_variance, 1, 0);
    }
    berth_tensor *scale = gamma != NULL ? gamma : berth_op_fill(graph, shape, 1);
    berth_tensor *offset = beta != NULL ? beta : berth_op_fill(graph, shape, 0);
    berth_tensor *y = berth_op_batch_norm(graph, x, used.mean, used.variance, scale, offset,
                                          option_number(call->config, "epsilon"));
    return bt_move_axis(graph, y, last, axis);
}

/* A weight as a vector, or NULL if its switch is off. */
static berth_tensor *optional_row(layer_call *call, const char *flag, const char *name,
                                  berth_shape shape) {
    berth_tensor *weight = optional_weight(call, flag, name, shape);
    return weight == NULL
               ? NULL
               : berth_op_reshape(call->graph, weight, BERTH_SHAPE(berth_shape_count(shape)));
}

/* Keras's `rms_scaling` divides by the deviation, and leaves the mean in. */
static berth_tensor *scale_by_deviation(layer_call *call, berth_tensor *rows, berth_shape row) {
    berth_graph *graph = call->graph;
    const int last[] = {-1};
    berth_tensor *gamma =
        berth_op_reshape(graph, bt_layer_weight(call, (weight_spec){"gamma", row}),
                         BERTH_SHAPE(berth_shape_count(row)));
    berth_tensor *mean = berth_op_reduce(graph, rows, BERTH_REDUCE_MEAN, last, 1, true);
    berth_tensor *squares = berth_op_square(graph, berth_op_subtract(graph, rows, mean));
    berth_tensor *variance = berth_op_reduce(graph, squares, BERTH_REDUCE_MEAN, last, 1, true);
    return bt_config_formula(graph, call->config, "x * rsqrt(variance + epsilon) * gamma",
                             {"x", tensor_term(rows)}, {"variance", tensor_term(variance)},
                             {"gamma", tensor_term(gamma)});
}

static berth_tensor *call_layer_normalization(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    unsigned axes = bt_layer_some_axes(call, x, "axis");
    berth_shape row = bt_shape_of_axes(x, axes);
    if (option_flag(call->config, "rms_scaling")) {
        return bt_from_rows(graph, scale_by_deviation(call, bt_as_rows(graph, x, axes), row), x,
                            axes);
    }
    berth_tensor *gamma = optional_row(call, "scale", "gamma", row);
    berth_tensor *beta = optional_row(call, "center", "beta", row);
    berth_tensor *y = berth_op_layer_norm(graph, bt_as_rows(graph, x, axes), gamma, beta,
                                          option_number(call->config, "epsilon"));
    return bt_from_rows(graph, y, x, axes);
}

static berth_tensor *call_group_normalization(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    const berth_shape *shape = &x->type.shape;
    int axis = bt_layer_axis(call, x, option_number(call->config, "axis"));
    int64_t channels = shape->dims[axis];
    int64_t groups = option_integer(call->config, "groups");
    groups = groups < 0 ? channels : groups;
    if (groups == 0 || channels % groups != 0) {
        bt_graph_refuse(graph,
                        "groups is %" PRId64 ", but must divide its %" PRId64
                        " channels, or be -1 for a group of each",
                        groups, channels);
        return NULL;
    }
    berth_tensor *gamma = optional_weight(call, "scale", "gamma", BERTH_SHAPE(channels));
    berth_tensor *beta = optional_weight(call, "center", "beta", BERTH_SHAPE(channels));
    const unsigned within_group = 1U << 1 | 1U << 3;
    berth_tensor *grouped =
        berth_op_reshape(graph, x,
                         BERTH_SHAPE(shape->dims[0], bt_shape_product(shape, 1, axis), groups,
                                     bt_shape_product(shape, axis, shape->rank) / groups));
    berth_tensor *y = berth_op_layer_norm(graph, bt_as_rows(graph, grouped, within_group), NULL,
                                          NULL, option_number(call->config, "epsilon"));
    y = berth_op_reshape(graph, bt_from_rows(graph, y, grouped, within_group), *shape);
    berth_shape along = bt_shape_keeping(x, 1U << axis);
    y = gamma == NULL ? y : berth_op_multiply(graph, y, berth_op_reshape(graph, gamma, along));
    return beta == NULL ? y : berth_op_add(graph, y, berth_op_reshape(graph, beta, along));
}

/* Keras broadcasts the scale against the last axes, whichever it was made for. */
static berth_tensor *call_rms_normalization(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    unsigned axes = bt_layer_some_axes(call, x, "axis");
    berth_shape row = bt_shape_of_axes(x, axes);
    if (axes >> (x->type.shape.rank - row.rank) != (1U << row.rank) - 1) {
        bt_graph_refuse(graph, "axis must be the last axis, or the last few; permute the others");
    }
    berth_tensor *scale =
        berth_op_reshape(graph, bt_layer_weight(call, (weight_spec){"scale", row, .start = 1}),
                         BERTH_SHAPE(berth_shape_count(row)));
    berth_tensor *y = berth_op_rms_norm(graph, bt_as_rows(graph, x, axes), scale,
                                        option_number(call->config, "epsilon"));
    return bt_from_rows(graph, y, x, axes);
}

berth_tensor *bt_unit_length(layer_call *call, berth_tensor *x, unsigned axes) {
    berth_graph *graph = call->graph;
    berth_tensor *squares =
        bt_sum_to_shape(graph, berth_op_square(graph, x), bt_shape_keeping(x, ~axes));
    return bt_config_formula(graph, call->config,
                             "x * rsqrt(maximum(squares, least_norm * least_norm))",
                             {"x", tensor_term(x)}, {"squares", tensor_term(squares)});
}

static berth_tensor *call_unit_normalization(layer_call *call, berth_tensor *x) {
    return bt_unit_length(call, x, bt_layer_some_axes(call, x, "axis"));
}

static const option shared_options[] = {
    {"epsilon", OPTION_NUMBER, POSITIVE_RANGE, .initial = 1e-3},
    {"center", OPTION_FLAG, .initial = true},
    {"scale", OPTION_FLAG, .initial = true},
    TRAINED_WEIGHT(gamma, "Ones"),
    TRAINED_WEIGHT(beta, "Zeros"),
    {0},
};

const config_class bt_normalization_classes[] = {
    {BERTH_CONFIG_LAYER,
     "BatchNormalization",
     "batch_normalization",
     {OPTIONS({"axis", OPTION_INTEGER, AXIS_RANGE, .initial = -1},
              {"momentum", OPTION_NUMBER, SHARE_RANGE, .initial = 0.99},
              {"synchronized", OPTION_FLAG}, INITIALIZER(moving_mean, "Zeros"),
              INITIALIZER(moving_variance, "Ones"),
              {"moving_variance_ddof", OPTION_NUMBERS, NONE_AT_FIRST, POSITIVE_RANGE,
               .tells_version = true}),
      shared_options},
     METHODS(call_batch_normalization, .masks = MASK_KEPT)},
    {BERTH_CONFIG_LAYER,
     "LayerNormalization",
     "layer_normalization",
     {OPTIONS({"axis", OPTION_INTEGERS, AXIS_RANGE, .initial = -1}, {"rms_scaling", OPTION_FLAG}),
      shared_options},
     METHODS(call_layer_normalization, .masks = MASK_KEPT)},
    {BERTH_CONFIG_LAYER,
     "GroupNormalization",
     "group_normalization",
     {OPTIONS({"groups", OPTION_INTEGER, .low = -1, .limit = 0x1p31, .initial = 32},
              {"axis", OPTION_INTEGER, AXIS_RANGE, .initial = -1}),
      shared_options},
     METHODS(call_group_normalization, .masks = MASK_KEPT)},
    {BERTH_CONFIG_LAYER,
     "RMSNormalization",
     "rms_normalization",
     {OPTIONS({"axis", OPTION_INTEGERS, AXIS_RANGE, .initial = -1},
              {"epsilon", OPTION_NUMBER, POSITIVE_RANGE, .initial = 1e-6})},
     METHODS(call_rms_normalization)},
    {BERTH_CONFIG_LAYER,
     "UnitNormalization",
     "unit_normalization",
     {OPTIONS({"axis", OPTION_NUMBERS, AXIS_RANGE, .is_whole = true, .initial = -1},
              LEAST_NORM_OPTION(1e-12))},
     METHODS(call_unit_normalization, .masks = MASK_KEPT)},
    {0},
};

berth_config *berth_batch_normalization(void) {
    return berth_config_from_class("BatchNormalization");
}

berth_config *berth_layer_normalization(void) {
    return berth_config_from_class("LayerNormalization");
}

berth_config *berth_group_normalization(int64_t groups) {
    return berth_set_number(berth_config_from_class("GroupNormalization"), "groups",
                            (double)groups);
}

berth_config *berth_rms_normalization(void) {
    return berth_config_from_class("RMSNormalization");
}

berth_config *berth_unit_normalization(void) {
    return berth_config_from_class("UnitNormalization");
}
