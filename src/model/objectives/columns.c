/* The metrics that keep a few totals for each class or column: F-scores, IoUs and R². The device
 * adds up the totals, and the host turns them into a score. Where Keras's result is a vector, the
 * score is its mean, as in Keras's progress bar. */
#include <math.h>

#include "model/layers/graph_parts.h"
#include "model/objectives/objective.h"

/* Each has a run of totals, with one for each column. */
enum { HITS, CLAIMS, TRUTHS, CLASS_TOTALS };
enum { TARGETS, SQUARES, ERRORS, WEIGHTS, SAMPLES };

enum { AVERAGE_MICRO, AVERAGE_MACRO, AVERAGE_WEIGHTED };
enum { BY_COLUMN, BY_VARIANCE };
enum { FLOAT_COUNTS, DOUBLE_COUNTS, WHOLE_COUNTS };

static int64_t column_count(berth_shape output) {
    return output.rank == 0 ? 1 : output.dims[output.rank - 1];
}

static berth_status check_columns(berth_config *config, berth_shape output, bt_error *error) {
    if (column_count(output) == BERTH_OPEN_SIZE) {
        return FAIL_ARGUMENT(error, "%s needs an output whose last size is not open",
                             config->class->short_name);
    }
    return BERTH_OK;
}

typedef struct {
    double hits;
    double claims;
    double truths;
} class_counts;

static class_counts counts_of(score_totals totals, int64_t column) {
    int64_t columns = totals.count / CLASS_TOTALS;
    return (class_counts){total_at(totals, HITS * columns + column),
                          total_at(totals, CLAIMS * columns + column),
                          total_at(totals, TRUTHS * columns + column)};
}

static berth_tensor *count_classes(const comparison *self, berth_tensor *claims,
                                   berth_tensor *truths, berth_tensor *weights) {
    berth_tensor *parts[] = {[HITS] = berth_op_multiply(self->graph, claims, truths),
                             [CLAIMS] = claims,
                             [TRUTHS] = truths};
    return bt_column_totals(self, parts, COUNT_OF(parts), weights);
}

static int64_t f_score_width(const berth_config *config, berth_shape output) {
    (void)config;
    return CLASS_TOTALS * column_count(output);
}

static berth_tensor *count_choices(comparison *self, const berth_config *config,
                                   berth_tensor *weights) {
    berth_graph *graph = self->graph;
    berth_tensor *p = self->output;
    berth_tensor *claims = NULL;
    if (option_is_set(config, "threshold")) {
        claims = bt_config_formula(graph, config, "p > threshold", {"p", tensor_term(p)});
    } else {
        berth_tensor *largest =
            berth_op_reduce(graph, p, BERTH_REDUCE_MAX, &(int){-1}, p->type.shape.rank > 1, true);
        claims = bt_graph_formula(graph, "p >= largest ? abs(p) > 0.000000001 : 0",
                                  {"p", tensor_term(p)}, {"largest", tensor_term(largest)});
    }
    return count_classes(self, claims, self->targets, weights);
}

static double f_score_of(class_counts counts, double beta) {
    double precision = counts.hits / (counts.claims + KERAS_EPSILON);
    double recall = counts.hits / (counts.truths + KERAS_EPSILON);
    return (1 + beta * beta) * precision * recall /
           (beta * beta * precision + recall + KERAS_EPSILON);
}

static double f_score(const berth_config *config, score_totals totals) {
    double beta = option_is_set(config, "beta") ? option_number(config, "beta") : 1;
    int64_t average =
        option_is_set(config, "average") ? option_integer(config, "average") : AVERAGE_MACRO;
    int64_t columns = totals.count / CLASS_TOTALS;
    class_counts all = {0};
    double sum = 0;
    for (int64_t i = 0; i < columns; i++) {
        class_counts own = counts_of(totals, i);
        all = (class_counts){all.hits + own.hits, all.claims + own.claims, all.truths + own.truths};
        sum += f_score_of(own, beta) * (average == AVERAGE_WEIGHTED ? own.truths : 1);
    }
    const double scores[] = {[AVERAGE_MICRO] = f_score_of(all, beta),
                             [AVERAGE_MACRO] = sum / (double)columns,
                             [AVERAGE_WEIGHTED] = sum / (all.truths + KERAS_EPSILON)};
    return scores[average];
}

static bool is_binary_iou(const berth_config *config) {
    return option_is_set(config, "threshold");
}

static int64_t iou_classes(const berth_config *config) {
    return is_binary_iou(config) ? 2 : option_integer(config, "num_classes");
}

static int64_t iou_width(const berth_config *config, berth_shape output) {
    (void)output;
    return CLASS_TOTALS * iou_classes(config);
}

static berth_status settle_iou(berth_config *config, berth_shape output, bt_error *error) {
    const char *name = config->class->name;
    if (iou_classes(config) == 0 && column_count(output) < 2) {
        return FAIL_ARGUMENT(
            error, "%s needs its option num_classes; for one probability use binary_iou", name);
    }
    if (iou_classes(config) == 0) {
        berth_set_number(config, "num_classes", (double)column_count(output));
        berth_set_flag(config, "sparse_y_pred", false);
        TRY(bt_config_check(config, BERTH_CONFIG_METRIC, error));
    }
    if (option_flag(config, "sparse_y_pred") && !option_flag(config, "sparse_y_true")) {
        return FAIL_ARGUMENT(error, "%s takes one-hot targets, so its sparse_y_pred must be false",
                             name);
    }
    if (output.rank == 0 && !is_binary_iou(config) && !option_flag(config, "sparse_y_pred")) {
        return FAIL_ARGUMENT(error, "%s needs a score for each class, but the output is one number",
                             name);
    }
    const berth_option *chosen = bt_option(config, "target_class_ids");
    for (size_t i = 0; i < chosen->count; i++) {
        if (chosen->numbers[i] >= (double)iou_classes(config)) {
            return FAIL_ARGUMENT(error, "%s has %d classes, but its target_class_ids has %.0f",
                                 name, (int)iou_classes(config), chosen->numbers[i]);
        }
    }
    return BERTH_OK;
}

static berth_tensor *class_numbers(berth_graph *graph, berth_tensor *x, bool is_sparse) {
    if (!is_sparse) {
        return as_floats(graph, berth_op_argmax(graph, x));
    }
    return berth_op_trunc(graph, as_floats(graph, x));
}

/* A place counts only if both its classes are in range. */
static berth_tensor *count_overlaps(comparison *self, const berth_config *config,
                                    berth_tensor *weights) {
    berth_graph *graph = self->graph;
    bool is_binary = is_binary_iou(config);
    berth_tensor *y =
        class_numbers(graph, self->targets, is_binary || option_flag(config, "sparse_y_true"));
    berth_tensor *p =
        is_binary
            ? bt_config_formula(graph, config, "p >= threshold", {"p", tensor_term(self->output)})
            : class_numbers(graph, self->output, option_flag(config, "sparse_y_pred"));
    int64_t classes = iou_classes(config);
    double ignored =
        option_is_set(config, "ignore_class") ? option_number(config, "ignore_class") : -1;
    named_term names[] = {{"y", tensor_term(y)},
                          {"p", tensor_term(p)},
                          {"count", number_term((double)classes)},
                          {"ignored", number_term(ignored)},
                          {"counts"},
                          {NULL}};
    bt_graph_evaluate(
        graph, "counts = (minimum(y, p) >= 0) * (maximum(y, p) < count) * (y != ignored)", names);
    berth_tensor *claims =
        bt_one_hot(graph, bt_graph_evaluate(graph, "counts ? p : -1", names), classes);
    berth_tensor *truths =
        bt_one_hot(graph, bt_graph_evaluate(graph, "counts ? y : -1", names), classes);
    bool drops_fractions = weights != NULL && option_integer(config, "dtype") >= WHOLE_COUNTS;
    return count_classes(self, claims, truths,
                         drops_fractions ? berth_op_trunc(graph, weights) : weights);
}

/* A class that is neither in the targets nor in the output is left out. */
static double mean_iou(const berth_config *config, score_totals totals) {
    const berth_option *chosen = bt_option(config, "target_class_ids");
    size_t count = chosen->count > 0 ? chosen->count : (size_t)iou_classes(config);
    double sum = 0;
    double present = 0;
    for (size_t i = 0; i < count; i++) {
        class_counts own =
            counts_of(totals, chosen->count > 0 ? (int64_t)chosen->numbers[i] : (int64_t)i);
        double either = own.claims + own.truths - own.hits;
        sum += either > 0 ? own.hits / either : 0;
        present += either > 0;
    }
    return present > 0 ? sum / present : 0;
}

static int64_t r2_width(const berth_config *config, berth_shape output) {
    (void)config;
    return SAMPLES * column_count(output) + 1;
}

static berth_tensor *sum_squares(comparison *self, const berth_config *config,
                                 berth_tensor *weights) {
    berth_graph *graph = self->graph;
    const berth_shape *shape = &self->output->type.shape;
    int64_t rows = shape->rank > 1 ? bt_shape_product(shape, 0, shape->rank - 1) : shape->dims[0];
    berth_tensor *parts[SAMPLES] = {[TARGETS] = self->targets};
    parts[SQUARES] = berth_op_square(graph, self->targets);
    parts[ERRORS] = bt_formula_terms(self, config);
    parts[WEIGHTS] = berth_op_fill(graph, *shape, 1);
    berth_tensor *totals[2] = {bt_column_totals(self, parts, COUNT_OF(parts), weights)};
    berth_tensor *ones = berth_op_fill(graph, BERTH_SHAPE(rows, 1), 1);
    berth_tensor *counted =
        weights == NULL ? NULL : bt_graph_formula(graph, "w != 0", {"w", tensor_term(weights)});
    totals[1] = bt_column_totals(self, &ones, 1, counted);
    return berth_op_concatenate(graph, totals, COUNT_OF(totals), 0);
}

static double r2_score(const berth_config *config, score_totals totals) {
    bool by_variance = option_integer(config, "class_aggregation") == BY_VARIANCE;
    int64_t columns = totals.count / SAMPLES;
    double sum = 0;
    double whole = 0;
    for (int64_t i = 0; i < columns; i++) {
        double targets = total_at(totals, TARGETS * columns + i);
        double squares = total_at(totals, SQUARES * columns + i);
        double errors = total_at(totals, ERRORS * columns + i);
        double spread = squares - targets * targets / total_at(totals, WEIGHTS * columns + i);
        /* Constant targets leave only the rounding of their squares. */
        spread = fabs(spread) <= squares * FLT_EPSILON ? 0 : spread;
        double score = errors == 0 ? 1 : (spread == 0 ? 0 : 1 - errors / spread);
        sum += score * (by_variance ? spread : 1);
        whole += by_variance ? spread : 1;
    }
    double freedom = total_at(totals, SAMPLES * columns) - 1;
    double regressors = option_number(config, "num_regressors");
    return regressors < freedom ? 1 - (1 - sum / whole) * freedom / (freedom - regressors)
                                : sum / whole;
}

static const char *const averages[] = {
    [AVERAGE_MICRO] = "micro", [AVERAGE_MACRO] = "macro", [AVERAGE_WEIGHTED] = "weighted", NULL};

static const char *const aggregations[] = {
    [BY_COLUMN] = "uniform_average", [BY_VARIANCE] = "variance_weighted_average", NULL};

static const char *const count_types[] = {[FLOAT_COUNTS] = "float32",
                                          [DOUBLE_COUNTS] = "float64",
                                          [WHOLE_COUNTS] = "int32",
                                          "int64",
                                          NULL};

static const option f_score_options[] = {
    {"average", OPTION_CHOICE, NONE_AT_FIRST, .choices = averages},
    {"threshold", OPTION_NUMBER, NONE_AT_FIRST, .low = FLT_MIN, .limit = 1 + DBL_EPSILON},
    {0},
};

// clang-format off
#define COUNT_TYPE {"dtype", OPTION_CHOICE, .choices = count_types}
#define CHOSEN_CLASSES(...) {"target_class_ids", OPTION_INTEGERS, SIZE_RANGE, __VA_ARGS__}
#define F_SCORE SCORES(.higher_is_better = true, .takes_shares = true, .settle = check_columns, \
                       .width = f_score_width, .tally = count_choices, .conclude = f_score)
#define IOU(name, short_name, other_name, shares, ...) \
    {BERTH_CONFIG_METRIC, name, short_name, {__VA_ARGS__}, \
     SCORES(.higher_is_better = true, .takes_shares = (shares), .settle = settle_iou, \
            .width = iou_width, .tally = count_overlaps, .conclude = mean_iou), \
     .alias = (other_name)}
// clang-format on

static const option iou_options[] = {
    {"num_classes", OPTION_INTEGER, NONE_AT_FIRST, .low = 1, .limit = 0x1p20},
    IGNORE_CLASS,
    COUNT_TYPE,
    {0}};

static const option sparse_options[] = {{"sparse_y_true", OPTION_FLAG, .initial = true},
                                        {"sparse_y_pred", OPTION_FLAG, .initial = true},
                                        {0}};

static const option one_hot_options[] = {{"sparse_y_pred", OPTION_FLAG}, {0}};

static const option chosen_options[] = {CHOSEN_CLASSES(.required = true), {0}};

const config_class bt_column_classes[] = {
    {BERTH_CONFIG_METRIC, "F1Score", "f1_score", {f_score_options}, F_SCORE},
    {BERTH_CONFIG_METRIC,
     "FBetaScore",
     "fbeta_score",
     {f_score_options,
      OPTIONS({"beta", OPTION_NUMBER, .low = FLT_MIN, .limit = 1e38, .initial = 1})},
     F_SCORE,
     .alias = "f_beta_score"},
    IOU("IoU", "io_u", "iou", false, iou_options, sparse_options, chosen_options),
    IOU("MeanIoU", "mean_io_u", "mean_iou", false, iou_options, sparse_options),
    IOU("OneHotIoU", "one_hot_io_u", "one_hot_iou", false, iou_options, one_hot_options,
        chosen_options),
    IOU("OneHotMeanIoU", "one_hot_mean_io_u", "one_hot_mean_iou", false, iou_options,
        one_hot_options),
    IOU("BinaryIoU", "binary_io_u", "binary_iou", true,
        OPTIONS(CHOSEN_CLASSES(NONE_AT_FIRST),
                {"threshold", OPTION_NUMBER, FLOAT_RANGE, .initial = 0.5}, COUNT_TYPE)),
    {BERTH_CONFIG_METRIC,
     "R2Score",
     "r2_score",
     {OPTIONS({"class_aggregation", OPTION_CHOICE, .nullable = true, .choices = aggregations},
              {"num_regressors", OPTION_INTEGER, SIZE_RANGE})},
     SCORES(.higher_is_better = true, .formula = "square(p - y)", .settle = check_columns,
            .width = r2_width, .tally = sum_squares, .conclude = r2_score)},
    {0},
};

berth_config *berth_f1_score(void) {
    return berth_config_from_class("F1Score");
}

berth_config *berth_r2_score(void) {
    return berth_config_from_class("R2Score");
}

berth_config *berth_mean_iou(int64_t num_classes) {
    berth_config *config =
        berth_set_flag(berth_config_from_class("MeanIoU"), "sparse_y_pred", false);
    return berth_set_number(config, "num_classes", (double)num_classes);
}
