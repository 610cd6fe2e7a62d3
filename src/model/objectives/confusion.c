/* The metrics of the confusion matrix. The device counts the positives and the negatives that lie
 * above each threshold, the first of which is below everything; the host turns those counts into a
 * score. */
#include <math.h>

#include "model/layers/graph_parts.h"
#include "model/objectives/objective.h"

enum { CURVE_ROC, CURVE_PR };
enum { SUM_INTERPOLATION, SUM_MINORING, SUM_MAJORING };

/* The metrics that pick a point of the curve also have a threshold of 0, or else just 0.5. */
static bool picks_a_point(const berth_config *config) {
    return option_is_set(config, "num_thresholds") && !option_is_set(config, "curve");
}

static int64_t threshold_count(const berth_config *config) {
    return option_is_set(config, "num_thresholds")
               ? option_integer(config, "num_thresholds") + picks_a_point(config)
               : 2;
}

static int64_t total_count(const berth_config *config, berth_shape output) {
    (void)output;
    return 2 * threshold_count(config);
}

static double single_threshold(const berth_config *config) {
    return option_is_set(config, "thresholds") ? option_number(config, "thresholds") : 0.5;
}

static berth_tensor *make_thresholds(berth_graph *graph, const berth_config *config) {
    int64_t count = threshold_count(config);
    double *values = bt_graph_alloc(graph, (size_t)count, sizeof *values);
    if (values == NULL) {
        return NULL;
    }
    int64_t steps = option_integer(config, "num_thresholds") - 1;
    values[0] = -FLT_MAX;
    for (int64_t i = 1; i + 1 < count; i++) {
        values[i] = (double)(i - picks_a_point(config)) / (double)steps;
    }
    values[count - 1] = steps > 0 ? FLT_MAX : single_threshold(config);
    return bt_constant(graph, "thresholds", BERTH_FLOAT32, BERTH_SHAPE(count), values);
}

/* Only the place `class_id` of the last axis, if that is set. */
static berth_tensor *chosen_class(comparison *self, const berth_config *config, berth_tensor *x) {
    if (!option_is_set(config, "class_id")) {
        return x;
    }
    int64_t chosen = option_integer(config, "class_id");
    int64_t classes = type_columns(&self->output->type);
    if (chosen >= classes) {
        bt_graph_refuse(self->graph, "class_id is %d, but the output has %d classes", (int)chosen,
                        (int)classes);
    }
    x = berth_op_reshape(self->graph, x, self->output->type.shape);
    return berth_op_pad(self->graph, x, -1, -chosen, chosen + 1 - classes);
}

static berth_tensor *count_above(comparison *self, const berth_config *config,
                                 berth_tensor *weights) {
    berth_graph *graph = self->graph;
    berth_tensor *output = chosen_class(self, config, self->output);
    if (output == NULL) {
        return NULL;
    }
    const berth_shape *shape = &output->type.shape;
    int64_t count = type_count(&output->type);
    int64_t places = weights != NULL ? weights->type.shape.dims[1] : 1;
    berth_shape grid = BERTH_SHAPE(shape->dims[0], places, count / shape->dims[0] / places);

    berth_tensor *sides[2];
    berth_tensor *targets =
        berth_op_reshape(graph, chosen_class(self, config, self->targets), grid);
    sides[1] = berth_op_equal(graph, targets, berth_op_fill(graph, BERTH_SCALAR, 0));
    sides[0] = berth_op_affine(graph, sides[1], -1, 1);
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        sides[i] = weights == NULL ? sides[i] : berth_op_multiply(graph, sides[i], weights);
        sides[i] = berth_op_reshape(graph, sides[i], BERTH_SHAPE(1, count));
    }
    berth_tensor *scores = berth_op_reshape(graph, output, BERTH_SHAPE(count, 1));
    scores = option_flag(config, "from_logits") ? berth_op_sigmoid(graph, scores) : scores;
    berth_tensor *above = berth_op_greater(graph, scores, make_thresholds(graph, config));
    berth_tensor *both = berth_op_concatenate(graph, sides, COUNT_OF(sides), 0);
    berth_tensor *counts = berth_op_matmul(graph, both, above, NULL, BERTH_TRANSPOSE_NONE);
    return berth_op_reshape(graph, counts, BERTH_SHAPE(2 * threshold_count(config)));
}

static double ratio(double part, double whole) {
    return whole == 0 ? 0 : part / whole;
}

/* The counts at one threshold. */
typedef struct {
    double hits;   /* True positives. */
    double claims; /* Those, with the false ones. */
    double recall;
    double fall_out; /* The share of the negatives that lie above it. */
    double precision;
} operating_point;

static operating_point point_at(score_totals totals, int64_t index) {
    int64_t negatives = totals.count / 2;
    double hits = total_at(totals, index);
    double misses = total_at(totals, negatives + index);
    return (operating_point){hits, hits + misses, ratio(hits, total_at(totals, 0)),
                             ratio(misses, total_at(totals, negatives)),
                             ratio(hits, hits + misses)};
}

static double precision(const berth_config *config, score_totals totals) {
    (void)config;
    return point_at(totals, 1).precision;
}

static double recall(const berth_config *config, score_totals totals) {
    (void)config;
    return point_at(totals, 1).recall;
}

/* The area under precision between two points, times the number of positives, if hits grow in
 * proportion to claims between them: Davis and Goadrich's interpolation. */
static double interpolated_area(operating_point low, operating_point high) {
    double slope = ratio(low.hits - high.hits, fmax(low.claims - high.claims, 0));
    double growth = low.claims > 0 && high.claims > 0 ? log(low.claims / high.claims) : 0;
    return slope * (low.hits - high.hits + (high.hits - slope * high.claims) * growth);
}

static double area_under_curve(const berth_config *config, score_totals totals) {
    bool roc = option_integer(config, "curve") == CURVE_ROC;
    int64_t method = option_integer(config, "summation_method");
    int64_t count = threshold_count(config);
    double area = 0;
    for (int64_t i = 0; i + 1 < count; i++) {
        operating_point low = point_at(totals, i);
        operating_point high = point_at(totals, i + 1);
        double width = roc ? low.fall_out - high.fall_out : low.recall - high.recall;
        double left = roc ? low.recall : low.precision;
        double right = roc ? high.recall : high.precision;
        const double heights[] = {[SUM_INTERPOLATION] = (left + right) / 2,
                                  [SUM_MINORING] = fmin(left, right),
                                  [SUM_MAJORING] = fmax(left, right)};
        area += !roc && method == SUM_INTERPOLATION
                    ? ratio(interpolated_area(low, high), total_at(totals, 0))
                    : width * heights[method];
    }
    return area;
}

enum { OF_RECALL, OF_PRECISION, OF_SPECIFICITY, MEASURES };

/* A class's variant, from the measure that must reach its first option and the one reported. */
#define BEST_POINT(bounded, reported) ((bounded)*MEASURES + (reported))

static double best_point(const berth_config *config, score_totals totals) {
    float least = (float)berth_config_option(config, 0)->number;
    bool has_negatives = total_at(totals, totals.count / 2) != 0;
    double best = 0;
    for (int64_t i = 1; i < totals.count / 2; i++) {
        operating_point point = point_at(totals, i);
        const double measures[] = {[OF_RECALL] = point.recall,
                                   [OF_PRECISION] = point.precision,
                                   [OF_SPECIFICITY] = has_negatives ? 1 - point.fall_out : 0};
        if ((float)measures[config->class->variant / MEASURES] >= least) {
            best = fmax(best, measures[config->class->variant % MEASURES]);
        }
    }
    return best;
}

/* One cell of the matrix is counted by itself, since it may be tiny beside the others. */
static berth_tensor *count_cell(comparison *self, const berth_config *config,
                                berth_tensor *weights) {
    berth_graph *graph = self->graph;
    berth_tensor *cases = bt_graph_formula(
        graph, objective_of(config)->formula, {"y", tensor_term(self->targets)},
        {"p", tensor_term(self->output)}, {"threshold", number_term(single_threshold(config))});
    cases = berth_op_reshape(graph, cases, BERTH_SHAPE(type_count(&self->output->type)));
    return berth_op_reshape(graph, bt_column_totals(self, &cases, 1, weights), BERTH_SCALAR);
}

static int64_t one_total(const berth_config *config, berth_shape output) {
    (void)config;
    (void)output;
    return 1;
}

static double the_total(const berth_config *config, score_totals totals) {
    (void)config;
    return total_at(totals, 0);
}

static const char *const curves[] = {[CURVE_ROC] = "ROC", [CURVE_PR] = "PR", NULL};

static const char *const summations[] = {[SUM_INTERPOLATION] = "interpolation",
                                         [SUM_MINORING] = "minoring",
                                         [SUM_MAJORING] = "majoring",
                                         NULL};

static const option threshold_options[] = {
    {"thresholds", OPTION_NUMBER, NONE_AT_FIRST, SHARE_RANGE},
    {"class_id", OPTION_INTEGER, NONE_AT_FIRST, .low = 0, .limit = 0x1p31},
    {0},
};

#define COUNTING(function) \
    SCORES(.higher_is_better = true, .takes_shares = true, .width = total_count, \
           .tally = count_above, .conclude = (function))

static const option point_options[] = {
    {"num_thresholds", OPTION_INTEGER, .low = 1, .limit = 0x1p20, .initial = 200},
    {"class_id", OPTION_INTEGER, NONE_AT_FIRST, SIZE_RANGE},
    {0},
};

// clang-format off
#define POINT(name, short_name, bound, bounded, reported) \
    {BERTH_CONFIG_METRIC, name, short_name, \
     {OPTIONS({bound, OPTION_NUMBER, SHARE_RANGE, .required = true}), point_options}, \
     SCORES(.higher_is_better = true, .takes_shares = true, .needs_probabilities = true, \
            .width = total_count, .tally = count_above, .conclude = best_point), \
     BEST_POINT(bounded, reported)}
#define CELL(name, short_name, is_right, text) \
    {BERTH_CONFIG_METRIC, name, short_name, \
     {OPTIONS({"thresholds", OPTION_NUMBER, NONE_AT_FIRST, SHARE_RANGE})}, \
     SCORES(.higher_is_better = (is_right), .takes_shares = true, .formula = (text), \
            .width = one_total, .tally = count_cell, .conclude = the_total)}
// clang-format on

const config_class bt_confusion_classes[] = {
    {BERTH_CONFIG_METRIC, "Precision", "precision", {threshold_options}, COUNTING(precision)},
    {BERTH_CONFIG_METRIC, "Recall", "recall", {threshold_options}, COUNTING(recall)},
    {BERTH_CONFIG_METRIC,
     "AUC",
     "auc",
     {OPTIONS({"num_thresholds", OPTION_INTEGER, .low = 2, .limit = 0x1p20, .initial = 200},
              {"curve", OPTION_CHOICE, .choices = curves},
              {"summation_method", OPTION_CHOICE, .choices = summations},
              {"from_logits", OPTION_FLAG})},
     COUNTING(area_under_curve)},
    POINT("PrecisionAtRecall", "precision_at_recall", "recall", OF_RECALL, OF_PRECISION),
    POINT("RecallAtPrecision", "recall_at_precision", "precision", OF_PRECISION, OF_RECALL),
    POINT("SensitivityAtSpecificity", "sensitivity_at_specificity", "specificity", OF_SPECIFICITY,
          OF_RECALL),
    POINT("SpecificityAtSensitivity", "specificity_at_sensitivity", "sensitivity", OF_RECALL,
          OF_SPECIFICITY),
    CELL("TruePositives", "true_positives", true, "y ? p > threshold : 0"),
    CELL("TrueNegatives", "true_negatives", true, "y ? 0 : 1 - (p > threshold)"),
    CELL("FalsePositives", "false_positives", false, "y ? 0 : p > threshold"),
    CELL("FalseNegatives", "false_negatives", false, "y ? 1 - (p > threshold) : 0"),
    {0},
};

berth_config *berth_precision(void) {
    return berth_config_from_class("Precision");
}

berth_config *berth_recall(void) {
    return berth_config_from_class("Recall");
}

berth_config *berth_auc(void) {
    return berth_config_from_class("AUC");
}
