/* Scores a fit's validation data, or this rank's batches of it. */
#include <inttypes.h>

#include "base/numbers.h"
#include "core/device/cancellation.h"
#include "model/layers/graph_parts.h"
#include "model/train/fit.h"
#include "model/train/nan_search.h"

/* A NaN ends the fit if it is to look for one. The steps all run, so that the scores are whole. */
static berth_status run_validation_steps(fit_state *self, int64_t first, int64_t count) {
    if (!self->options.find_nan || fit_is_stopped(self)) {
        return bt_runner_run(&self->validation, first, count);
    }
    fit_record *record = trainer_of(self->model)->history;
    const char *cause = NULL;
    int64_t done = count;
    TRY(bt_runner_run_watched(&self->validation, first, &done, &record->memory, &cause));
    if (cause == NULL) {
        return BERTH_OK;
    }
    record->view.found_nan = true;
    record->view.stop_reason =
        bt_region_format(&record->memory, "in validation step %" PRId64 " of epoch %" PRId64 ", %s",
                         first + done + 1, self->progress.epoch, cause);
    TRY(bt_region_status(&record->memory, &self->model->context->error));
    return bt_runner_run(&self->validation, first + done, count - done);
}

/* Random numbers go by the step, so those that other ranks take must count. */
static berth_status pass_over_steps(const fit_state *self, int64_t steps) {
    int64_t count = 0;
    if (!self->validation_draws || steps == 0) {
        return BERTH_OK;
    }
    TRY(bt_counter_read(self->model->step_counter, &count));
    return bt_counter_write(self->model->step_counter, count + steps);
}

/* A step of validation is quicker than one of training, so the same window is short enough. A
 * rank cannot stop by itself, since the others would wait for its scores. */
berth_status bt_fit_validate(fit_state *self) {
    epoch_runner *run = &self->validation;
    bool pauses = self->options.cancellation != NULL && bt_model_ranks(self->model) == NULL;
    int64_t window = pauses ? self->window : run->steps;
    bt_scores_clear(&trainer_of(self->model)->scores);
    TRY(pass_over_steps(self, self->validation_before));
    for (int64_t done = 0; done < run->steps; done += window) {
        if (done > 0) {
            TRY(bt_runner_wait(run));
            TRY(bt_cancellation_check(self->options.cancellation, &self->model->context->error));
        }
        TRY(run_validation_steps(self, done, min_of(window, run->steps - done)));
    }
    TRY(pass_over_steps(self, self->validation_after));
    return bt_ranks_read_scores(self->model, sample_count(&self->options.validation->samples),
                                self->values + self->scores->count);
}
