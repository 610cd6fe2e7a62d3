/* Starts a model's optimizer afresh when weights join it late.
 *
 * Adam corrects its moments by the one step count that all weights share. A weight that joins with
 * zero moments after many steps is not corrected, and moves up to 6 times too far. This is judged
 * when training begins, so a layer that is thawed and frozen again in between changes nothing. */
#include <stdlib.h>

#include "core/device/variable.h"
#include "core/graph/constant.h"
#include "model/optimizers/optimizer.h"
#include "model/trainer/trainer.h"

static bool has_joined(const berth_optimizer *self, const berth_variable *weight) {
    const weight_state *state = bt_optimizer_known_state(self, weight);
    return state != NULL && state->joined;
}

/* Whether it has trained a model, or was given a step count and state, as from a file. */
static bool is_under_way(const berth_optimizer *self) {
    bool restored = false;
    for (size_t i = 0; self->count_was_set && i < self->weights.count; i++) {
        restored |= self->weights.items[i].joined;
    }
    return self->has_trained || restored;
}

static const layer_weight *find_latecomer(const berth_model *model) {
    const berth_optimizer *self = trainer_of(model)->optimizer;
    if (self == NULL || !bt_optimizer_corrects(self) || !is_under_way(self)) {
        return NULL;
    }
    for (size_t i = 0; i < model->weights.count; i++) {
        const layer_weight *weight = model->weights.items[i];
        if (weight_is_trained(weight) && !has_joined(self, weight->variable)) {
            return weight;
        }
    }
    return NULL;
}

bool berth_model_optimizer_is_outdated(const berth_model *model) {
    HOLD(CONTEXT_OF(model));
    return model != NULL && find_latecomer(model) != NULL;
}

static berth_status restart(berth_optimizer *self) {
    TRY(berth_optimizer_set_iterations(self, 0));
    for (size_t i = 0; i < self->weights.count; i++) {
        for (size_t s = 0; s < MAX_STATE && self->weights.items[i].state[s] != NULL; s++) {
            bt_variable_clear(self->weights.items[i].state[s]);
        }
    }
    self->has_trained = false;
    return self->scalar != NULL ? bt_variable_fill(self->scalar, 1) : BERTH_OK;
}

/* An average of zeros would take the place of a weight that joins late, or has no gradient. */
static berth_status start_average(const weight_state *state) {
    size_t bytes = (size_t)type_bytes(&state->weight->type);
    void *values = malloc(bytes);
    berth_status status = values == NULL ? FAIL_MEMORY(&state->weight->context->error)
                                         : berth_variable_read(state->weight, values, bytes);
    if (status == BERTH_OK) {
        status = berth_variable_write(state->state[AVERAGE_PLACE], values, bytes);
    }
    free(values);
    return status;
}

static berth_status join(berth_optimizer *self, berth_variable *weight) {
    weight_state *state = NULL;
    TRY(bt_optimizer_find_state(self, weight, &state));
    TRY(optimizer_averages(self) && !state->joined ? start_average(state) : BERTH_OK);
    state->joined = true;
    return BERTH_OK;
}

berth_status bt_model_begin_training(berth_model *model) {
    berth_optimizer *self = trainer_of(model)->optimizer;
    uint64_t revision = bt_model_revision(model);
    if (self->has_trained && revision == self->model_revision) {
        return BERTH_OK;
    }
    const layer_weight *late = find_latecomer(model);
    if (late != NULL) {
        TRY(restart(self));
        bt_context_log(model->context, BERTH_LOG_WARNING,
                       "%s was thawed, so %s starts afresh, as if the model were compiled again",
                       late->layer->name, berth_config_class(self->config));
    }
    bool fresh = !is_under_way(self);
    for (size_t i = 0; fresh && i < self->weights.count; i++) {
        self->weights.items[i].joined = false;
    }
    for (size_t i = 0; i < model->weights.count; i++) {
        model->weights.items[i]->is_awaited = false;
        if (weight_is_trained(model->weights.items[i])) {
            TRY(join(self, model->weights.items[i]->variable));
        }
    }
    self->has_trained = true;
    self->model_revision = revision;
    return BERTH_OK;
}
