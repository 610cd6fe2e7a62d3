/* A model's list of weights, and their first values. */
#ifndef BERTH_MODEL_NETWORK_WEIGHTS_H
#define BERTH_MODEL_NETWORK_WEIGHTS_H

#include "core/device/variable.h"
#include "model/network/model.h"

/* Appends a layer's weights to the model's list. */
berth_status bt_model_list_weights(berth_model *model, berth_layer *layer);

/* Gives the weights their first values, unless they have them. */
berth_status bt_model_initialize(berth_model *model);

static inline bool weight_is_awaited(const layer_weight *weight) {
    return weight->is_awaited && weight->variable->writes == 0;
}

/* Fails if a weight is awaited, and would be used without being trained. */
berth_status bt_model_check_weights(const berth_model *model, bool trains);

/* Changes whenever a layer of the model, or of one nested in it, is frozen or thawed. */
uint64_t bt_model_revision(const berth_model *model);

#endif
