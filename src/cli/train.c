/* berth train: fits a model to data, and reports where the work ran. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/data.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/session.h"

typedef struct {
    session session;
    data_source data;
    int64_t epochs;
    int64_t steps;
    uint64_t seed;
    bool no_shuffle;
    progress_display display;
    berth_progress diverged; /* Where the loss stopped being finite, if its epoch is not 0. */
    berth_ledger *ledger;
} training;

static void warn_of_bad_validation(const berth_scores *scores) {
    for (size_t i = 0; i < scores->count; i++) {
        if (strcmp(scores->names[i], "val_loss") == 0 && !isfinite(scores->values[i])) {
            fputs("warning: val_loss is NaN or infinite; look for NaN in the validation data\n",
                  stderr);
        }
    }
}

static berth_status on_progress(void *user, berth_model *model, const berth_progress *progress) {
    training *self = user;
    show_progress(&self->display, progress);
    if (!isfinite(progress->scores->values[0])) {
        self->diverged = *progress;
        return berth_model_stop(model, NULL);
    }
    if (!self->session.quiet) {
        warn_of_bad_validation(progress->scores);
    }
    return BERTH_OK;
}

static outcome fit(training *self) {
    berth_fit_options options = berth_fit_defaults();
    /* With only --steps, there are as many epochs as those steps take. */
    options.epochs = self->steps > 0 ? INT64_MAX : 1;
    options.epochs = self->epochs > 0 ? self->epochs : options.epochs;
    options.max_steps = self->steps;
    options.batch_size = self->session.batch_size;
    options.shuffle = !self->no_shuffle;
    options.validation = self->data.validation;
    berth_callback callback = berth_callback_defaults();
    callback.user = self;
    callback.on_progress = callback.on_epoch_end = on_progress;
    berth_model_add_callback(self->session.model, &callback);
    self->display = open_progress(self->session.quiet);
    berth_model_set_seed(self->session.model, self->seed);
    berth_status status = berth_model_fit(self->session.model, self->data.training, &options);
    close_progress(&self->display);
    STEP(check(self->session.context, status));
    if (self->diverged.epoch > 0) {
        return FAILED("the loss is NaN or infinite by step %" PRId64 " of epoch %" PRId64
                      "; look for NaN in the data, scale the inputs, or lower --learning-rate",
                      self->diverged.step, self->diverged.epoch);
    }
    return EXIT_DONE;
}

static outcome train(training *self) {
    session *shared = &self->session;
    STEP(open_session(shared));
    STEP(open_data(&self->data, shared->context, shared->model));
    STEP(fit(self));
    STEP(check(shared->context, berth_ledger_create(shared->context, &self->ledger)));
    const berth_history *history = berth_model_history(shared->model);
    return shared->json ? print_report_json(history, self->ledger)
                        : print_report(history, self->ledger);
}

outcome run_train(int argc, char **argv) {
    training self = {.session = SESSION_DEFAULTS, .data = DATA_DEFAULTS};
    const flag flags[] = {
        DATA_FLAGS(&self.data),
        {"--epochs", "N", "passes over the data (default: 1, or as --steps needs)",
         .count = &self.epochs},
        {"--steps", "N", "end after this many steps in all", .count = &self.steps},
        {"--seed", "N", "for weights, order and dropout (default: 0)", .seed = &self.seed},
        {"--no-shuffle", NULL, "take the samples in their stored order", .on = &self.no_shuffle},
        SESSION_FLAGS(&self.session),
    };
    const command_line line = {"berth train MODEL (--data FOLDER | --x FILE --y FILE) [OPTIONS]",
                               "Trains a model, then shows where each op ran and what was moved.\n"
                               "MODEL is mlp-small, tabular or cnn-small.",
                               flags, COUNT_OF(flags)};
    STEP(parse_flags(&line, argc, argv, &self.session.arguments));
    outcome result = train(&self);
    berth_ledger_destroy(self.ledger);
    close_data(&self.data);
    close_session(&self.session);
    return result;
}
