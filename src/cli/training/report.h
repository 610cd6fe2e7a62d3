/* The closing report of a training run: where each op ran, its time, and what was moved. */
#ifndef BERTH_CLI_TRAINING_REPORT_H
#define BERTH_CLI_TRAINING_REPORT_H

#include "cli/common/program.h"

outcome print_report(const berth_history *history, const berth_ledger *ledger, const char *verdict);
outcome print_report_json(const berth_history *history, const berth_ledger *ledger,
                          const char *verdict);

#endif
