/* Keeps an optimizer's state in variables, and adds its step to graphs. */
#include "model/optimizer.h"

#include <float.h>
#include <stdlib.h>

#include "core/context.h"
#include "core/variable.h"

typedef struct {
    berth_variable *weight;
    berth_variable *state[MAX_STATE];
} weight_state;

struct berth_optimizer {
    berth_context *context;
    update_rule rule;
    berth_variable *learning_rate;
    berth_variable *iterations; /* A counter. */
    LIST(weight_state) weights;
};

static berth_status set_up(berth_optimizer *self, const berth_config *config) {
    berth_status status = bt_config_check(config, CONFIG_OPTIMIZER, &self->context->error);
    if (status != BERTH_OK) {
        bt_error_prefix(&self->context->error, "optimizer");
        return status;
    }
    self->rule = ((const optimizer_class *)config->class)->rule(config_settings(config));
    TRY(bt_variable_create(self->context, "optimizer/learning_rate",
                           (tensor_type){BERTH_FLOAT32, BERTH_SCALAR}, &self->learning_rate));
    TRY(bt_variable_create(self->context, "optimizer/iterations",
                           (tensor_type){BERTH_INT32, BERTH_SHAPE(2)}, &self->iterations));
    return berth_optimizer_set_learning_rate(self, self->rule.learning_rate);
}

static berth_status create(berth_context *context, const berth_config *config,
                           berth_optimizer **optimizer) {
    REQUIRE(context, optimizer);
    *optimizer = calloc(1, sizeof **optimizer);
    if (*optimizer == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    (*optimizer)->context = bt_context_retain(context);
    berth_status status = set_up(*optimizer, config);
    if (status != BERTH_OK) {
        berth_optimizer_destroy(*optimizer);
        *optimizer = NULL;
    }
    return status;
}

berth_status berth_optimizer_create(berth_context *context, berth_config *config,
                                    berth_optimizer **optimizer) {
    berth_status status = create(context, config, optimizer);
    berth_config_destroy(config);
    return status;
}

void berth_optimizer_destroy(berth_optimizer *optimizer) {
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
    berth_variable_destroy(optimizer->learning_rate);
    berth_variable_destroy(optimizer->iterations);
    bt_context_release(optimizer->context);
    free(optimizer);
}

berth_status berth_optimizer_set_learning_rate(berth_optimizer *optimizer, double rate) {
    if (optimizer == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    if (!(rate >= 0 && rate <= FLT_MAX)) {
        return FAIL_ARGUMENT(&optimizer->context->error,
                             "a learning rate is finite and not negative, but got %g", rate);
    }
    float value = (float)rate;
    return berth_variable_write(optimizer->learning_rate, &value, sizeof value);
}

/* Finds a weight's state, and makes what it lacks. */
static berth_status find_state(berth_optimizer *self, berth_variable *weight, region *names,
                               weight_state **found) {
    *found = NULL;
    for (size_t i = 0; i < self->weights.count && *found == NULL; i++) {
        *found = self->weights.items[i].weight == weight ? &self->weights.items[i] : NULL;
    }
    if (*found == NULL) {
        *found = LIST_ADD(self->weights);
        if (*found == NULL) {
            return FAIL_MEMORY(&self->context->error);
        }
        (*found)->weight = bt_variable_retain(weight);
    }
    for (size_t s = 0; s < MAX_STATE && self->rule.state[s] != NULL; s++) {
        if ((*found)->state[s] == NULL) {
            const char *name = bt_region_format(names, "%s/%s", weight->name, self->rule.state[s]);
            TRY(bt_region_status(names, &self->context->error));
            TRY(bt_variable_create(self->context, name, weight->type, &(*found)->state[s]));
        }
    }
    return BERTH_OK;
}

static void add_update(berth_optimizer *self, berth_graph *graph, berth_tensor *weight,
                       berth_tensor *gradient, berth_tensor *rate) {
    if (!bt_graph_accepts(graph, weight)) {
        return;
    }
    if (weight->variable == NULL) {
        bt_graph_refuse(graph, "%s is not a variable, so an optimizer cannot update it",
                        weight->name);
        return;
    }
    weight_state *found = NULL;
    if (find_state(self, weight->variable, &graph->memory, &found) != BERTH_OK) {
        bt_graph_fail(graph, &self->context->error);
        return;
    }
    berth_tensor *state[MAX_STATE];
    int count = 0;
    for (; count < MAX_STATE && found->state[count] != NULL; count++) {
        state[count] = berth_graph_variable(graph, found->state[count]);
    }
    bt_op_update_weight(graph, &self->rule.settings, rate, weight, gradient, state, count);
}

berth_status berth_optimizer_apply(berth_optimizer *optimizer, berth_graph *graph,
                                   berth_tensor *const *variables, berth_tensor *const *gradients,
                                   size_t count) {
    if (optimizer == NULL || (count > 0 && (variables == NULL || gradients == NULL))) {
        bt_graph_refuse(graph, "the optimizer, its variables or its gradients are NULL");
        return berth_graph_status(graph);
    }
    berth_tensor *iterations = berth_graph_variable(graph, optimizer->iterations);
    berth_tensor *rate = berth_graph_variable(graph, optimizer->learning_rate);
    rate = bt_op_step_rates(graph, &optimizer->rule.settings, rate, iterations);
    for (size_t i = 0; i < count; i++) {
        add_update(optimizer, graph, variables[i], gradients[i], rate);
    }
    return berth_op_advance(graph, iterations, 1, INT32_MAX);
}
