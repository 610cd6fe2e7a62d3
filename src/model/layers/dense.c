/* Dense, a matrix product over the last axis, and Embedding, which picks rows of a matrix. */
#include "model/layers/layer.h"

const option bt_bias_options[] = {
    {"activation", OPTION_CHOICE, BERTH_CONFIG_LAYER, .choices = bt_activation_names},
    {"use_bias", OPTION_FLAG, .initial = true},
    TRAINED_WEIGHT(bias, "Zeros"),
    {0},
};

berth_tensor *bt_layer_bias(layer_call *call, int64_t width) {
    if (!option_flag(call->config, "use_bias")) {
        return NULL;
    }
    return bt_layer_weight(call, (weight_spec){"bias", .shape = BERTH_SHAPE(width)});
}

static berth_tensor *call_dense(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    if (!bt_layer_expect_rank(call, x, 1, BERTH_MAX_RANK, "at least a vector")) {
        return NULL;
    }
    int64_t inputs = type_columns(&x->type);
    int64_t units = option_integer(call->config, "units");
    berth_tensor *kernel =
        bt_layer_weight(call, (weight_spec){"kernel", .shape = BERTH_SHAPE(inputs, units)});
    berth_tensor *bias = bt_layer_bias(call, units);
    berth_tensor *rows = berth_op_reshape(graph, x, BERTH_SHAPE(type_rows(&x->type), inputs));
    berth_tensor *product = berth_op_matmul(graph, rows, kernel, bias, BERTH_TRANSPOSE_NONE);
    berth_shape shape = x->type.shape;
    shape.dims[shape.rank - 1] = units;
    return bt_activate(call, berth_op_reshape(graph, product, shape));
}

static berth_tensor *call_embedding(layer_call *call, berth_tensor *x) {
    berth_graph *graph = call->graph;
    if (!bt_layer_expect_rank(call, x, 0, BERTH_MAX_RANK - 2, "ids with at most 6 axes")) {
        return NULL;
    }
    int64_t width = option_integer(call->config, "output_dim");
    berth_shape rows = BERTH_SHAPE(option_integer(call->config, "input_dim"), width);
    berth_tensor *table = bt_layer_weight(call, (weight_spec){"embeddings", .shape = rows});
    berth_tensor *picked = bt_pick_rows(graph, table, call->inputs);
    if (option_flag(call->config, "mask_zero")) {
        call->outputs->mask = berth_op_not_equal(graph, x, berth_op_fill(graph, BERTH_SCALAR, 0));
    }
    berth_shape shape = x->type.shape;
    shape.dims[shape.rank++] = width;
    return berth_op_reshape(graph, picked, shape);
}

const config_class bt_dense_classes[] = {
    {BERTH_CONFIG_LAYER,
     "Dense",
     "dense",
     {OPTIONS({"units", OPTION_INTEGER, COUNT_RANGE, .required = true},
              TRAINED_WEIGHT(kernel, "GlorotUniform")),
      bt_bias_options},
     METHODS(call_dense, .masks = MASK_KEPT)},
    {BERTH_CONFIG_LAYER,
     "Embedding",
     "embedding",
     {OPTIONS({"input_dim", OPTION_INTEGER, COUNT_RANGE, .required = true},
              {"output_dim", OPTION_INTEGER, COUNT_RANGE, .required = true},
              TRAINED_WEIGHT(embeddings, "RandomUniform"), {"mask_zero", OPTION_FLAG})},
     METHODS(call_embedding, DATA_IDS)},
    {0},
};

berth_config *berth_dense(int64_t units, berth_activation_function activation) {
    berth_config *config =
        berth_set_number(berth_config_from_class("Dense"), "units", (double)units);
    return bt_set_activation(config, activation);
}

berth_config *berth_embedding(int64_t input_dim, int64_t output_dim) {
    berth_config *config = berth_config_from_class("Embedding");
    berth_set_number(config, "input_dim", (double)input_dim);
    return berth_set_number(config, "output_dim", (double)output_dim);
}
