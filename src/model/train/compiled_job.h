/* The one way from a job to its programs: choose a strategy, build the steps' graphs, compile them
 * and load them. */
#ifndef BERTH_MODEL_TRAIN_COMPILED_JOB_H
#define BERTH_MODEL_TRAIN_COMPILED_JOB_H

#include "model/step/batch.h"
#include "model/train/stream.h"

enum { FULL_BATCH, LAST_BATCH };

typedef struct {
    strategy strategy;      /* The one that served. */
    batch_steps batches[2]; /* The last has size 0 if the job has none. */
    stream feed;            /* Zeros unless it streams. */
} compiled_job;

/* Fills in a zeroed one. With ranks, all compile a job that trains at the same time. Call
 * bt_compiled_job_free() whether or not this succeeds. */
berth_status bt_job_compile(const model_job *job, compiled_job *self);

/* Leaves it zeroed. */
void bt_compiled_job_free(compiled_job *self);

/* That of a full batch, or of its larger parts. */
static inline const plan *job_plan(const compiled_job *self) {
    return &batch_program(&self->batches[FULL_BATCH])->plan;
}

/* strategy.c: the strategy to try first. It takes no device that has been lost. */
berth_status bt_choose_strategy(const model_job *job, strategy *chosen);

#endif
