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
    berth_tensor *weight_sum; /* What the loss divides by, over all shares of the batch; or NULL. */
} comparison;

typedef struct {
    target_kind targets;
    bool compares_classes; /* Whether the last axis must hold a score for each of 2 or more. */
    bool higher_is_better;
    bool ignores_masks; /* As it does in Keras. So do all that keep totals of their own. */
    bool takes_shares;  /* Whether its targets must lie from 0 to 1. */

    /* Most scores are the mean of these terms, which have the output's shape, with or without its
     * last axis. `finish`, which may be NULL, turns that mean into what is reported. */
    berth_tensor *(*terms)(comparison *self, const berth_config *config);
    const char *formula; /* Of the targets `y`, the output `p` and the options. */
    double (*finish)(double mean);

    /* The others keep `width` running totals. `weights` is that of the comparison, or NULL. */
    int64_t (*width)(const berth_config *config);
    berth_tensor *(*tally)(comparison *self, const berth_config *config, berth_tensor *weights);
    double (*conclude)(const berth_config *config, const float *totals);
} objective_methods;

// clang-format off
#define SCORES(...) .methods = &(const objective_methods){__VA_ARGS__}
#define FORMULA(text) .terms = bt_formula_terms, .formula = (text)
// clang-format on

static inline const objective_methods *objective_of(const berth_config *config) {
    return config->class->methods;
}

static inline bool objective_heeds_masks(const berth_config *config) {
    return objective_of(config)->terms != NULL && !objective_of(config)->ignores_masks;
}

typedef enum { REDUCE_OVER_BATCH, REDUCE_MEAN, REDUCE_SUM, REDUCE_OVER_WEIGHTS } loss_reduction;

/* The terms of a score that is a FORMULA(). */
berth_tensor *bt_formula_terms(comparison *self, const berth_config *config);

bool bt_accuracy_is_binary(berth_shape output);

/* A new config of the class that the metric "accuracy" stands for. */
berth_config *bt_accuracy_resolve(const berth_config *accuracy, berth_shape output,
                                  target_kind targets);

#endif
