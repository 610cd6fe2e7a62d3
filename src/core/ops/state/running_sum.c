/* Makes the variables of a running sum, and the op that adds to them. */
#include "core/ops/state/running_sum.h"

#include "core/device/variable.h"

berth_status bt_sum_create(berth_context *context, const char *name, tensor_type type, bool is_long,
                           running_sum *sum) {
    TRY(bt_variable_create(context, name, type, &sum->total));
    short_text rest = {""};
    bt_text_append(rest.text, sizeof rest.text, "%.160s_remainder", name);
    return is_long ? bt_variable_create(context, rest.text, type, &sum->remainder) : BERTH_OK;
}

void bt_sum_destroy(running_sum sum) {
    berth_variable_destroy(sum.total);
    berth_variable_destroy(sum.remainder);
}

void bt_sum_add(berth_graph *graph, running_sum sum, berth_tensor *term) {
    berth_tensor *total = berth_graph_variable(graph, sum.total);
    if (sum.remainder == NULL) {
        berth_op_blend(graph, total, term, 1, 1);
        return;
    }
    berth_tensor *remainder = berth_graph_variable(graph, sum.remainder);
    ADD_NODE(graph, OP_ACCUMULATE, NULL, total, remainder, term);
}
