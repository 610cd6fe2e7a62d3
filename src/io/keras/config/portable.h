/* Keras cannot run every config that Berth can: it lacks Berth's own options, and TensorFlow
 * refuses many names. So a file holds a config without those, and a patch that restores them. */
#ifndef BERTH_IO_KERAS_CONFIG_PORTABLE_H
#define BERTH_IO_KERAS_CONFIG_PORTABLE_H

#include "io/keras/loader.h"

/* Berth's name for an activation that Keras 3 lacks. */
#define KERAS_2_HARD_SIGMOID "keras2_hard_sigmoid"

/* Whether Keras lacks an option. */
bool bt_keras_is_own_option(const char *name);

/* Takes over a model's exact config, and gives one that Keras runs; or NULL if memory ran out. */
json_t *bt_keras_make_portable(json_t *root);

/* What turns the model's portable config into its exact one: a merge patch, as in RFC 7396, in
 * which a list is an object with its indices for keys. NULL if memory ran out. */
json_t *bt_keras_describe_patch(const berth_model *model);

/* Applies such a patch, which may be absent. */
berth_status bt_keras_apply_patch(loader *self, json_t *patch, json_t *root);

/* Whether an object is what that writes for Keras 2's hard_sigmoid, as Keras saves it again. */
bool bt_keras_is_steeper_hard_sigmoid(json_t *object);

#endif
