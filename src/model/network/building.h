/* The two halves of building a model: making a layer, and calling it. */
#ifndef BERTH_MODEL_NETWORK_BUILDING_H
#define BERTH_MODEL_NETWORK_BUILDING_H

#include "model/network/model.h"

/* Fails unless the model's layers can still change. */
berth_status bt_model_check_open(berth_model *model);

/* Takes the config out of `*config` once the model holds it. */
berth_status bt_model_make_layer(berth_model *model, berth_config **config, berth_layer **made);

/* An argument for each of a layer's parameters, in turn. */
typedef struct {
    berth_argument items[MAX_PARAMETERS];
    size_t count;
} argument_list;

/* Makes positional arguments of a plain list of inputs, and gives their number. */
size_t bt_deal_inputs(const berth_config *config, berth_value *const *inputs, size_t count,
                      berth_argument *dealt);

/* Fails unless the arguments suit the layer's parameters, and are of its model. */
berth_status bt_match_arguments(const berth_layer *layer, const berth_argument *given, size_t count,
                                argument_list *matched);

/* Gives a call a copy of its arguments, and its inputs. Returns whether there was memory. */
bool bt_keep_arguments(region *memory, const argument_list *matched, model_call *call);

/* Checks a call by tracing it on one sample, which also makes the layer's weights. */
berth_status bt_layer_connect(berth_layer *layer, const berth_argument *arguments, size_t count,
                              berth_call_mode mode, berth_value **first_output);

/* Drops what leads to no output, and lists a Functional model's layers as Keras would. */
berth_status bt_model_order(berth_model *model);

/* Notes what the outputs of a new call hold, and what it makes of the model's inputs. */
berth_status bt_follow_data(berth_model *model, const berth_call *call);

#endif
