/* Takes a share of a batch, and adds the exchanges that join it with the others. */
#include "core/ops/state/shares.h"

#include "core/graph/constant.h"
#include "core/graph/descriptor.h"

berth_tensor *bt_share_rows(berth_graph *graph, berth_tensor *rows, berth_dtype dtype,
                            double scale) {
    const batch_share *own = &graph->share;
    if (!own->is_partial) {
        bool converts = berth_tensor_dtype(rows) != dtype || scale != 1;
        return converts ? berth_op_cast(graph, rows, dtype, scale) : rows;
    }
    double *numbers = bt_graph_alloc(graph, (size_t)own->count, sizeof *numbers);
    for (int64_t i = 0; numbers != NULL && i < own->count; i++) {
        numbers[i] = (double)(own->first + i);
    }
    berth_tensor *places =
        bt_constant(graph, "share", BERTH_INT32, BERTH_SHAPE(own->count), numbers);
    return berth_op_gather(graph, rows, places, dtype, scale);
}

void bt_share_place_draws(berth_graph *graph, berth_variable *earlier, int64_t whole_size) {
    batch_share *own = &graph->share;
    double first = (double)own->first;
    if (own->first == 0) {
        own->samples_before = earlier != NULL ? berth_graph_variable(graph, earlier) : NULL;
    } else if (earlier == NULL) {
        own->samples_before =
            bt_constant(graph, "samples_before", BERTH_INT32, BERTH_SHAPE(2), (double[]){first, 0});
    } else {
        berth_tensor *places =
            berth_op_batch_indices(graph, berth_graph_variable(graph, earlier), (int32_t)own->batch,
                                   (int32_t)whole_size, false, 0);
        berth_tensor *firsts =
            bt_constant(graph, "first", BERTH_INT32, BERTH_SHAPE(2), (double[]){first, first});
        own->samples_before = berth_op_gather(graph, places, firsts, BERTH_INT32, 1);
    }
}

static berth_tensor *exchange(berth_graph *graph, berth_collective kind, berth_tensor *x) {
    if (!graph->share.is_partial) {
        return x;
    }
    WITH_STEM(graph, graph->scope.stem != NULL ? graph->scope.stem : "sum_of_shares");
    return ADD_OP(graph, OP_EXCHANGE, &(op_attributes){.exchange.kind = kind}, x);
}

/* Each share's loss depends on the sum, and so the gradient is the sum of theirs. */
static berth_tensor *exchange_gradient(gradient_call *call, int input) {
    (void)input;
    return bt_shares_sum(call->graph, call->output_gradients[0]);
}

static const char *const collective_names[] = {
    [WITHIN_PROCESS] = "within_process",
    [BERTH_COLLECTIVE_SUM_TO_ALL] = "sum_to_all",
    [BERTH_COLLECTIVE_SUM_TO_FIRST] = "sum_to_first",
    [BERTH_COLLECTIVE_COPY_FROM_FIRST] = "copy_from_first",
};

const op_descriptor bt_op_exchange = {
    .attributes = SCHEMA(
        WORD_ATTRIBUTE("kind", exchange.kind, collective_names), ATTRIBUTE("sends", exchange.sends),
        ATTRIBUTE("receives", exchange.receives), ATTRIBUTE("joins", exchange.joins)),
    .output_count = 1,
    .takes_integers = true,
    .is_exchange = true,
    .gradient = exchange_gradient,
};

berth_tensor *bt_shares_sum(berth_graph *graph, berth_tensor *x) {
    return exchange(graph, BERTH_COLLECTIVE_SUM_TO_ALL, x);
}

berth_tensor *bt_shares_mean(berth_graph *graph, berth_tensor *x) {
    const batch_share *own = &graph->share;
    bool has_all = own->count == own->batch;
    return bt_shares_sum(
        graph, has_all ? x : berth_op_affine(graph, x, (double)own->count / (double)own->batch, 0));
}

/* The batch's variance is the mean of each share's own, and of its distance from the batch's mean.
 * Sums of squares would need one exchange less, but lose the digits of a small variance. With the
 * ops between the two on one device, the others still send once and receive once. */
void bt_shares_moments(berth_graph *graph, berth_tensor **mean, berth_tensor **variance) {
    if (!graph->share.is_partial) {
        return;
    }
    graph_scope scope = graph->scope;
    scope.on_owner = true;
    WITHIN(graph, scope);
    berth_tensor *own_mean = *mean;
    *mean = bt_shares_mean(graph, own_mean);
    berth_tensor *spread = berth_op_square(graph, berth_op_subtract(graph, own_mean, *mean));
    *variance = bt_shares_mean(graph, berth_op_add(graph, *variance, spread));
}

berth_tensor *bt_shares_subtotal(berth_graph *graph, berth_tensor *x) {
    return exchange(graph, WITHIN_PROCESS, x);
}

berth_tensor *bt_shares_reduce(berth_graph *graph, berth_tensor *x) {
    return exchange(graph, BERTH_COLLECTIVE_SUM_TO_FIRST, x);
}

void bt_shares_broadcast(berth_graph *graph, berth_tensor *variable) {
    WITH_STEM(graph, "broadcast");
    exchange(graph, BERTH_COLLECTIVE_COPY_FROM_FIRST, variable);
}
