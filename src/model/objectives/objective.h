/* Losses and metrics: the ops that compare one of a model's outputs with its targets. */
#ifndef BERTH_MODEL_OBJECTIVES_OBJECTIVE_H
#define BERTH_MODEL_OBJECTIVES_OBJECTIVE_H

#include "berth/compile.h"
#include "core/graph/graph.h"
#include "model/config/config.h"

typedef enum {
    TARGET_VALUES, /* Floats in the output's shape. */
    TARGET_CLASSES /* Class numbers, as int32, in the output's shape without its last axis. */
} target_kind;

/* One output of a batch, which all its scores share. */
typedef struct {
    berth_graph *graph;
    berth_tensor *output;
    berth_tensor *targets;
    berth_tensor *weights;    /* batch x (1 or places) x 1, or NULL. */
    berth_tensor *mask;       /* 1 for each of the places that count; or NULL if all do. */
    berth_tensor *loss_mask;  /* The same, without those that the loss itself leaves out. */
    berth_tensor *weight_sum; /* What the loss divides by, over all shares of the batch; or NULL. */
} comparison;

/* A metric's running totals, each in two parts. */
typedef struct {
    const float *totals;
    const float *remainders;
    int64_t count;
} score_totals;

static inline double total_at(score_totals self, int64_t index) {
    return (double)self.totals[index] + self.remainders[index];
}

typedef struct {
    target_kind targets;
    bool compares_classes;    /* Whether the last axis must hold a score for each of 2 or more. */
    bool higher_is_better;    /* As a metric. */
    bool ignores_masks;       /* As it does in Keras. So do all that keep totals of their own. */
    bool takes_shares;        /* Whether its targets must lie from 0 to 1. */
    bool needs_probabilities; /* Whether no option makes it take logits. */
    bool compares_samples; /* Whether it takes a vector and any class for each, and pairs them. */
    bool joins_samples;    /* Whether a term may depend on any sample, whatever its options are. */

    /* Checks a config against one sample's output, and fills in what that decides. May be NULL. */
    berth_status (*settle)(berth_config *config, berth_shape output, bt_error *error);

    /* Most scores are the mean of these terms, which have the output's shape, with or without the
     * axes of bt_objective_axes(). `finish`, which may be NULL, turns that mean into what is
     * reported. */
    berth_tensor *(*terms)(comparison *self, const berth_config *config);
    const char *formula; /* Of the targets `y`, the output `p` and the options. */
    double (*finish)(double mean);
    /* 1 for each place that counts, or NULL if all do. The function may be NULL too. */
    berth_tensor *(*mask)(comparison *self, const berth_config *config);

    /* The others keep `width` running totals. `weights` is that of the comparison, or NULL. */
    int64_t (*width)(const berth_config *config, berth_shape output);
    berth_tensor *(*tally)(comparison *self, const berth_config *config, berth_tensor *weights);
    double (*conclude)(const berth_config *config, score_totals totals);
} objective_methods;

// clang-format off
#define SCORES(...) .methods = &(const objective_methods){__VA_ARGS__}
#define FORMULA(text) .terms = bt_formula_terms, .formula = (text)
#define ONE_AXIS {"axis", OPTION_INTEGER, AXIS_RANGE, .initial = -1}
#define IGNORE_CLASS {"ignore_class", OPTION_INTEGER, NONE_AT_FIRST, .low = -0x1p24, .limit = 0x1p24}
// clang-format on

static inline const objective_methods *objective_of(const berth_config *config) {
    return config->class->methods;
}

static inline target_kind objective_targets(const berth_config *config) {
    bool numbers_classes =
        option_flag(config, "sparse_y_true") && !option_flag(config, "sparse_y_pred");
    return numbers_classes ? TARGET_CLASSES : objective_of(config)->targets;
}

static inline bool objective_heeds_masks(const berth_config *config) {
    return objective_of(config)->terms != NULL && !objective_of(config)->ignores_masks;
}

typedef enum { REDUCE_OVER_BATCH, REDUCE_MEAN, REDUCE_SUM, REDUCE_OVER_WEIGHTS } loss_reduction;

extern const option bt_loss_options[];

/* parts.c */

enum { BATCH_AXIS = 1 };

/* The axes of an output of that rank, with its batch, that each of Keras's terms is taken over, as
 * bits. An axis that is out of range gives the bit above them all. */
unsigned bt_objective_axes(const berth_config *config, int64_t rank);

/* Whether the loss of a batch is other than the mean of its parts' losses, even without a mask. */
bool bt_loss_joins_samples(const berth_config *loss, int64_t rank);

static inline berth_tensor *as_floats(berth_graph *graph, berth_tensor *x) {
    return berth_tensor_dtype(x) == BERTH_INT32 ? berth_op_cast(graph, x, BERTH_FLOAT32, 1) : x;
}

/* A row of `count` for each element of `classes`. That of a class out of range has no 1. */
berth_tensor *bt_one_hot(berth_graph *graph, berth_tensor *classes, int64_t count);

/* The weighted sum of each column of each of `parts`, in one vector. It overwrites that list. */
berth_tensor *bt_column_totals(const comparison *self, berth_tensor **parts, size_t count,
                               berth_tensor *weights);

/* The terms of a score that is a FORMULA(). */
berth_tensor *bt_formula_terms(comparison *self, const berth_config *config);

/* metrics.c */

bool bt_accuracy_is_binary(berth_shape output);

/* A new config of the class that the metric "accuracy" stands for. */
berth_config *bt_accuracy_resolve(const berth_config *accuracy, berth_shape output,
                                  target_kind targets);

#endif
