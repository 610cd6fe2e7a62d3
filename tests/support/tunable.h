/* A device whose matrix products have four candidate kernels, with made-up times and faults. The
 * reference does the work, and the context's clock moves only by those times. */
#ifndef BERTH_TESTS_SUPPORT_TUNABLE_H
#define BERTH_TESTS_SUPPORT_TUNABLE_H

#include "berth/context.h"

#define TUNABLE_DEVICE "tunable:0"

enum { TUNABLE_CANDIDATES = 4 };

typedef enum {
    CANDIDATE_SOUND,
    CANDIDATE_WRONG,      /* One of its results is off by 1%. */
    CANDIDATE_IDLE,       /* It writes nothing. */
    CANDIDATE_UNCOMPILED, /* The driver refuses it. */
    CANDIDATE_FATAL       /* Running it loses the device. */
} candidate_fault;

typedef struct {
    double seconds[TUNABLE_CANDIDATES];
    candidate_fault faults[TUNABLE_CANDIDATES];
    const char *family; /* Candidates are named by it and their number. */

    berth_context *context;
    double now;
    int compiled[TUNABLE_CANDIDATES]; /* How often each has been. */
    char log[4096];                   /* Every message so far. */
} tunable;

/* Makes the context of a tunable whose first fields are set. There is one at a time. */
void tunable_start(tunable *self, berth_context_options options);

#endif
