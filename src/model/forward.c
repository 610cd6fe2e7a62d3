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
    berth_graph_set_layer(self->graph, path);
    berth_graph_pin(self->graph, path, bt_model_pin_of(self->root, path));
}

void bt_forward_call(forward_pass *self, const berth_call *call, forward_scope scope,
                     berth_tensor *const *inputs, berth_tensor **outputs) {
    berth_graph *graph = self->graph;
    const berth_config *config = call->layer->config;
    scope = enter(graph, call, scope);
    if (config->model != NULL) {
        bt_forward_model(self, config->model, scope, inputs, outputs);
    }
    enter_layer(self, scope.path);
    if (config->model == NULL && bt_graph_usable(graph)) {
        layer_call use = {graph,        call->layer,       config,
                          inputs,       call->input_count, scope.training,
                          scope.shared, scope.seed,        self->root->step_counter,
                          self->share};
        outputs[0] = ((const layer_methods *)config->class->methods)->call(&use, inputs[0]);
        self->drew_random |= use.drew_random;
    }
    const berth_config *regularizer = bt_option(config, "activity_regularizer")->config;
    for (size_t i = 0; regularizer != NULL && i < call->output_count; i++) {
        self->activity =
            add_term(graph, self->activity, bt_penalty(graph, regularizer, outputs[i], 1));
    }
}

void bt_forward_model(forward_pass *self, const berth_model *model, forward_scope scope,
                      berth_tensor *const *inputs, berth_tensor **outputs) {
    berth_graph *graph = self->graph;
    berth_tensor **values = tensor_list(graph, model->value_count);
    for (size_t i = 0; values != NULL && i < model->inputs.count; i++) {
        values[model->inputs.items[i].value->number] = inputs[i];
    }
    for (size_t c = 0; values != NULL && c < model->calls.count; c++) {
        const berth_call *call = &model->calls.items[c]->view;
        if (call->input_count == 0) {
            continue;
        }
        berth_tensor **arguments = tensor_list(graph, call->input_count);
        if (arguments == NULL) {
            return;
        }
        for (size_t i = 0; i < call->input_count; i++) {
            arguments[i] = values[call->inputs[i]->number];
        }
        /* A call's outputs are numbered in a row. */
        bt_forward_call(self, call, scope, arguments, values + call->outputs[0]->number);
    }
    for (size_t i = 0; values != NULL && i < model->outputs.count; i++) {
        outputs[i] = values[model->outputs.items[i]->number];
    }
}
