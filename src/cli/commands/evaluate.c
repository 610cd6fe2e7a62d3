/* berth evaluate: a model's loss and metrics on a data set. */
#include <stdio.h>

#include "cli/commands/commands.h"
#include "cli/common/json.h"
#include "cli/data/paths.h"
#include "cli/results/classes.h"

static outcome check_report(const session *shared, const data_source *data, const char *path) {
    if (is_same_file(path, shared->arguments.items[0]) || is_same_file(path, shared->weights) ||
        has_extension(path, ".keras") || has_extension(path, ".h5")) {
        return BAD_INPUT("--report writes no model, so it cannot be named %s", path);
    }
    STEP(spare_data(data, "--report", path));
    return check(shared->context, berth_context_check_writable(shared->context, path));
}

static outcome evaluate(session *shared, data_source *data, const char *report, bool per_class) {
    STEP(open_with_data(data, shared, USE_EVALUATE));
    STEP(report != NULL ? check_report(shared, data, report) : EXIT_DONE);
    berth_dataset *chosen = data->validation != NULL ? data->validation : data->training;
    const berth_scores *scores = NULL;
    STEP(check_in_flags(shared->context,
                        berth_model_evaluate(shared->model, chosen, shared->batch_size, &scores)));
    if (!isfinite(scores->values[0])) {
        return FAILED("the loss is NaN or infinite; berth verify on this data names the first op "
                      "that gives one");
    }
    /* The model may not know the classes that the data names. */
    STEP(check(shared->context, berth_model_set_data_names(shared->model, &data->names)));
    berth_report_options page = berth_report_defaults();
    page.confusion_data = chosen == data->training ? "the data" : "the test data";
    if (!shared->json || per_class || report != NULL) {
        find_confusion(shared, chosen, &page.confusion);
    }
    STEP(report != NULL
             ? check(shared->context, berth_model_save_report(shared->model, report, &page))
             : EXIT_DONE);
    if (shared->json) {
        json_t *document = scores_value(scores);
        return print_document(per_class && page.confusion != NULL
                                  ? add_classes(document, shared->model, page.confusion)
                                  : document);
    }
    for (size_t i = 0; i < scores->count; i++) {
        printf("%s: %.6g\n", scores->names[i], scores->values[i]);
    }
    return page.confusion != NULL ? print_classes(shared->model, page.confusion) : EXIT_DONE;
}

outcome run_evaluate(int argc, char **argv) {
    session shared = SESSION_DEFAULTS;
    data_source data = DATA_DEFAULTS;
    char *report = NULL;
    bool per_class = false;
    const flag flags[] = {
        DATA_FLAGS(&data),
        {"--report", "FILE.html", "write a page with the confusion matrix", .text = &report},
        {"--per-class", NULL, "have --json add that, and each class's precision and recall",
         .on = &per_class},
        SCORE_FLAGS(&shared),
        UNTRAINED_FLAG(&shared),
        TUNE_LIMIT_FLAG(&shared),
        SESSION_FLAGS(&shared)};
    const command_line line = {
        "berth evaluate MODEL (--data PATH | --x FILE --y FILE) [OPTIONS]",
        "Shows a model's loss and metrics, and a classifier's scores for each class. The data's "
        "test part\nis used if it has one.\n" MODEL_HELP,
        flags, COUNT_OF(flags)};
    STEP(parse_flags(&line, argc, argv, &shared.arguments));
    outcome result = evaluate(&shared, &data, report, per_class);
    close_data(&data);
    close_session(&shared);
    return result;
}
