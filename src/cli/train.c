/* berth train: fits a model to data, and reports where the work ran. */
#include <string.h>

#include "cli/commands.h"
#include "cli/data.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/verdict.h"

typedef struct {
    session session;
    data_source data;
    int64_t epochs;
    int64_t steps;
    uint64_t seed;
    bool has_seed;
    bool no_shuffle;
    bool find_nan;
    char *out;
    char *checkpoint;
    char *trace;
    char *report;
    progress_display display;
    berth_ledger *ledger;
    const berth_explanation *explanation; /* The report's, or NULL. */
} training;

static berth_status show(void *user, berth_model *model, const berth_progress *progress) {
    (void)model;
    training *self = user;
    const berth_scores *scores = progress->scores;
    show_progress(&self->display, progress);
    int64_t index = berth_scores_find(scores, "val_loss");
    if (index >= 0 && isfinite(scores->values[0]) && !isfinite(scores->values[index])) {
        warn(&self->session, "val_loss is NaN or infinite; look for NaN in the validation data");
    }
    return BERTH_OK;
}

static outcome add_callbacks(training *self) {
    berth_model *model = self->session.model;
    berth_callback display = berth_callback_defaults();
    display.user = self;
    display.on_progress = show;
    display.on_epoch_end = show;
    berth_model_add_callback(model, &display);
    berth_model_add_terminate_on_nan(model);
    return self->checkpoint == NULL
               ? EXIT_DONE
               : check(self->session.context,
                       berth_model_add_checkpoint(model, self->checkpoint, NULL));
}

static outcome fit(training *self) {
    berth_model *model = self->session.model;
    berth_fit_options options = berth_fit_defaults();
    /* With only --steps, there are as many epochs as those steps take. */
    options.epochs = self->steps > 0 ? INT64_MAX : 1;
    options.epochs = self->epochs > 0 ? self->epochs : options.epochs;
    options.max_steps = self->steps;
    options.batch_size = self->session.batch_size;
    options.shuffle = !self->no_shuffle;
    options.find_nan = self->find_nan;
    options.validation = self->data.validation;
    options.validation_split = isnan(self->data.validation_split) ? 0 : self->data.validation_split;
    if (self->has_seed) {
        berth_model_set_seed(model, self->seed);
    }
    STEP(add_callbacks(self));
    self->display = open_progress(self->session.quiet);
    berth_status status = berth_model_fit(model, self->data.training, &options);
    close_progress(&self->display);
    return check(self->session.context, status);
}

static berth_status save_report(training *self) {
    berth_model *model = self->session.model;
    const berth_history *history = berth_model_history(model);
    berth_explain_options options = berth_explain_defaults();
    options.batch_size = history->batch_size;
    options.steps = history->steps > 0 ? history->steps : 1;
    if (berth_model_explain(model, &options, &self->explanation) != BERTH_OK) {
        warn(&self->session, "the report does not compare devices: %s",
             berth_error_message(self->session.context));
        self->explanation = NULL;
    }
    return berth_report_save(model, self->report, self->ledger, self->explanation);
}

/* A model that diverged is not worth keeping, but its trace and its report are. The paths were good
 * before training, so a failure now is not the user's. */
static outcome save_files(training *self, bool diverged) {
    berth_context *context = self->session.context;
    if ((self->out != NULL && !diverged &&
         berth_model_save(self->session.model, self->out) != BERTH_OK) ||
        (self->trace != NULL && berth_trace_save(context, self->trace, self->ledger) != BERTH_OK) ||
        (self->report != NULL && save_report(self) != BERTH_OK)) {
        return FAILED("%s", berth_error_message(context));
    }
    return EXIT_DONE;
}

static outcome check_model_name(const char *option, const char *path) {
    const char *ending = path == NULL ? ".keras" : strrchr(path, '.');
    if (ending != NULL && strcmp(ending, ".keras") == 0) {
        return EXIT_DONE;
    }
    return BAD_INPUT(
        "%s writes Keras's format, and so needs a name that ends in .keras, not \"%s\"", option,
        path);
}

static outcome train(training *self) {
    session *shared = &self->session;
    STEP(check_model_name("--out", self->out));
    STEP(check_model_name("--checkpoint", self->checkpoint));
    STEP(open_with_data(&self->data, shared, USE_TRAIN));
    berth_context *context = shared->context;
    const char *paths[] = {self->out, self->trace, self->report};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        STEP(paths[i] == NULL ? EXIT_DONE
                              : check(context, berth_path_check_writable(context, paths[i])));
    }
    STEP(check(context, berth_ledger_set_tracing(context, self->trace != NULL)));
    bool warned = false;
    STEP(warn_of_slow_device(shared, &warned));
    STEP(fit(self));
    STEP(check(context, berth_ledger_create(context, &self->ledger)));
    const berth_history *history = berth_model_history(shared->model);
    STEP(save_files(self, history->stop_reason != NULL));
    if (history->stop_reason != NULL) {
        return FAILED("%s; look for NaN in the data, scale the inputs, or lower --learning-rate%s",
                      history->stop_reason, self->find_nan ? "" : " (--find-nan names the op)");
    }
    const char *verdict = NULL;
    STEP(find_verdict(shared, self->explanation, warned, &verdict));
    return shared->json ? print_report_json(history, self->ledger, verdict)
                        : print_report(history, self->ledger, verdict);
}

outcome run_train(int argc, char **argv) {
    training self = {.session = SESSION_DEFAULTS, .data = DATA_DEFAULTS};
    const flag flags[] = {
        DATA_FLAGS(&self.data),
        VALIDATION_FLAGS(&self.data),
        {"--epochs", "N", "passes over the data (default: 1, or as --steps needs)",
         .count = &self.epochs},
        {"--steps", "N", "end after this many steps in all", .count = &self.steps},
        {"--seed", "N", "for weights, order and dropout (default: a file's own, or 0)",
         .seed = &self.seed, .given = &self.has_seed},
        {"--no-shuffle", NULL, "take the samples in their stored order", .on = &self.no_shuffle},
        {"--find-nan", NULL, "name the first op that gives NaN or infinity in training",
         .on = &self.find_nan},
        {"--out", "FILE.keras", "save the model, with its optimizer's state", .text = &self.out},
        {"--checkpoint", "FILE.keras", "save it after each epoch", .text = &self.checkpoint},
        {"--trace", "FILE.json", "write a timeline that Perfetto opens", .text = &self.trace},
        {"--report", "FILE.html", "write a page of curves, times and placement",
         .text = &self.report},
        TRAINING_FLAGS(&self.session),
        SESSION_FLAGS(&self.session),
    };
    const command_line line = {
        "berth train MODEL (--data FOLDER | --x FILE --y FILE) [OPTIONS]",
        "Trains a model, then shows where each op ran and what was moved.\n" MODEL_HELP, flags,
        COUNT_OF(flags)};
    STEP(parse_flags(&line, argc, argv, &self.session.arguments));
    outcome result = train(&self);
    berth_ledger_destroy(self.ledger);
    close_data(&self.data);
    close_session(&self.session);
    return result;
}
