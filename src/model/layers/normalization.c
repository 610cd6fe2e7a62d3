/* BatchNormalization and LayerNormalization. As in Keras, both divide by a biased variance. */
#include <math.h>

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

/* Each is by share. */
typedef struct {
    berth_tensor *x[MAX_REPLICAS];
    berth_tensor *mean[MAX_REPLICAS];
    berth_tensor *variance[MAX_REPLICAS];
} statistics;

/* The batch's variance is the mean of each share's own, and of its distance from the batch's mean.
 * Sums of squares would need one exchange less, but lose the digits of a small variance. */
static void synchronize(replica_set *replicas, statistics *self) {
    berth_graph *graph = replicas->graph;
    berth_tensor *mean = bt_replicas_mean(replicas, self->mean);
    berth_tensor *terms[MAX_REPLICAS];
    for (size_t i = 0; i < replicas->count; i++) {
        berth_tensor *distance = berth_op_subtract(graph, self->mean[i], mean);
        terms[i] = berth_op_add(graph, self->variance[i], berth_op_square(graph, distance));
    }
    berth_tensor *variance = bt_replicas_mean(replicas, terms);
    for (size_t i = 0; i < replicas->count; i++) {
        self->mean[i] = mean;
        self->variance[i] = variance;
    }
}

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

static void follow_batch(layer_call *call, replica_set *replicas, statistics *self) {
    berth_tensor *moving_mean = self->mean[0];
    berth_tensor *moving_variance = self->variance[0];
    /* The parts of a batch move the statistics as far in all as the whole would. */
    double momentum = pow(option_number(call->config, "momentum"), call->share);
    for (size_t i = 0; i < replicas->count; i++) {
        bt_replicas_enter(replicas, i);
        berth_op_moments(call->graph, self->x[i], &self->mean[i], &self->variance[i]);
    }
    if (replicas->is_shared && option_flag(call->config, "synchronized")) {
        synchronize(replicas, self);
        berth_op_blend(call->graph, moving_mean, self->mean[0], momentum, 1 - momentum);
        berth_op_blend(call->graph, moving_variance,
                       corrected(call, self->variance[0], self->x[0], replicas->samples), momentum,
                       1 - momentum);
        return;
    }
    berth_tensor *variances[MAX_REPLICAS];
    for (size_t i = 0; i < replicas->count; i++) {
        bt_replicas_enter(replicas, i);
        variances[i] = corrected(call, self->variance[i], self->x[i], replicas->shares[i].count);
    }
    bt_replicas_blend(replicas, moving_mean, self->mean, momentum);
    bt_replicas_blend(replicas, moving_variance, variances, momentum);
}

static void call_batch_normalization(layer_call *call, replica_set *replicas,
                                     berth_tensor **outputs) {
    berth_graph *graph = call->graph;
    int axis = bt_layer_axis(call, call->inputs[0], option_number(call->config, "axis"));
    berth_shape shape = BERTH_SHAPE(call->inputs[0]->type.shape.dims[axis]);
    berth_tensor *gamma = optional_weight(call, "scale", "gamma", shape);
    berth_tensor *beta = optional_weight(call, "center", "beta", shape);
    berth_tensor *moving_mean = bt_layer_weight(
        call, (weight_spec){"moving_mean", shape, .fixed = true, .follows_batches = true});
    berth_tensor *moving_variance = bt_layer_weight(
        call, (weight_spec){"moving_variance", shape, .fixed = true, .follows_batches = true});

    bool follows = call->training && option_flag(call->config, "trainable");
    /* Another call may move the statistics before this one's gradient reads them. */
    bool copies = !follows && call->shared;
    statistics used = {0};
    for (size_t i = 0; i < replicas->count; i++) {
        bt_replicas_enter(replicas, i);
        used.x[i] = bt_swap_with_last(graph, call->inputs[i], axis);
        used.mean[i] = copies ? berth_op_affine(graph, moving_mean, 1, 0) : moving_mean;
        used.variance[i] = copies ? berth_op_affine(graph, moving_variance, 1, 0) : moving_variance;
    }
    if (follows) {
        follow_batch(call, replicas, &used);
    }
    for (size_t i = 0; i < replicas->count; i++) {
        bt_replicas_enter(replicas, i);
        berth_tensor *scale = gamma != NULL ? gamma : berth_op_fill(graph, shape, 1);
        berth_tensor *offset = beta != NULL ? beta : berth_op_fill(graph, shape, 0);
        berth_tensor *y =
            berth_op_batch_norm(graph, used.x[i], used.mean[i], used.variance[i], scale, offset,
                                option_number(call->config, "epsilon"));
        outputs[i] = bt_swap_with_last(graph, y, axis);
    }
}

/* The mean over the axes whose bits are set, which stay as axes of size 1. */
static berth_tensor *mean_over(berth_graph *graph, berth_tensor *x, unsigned axes) {
    berth_shape kept = bt_shape_keeping(x, ~axes);
    for (int last = (int)kept.rank - 1; last > 0; last--) {
        if ((axes & 1U << last) != 0) {
            int first = last;
            while ((axes & 1U << (first - 1)) != 0) {
                first--;
            }
            x = berth_op_mean(graph, x, first, last);
            last = first;
        }
    }
    return berth_op_reshape(graph, x, kept);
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
    berth_tensor *gamma = optional_weight(call, "scale", "gamma", bt_shape_of_axes(x, axes));
    berth_tensor *beta = optional_weight(call, "center", "beta", bt_shape_of_axes(x, axes));
    berth_shape spread = bt_shape_keeping(x, axes);

    berth_tensor *centred = berth_op_subtract(graph, x, mean_over(graph, x, axes));
    berth_tensor *variance = mean_over(graph, berth_op_square(graph, centred), axes);
    berth_tensor *padded =
        berth_op_affine(graph, variance, 1, option_number(call->config, "epsilon"));
    berth_tensor *y = berth_op_divide(graph, centred, berth_op_sqrt(graph, padded));
    if (gamma != NULL) {
        y = berth_op_multiply(graph, y, berth_op_reshape(graph, gamma, spread));
    }
    return beta == NULL ? y : berth_op_add(graph, y, berth_op_reshape(graph, beta, spread));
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
     METHODS(NULL, .call_on_shares = call_batch_normalization)},
    {BERTH_CONFIG_LAYER,
     "LayerNormalization",
     "layer_normalization",
     {OPTIONS({"axis", OPTION_INTEGERS, AXIS_RANGE, .initial = -1}), shared_options},
     METHODS(call_layer_normalization)},
    {0},
};

berth_config *berth_batch_normalization(void) {
    return berth_config_from_class("BatchNormalization");
}

berth_config *berth_layer_normalization(void) {
    return berth_config_from_class("LayerNormalization");
}
