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

static void enter_layer(const forward_pass *self, const char *path) {
    berth_graph_set_layer(self->replicas->graph, path);
    berth_graph_pin(self->replicas->graph, path, bt_model_pin_of(self->root, path));
}

/* A cross-entropy finds the logits behind a softmax only through layers that pass on its very
 * tensor. So where Keras makes a new one, even with nothing to do, Berth makes a view. */
static berth_tensor *as_new_tensor(berth_graph *graph, berth_tensor *x) {
    return ADD_OP(graph, OP_RESHAPE, &(op_attributes){.reshape = {x->type.shape}}, x);
}

static void call_layer(forward_pass *self, const berth_call *call, forward_scope scope,
                       berth_tensor *const *inputs, berth_tensor **outputs) {
    replica_set *replicas = self->replicas;
    const berth_config *config = call->layer->config;
    const layer_methods *methods = config->class->methods;
    layer_call use = {replicas->graph,          call->layer,    config,       inputs,
                      call->input_count,        scope.training, scope.shared, scope.seed,
                      self->root->step_counter, self->share};
    if (methods->call_on_shares != NULL) {
        methods->call_on_shares(&use, replicas, outputs);
    }
    for (size_t i = 0; methods->call != NULL && i < replicas->count && bt_graph_usable(use.graph);
         i++) {
        bt_replicas_enter(replicas, i);
        use.inputs = inputs + i * call->input_count;
        outputs[i] = methods->call(&use, use.inputs[0]);
        if (outputs[i] == use.inputs[0] && !methods->may_pass_on) {
            outputs[i] = as_new_tensor(use.graph, outputs[i]);
        }
    }
    self->drew_random |= use.drew_random;
}

/* As in Keras, an input of a whole type drops the fractions of what a nested model is given. */
static void call_nested(forward_pass *self, const berth_call *call, forward_scope scope,
                        berth_tensor *const *inputs, berth_tensor **outputs) {
    berth_graph *graph = self->replicas->graph;
    const berth_model *inner = call->layer->config->model;
    size_t count = self->replicas->count * call->input_count;
    berth_tensor **typed = tensor_list(graph, count);
    if (typed == NULL) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const berth_value *input = inner->inputs.items[i % call->input_count].value;
        typed[i] = inputs[i];
        if (bt_input_is_whole(input->call->view.layer->config)) {
            enter_layer(self, scope.path);
            bt_replicas_enter(self->replicas, i / call->input_count);
            berth_tensor *whole = berth_op_cast(graph, inputs[i], BERTH_INT32, 1);
            typed[i] = berth_op_cast(graph, whole, BERTH_FLOAT32, 1);
        }
    }
    bt_forward_model(self, inner, scope, typed, outputs);
}

/* A step keeps each loss times the size of the whole batch, so a plain sum stands for a mean. */
static void penalize_activity(forward_pass *self, const berth_call *call,
                              berth_tensor *const *outputs) {
    berth_graph *graph = self->replicas->graph;
    const berth_config *regularizer =
        bt_option(call->layer->config, "activity_regularizer")->config;
    if (regularizer == NULL) {
        return;
    }
    bool sums = strcmp(bt_option(call->layer->config, "activity_reduction")->text, "sum") == 0;
    double scale = sums ? round((double)self->replicas->samples / self->share) : 1;
    for (size_t i = 0; i < self->replicas->count * call->output_count; i++) {
        berth_tensor **sum = &self->activity[i / call->output_count];
        bt_replicas_enter(self->replicas, i / call->output_count);
        *sum = add_term(graph, *sum, bt_penalty(graph, regularizer, outputs[i], scale));
    }
}

void bt_forward_call(forward_pass *self, const berth_call *call, forward_scope scope,
                     berth_tensor *const *inputs, berth_tensor **outputs) {
    berth_graph *graph = self->replicas->graph;
    bool is_nested = call->layer->config->model != NULL;
    scope = enter(graph, call, scope);
    if (is_nested) {
        call_nested(self, call, scope, inputs, outputs);
    }
    enter_layer(self, scope.path);
    if (!is_nested && bt_graph_usable(graph)) {
        call_layer(self, call, scope, inputs, outputs);
    }
    penalize_activity(self, call, outputs);
}

/* `values` has all the shares of the first value, then those of the second, and so on. */
static void make_call(forward_pass *self, const berth_call *call, forward_scope scope,
                      berth_tensor **values) {
    size_t shares = self->replicas->count;
    berth_tensor **inputs =
        tensor_list(self->replicas->graph, shares * (call->input_count + call->output_count));
    if (inputs == NULL) {
        return;
    }
    for (size_t i = 0; i < shares * call->input_count; i++) {
        inputs[i] =
            values[call->inputs[i % call->input_count]->number * shares + i / call->input_count];
    }
    berth_tensor **outputs = inputs + shares * call->input_count;
    bt_forward_call(self, call, scope, inputs, outputs);
    for (size_t i = 0; i < shares * call->output_count; i++) {
        values[call->outputs[i % call->output_count]->number * shares + i / call->output_count] =
            outputs[i];
    }
}

void bt_forward_model(forward_pass *self, const berth_model *model, forward_scope scope,
                      berth_tensor *const *inputs, berth_tensor **outputs) {
    size_t shares = self->replicas->count;
    berth_tensor **values = tensor_list(self->replicas->graph, shares * model->value_count);
    if (values == NULL) {
        return;
    }
    size_t count = model->inputs.count;
    for (size_t i = 0; i < shares * count; i++) {
        values[model->inputs.items[i % count].value->number * shares + i / count] = inputs[i];
    }
    for (size_t c = 0; c < model->calls.count; c++) {
        const berth_call *call = &model->calls.items[c]->view;
        if (call->input_count > 0) {
            make_call(self, call, scope, values);
        }
    }
    count = model->outputs.count;
    for (size_t i = 0; i < shares * count; i++) {
        outputs[i] = values[model->outputs.items[i % count]->number * shares + i / count];
    }
}
