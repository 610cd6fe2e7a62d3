/* An epoch runner: it takes a job through its data set, batch by batch and epoch by epoch. */
#ifndef BERTH_MODEL_TRAIN_EPOCH_RUNNER_H
#define BERTH_MODEL_TRAIN_EPOCH_RUNNER_H

#include "model/train/compiled_job.h"

typedef struct {
    model_job job;
    compiled_job compiled;
    int64_t rows;
    int64_t batch_size;
    int64_t steps;          /* In an epoch. */
    int32_t epoch;          /* That of the next step, counted over all of the model's fits. */
    berth_variable *cursor; /* Unless it streams. */
} epoch_runner;

/* Fails unless the data set is one of the model's context. */
berth_status bt_check_dataset(const berth_model *model, const berth_dataset *data);

/* Fails unless a job's data set and batch size suit its model. */
berth_status bt_job_check_data(const model_job *job);

/* Fills in the rest of a job on a data set that has been checked, from its mode and its batch size.
 * A `max_steps` of 0 is no limit. */
void bt_job_set_length(model_job *job, int64_t epochs, int64_t max_steps);

/* Compiles the job, to begin at that step of that epoch. Call bt_runner_free() whether or not it
 * succeeds. */
berth_status bt_runner_create(const model_job *job, int32_t epoch, int64_t first_step,
                              epoch_runner *self);

/* Leaves it zeroed. */
void bt_runner_free(epoch_runner *self);

static inline const plan *runner_plan(const epoch_runner *self) {
    return job_plan(&self->compiled);
}

static inline bool runner_streams(const epoch_runner *self) {
    return self->compiled.strategy.streams;
}

/* The batch of a step of the epoch. */
static inline const batch_steps *runner_batch(const epoch_runner *self, int64_t number) {
    bool is_full = number < self->rows / self->batch_size;
    return &self->compiled.batches[is_full ? FULL_BATCH : LAST_BATCH];
}

/* Brings the weights and the data to their devices, as the first step otherwise would. */
berth_status bt_runner_upload(const epoch_runner *self);

/* Queues `count` steps, the first of them being number `first` of the epoch. */
berth_status bt_runner_run(epoch_runner *self, int64_t first, int64_t count);

/* Brings a part of a step its samples, if it streams. */
berth_status bt_runner_feed(epoch_runner *self, int64_t number, batch_part part);

/* Notes that the steps before number `next` have been queued, as bt_runner_run() does. */
void bt_runner_reach(epoch_runner *self, int64_t next);

/* Waits for all that is queued. */
berth_status bt_runner_wait(const epoch_runner *self);

#endif
