/* Sets up and runs the epochs of a job on a data set. Evaluating is one such epoch. */
#include "model/train/epoch_runner.h"
#include "model/network/states.h"

#include "base/numbers.h"

berth_status bt_check_dataset(const berth_model *model, const berth_dataset *data) {
    if (data == NULL || data->context != model->context) {
        return FAIL_ARGUMENT(&model->context->error,
                             "the data set is NULL or belongs to another context");
    }
    return BERTH_OK;
}

berth_status bt_job_check_data(const model_job *job) {
    const berth_dataset *data = job->data;
    const step_spec *spec = &job->step;
    TRY(bt_check_dataset(job->model, data));
    TRY(bt_check_batch_size(job->model, spec->batch_size));
    int64_t rows = sample_count(&data->samples);
    TRY(bt_model_check_batches(job->model, rows, min_of(spec->batch_size, rows)));
    TRY(bt_check_samples(job->model, &data->samples, data->name, spec->class_weights,
                         spec->class_count));
    return bt_match_names(job->model, data, spec->mode == STEP_TRAIN);
}

static int64_t steps_in_all(int64_t epoch_steps, int64_t epochs, int64_t max_steps) {
    int64_t steps = min_of(epochs, INT64_MAX / epoch_steps) * epoch_steps;
    return max_steps > 0 ? min_of(steps, max_steps) : steps;
}

void bt_job_set_length(model_job *job, int64_t epochs, int64_t max_steps) {
    step_spec *spec = &job->step;
    int64_t rows = sample_count(&job->data->samples);
    spec->name = spec->mode == STEP_TRAIN ? "train" : "evaluate";
    spec->batch_size = min_of(spec->batch_size, rows);
    spec->samples = &job->data->samples;
    spec->tables = job->data->tables;
    int64_t epoch_steps = divide_up(rows, spec->batch_size);
    job->steps = steps_in_all(epoch_steps, epochs, max_steps);
    job->last_batch_size = job->steps < epoch_steps ? 0 : rows % spec->batch_size;
    /* Other kernels would give a fit that resumes other bits. */
    job->sure_runs =
        job->earlier != NULL ? 0 : steps_in_all(rows / spec->batch_size, epochs, max_steps);
}

berth_status bt_runner_create(const model_job *job, int32_t epoch, int64_t first_step,
                              epoch_runner *self) {
    *self = (epoch_runner){*job, .rows = sample_count(&job->data->samples),
                           .batch_size = job->step.batch_size, .epoch = epoch};
    self->steps = divide_up(self->rows, self->batch_size);
    bt_runner_reach(self, first_step);
    int64_t first_row = first_step < self->steps ? first_step * self->batch_size : 0;
    const int32_t start[2] = {(int32_t)first_row, self->epoch};
    TRY(berth_variable_create(job->model->context, "input/cursor",
                              &(berth_array){start, BERTH_INT32, BERTH_SHAPE(2)}, &self->cursor));
    self->job.step.cursor = self->cursor;
    return bt_job_compile(&self->job, &self->compiled);
}

berth_status bt_runner_upload(const epoch_runner *self) {
    return bt_program_prepare(batch_program(&self->compiled.batches[FULL_BATCH]));
}

void bt_runner_free(epoch_runner *self) {
    bt_compiled_job_free(&self->compiled);
    berth_variable_destroy(self->cursor);
    *self = (epoch_runner){0};
}

berth_status bt_runner_feed(epoch_runner *self, int64_t number, batch_part part) {
    if (!runner_streams(self) || part.count == 0) {
        return BERTH_OK;
    }
    return bt_stream_load(
        &self->compiled.feed,
        (stream_span){self->epoch, number * self->batch_size + part.first, part.count, 1});
}

static berth_status run_parts(epoch_runner *self, int64_t number) {
    batch_part part;
    for (int64_t i = 0; (part = bt_batch_part(runner_batch(self, number), i)).step != NULL; i++) {
        TRY(bt_runner_feed(self, number, part));
        TRY(berth_program_run(part.step->program, 1));
    }
    return BERTH_OK;
}

/* Whole batches of the full size need nothing between them, and so go many at a time. */
static berth_status run_some(epoch_runner *self, int64_t first, int64_t *count) {
    const batch_steps *full = &self->compiled.batches[FULL_BATCH];
    if (runner_batch(self, first) != full || full->part_count > 1) {
        *count = 1;
        return run_parts(self, first);
    }
    *count = min_of(*count, self->rows / self->batch_size - first);
    if (runner_streams(self)) {
        *count = min_of(*count, sample_count(&self->compiled.feed.window) / self->batch_size);
        TRY(bt_stream_load(
            &self->compiled.feed,
            (stream_span){self->epoch, first * self->batch_size, self->batch_size, *count}));
    }
    return berth_program_run(batch_program(full), *count);
}

void bt_runner_reach(epoch_runner *self, int64_t next) {
    self->epoch = next == self->steps ? next_epoch(self->epoch) : self->epoch;
}

berth_status bt_runner_run(epoch_runner *self, int64_t first, int64_t count) {
    for (int64_t end = first + count; first < end; first += count) {
        count = end - first;
        TRY(run_some(self, first, &count));
        bt_runner_reach(self, first + count);
    }
    return BERTH_OK;
}

berth_status bt_runner_wait(const epoch_runner *self) {
    return berth_program_wait(batch_program(&self->compiled.batches[FULL_BATCH]));
}

static berth_status evaluate(model_job job, epoch_runner *run) {
    berth_model *model = job.model;
    TRY(bt_job_check_data(&job));
    bt_job_set_length(&job, 1, 0);
    TRY(bt_runner_create(&job, 0, 0, run));
    bt_scores_clear(&trainer_of(model)->scores);
    TRY(bt_runner_run(run, 0, run->steps));
    return bt_scores_read(&trainer_of(model)->scores, run->rows, trainer_of(model)->scores.values);
}

berth_status berth_model_evaluate(berth_model *model, berth_dataset *data, int64_t batch_size,
                                  const berth_scores **scores) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check(model, STEP_EVALUATE));
    TRY(bt_model_check_weights(model, false));
    if (!trainer_of(model)->is_fitting) {
        bt_scores_renew(&trainer_of(model)->scores);
    }
    REQUIRE(model->context, scores);
    epoch_runner run = {0};
    berth_status status =
        evaluate((model_job){model, {STEP_EVALUATE, .batch_size = batch_size}, data}, &run);
    bt_runner_free(&run);
    *scores = NULL;
    return status != BERTH_OK ? status : bt_model_hand_out_scores(model, scores);
}
