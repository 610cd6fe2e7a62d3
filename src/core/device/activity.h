/* Tells the application about work that keeps it waiting, and lets it end that work.
 *
 * Activities nest: a calibration compiles kernels, say. They are begun, reported and ended on the
 * thread that called Berth.
 */
#ifndef BERTH_CORE_DEVICE_ACTIVITY_H
#define BERTH_CORE_DEVICE_ACTIVITY_H

#include "base/memory.h"
#include "berth/context.h"
#include "berth/training.h"

enum { MAX_ACTIVITY_DEPTH = 6 };

typedef struct {
    short_text description;
    double share; /* Negative until it is known. */
    double start;
} open_activity;

typedef struct {
    berth_activity_callback callback; /* May be NULL. */
    void *user;
    const berth_cancellation *cancellation; /* That of a fit which is starting, or NULL. */
    double unnoticed_seconds;               /* A wait that is shorter is not reported. */

    open_activity open[MAX_ACTIVITY_DEPTH];
    int depth;
    bool is_cancelled; /* It lasts until the outermost has ended. */
    bool is_long;      /* Whether one that is open expects to be noticed. */
    bool was_shown;
    open_activity shown; /* As it was at the latest report. */
    double wait_start;   /* Activities that follow closely on one another are noticed as one. */
    double last_end;
    double last_showing;
} activity_stack;

activity_stack bt_activities(berth_activity_callback callback, void *user);

/* With `expected_seconds` of more than is unnoticed, it is shown from its first report. That is for
 * work which cannot report often. */
PRINTF_LIKE(3)
void bt_activity_begin(activity_stack *self, double expected_seconds, const char *format, ...);

/* Says how much of the innermost is done, from 0 to 1. Fails with BERTH_ERROR_CANCELLED if the
 * application wants it to end. */
berth_status bt_activity_report(activity_stack *self, double share, bt_error *error);

/* The same without news. It does nothing if no activity is open. */
berth_status bt_activity_poll(activity_stack *self, bt_error *error);

/* Returns `status`, unless the activity was cancelled. So work that passes over the failures of its
 * parts cannot pass over that. */
berth_status bt_activity_end(activity_stack *self, berth_status status, bt_error *error);

#endif
