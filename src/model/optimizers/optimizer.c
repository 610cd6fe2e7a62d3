/* An optimizer's lifetime, and its state, which it keeps in variables. */
#include "model/optimizers/optimizer.h"

#include <stdlib.h>
#include <string.h>

#include "core/device/context.h"
#include "core/device/variable.h"
#include "model/layers/graph_parts.h"

static berth_status set_up(berth_optimizer *self) {
    berth_status status = bt_optimizer_configure(self);
    if (status != BERTH_OK) {
        bt_error_prefix(&self->context->error, "optimizer");
        return status;
    }
    TRY(bt_variable_create(self->context, "optimizer/learning_rate",
                           (tensor_type){BERTH_FLOAT32, BERTH_SCALAR}, &self->learning_rate));
    TRY(bt_counter_create(self->context, "optimizer/iterations", &self->iterations));
    if (optimizer_rule(self) != NULL && optimizer_rule(self)->scalar != NULL) {
        short_text name = {""};
        bt_text_append(name.text, sizeof name.text, "optimizer/%s", optimizer_rule(self)->scalar);
        TRY(bt_variable_create(self->context, name.text, (tensor_type){BERTH_FLOAT32, BERTH_SCALAR},
                               &self->scalar));
        TRY(bt_variable_fill(self->scalar, 1));
    }
    return bt_variable_fill(self->learning_rate, option_number(self->config, "learning_rate"));
}

static berth_status create(berth_context *context, berth_config **config,
                           berth_optimizer **optimizer) {
    REQUIRE(context, optimizer);
    *optimizer = calloc(1, sizeof **optimizer);
    if (*optimizer == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    (*optimizer)->context = bt_context_retain(context);
    (*optimizer)->config = *config;
    *config = NULL;
    berth_status status = set_up(*optimizer);
    if (status != BERTH_OK) {
        berth_optimizer_destroy(*optimizer);
        *optimizer = NULL;
    }
    return status;
}

berth_status berth_optimizer_create(berth_context *context, berth_config *config,
                                    berth_optimizer **optimizer) {
    HOLD(context);
    berth_status status = create(context, &config, optimizer);
    berth_config_destroy(config);
    return status;
}

void berth_optimizer_destroy(berth_optimizer *optimizer) {
    HOLD(CONTEXT_OF(optimizer));
    if (optimizer == NULL) {
        return;
    }
    for (size_t i = 0; i < optimizer->weights.count; i++) {
        berth_variable_destroy(optimizer->weights.items[i].weight);
        for (size_t s = 0; s < MAX_STATE; s++) {
            berth_variable_destroy(optimizer->weights.items[i].state[s]);
        }
    }
    free(optimizer->weights.items);
    bt_table_free(&optimizer->weights_by_variable);
    berth_variable_destroy(optimizer->learning_rate);
    berth_variable_destroy(optimizer->iterations);
    berth_variable_destroy(optimizer->scalar);
    berth_config_destroy(optimizer->config);
    bt_context_release(optimizer->context);
    free(optimizer);
}

const berth_config *berth_optimizer_config(const berth_optimizer *optimizer) {
    HOLD(CONTEXT_OF(optimizer));
    return optimizer == NULL ? NULL : optimizer->config;
}

berth_status berth_optimizer_set_learning_rate(berth_optimizer *optimizer, double rate) {
    HOLD(CONTEXT_OF(optimizer));
    if (optimizer == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    bt_error *error = &optimizer->context->error;
    if (optimizer_schedule(optimizer) != NULL) {
        return FAIL_ARGUMENT(error, "the learning rate follows %s, and so cannot be set",
                             berth_config_class(optimizer_schedule(optimizer)));
    }
    if (!(rate >= 0 && rate < 1e38)) {
        return FAIL_ARGUMENT(error, "a learning rate is at least 0 and below 1e38, but got %g",
                             rate);
    }
    float value = (float)rate;
    TRY(berth_variable_write(optimizer->learning_rate, &value, sizeof value));
    berth_set_number(optimizer->config, "learning_rate", rate);
    return BERTH_OK;
}

berth_status berth_optimizer_learning_rate(berth_optimizer *optimizer, double *rate) {
    HOLD(CONTEXT_OF(optimizer));
    if (optimizer == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    REQUIRE(optimizer->context, rate);
    *rate = option_number(optimizer->config, "learning_rate");
    if (optimizer_schedule(optimizer) != NULL) {
        float latest = 0;
        TRY(berth_variable_read(optimizer->learning_rate, &latest, sizeof latest));
        *rate = latest;
    }
    return BERTH_OK;
}

berth_status berth_optimizer_iterations(berth_optimizer *optimizer, int64_t *iterations) {
    HOLD(CONTEXT_OF(optimizer));
    if (optimizer == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    REQUIRE(optimizer->context, iterations);
    return bt_counter_read(optimizer->iterations, iterations);
}

berth_status berth_optimizer_set_iterations(berth_optimizer *optimizer, int64_t iterations) {
    HOLD(CONTEXT_OF(optimizer));
    if (optimizer == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    TRY(bt_counter_write(optimizer->iterations, iterations));
    optimizer->count_was_set = iterations > 0;
    return BERTH_OK;
}

const char *berth_optimizer_state_name(const berth_optimizer *optimizer, size_t index) {
    HOLD(CONTEXT_OF(optimizer));
    return optimizer == NULL || index >= MAX_STATE ? NULL : optimizer->state_names[index];
}

berth_variable *berth_optimizer_scalar(berth_optimizer *optimizer, size_t index) {
    HOLD(CONTEXT_OF(optimizer));
    return optimizer == NULL || index > 0 ? NULL : optimizer->scalar;
}

static berth_status create_state(const berth_optimizer *self, const berth_variable *weight,
                                 const char *part, berth_variable **state) {
    short_text name = {""};
    bt_text_append(name.text, sizeof name.text, "%.160s/%s", weight->name, part);
    berth_variable *made = NULL;
    TRY(bt_variable_create(self->context, name.text, weight->type, &made));
    berth_status status = BERTH_OK;
    if (strcmp(part, "accumulator") == 0) {
        status = bt_variable_fill(made, option_number(self->config, "initial_accumulator_value"));
    }
    if (status != BERTH_OK) {
        berth_variable_destroy(made);
        return status;
    }
    *state = made;
    return BERTH_OK;
}

weight_state *bt_optimizer_known_state(const berth_optimizer *self, const berth_variable *weight) {
    uint64_t hash = hash_address(HASH_START, weight);
    for (hash_search search = bt_table_search(&self->weights_by_variable, hash);
         bt_table_next(&search);) {
        if (self->weights.items[*search.place].weight == weight) {
            return &self->weights.items[*search.place];
        }
    }
    return NULL;
}

berth_status bt_optimizer_find_state(berth_optimizer *self, berth_variable *weight,
                                     weight_state **found) {
    if (weight->context != self->context || weight->type.dtype != BERTH_FLOAT32) {
        return FAIL_ARGUMENT(&self->context->error,
                             "%s is not float32, or is of another context than the optimizer",
                             weight->name);
    }
    *found = bt_optimizer_known_state(self, weight);
    if (*found == NULL) {
        *found = LIST_ADD(self->weights);
        if (*found == NULL ||
            !bt_table_add(&self->weights_by_variable, hash_address(HASH_START, weight),
                          self->weights.count - 1)) {
            return FAIL_MEMORY(&self->context->error);
        }
        (*found)->weight = bt_variable_retain(weight);
    }
    for (size_t s = 0; self->state_names[s] != NULL; s++) {
        if ((*found)->state[s] == NULL) {
            TRY(create_state(self, weight, self->state_names[s], &(*found)->state[s]));
        }
    }
    return BERTH_OK;
}

berth_status berth_optimizer_state(berth_optimizer *optimizer, berth_variable *weight, size_t index,
                                   berth_variable **state) {
    HOLD(CONTEXT_OF(optimizer));
    if (optimizer == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    REQUIRE(optimizer->context, state);
    *state = NULL;
    REQUIRE(optimizer->context, weight);
    if (berth_optimizer_state_name(optimizer, index) == NULL) {
        return FAIL_ARGUMENT(&optimizer->context->error, "%s keeps no state %zu",
                             berth_config_class(optimizer->config), index);
    }
    weight_state *found = NULL;
    TRY(bt_optimizer_find_state(optimizer, weight, &found));
    found->joined |= !optimizer->has_trained;
    *state = found->state[index];
    return BERTH_OK;
}
