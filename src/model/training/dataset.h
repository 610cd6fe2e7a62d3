/* Data sets: the application's arrays, each behind a read-only variable. */
#ifndef BERTH_MODEL_TRAINING_DATASET_H
#define BERTH_MODEL_TRAINING_DATASET_H

#include "core/variable.h"
#include "model/training/samples.h"

struct berth_dataset {
    berth_context *context;
    region memory;
    const char *name;
    berth_samples samples;
    berth_variable **tables; /* By column. */
};

/* A data set of `rows` of another's rows, from `first` on, over the same memory. */
berth_status bt_dataset_slice(const berth_dataset *whole, const char *name, int64_t first,
                              int64_t rows, berth_dataset **part);

#endif
