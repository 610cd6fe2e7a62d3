/* Opens and trains the benchmark's models. */
#include "bench/placement/subject.h"

#include "core/device/context.h"

outcome open_subject(subject *self, subject_spec spec) {
    berth_context_options options = berth_context_defaults();
    options.cache_folder = spec.cache_folder != NULL ? spec.cache_folder : "off";
    STEP(check(NULL, berth_context_create(&options, &self->context)));
    self->context->visible_devices = spec.visible;
    if (spec.gpu != NULL || spec.machine != NULL) {
        sim_machine parts = spec.gpu != NULL ? (sim_machine){NULL, {*spec.gpu}, 1} : *spec.machine;
        self->simulator = sim_attach(self->context, &parts);
        STEP(check(NULL, self->simulator == NULL ? BERTH_ERROR_MEMORY : BERTH_OK));
    }
    STEP(require_workload(spec.workload, &self->workload));
    self->batch_size = spec.batch_size > 0 ? spec.batch_size : self->workload->batch_size;
    self->model = create_workload(self->context, self->workload);
    berth_model_set_input_scale(self->model, 0, takes_images(self->workload) ? 1.0 / 255 : 1);
    STEP(check(self->context, berth_model_status(self->model)));
    return make_random_data(&self->data, self->context, self->workload, self->model,
                            self->batch_size);
}

void close_subject(subject *self) {
    berth_model_destroy(self->model);
    free_random_data(&self->data);
    berth_context_destroy(self->context);
    if (self->simulator != NULL) {
        sim_destroy(self->simulator);
    }
    *self = (subject){0};
}

static berth_status stop_in_time(void *user, berth_model *model, const berth_progress *progress) {
    const berth_history *history = berth_model_history(model);
    double seconds = progress->step_seconds * (double)(history->steps - 1);
    return seconds >= *(const double *)user ? berth_model_stop(model, NULL) : BERTH_OK;
}

outcome fit_subject(const subject *self, const char *device_name, int64_t job_steps, double seconds,
                    const berth_history **history) {
    berth_fit_options options = berth_fit_defaults();
    options.epochs = INT64_MAX;
    options.max_steps = job_steps;
    options.batch_size = self->batch_size;
    berth_callback timer = berth_callback_defaults();
    timer.user = &seconds;
    timer.on_progress = stop_in_time;
    berth_model_add_callback(self->model, &timer);
    berth_model_set_device(self->model, device_name);
    outcome result =
        check(self->context, berth_model_fit(self->model, self->data.dataset, &options));
    berth_model_clear_callbacks(self->model);
    *history = berth_model_history(self->model);
    return result;
}
