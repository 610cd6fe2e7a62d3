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
    uint64_t seed = option_is_set(layer->config, "seed")
                        ? (uint64_t)option_integer(layer->config, "seed")
                        : bt_random_derive(outer.seed, SEED_LAYERS, layer->place);
    return (forward_scope){
        .path = outer.path == NULL
                    ? layer->name
                    : bt_region_format(&graph->memory, "%s/%s", outer.path, layer->name),
        .training =
            call->mode == BERTH_CALL_AS_MODEL ? outer.training : call->mode == BERTH_CALL_TRAINING,
        .shared = outer.shared || layer->calls.count > 1,
        .seed = bt_random_derive(seed, SEED_LAYERS, (uint32_t)call->index),
    };
}

/* A cross-entropy finds the logits behind a softmax only through layers that pass on its very
 * tensor. So where Keras makes a new one, even with nothing to do, Berth makes a view. */
static berth_tensor *as_new_tensor(berth_graph *graph, berth_tensor *x) {
    return ADD_OP(graph, OP_RESHAPE, &(op_attributes){.reshape = {x->type.shape}}, x);
}

static void call_layer(forward_pass *self, const berth_call *call, forward_scope scope,
                       berth_tensor *const *inputs, berth_tensor **outputs) {
    const berth_config *config = call->layer->config;
    const layer_methods *methods = config->class->methods;
    layer_call use = {self->graph,  call->layer,       config,
                      inputs,       call->input_count, scope.training,
                      scope.shared, scope.seed,        self->root->step_counter,
                      self->share};
    outputs[0] = methods->call(&use, inputs[0]);
    if (outputs[0] == inputs[0] && !methods->may_pass_on) {
        outputs[0] = as_new_tensor(self->graph, outputs[0]);
    }
    self->drew_random |= use.drew_random;
}

/* As in Keras, an input of a whole type drops the fractions of what a nested model is given. */
static void call_nested(forward_pass *self, const berth_call *call, forward_scope scope,
                        berth_tensor *const *inputs, berth_tensor **outputs) {
    berth_graph *graph = self->graph;
    const berth_model *inner = call->layer->config->model;
    berth_tensor **typed = tensor_list(graph, call->input_count);
    if (typed == NULL) {
        return;
    }
    for (size_t i = 0; i < call->input_count; i++) {
        typed[i] = inputs[i];
        if (bt_input_is_whole(inner->inputs.items[i].value->call->view.layer->config)) {
            berth_tensor *whole = berth_op_cast(graph, inputs[i], BERTH_INT32, 1);
            typed[i] = berth_op_cast(graph, whole, BERTH_FLOAT32, 1);
        }
    }
    bt_forward_model(self, inner, scope, typed, outputs);
}

/* A step keeps each loss times the size of the whole batch, so a plain sum stands for a mean. */
static void penalize_activity(forward_pass *self, const berth_call *call,
                              berth_tensor *const *outputs) {
    berth_graph *graph = self->graph;
    const berth_config *regularizer =
        bt_option(call->layer->config, "activity_regularizer")->config;
    if (regularizer == NULL) {
        return;
    }
    bool sums = strcmp(bt_option(call->layer->config, "activity_reduction")->text, "sum") == 0;
    double scale = sums ? round((double)graph->share.batch / self->share) : 1;
    for (size_t i = 0; i < call->output_count; i++) {
        berth_tensor *penalty = bt_penalty(graph, regularizer, outputs[i], scale);
        self->activity = add_term(graph, self->activity, penalty);
    }
}

void bt_forward_call(forward_pass *self, const berth_call *call, forward_scope scope,
                     berth_tensor *const *inputs, berth_tensor **outputs) {
    berth_graph *graph = self->graph;
    scope = enter(graph, call, scope);
    IN_LAYER(graph, bt_graph_layer(graph, scope.path));
    if (berth_graph_pin(graph, scope.path, bt_model_pin_of(self->root, scope.path)) != BERTH_OK) {
        return;
    }
    if (call->layer->config->model != NULL) {
        call_nested(self, call, scope, inputs, outputs);
    } else {
        call_layer(self, call, scope, inputs, outputs);
    }
    penalize_activity(self, call, outputs);
}

/* `values` is by the number of each of the model's values. */
static void make_call(forward_pass *self, const berth_call *call, forward_scope scope,
                      berth_tensor **values) {
    berth_tensor **inputs = tensor_list(self->graph, call->input_count + call->output_count);
    if (inputs == NULL) {
        return;
    }
    for (size_t i = 0; i < call->input_count; i++) {
        inputs[i] = values[call->inputs[i]->number];
    }
    berth_tensor **outputs = inputs + call->input_count;
    bt_forward_call(self, call, scope, inputs, outputs);
    for (size_t i = 0; i < call->output_count; i++) {
        values[call->outputs[i]->number] = outputs[i];
    }
}

void bt_forward_model(forward_pass *self, const berth_model *model, forward_scope scope,
                      berth_tensor *const *inputs, berth_tensor **outputs) {
    berth_tensor **values = tensor_list(self->graph, model->value_count);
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
        outputs[i] = values[model->outputs.items[i]->number];
    }
}
