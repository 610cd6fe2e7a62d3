/* Decides whether a device's results can be trusted, by a self-test whose verdict is cached. */
#ifndef BERTH_CORE_DEVICE_TRUST_H
#define BERTH_CORE_DEVICE_TRUST_H

#include "core/device/device.h"

static inline bool is_refused(const device *self) {
    return self->verdict.refused;
}

/* For a device that has just been found: reads its verdict from the cache, if that has one. */
berth_status bt_trust_recall(device *self);

/* Whether opening it would run the test. */
bool bt_trust_is_pending(const device *self);

/* Fails if it has been refused. */
berth_status bt_trust_check(const device *self);

/* Whether a choice among devices must leave it out. The first time, the log says why. */
bool bt_trust_passes_over(device *self);

/* For a device that has just been opened: tests it unless its verdict is known, and then applies
 * the verdict's workarounds or fails. */
berth_status bt_trust_establish(device *self);

/* The cause and the remedy for one that is refused. */
berth_device_problem bt_trust_problem(const device *self);

#endif
