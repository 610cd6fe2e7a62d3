/* A job is what a model is asked to do, and a strategy is how it goes about that. */
#ifndef BERTH_MODEL_STEP_JOB_H
#define BERTH_MODEL_STEP_JOB_H

#include "core/auto/program.h"
#include "model/data/dataset.h"
#include "model/step/step.h"

/* Steps of one kind. */
typedef struct {
    berth_model *model;
    step_spec step;            /* That of a full batch. */
    const berth_dataset *data; /* NULL if the host writes each batch. */
    int64_t last_batch_size;   /* Of a short one that it will reach, or 0. */
    int64_t steps;             /* Or 0 if that is not known. */
    int64_t sure_runs; /* The full batches that it is sure to take, which may repay tuning. */

    /* What a strategy must keep to. Each may be 0, and is needed only until one is chosen. */
    int64_t most_samples;          /* In a micro-batch. */
    const plan *follows;           /* One that has the weights, which should stay where they are. */
    const berth_bookmark *earlier; /* That of the fit which it resumes. */
} model_job;

typedef struct {
    placement_request placing; /* The devices, with any shares and ranks; or how to find them. */
    int64_t most_samples;      /* In a micro-batch, or the size of a batch that is whole. */
    bool streams;              /* Whether the data set stays on the host. */
} strategy;

/* Placement by the model's own settings, for a job of so many steps. */
static inline placement_request model_placing(const berth_model *model, int64_t steps) {
    return (placement_request){model->device, model->allows_fallback, steps};
}

#endif
