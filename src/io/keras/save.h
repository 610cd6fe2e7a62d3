/* What a callback that saves a model needs. */
#ifndef BERTH_IO_KERAS_SAVE_H
#define BERTH_IO_KERAS_SAVE_H

#include "io/keras/previous.h"

/* Fails unless Keras would take `path` for a .keras file. It goes by the name alone. */
berth_status bt_keras_check_name(berth_context *context, const char *path);

typedef struct {
    other_file_policy policy;
    bool is_known_finite;     /* Whether the caller has just checked the weights. */
    archive_identity written; /* A save that succeeds sets it. */
} save_request;

berth_status bt_keras_save(berth_model *model, const char *path, save_request *request);

#endif
