/* The op by which the ranks of a job sum a tensor, or take that of the first. */
#include "core/ops/state/exchange.h"

#include "core/graph/descriptor.h"

/* Each rank's loss depends on the sum, and so the gradient is the sum of theirs. */
static berth_tensor *exchange_gradient(gradient_call *call, int input) {
    (void)input;
    berth_tensor *gradient = call->output_gradients[0];
    bt_op_exchange_all(call->graph, BERTH_COLLECTIVE_SUM_TO_ALL, true, &gradient, 1);
    return gradient;
}

static const char *const collective_names[] = {[BERTH_COLLECTIVE_SUM_TO_ALL] = "sum_to_all",
                                               [BERTH_COLLECTIVE_SUM_TO_FIRST] = "sum_to_first",
                                               [BERTH_COLLECTIVE_COPY_FROM_FIRST] =
                                                   "copy_from_first"};

const op_descriptor bt_op_exchange = {
    .attributes = SCHEMA(
        WORD_ATTRIBUTE("kind", exchange.kind, collective_names), ATTRIBUTE("sends", exchange.sends),
        ATTRIBUTE("receives", exchange.receives), ATTRIBUTE("joins", exchange.joins)),
    .output_count = 1,
    .is_exchange = true,
    .gradient = exchange_gradient,
};

void bt_op_exchange_all(berth_graph *graph, berth_collective kind, bool is_first,
                        berth_tensor **tensors, size_t count) {
    op_attributes attributes = {
        .exchange = {kind, .sends = kind != BERTH_COLLECTIVE_COPY_FROM_FIRST || is_first}};
    attributes.exchange.receives =
        kind == BERTH_COLLECTIVE_SUM_TO_ALL || (kind == BERTH_COLLECTIVE_SUM_TO_FIRST) == is_first;
    int64_t bytes = 0;
    size_t items = 0;
    for (size_t i = 0; i < count && bt_graph_accepts(graph, tensors[i]); i++) {
        int64_t more = type_bytes(&tensors[i]->type);
        attributes.exchange.joins = i > 0 && bucket_has_room(bytes, items, more);
        bytes = attributes.exchange.joins ? bytes + more : more;
        items = attributes.exchange.joins ? items + 1 : 1;
        tensors[i] = ADD_OP(graph, OP_EXCHANGE, &attributes, tensors[i]);
    }
}
