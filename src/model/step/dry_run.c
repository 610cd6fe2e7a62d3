/* Builds the step that a fit or a prediction would run, and surveys it. */
#include "model/step/dry_run.h"

#include "model/data/dataset.h"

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

berth_status bt_dry_run_build(dry_run *self, const dry_run_subject *subject, int64_t batch_size) {
    berth_model *model = subject->model;
    bool training = subject->training;
    const berth_dataset *data = subject->data;
    berth_samples samples;
    if (data != NULL && batch_size <= sample_count(&data->samples)) {
        samples = data->samples;
    } else {
        data = NULL;
        TRY(bt_samples_outline(model, batch_size, training, &self->memory, &samples));
    }
    step_spec spec = {training ? STEP_TRAIN : STEP_PREDICT,
                      training ? "train" : "predict",
                      batch_size,
                      .steps = subject->steps,
                      .device_group = subject->device_group,
                      .samples = &samples,
                      .shuffle = subject->shuffle,
                      .class_weights = subject->class_weights,
                      .class_count = subject->class_count};
    TRY(training ? add_tables(self, model->context, data, &spec) : BERTH_OK);
    TRY(bt_step_build(model, spec, &self->built, &self->request));
    return bt_plan_begin(&self->layout, &self->request);
}

berth_status bt_dry_run_open(dry_run *self, const dry_run_subject *subject, int64_t batch_size,
                             survey_options scope) {
    TRY(bt_dry_run_build(self, subject, batch_size));
    return bt_survey_open(&self->options, &self->layout, &self->request, scope);
}

void bt_dry_run_close(dry_run *self) {
    bt_survey_close(&self->options);
    bt_plan_free(&self->layout);
    bt_step_free(&self->built);
    for (size_t i = 0; i < self->variable_count; i++) {
        berth_variable_destroy(self->variables[i]);
    }
    bt_region_free(&self->memory);
}

bool bt_route_is_calibrated(const survey *options, const route *next) {
    for (size_t p = 0; p < options->problem.place_count; p++) {
        if ((next->places & PLACE_BIT(p)) != 0 && !options->problem.places[p].calibrated) {
            return false;
        }
    }
    return true;
}
