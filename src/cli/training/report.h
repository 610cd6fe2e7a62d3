/* What berth train prints at its end. */
#ifndef BERTH_CLI_TRAINING_REPORT_H
#define BERTH_CLI_TRAINING_REPORT_H

#include "cli/common/program.h"

typedef struct {
    const berth_history *history;
    const berth_ledger *ledger;
    const char *verdict;
    const berth_scores *test_scores; /* May be NULL, as may the next. */
    const char *saved;
    bool profiles; /* Whether to add the ops, the transfers and the counts of a step. */
} fit_report;

/* Without the profile, it is at most 13 lines. */
outcome print_report(const fit_report *self);
outcome print_report_json(const fit_report *self);

#endif
