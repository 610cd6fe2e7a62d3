/* A stateful layer's states are no weights, so no file has a place for them. A fit keeps a copy
 * with its bookmark, from which it resumes or recovers. */
#include <stdlib.h>

#include "core/device/variable.h"
#include "model/train/fit.h"

#define KEPT_NAME "layer_states"

static size_t bytes_of(const berth_model *model, size_t index) {
    return (size_t)type_bytes(&model->states.items[index]->variable->type);
}

static size_t total_bytes(const berth_model *model) {
    size_t total = 0;
    for (size_t i = 0; i < model->states.count; i++) {
        total += bytes_of(model, i);
    }
    return total;
}

static berth_status read_all(const berth_model *model, char *values) {
    for (size_t i = 0; i < model->states.count; values += bytes_of(model, i++)) {
        TRY(berth_variable_read(model->states.items[i]->variable, values, bytes_of(model, i)));
    }
    return BERTH_OK;
}

berth_status bt_layer_states_keep(berth_model *model) {
    size_t bytes = total_bytes(model);
    if (bytes == 0) {
        return BERTH_OK;
    }
    char *values = malloc(bytes);
    berth_status status =
        values == NULL ? FAIL_MEMORY(&model->context->error) : read_all(model, values);
    status = status == BERTH_OK ? berth_model_keep_state(model, KEPT_NAME, values, bytes) : status;
    free(values);
    return status;
}

berth_status bt_layer_states_recall(berth_model *model) {
    const char *values = berth_model_recall_state(model, KEPT_NAME, total_bytes(model));
    for (size_t i = 0; values != NULL && i < model->states.count; values += bytes_of(model, i++)) {
        TRY(berth_variable_write(model->states.items[i]->variable, values, bytes_of(model, i)));
    }
    return BERTH_OK;
}

berth_status berth_model_reset_states(berth_model *model) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_built(model));
    for (size_t i = 0; i < model->states.count; i++) {
        bt_variable_clear(model->states.items[i]->variable);
        model->states.items[i]->variable->writes++;
    }
    return berth_model_keep_state(model, KEPT_NAME, NULL, 0);
}
