/* A backend that passes its calls on to a real one, and fails a chosen one of them. */
#ifndef BERTH_TESTS_SUPPORT_FAULTY_H
#define BERTH_TESTS_SUPPORT_FAULTY_H

#include "support/support.h"

/* Puts it in front of one backend of a context that has not yet loaded that. One context at a time
 * can have it. Calls that can fail are counted from 1, and 0 fails none. */
void make_faulty(berth_context *context, size_t backend_index, int64_t failing_call);

/* The name of the call that was failed, or NULL if it has not come to that. */
const char *failed_call(void);

/* Drivers, devices, buffers and segments that were made and not yet destroyed. */
int64_t living_objects(void);

#endif
