/* Settles what is to be explained: which step, on which data, and for how long a job. */
#include <inttypes.h>

#include "base/numbers.h"
#include "base/options.h"
#include "model/data/dataset.h"
#include "model/inspect/explainer.h"

static berth_status read_settings(explainer *self, const berth_explain_options *given) {
    bt_error *error = &self->context->error;
    berth_explain_options *settings = &self->settings;
    *settings = berth_explain_defaults();
    TRY(bt_options_read(settings, sizeof *settings, given, error));
    if ((unsigned)settings->effort > BERTH_EFFORT_MEASURE) {
        return FAIL_ARGUMENT(error, "%d is not a berth_effort", (int)settings->effort);
    }
    if ((unsigned)settings->subject > BERTH_SUBJECT_FIT) {
        return FAIL_ARGUMENT(error, "%d is not a berth_subject", (int)settings->subject);
    }
    if (settings->steps < 1 || !(settings->max_seconds >= 0)) {
        return FAIL_ARGUMENT(
            error, "steps (%" PRId64 ") must be 1 or more, and max_seconds (%g) 0 or more",
            settings->steps, settings->max_seconds);
    }
    return BERTH_OK;
}

static berth_status settle_graph(explainer *self) {
    berth_explain_options *settings = &self->settings;
    if (settings->batch_size < 1 || settings->subject == BERTH_SUBJECT_FIT ||
        settings->data != NULL) {
        return FAIL_ARGUMENT(&self->context->error,
                             "to explain a graph, give a batch size of 1 or more, and neither a "
                             "fit nor a data set");
    }
    if (settings->subject == BERTH_SUBJECT_USUAL) {
        settings->subject = BERTH_SUBJECT_TRAINING;
    }
    return BERTH_OK;
}

static berth_status take_fit(explainer *self) {
    bt_error *error = &self->context->error;
    berth_explain_options *settings = &self->settings;
    self->fit = trainer_of(self->model)->history;
    if (self->fit == NULL) {
        return FAIL_ARGUMENT(error, "the model has had no fit to explain");
    }
    if (settings->data == NULL || sample_count(&settings->data->samples) < self->fit->rows) {
        return FAIL_ARGUMENT(error,
                             "to explain a fit, set the option data to its data set, of %" PRId64
                             " samples or more",
                             self->fit->rows);
    }
    settings->batch_size = self->fit->view.micro_batch_size;
    settings->steps = max_of(self->fit->view.steps, 1);
    return BERTH_OK;
}

static berth_status check_data(const explainer *self, const berth_dataset *data) {
    TRY(bt_check_dataset(self->model, data));
    if (self->settings.subject == BERTH_SUBJECT_PREDICTION) {
        return bt_check_inputs(self->model, &data->samples, data->name);
    }
    return bt_check_samples(self->model, &data->samples, data->name,
                            self->fit == NULL ? NULL : self->fit->class_weights,
                            self->fit == NULL ? 0 : self->fit->class_count);
}

/* A fit may have kept the last rows for validation. The view is on no device yet, so each route
 * counts its upload, and the data set's own copies must not take the memory for that. */
static berth_status take_data(explainer *self, const berth_dataset *data) {
    TRY(check_data(self, data));
    int64_t rows = self->fit != NULL ? self->fit->rows : sample_count(&data->samples);
    self->settings.batch_size = min_of(self->settings.batch_size, rows);
    bt_dataset_drop_copies(data);
    /* Of data that streams, a device holds only about a batch. */
    bool streams = data->tables == NULL || (self->fit != NULL && self->fit->view.streamed);
    self->streams_to = streams && self->fit != NULL ? self->fit->placement.default_device : NULL;
    return bt_dataset_slice(data, data->name, 0, streams ? self->settings.batch_size : rows,
                            &self->data);
}

berth_status bt_settle_subject(explainer *self, const berth_explain_options *given) {
    berth_explain_options *settings = &self->settings;
    TRY(read_settings(self, given));
    if (self->model == NULL) {
        return settle_graph(self);
    }
    TRY(bt_check_batch_size(self->model, settings->batch_size));
    if (settings->subject == BERTH_SUBJECT_USUAL) {
        settings->subject = bt_model_usual_mode(self->model) == STEP_TRAIN
                                ? BERTH_SUBJECT_TRAINING
                                : BERTH_SUBJECT_PREDICTION;
    } else if (settings->subject != BERTH_SUBJECT_PREDICTION) {
        TRY(bt_model_check(self->model, STEP_TRAIN));
    }
    TRY(settings->subject == BERTH_SUBJECT_FIT ? take_fit(self) : BERTH_OK);
    return settings->data == NULL ? BERTH_OK : take_data(self, settings->data);
}

model_job bt_explained_step(const explainer *self) {
    const fit_record *fit = self->fit;
    step_spec spec = {self->settings.subject == BERTH_SUBJECT_PREDICTION ? STEP_PREDICT
                                                                         : STEP_TRAIN,
                      .shuffle = fit == NULL || fit->shuffle,
                      .class_weights = fit != NULL ? fit->class_weights : NULL,
                      .class_count = fit != NULL ? fit->class_count : 0};
    return (model_job){self->model, spec, self->data, .steps = self->settings.steps};
}

berth_status bt_open_subject(const explainer *self, dry_run *opened, int64_t batch_size,
                             search_scope scope) {
    if (self->model != NULL) {
        const model_job subject = bt_explained_step(self);
        return bt_dry_run_open(opened, &subject, batch_size, scope);
    }
    bool trains = self->settings.subject == BERTH_SUBJECT_TRAINING;
    TRY(berth_graph_create(self->context, trains ? "train" : "predict", &opened->built.graph));
    computation source = {opened->built.graph};
    TRY(self->build(self->user, source.graph, batch_size, &source.outputs, &source.output_count));
    const placement_request request = {self->device, .steps = self->settings.steps};
    TRY(bt_placer_open(&opened->placing, source, &request));
    return bt_search_open(&opened->search, &opened->placing, scope);
}
