/* Adds the gradients of a model's weights, and their updates. */
#include "model/step/updates.h"

#include "core/ops/state/shares.h"
#include "model/step/step.h"

/* As in Keras, a weight that the loss does not depend on is left alone, even by weight decay. */
static gradient_list without_zeros(gradient_list all) {
    gradient_list kept = {all.weights, all.gradients};
    for (size_t i = 0; i < all.count; i++) {
        const graph_node *maker = all.gradients[i]->producer;
        if (maker == NULL || maker->op.kind != OP_FILL) {
            kept.weights[kept.count] = all.weights[i];
            kept.gradients[kept.count++] = all.gradients[i];
        }
    }
    return kept;
}

gradient_list bt_add_gradients(const berth_model *model, berth_graph *graph, berth_tensor *loss_sum,
                               int64_t whole_size) {
    size_t room = model->weights.count;
    gradient_list all = {tensor_list(graph, room), tensor_list(graph, room)};
    if (all.weights == NULL || all.gradients == NULL) {
        return (gradient_list){0};
    }
    for (size_t i = 0; i < room; i++) {
        if (weight_is_trained(model->weights.items[i])) {
            all.weights[all.count++] =
                berth_graph_variable(graph, model->weights.items[i]->variable);
        }
    }
    /* The loss that is minimized is the batch's mean, so the sum starts with this gradient. */
    IN_LAYER(graph, bt_step_part(model, graph, "loss"));
    berth_tensor *seed = berth_op_fill(graph, BERTH_SCALAR, 1 / (double)whole_size);
    berth_status status =
        bt_graph_backpropagate(graph, &loss_sum, &seed, 1, all.weights, all.count, all.gradients);
    return status == BERTH_OK ? without_zeros(all) : (gradient_list){0};
}

void bt_join_gradients(berth_graph *graph, gradient_list list,
                       berth_tensor *(*join)(berth_graph *graph, berth_tensor *x)) {
    for (size_t i = 0; i < list.count; i++) {
        const berth_tensor *weight = list.weights[i];
        IN_LAYER(graph, weight->layer);
        WITH_STEM(graph,
                  bt_region_format(&graph->memory, "%s_gradient_sum", bt_name_leaf(weight->name)));
        list.gradients[i] = join(graph, list.gradients[i]);
    }
}

/* The list has some of the model's weights, in their order. */
static void constrain(const berth_model *model, berth_graph *graph, gradient_list list) {
    for (size_t i = 0, next = 0; i < model->weights.count && next < list.count; i++) {
        const layer_weight *weight = model->weights.items[i];
        if (weight->variable != list.weights[next]->variable) {
            continue;
        }
        berth_tensor *tensor = list.weights[next++];
        const berth_config *constraint = bt_weight_option(weight, "constraint");
        if (constraint != NULL) {
            IN_LAYER(graph, tensor->layer);
            berth_op_blend(graph, tensor, bt_constrain(graph, constraint, tensor), 0, 1);
        }
    }
}

/* Devices round differently, so the step is taken in one place, which gives out its weights. */
void bt_add_updates(const berth_model *model, berth_graph *graph, gradient_list list) {
    bt_join_gradients(graph, list, bt_shares_reduce);
    berth_optimizer_apply(trainer_of(model)->optimizer, graph, list.weights, list.gradients,
                          list.count);
    constrain(model, graph, list);
    for (size_t i = 0; i < list.count; i++) {
        IN_LAYER(graph, list.weights[i]->layer);
        bt_shares_broadcast(graph, list.weights[i]);
    }
}
