/* What --scale means for a model that may have a scale already. */
#ifndef BERTH_CLI_DATA_SCALE_H
#define BERTH_CLI_DATA_SCALE_H

#include "cli/data/data.h"

/* `scale` is NaN if the flag was not given. */
outcome apply_scale(const session *shared, const array_list *x, double scale);

#endif
