/* The losses and the metrics. */
#include "model/objective.h"

#include <math.h>

/* Keras's epsilon, which keeps a probability away from 0 and 1 before its logarithm is taken. */
static const double probability_margin = 1e-7;

/* What a softmax was applied to, or NULL if `output` is not one. */
static berth_tensor *logits_of(const berth_tensor *output) {
    const graph_node *node = output->producer;
    return node != NULL && node->op.kind == OP_SOFTMAX ? node->inputs[0] : NULL;
}

static berth_tensor *squared_errors(berth_graph *graph, const void *settings, berth_tensor *output,
                                    berth_tensor *targets) {
    (void)settings;
    return berth_op_square(graph, berth_op_subtract(graph, output, targets));
}

const objective_class bt_loss_mean_squared_error = {
    {CONFIG_LOSS, "MeanSquaredError", "mean_squared_error", "mse", NULL, 0},
    TARGET_VALUES,
    squared_errors,
    NULL,
};

berth_config *berth_mean_squared_error(void) {
    return bt_config_create(&bt_loss_mean_squared_error.base);
}

const objective_class bt_metric_root_mean_squared_error = {
    {CONFIG_METRIC, "RootMeanSquaredError", "root_mean_squared_error", "rmse", NULL, 0},
    TARGET_VALUES,
    squared_errors,
    sqrt,
};

berth_config *berth_root_mean_squared_error(void) {
    return bt_config_create(&bt_metric_root_mean_squared_error.base);
}

typedef struct {
    bool from_logits;
} crossentropy_settings;

static const option crossentropy_options[] = {
    {OPTION(crossentropy_settings, from_logits, OPTION_FLAG)},
    {0},
};

/* Like Keras on TensorFlow, it looks behind a final softmax, and so stays exact when saturated. */
static berth_tensor *crossentropies(berth_graph *graph, const void *settings, berth_tensor *output,
                                    berth_tensor *targets) {
    berth_tensor *logits = logits_of(output);
    if (logits == NULL && ((const crossentropy_settings *)settings)->from_logits) {
        logits = output;
    } else if (logits == NULL) {
        logits = berth_op_log(
            graph, berth_op_clip(graph, output, probability_margin, 1 - probability_margin));
    }
    return berth_op_softmax_cross_entropy(graph, logits, targets);
}

const objective_class bt_loss_sparse_categorical_crossentropy = {
    {CONFIG_LOSS, "SparseCategoricalCrossentropy", "sparse_categorical_crossentropy", NULL,
     crossentropy_options, sizeof(crossentropy_settings)},
    TARGET_CLASSES,
    crossentropies,
    NULL,
};

berth_config *berth_sparse_categorical_crossentropy(void) {
    return bt_config_create(&bt_loss_sparse_categorical_crossentropy.base);
}

/* Softmax keeps the order of its inputs, so a training step need not compute it. */
static berth_tensor *matches(berth_graph *graph, const void *settings, berth_tensor *output,
                             berth_tensor *targets) {
    (void)settings;
    berth_tensor *logits = logits_of(output);
    return berth_op_label_match(graph, logits != NULL ? logits : output, targets);
}

const objective_class bt_metric_accuracy = {
    {CONFIG_METRIC, "SparseCategoricalAccuracy", "accuracy", "sparse_categorical_accuracy", NULL,
     0},
    TARGET_CLASSES,
    matches,
    NULL,
};

berth_config *berth_accuracy(void) {
    return bt_config_create(&bt_metric_accuracy.base);
}
