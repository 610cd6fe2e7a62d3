/* Uses the op for attention where it gives what Keras does, and shapes masks and weights. */
#include "model/layers/attention/heads.h"

static bool drops_weights(const layer_call *call) {
    return call->training && option_number(call->config, "dropout") > 0;
}

/* The op evens out the weights of a query that has no key, as `dot_product_attention` does. */
berth_tensor *bt_attend_at_once(layer_call *call, const heads *self) {
    berth_graph *graph = call->graph;
    int64_t rule = option_integer(call->config, "masked_scores");
    bool differs = self->may_empty_rows && (!self->is_fused || rule == SCORES_LOWERED);
    if (call_flag(call, "return_attention_scores") || drops_weights(call) ||
        (differs && rule != SCORES_REPLACED)) {
        return NULL;
    }
    berth_tensor *y = berth_op_attention(graph, self->query, self->key, self->value, NULL,
                                         self->mask, self->scale, false);
    if (!differs) {
        return y;
    }
    berth_tensor *has_key =
        berth_op_reduce(graph, self->mask, BERTH_REDUCE_MAX, (const int[]){-1}, 1, true);
    has_key = berth_op_permute(graph, has_key, (const int[]){0, 2, 1, 3}, 4);
    return berth_op_select(graph, has_key, y, berth_op_fill(graph, BERTH_SCALAR, 0));
}

berth_tensor *bt_drop_weights(layer_call *call, berth_tensor *weights) {
    return drops_weights(call)
               ? berth_op_dropout(call->graph, weights, bt_layer_counter(call),
                                  option_number(call->config, "dropout"), call->seed)
               : weights;
}

void bt_give_scores(layer_call *call, berth_tensor *weights) {
    if (call_flag(call, "return_attention_scores")) {
        call->outputs[1].floats = weights;
        call->outputs[1].mask = NULL;
    }
}

berth_tensor *bt_mask_along(berth_graph *graph, berth_tensor *mask, int axis) {
    if (mask == NULL) {
        return NULL;
    }
    berth_shape shape = BERTH_SHAPE(type_rows(&mask->type), 1, 1, 1);
    shape.dims[axis] = type_columns(&mask->type);
    return berth_op_reshape(graph, mask, shape);
}

berth_tensor *bt_mask_for_all(berth_graph *graph, berth_tensor *mask) {
    berth_shape shape = berth_tensor_shape(mask);
    return berth_op_reshape(graph, mask, BERTH_SHAPE(1, 1, shape.dims[0], shape.dims[1]));
}
