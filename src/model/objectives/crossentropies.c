/* The cross-entropies: plain, focal and generalized. */
#include "model/layers/graph_parts.h"
#include "model/objectives/objective.h"

enum { BEHIND_EITHER, BEHIND_OWN, BEHIND_NONE };

static const char *const logit_searches[] = {
    [BEHIND_EITHER] = "either", [BEHIND_OWN] = "own", [BEHIND_NONE] = "none", NULL};

/* The logits of an output, or NULL if it must be taken as probabilities. Like Keras on TensorFlow,
 * this looks behind a final softmax or sigmoid, whichever the loss expects, and so stays exact
 * when saturated. Earlier versions looked only behind the loss's own function, or not at all. */
static berth_tensor *logits_of(berth_tensor *output, const berth_config *config) {
    const graph_node *node = output != NULL ? output->producer : NULL;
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
    return declared ? output : NULL;
}

/* `x` with the axis of the classes moved to the end. */
static berth_tensor *classes_last(berth_graph *graph, const berth_config *config, berth_tensor *x) {
    int rank = (int)berth_tensor_shape(x).rank;
    unsigned bit = bt_objective_axes(config, rank);
    if (bit == 0 || bit == 1U << (rank - 1)) {
        return x;
    }
    int order[BERTH_MAX_RANK];
    for (int axis = 0, next = 0; axis < rank; axis++) {
        order[bit == 1U << axis ? rank - 1 : next++] = axis;
    }
    return berth_op_permute(graph, x, order, (size_t)rank);
}

static berth_tensor *clipped(berth_graph *graph, berth_tensor *probabilities) {
    return berth_op_clip(graph, probabilities, KERAS_EPSILON, 1 - KERAS_EPSILON);
}

/* `x` once each row sums to 1. */
static berth_tensor *shares_of(berth_graph *graph, berth_tensor *x) {
    berth_tensor *sums = berth_op_reduce(graph, x, BERTH_REDUCE_SUM, &(int){-1}, 1, true);
    return clipped(graph, berth_op_divide(graph, x, sums));
}

static berth_tensor *unignored(comparison *self, const berth_config *config) {
    if (!option_is_set(config, "ignore_class")) {
        return NULL;
    }
    return as_floats(self->graph, bt_config_formula(self->graph, config, "y != ignore_class",
                                                    {"y", tensor_term(self->targets)}));
}

static berth_tensor *without_ignored(comparison *self, const berth_config *config,
                                     berth_tensor *x) {
    berth_tensor *kept = unignored(self, config);
    return kept == NULL ? x
                        : bt_graph_formula(self->graph, "kept ? x : 0", {"kept", tensor_term(kept)},
                                           {"x", tensor_term(x)});
}

static berth_tensor *sparse_crossentropies(comparison *self, const berth_config *config) {
    berth_graph *graph = self->graph;
    bool declared = option_flag(config, "from_logits");
    /* Keras's way of ignoring a class hides what made the output. */
    berth_tensor *logits = option_is_set(config, "ignore_class") ? (declared ? self->output : NULL)
                                                                 : logits_of(self->output, config);
    logits = logits != NULL ? logits : berth_op_log(graph, clipped(graph, self->output));
    berth_tensor *labels = without_ignored(self, config, self->targets);
    berth_tensor *terms = berth_op_softmax_cross_entropy(graph, logits, labels);
    double smoothing = option_number(config, "label_smoothing");
    if (smoothing != 0) {
        berth_tensor *logs = declared ? berth_op_log_softmax(graph, self->output)
                                      : berth_op_log(graph, shares_of(graph, self->output));
        berth_tensor *uniform = scale_term(graph, berth_op_mean(graph, logs, -1, -1), -smoothing);
        terms = berth_op_add(graph, scale_term(graph, terms, 1 - smoothing), uniform);
    }
    return without_ignored(self, config, terms);
}

/* The targets with their classes last, moved toward an even share of those, or of two. */
static berth_tensor *smoothed(const comparison *self, const berth_config *config) {
    double smoothing = option_number(config, "label_smoothing");
    berth_tensor *targets = classes_last(self->graph, config, self->targets);
    if (smoothing == 0 || targets == NULL) {
        return targets;
    }
    int64_t classes = objective_of(config)->compares_classes ? type_columns(&targets->type) : 2;
    return berth_op_affine(self->graph, targets, 1 - smoothing, smoothing / (double)classes);
}

static berth_tensor *categorical_crossentropies(comparison *self, const berth_config *config) {
    berth_graph *graph = self->graph;
    berth_tensor *logits = logits_of(self->output, config);
    berth_tensor *x = classes_last(graph, config, logits != NULL ? logits : self->output);
    berth_tensor *logs =
        logits != NULL ? berth_op_log_softmax(graph, x) : berth_op_log(graph, shares_of(graph, x));
    berth_tensor *products = berth_op_multiply(graph, smoothed(self, config), logs);
    return scale_term(graph, berth_op_sum(graph, products, -1, -1), -1);
}

/* Each side's cost is computed by itself, so that neither is a difference of large numbers. */
static berth_tensor *binary_costs(const comparison *self, const berth_config *config,
                                  berth_tensor *output) {
    berth_graph *graph = self->graph;
    berth_tensor *logits = logits_of(output, config);
    berth_tensor *x = classes_last(graph, config, logits != NULL ? logits : clipped(graph, output));
    berth_tensor *targets = smoothed(self, config);
    return bt_graph_formula(graph,
                            logits != NULL ? "y * softplus(-x) + (1 - y) * softplus(x)"
                                           : "y * -log(x) + (1 - y) * -log(1 - x)",
                            {"x", tensor_term(x)}, {"y", tensor_term(targets)});
}

static berth_tensor *binary_crossentropies(comparison *self, const berth_config *config) {
    return binary_costs(self, config, self->output);
}

static berth_tensor *binary_focal_costs(comparison *self, const berth_config *config) {
    berth_graph *graph = self->graph;
    berth_tensor *p =
        option_flag(config, "from_logits") ? berth_op_sigmoid(graph, self->output) : self->output;
    berth_tensor *costs = binary_costs(self, config, p);
    berth_tensor *targets = smoothed(self, config);
    return bt_config_formula(
        graph, config,
        "focal = power(y * (1 - p) + (1 - y) * p, gamma) * cost;"
        "apply_class_balancing ? focal * (y * alpha + (1 - y) * (1 - alpha)) : focal",
        {"cost", tensor_term(costs)}, {"y", tensor_term(targets)},
        {"p", tensor_term(classes_last(graph, config, p))});
}

/* One number, or one for each class. */
static formula_term class_factors(berth_graph *graph, const berth_config *config, int64_t classes) {
    const berth_option *alpha = bt_option(config, "alpha");
    if (alpha->count == 1) {
        return number_term(alpha->numbers[0]);
    }
    if (alpha->count != (size_t)classes) {
        bt_graph_refuse(graph, "alpha has %zu values, but the output has %d classes", alpha->count,
                        (int)classes);
        return tensor_term(NULL);
    }
    return tensor_term(
        bt_constant(graph, "alpha", BERTH_FLOAT32, BERTH_SHAPE(classes), alpha->numbers));
}

static berth_tensor *focal_costs(const comparison *self, const berth_config *config,
                                 berth_tensor *targets) {
    berth_graph *graph = self->graph;
    berth_tensor *x = classes_last(graph, config, self->output);
    berth_tensor *p =
        shares_of(graph, option_flag(config, "from_logits") ? berth_op_softmax(graph, x) : x);
    if (p == NULL) {
        return NULL;
    }
    berth_tensor *costs =
        bt_config_formula(graph, config, "alpha * power(1 - p, gamma) * y * -log(p)",
                          {"p", tensor_term(p)}, {"y", tensor_term(targets)},
                          {"alpha", class_factors(graph, config, type_columns(&p->type))});
    return berth_op_sum(graph, costs, -1, -1);
}

static berth_tensor *categorical_focal_costs(comparison *self, const berth_config *config) {
    return focal_costs(self, config, smoothed(self, config));
}

static berth_tensor *marked_classes(const comparison *self) {
    const tensor_type *type = &self->output->type;
    return berth_op_reshape(self->graph, bt_one_hot(self->graph, self->targets, type_columns(type)),
                            type->shape);
}

static berth_tensor *sparse_focal_costs(comparison *self, const berth_config *config) {
    return without_ignored(self, config, focal_costs(self, config, marked_classes(self)));
}

static berth_tensor *generalized_costs(comparison *self, const berth_config *config) {
    berth_graph *graph = self->graph;
    berth_tensor *own = berth_op_multiply(graph, marked_classes(self), self->output);
    return bt_config_formula(graph, config, "(1 - power(p, q)) / q",
                             {"p", tensor_term(berth_op_sum(graph, own, -1, -1))});
}

// clang-format off
#define FROM_LOGITS {"from_logits", OPTION_FLAG}
#define SMOOTHING {"label_smoothing", OPTION_NUMBER, SHARE_RANGE}
#define GAMMA {"gamma", OPTION_NUMBER, POSITIVE_RANGE, .initial = 2}
#define ALPHA(type) {"alpha", type, POSITIVE_RANGE, .initial = 0.25}
// clang-format on

static const option plain_options[] = {
    FROM_LOGITS,
    SMOOTHING,
    {"logits_behind", OPTION_CHOICE, .choices = logit_searches, .tells_version = true},
    {0},
};

const config_class bt_crossentropy_classes[] = {
    {BERTH_CONFIG_LOSS,
     "SparseCategoricalCrossentropy",
     "sparse_categorical_crossentropy",
     {plain_options, bt_loss_options, OPTIONS(IGNORE_CLASS)},
     SCORES(TARGET_CLASSES, .compares_classes = true, .terms = sparse_crossentropies,
            .mask = unignored)},
    {BERTH_CONFIG_LOSS,
     "CategoricalCrossentropy",
     "categorical_crossentropy",
     {plain_options, bt_loss_options, OPTIONS(ONE_AXIS)},
     SCORES(.compares_classes = true, .takes_shares = true, .terms = categorical_crossentropies)},
    {BERTH_CONFIG_LOSS,
     "BinaryCrossentropy",
     "binary_crossentropy",
     {plain_options, bt_loss_options, OPTIONS(ONE_AXIS)},
     SCORES(.takes_shares = true, .terms = binary_crossentropies),
     .alias = "bce"},
    {BERTH_CONFIG_LOSS,
     "SparseCategoricalFocalCrossentropy",
     "sparse_categorical_focal_crossentropy",
     {OPTIONS(ALPHA(OPTION_NUMBERS), GAMMA, FROM_LOGITS, IGNORE_CLASS), bt_loss_options},
     SCORES(TARGET_CLASSES, .compares_classes = true, .terms = sparse_focal_costs,
            .mask = unignored)},
    {BERTH_CONFIG_LOSS,
     "CategoricalFocalCrossentropy",
     "categorical_focal_crossentropy",
     {OPTIONS(ALPHA(OPTION_NUMBERS), GAMMA, FROM_LOGITS, SMOOTHING, ONE_AXIS), bt_loss_options},
     SCORES(.compares_classes = true, .takes_shares = true, .terms = categorical_focal_costs)},
    {BERTH_CONFIG_LOSS,
     "BinaryFocalCrossentropy",
     "binary_focal_crossentropy",
     {OPTIONS({"apply_class_balancing", OPTION_FLAG}, ALPHA(OPTION_NUMBER), GAMMA, FROM_LOGITS,
              SMOOTHING, ONE_AXIS),
      bt_loss_options},
     SCORES(.takes_shares = true, .terms = binary_focal_costs)},
    {BERTH_CONFIG_LOSS,
     "CategoricalGeneralizedCrossEntropy",
     "categorical_generalized_cross_entropy",
     {OPTIONS({"q", OPTION_NUMBER, .low = FLT_MIN, .limit = 1, .initial = 0.5}), bt_loss_options},
     SCORES(TARGET_CLASSES, .compares_classes = true, .needs_probabilities = true,
            .terms = generalized_costs)},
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
