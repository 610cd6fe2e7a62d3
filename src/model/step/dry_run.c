/* Builds the step that a fit or a prediction would run, and begins to place it. */
#include "model/step/dry_run.h"

static berth_status add_variable(dry_run *self, berth_context *context, const char *name,
                                 tensor_type type) {
    TRY(bt_variable_create(context, name, type, &self->variables[self->variable_count]));
    self->variable_count++;
    return BERTH_OK;
}

/* Without arrays of `data`, the tables are zeros. */
static berth_status add_tables(dry_run *self, berth_context *context, const berth_dataset *data,
                               step_spec *spec) {
    bool has_tables = data != NULL && data->tables != NULL;
    size_t count = has_tables ? 0 : column_count(spec->samples);
    self->variables = bt_region_alloc(&self->memory, count + 1, sizeof(berth_variable *));
    if (self->variables == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    for (size_t c = 0; c < count; c++) {
        const berth_array *column = bt_column(spec->samples, c);
        TRY(add_variable(self, context, bt_column_name(spec->samples, c, "").text,
                         (tensor_type){column->dtype, column->shape}));
    }
    TRY(add_variable(self, context, "input/cursor", (tensor_type){BERTH_INT32, BERTH_SHAPE(2)}));
    spec->tables = has_tables ? data->tables : self->variables;
    spec->cursor = self->variables[count];
    return BERTH_OK;
}

berth_status bt_dry_run_build(dry_run *self, const model_job *subject, int64_t batch_size) {
    berth_model *model = subject->model;
    bool training = subject->step.mode == STEP_TRAIN;
    const berth_dataset *data = subject->data;
    berth_samples samples;
    if (data != NULL && batch_size <= sample_count(&data->samples)) {
        samples = data->samples;
    } else {
        data = NULL;
        TRY(bt_samples_outline(model, batch_size, training, &self->memory, &samples));
    }
    step_spec spec = subject->step;
    spec.name = training ? "train" : "predict";
    spec.batch_size = batch_size;
    spec.samples = &samples;
    TRY(training ? add_tables(self, model->context, data, &spec) : BERTH_OK);
    TRY(bt_step_build(model, spec, &self->built));
    const placement_request request = model_placing(model, subject->steps);
    return bt_placer_open(&self->placing, step_computation(model, &self->built), &request);
}

berth_status bt_dry_run_open(dry_run *self, const model_job *subject, int64_t batch_size,
                             search_scope scope) {
    TRY(bt_dry_run_build(self, subject, batch_size));
    return bt_search_open(&self->search, &self->placing, scope);
}

void bt_dry_run_close(dry_run *self) {
    bt_search_close(&self->search);
    bt_placer_close(&self->placing);
    bt_step_free(&self->built);
    for (size_t i = 0; i < self->variable_count; i++) {
        berth_variable_destroy(self->variables[i]);
    }
    bt_region_free(&self->memory);
}

bool bt_candidate_is_calibrated(const placement_search *search, const candidate_placement *next) {
    for (size_t p = 0; p < search->problem.place_count; p++) {
        if ((next->places & PLACE_BIT(p)) != 0 && !search->problem.places[p].calibrated) {
            return false;
        }
    }
    return true;
}
