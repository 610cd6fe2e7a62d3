/* What Bidirectional needs of the recurrent layers. */
#ifndef BERTH_MODEL_LAYERS_SEQUENCES_RECURRENT_H
#define BERTH_MODEL_LAYERS_SEQUENCES_RECURRENT_H

#include "model/layers/layer.h"

/* How a recurrent layer runs, which Bidirectional decides for its two. */
typedef struct {
    bool go_backwards;
    bool keep_time_order;
    bool zero_output_for_mask;
    const layer_value *initial_states; /* As many as it has states, or NULL. */
    berth_tensor *mask;                /* Of the steps that count, or NULL. */
} recurrent_use;

/* 2 for an LSTM, 1 for the other recurrent layers, and 0 for any other class. */
size_t bt_state_count(const berth_config *config);

/* The call's `initial_state`, which must have `count` values if it is given; or NULL. */
const layer_value *bt_initial_states(const layer_call *call, size_t count);

/* The mask by which a call skips steps, or NULL. */
berth_tensor *bt_step_mask(const layer_call *call);

/* Returns the output, and sets as many `states` as the layer has. */
berth_tensor *bt_recurrent_run(layer_call *call, recurrent_use use, berth_tensor *states[2]);

extern const berth_parameter bt_recurrent_parameters[];

#define STATE_BATCH_SIZE \
    { "state_batch_size", OPTION_INTEGER, NONE_AT_FIRST, COUNT_RANGE }

#define MASKS_BESIDE_STATES \
    { "masks_beside_states", OPTION_FLAG, .tells_version = true }

#endif
