/* A data set of random samples in a model's shapes. */
#ifndef BERTH_BENCH_RANDOM_DATA_H
#define BERTH_BENCH_RANDOM_DATA_H

#include "cli/common/workloads.h"

typedef struct {
    void *x;
    void *y;
    berth_dataset *dataset;
} random_data;

/* Its size is a whole number of batches. Call free_random_data() whether or not it succeeds. */
outcome make_random_data(random_data *self, berth_context *context, const workload *chosen,
                         const berth_model *model, int64_t batch_size);
void free_random_data(random_data *self);

#endif
