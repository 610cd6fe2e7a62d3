/* Sets up simulated machines, and trains on them. */
#include "support/machine.h"

static void keep_line(void *user, berth_log_level level, const char *message) {
    test_machine *self = user;
    bt_text_append(self->log, sizeof self->log, "%s%s\n",
                   level == BERTH_LOG_WARNING ? "warning: " : "", message);
}

test_machine *machine_start(sim_machine parts, const berth_context_options *options) {
    test_machine *self = test_memory(1, sizeof *self);
    berth_context_options settings = options != NULL ? *options : berth_context_defaults();
    settings.cache_folder = settings.cache_folder != NULL ? settings.cache_folder : "off";
    settings.log = keep_line;
    settings.log_user = self;
    assert_int_equal(berth_context_create(&settings, &self->context), BERTH_OK);
    self->simulator = sim_attach(self->context, &parts);
    assert_non_null(self->simulator);
    return self;
}

test_machine *machine_with(sim_profile gpu) {
    return machine_start((sim_machine){&sim_cpu, {gpu}, 1}, NULL);
}

void machine_stop(test_machine *self) {
    berth_context_destroy(self->context);
    sim_destroy(self->simulator);
    free(self);
}

static berth_array zeros(berth_dtype dtype, berth_shape sample, int64_t rows) {
    berth_shape shape = bt_shape_prepend(&sample, rows);
    return (berth_array){test_memory((size_t)berth_shape_count(shape), berth_dtype_size(dtype)),
                         dtype, shape};
}

test_job job_start(const test_machine *machine, const char *workload_name, int64_t batch_size) {
    /* Each epoch ends with a wait, which would weigh on a short one. */
    enum { EPOCH_BYTES = 8 << 20, MOST_BATCHES = 200 };
    const workload *chosen = find_workload(workload_name);
    test_job self = {machine->context, create_workload(machine->context, chosen),
                     .batch_size = batch_size > 0 ? batch_size : chosen->batch_size};
    EXPECT_OK(self.context, berth_model_status(self.model));
    int64_t batches = EPOCH_BYTES / (berth_shape_count(chosen->input_shape) * self.batch_size) + 1;
    int64_t rows = self.batch_size * (batches < MOST_BATCHES ? batches : MOST_BATCHES);
    self.data.x =
        zeros(takes_images(chosen) ? BERTH_UINT8 : BERTH_FLOAT32, chosen->input_shape, rows);
    self.data.y = chosen->classifies
                      ? zeros(BERTH_UINT8, BERTH_SCALAR, rows)
                      : zeros(BERTH_FLOAT32, berth_model_output_shape(self.model, 0), rows);
    EXPECT_OK(self.context, berth_dataset_create(self.context, NULL, &self.data.x, &self.data.y,
                                                 &self.data.dataset));
    return self;
}

berth_status job_try(const test_job *self, const char *device_name, int64_t steps) {
    berth_fit_options options = berth_fit_defaults();
    options.epochs = INT64_MAX;
    options.max_steps = steps;
    options.batch_size = self->batch_size;
    EXPECT_OK(self->context, berth_model_set_device(self->model, device_name));
    return berth_model_fit(self->model, self->data.dataset, &options);
}

const berth_history *job_run(const test_job *self, const char *device_name, int64_t steps) {
    EXPECT_OK(self->context, job_try(self, device_name, steps));
    return berth_model_history(self->model);
}

static berth_status stop_after(void *user, berth_model *model, const berth_progress *progress) {
    (void)progress;
    bool is_enough = berth_model_history(model)->steps >= *(const int64_t *)user;
    return is_enough ? berth_model_stop(model, NULL) : BERTH_OK;
}

const berth_history *job_begin(const test_job *self, const char *device_name, int64_t steps,
                               int64_t enough) {
    berth_model_add_callback(
        self->model, &(berth_callback){sizeof(berth_callback), &enough, .on_progress = stop_after});
    const berth_history *history = job_run(self, device_name, steps);
    berth_model_clear_callbacks(self->model);
    return history;
}

void job_stop(test_job *self) {
    berth_model_destroy(self->model);
    free_samples(&self->data);
}
