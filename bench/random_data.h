/* A data set of random samples in a model's shapes. */
#ifndef BERTH_BENCH_RANDOM_DATA_H
#define BERTH_BENCH_RANDOM_DATA_H

#include "cli/common/workloads.h"

typedef struct {
    berth_array *arrays; /* The inputs, then the targets. */
    size_t array_count;
    int64_t batches;
    berth_dataset *dataset; /* NULL if the model has no loss. */
} random_data;

/* Makes a whole number of batches, and scales the model's inputs that get bytes. `chosen` is the
 * model's workload, or NULL for a file. Call free_random_data() whether or not it succeeds. */
outcome make_random_data(random_data *self, berth_context *context, const workload *chosen,
                         berth_model *model, int64_t batch_size);
void free_random_data(random_data *self);

/* Fills `values` with floats from -1 to 1. */
void fill_random_floats(float *values, int64_t count);

#endif
