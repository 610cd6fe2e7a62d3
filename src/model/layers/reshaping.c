/* The layers that move a sample's elements about. */
#include "model/layers/layer.h"

static berth_tensor *call_flatten(layer_call *call, berth_tensor *x) {
    int64_t batch = x->type.shape.dims[0];
    return berth_op_reshape(call->graph, x, BERTH_SHAPE(batch, type_count(&x->type) / batch));
}

static berth_tensor *call_reshape(layer_call *call, berth_tensor *x) {
    const berth_option *sizes = bt_option(call->config, "target_shape");
    if (sizes->count >= BERTH_MAX_RANK) {
        bt_graph_refuse(call->graph, "target_shape has more than %d axes", BERTH_MAX_RANK - 1);
        return NULL;
    }
    berth_shape sample = bt_shape_drop(&x->type.shape, 0, 1);
    berth_shape asked = {.rank = (int64_t)sizes->count};
    for (size_t axis = 0; axis < sizes->count; axis++) {
        asked.dims[axis] = (int64_t)sizes->numbers[axis];
    }
    berth_shape target = asked;
    for (int64_t axis = 0; axis < target.rank; axis++) {
        if (target.dims[axis] == -1) {
            target.dims[axis] = 1;
            target.dims[axis] = berth_shape_count(sample) / berth_shape_count(target);
            break;
        }
    }
    if (berth_shape_count(target) != berth_shape_count(sample)) {
        bt_graph_refuse(call->graph, "a sample of %s cannot be reshaped to %s",
                        bt_shape_text(&sample).text, bt_shape_text(&asked).text);
        return NULL;
    }
    return berth_op_reshape(call->graph, x, bt_shape_prepend(&target, x->type.shape.dims[0]));
}

static int64_t reshaped_count(const berth_config *config) {
    const berth_option *sizes = bt_option(config, "target_shape");
    double product = -1;
    for (size_t axis = 0; axis < sizes->count; axis++) {
        product *= sizes->numbers[axis];
    }
    return product != 0 && fabs(product) < INT32_MAX ? (int64_t)product : 1;
}

static berth_tensor *call_permute(layer_call *call, berth_tensor *x) {
    const berth_option *dims = bt_option(call->config, "dims");
    int64_t rank = (int64_t)dims->count;
    bt_layer_expect_rank(call, x, rank, rank, "of as many axes as dims lists");
    bt_layer_axes(call, x, "dims");
    if (!bt_graph_usable(call->graph)) {
        return NULL;
    }
    int order[BERTH_MAX_RANK] = {0};
    for (size_t i = 0; i < dims->count; i++) {
        order[i + 1] = (int)dims->numbers[i];
    }
    return berth_op_permute(call->graph, x, order, dims->count + 1);
}

static berth_tensor *call_repeat_vector(layer_call *call, berth_tensor *x) {
    if (!bt_layer_expect_rank(call, x, 1, 1, "a vector")) {
        return NULL;
    }
    berth_shape shape = BERTH_SHAPE(x->type.shape.dims[0], 1, x->type.shape.dims[1]);
    x = berth_op_reshape(call->graph, x, shape);
    shape.dims[1] = option_integer(call->config, "n");
    return berth_op_broadcast_to(call->graph, x, shape);
}

const config_class bt_reshaping_classes[] = {
    {BERTH_CONFIG_LAYER,
     "Flatten",
     "flatten",
     {OPTIONS(DATA_FORMAT_OPTION)},
     METHODS(call_flatten, DATA_MOVED)},
    {BERTH_CONFIG_LAYER,
     "Reshape",
     "reshape",
     {OPTIONS({"target_shape", OPTION_INTEGERS, .low = -1, .limit = 0x1p40, .required = true})},
     METHODS(call_reshape, DATA_MOVED, .count_factor = reshaped_count)},
    {BERTH_CONFIG_LAYER,
     "Permute",
     "permute",
     {OPTIONS({"dims", OPTION_INTEGERS, .low = 1, .limit = BERTH_MAX_RANK, .required = true})},
     METHODS(call_permute, DATA_MOVED)},
    {BERTH_CONFIG_LAYER,
     "RepeatVector",
     "repeat_vector",
     {OPTIONS({"n", OPTION_INTEGER, COUNT_RANGE, .required = true})},
     METHODS(call_repeat_vector, DATA_MOVED)},
    {0},
};

berth_config *berth_flatten(void) {
    return berth_config_from_class("Flatten");
}

berth_config *berth_reshape(berth_shape target_shape) {
    return bt_set_sizes(berth_config_from_class("Reshape"), "target_shape", target_shape);
}

berth_config *berth_permute(berth_shape dims) {
    return bt_set_sizes(berth_config_from_class("Permute"), "dims", dims);
}

berth_config *berth_repeat_vector(int64_t n) {
    return berth_set_number(berth_config_from_class("RepeatVector"), "n", (double)n);
}
