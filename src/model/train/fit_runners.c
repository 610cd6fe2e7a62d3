/* Makes a fit's epoch runners, for training and for validation. */
#include "base/numbers.h"
#include "model/distributed/ranks.h"
#include "model/train/arrays.h"
#include "model/train/fit.h"

/* Each rank takes a run of whole batches, which may be empty. */
static berth_status take_own_batches(fit_state *self, const berth_dataset **data) {
    const berth_ranks *ranks = bt_model_ranks(self->model);
    int64_t rows = sample_count(&(*data)->samples);
    int64_t size = self->options.batch_size;
    division batches = {runner_plan(&self->training)->placement.device_group.rank_shares,
                        (size_t)ranks->count, divide_up(rows, size), 1};
    self->validation_before = bt_samples_before(batches, (size_t)ranks->rank);
    self->validation_after = batches.total - bt_samples_before(batches, (size_t)ranks->rank + 1);
    int64_t first = self->validation_before * size;
    int64_t end = min_of((batches.total - self->validation_after) * size, rows);
    TRY(end > first ? bt_dataset_slice(*data, (*data)->name, first, end - first,
                                       &self->parts[OWN_VALIDATION_PART])
                    : BERTH_OK);
    *data = self->parts[OWN_VALIDATION_PART];
    return BERTH_OK;
}

static berth_status make_validation(fit_state *self) {
    const epoch_runner *training = &self->training;
    int64_t most_samples = training->compiled.strategy.most_samples;
    model_job job = {self->model,
                     {STEP_EVALUATE, .batch_size = self->options.batch_size},
                     self->options.validation,
                     .most_samples = most_samples < training->batch_size ? most_samples : 0,
                     .follows = runner_plan(training)};
    TRY(bt_job_check_data(&job));
    TRY(bt_model_ranks(self->model) != NULL ? take_own_batches(self, &job.data) : BERTH_OK);
    if (job.data == NULL) {
        return BERTH_OK;
    }
    bt_job_set_length(&job, 1, 0);
    return bt_runner_create(&job, 0, 0, &self->validation);
}

berth_status bt_fit_make_runners(fit_state *self, int32_t epoch, int64_t first_step,
                                 const berth_bookmark *earlier) {
    const berth_fit_options *options = &self->options;
    model_job job = {self->model,
                     {STEP_TRAIN, .batch_size = options->batch_size, .shuffle = options->shuffle,
                      .class_weights = options->class_weights, .class_count = options->class_count},
                     self->data,
                     .most_samples = options->micro_batch_size,
                     .earlier = earlier};
    TRY(bt_job_check_data(&job));
    bt_job_set_length(&job, options->epochs, options->max_steps);
    TRY(bt_runner_create(&job, epoch, first_step, &self->training));
    bt_model_note_training(self->model, default_device(runner_plan(&self->training)));
    berth_status status = options->validation != NULL ? make_validation(self) : BERTH_OK;
    bool draws = self->validation.compiled.batches[FULL_BATCH].steps[LARGER_PART].draws;
    TRY(bt_ranks_meet(self->model, status, (int64_t[RANK_FACTS]){!draws}));
    self->validation_draws = bt_ranks_least(self->model, 0) == 0;
    return BERTH_OK;
}
