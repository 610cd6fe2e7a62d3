/* From a step's loss to its updates. */
#ifndef BERTH_MODEL_STEP_UPDATES_H
#define BERTH_MODEL_STEP_UPDATES_H

#include "berth/model.h"
#include "berth/optimizer.h"
#include "core/graph/graph.h"

typedef struct {
    berth_tensor **weights;
    berth_tensor **gradients;
    size_t count;
} gradient_list;

/* Adds the backward pass from the graph's sum of losses, for their mean over `whole_size` samples.
 * After a mistake the list is empty. */
gradient_list bt_add_gradients(const berth_model *model, berth_graph *graph, berth_tensor *loss_sum,
                               int64_t whole_size);

/* Replaces each gradient with its sum over the shares, by one of core/ops/state/shares.h. */
void bt_join_gradients(berth_graph *graph, gradient_list list,
                       berth_tensor *(*join)(berth_graph *graph, berth_tensor *x));

/* Adds the optimizer's step, by the gradients of all shares, and then the weights' constraints. */
void bt_add_updates(const berth_model *model, berth_graph *graph, gradient_list list);

#endif
