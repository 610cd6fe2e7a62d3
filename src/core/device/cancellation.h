/* What the library asks of a fit's cancellation. */
#ifndef BERTH_CORE_DEVICE_CANCELLATION_H
#define BERTH_CORE_DEVICE_CANCELLATION_H

#include "base/error.h"
#include "berth/training.h"

/* Fails once the flag, which may be NULL, is set. */
berth_status bt_cancellation_check(const berth_cancellation *cancellation, bt_error *error);

#endif
