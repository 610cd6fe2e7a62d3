/* Divides a data set at random into parts for training and for validation. */
#include <inttypes.h>
#include <math.h>

#include "base/numbers.h"
#include "base/random.h"
#include "model/data/labels.h"
#include "model/train/epoch_runner.h"

/* The samples that a callback is asked for at once. */
enum { READ_SAMPLES = 32 };

typedef struct {
    berth_model *model;
    const berth_dataset *data;
    region memory;
    int64_t rows;
    bool *is_held;
    int64_t held;
} holding;

/* Targets that are no classes count as one. */
static berth_status choose_rows(holding *self, double share) {
    class_column source = {0};
    if (trainer_of(self->model)->scores.outputs[0].scored) {
        source = bt_find_classes(self->model, self->data, 0, 0);
    }
    size_t count = (size_t)max_of(source.class_count, 1);
    int32_t *classes = bt_region_alloc(&self->memory, (size_t)self->rows, sizeof *classes);
    uint32_t *order = bt_region_alloc(&self->memory, (size_t)self->rows, sizeof *order);
    int64_t *members = bt_region_alloc(&self->memory, count, sizeof *members);
    int64_t *due = bt_region_alloc(&self->memory, count, sizeof *due);
    self->is_held = bt_region_alloc(&self->memory, (size_t)self->rows, sizeof *self->is_held);
    TRY(bt_region_status(&self->memory, &self->model->context->error));
    TRY(source.class_count > 0
            ? bt_read_classes(source, 1, min_of(READ_SAMPLES, self->rows), classes)
            : BERTH_OK);
    for (int64_t row = 0; row < self->rows; row++) {
        members[classes[row]]++;
        order[row] = (uint32_t)row;
    }
    self->held =
        bt_apportion(members, (int32_t)count, max_of(llround(share * (double)self->rows), 1), due);
    bt_random_shuffle_all(0, 0, (uint32_t)self->rows, order, (uint32_t)self->rows);
    for (int64_t i = 0; i < self->rows; i++) {
        self->is_held[order[i]] = due[classes[order[i]]]-- > 0;
    }
    return BERTH_OK;
}

static berth_status divide(holding *self, double share, berth_dataset **training,
                           berth_dataset **validation) {
    bt_error *error = &self->model->context->error;
    TRY(choose_rows(self, share));
    if (self->held == 0) {
        return FAIL(error, BERTH_ERROR_DATA,
                    "none of the %" PRId64
                    " samples can be held out for validation, since each class must keep one",
                    self->rows);
    }
    int32_t *rows = bt_region_alloc(&self->memory, (size_t)self->rows, sizeof *rows);
    TRY(bt_region_status(&self->memory, error));
    int64_t kept = self->rows - self->held;
    int64_t next[] = {0, kept};
    for (int64_t row = 0; row < self->rows; row++) {
        rows[next[self->is_held[row]]++] = (int32_t)row;
    }
    TRY(bt_dataset_select(self->data, self->data->name, rows, kept, training));
    return bt_dataset_select(self->data, "val_", rows + kept, self->held, validation);
}

berth_status berth_model_hold_out(berth_model *model, berth_dataset *data, double share,
                                  berth_dataset **training, berth_dataset **validation) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check(model, STEP_EVALUATE));
    REQUIRE(model->context, training);
    REQUIRE(model->context, validation);
    *training = *validation = NULL;
    if (!(share > 0 && share < 1)) {
        return FAIL_ARGUMENT(&model->context->error,
                             "the share to hold out must be between 0 and 1, not %g", share);
    }
    TRY(bt_job_check_data(&(model_job){model, {STEP_EVALUATE, .batch_size = 1}, data}));
    holding state = {model, data, .rows = sample_count(&data->samples)};
    berth_status status = divide(&state, share, training, validation);
    bt_region_free(&state.memory);
    if (status != BERTH_OK) {
        berth_dataset_destroy(*training);
        berth_dataset_destroy(*validation);
        *training = *validation = NULL;
    }
    return status;
}
