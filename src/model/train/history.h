/* The record of a fit, which outlives the settings that it was made with. */
#ifndef BERTH_MODEL_TRAIN_HISTORY_H
#define BERTH_MODEL_TRAIN_HISTORY_H

#include "core/auto/placement/record.h"
#include "model/train/pass.h"

typedef struct fit_record {
    berth_history view;
    region memory;
    LIST(const berth_scores *) epochs;
    LIST(const char *) devices;
    LIST(const char *) recoveries;
    placement_record placement; /* Of its full training step. */
    int64_t rows;               /* These four are what that step was built from. */
    bool shuffle;
    double *class_weights;
    size_t class_count;
    device_group device_group; /* Zeros unless that step shared its batch. Its pointers are not to
                                  be used. */
    bool steps_apart;   /* Whether its steps were not of the usual kind, and so were slower. */
    berth_scores blank; /* Every name that an epoch ends with, and NaNs. */
} fit_record;

/* Replaces the model's record with an empty one for this pass. */
berth_status bt_history_start(berth_model *model, const pass *training, bool validates);

/* Notes and logs that the fit now has this pass, and has run the steps from `first` to `end` again.
 */
berth_status bt_history_add_recovery(berth_model *model, const pass *training, const char *cause,
                                     int64_t first, int64_t end);

/* Appends the scores of an epoch, for the caller to fill in. They count once `epoch_count` does. */
berth_status bt_history_add_epoch(berth_model *model, berth_scores **scores, double **values);

#endif
