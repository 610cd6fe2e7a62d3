/* From a step's loss to its updates, on one device or on many. */
#ifndef BERTH_MODEL_STEP_UPDATES_H
#define BERTH_MODEL_STEP_UPDATES_H

#include "berth/model.h"
#include "berth/optimizer.h"
#include "model/layers/replicas.h"

typedef struct {
    berth_tensor **weights;
    berth_tensor **gradients;
    size_t count;
} gradient_list;

/* Adds the backward pass from each share's sum of losses, closes the replicas, and adds up this
 * rank's gradients for the mean over `whole_size` samples. After a mistake the list is empty. */
gradient_list bt_add_gradients(const berth_model *model, replica_set *replicas,
                               berth_tensor *const *loss_sums, int64_t whole_size);

/* Adds the optimizer's step. Devices round differently, so of several ranks only the first takes
 * it, with the gradients of all, and sends the others its weights. `ranks` may be NULL. */
void bt_add_updates(berth_graph *graph, berth_optimizer *optimizer, const berth_ranks *ranks,
                    gradient_list list);

#endif
