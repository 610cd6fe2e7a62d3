/* Checks what a fit is asked to do, and makes its epoch runners. */
#include <inttypes.h>

#include "base/numbers.h"
#include "base/options.h"
#include "core/device/cancellation.h"
#include "model/train/fit.h"
#include "model/trainer/hooks.h"

static berth_status read_options(fit_state *self, const berth_fit_options *given) {
    bt_error *error = &self->model->context->error;
    berth_fit_options *options = &self->options;
    TRY(bt_options_read(options, sizeof *options, given, error));
    if (options->epochs < 1 || options->max_steps < 0) {
        return FAIL_ARGUMENT(
            error, "epochs (%" PRId64 ") must be 1 or more, and max_steps (%" PRId64 ") 0 or more",
            options->epochs, options->max_steps);
    }
    if (options->micro_batch_size < 0) {
        return FAIL_ARGUMENT(error, "micro_batch_size is %" PRId64 ", but must be 0 or more",
                             options->micro_batch_size);
    }
    if (!(options->validation_split >= 0 && options->validation_split < 1)) {
        return FAIL_ARGUMENT(error,
                             "validation_split is %g, but must be at least 0 and less than 1",
                             options->validation_split);
    }
    if (options->validation_split > 0 && options->validation != NULL) {
        return FAIL_ARGUMENT(error, "give either validation data or a validation_split, not both");
    }
    return BERTH_OK;
}

static void warn_if_frozen(const berth_model *model) {
    bool trains = model->weights.count == 0;
    for (size_t i = 0; i < model->weights.count; i++) {
        trains |= weight_is_trained(model->weights.items[i]);
    }
    if (!trains) {
        bt_context_log(model->context, BERTH_LOG_WARNING,
                       "none of the model's weights is trainable");
    }
}

static berth_status check_states(const fit_state *self) {
    berth_context *context = self->model->context;
    if (self->model->states.count > 0 && bt_model_ranks(self->model) != NULL) {
        return FAIL(&context->error, BERTH_ERROR_UNSUPPORTED,
                    "ranks cannot share the batches of a stateful model; train it in one process");
    }
    if (self->model->states.count > 0 && self->options.shuffle) {
        bt_context_log(context, BERTH_LOG_WARNING,
                       "the model is stateful, but its samples are shuffled, so each takes over "
                       "the state of an unrelated one; turn the fit option shuffle off");
    }
    return BERTH_OK;
}

static berth_status start_runners(fit_state *self) {
    berth_model *model = self->model;
    const berth_bookmark *earlier = self->options.resume ? berth_model_bookmark(model) : NULL;
    int32_t epoch = trainer_of(model)->epochs_begun;
    if (earlier != NULL) {
        TRY(bt_bookmark_check(self));
        self->mark = *earlier;
        epoch = earlier->epoch_steps > 0 ? (epoch > 0 ? epoch - 1 : INT32_MAX) : epoch;
    }
    TRY(bt_fit_make_runners(self, epoch, self->mark.epoch_steps, earlier));
    TRY(bt_bookmark_describe(self, earlier));
    bt_bookmark_publish(self, false);
    if (earlier == NULL) {
        bt_model_drop_kept_states(model);
    }
    return BERTH_OK;
}

static berth_status take_arguments(fit_state *self, berth_dataset *data,
                                   const berth_fit_options *given) {
    berth_model *model = self->model;
    berth_fit_options *options = &self->options;
    TRY(bt_model_report(model, NEEDED_TO_FIT));
    TRY(bt_model_check(model, STEP_TRAIN));
    TRY(bt_model_check_weights(model, true));
    bt_scores_renew(&trainer_of(model)->scores);
    TRY(read_options(self, given));
    TRY(check_states(self));
    TRY(bt_cancellation_check(options->cancellation, &model->context->error));
    TRY(bt_check_dataset(model, data));
    TRY(options->validation != NULL ? bt_check_dataset(model, options->validation) : BERTH_OK);
    self->fingerprint = bt_fit_fingerprint(model, data, options);
    self->data = data;
    if (options->validation_split > 0) {
        TRY(bt_fit_split(self, data));
        self->data = self->parts[TRAINING_PART];
        options->validation = self->parts[VALIDATION_PART];
    }
    return BERTH_OK;
}

berth_status bt_fit_prepare(fit_state *self, berth_dataset *data, const berth_fit_options *given) {
    berth_model *model = self->model;
    berth_fit_options *options = &self->options;
    berth_status status = take_arguments(self, data, given);
    TRY(bt_ranks_check_alike(model, status, data, options));
    model->context->activities.cancellation = options->cancellation;
    status = start_runners(self);
    model->context->activities.cancellation = NULL;
    TRY(status);
    if (options->max_steps > 0) {
        options->epochs =
            min_of(options->epochs, divide_up(options->max_steps, self->training.steps));
    }
    warn_if_frozen(model);
    TRY(bt_history_start(model, &self->training, options->validation != NULL));
    trainer_of(model)->history->view.first_epoch = self->mark.epochs + 1;
    self->progress = (berth_progress){.epoch = self->mark.epochs,
                                      .epochs = options->epochs,
                                      .steps_per_epoch = self->training.steps};
    TRY(bt_bookmark_recall_scores(self));
    bt_recovery_start(self);
    TRY(bt_model_begin_training(model));
    TRY(bt_averages_take_back(self));
    TRY(bt_layer_states_recall(model));
    /* While the other ranks can still be told that it failed. */
    return bt_model_ranks(model) != NULL ? bt_runner_upload(&self->training) : BERTH_OK;
}
