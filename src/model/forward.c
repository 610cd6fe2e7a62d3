/* Walks a model's calls, through nested models, and lets each layer add its ops. */
#include "model/forward.h"

#include "base/random.h"
#include "model/graph_parts.h"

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
    berth_graph_set_layer(self->lanes->graph, path);
    berth_graph_pin(self->lanes->graph, path, bt_model_pin_of(self->root, path));
}

static void call_layer(forward_pass *self, const berth_call *call, forward_scope scope,
                       berth_tensor *const *inputs, berth_tensor **outputs) {
    lane_set *lanes = self->lanes;
    const berth_config *config = call->layer->config;
    const layer_methods *methods = config->class->methods;
    layer_call use = {lanes->graph, call->layer,       config,
                      inputs,       call->input_count, scope.training,
                      scope.shared, scope.seed,        self->root->step_counter,
                      self->share};
    if (methods->call_on_shares != NULL) {
        methods->call_on_shares(&use, lanes, outputs);
    }
    for (size_t i = 0; methods->call != NULL && i < lanes->count && bt_graph_usable(use.graph);
         i++) {
        bt_lanes_enter(lanes, i);
        use.inputs = inputs + i * call->input_count;
        outputs[i] = methods->call(&use, use.inputs[0]);
    }
    self->drew_random |= use.drew_random;
}

void bt_forward_call(forward_pass *self, const berth_call *call, forward_scope scope,
                     berth_tensor *const *inputs, berth_tensor **outputs) {
    berth_graph *graph = self->lanes->graph;
    const berth_config *config = call->layer->config;
    scope = enter(graph, call, scope);
    if (config->model != NULL) {
        bt_forward_model(self, config->model, scope, inputs, outputs);
    }
    enter_layer(self, scope.path);
    if (config->model == NULL && bt_graph_usable(graph)) {
        call_layer(self, call, scope, inputs, outputs);
    }
    const berth_config *regularizer = bt_option(config, "activity_regularizer")->config;
    for (size_t i = 0; regularizer != NULL && i < self->lanes->count * call->output_count; i++) {
        berth_tensor **sum = &self->activity[i / call->output_count];
        bt_lanes_enter(self->lanes, i / call->output_count);
        *sum = add_term(graph, *sum, bt_penalty(graph, regularizer, outputs[i], 1));
    }
}

/* `values` has all the shares of the first value, then those of the second, and so on. */
static void make_call(forward_pass *self, const berth_call *call, forward_scope scope,
                      berth_tensor **values) {
    size_t shares = self->lanes->count;
    berth_tensor **inputs =
        tensor_list(self->lanes->graph, shares * (call->input_count + call->output_count));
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
    size_t shares = self->lanes->count;
    berth_tensor **values = tensor_list(self->lanes->graph, shares * model->value_count);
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
