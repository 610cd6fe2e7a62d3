/* Writes the record of a fit as it goes. */
#ifndef BERTH_MODEL_TRAIN_HISTORY_H
#define BERTH_MODEL_TRAIN_HISTORY_H

#include "model/train/epoch_runner.h"

/* Replaces the model's record with an empty one for this runner. */
berth_status bt_history_start(berth_model *model, const epoch_runner *training, bool validates);

/* Notes and logs that the fit now has this runner, and has run the steps from `first` to `end`
 * again.
 */
berth_status bt_history_add_recovery(berth_model *model, const epoch_runner *training,
                                     const char *cause, int64_t first, int64_t end);

/* Appends the scores of an epoch, for the caller to fill in. They count once `epoch_count` does. */
berth_status bt_history_add_epoch(berth_model *model, berth_scores **scores, double **values);

#endif
