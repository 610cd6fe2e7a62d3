/* BatchNormalization and LayerNormalization. As in Keras, both divide by a biased variance. */
#include <math.h>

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
    const berth_shape *shape = &x->type.shape;
    double count = (double)(samples * bt_shape_product(shape, 1, shape->rank - 1));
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

/* Moves the axes whose bits are set behind the others, or with `undoes` back again. */
static berth_tensor *move_to_end(berth_graph *graph, berth_tensor *x, unsigned axes, bool undoes) {
    int rank = (int)berth_tensor_shape(x).rank;
    int order[BERTH_MAX_RANK];
    bool moves = false;
    int place = 0;
    for (unsigned is_last = 0; is_last <= 1; is_last++) {
        for (int axis = 0; axis < rank; axis++) {
            if ((axes >> axis & 1) == is_last) {
                order[undoes ? axis : place] = undoes ? place : axis;
                moves |= axis != place++;
            }
        }
    }
    return moves ? berth_op_permute(graph, x, order, (size_t)rank) : x;
}

/* A weight as a vector, or NULL if its switch is off. */
static berth_tensor *optional_row(layer_call *call, const char *flag, const char *name,
                                  berth_shape shape) {
    berth_tensor *weight = optional_weight(call, flag, name, shape);
    return weight == NULL
               ? NULL
               : berth_op_reshape(call->graph, weight, BERTH_SHAPE(berth_shape_count(shape)));
}

static berth_tensor *call_layer_normalization(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    unsigned axes = bt_layer_axes(call, x, "axis");
    if (axes == 0) {
        bt_graph_refuse(graph, "axis is an empty list");
    }
    if (!bt_graph_usable(graph)) {
        return NULL;
    }
    berth_shape row = bt_shape_of_axes(x, axes);
    berth_tensor *gamma = optional_row(call, "scale", "gamma", row);
    berth_tensor *beta = optional_row(call, "center", "beta", row);
    berth_shape rows = bt_shape_of_axes(x, ~axes);
    rows.dims[rows.rank++] = berth_shape_count(row);
    berth_tensor *moved = move_to_end(graph, x, axes, false);
    berth_tensor *y = berth_op_layer_norm(graph, berth_op_reshape(graph, moved, rows), gamma, beta,
                                          option_number(call->config, "epsilon"));
    return move_to_end(graph, berth_op_reshape(graph, y, berth_tensor_shape(moved)), axes, true);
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
     {OPTIONS({"axis", OPTION_INTEGERS, AXIS_RANGE, .initial = -1}), shared_options},
     METHODS(call_layer_normalization, .masks = MASK_KEPT)},
    {0},
};

berth_config *berth_batch_normalization(void) {
    return berth_config_from_class("BatchNormalization");
}

berth_config *berth_layer_normalization(void) {
    return berth_config_from_class("LayerNormalization");
}
