/* "auto" against each of the machine's devices, in turns, with and without the CPU. */
#include <math.h>
#include <stdio.h>

#include "bench/placement/subject.h"
#include "core/measure/timer.h"

enum { JOB_STEPS = 5000 };

static const double round_seconds = 0.2;

static outcome find_best(const subject *self, const char **best) {
    const berth_device_list *list = NULL;
    STEP(check(self->context, berth_context_devices(self->context, &list)));
    double least = INFINITY;
    for (size_t i = 0; i < list->device_count; i++) {
        const berth_history *history = NULL;
        STEP(fit_subject(self, list->devices[i]->id, JOB_STEPS, round_seconds, &history));
        *best = history->step_seconds < least ? list->devices[i]->id : *best;
        least = fmin(least, history->step_seconds);
    }
    return EXIT_DONE;
}

static outcome compare(subject *self, subject_spec spec) {
    STEP(open_subject(self, spec));
    const char *best = NULL;
    STEP(find_best(self, &best));
    double ratios[PAIRS];
    const berth_history *history = NULL;
    for (size_t pair = 0; pair < PAIRS; pair++) {
        STEP(fit_subject(self, best, JOB_STEPS, round_seconds, &history));
        double named = history->step_seconds;
        STEP(fit_subject(self, "auto", JOB_STEPS, round_seconds, &history));
        ratios[pair] = history->step_seconds / named;
    }
    printf("%-10s %-7s %-9s %-9s %5.2f  %s\n", spec.workload,
           spec.visible == NULL ? "visible" : "hidden", best, history->devices[0],
           bt_median(ratios, PAIRS), history->reason);
    return EXIT_DONE;
}

outcome time_auto(const char *folder) {
    const char *const names[] = {"mlp-small", "tabular", "cnn-small"};
    printf("%-10s %-7s %-9s %-9s %5s  %s\n", "Model", "CPU", "Best", "Chosen", "Ratio", "Reason");
    for (size_t i = 0; i < 2 * COUNT_OF(names); i++) {
        subject next = {0};
        const char *visible = i < COUNT_OF(names) ? NULL : "vulkan,opencl";
        outcome result =
            compare(&next, (subject_spec){names[i % COUNT_OF(names)], folder, visible});
        close_subject(&next);
        STEP(result);
    }
    return EXIT_DONE;
}
