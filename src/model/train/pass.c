/* Sets up and runs passes over data sets. Evaluating is one such pass. */
#include "model/train/pass.h"

#include "base/numbers.h"

berth_status bt_check_dataset(const berth_model *model, const berth_dataset *data) {
    if (data == NULL || data->context != model->context) {
        return FAIL_ARGUMENT(&model->context->error,
                             "the data set is NULL or belongs to another context");
    }
    return BERTH_OK;
}

berth_status bt_check_pass(berth_model *model, const pass_spec *spec) {
    const berth_dataset *data = spec->data;
    TRY(bt_check_dataset(model, data));
    TRY(bt_check_batch_size(model, spec->batch_size));
    TRY(bt_check_samples(model, &data->samples, data->name, spec->class_weights,
                         spec->class_count));
    return bt_match_names(model, data, spec->mode == STEP_TRAIN);
}

int64_t bt_job_steps(const pass_spec *spec, int64_t epoch_steps) {
    int64_t steps = min_of(max_of(spec->epochs, 1), INT64_MAX / epoch_steps) * epoch_steps;
    return spec->max_steps > 0 ? min_of(steps, spec->max_steps) : steps;
}

static void free_steps(pass *self) {
    bt_batch_free(&self->batches[LAST_BATCH]);
    bt_batch_free(&self->batches[FULL_BATCH]);
    bt_stream_close(&self->feed);
}

static berth_status plan_batches(pass *self, const batch_fitting *fitting, part_sums *sums) {
    const pass_spec *spec = &self->spec;
    bool training = spec->mode == STEP_TRAIN;
    step_spec wanted = {
        .mode = spec->mode,
        .name = training ? "train" : "evaluate",
        .batch_size = self->batch_size,
        .leader = spec->leader,
        .device_group = spec->device_group,
        .steps = bt_job_steps(spec, self->steps),
        .runs = spec->keeps_kernels ? 0 : bt_job_steps(spec, self->rows / self->batch_size),
        .samples = &spec->data->samples,
        .tables = spec->data->tables,
        .cursor = self->cursor,
        .shuffle = spec->shuffle,
        .class_weights = spec->class_weights,
        .class_count = spec->class_count};
    step_spec last = wanted;
    last.batch_size = self->rows % self->batch_size;
    if (fitting->streams) {
        /* The last batch may be in fewer parts, and so in larger ones. */
        int64_t most = bt_part_size(self->model, &wanted, fitting);
        bool is_whole = most == self->batch_size;
        most = max_of(most, last.batch_size > 0 ? bt_part_size(self->model, &last, fitting) : 0);
        bt_dataset_drop_copies(spec->data);
        TRY(bt_stream_open(&self->feed, self->model, spec->data, most, is_whole, &wanted));
    }
    TRY(bt_batch_plan(self->model, wanted, fitting, sums, &self->batches[FULL_BATCH]));
    if (last.batch_size == 0 || (spec->max_steps > 0 && spec->max_steps < self->steps)) {
        return BERTH_OK;
    }
    wanted.name = training ? "train, last batch" : "evaluate, last batch";
    wanted.batch_size = last.batch_size;
    wanted.runs = 0;
    wanted.leader = pass_plan(self);
    return bt_batch_plan(self->model, wanted, fitting, sums, &self->batches[LAST_BATCH]);
}

static berth_status make_steps(void *user, const batch_fitting *fitting, shortfall *lack) {
    pass *self = user;
    free_steps(self);
    part_sums sums = {0};
    berth_status status = plan_batches(self, fitting, &sums);
    bt_sums_free(&sums);
    TRY(status);
    return bt_batches_build(self->model, self->batches, COUNT_OF(self->batches), lack);
}

berth_status bt_pass_create(berth_model *model, const pass_spec *spec, pass *self) {
    *self = (pass){model, *spec, .lap = spec->first_lap};
    self->rows = sample_count(&spec->data->samples);
    self->batch_size = min_of(spec->batch_size, self->rows);
    self->steps = divide_up(self->rows, self->batch_size);
    bt_pass_reach(self, spec->first_step);
    int64_t first_row = spec->first_step < self->steps ? spec->first_step * self->batch_size : 0;
    const int32_t start[2] = {(int32_t)first_row, self->lap};
    TRY(berth_variable_create(model->context, "input/cursor",
                              &(berth_array){start, BERTH_INT32, BERTH_SHAPE(2)}, &self->cursor));
    batch_fitting fitting = {spec->most_samples > 0 ? spec->most_samples : self->batch_size,
                             .streams = spec->data->tables == NULL, .shrinks = true,
                             .home = spec->home};
    TRY(bt_make_fitting(model, (batch_maker){make_steps, self, self->batches}, &fitting));
    self->most_samples = min_of(fitting.most_samples, self->batch_size);
    return pass_streams(self) ? bt_stream_start(&self->feed) : BERTH_OK;
}

berth_status bt_pass_upload(const pass *self) {
    return bt_program_prepare(batch_program(&self->batches[FULL_BATCH]));
}

void bt_pass_free(pass *self) {
    free_steps(self);
    berth_variable_destroy(self->cursor);
    *self = (pass){0};
}

berth_status bt_pass_feed(pass *self, int64_t number, batch_part part) {
    if (!pass_streams(self) || part.count == 0) {
        return BERTH_OK;
    }
    return bt_stream_load(
        &self->feed,
        (stream_span){self->lap, number * self->batch_size + part.first, part.count, 1});
}

static berth_status run_parts(pass *self, int64_t number) {
    batch_part part;
    for (int64_t i = 0; (part = bt_batch_part(pass_batch(self, number), i)).step != NULL; i++) {
        TRY(bt_pass_feed(self, number, part));
        TRY(berth_program_run(part.step->program, 1));
    }
    return BERTH_OK;
}

/* Whole batches of the full size need nothing between them, and so go many at a time. */
static berth_status run_some(pass *self, int64_t first, int64_t *count) {
    const batch_steps *full = &self->batches[FULL_BATCH];
    if (pass_batch(self, first) != full || full->part_count > 1) {
        *count = 1;
        return run_parts(self, first);
    }
    *count = min_of(*count, self->rows / self->batch_size - first);
    if (pass_streams(self)) {
        *count = min_of(*count, sample_count(&self->feed.window) / self->batch_size);
        TRY(bt_stream_load(&self->feed, (stream_span){self->lap, first * self->batch_size,
                                                      self->batch_size, *count}));
    }
    return berth_program_run(batch_program(full), *count);
}

void bt_pass_reach(pass *self, int64_t next) {
    self->lap = next == self->steps ? next_lap(self->lap) : self->lap;
}

berth_status bt_pass_run(pass *self, int64_t first, int64_t count) {
    for (int64_t end = first + count; first < end; first += count) {
        count = end - first;
        TRY(run_some(self, first, &count));
        bt_pass_reach(self, first + count);
    }
    return BERTH_OK;
}

berth_status bt_pass_wait(const pass *self) {
    return berth_program_wait(batch_program(&self->batches[FULL_BATCH]));
}

static berth_status evaluate(berth_model *model, const pass_spec *spec, pass *run) {
    TRY(bt_check_pass(model, spec));
    TRY(bt_pass_create(model, spec, run));
    bt_scores_clear(&trainer_of(model)->scores);
    TRY(bt_pass_run(run, 0, run->steps));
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
    pass run = {0};
    berth_status status = evaluate(
        model, &(pass_spec){.mode = STEP_EVALUATE, .data = data, .batch_size = batch_size}, &run);
    bt_pass_free(&run);
    *scores = NULL;
    return status != BERTH_OK ? status : bt_model_hand_out_scores(model, scores);
}
