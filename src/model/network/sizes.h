/* The shapes of a model's values: as it is built, and for data that closes its open sizes.
 *
 * A graph has no open sizes, so they come from tracing: running the layers' functions on one
 * sample, in a graph that is thrown away. */
#ifndef BERTH_MODEL_NETWORK_SIZES_H
#define BERTH_MODEL_NETWORK_SIZES_H

#include "model/network/model.h"

/* Checks a new call and describes its outputs, which also makes the layer's weights. */
berth_status bt_infer_outputs(const berth_call *call);

/* Whether a sample of one shape can be read as one of another, which has no open sizes. */
bool bt_sample_fits(const berth_shape *sample, const berth_shape *wanted);

/* The shape in which a model's input takes the samples of an array. Its rank is -1 if it cannot. */
berth_shape bt_taken_shape(const berth_value *input, const berth_array *data);

/* Sets `sized` at the inputs and outputs for an array at each input, which must take it. Only a
 * change costs a trace. After a failure they are as they were. */
berth_status bt_model_set_sizes(berth_model *model, const berth_array *inputs);

/* Whether `sized` is free of open sizes, as it is once the model has had data. */
bool bt_model_has_sizes(const berth_model *model);
berth_status bt_model_check_sizes(const berth_model *model);

#endif
