/* The states that a model's stateful layers keep from one batch to the next. */
#include "model/network/states.h"

#include <inttypes.h>

int64_t berth_model_state_batch_size(const berth_model *model) {
    HOLD(CONTEXT_OF(model));
    return model == NULL || model->states.count == 0 ? 0
                                                     : model->states.items[0]->spec.shape.dims[0];
}

berth_status bt_model_check_batches(const berth_model *model, int64_t samples, int64_t batch_size) {
    for (size_t i = 0; i < model->states.count; i++) {
        const layer_weight *state = model->states.items[i];
        int64_t own = state->spec.shape.dims[0];
        if (batch_size != own || samples % own != 0) {
            return FAIL_ARGUMENT(
                &model->context->error,
                "layer \"%.100s\" is stateful, and takes only whole batches of %" PRId64
                ", but there are %" PRId64 " samples in batches of %" PRId64,
                state->layer->name, own, samples, batch_size);
        }
    }
    return BERTH_OK;
}
