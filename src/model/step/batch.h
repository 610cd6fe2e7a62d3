/* The steps that take one batch: a single one or, if that does not fit, one for each micro-batch
 * and a closing one that updates the weights. */
#ifndef BERTH_MODEL_STEP_BATCH_H
#define BERTH_MODEL_STEP_BATCH_H

#include "model/step/job.h"

/* Parts differ in size by one at most, so two steps serve them all. */
enum { LARGER_PART, SMALLER_PART, CLOSING_STEP, BATCH_STEPS };

typedef struct {
    int64_t size;
    int64_t part_count;      /* 1 if it is whole. */
    step steps[BATCH_STEPS]; /* Those that it does without have no program. */
} batch_steps;

/* The size of the larger parts of a batch of `spec`. */
int64_t bt_part_size(const berth_model *model, const step_spec *spec, const strategy *how);

/* Builds and compiles the steps of a batch of `spec`, and allocates nothing on any device. Batches
 * with the same `sums` must not run at once. Call bt_batch_free() whatever this returns. */
berth_status bt_batch_plan(berth_model *model, step_spec spec, strategy how, part_sums *sums,
                           batch_steps *self);

/* Leaves it zeroed. */
void bt_batch_free(batch_steps *self);

static inline berth_program *batch_program(const batch_steps *self) {
    return self->steps[LARGER_PART].program;
}

static inline int64_t part_size(const batch_steps *self) {
    return self->steps[LARGER_PART].spec.batch_size;
}

/* One of the runs that make up a batch. */
typedef struct {
    const step *step; /* NULL after the last. */
    int64_t first;    /* Its samples within the batch, of which the closing step has none. */
    int64_t count;
} batch_part;

batch_part bt_batch_part(const batch_steps *self, int64_t index);

/* The fewest samples that a part can have. */
int64_t bt_least_part(const berth_model *model, step_mode mode);

#endif
