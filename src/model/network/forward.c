/* Walks a model's calls, through nested models, and lets each layer add its ops. */
#include "model/network/forward.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "model/layers/graph_parts.h"
#include "model/network/settings.h"

/* The scope inside one call. Its seed depends only on what a saved file preserves. */
static forward_scope enter(berth_graph *graph, const berth_call *call, forward_scope outer) {
    const berth_layer *layer = call->layer;
    uint64_t usual_seed = bt_random_derive(outer.seed, SEED_LAYERS, layer->place);
    return (forward_scope){
        .path = outer.path == NULL
                    ? layer->name
                    : bt_region_format(&graph->memory, "%s/%s", outer.path, layer->name),
        .training =
            call->mode == BERTH_CALL_AS_MODEL ? outer.training : call->mode == BERTH_CALL_TRAINING,
        .shared = outer.shared || layer->calls.count > 1,
        .seed = bt_call_seed(layer->config, usual_seed, (uint32_t)call->index),
    };
}

static void call_nested(forward_pass *self, const berth_model *inner, forward_scope scope,
                        const layer_value *inputs, layer_value *outputs);

typedef struct {
    forward_pass *pass;
    forward_scope scope;
} model_walk;

static void run_wrapped_model(layer_call *call, const layer_value *inputs, layer_value *outputs) {
    const model_walk *walk = call->walk;
    const berth_model *inner = berth_config_model(call->config);
    if (inner->inputs.count != 1 || inner->outputs.count != 1) {
        bt_graph_refuse(call->graph, "its model must have one input and one output");
    }
    forward_scope scope = walk->scope;
    scope.seed = call->seed;
    scope.shared = call->shared;
    if (bt_graph_usable(call->graph)) {
        call_nested(walk->pass, inner, scope, inputs, outputs);
    }
}

static bool takes_statistics(const berth_layer *layer) {
    const berth_model *inner = berth_config_model(layer->config);
    const weight_list *weights = inner != NULL ? &inner->weights : &layer->weights;
    bool takes = false;
    for (size_t i = 0; i < weights->count; i++) {
        takes |= weight_is_moving(weights->items[i]);
    }
    return takes;
}

/* Returns the penalty that the layer has put on its own parts, or NULL. */
static berth_tensor *call_layer(forward_pass *self, const berth_call *call, forward_scope scope,
                                const layer_argument *arguments, layer_value *outputs) {
    layer_call use = {.graph = self->graph,
                      .layer = call->layer,
                      .config = call->layer->config,
                      .prefix = "",
                      .inputs = arguments[0].values,
                      .input_count = arguments[0].count,
                      .arguments = arguments + 1,
                      .outputs = outputs,
                      .index = (uint32_t)call->index,
                      .training = scope.training,
                      .shared = scope.shared,
                      .takes_statistics = takes_statistics(call->layer),
                      .seed = scope.seed,
                      .step_counter = self->root->step_counter,
                      .share = self->share,
                      .run_model = run_wrapped_model,
                      .walk = &(model_walk){self, scope}};
    bt_layer_run(&use);
    self->drew_random |= use.drew_random;
    return use.activity;
}

/* As in Keras, an input of a whole type drops the fractions of what a nested model is given. */
static void call_nested(forward_pass *self, const berth_model *inner, forward_scope scope,
                        const layer_value *inputs, layer_value *outputs) {
    berth_graph *graph = self->graph;
    layer_value *typed = value_list(graph, inner->inputs.count);
    if (typed == NULL) {
        return;
    }
    for (size_t i = 0; i < inner->inputs.count; i++) {
        typed[i] = inputs[i];
        typed[i].dtype = inner->inputs.items[i].value->dtype;
        if (typed[i].dtype == BERTH_FLOAT32) {
            typed[i].integers = NULL;
        } else {
            berth_tensor *whole = berth_op_cast(graph, inputs[i].floats, BERTH_INT32, 1);
            typed[i].floats = berth_op_cast(graph, whole, BERTH_FLOAT32, 1);
        }
    }
    bt_forward_model(self, inner, scope, typed, outputs);
}

/* A step keeps each loss times the size of the whole batch, so a plain sum stands for a mean. */
static void penalize_activity(forward_pass *self, const berth_call *call,
                              const layer_value *outputs, berth_tensor *of_parts) {
    berth_graph *graph = self->graph;
    const berth_config *regularizer = bt_activity_regularizer(call->layer->config);
    if (regularizer == NULL) {
        return;
    }
    bool sums = strcmp(bt_option(call->layer->config, "activity_reduction")->text, "sum") == 0;
    double scale = sums ? round((double)graph->share.batch / self->share) : 1;
    const layer_methods *methods = layer_methods_of(call->layer->config);
    if (methods != NULL && methods->penalizes_parts) {
        of_parts = of_parts == NULL ? NULL : scale_term(graph, of_parts, scale);
        self->activity = add_term(graph, self->activity, of_parts);
        return;
    }
    for (size_t i = 0; i < call->output_count; i++) {
        berth_tensor *penalty = bt_penalty(graph, regularizer, outputs[i].floats, scale);
        self->activity = add_term(graph, self->activity, penalty);
    }
}

void bt_forward_call(forward_pass *self, const berth_call *call, forward_scope scope,
                     const layer_value *inputs, layer_value *outputs) {
    berth_graph *graph = self->graph;
    scope = enter(graph, call, scope);
    IN_LAYER(graph, bt_graph_layer(graph, scope.path));
    if (berth_graph_pin(graph, scope.path, bt_model_pin_of(self->root, scope.path)) != BERTH_OK) {
        return;
    }
    const layer_argument *arguments = bt_bind_arguments(graph, call, inputs);
    if (arguments == NULL) {
        return;
    }
    if (call->layer == self->watched && self->seen == NULL) {
        self->seen = inputs->floats;
    }
    berth_tensor *of_parts = NULL;
    if (call->layer->config->model != NULL) {
        call_nested(self, call->layer->config->model, scope, arguments[0].values, outputs);
    } else {
        of_parts = call_layer(self, call, scope, arguments, outputs);
    }
    penalize_activity(self, call, outputs, of_parts);
}

static layer_value as_it_is_now(layer_value value) {
    if (value.mask_is_taken != NULL && *value.mask_is_taken) {
        value.mask = NULL;
        value.mask_is_taken = NULL;
    }
    return value;
}

/* In Keras a mask belongs to a tensor, so an output that is the very input loses it with that. */
static layer_value watch_mask(berth_graph *graph, layer_value output, const layer_value *input) {
    if (output.mask != NULL && output.mask_is_taken == NULL) {
        output.mask_is_taken = output.floats == input->floats && input->mask_is_taken != NULL
                                   ? input->mask_is_taken
                                   : bt_graph_alloc(graph, 1, sizeof(bool));
    }
    return output;
}

/* `values` is by the number of each of the model's values. */
static void make_call(forward_pass *self, const berth_call *call, forward_scope scope,
                      layer_value *values) {
    layer_value *inputs = value_list(self->graph, call->input_count + call->output_count);
    if (inputs == NULL) {
        return;
    }
    for (size_t i = 0; i < call->input_count; i++) {
        inputs[i] = as_it_is_now(values[call->inputs[i]->number]);
    }
    layer_value *outputs = inputs + call->input_count;
    bt_forward_call(self, call, scope, inputs, outputs);
    for (size_t i = 0; i < call->output_count; i++) {
        values[call->outputs[i]->number] = watch_mask(self->graph, outputs[i], inputs);
    }
}

void bt_forward_model(forward_pass *self, const berth_model *model, forward_scope scope,
                      const layer_value *inputs, layer_value *outputs) {
    layer_value *values = value_list(self->graph, model->value_count);
    if (values == NULL) {
        return;
    }
    for (size_t i = 0; i < model->inputs.count; i++) {
        values[model->inputs.items[i].value->number] = inputs[i];
    }
    for (size_t c = 0; c < model->calls.count; c++) {
        const berth_call *call = &model->calls.items[c]->view;
        if (call->input_count > 0) {
            make_call(self, call, scope, values);
        }
    }
    for (size_t i = 0; i < model->outputs.count; i++) {
        outputs[i] = as_it_is_now(values[model->outputs.items[i]->number]);
    }
}
