/* A pass over a data set: the programs for its full batches and for its short last one. */
#ifndef BERTH_MODEL_TRAIN_PASS_H
#define BERTH_MODEL_TRAIN_PASS_H

#include "model/step/batch.h"
#include "model/train/stream.h"

typedef struct {
    step_mode mode;
    const berth_dataset *data;
    int64_t batch_size;
    int64_t max_steps; /* 0 for no limit. */
    bool shuffle;
    int32_t first_lap;
    int64_t first_step; /* Of that lap. */
    int64_t epochs;
    const plan *leader;
    const double *class_weights;
    size_t class_count;
    int64_t most_samples;             /* In a micro-batch, or 0 for as many as fit. */
    assignment home;                  /* As in a batch_fitting. */
    const device_group *device_group; /* May be NULL. It must outlive the pass. */
    bool keeps_kernels;               /* Whether to make no search for others. */
} pass_spec;

enum { FULL_BATCH, LAST_BATCH };

typedef struct {
    berth_model *model;
    pass_spec spec;
    int64_t rows;
    int64_t batch_size;
    int64_t steps;
    int64_t most_samples;   /* In a micro-batch, or `batch_size` if batches are whole. */
    int32_t lap;            /* That of the next step. */
    berth_variable *cursor; /* Unless it streams. */
    stream feed;            /* Zeros unless it does. */
    batch_steps batches[2]; /* The last has size 0 if there is none, or it is never reached. */
} pass;

/* Fails unless the data set is one of the model's context. */
berth_status bt_check_dataset(const berth_model *model, const berth_dataset *data);

/* Fails unless the data and the batch size suit the model. */
berth_status bt_check_pass(berth_model *model, const pass_spec *spec);

/* The steps of all its epochs. */
int64_t bt_job_steps(const pass_spec *spec, int64_t epoch_steps);

/* Compiles for data that has been checked. Call bt_pass_free() whether or not it succeeds. */
berth_status bt_pass_create(berth_model *model, const pass_spec *spec, pass *self);

/* Leaves it zeroed. */
void bt_pass_free(pass *self);

static inline const plan *pass_plan(const pass *self) {
    return &batch_program(&self->batches[FULL_BATCH])->plan;
}

static inline bool pass_streams(const pass *self) {
    return self->feed.data != NULL;
}

/* The batch of a step of the epoch. */
static inline const batch_steps *pass_batch(const pass *self, int64_t number) {
    return &self->batches[number < self->rows / self->batch_size ? FULL_BATCH : LAST_BATCH];
}

/* Brings the weights and the data to their devices, as the first step otherwise would. */
berth_status bt_pass_upload(const pass *self);

/* Queues `count` steps, the first of them being number `first` of the epoch. */
berth_status bt_pass_run(pass *self, int64_t first, int64_t count);

/* Brings a part of a step its samples, if the pass streams. */
berth_status bt_pass_feed(pass *self, int64_t number, batch_part part);

/* Notes that the steps before number `next` have been queued, as bt_pass_run() does. */
void bt_pass_reach(pass *self, int64_t next);

/* Waits for all that is queued. */
berth_status bt_pass_wait(const pass *self);

#endif
