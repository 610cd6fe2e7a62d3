/* The training loop. It queues steps in windows, and stops for the device only to read scores. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/os.h"
#include "model/pass.h"

/* Often enough for a progress bar, and rarely enough that the wait costs a GPU nothing. */
static const double window_seconds = 0.25;

/* The first step may spend seconds in a driver's compiler, so it only bounds the next window. */
static const double first_window_seconds = 4;
enum { FIRST_WINDOW_STEPS = 32, MAX_WINDOW_STEPS = 1 << 20 };

struct fit_record {
    berth_history view;
    region memory;
    LIST(const berth_scores *) epochs;
    LIST(const char *) devices;
};

typedef struct {
    berth_model *model;
    berth_fit_options options;
    pass training;
    pass validation;
    double start_time;
    int64_t window; /* The steps to queue before the next look at the scores. */
    bool stopped;

    /* Sums over the training steps. */
    double seconds; /* Without the first step. */
    int64_t dispatches;
    int64_t host_waits;
    int64_t transfer_bytes;
} fit_state;

void bt_model_drop_history(berth_model *model) {
    struct fit_record *record = model->history;
    if (record != NULL) {
        free(record->epochs.items);
        free(record->devices.items);
        bt_region_free(&record->memory);
        free(record);
        model->history = NULL;
    }
}

const berth_history *berth_model_history(const berth_model *model) {
    return model == NULL || model->history == NULL ? NULL : &model->history->view;
}

static bool note_device(struct fit_record *record, const device *used) {
    for (size_t i = 0; i < record->devices.count; i++) {
        if (record->devices.items[i] == used->info.id) {
            return true;
        }
    }
    return LIST_PUSH(record->devices, used->info.id);
}

static berth_status start_record(fit_state *self) {
    berth_model *model = self->model;
    const plan *layout = &self->training.full.program->plan;
    bt_model_drop_history(model);
    struct fit_record *record = calloc(1, sizeof *record);
    model->history = record;
    bool noted = record != NULL && note_device(record, layout->home.device);
    for (size_t i = 0; noted && i < layout->slots.count; i++) {
        noted = note_device(record, layout->slots.items[i]->device);
    }
    if (!noted) {
        bt_model_drop_history(model);
        return FAIL_MEMORY(&model->context->error);
    }
    record->view =
        (berth_history){.device_count = record->devices.count,
                        .devices = record->devices.items,
                        .reason = bt_region_copy(&record->memory, layout->home.reason.text),
                        .batch_size = self->training.batch_size};
    return bt_region_status(&record->memory, &model->context->error);
}

static int64_t steps_within(double seconds, double step_seconds, int64_t limit) {
    return step_seconds * (double)limit <= seconds ? limit : (int64_t)(seconds / step_seconds) + 1;
}

/* Runs a window of steps, reads the scores so far, and does the accounts. */
static berth_status run_window(fit_state *self, int64_t first, int64_t count, score_sheet *sheet) {
    const ledger *book = &self->model->context->ledger;
    berth_history *view = &self->model->history->view;
    const ledger before = *book;
    double start = bt_os_now();
    TRY(bt_pass_run(&self->training, first, count));
    int64_t samples = min_of((first + count) * self->training.batch_size, self->training.rows);
    TRY(bt_model_read_scores(self->model, samples, false, sheet));
    double seconds = bt_os_now() - start;

    if (view->steps == 0) {
        view->startup_seconds = start + seconds - self->start_time;
        view->step_seconds = seconds;
        self->window = steps_within(first_window_seconds, seconds, FIRST_WINDOW_STEPS);
    } else {
        self->seconds += seconds;
        view->step_seconds = self->seconds / (double)(view->steps + count - 1);
        self->window = steps_within(window_seconds, view->step_seconds, MAX_WINDOW_STEPS);
    }
    if (self->options.on_progress == NULL) {
        self->window = INT64_MAX;
    }
    view->steps += count;
    self->dispatches += book->dispatches - before.dispatches;
    self->host_waits += book->host_waits - before.host_waits;
    self->transfer_bytes += book->transfer_bytes - before.transfer_bytes;
    view->dispatches_per_step = (double)self->dispatches / (double)view->steps;
    view->host_waits_per_step = (double)self->host_waits / (double)view->steps;
    view->transfer_bytes_per_step = (double)self->transfer_bytes / (double)view->steps;
    return BERTH_OK;
}

static void report(fit_state *self, berth_progress *progress, double epoch_start) {
    progress->seconds = bt_os_now() - epoch_start;
    progress->step_seconds = self->model->history->view.step_seconds;
    if (self->options.on_progress != NULL &&
        !self->options.on_progress(self->options.user, progress)) {
        self->stopped = true;
    }
}

static berth_status run_epoch(fit_state *self, int64_t epoch) {
    berth_model *model = self->model;
    struct fit_record *record = model->history;
    score_sheet *sheet = bt_region_alloc(&record->memory, 1, sizeof *sheet);
    if (sheet == NULL || !LIST_PUSH(record->epochs, &sheet->view)) {
        return FAIL_MEMORY(&model->context->error);
    }
    record->view.epochs = record->epochs.items;
    model->epochs_begun = model->epochs_begun == INT32_MAX ? 0 : model->epochs_begun + 1;
    bt_model_clear_scores(model);

    double start = bt_os_now();
    berth_progress progress = {.epoch = epoch,
                               .epochs = self->options.epochs,
                               .steps_per_epoch = self->training.steps,
                               .scores = &sheet->view};
    int64_t steps = self->training.steps;
    if (self->options.max_steps > 0) {
        steps = min_of(steps, self->options.max_steps - record->view.steps);
    }
    while (progress.step < steps && !self->stopped) {
        int64_t count = min_of(self->window, steps - progress.step);
        TRY(run_window(self, progress.step, count, sheet));
        progress.step += count;
        if (progress.step < steps) {
            report(self, &progress, start);
        }
    }
    if (self->options.validation != NULL && !self->stopped) {
        TRY(bt_pass_score(model, &self->validation, true, sheet));
    }
    record->view.epoch_count++;
    progress.epoch_ended = true;
    if (!self->stopped) {
        report(self, &progress, start);
    }
    return BERTH_OK;
}

static berth_status fit(fit_state *self, const berth_dataset *data,
                        const berth_fit_options *given) {
    berth_model *model = self->model;
    berth_fit_options *options = &self->options;
    TRY(bt_options_read(options, sizeof *options, given, &model->context->error));
    if (options->epochs < 1 || options->max_steps < 0) {
        return FAIL_ARGUMENT(&model->context->error,
                             "epochs (%" PRId64 ") must be 1 or more, and max_steps (%" PRId64
                             ") 0 or more",
                             options->epochs, options->max_steps);
    }
    pass_spec spec = {
        STEP_TRAIN,          data, options->batch_size, options->max_steps, options->shuffle,
        model->epochs_begun, NULL};
    TRY(bt_pass_create(model, &spec, &self->training));
    if (options->validation != NULL) {
        spec = (pass_spec){STEP_EVALUATE, options->validation, options->batch_size,
                           .home = &self->training.full.program->plan.home};
        TRY(bt_pass_create(model, &spec, &self->validation));
    }
    if (options->max_steps > 0) {
        options->epochs =
            min_of(options->epochs, divide_up(options->max_steps, self->training.steps));
    }
    TRY(start_record(self));
    for (int64_t epoch = 0; epoch < options->epochs && !self->stopped; epoch++) {
        TRY(run_epoch(self, epoch + 1));
    }
    return berth_program_wait(self->training.full.program);
}

berth_status berth_model_fit(berth_model *model, berth_dataset *data,
                             const berth_fit_options *options) {
    TRY(bt_model_check(model, true));
    fit_state state = {
        .model = model, .options = berth_fit_defaults(), .start_time = bt_os_now(), .window = 1};
    model->fitting = true;
    berth_status status = fit(&state, data, options);
    model->fitting = false;
    bt_pass_free(&state.validation);
    bt_pass_free(&state.training);
    return status;
}
