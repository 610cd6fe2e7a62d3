/* The metrics that are means over samples: the accuracies and the root mean squared error. */
#include <math.h>

#include "model/objectives/objective.h"

bool bt_accuracy_is_binary(berth_shape output) {
    return output.rank == 0 || output.dims[output.rank - 1] == 1;
}

berth_config *bt_accuracy_resolve(const berth_config *accuracy, berth_shape output,
                                  target_kind targets) {
    if (bt_accuracy_is_binary(output)) {
        return berth_set_number(berth_config_from_class("BinaryAccuracy"), "threshold",
                                option_number(accuracy, "threshold"));
    }
    return berth_config_from_class(targets == TARGET_CLASSES ? "SparseCategoricalAccuracy"
                                                             : "CategoricalAccuracy");
}

/* Softmax keeps the order of its inputs, so a training step need not compute it. */
static berth_tensor *ranked_scores(const comparison *self) {
    const graph_node *node = self->output->producer;
    return node != NULL && node->op.kind == OP_SOFTMAX ? node->inputs[0] : self->output;
}

static berth_tensor *labels(const comparison *self) {
    bool numbered = self->targets->type.dtype == BERTH_INT32;
    return numbered ? self->targets : berth_op_argmax(self->graph, self->targets);
}

static berth_tensor *first_choices(comparison *self, const berth_config *config) {
    (void)config;
    return berth_op_label_match(self->graph, ranked_scores(self), labels(self));
}

static berth_tensor *top_choices(comparison *self, const berth_config *config) {
    return berth_op_label_in_top(self->graph, self->output, labels(self),
                                 (int32_t)option_integer(config, "k"));
}

static berth_tensor *binary_choices(comparison *self, const berth_config *config) {
    berth_graph *graph = self->graph;
    berth_tensor *threshold =
        berth_op_fill(graph, BERTH_SCALAR, option_number(config, "threshold"));
    return berth_op_equal(graph, self->targets, berth_op_greater(graph, self->output, threshold));
}

static const option top_options[] = {{"k", OPTION_INTEGER, COUNT_RANGE, .initial = 5}, {0}};

static const option binary_options[] = {{"threshold", OPTION_NUMBER, FLOAT_RANGE, .initial = 0.5},
                                        {0}};

#define RANKING(kind, function) SCORES(kind, true, true, .terms = (function))

/* "accuracy" has no methods: it is replaced by the class that it stands for. */
const config_class bt_metric_classes[] = {
    {BERTH_CONFIG_METRIC, "accuracy", "accuracy", {binary_options}, .alias = "acc"},
    {BERTH_CONFIG_METRIC, "SparseCategoricalAccuracy", "sparse_categorical_accuracy",
     RANKING(TARGET_CLASSES, first_choices)},
    {BERTH_CONFIG_METRIC, "CategoricalAccuracy", "categorical_accuracy",
     RANKING(TARGET_VALUES, first_choices)},
    {BERTH_CONFIG_METRIC,
     "BinaryAccuracy",
     "binary_accuracy",
     {binary_options},
     SCORES(.higher_is_better = true, .takes_shares = true, .terms = binary_choices)},
    {BERTH_CONFIG_METRIC,
     "SparseTopKCategoricalAccuracy",
     "sparse_top_k_categorical_accuracy",
     {top_options},
     RANKING(TARGET_CLASSES, top_choices)},
    {BERTH_CONFIG_METRIC,
     "TopKCategoricalAccuracy",
     "top_k_categorical_accuracy",
     {top_options},
     RANKING(TARGET_VALUES, top_choices)},
    {BERTH_CONFIG_METRIC, "RootMeanSquaredError", "root_mean_squared_error",
     SCORES(FORMULA("square(p - y)"), .finish = sqrt, .ignores_masks = true), .alias = "rmse"},
    {0},
};

berth_config *berth_accuracy(void) {
    return berth_config_from_class("accuracy");
}

berth_config *berth_sparse_top_k_accuracy(int64_t k) {
    return berth_set_number(berth_config_from_class("SparseTopKCategoricalAccuracy"), "k",
                            (double)k);
}

berth_config *berth_top_k_accuracy(int64_t k) {
    return berth_set_number(berth_config_from_class("TopKCategoricalAccuracy"), "k", (double)k);
}

berth_config *berth_root_mean_squared_error(void) {
    return berth_config_from_class("RootMeanSquaredError");
}
