/* Dropout, whose mask is keyed by the seed, the layer and the training step. */
#include "base/random.h"
#include "model/layer.h"

typedef struct {
    double rate;
} dropout_settings;

static const option options[] = {
    {OPTION(dropout_settings, rate, OPTION_NUMBER), .low = 0, .limit = 1, .required = true},
    {0},
};

static berth_tensor *call_dropout(layer_call *call, berth_tensor *x) {
    const dropout_settings *settings = config_settings(call->layer->config);
    if (!call->training || settings->rate == 0) {
        return x;
    }
    call->used_step_counter = true;
    return berth_op_dropout(call->graph, x, berth_graph_variable(call->graph, call->step_counter),
                            settings->rate,
                            bt_random_derive(call->seed, SEED_DROPOUT, call->layer->index));
}

const layer_class bt_layer_dropout = {
    {CONFIG_LAYER, "Dropout", "dropout", NULL, options, sizeof(dropout_settings)},
    call_dropout,
};

berth_config *berth_dropout(double rate) {
    return berth_set_number(bt_config_create(&bt_layer_dropout.base), "rate", rate);
}
