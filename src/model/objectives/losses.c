/* The losses, each of which can also be a metric. */
#include "model/layers/graph_parts.h"
#include "model/objectives/objective.h"

/* Keras's epsilon, which keeps a probability away from 0 and 1 before its logarithm is taken. */
static const double probability_margin = 1e-7;

berth_tensor *bt_formula_terms(comparison *self, const berth_config *config) {
    return bt_config_formula(self->graph, config, objective_of(config)->formula,
                             {"y", tensor_term(self->targets)}, {"p", tensor_term(self->output)});
}

enum { BEHIND_EITHER, BEHIND_OWN, BEHIND_NONE };

static const char *const logit_searches[] = {
    [BEHIND_EITHER] = "either", [BEHIND_OWN] = "own", [BEHIND_NONE] = "none", NULL};

/* The logits of an output, or NULL if it must be taken as probabilities. Like Keras on TensorFlow,
 * this looks behind a final softmax or sigmoid, whichever the loss expects, and so stays exact
 * when saturated. Earlier versions looked only behind the loss's own function, or not at all. */
static berth_tensor *logits_of(const comparison *self, const berth_config *config) {
    const graph_node *node = self->output->producer;
    bool softmax = node != NULL && node->op.kind == OP_SOFTMAX;
    bool sigmoid = node != NULL && node->op.kind == OP_UNARY &&
                   node->op.attributes.unary.function == UNARY_SIGMOID;
    bool declared = option_flag(config, "from_logits");
    const bool found[] = {
        [BEHIND_EITHER] = softmax || sigmoid,
        [BEHIND_OWN] = !declared && (objective_of(config)->compares_classes ? softmax : sigmoid),
        [BEHIND_NONE] = false};
    if (node != NULL && found[option_integer(config, "logits_behind")]) {
        return node->inputs[0];
    }
    return declared ? self->output : NULL;
}

static berth_tensor *clipped(berth_graph *graph, berth_tensor *probabilities) {
    return berth_op_clip(graph, probabilities, probability_margin, 1 - probability_margin);
}

/* The logarithms of the output once each row sums to 1. */
static berth_tensor *log_shares(const comparison *self) {
    berth_graph *graph = self->graph;
    berth_shape column = self->output->type.shape;
    column.dims[column.rank - 1] = 1;
    berth_tensor *sums = berth_op_reshape(graph, berth_op_sum(graph, self->output, -1, -1), column);
    return berth_op_log(graph, clipped(graph, berth_op_divide(graph, self->output, sums)));
}

static berth_tensor *sparse_crossentropies(comparison *self, const berth_config *config) {
    berth_graph *graph = self->graph;
    berth_tensor *logits = logits_of(self, config);
    logits = logits != NULL ? logits : berth_op_log(graph, clipped(graph, self->output));
    berth_tensor *exact = berth_op_softmax_cross_entropy(graph, logits, self->targets);
    double smoothing = option_number(config, "label_smoothing");
    if (smoothing == 0) {
        return exact;
    }
    berth_tensor *logs = option_flag(config, "from_logits")
                             ? berth_op_log_softmax(graph, self->output)
                             : log_shares(self);
    berth_tensor *uniform = scale_term(graph, berth_op_mean(graph, logs, -1, -1), -smoothing);
    return berth_op_add(graph, scale_term(graph, exact, 1 - smoothing), uniform);
}

/* The targets, moved toward an even share of `classes`. */
static berth_tensor *smoothed(const comparison *self, const berth_config *config, int64_t classes) {
    double smoothing = option_number(config, "label_smoothing");
    if (smoothing == 0) {
        return self->targets;
    }
    return berth_op_affine(self->graph, self->targets, 1 - smoothing, smoothing / (double)classes);
}

static berth_tensor *categorical_crossentropies(comparison *self, const berth_config *config) {
    berth_graph *graph = self->graph;
    berth_tensor *logits = logits_of(self, config);
    berth_tensor *logs = logits != NULL ? berth_op_log_softmax(graph, logits) : log_shares(self);
    berth_tensor *targets = smoothed(self, config, type_columns(&self->output->type));
    berth_tensor *products = berth_op_multiply(graph, targets, logs);
    return scale_term(graph, berth_op_sum(graph, products, -1, -1), -1);
}

/* Each side's cost is computed by itself, so that neither is a difference of large numbers. */
static berth_tensor *binary_crossentropies(comparison *self, const berth_config *config) {
    berth_tensor *logits = logits_of(self, config);
    berth_tensor *x = logits != NULL ? logits : clipped(self->graph, self->output);
    return bt_graph_formula(self->graph,
                            logits != NULL ? "y * softplus(-x) + (1 - y) * softplus(x)"
                                           : "y * -log(x) + (1 - y) * -log(1 - x)",
                            {"x", tensor_term(x)}, {"y", tensor_term(smoothed(self, config, 2))});
}

static const char *const reductions[] = {[REDUCE_OVER_BATCH] = "sum_over_batch_size",
                                         [REDUCE_MEAN] = "mean",
                                         [REDUCE_SUM] = "sum",
                                         [REDUCE_OVER_WEIGHTS] = "mean_with_sample_weight",
                                         NULL};

static const option loss_options[] = {{"reduction", OPTION_CHOICE, .choices = reductions}, {0}};

static const option crossentropy_options[] = {
    {"from_logits", OPTION_FLAG},
    {"label_smoothing", OPTION_NUMBER, SHARE_RANGE},
    {"logits_behind", OPTION_CHOICE, .choices = logit_searches, .tells_version = true},
    {0},
};

const config_class bt_loss_classes[] = {
    {BERTH_CONFIG_LOSS,
     "SparseCategoricalCrossentropy",
     "sparse_categorical_crossentropy",
     {crossentropy_options, loss_options},
     SCORES(TARGET_CLASSES, .compares_classes = true, .terms = sparse_crossentropies)},
    {BERTH_CONFIG_LOSS,
     "CategoricalCrossentropy",
     "categorical_crossentropy",
     {crossentropy_options, loss_options},
     SCORES(.compares_classes = true, .takes_shares = true, .terms = categorical_crossentropies)},
    {BERTH_CONFIG_LOSS,
     "BinaryCrossentropy",
     "binary_crossentropy",
     {crossentropy_options, loss_options},
     SCORES(.takes_shares = true, .terms = binary_crossentropies),
     .alias = "bce"},
    {BERTH_CONFIG_LOSS,
     "MeanSquaredError",
     "mean_squared_error",
     {loss_options},
     SCORES(FORMULA("square(p - y)")),
     .alias = "mse"},
    {BERTH_CONFIG_LOSS,
     "MeanAbsoluteError",
     "mean_absolute_error",
     {loss_options},
     SCORES(FORMULA("abs(p - y)")),
     .alias = "mae"},
    {BERTH_CONFIG_LOSS,
     "Huber",
     "huber",
     {OPTIONS({"delta", OPTION_NUMBER, BOUND_RANGE, .initial = 1}), loss_options},
     /* With c the error held within +-delta, c (error - c / 2) is both of Huber's pieces. */
     SCORES(FORMULA("e = p - y; c = clip(e, -delta, delta); c * (e + c * -0.5)")),
     .alias = "huber_loss"},
    {0},
};

berth_config *berth_sparse_categorical_crossentropy(void) {
    return berth_config_from_class("SparseCategoricalCrossentropy");
}

berth_config *berth_categorical_crossentropy(void) {
    return berth_config_from_class("CategoricalCrossentropy");
}

berth_config *berth_binary_crossentropy(void) {
    return berth_config_from_class("BinaryCrossentropy");
}

berth_config *berth_mean_squared_error(void) {
    return berth_config_from_class("MeanSquaredError");
}

berth_config *berth_mean_absolute_error(void) {
    return berth_config_from_class("MeanAbsoluteError");
}

berth_config *berth_huber(double delta) {
    return berth_set_number(berth_config_from_class("Huber"), "delta", delta);
}
