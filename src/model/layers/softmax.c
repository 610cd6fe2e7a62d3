/* The Softmax layer, and the softmax with a mask that attention shares with it. */
#include "model/layers/softmax.h"

#include "model/layers/graph_parts.h"

const char *const bt_masked_score_names[] = {[SCORES_REPLACED] = "replaced",
                                             [SCORES_LOWERED] = "lowered",
                                             [SCORES_LOWERED_UNLESS_FUSED] = "lowered_unless_fused",
                                             NULL};

berth_tensor *bt_masked_softmax(layer_call *call, berth_tensor *x, berth_tensor *mask) {
    berth_graph *graph = call->graph;
    if (mask == NULL) {
        return berth_op_softmax(graph, x);
    }
    bool replaces = option_integer(call->config, "masked_scores") == SCORES_REPLACED;
    berth_tensor *scores = bt_graph_formula(
        graph, replaces ? "mask ? x : low" : "x + (1 - mask) * low", {"x", tensor_term(x)},
        {"mask", tensor_term(mask)}, {"low", number_term(-1e9)});
    berth_tensor *y = berth_op_softmax(graph, scores);
    return replaces ? berth_op_select(graph, mask, y, berth_op_fill(graph, BERTH_SCALAR, 0)) : y;
}

/* Keras broadcasts a mask against the last axes, so a shorter one would take samples for steps. */
static berth_tensor *given_mask(layer_call *call, const berth_tensor *x) {
    berth_graph *graph = call->graph;
    const layer_value *given = call_value(call, "mask");
    if (given == NULL && call->inputs->mask == NULL) {
        return NULL;
    }
    if (given == NULL || given->floats->type.shape.rank != x->type.shape.rank) {
        bt_graph_refuse(graph, "Softmax cannot take an input with a mask of fewer axes; call it "
                               "with a `mask` of as many, or mask the data after it instead");
        return NULL;
    }
    berth_tensor *mask =
        bt_graph_formula(graph, "mask > 0.5", {"mask", tensor_term(given->floats)});
    return berth_op_broadcast_to(graph, mask, x->type.shape);
}

static berth_tensor *call_softmax(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    unsigned axes = bt_layer_some_axes(call, x, "axis");
    berth_tensor *mask = given_mask(call, x);
    if (!bt_graph_usable(graph)) {
        return NULL;
    }
    berth_tensor *y = bt_masked_softmax(call, bt_as_rows(graph, x, axes),
                                        mask == NULL ? NULL : bt_as_rows(graph, mask, axes));
    return bt_from_rows(graph, y, x, axes);
}

const config_class bt_softmax_classes[] = {
    {BERTH_CONFIG_LAYER,
     "Softmax",
     "softmax",
     {OPTIONS({"axis", OPTION_NUMBERS, AXIS_RANGE, .is_whole = true, .initial = -1},
              MASKED_SCORES_OPTION)},
     METHODS(call_softmax, .makes_probabilities = true,
             .parameters = PARAMETERS({"inputs", .required = true}, {"mask"}))},
    {0},
};

berth_config *berth_softmax(int axis) {
    return berth_set_number(berth_config_from_class("Softmax"), "axis", axis);
}
