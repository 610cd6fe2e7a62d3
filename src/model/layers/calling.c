/* Calls a layer's function, and gives its outputs the types and masks that its class implies. */
#include <string.h>

#include "base/hash.h"
#include "base/random.h"
#include "model/layers/layer.h"

size_t bt_layer_input_count(const berth_config *config) {
    size_t operands = berth_config_operand_count(config);
    size_t count = operands == 0 && !bt_is_input(config);
    for (size_t i = 0; i < operands; i++) {
        count += config->values[i].view.config == NULL;
    }
    return count;
}

size_t bt_layer_output_count(const berth_config *config) {
    const layer_methods *methods = layer_methods_of(config);
    return methods != NULL && methods->output_count != NULL ? methods->output_count(config) : 1;
}

const berth_config *bt_unwrapped(const berth_config *config) {
    while (layer_methods_of(config)->wraps && bt_model_holder(config) == NULL) {
        config = bt_option(config, "layer")->config;
    }
    return config;
}

const berth_config *bt_model_holder(const berth_config *config) {
    const layer_methods *methods = layer_methods_of(config);
    const berth_config *part =
        methods != NULL && methods->wraps ? bt_option(config, "layer")->config : config;
    return part != NULL && part->model != NULL ? part : NULL;
}

berth_model *berth_config_model(const berth_config *layer) {
    const berth_config *holder =
        berth_config_kind_of(layer) == BERTH_CONFIG_LAYER ? bt_model_holder(layer) : NULL;
    return holder != NULL ? holder->model : NULL;
}

data_use bt_data_use(const berth_config *config, size_t input_count) {
    config = bt_unwrapped(config);
    const layer_methods *methods = layer_methods_of(config);
    bool is_linear_activation = methods->call == bt_activate &&
                                option_integer(config, "activation") == BERTH_LINEAR &&
                                bt_option(config, "activation")->config == NULL;
    bool does_nothing =
        is_linear_activation || (methods->merges && !methods->is_operation && input_count == 1);
    return does_nothing ? DATA_MOVED : methods->data;
}

uint64_t bt_call_seed(const berth_config *config, uint64_t usual, uint32_t index) {
    bool has_own = option_is_set(config, "seed");
    return bt_random_derive(has_own ? (uint64_t)option_integer(config, "seed") : usual, SEED_LAYERS,
                            index);
}

/* A cross-entropy finds the logits behind a softmax only through layers that pass on its very
 * tensor. So where Keras makes a new one, even with nothing to do, Berth makes a view. */
static berth_tensor *as_new_tensor(berth_graph *graph, berth_tensor *x) {
    return ADD_OP(graph, OP_RESHAPE, &(op_attributes){.reshape = {x->type.shape}}, x);
}

/* Numbers that were only moved keep their type. */
static void inherit_type(const layer_call *call, layer_value *output) {
    const layer_value *first = call->inputs;
    output->dtype = first->dtype;
    output->is_computed = false;
    for (size_t i = 0; i < call->input_count; i++) {
        berth_dtype next = call->inputs[i].dtype;
        if (next != output->dtype) {
            bool has_floats = next == BERTH_FLOAT32 || output->dtype == BERTH_FLOAT32;
            output->dtype = has_floats ? BERTH_FLOAT32 : BERTH_INT32;
        }
        output->is_computed |= call->inputs[i].is_computed;
    }
    output->integers = output->floats->storage == first->floats->storage ? first->integers : NULL;
    if (layer_methods_of(bt_unwrapped(call->config))->gives_floats) {
        output->dtype = BERTH_FLOAT32;
        output->integers = NULL;
    }
}

const char *const bt_data_formats[] = {"channels_last", "channels_first", NULL};

/* The rewriting pass cancels the transposes between neighbours. */
static berth_tensor *call_in_data_format(layer_call *call, berth_tensor *x) {
    const layer_methods *methods = layer_methods_of(call->config);
    int last = (int)berth_tensor_shape(x).rank - 1;
    bool moves = has_channels_first(call->config) && last > 1;
    berth_tensor *given = moves ? bt_move_axis(call->graph, x, 1, last) : x;
    berth_tensor *y = moves && given == NULL ? NULL : methods->call(call, given);
    if (moves && berth_tensor_shape(y).rank == last + 1) {
        y = y == given ? x : bt_move_axis(call->graph, y, last, 1);
    }
    return methods->finish != NULL && y != NULL ? methods->finish(call, y) : y;
}

void bt_layer_run(layer_call *call) {
    const layer_methods *methods = layer_methods_of(call->config);
    const layer_value *input = call->inputs;
    if (methods->masks == MASK_REFUSED && input->mask != NULL) {
        bt_graph_refuse(call->graph,
                        "%s cannot take an input with a mask; mask the data after it instead",
                        call->config->class->name);
        return;
    }
    size_t count = bt_layer_output_count(call->config) + bt_added_outputs(call);
    for (size_t i = 0; i < count; i++) {
        call->outputs[i] = (layer_value){.dtype = BERTH_FLOAT32,
                                         .mask = methods->masks == MASK_KEPT ? input->mask : NULL,
                                         .is_computed = true};
    }
    berth_tensor *y = call_in_data_format(call, input->floats);
    call->outputs->floats =
        y == input->floats && !methods->may_pass_on ? as_new_tensor(call->graph, y) : y;
    for (size_t i = 0; option_integer(call->config, "output_mask") == OUTPUT_MASK_NONE && i < count;
         i++) {
        call->outputs[i].mask = NULL;
    }
    if (bt_graph_usable(call->graph) &&
        bt_data_use(call->config, call->input_count) == DATA_MOVED) {
        inherit_type(call, call->outputs);
    }
}

/* Why a config cannot be a sublayer, or NULL. */
static const char *objection(const layer_call *call, const char *name, const berth_config *config) {
    const layer_methods *methods = layer_methods_of(config);
    const berth_parameter *second = berth_config_parameter(config, 1);
    bool gives_one = layer_methods_of(call->config)->wraps || strstr(name, "activation") != NULL;
    if (config->model != NULL && config != bt_model_holder(call->layer->config)) {
        return "is a whole model, which only an outermost TimeDistributed can wrap";
    }
    if (config->model == NULL && (methods == NULL || methods->merges || methods->is_operation ||
                                  (second != NULL && second->required))) {
        return "is not a layer of one input";
    }
    if (gives_one && bt_layer_output_count(config) != 1) {
        return "has several outputs";
    }
    return bt_activity_regularizer(config) != NULL
               ? "has an activity_regularizer, which Keras would ignore; give it to the outer layer"
               : NULL;
}

void bt_sublayer_run(layer_call *call, const char *name, const layer_value *inputs, size_t count,
                     layer_value *outputs) {
    bt_sublayer_run_with(call, name, inputs, count, NULL, outputs);
}

void bt_sublayer_run_with(layer_call *call, const char *name, const layer_value *inputs,
                          size_t count, const layer_argument *arguments, layer_value *outputs) {
    layer_call inner = *call;
    inner.config = bt_option(call->config, name)->config;
    if (objection(call, name, inner.config) != NULL) {
        bt_graph_refuse(call->graph, "its %s, %s, %s", name, inner.config->class->name,
                        objection(call, name, inner.config));
    }
    short_text prefix = {""};
    bt_text_append(prefix.text, sizeof prefix.text, "%s%s/", call->prefix, name);
    inner.prefix = prefix.text;
    inner.inputs = inputs;
    inner.input_count = count;
    inner.arguments = arguments;
    inner.outputs = outputs;
    inner.seed = bt_call_seed(inner.config, bt_hash_text(call->seed, name), call->index);
    if (bt_graph_usable(call->graph) && inner.config->model != NULL) {
        call->run_model(call, inputs, outputs);
    } else if (bt_graph_usable(call->graph)) {
        bt_layer_run(&inner);
    }
    call->drew_random |= inner.drew_random;
}
