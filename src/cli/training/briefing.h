/* What berth train says that it read. */
#ifndef BERTH_CLI_TRAINING_BRIEFING_H
#define BERTH_CLI_TRAINING_BRIEFING_H

#include "cli/training/course.h"

/* At most three lines. */
void print_briefing(const data_source *data, const course *plan);

#endif
