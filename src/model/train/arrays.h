/* Running a model on arrays that the host writes. */
#ifndef BERTH_MODEL_TRAIN_ARRAYS_H
#define BERTH_MODEL_TRAIN_ARRAYS_H

#include "model/trainer/trainer.h"

/* Tells the cached programs that the weights are about to be trained on a device. */
void bt_model_note_training(berth_model *model, const device *where);

#endif
