/* What berth train says of its device, from what is known of it and of the others. */
#ifndef BERTH_CLI_TRAINING_VERDICT_H
#define BERTH_CLI_TRAINING_VERDICT_H

#include "berth/explain.h"
#include "cli/model/session.h"

typedef struct {
    const session *session;
    berth_dataset *data;
    bool warned;
    const berth_explanation *reported; /* The report's, or NULL. The model owns it. */
} device_review;

/* Before training: warns if the named device is known to be much slower than another. */
outcome warn_of_slow_device(device_review *self);

/* After it: sets `reported`, or warns that it cannot. After a failure no step is run. */
void compare_for_report(device_review *self, bool failed);

/* After both: gives the one-line verdict, which the model owns, and warns unless that was done. */
outcome find_verdict(device_review *self, const char **verdict);

#endif
