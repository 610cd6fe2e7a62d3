/* Decides when a wait is long enough to be shown, and which of the open activities stands for it.
 */
#include "core/device/activity.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/numbers.h"
#include "base/os.h"
#include "core/device/cancellation.h"

/* A display needs no more than this many updates, and no one sees a shorter gap as a pause. */
static const double showing_seconds = 0.1;
static const double gap_seconds = 0.25;

activity_stack bt_activities(berth_activity_callback callback, void *user) {
    return (activity_stack){callback, user, .unnoticed_seconds = 1, .last_end = -INFINITY};
}

static open_activity *innermost(activity_stack *self) {
    return &self->open[min_of(self->depth, MAX_ACTIVITY_DEPTH) - 1];
}

void bt_activity_begin(activity_stack *self, double expected_seconds, const char *format, ...) {
    double now = bt_os_now();
    if (self->depth++ == 0) {
        self->wait_start = now - self->last_end < gap_seconds ? self->wait_start : now;
        self->last_showing = -INFINITY;
    }
    self->is_long |= expected_seconds > self->unnoticed_seconds;
    open_activity *begun = innermost(self);
    begun->share = -1;
    begun->start = now;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(begun->description.text, sizeof begun->description.text, format, arguments);
    va_end(arguments);
}

/* The outermost that knows how far it is, or else the innermost. */
static open_activity most_telling(activity_stack *self) {
    const open_activity *found = self->open;
    while (found->share < 0 && found != innermost(self)) {
        found++;
    }
    return *found;
}

static berth_status show(const activity_stack *self, double now, bool ended) {
    const open_activity *shown = &self->shown;
    berth_activity report = {shown->description.text, now - shown->start,
                             shown->share < 0 ? NAN : shown->share, ended};
    return self->callback(self->user, &report);
}

static berth_status fail_cancelled(const activity_stack *self, bt_error *error) {
    return FAIL(error, BERTH_ERROR_CANCELLED, "cancelled while %s", self->open[0].description.text);
}

berth_status bt_activity_poll(activity_stack *self, bt_error *error) {
    if (self->depth == 0) {
        return BERTH_OK;
    }
    self->is_cancelled |= bt_cancellation_check(self->cancellation, error) != BERTH_OK;
    double now = bt_os_now();
    bool is_noticed = self->is_long || now - self->wait_start >= self->unnoticed_seconds;
    if (!self->is_cancelled && self->callback != NULL && is_noticed &&
        now - self->last_showing >= fmin(showing_seconds, self->unnoticed_seconds)) {
        self->shown = most_telling(self);
        self->was_shown = true;
        self->last_showing = now;
        self->is_cancelled = show(self, now, false) != BERTH_OK;
    }
    return self->is_cancelled ? fail_cancelled(self, error) : BERTH_OK;
}

berth_status bt_activity_report(activity_stack *self, double share, bt_error *error) {
    innermost(self)->share = fmin(fmax(share, innermost(self)->share), 1);
    return bt_activity_poll(self, error);
}

berth_status bt_activity_end(activity_stack *self, berth_status status, bt_error *error) {
    status = self->is_cancelled ? fail_cancelled(self, error) : status;
    if (self->depth == 1) {
        double now = bt_os_now();
        self->last_end = self->is_cancelled ? -INFINITY : now;
        if (self->was_shown) {
            self->shown.share = status == BERTH_OK ? 1 : self->shown.share;
            show(self, now, true);
        }
        self->is_cancelled = self->is_long = self->was_shown = false;
    }
    self->depth--;
    return status;
}
