/* Losses and metrics: the ops that compare a model's output with its targets. */
#ifndef BERTH_MODEL_OBJECTIVE_H
#define BERTH_MODEL_OBJECTIVE_H

#include "core/graph.h"
#include "model/config.h"

typedef enum {
    TARGET_VALUES, /* Floats in the output's shape. */
    TARGET_CLASSES /* Class numbers, as int32, in the output's shape without its last axis. */
} target_kind;

typedef struct {
    config_class base;
    target_kind targets;
    /* Adds the ops for a tensor, with a batch axis, whose mean is the score. */
    berth_tensor *(*terms)(berth_graph *graph, const void *settings, berth_tensor *output,
                           berth_tensor *targets);
    /* Turns that mean, over all batches, into what is reported. NULL leaves it as it is. */
    double (*finish)(double mean);
} objective_class;

extern const objective_class bt_loss_mean_squared_error;
extern const objective_class bt_loss_sparse_categorical_crossentropy;
extern const objective_class bt_metric_accuracy;
extern const objective_class bt_metric_root_mean_squared_error;

static inline const objective_class *objective_of(const berth_config *config) {
    return (const objective_class *)config->class;
}

#endif
