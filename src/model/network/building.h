/* The two halves of building a model: making a layer, and calling it. */
#ifndef BERTH_MODEL_NETWORK_BUILDING_H
#define BERTH_MODEL_NETWORK_BUILDING_H

#include "model/network/model.h"

/* Fails unless the model's layers can still change. */
berth_status bt_model_check_open(berth_model *model);

/* Takes the config out of `*config` once the model holds it. */
berth_status bt_model_make_layer(berth_model *model, berth_config **config, berth_layer **made);

/* Checks a call by tracing it on one sample, which also makes the layer's weights. */
berth_status bt_layer_connect(berth_layer *layer, berth_value *const *inputs, size_t count,
                              berth_call_mode mode, berth_value **first_output);

/* Drops what leads to no output, and lists a Functional model's layers as Keras would. */
berth_status bt_model_order(berth_model *model);

/* Notes what the outputs of a new call hold, and what it makes of the model's inputs. */
berth_status bt_follow_data(berth_model *model, const berth_call *call);

#endif
