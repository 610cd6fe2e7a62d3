/* Data sets, and the checks that data goes through before a model sees it. */
#ifndef BERTH_MODEL_DATASET_H
#define BERTH_MODEL_DATASET_H

#include "berth/training.h"
#include "core/variable.h"

struct berth_dataset {
    berth_context *context;
    berth_array x;
    berth_array y;
    berth_variable *x_variable;
    berth_variable *y_variable;
};

/* Checks that an array is well formed and has a first axis of samples. */
berth_status bt_array_check(const berth_array *array, const char *name, bt_error *error);

/* The same for a pair, which must have as many targets as samples. */
berth_status bt_array_pair_check(const berth_array *x, const berth_array *y, bt_error *error);

/* Checks that samples fit the model's input. */
berth_status bt_check_inputs(berth_model *model, const berth_array *x, const char *name);

/* Checks that targets fit a compiled model's loss, and that class numbers are in range. */
berth_status bt_check_targets(const berth_model *model, const berth_array *y, const char *name);

#endif
