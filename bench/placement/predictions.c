/* The CPU's predicted step against a fit's, and an explanation's parts against its step. */
#include <math.h>
#include <stdio.h>

#include "bench/placement/subject.h"
#include "core/measure/timer.h"

static outcome explain(const subject *self, berth_effort effort, const berth_route **route) {
    berth_explain_options options = berth_explain_defaults();
    options.batch_size = self->workload->batch_size;
    options.effort = effort;
    options.max_seconds = INFINITY;
    const berth_explanation *result = NULL;
    STEP(check(self->context, berth_model_explain(self->model, &options, &result)));
    *route = result->routes[0];
    return EXIT_DONE;
}

/* Each pair has a new context, and so a calibration of its own. */
static outcome time_pair(subject *self, const char *name, double *predicted, double *measured) {
    STEP(open_subject(self, (subject_spec){name, .visible = "cpu"}));
    const berth_route *route = NULL;
    STEP(explain(self, BERTH_EFFORT_PREDICT, &route));
    *predicted = route->step.seconds;
    const berth_history *history = NULL;
    STEP(fit_subject(self, "cpu", *predicted > 1 ? 2 : 0, 0.2, &history));
    *measured = history->step_seconds;
    return EXIT_DONE;
}

static outcome add_up(subject *self, const char *name, double *share) {
    STEP(open_subject(self, (subject_spec){name, .visible = "cpu"}));
    const berth_route *route = NULL;
    STEP(explain(self, BERTH_EFFORT_MEASURE, &route));
    *share = (route->compute.seconds + route->launch.seconds + route->transfers.seconds +
              route->waiting.seconds + route->input.seconds) /
             route->step.seconds;
    return EXIT_DONE;
}

static outcome report(const char *name) {
    double ratios[PAIRS];
    double steps[PAIRS];
    double shares[PAIRS];
    for (size_t pair = 0; pair < PAIRS; pair++) {
        subject next = {0};
        double predicted = 0;
        outcome result = time_pair(&next, name, &predicted, &steps[pair]);
        close_subject(&next);
        result = result != EXIT_DONE ? result : add_up(&next, name, &shares[pair]);
        close_subject(&next);
        STEP(result);
        ratios[pair] = predicted / steps[pair];
    }
    printf("%-10s %10.2f %10.2f %10.2f\n", name, bt_median(steps, PAIRS) * 1e3,
           bt_median(ratios, PAIRS), bt_median(shares, PAIRS));
    return EXIT_DONE;
}

outcome check_predictions(const char *folder) {
    (void)folder;
    printf("%-10s %10s %10s %10s\n", "Model", "Step ms", "Predicted", "Parts");
    for (const workload *next = workloads; next->name != NULL; next++) {
        STEP(report(next->name));
    }
    return EXIT_DONE;
}
