/* What the training loop asks of its cancellation. */
#ifndef BERTH_MODEL_TRAINING_CANCELLATION_H
#define BERTH_MODEL_TRAINING_CANCELLATION_H

#include "base/error.h"
#include "berth/training.h"

/* Fails once the flag, which may be NULL, is set. */
berth_status bt_cancellation_check(const berth_cancellation *cancellation, bt_error *error);

#endif
