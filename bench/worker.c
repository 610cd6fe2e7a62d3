/* Runs steps through the public fit or predict when it is told to, or becomes a peer's command. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "child.h"
#include "models.h"
#include "random_data.h"

typedef struct {
    const assignment *task;
    berth_context *context;
    berth_model *model;
    random_data data;
    berth_array *inputs; /* For predicting: one batch of the data, and room for its outputs. */
    berth_predictions *outputs;
    int64_t steps; /* This and the next leave the first step out. */
    double seconds;
} worker;

static outcome make_room_for_predictions(worker *self) {
    size_t outputs = berth_model_output_count(self->model);
    self->inputs = calloc(self->data.array_count, sizeof *self->inputs);
    self->outputs = calloc(outputs, sizeof *self->outputs);
    bool made = self->inputs != NULL && self->outputs != NULL;
    for (size_t o = 0; made && o < outputs; o++) {
        size_t rows = (size_t)self->task->job->batch_size;
        size_t row_bytes =
            (size_t)berth_shape_count(berth_model_output_shape(self->model, o)) * sizeof(float);
        self->outputs[o] = (berth_predictions){calloc(rows, row_bytes), rows * row_bytes};
        made = self->outputs[o].values != NULL;
    }
    for (size_t i = 0; made && i < self->data.array_count; i++) {
        self->inputs[i] = self->data.arrays[i];
        self->inputs[i].shape.dims[0] = self->task->job->batch_size;
    }
    return made ? EXIT_DONE : FAILED("out of memory for the predictions");
}

static void close_model(worker *self) {
    for (size_t o = 0; self->outputs != NULL && o < berth_model_output_count(self->model); o++) {
        free(self->outputs[o].values);
    }
    free(self->outputs);
    free(self->inputs);
    berth_model_destroy(self->model);
    free_random_data(&self->data);
    *self = (worker){self->task, self->context};
}

/* Each call gets the next batch of the data, as a server's would get a new sample. */
static outcome predict(worker *self, int64_t calls, double *call_seconds) {
    size_t outputs = berth_model_output_count(self->model);
    double start = bt_os_now();
    for (int64_t call = 0; call < calls; call++) {
        for (size_t i = 0; i < self->data.array_count; i++) {
            berth_array *input = &self->inputs[i];
            size_t offset = (size_t)(berth_shape_count(input->shape) * (call % self->data.batches));
            input->data =
                (const char *)self->data.arrays[i].data + offset * berth_dtype_size(input->dtype);
        }
        const berth_samples samples = {sizeof samples, self->data.array_count,
                                       .inputs = self->inputs};
        STEP(check(self->context, berth_model_predict_on_samples(self->model, &samples,
                                                                 self->task->job->batch_size,
                                                                 self->outputs, outputs)));
    }
    *call_seconds = (bt_os_now() - start) / (double)calls;
    return EXIT_DONE;
}

static outcome fit(worker *self, int64_t steps, double *step_seconds) {
    berth_fit_options options = berth_fit_defaults();
    options.epochs = INT64_MAX;
    options.batch_size = self->task->job->batch_size;
    options.max_steps = steps;
    STEP(check(self->context, berth_model_fit(self->model, self->data.dataset, &options)));
    *step_seconds = berth_model_history(self->model)->step_seconds;
    return EXIT_DONE;
}

/* Start-up runs from having the data: it has opening the device, the weights, compiling and
 * uploading. */
static outcome take_first_step(worker *self, double *startup_seconds) {
    const assignment *task = self->task;
    STEP(open_named_model(task->settings, self->context, task->job->model, &self->model));
    STEP(make_random_data(&self->data, self->context, find_workload(task->job->model), self->model,
                          task->job->batch_size));
    STEP(task->settings->predict ? make_room_for_predictions(self) : EXIT_DONE);
    double start = bt_os_now();
    STEP(check(self->context, berth_model_set_device(self->model, task->device->id)));
    double unused = 0;
    STEP((task->settings->predict ? predict : fit)(self, 1, &unused));
    *startup_seconds = bt_os_now() - start;
    return EXIT_DONE;
}

static outcome take_turn(worker *self, int64_t steps) {
    double step_seconds = 0;
    if (self->task->renews) {
        close_model(self);
        STEP(take_first_step(self, &step_seconds));
    }
    bool predicts = self->task->settings->predict;
    steps += predicts ? 0 : 1; /* A fit leaves its first step out of the mean. */
    double start = bt_os_now();
    STEP((predicts ? predict : fit)(self, steps, &step_seconds));
    self->seconds += bt_os_now() - start;
    self->steps += steps;
    return child_reply(number_value(step_seconds * 1e3));
}

/* The ledger has every transfer's time, but samples those of the ops, so their sum can run over. */
static json_t *usage_value(const worker *self, const berth_ledger *ledger) {
    double busy = 0;
    double moving = 0;
    int tuned = 0;
    for (size_t i = 0; i < ledger->op_count; i++) {
        busy += ledger->ops[i]->seconds * (double)ledger->ops[i]->runs;
        tuned += strstr(ledger->ops[i]->kernel, ", tuned") != NULL;
    }
    for (size_t i = 0; i < ledger->transfer_count; i++) {
        moving += ledger->transfers[i]->seconds;
    }
    double steps = (double)self->steps;
    const berth_history *history = berth_model_history(self->model);
    busy /= history != NULL && history->shares != NULL ? (double)history->device_count : 1;
    json_t *part = history != NULL ? json_integer(history->micro_batch_size) : json_null();
    return json_pack("{si so so so sI s{so so so}}", "tuned_ops", tuned, "micro_batch_size", part,
                     "busy_share", number_value(fmin(busy / self->seconds, 1)), "transfer_share",
                     number_value(moving / self->seconds), "peak_memory_bytes",
                     (json_int_t)ledger->peak_memory_bytes, "per_step", "dispatches",
                     number_value((double)ledger->dispatches / steps), "host_waits",
                     number_value((double)ledger->host_waits / steps), "transfer_bytes",
                     number_value((double)ledger->transfer_bytes / steps));
}

static void warn_of_parts(const worker *self) {
    const berth_history *history = berth_model_history(self->model);
    if (history != NULL && history->micro_batch_size < history->batch_size &&
        !self->task->settings->quiet) {
        print_aside(
            "warning: on %s a batch does not fit, and runs as micro-batches of up to %lld\n",
            self->task->device->id, (long long)history->micro_batch_size);
    }
}

static outcome serve(worker *self) {
    STEP(open_context((context_request){self->task->settings->threads, .quiet = true,
                                        .memory_limit = self->task->settings->memory_limit},
                      &self->context));
    double startup_seconds = 0;
    STEP(take_first_step(self, &startup_seconds));
    warn_of_parts(self);
    STEP(tune_if_asked(self->task->settings, self->context, self->model,
                       self->task->job->batch_size));
    STEP(check(self->context, berth_context_reset_ledger(self->context)));
    STEP(child_reply(json_pack("{sf}", "startup_ms", startup_seconds * 1e3)));
    char line[64];
    while (fgets(line, sizeof line, stdin) != NULL) {
        STEP(take_turn(self, strtoll(line, NULL, 10)));
    }
    if (self->task->renews || self->steps == 0) {
        return child_reply(json_object());
    }
    berth_ledger *ledger = NULL;
    STEP(check(self->context, berth_ledger_create(self->context, &ledger)));
    json_t *usage = usage_value(self, ledger);
    berth_ledger_destroy(ledger);
    return child_reply(usage);
}

static outcome become_peer(const assignment *task) {
    const int64_t values[] = {task->job->batch_size, task->threads, task->settings->input_size};
    char numbers[COUNT_OF(values)][24];
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        snprintf(numbers[i], sizeof numbers[i], "%" PRId64, values[i]);
    }
    return process_become(
        task->command, (const char *[]){task->job->model, numbers[0], numbers[1],
                                        task->settings->input_size > 0 ? numbers[2] : NULL, NULL});
}

outcome run_worker(const assignment *task) {
    worker self = {task};
    if (self.task->device == NULL) {
        return become_peer(self.task);
    }
    outcome result = serve(&self);
    close_model(&self);
    berth_context_destroy(self.context);
    return result;
}
