/* What a callback that will save a model can check beforehand. */
#ifndef BERTH_IO_KERAS_SAVE_H
#define BERTH_IO_KERAS_SAVE_H

#include "io/report.h"

/* Fails unless Keras would take `path` for a .keras file. It goes by the name alone. */
berth_status bt_keras_check_name(berth_context *context, const char *path);

#endif
