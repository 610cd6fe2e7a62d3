/* What berth train says of its device, from what is already known of it and of the others. */
#ifndef BERTH_CLI_VERDICT_H
#define BERTH_CLI_VERDICT_H

#include "cli/session.h"

/* Before training: warns if the named device is known to be much slower than another. */
outcome warn_of_slow_device(const session *self, bool *warned);

/* After it: gives the one-line verdict, which the model owns, and warns unless that was done.
 * It is that of `known`, unless that is NULL. */
outcome find_verdict(const session *self, const berth_explanation *known, bool warned,
                     const char **verdict);

#endif
