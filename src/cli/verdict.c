/* Asks for an explanation that costs next to nothing, and draws a warning from it. */
#include "cli/verdict.h"

#include "berth/explain.h"

static const double much_slower = 1.5;

/* After a job this long, the second or two that calibrating the other devices takes is no loss. */
static const double long_job_seconds = 40;

static outcome explain(const session *self, int64_t batch_size, berth_effort effort,
                       const berth_explanation **result) {
    berth_explain_options options = berth_explain_defaults();
    options.batch_size = batch_size;
    options.effort = effort;
    return check(self->context, berth_model_explain(self->model, &options, result));
}

/* NULL if the choice was left to Berth. */
static const berth_device_info *named_device(const session *self) {
    const berth_device_info *named = NULL;
    berth_context_find_device(self->context, self->device, &named);
    return named;
}

static bool warn_if_slow(const session *self, const berth_explanation *result) {
    const berth_route *taken = result->chosen;
    if (taken == NULL || taken->step.source == BERTH_UNKNOWN ||
        taken->step.seconds < much_slower * result->routes[0]->step.seconds) {
        return false;
    }
    warn(self, "%s", result->verdict);
    return true;
}

outcome warn_of_slow_device(const session *self, bool *warned) {
    const berth_device_info *named = named_device(self);
    if (named == NULL) {
        return EXIT_DONE;
    }
    const berth_explanation *result = NULL;
    STEP(explain(self, self->batch_size, BERTH_EFFORT_RECALL, &result));
    *warned = warn_if_slow(self, result);
    if (!*warned && named->kind == BERTH_DEVICE_SOFTWARE) {
        warn(self, "%s is software on the CPU, not a GPU; berth devices says more", named->id);
        *warned = true;
    }
    return EXIT_DONE;
}

outcome find_verdict(const session *self, const berth_explanation *known, bool warned,
                     const char **verdict) {
    const berth_history *history = berth_model_history(self->model);
    const berth_device_info *named = named_device(self);
    /* Someone who names the CPU may be keeping clear of a GPU's driver. */
    bool looks = named != NULL && named->kind != BERTH_DEVICE_CPU &&
                 history->step_seconds * (double)history->steps >= long_job_seconds;
    const berth_explanation *result = known;
    if (result == NULL) {
        STEP(explain(self, history->batch_size, looks ? BERTH_EFFORT_PREDICT : BERTH_EFFORT_RECALL,
                     &result));
    }
    *verdict = result->verdict;
    if (named != NULL && !warned) {
        warn_if_slow(self, result);
    }
    return EXIT_DONE;
}
