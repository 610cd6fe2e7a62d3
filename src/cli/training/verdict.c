/* Asks for explanations before and after a fit, and draws a warning from them. */
#include "cli/training/verdict.h"

static const double much_slower = 1.5;

/* After a job this long, the second or two that calibrating the other devices takes is no loss. */
static const double long_job_seconds = 40;

/* NULL if the choice was left to Berth. */
static const berth_device_info *named_device(const session *self) {
    const berth_device_info *named = NULL;
    berth_context_find_device(self->context, self->device, &named);
    return named;
}

/* Of the fit if there has been one, and otherwise of the one that is asked for. */
static berth_explain_options options_for(const device_review *self, berth_effort effort) {
    const session *shared = self->session;
    const berth_device_info *named = named_device(shared);
    berth_explain_options options = berth_explain_defaults();
    options.subject =
        berth_model_history(shared->model) != NULL ? BERTH_SUBJECT_FIT : BERTH_SUBJECT_TRAINING;
    options.batch_size = shared->batch_size;
    options.data = self->data;
    options.effort = effort;
    /* Someone who names the CPU may be keeping clear of a GPU's driver. */
    options.load_drivers = named == NULL || named->kind != BERTH_DEVICE_CPU;
    return options;
}

static void warn_if_slow(device_review *self, const berth_explanation *result) {
    const berth_route *taken = result->chosen;
    if (!self->warned && taken != NULL && taken->step.source != BERTH_SOURCE_UNKNOWN &&
        taken->step.seconds >= much_slower * result->routes[0]->step.seconds) {
        warn(self->session, "%s", result->verdict);
        self->warned = true;
    }
}

outcome warn_of_slow_device(device_review *self) {
    const session *shared = self->session;
    const berth_device_info *named = named_device(shared);
    if (named == NULL) {
        return EXIT_DONE;
    }
    berth_explain_options options = options_for(self, BERTH_EFFORT_RECALL);
    options.sweep = false; /* The first step is waiting, and the closing verdict has the rest. */
    const berth_explanation *result = NULL;
    STEP(check(shared->context, berth_model_explain(shared->model, &options, &result)));
    warn_if_slow(self, result);
    if (!self->warned && named->kind == BERTH_DEVICE_SOFTWARE) {
        warn(shared, "%s is software on the CPU, not a GPU; berth devices says more", named->id);
        self->warned = true;
    }
    return EXIT_DONE;
}

void compare_for_report(device_review *self, bool failed) {
    const session *shared = self->session;
    berth_explain_options options =
        options_for(self, failed ? BERTH_EFFORT_RECALL : BERTH_EFFORT_MEASURE);
    if (berth_model_explain(shared->model, &options, &self->reported) != BERTH_OK) {
        warn(shared, "the report does not compare devices: %s",
             berth_error_message(shared->context));
        self->reported = NULL;
    }
}

outcome find_verdict(device_review *self, const char **verdict) {
    const session *shared = self->session;
    const berth_history *history = berth_model_history(shared->model);
    const berth_device_info *named = named_device(shared);
    bool looks = named != NULL && named->kind != BERTH_DEVICE_CPU &&
                 history->step_seconds * (double)history->steps >= long_job_seconds;
    const berth_explanation *result = self->reported;
    if (result == NULL) {
        berth_explain_options options =
            options_for(self, looks ? BERTH_EFFORT_PREDICT : BERTH_EFFORT_RECALL);
        STEP(check(shared->context, berth_model_explain(shared->model, &options, &result)));
    }
    *verdict = result->verdict;
    if (named != NULL) {
        warn_if_slow(self, result);
    }
    return EXIT_DONE;
}
