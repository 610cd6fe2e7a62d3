/* A pass over a data set: the programs for its full batches and for its short last one. */
#ifndef BERTH_MODEL_TRAINING_PASS_H
#define BERTH_MODEL_TRAINING_PASS_H

#include "model/model.h"

typedef struct {
    int64_t rows;
    int64_t batch_size;
    int64_t steps;
    berth_variable *cursor;
    step full;
    step last; /* Without a program if there is no short batch, or it is never reached. */
} pass;

typedef struct {
    step_mode mode;
    const berth_dataset *data;
    int64_t batch_size;
    int64_t max_steps; /* 0 for no limit. */
    bool shuffle;
    int32_t first_lap;
    int64_t epochs;
    const plan *leader;
    const double *class_weights;
    size_t class_count;
} pass_spec;

/* Fails unless the data set is one of the model's context. */
berth_status bt_check_dataset(const berth_model *model, const berth_dataset *data);

/* Checks the data, compiles and uploads. Call bt_pass_free() whether or not it succeeds. */
berth_status bt_pass_create(berth_model *model, const pass_spec *spec, pass *self);
void bt_pass_free(pass *self);

/* Queues `count` steps, the first of them being number `first` of the epoch. */
berth_status bt_pass_run(pass *self, int64_t first, int64_t count);

#endif
