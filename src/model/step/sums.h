/* What the parts of a batch hand on to its closing step. */
#ifndef BERTH_MODEL_STEP_SUMS_H
#define BERTH_MODEL_STEP_SUMS_H

#include "core/ops/state/running_sum.h"
#include "model/step/updates.h"

typedef struct {
    berth_variable *weight;
    running_sum sum;
    const char *layer; /* In the graphs, so that the update runs where the gradient did. */
    const char *pin;
} gradient_sum;

/* It begins zeroed. Graphs keep its variables alive, so it is needed only while they are built. */
typedef struct {
    region memory;
    berth_variable *samples_before; /* A counter, which is 0 between batches. */
    gradient_sum *gradients;
    size_t gradient_count;
    bool is_long; /* Whether the parts are so many that the sums need remainders. */
    bool drew_random;
} part_sums;

/* Does nothing the second time. */
berth_status bt_sums_prepare(part_sums *self, const berth_model *model, int64_t part_count);
void bt_sums_free(part_sums *self);

/* Adds the ops that add a part's gradients to the sums. All parts have the same weights. */
void bt_sums_add(part_sums *self, berth_graph *graph, gradient_list list);

/* Adds the ops that update the weights by the sums, and then clear those. */
void bt_sums_apply(const part_sums *self, const berth_model *model, berth_graph *graph);

#endif
