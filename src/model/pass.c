/* Sets up and runs passes over data sets. Evaluating is one such pass. */
#include "model/pass.h"

#include "base/numbers.h"
#include "model/dataset.h"

static berth_status check_data(berth_model *model, const pass_spec *spec) {
    const berth_dataset *data = spec->data;
    if (data == NULL || data->context != model->context) {
        return FAIL_ARGUMENT(&model->context->error,
                             "the data set is NULL or belongs to another context");
    }
    TRY(bt_check_batch_size(model, spec->batch_size));
    TRY(bt_check_inputs(model, &data->x, data->x_variable->name));
    return bt_check_targets(model, &data->y, data->y_variable->name);
}

berth_status bt_pass_create(berth_model *model, const pass_spec *spec, pass *self) {
    *self = (pass){0};
    TRY(check_data(model, spec));
    self->rows = spec->data->x.shape.dims[0];
    self->batch_size = min_of(spec->batch_size, self->rows);
    self->steps = divide_up(self->rows, self->batch_size);
    const int32_t start[2] = {0, spec->first_lap};
    TRY(berth_variable_create(model->context, "input/cursor",
                              &(berth_array){start, BERTH_INT32, BERTH_SHAPE(2)}, &self->cursor));

    bool training = spec->mode == STEP_TRAIN;
    step_spec wanted = {.mode = spec->mode,
                        .name = training ? "train" : "evaluate",
                        .batch_size = self->batch_size,
                        .home = spec->home,
                        .data = spec->data,
                        .cursor = self->cursor,
                        .shuffle = spec->shuffle};
    TRY(bt_step_create(model, wanted, &self->full));
    wanted.name = training ? "train, last batch" : "evaluate, last batch";
    wanted.batch_size = self->rows % self->batch_size;
    wanted.home = &self->full.program->plan.home;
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

berth_status bt_pass_score(berth_model *model, pass *self, bool validation, score_sheet *sheet) {
    bt_model_clear_scores(model);
    TRY(bt_pass_run(self, 0, self->steps));
    return bt_model_read_scores(model, self->rows, validation, sheet);
}

berth_status berth_model_evaluate(berth_model *model, berth_dataset *data, int64_t batch_size,
                                  const berth_scores **scores) {
    TRY(bt_model_check(model, true));
    REQUIRE(model->context, scores);
    *scores = NULL;
    pass run;
    berth_status status = bt_pass_create(
        model, &(pass_spec){.mode = STEP_EVALUATE, .data = data, .batch_size = batch_size}, &run);
    if (status == BERTH_OK) {
        status = bt_pass_score(model, &run, false, &model->latest_scores);
    }
    bt_pass_free(&run);
    *scores = status == BERTH_OK ? &model->latest_scores.view : NULL;
    return status;
}
