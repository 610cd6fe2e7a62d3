/* The states of a model's stateful layers. */
#ifndef BERTH_MODEL_NETWORK_STATES_H
#define BERTH_MODEL_NETWORK_STATES_H

#include "model/network/model.h"

/* Fails unless every batch of a run has a sample for each row of the states. */
berth_status bt_model_check_batches(const berth_model *model, int64_t samples, int64_t batch_size);

#endif
