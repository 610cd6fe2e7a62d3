/* Adds the gradients of a model's weights, and their updates. */
#include "model/step/updates.h"

#include "core/ops/state/exchange.h"
#include "model/layers/graph_parts.h"
#include "model/optimizers/optimizer.h"
#include "model/step/step.h"

/* As in Keras, a weight that the loss does not depend on is left alone, even by weight decay. */
static gradient_list join_replicas(berth_graph *graph, gradient_list all, berth_tensor **parts) {
    gradient_list kept = {all.weights, all.gradients};
    for (size_t i = 0; i < all.count && bt_graph_usable(graph); i++) {
        berth_tensor *sum = NULL;
        const char *stem =
            bt_region_format(&graph->memory, "%s_gradient_sum", bt_name_leaf(all.weights[i]->name));
        WITHIN(graph, scope_with(graph->scope, all.weights[i]->layer, stem));
        for (size_t replica = 0; replica < MAX_REPLICAS; replica++) {
            sum = add_term(graph, sum, parts[i * MAX_REPLICAS + replica]);
        }
        if (sum != NULL && (sum->producer == NULL || sum->producer->op.kind != OP_FILL)) {
            kept.weights[kept.count] = all.weights[i];
            kept.gradients[kept.count++] = sum;
        }
    }
    return bt_graph_usable(graph) ? kept : (gradient_list){0};
}

gradient_list bt_add_gradients(const berth_model *model, replica_set *replicas,
                               berth_tensor *const *loss_sums, int64_t whole_size) {
    berth_graph *graph = replicas->graph;
    size_t room = model->weights.count;
    gradient_list all = {tensor_list(graph, room), tensor_list(graph, room)};
    berth_tensor **parts = tensor_list(graph, room * MAX_REPLICAS);
    if (all.weights == NULL || all.gradients == NULL || parts == NULL) {
        return (gradient_list){0};
    }
    for (size_t i = 0; i < room; i++) {
        if (weight_is_trained(model->weights.items[i])) {
            all.weights[all.count++] =
                berth_graph_variable(graph, model->weights.items[i]->variable);
        }
    }
    /* The loss that is minimized is the batch's mean, so each sum starts with this gradient. */
    bt_step_enter_part(model, graph, "loss");
    berth_tensor *seeds[MAX_REPLICAS];
    for (size_t i = 0; i < replicas->count; i++) {
        bt_replicas_enter(replicas, i);
        seeds[i] = berth_op_fill(graph, BERTH_SCALAR,
                                 replicas->shares[i].weight > 0 ? 1 / (double)whole_size : 0);
    }
    bt_graph_backpropagate_replicas(graph, loss_sums, seeds, replicas->count, all.weights,
                                    all.count, parts);
    bt_replicas_close(replicas);
    return join_replicas(graph, all, parts);
}

static void reverse(berth_tensor **tensors, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        berth_tensor *other = tensors[count - 1 - i];
        tensors[count - 1 - i] = tensors[i];
        tensors[i] = other;
    }
}

void bt_add_updates(berth_graph *graph, berth_optimizer *optimizer, const berth_ranks *ranks,
                    gradient_list list) {
    if (ranks == NULL) {
        berth_optimizer_apply(optimizer, graph, list.weights, list.gradients, list.count);
        return;
    }
    bool is_first = ranks->rank == 0;
    /* The last layer's gradients are made first, and can travel while the others are made. */
    reverse(list.gradients, list.count);
    bt_op_exchange_all(graph, BERTH_COLLECTIVE_SUM_TO_FIRST, is_first, list.gradients, list.count);
    reverse(list.gradients, list.count);
    if (is_first) {
        berth_optimizer_apply(optimizer, graph, list.weights, list.gradients, list.count);
    } else {
        berth_op_advance(graph, berth_graph_variable(graph, optimizer->iterations), 1,
                         COUNTER_PERIOD);
    }
    berth_tensor **updated = tensor_list(graph, list.count);
    for (size_t i = 0; updated != NULL && i < list.count; i++) {
        updated[i] = list.weights[i];
    }
    bt_op_exchange_all(graph, BERTH_COLLECTIVE_COPY_FROM_FIRST, is_first, updated,
                       updated != NULL ? list.count : 0);
    for (size_t i = 0; !is_first && updated != NULL && i < list.count && bt_graph_usable(graph);
         i++) {
        IN_LAYER(graph, list.weights[i]->layer);
        berth_op_blend(graph, list.weights[i], updated[i], 0, 1);
    }
}
