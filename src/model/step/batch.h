/* The steps that take one batch: a single one or, if that lacks room, one for each micro-batch and
 * a closing one that updates the weights. */
#ifndef BERTH_MODEL_STEP_BATCH_H
#define BERTH_MODEL_STEP_BATCH_H

#include "model/step/step.h"

/* Parts differ in size by one at most, so two steps serve them all. */
enum { LARGER_PART, SMALLER_PART, CLOSING_STEP, BATCH_STEPS };

typedef struct {
    int64_t size;
    int64_t part_count;      /* 1 if it is whole. */
    step steps[BATCH_STEPS]; /* Those that it does without have no program. */
} batch_steps;

/* How a job's batches are made to fit. */
typedef struct {
    int64_t most_samples; /* In one part. */
    bool streams;         /* Whether the data set stays on the host. */
    bool shrinks;         /* As in a plan_request. */
    assignment home;      /* Unless it has no device, it stands for the choice of "auto". */
} batch_fitting;

/* The size of the larger parts of a batch of `spec`. */
int64_t bt_part_size(const berth_model *model, const step_spec *spec, const batch_fitting *fitting);

/* Plans the steps of a batch of `spec`, and allocates nothing on any device. Batches with the same
 * `sums` must not run at once. Call bt_batch_free() whatever this returns. */
berth_status bt_batch_plan(berth_model *model, step_spec spec, const batch_fitting *fitting,
                           part_sums *sums, batch_steps *self);

/* Builds planned batches together, as bt_programs_build() does. Those of size 0 are passed over. */
berth_status bt_batches_build(berth_model *model, batch_steps *batches, size_t count,
                              shortfall *lack);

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

/* fitting.c */

/* Plans and builds batches under `fitting`. If that fails for want of room it fills in `lack`, and
 * leaves `batches` planned. It must first free what an earlier attempt left. */
typedef struct {
    berth_status (*make)(void *user, const batch_fitting *fitting, shortfall *lack);
    void *user;
    const batch_steps *full; /* Where the largest batch is made. */
} batch_maker;

/* Makes batches whole if they fit. Otherwise it streams their data, or cuts them into ever smaller
 * parts, and logs that. `fitting` says where to begin, and becomes what served. */
berth_status bt_make_fitting(berth_model *model, batch_maker maker, batch_fitting *fitting);

/* What parts mean for the results, as a sentence without its full stop. */
const char *bt_parts_consequence(const berth_model *model, step_mode mode);

/* The fewest samples that a part can have. */
int64_t bt_least_part(const berth_model *model, step_mode mode);

#endif
