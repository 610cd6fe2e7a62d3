/* The record of a fit, which outlives the settings that it was made with. */
#ifndef BERTH_MODEL_TRAINER_FIT_RECORD_H
#define BERTH_MODEL_TRAINER_FIT_RECORD_H

#include "berth/training.h"
#include "core/auto/placement/record.h"

typedef struct {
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
    device_group device_group; /* Zeros unless that step shared its batch. Its pointers dangle. */
    bool steps_apart;   /* Whether its steps were not of the usual kind, and so were slower. */
    berth_scores blank; /* Every name that an epoch ends with, and NaNs. */
} fit_record;

#endif
