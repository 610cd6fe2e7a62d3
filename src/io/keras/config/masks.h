/* Warnings for the models with masks that versions of Keras disagree on. */
#ifndef BERTH_IO_KERAS_CONFIG_MASKS_H
#define BERTH_IO_KERAS_CONFIG_MASKS_H

#include "io/keras/loader.h"

/* For a model that has just been built, if its version's rules had to be guessed. */
void bt_keras_warn_of_guessed_masks(loader *self);

/* For a model that is being saved, if Keras will predict otherwise. It warns once in a run. */
berth_status bt_keras_warn_of_saved_masks(berth_model *model);

#endif
