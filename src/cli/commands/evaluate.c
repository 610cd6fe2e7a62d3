/* berth evaluate: a model's loss and metrics on a data set. */
#include <stdio.h>

#include "cli/commands/commands.h"
#include "cli/common/json.h"
#include "cli/data/data.h"

static outcome evaluate(session *shared, data_source *data) {
    STEP(open_with_data(data, shared, USE_EVALUATE));
    berth_dataset *chosen = data->validation != NULL ? data->validation : data->training;
    const berth_scores *scores = NULL;
    STEP(check_in_flags(shared->context,
                        berth_model_evaluate(shared->model, chosen, shared->batch_size, &scores)));
    if (!isfinite(scores->values[0])) {
        return FAILED("the loss is NaN or infinite; berth verify on this data names the first op "
                      "that gives one");
    }
    if (shared->json) {
        return print_document(scores_value(scores));
    }
    for (size_t i = 0; i < scores->count; i++) {
        printf("%s: %.6g\n", scores->names[i], scores->values[i]);
    }
    return EXIT_DONE;
}

outcome run_evaluate(int argc, char **argv) {
    session shared = SESSION_DEFAULTS;
    data_source data = DATA_DEFAULTS;
    const flag flags[] = {DATA_FLAGS(&data), SCORE_FLAGS(&shared), UNTRAINED_FLAG(&shared),
                          TUNE_LIMIT_FLAG(&shared), SESSION_FLAGS(&shared)};
    const command_line line = {"berth evaluate MODEL (--data PATH | --x FILE --y FILE) [OPTIONS]",
                               "Shows a model's loss and metrics. The data's test part is used if "
                               "it has one.\n" MODEL_HELP,
                               flags, COUNT_OF(flags)};
    STEP(parse_flags(&line, argc, argv, &shared.arguments));
    outcome result = evaluate(&shared, &data);
    close_data(&data);
    close_session(&shared);
    return result;
}
