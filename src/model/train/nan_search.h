/* Finds the op that first gives a NaN in a fit, by going back over the steps in which one arose. */
#ifndef BERTH_MODEL_TRAIN_NAN_SEARCH_H
#define BERTH_MODEL_TRAIN_NAN_SEARCH_H

#include "model/train/epoch_runner.h"

/* Runs steps as bt_runner_run() does. If they leave a variable NaN or infinite, it goes back to
 * just before the step that did it, lowers `*count` to the steps that stand, and describes the op
 * in
 * `*cause`, which comes from `memory`. Otherwise that is NULL. */
berth_status bt_runner_run_watched(epoch_runner *self, int64_t first, int64_t *count,
                                   region *memory, const char **cause);

#endif
