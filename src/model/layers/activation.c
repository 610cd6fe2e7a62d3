/* The activation functions, and the layer that is only one of them. */
#include "model/layer.h"

const char *const bt_activation_names[] = {
    [BERTH_LINEAR] = "linear", [BERTH_RELU] = "relu",       [BERTH_SIGMOID] = "sigmoid",
    [BERTH_TANH] = "tanh",     [BERTH_SOFTMAX] = "softmax", NULL,
};

berth_tensor *bt_activate(berth_graph *graph, berth_tensor *x, int function) {
    static berth_tensor *(*const builders[])(berth_graph *, berth_tensor *) = {
        [BERTH_RELU] = berth_op_relu,
        [BERTH_SIGMOID] = berth_op_sigmoid,
        [BERTH_TANH] = berth_op_tanh,
        [BERTH_SOFTMAX] = berth_op_softmax,
    };
    return function == BERTH_LINEAR ? x : builders[function](graph, x);
}

typedef struct {
    int activation;
} activation_settings;

static const option options[] = {
    {OPTION(activation_settings, activation, OPTION_CHOICE), .choices = bt_activation_names,
     .required = true},
    {0},
};

static berth_tensor *call_activation(layer_call *call, berth_tensor *x) {
    const activation_settings *settings = config_settings(call->layer->config);
    if (settings->activation == BERTH_SOFTMAX &&
        !bt_layer_expect_rank(call, x, 1, BERTH_MAX_RANK, "at least a vector for softmax")) {
        return NULL;
    }
    return bt_activate(call->graph, x, settings->activation);
}

const layer_class bt_layer_activation = {
    {CONFIG_LAYER, "Activation", "activation", NULL, options, sizeof(activation_settings)},
    call_activation,
};

berth_config *berth_activation(berth_activation_function activation) {
    return bt_set_choice(bt_config_create(&bt_layer_activation.base), "activation",
                         (int)activation);
}
