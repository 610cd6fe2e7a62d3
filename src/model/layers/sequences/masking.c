/* Masking, which marks the places of a sample that are only padding. */
#include "model/layers/layer.h"

static berth_tensor *call_masking(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    if (!bt_layer_expect_rank(call, x, 1, BERTH_MAX_RANK, "at least a vector")) {
        return NULL;
    }
    berth_tensor *padding =
        berth_op_fill(graph, BERTH_SCALAR, option_number(call->config, "mask_value"));
    berth_tensor *differs = berth_op_not_equal(graph, berth_op_stop_gradient(graph, x), padding);
    call->outputs->mask = berth_op_max(graph, differs, -1, -1);
    call->outputs->dtype = call->inputs->dtype;
    return bt_where_unmasked(graph, x, call->outputs->mask, 0);
}

const config_class bt_masking_classes[] = {
    {BERTH_CONFIG_LAYER,
     "Masking",
     "masking",
     {OPTIONS({"mask_value", OPTION_NUMBER, DATA_RANGE})},
     METHODS(call_masking, .keeps_probabilities = true)},
    {0},
};

berth_config *berth_masking(double mask_value) {
    return berth_set_number(berth_config_from_class("Masking"), "mask_value", mask_value);
}
