/* A model as the JSON that Keras 3 reads. */
#ifndef BERTH_IO_KERAS_DESCRIBE_H
#define BERTH_IO_KERAS_DESCRIBE_H

#include "io/keras/layout.h"

/* The whole of config.json, or NULL if a name is not UTF-8 or memory ran out. */
json_t *bt_keras_describe(const berth_model *model);

/* Keras's name for a layer's class. */
const char *bt_keras_layer_class(const berth_layer *layer);

#endif
