/* The layers that move a sample's elements about. */
#include "model/layers/layer.h"

const char *const bt_interpolation_names[] = {
    [BERTH_INTERPOLATION_NEAREST] = "nearest", [BERTH_INTERPOLATION_BILINEAR] = "bilinear", NULL};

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

/* The variant is 1 to pad, and -1 to crop. */
static berth_tensor *call_edges(layer_call *call, berth_tensor *x) {
    int sign = (int)call->config->class->variant;
    const double *given = bt_option(call->config, sign > 0 ? "padding" : "cropping")->numbers;
    int64_t edges[4];
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        edges[i] = sign * (int64_t)given[i];
    }
    return bt_layer_expect_spatial(call, x, 2) ? berth_op_pad2d(call->graph, x, edges) : NULL;
}

static berth_tensor *call_up_sampling(layer_call *call, berth_tensor *x) {
    const double *size = bt_option(call->config, "size")->numbers;
    bt_layer_expect_spatial(call, x, 2);
    return berth_op_upsample2d(call->graph, x, (int64_t)size[0], (int64_t)size[1],
                               (berth_interpolation)option_integer(call->config, "interpolation"));
}

const config_class bt_reshaping_classes[] = {
    {BERTH_CONFIG_LAYER, "Flatten", "flatten", METHODS(call_flatten, DATA_MOVED)},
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
     "ZeroPadding2D",
     "zero_padding2d",
     {OPTIONS({"padding", OPTION_TUPLE, SIZE_RANGE, .length = 4, .initial = 1})},
     METHODS(call_edges, DATA_MOVED),
     1},
    {BERTH_CONFIG_LAYER,
     "Cropping2D",
     "cropping2d",
     {OPTIONS({"cropping", OPTION_TUPLE, SIZE_RANGE, .length = 4})},
     METHODS(call_edges, DATA_MOVED),
     -1},
    {BERTH_CONFIG_LAYER,
     "UpSampling2D",
     "up_sampling2d",
     {OPTIONS({"size", OPTION_TUPLE, COUNT_RANGE, .length = 2, .initial = 2},
              {"interpolation", OPTION_CHOICE, .choices = bt_interpolation_names})},
     METHODS(call_up_sampling, DATA_MOVED)},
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

berth_config *berth_zero_padding2d(int64_t padding) {
    return berth_set_number(berth_config_from_class("ZeroPadding2D"), "padding", (double)padding);
}

berth_config *berth_cropping2d(int64_t cropping) {
    return berth_set_number(berth_config_from_class("Cropping2D"), "cropping", (double)cropping);
}

berth_config *berth_up_sampling2d(int64_t size) {
    return berth_set_number(berth_config_from_class("UpSampling2D"), "size", (double)size);
}
