/* Gives configs the meaning that they had in the version of Keras that wrote them. */
#ifndef BERTH_IO_KERAS_CONFIG_MEANINGS_H
#define BERTH_IO_KERAS_CONFIG_MEANINGS_H

#include "io/keras/loader.h"

/* Returns the layer. `input` is the shape of a sample of its first input. */
berth_config *bt_keras_adapt_layer(loader *self, berth_config *layer, berth_shape input);

/* For a layer whose call gives a mask to an input that has none. */
void bt_keras_adapt_given_mask(const loader *self, berth_config *layer);

void bt_keras_adapt_nested_input(const loader *self, berth_config *input);

/* `options` are those in the file. The optimizer may be NULL. */
void bt_keras_adapt_optimizer(loader *self, berth_config *optimizer, const json_t *options);

/* Returns a loss or a metric that the loader owns, or another in its place. Both may be NULL, and
 * `loss` is that of the metric's output. */
berth_config *bt_keras_adapt_objective(loader *self, berth_config *objective,
                                       const berth_config *loss);

/* Refuses a layer, which may be NULL, whose meaning in the file's version Berth lacks. */
void bt_keras_check_meaning(loader *self, const berth_config *layer);

#endif
