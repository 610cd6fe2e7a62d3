/* Sets up and runs passes over data sets. Evaluating is one such pass. */
#include "model/training/pass.h"

#include "base/numbers.h"
#include "model/training/dataset.h"

berth_status bt_check_dataset(const berth_model *model, const berth_dataset *data) {
    if (data == NULL || data->context != model->context) {
        return FAIL_ARGUMENT(&model->context->error,
                             "the data set is NULL or belongs to another context");
    }
    return BERTH_OK;
}

static berth_status check_data(berth_model *model, const pass_spec *spec) {
    const berth_dataset *data = spec->data;
    TRY(bt_check_dataset(model, data));
    TRY(bt_check_batch_size(model, spec->batch_size));
    TRY(bt_check_inputs(model, &data->samples, data->name));
    TRY(bt_check_targets(model, &data->samples, data->name));
    if (spec->class_weights == NULL && spec->class_count == 0) {
        return BERTH_OK;
    }
    return bt_check_class_weights(model, &data->samples, spec->class_weights, spec->class_count);
}

static int64_t job_steps(const pass_spec *spec, int64_t epoch_steps) {
    int64_t steps = min_of(max_of(spec->epochs, 1), INT64_MAX / epoch_steps) * epoch_steps;
    return spec->max_steps > 0 ? min_of(steps, spec->max_steps) : steps;
}

berth_status bt_pass_create(berth_model *model, const pass_spec *spec, pass *self) {
    *self = (pass){0};
    TRY(check_data(model, spec));
    self->rows = sample_count(&spec->data->samples);
    self->batch_size = min_of(spec->batch_size, self->rows);
    self->steps = divide_up(self->rows, self->batch_size);
    const int32_t start[2] = {0, spec->first_lap};
    TRY(berth_variable_create(model->context, "input/cursor",
                              &(berth_array){start, BERTH_INT32, BERTH_SHAPE(2)}, &self->cursor));

    bool training = spec->mode == STEP_TRAIN;
    step_spec wanted = {.mode = spec->mode,
                        .name = training ? "train" : "evaluate",
                        .batch_size = self->batch_size,
                        .leader = spec->leader,
                        .steps = job_steps(spec, self->steps),
                        .runs = job_steps(spec, self->rows / self->batch_size),
                        .samples = &spec->data->samples,
                        .tables = spec->data->tables,
                        .cursor = self->cursor,
                        .shuffle = spec->shuffle,
                        .class_weights = spec->class_weights,
                        .class_count = spec->class_count};
    TRY(bt_step_create(model, wanted, &self->full));
    wanted.name = training ? "train, last batch" : "evaluate, last batch";
    wanted.batch_size = self->rows % self->batch_size;
    wanted.runs = 0;
    wanted.leader = &self->full.program->plan;
    if (wanted.batch_size > 0 && (spec->max_steps == 0 || spec->max_steps >= self->steps)) {
        TRY(bt_step_create(model, wanted, &self->last));
    }
    return bt_program_prepare(self->full.program);
}

void bt_pass_free(pass *self) {
    bt_step_free(&self->last);
    bt_step_free(&self->full);
    berth_variable_destroy(self->cursor);
}

berth_status bt_pass_run(pass *self, int64_t first, int64_t count) {
    int64_t full_steps = min_of(count, self->rows / self->batch_size - first);
    if (full_steps > 0) {
        TRY(berth_program_run(self->full.program, full_steps));
    }
    return full_steps < count ? berth_program_run(self->last.program, 1) : BERTH_OK;
}

static berth_status evaluate(berth_model *model, const pass_spec *spec, pass *run) {
    TRY(bt_pass_create(model, spec, run));
    bt_scores_clear(&model->scores);
    TRY(bt_pass_run(run, 0, run->steps));
    return bt_scores_read(&model->scores, run->rows, model->scores.values);
}

berth_status berth_model_evaluate(berth_model *model, berth_dataset *data, int64_t batch_size,
                                  const berth_scores **scores) {
    TRY(bt_model_check(model, STEP_EVALUATE));
    REQUIRE(model->context, scores);
    pass run;
    berth_status status = evaluate(
        model, &(pass_spec){.mode = STEP_EVALUATE, .data = data, .batch_size = batch_size}, &run);
    bt_pass_free(&run);
    *scores = status == BERTH_OK ? &model->scores.latest : NULL;
    return status;
}
