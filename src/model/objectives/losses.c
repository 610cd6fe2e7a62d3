/* The losses other than cross-entropies. Each can also be a metric. */
#include "core/ops/state/shares.h"
#include "model/layers/graph_parts.h"
#include "model/objectives/objective.h"

/* A sample that is a single number is a row of one. */
static berth_tensor *reduce_rows(berth_graph *graph, berth_tensor *x, berth_reduction reduction) {
    return berth_tensor_shape(x).rank < 2
               ? x
               : berth_op_reduce(graph, x, reduction, &(int){-1}, 1, false);
}

static berth_tensor *row_sums(comparison *self, const berth_config *config) {
    return reduce_rows(self->graph, bt_formula_terms(self, config), BERTH_REDUCE_SUM);
}

/* Keras takes 0 for -1 only if all the batch's targets are 0 or 1. */
static berth_tensor *hinges(comparison *self, const berth_config *config) {
    berth_graph *graph = self->graph;
    comparison with_signs = *self;
    if (!option_flag(config, "keeps_zero_targets")) {
        formula_term y = tensor_term(self->targets);
        berth_tensor *others = bt_graph_formula(graph, "y ? y != 1 : 0", {"y", y});
        others = bt_shares_sum(graph, berth_op_sum(graph, others, 0, -1));
        with_signs.targets = bt_graph_formula(graph, "others ? y : 2 * y - 1", {"y", y},
                                              {"others", tensor_term(others)});
    }
    return bt_formula_terms(&with_signs, config);
}

static berth_tensor *categorical_hinges(comparison *self, const berth_config *config) {
    berth_graph *graph = self->graph;
    berth_tensor *own = berth_op_multiply(graph, self->targets, self->output);
    own = reduce_rows(graph, own, BERTH_REDUCE_SUM);
    berth_tensor *rival = reduce_rows(graph, bt_formula_terms(self, config), BERTH_REDUCE_MAX);
    return bt_graph_formula(graph, "relu(rival - own + 1)", {"own", tensor_term(own)},
                            {"rival", tensor_term(rival)});
}

static berth_tensor *negative_cosines(comparison *self, const berth_config *config) {
    berth_graph *graph = self->graph;
    const berth_option *axis = bt_option(config, "axis");
    if (self->output->type.shape.rank < 2) {
        bt_graph_refuse(graph,
                        "cosine_similarity needs each sample's output to be at least a vector");
    }
    berth_tensor *targets = bt_normalize_along(graph, self->targets, axis);
    berth_tensor *products =
        berth_op_multiply(graph, targets, bt_normalize_along(graph, self->output, axis));
    return scale_term(graph, bt_sum_along(graph, products, axis), -1);
}

static double negate(double mean) {
    return -mean;
}

/* Where the sums run over the batch, each sample has the batch's term. */
static berth_tensor *overlaps(comparison *self, const berth_config *config) {
    berth_graph *graph = self->graph;
    bool pools = (bt_objective_axes(config, self->output->type.shape.rank) & BATCH_AXIS) != 0;
    berth_tensor *sums[] = {self->targets, self->output,
                            berth_op_multiply(graph, self->targets, self->output)};
    for (size_t i = 0; i < COUNT_OF(sums); i++) {
        sums[i] = bt_sum_along(graph, sums[i], bt_option(config, "axis"));
        sums[i] = pools ? bt_shares_sum(graph, sums[i]) : sums[i];
    }
    berth_tensor *terms =
        bt_config_formula(graph, config, objective_of(config)->formula, {"y", tensor_term(sums[0])},
                          {"p", tensor_term(sums[1])}, {"both", tensor_term(sums[2])},
                          {"epsilon", number_term(KERAS_EPSILON)});
    berth_shape shape = berth_tensor_shape(terms);
    shape.dims[0] = self->output->type.shape.dims[0];
    return berth_op_broadcast_to(graph, terms, shape);
}

/* The rows of all the batch's shares, of which `x` has this one's. */
static berth_tensor *all_rows(berth_graph *graph, berth_tensor *x) {
    const batch_share *share = &graph->share;
    int64_t after = share->batch - share->first - share->count;
    return share->is_partial ? bt_shares_sum(graph, berth_op_pad(graph, x, 0, share->first, after))
                             : x;
}

static berth_tensor *log_sum_exp(berth_graph *graph, berth_tensor *x) {
    berth_tensor *largest = berth_op_reduce(graph, x, BERTH_REDUCE_MAX, &(int){1}, 1, true);
    largest = berth_op_stop_gradient(graph, largest);
    berth_tensor *powers = berth_op_exp(graph, berth_op_subtract(graph, x, largest));
    berth_tensor *sums = berth_op_reduce(graph, powers, BERTH_REDUCE_SUM, &(int){1}, 1, true);
    return berth_op_add(graph, berth_op_log(graph, sums), largest);
}

/* Each sample is drawn to those of its class, and away from the rest. */
static berth_tensor *circles(comparison *self, const berth_config *config) {
    berth_graph *graph = self->graph;
    const batch_share *share = &graph->share;
    berth_tensor *labels =
        berth_op_reshape(graph, as_floats(graph, self->targets), BERTH_SHAPE(share->count, 1));
    berth_tensor *others =
        berth_op_reshape(graph, all_rows(graph, labels), BERTH_SHAPE(share->batch));
    berth_tensor *cosines = berth_op_matmul(graph, self->output, all_rows(graph, self->output),
                                            NULL, BERTH_TRANSPOSE_B);
    berth_tensor *ones = berth_op_fill(graph, BERTH_SHAPE(share->count), 1);
    berth_tensor *rows = berth_op_affine(graph, berth_op_cumsum(graph, ones, 0, true, false), 1,
                                         (double)share->first);
    berth_tensor *itself = bt_one_hot(graph, rows, share->batch);
    berth_tensor *same = berth_op_equal(graph, labels, others);
    static const char *const texts[] = {
        "d = relu(1 - cosine); (remove_diagonal ? same - itself : same)"
        "? gamma * relu(margin + d) * (d - margin) : absent",
        "d = relu(1 - cosine); same ? absent : gamma * relu(1 + margin - d) * (1 - margin - d)"};
    berth_tensor *sum = NULL;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        berth_tensor *exponents = bt_config_formula(
            graph, config, texts[i], {"cosine", tensor_term(cosines)}, {"same", tensor_term(same)},
            {"itself", tensor_term(itself)}, {"absent", number_term(-1e30)});
        sum = add_term(graph, sum, log_sum_exp(graph, exponents));
    }
    return berth_op_softplus(graph, sum);
}

/* A sample with no partner, or no rival, does not count. Rewriting merges the repeated ops. */
static berth_tensor *circled_samples(comparison *self, const berth_config *config) {
    berth_tensor *terms = berth_op_stop_gradient(self->graph, circles(self, config));
    return bt_graph_formula(self->graph, "x > 0", {"x", tensor_term(terms)});
}

static const char *const reductions[] = {[REDUCE_OVER_BATCH] = "sum_over_batch_size",
                                         [REDUCE_MEAN] = "mean",
                                         [REDUCE_SUM] = "sum",
                                         [REDUCE_OVER_WEIGHTS] = "mean_with_sample_weight",
                                         NULL};

const option bt_loss_options[] = {{"reduction", OPTION_CHOICE, .choices = reductions}, {0}};

static const option hinge_options[] = {{"keeps_zero_targets", OPTION_FLAG, .tells_version = true},
                                       {0}};

static const option overlap_options[] = {
    {"axis", OPTION_NUMBERS, .is_whole = true, NONE_AT_FIRST, AXIS_RANGE}, {0}};

#define LOG_COSH "e = p - y; e + softplus(-2 * e) - log(2)"

// clang-format off
#define PLAIN_LOSS(name, short_name, other_name, ...) \
    {BERTH_CONFIG_LOSS, name, short_name, {bt_loss_options}, SCORES(__VA_ARGS__), \
     .alias = (other_name)}
// clang-format on

const config_class bt_loss_classes[] = {
    PLAIN_LOSS("MeanSquaredError", "mean_squared_error", "mse", FORMULA("square(p - y)")),
    PLAIN_LOSS("MeanAbsoluteError", "mean_absolute_error", "mae", FORMULA("abs(p - y)")),
    PLAIN_LOSS("MeanAbsolutePercentageError", "mean_absolute_percentage_error", "mape",
               FORMULA("100 * abs(p - y) / maximum(abs(y), epsilon)")),
    PLAIN_LOSS("MeanSquaredLogarithmicError", "mean_squared_logarithmic_error", "msle",
               FORMULA("square(log1p(maximum(p, epsilon)) - log1p(maximum(y, epsilon)))")),
    PLAIN_LOSS("LogCosh", "log_cosh", "logcosh", FORMULA(LOG_COSH)),
    {BERTH_CONFIG_METRIC, "LogCoshError", "logcosh", SCORES(FORMULA(LOG_COSH)),
     .alias = "log_cosh_error"},
    PLAIN_LOSS("Poisson", "poisson", NULL, FORMULA("p - y * log(p + epsilon)")),
    PLAIN_LOSS("KLDivergence", "kl_divergence", "kld", .needs_probabilities = true,
               .terms = row_sums,
               .formula = "share = clip(y, epsilon, 1); share * log(share / clip(p, epsilon, 1))"),
    PLAIN_LOSS("CategoricalHinge", "categorical_hinge", NULL, .terms = categorical_hinges,
               .formula = "(1 - y) * p"),
    {BERTH_CONFIG_LOSS,
     "Hinge",
     "hinge",
     {hinge_options, bt_loss_options},
     SCORES(.terms = hinges, .formula = "relu(1 - y * p)")},
    {BERTH_CONFIG_LOSS,
     "SquaredHinge",
     "squared_hinge",
     {hinge_options, bt_loss_options},
     SCORES(.terms = hinges, .formula = "square(relu(1 - y * p))")},
    {BERTH_CONFIG_LOSS,
     "Huber",
     "huber",
     {OPTIONS({"delta", OPTION_NUMBER, BOUND_RANGE, .initial = 1}), bt_loss_options},
     /* With c the error held within +-delta, c (error - c / 2) is both of Huber's pieces. */
     SCORES(FORMULA("e = p - y; c = clip(e, -delta, delta); c * (e + c * -0.5)")),
     .alias = "huber_loss"},
    /* Keras's metric of this name has the opposite sign. */
    {BERTH_CONFIG_LOSS,
     "CosineSimilarity",
     "cosine_similarity",
     {OPTIONS(ONE_AXIS), bt_loss_options},
     SCORES(.higher_is_better = true, .terms = negative_cosines, .finish = negate)},
    {BERTH_CONFIG_LOSS,
     "Dice",
     "dice",
     {overlap_options, bt_loss_options},
     SCORES(.needs_probabilities = true, .terms = overlaps,
            .formula = "1 - 2 * both / (y + p + epsilon)")},
    {BERTH_CONFIG_LOSS,
     "Tversky",
     "tversky",
     {OPTIONS({"alpha", OPTION_NUMBER, FLOAT_RANGE, .initial = 0.5},
              {"beta", OPTION_NUMBER, FLOAT_RANGE, .initial = 0.5}),
      overlap_options, bt_loss_options},
     SCORES(.needs_probabilities = true, .terms = overlaps,
            .formula = "1 - both / (both + alpha * (p - both) + beta * (y - both) + epsilon)")},
    {BERTH_CONFIG_LOSS,
     "Circle",
     "circle",
     {OPTIONS({"gamma", OPTION_NUMBER, POSITIVE_RANGE, .initial = 80},
              {"margin", OPTION_NUMBER, FLOAT_RANGE, .initial = 0.4},
              {"remove_diagonal", OPTION_FLAG, .initial = true}),
      bt_loss_options},
     SCORES(TARGET_CLASSES, .compares_samples = true, .terms = circles, .mask = circled_samples)},
    {0},
};

berth_config *berth_mean_squared_error(void) {
    return berth_config_from_class("MeanSquaredError");
}

berth_config *berth_mean_absolute_error(void) {
    return berth_config_from_class("MeanAbsoluteError");
}

berth_config *berth_mean_absolute_percentage_error(void) {
    return berth_config_from_class("MeanAbsolutePercentageError");
}

berth_config *berth_huber(double delta) {
    return berth_set_number(berth_config_from_class("Huber"), "delta", delta);
}
