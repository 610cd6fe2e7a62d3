/* berth train: fits a model to data, and reports where the work ran. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/temporary_folder.h"
#include "cli/commands/commands.h"
#include "cli/common/system.h"
#include "cli/data/data.h"
#include "cli/data/paths.h"
#include "cli/job/job.h"
#include "cli/progress.h"
#include "cli/results/classes.h"
#include "cli/training/briefing.h"
#include "cli/training/checkpoints.h"
#include "cli/training/interruption.h"
#include "cli/training/report.h"
#include "cli/training/verdict.h"

typedef struct {
    session session;
    data_source data;
    course course;
    int64_t micro_batch_size;
    uint64_t seed;
    bool has_seed;
    bool profiles;
    bool find_nan;
    bool ends_epoch; /* Whether an interruption cuts the epoch short and validates it. */
    char *out;
    checkpoint_flags checkpoint;
    char *trace;
    char *report;
    progress_display display;
    berth_ledger *ledger;
    device_review review;
} training;

static const char *nan_hint(const training *self) {
    return self->find_nan ? "" : " (--find-nan names the op)";
}

static berth_status show(void *user, berth_model *model, const berth_progress *progress) {
    training *self = user;
    const berth_scores *scores = progress->scores;
    if (interruption() == EXIT_DONE) { /* Else nothing must hold up the save. */
        show_progress(&self->display, progress);
    }
    int64_t index = berth_scores_find(scores, "val_loss");
    if (index >= 0 && isfinite(scores->values[0]) && !isfinite(scores->values[index])) {
        warn(&self->session, "val_loss is NaN or infinite; look for NaN in the validation data%s",
             nan_hint(self));
    }
    /* A checkpoint's fields need an epoch's scores, so the epoch is cut short and validated. */
    bool ends = interruption() != EXIT_DONE && self->ends_epoch;
    return ends ? berth_model_stop(model, NULL) : BERTH_OK;
}

/* Someone who watches can stop a fit on misread data. A program gets nothing from one that fails.
 */
static bool briefs_early(const training *self) {
    return !self->session.json && is_first_rank() && is_terminal(stdout);
}

/* Until now there was no epoch to end, so an interruption cancelled the fit. */
static berth_status begin(void *user, berth_model *model, const berth_progress *progress) {
    (void)model;
    (void)progress;
    const training *self = user;
    if (briefs_early(self)) {
        print_briefing(&self->data, &self->course);
    }
    if (self->ends_epoch) {
        defer_interruptions();
    }
    return BERTH_OK;
}

static outcome add_callbacks(training *self) {
    berth_model *model = self->session.model;
    berth_callback display = berth_callback_defaults();
    display.user = self;
    display.on_train_begin = begin;
    display.on_progress = show;
    display.on_epoch_end = show;
    berth_model_add_callback(model, &display);
    berth_model_add_terminate_on_nan(model);
    STEP(plan_course(&self->course, &self->session, &self->data, self->checkpoint.best_only));
    return start_checkpoints(&self->checkpoint, &self->session);
}

static berth_status fit(training *self) {
    berth_model *model = self->session.model;
    berth_fit_options options = course_options(&self->course, &self->session);
    options.find_nan = self->find_nan;
    options.micro_batch_size = self->micro_batch_size;
    if (self->has_seed) {
        berth_model_set_seed(model, self->seed);
    }
    self->display = open_progress(self->session.quiet);
    self->display.is_open_ended = self->course.is_open_ended;
    berth_cancellation *cancellation = NULL;
    berth_status status = berth_cancellation_create(&cancellation);
    options.cancellation = cancellation;
    catch_interruptions(cancellation);
    status = status != BERTH_OK ? berth_context_fail(self->session.context, status, NULL)
                                : berth_model_fit(model, self->course.training, &options);
    defer_interruptions(); /* Until the model is saved. */
    berth_cancellation_destroy(cancellation);
    close_progress(&self->display);
    return status;
}

/* `failure` is the error that ended the fit, or NULL. */
static berth_status save_report(training *self, const char *failure) {
    const session *shared = &self->session;
    compare_for_report(&self->review, failure != NULL);
    berth_report_options options = berth_report_defaults();
    options.ledger = self->ledger;
    options.explanation = self->review.reported;
    options.title = names_file(shared) ? NULL : shared->arguments.items[0];
    const course *plan = &self->course;
    berth_dataset *scored = plan->test != NULL ? plan->test : plan->validation;
    options.confusion_data = scored == NULL
                                 ? "all of the data, with what was trained on"
                                 : (scored == plan->test ? "the test data" : "the validation data");
    if (failure == NULL && !berth_model_history(shared->model)->found_nan) {
        find_confusion(shared, scored != NULL ? scored : plan->training, &options.confusion);
    }
    options.failure = failure;
    return berth_model_save_report(shared->model, self->report, &options);
}

/* The paths were good before training, so a failure now is not the user's. */
static outcome check_saved(const training *self, berth_status status) {
    return status == BERTH_OK ? EXIT_DONE
                              : FAILED("%s", berth_error_message(self->session.context));
}

static berth_status save_model(const training *self, const char *path) {
    berth_model *model = self->session.model;
    return self->checkpoint.overwrite ? berth_model_save(model, path)
                                      : berth_model_save_keeping_previous(model, path);
}

/* A folder may be full or gone by the end of a run, and that need not cost the model. */
static void rescue(const training *self) {
    char folder[PATH_BYTES];
    char path[PATH_BYTES];
    if (!bt_temporary_folder(NULL, "berth", folder)) {
        return;
    }
    if (bt_path_join(folder, "rescued.keras", path) &&
        berth_model_save(self->session.model, path) == BERTH_OK) {
        report_error("%s is not saved, but the model is in %s", self->out, path);
    } else {
        bt_folder_remove(folder);
    }
}

/* Weights that never took a step, or that diverged, do not replace an earlier file. */
static bool is_worth_keeping(berth_model *model) {
    const berth_history *history = berth_model_history(model);
    bool is_finite = false;
    return history != NULL && history->steps > 0 && history->epoch_count > 0 &&
           isfinite(history->epochs[history->epoch_count - 1]->values[0]) &&
           berth_model_weights_are_finite(model, &is_finite) == BERTH_OK && is_finite;
}

/* A model that diverged or failed is not worth keeping, but its trace and its report are. One file
 * that cannot be written does not cost the others. */
static outcome save_files(training *self, bool keeps_model, const char *failure) {
    berth_context *context = self->session.context;
    outcome model = check_saved(self, self->out != NULL && keeps_model ? save_model(self, self->out)
                                                                       : BERTH_OK);
    if (model != EXIT_DONE) {
        rescue(self);
    }
    release_interruptions();
    STEP(check(context, berth_ledger_create(context, &self->ledger)));
    outcome trace =
        check_saved(self, self->trace != NULL ? berth_trace_save(context, self->trace, self->ledger)
                                              : BERTH_OK);
    outcome report =
        check_saved(self, self->report != NULL ? save_report(self, failure) : BERTH_OK);
    return model != EXIT_DONE ? model : (trace != EXIT_DONE ? trace : report);
}

/* Bad input leaves the files of an earlier run as they are. A checkpoint that cannot be written, or
 * a lack of memory, is no fault of the model's, so that is still saved. The error comes last. */
static outcome fail_after_saving(training *self, berth_status status) {
    berth_context *context = self->session.context;
    bool began = berth_model_history(self->session.model) != NULL || status == BERTH_ERROR_MEMORY ||
                 status == BERTH_ERROR_DEVICE;
    char *failure = began ? bt_text_copy(berth_error_message(context)) : NULL;
    if (failure != NULL) {
        bool keeps = (status == BERTH_ERROR_DATA || status == BERTH_ERROR_MEMORY) &&
                     !self->find_nan && self->out != NULL && is_worth_keeping(self->session.model);
        if (save_files(self, keeps, failure) == EXIT_DONE && keeps) {
            warn(&self->session, "the model is saved to %s as far as it was trained", self->out);
        }
        berth_context_fail(context, status, failure);
        free(failure);
    }
    /* Its paths were good when it began, so a file that fails later is not the user's mistake. */
    const berth_history *history = berth_model_history(self->session.model);
    return history != NULL && history->steps > 0 ? check_saved(self, status)
                                                 : check_in_flags(context, status);
}

static outcome save_after_interruption(training *self) {
    berth_model *model = self->session.model;
    const char *path =
        has_fields(&self->checkpoint) || self->checkpoint.best_only ? NULL : self->checkpoint.path;
    bool keeps = is_worth_keeping(model);
    outcome checkpoint =
        check_saved(self, keeps && path != NULL ? save_model(self, path) : BERTH_OK);
    STEP(keeps ? save_files(self, true, "the fit was interrupted") : EXIT_DONE);
    STEP(checkpoint);
    path = path != NULL ? path : self->out;
    if (keeps && path != NULL) {
        report_error("interrupted, and saved to %s; %s goes on from there", path,
                     path == self->out ? "training that file with --resume"
                                       : "the same command with --resume");
    } else {
        report_error("interrupted%s", keeps && self->checkpoint.path == NULL
                                          ? "; without --out or --checkpoint nothing is saved"
                                          : "");
    }
    return interruption() != EXIT_DONE ? interruption() : EXIT_INTERRUPTED; /* On another rank. */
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

/* The two that write a model may be one file, and may replace the model that is read. */
static outcome check_overwriting(const training *self) {
    const session *shared = &self->session;
    const struct {
        const char *option;
        const char *path;
        bool is_model;
    } files[] = {{"MODEL", names_file(shared) ? shared->arguments.items[0] : NULL, true},
                 {"--weights", shared->weights, true},
                 {"--out", self->out, true},
                 {"--checkpoint", self->checkpoint.path, true},
                 {"--trace", self->trace},
                 {"--report", self->report}};
    for (size_t i = 2; i < COUNT_OF(files); i++) {
        STEP(spare_data(&self->data, files[i].option, files[i].path));
        for (size_t earlier = 0; !files[i].is_model && earlier < i; earlier++) {
            if (is_same_file(files[i].path, files[earlier].path)) {
                return BAD_INPUT("%s and %s both name %s", files[earlier].option, files[i].option,
                                 files[i].path);
            }
        }
        if (!files[i].is_model && files[i].path != NULL &&
            (has_extension(files[i].path, ".keras") || has_extension(files[i].path, ".h5"))) {
            return BAD_INPUT("%s writes no model, so it cannot be named %s", files[i].option,
                             files[i].path);
        }
    }
    return EXIT_DONE;
}

/* A rank that is not the first reads a checkpoint that it resumes, and writes nothing. */
static void keep_to_training(training *self) {
    self->session.quiet = true;
    self->out = self->trace = self->report = self->checkpoint.path = NULL;
}

/* A loss is taken before its update, so the last step can diverge unseen. */
static outcome conclude(training *self) {
    const session *shared = &self->session;
    const berth_history *history = berth_model_history(shared->model);
    const char *divergence = history->found_nan ? history->stop_reason : NULL;
    bool is_finite = true;
    if (divergence == NULL) {
        STEP(check(shared->context, berth_model_weights_are_finite(shared->model, &is_finite)));
        divergence = is_finite ? NULL : "the last step left NaN or infinity in the weights";
    }
    if (divergence == NULL && history->restored_epoch > 0 && self->out == NULL &&
        !has_fields(&self->checkpoint)) {
        self->out = self->checkpoint.path; /* It has the last epoch's weights. */
    }
    STEP(save_files(self, divergence == NULL, is_finite ? NULL : divergence));
    if (divergence != NULL) {
        return FAILED("%s; look for NaN in the data, scale the inputs, or lower --learning-rate%s",
                      divergence, nan_hint(self));
    }
    fit_report report = {history, self->ledger, .saved = self->out, .profiles = self->profiles};
    if (self->out == NULL && !has_fields(&self->checkpoint)) {
        report.saved = self->checkpoint.path;
    }
    STEP(find_verdict(&self->review, &report.verdict));
    if (self->course.test != NULL) {
        STEP(check(shared->context, berth_model_evaluate(shared->model, self->course.test,
                                                         shared->batch_size, &report.test_scores)));
    }
    if (!shared->json && !briefs_early(self)) {
        print_briefing(&self->data, &self->course);
    }
    return shared->json ? print_report_json(&report) : print_report(&report);
}

static outcome train(training *self) {
    session *shared = &self->session;
    STEP(check_model_name("--out", self->out));
    STEP(check_model_name("--checkpoint", self->checkpoint.path));
    STEP(find_checkpoint(&self->checkpoint, shared));
    self->ends_epoch = has_fields(&self->checkpoint);
    if (!is_first_rank()) {
        keep_to_training(self);
    }
    STEP(open_session(shared));
    berth_context *context = shared->context;
    const char *paths[] = {self->out, self->trace, self->report,
                           has_fields(&self->checkpoint) ? NULL : self->checkpoint.path};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        STEP(paths[i] == NULL ? EXIT_DONE
                              : check(context, berth_context_check_writable(context, paths[i])));
    }
    STEP(open_with_data(&self->data, shared, USE_TRAIN));
    STEP(check_overwriting(self));
    STEP(check_resumed(shared, self->has_seed ? &self->seed : NULL));
    STEP(check(context, berth_context_set_tracing(context, self->trace != NULL)));
    STEP(add_callbacks(self));
    STEP(adapt_normalizations(shared, self->course.training));
    self->review = (device_review){shared, self->course.training};
    STEP(warn_of_slow_device(&self->review));
    if (self->out == NULL && self->checkpoint.path == NULL) {
        warn(shared, "nothing will be saved; to keep the model, give --out FILE.keras");
    }
    STEP(join_ranks(shared->model));
    berth_status status = fit(self);
    if (status == BERTH_ERROR_CANCELLED || (status == BERTH_OK && interruption() != EXIT_DONE)) {
        return save_after_interruption(self);
    }
    if (status != BERTH_OK) {
        return fail_after_saving(self, status);
    }
    return is_first_rank() ? conclude(self) : EXIT_DONE;
}

outcome run_train(int argc, char **argv) {
    training self = {
        .session = SESSION_DEFAULTS, .data = DATA_DEFAULTS, .checkpoint.every_seconds = NAN};
    const flag flags[] = {
        DATA_FLAGS(&self.data),
        VALIDATION_FLAGS(&self.data),
        COURSE_FLAGS(&self.course),
        {"--seed", "N", "for weights, order and dropout (default: a file's own, or 0)",
         .seed = &self.seed, .given = &self.has_seed},
        {"--micro-batch-size", "N", "samples to take at once, of a batch (default: all that fit)",
         .count = &self.micro_batch_size},
        {"--find-nan", NULL, "name the first op that gives NaN or infinity", .on = &self.find_nan},
        {"--out", "FILE.keras", "save the model, with its optimizer's state", .text = &self.out},
        CHECKPOINT_FLAGS(&self.checkpoint),
        {"--profile", NULL, "add tables of where each op ran, and of what was moved",
         .on = &self.profiles},
        {"--trace", "FILE.json", "write a timeline that Perfetto opens", .text = &self.trace},
        {"--report", "FILE.html", "write a page of curves, times and placement",
         .text = &self.report},
        TRAINING_FLAGS(&self.session),
        UNTRAINED_FLAG(&self.session),
        TUNE_LIMIT_FLAG(&self.session),
        SESSION_FLAGS(&self.session),
    };
    const command_line line = {
        "berth train MODEL (--data PATH | --x FILE --y FILE) [OPTIONS]",
        "Trains a model, and says what it read, where it ran and how well it did.\n" MODEL_HELP,
        flags, COUNT_OF(flags)};
    STEP(parse_flags(&line, argc, argv, &self.session.arguments));
    outcome result = train(&self);
    berth_ledger_destroy(self.ledger);
    close_course(&self.course);
    close_data(&self.data);
    close_session(&self.session);
    return result;
}
