/* The L1 and L2 regularizers. */
#include "core/graph/descriptor.h"
#include "model/layers/graph_parts.h"
#include "model/layers/layer.h"

berth_tensor *bt_penalty(berth_graph *graph, const berth_config *regularizer, berth_tensor *x,
                         double scale) {
    int64_t rank = berth_tensor_shape(x).rank;
    double l1 = option_number(regularizer, "l1");
    double l2 = option_number(regularizer, "l2");
    berth_tensor *sizes =
        l1 == 0 ? NULL : bt_scaled_sum(graph, berth_op_abs(graph, x), 0, rank, l1 * scale);
    berth_tensor *squares =
        l2 == 0 ? NULL : bt_scaled_sum(graph, berth_op_square(graph, x), 0, rank, l2 * scale);
    return add_term(graph, sizes, squares);
}

const config_class bt_regularizer_classes[] = {
    {BERTH_CONFIG_REGULARIZER,
     "L1",
     "l1",
     {OPTIONS({"l1", OPTION_NUMBER, POSITIVE_RANGE, .initial = 0.01})}},
    {BERTH_CONFIG_REGULARIZER,
     "L2",
     "l2",
     {OPTIONS({"l2", OPTION_NUMBER, POSITIVE_RANGE, .initial = 0.01})}},
    {BERTH_CONFIG_REGULARIZER,
     "L1L2",
     "l1_l2",
     {OPTIONS({"l1", OPTION_NUMBER, POSITIVE_RANGE}, {"l2", OPTION_NUMBER, POSITIVE_RANGE})}},
    {0},
};

berth_config *berth_l1_l2(double l1, double l2) {
    return berth_set_number(berth_set_number(berth_config_from_class("L1L2"), "l1", l1), "l2", l2);
}
