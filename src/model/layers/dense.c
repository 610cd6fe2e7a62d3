/* Dense: a matrix product over the last axis. */
#include "model/layer.h"

typedef struct {
    int64_t units;
    int activation;
    bool use_bias;
} dense_settings;

static const option options[] = {
    {OPTION(dense_settings, units, OPTION_INTEGER), COUNT_RANGE, .required = true},
    {OPTION(dense_settings, activation, OPTION_CHOICE), .choices = bt_activation_names},
    {OPTION(dense_settings, use_bias, OPTION_FLAG), .initial = true},
    {0},
};

static berth_tensor *call_dense(layer_call *call, berth_tensor *x) {
    const dense_settings *settings = config_settings(call->layer->config);
    berth_graph *graph = call->graph;
    if (!bt_layer_expect_rank(call, x, 1, BERTH_MAX_RANK, "at least a vector")) {
        return NULL;
    }
    int64_t inputs = type_columns(&x->type);
    berth_tensor *kernel =
        bt_layer_weight(call, (weight_spec){"kernel", BERTH_SHAPE(inputs, settings->units),
                                            START_GLOROT_UNIFORM, true});
    berth_tensor *bias = NULL;
    if (settings->use_bias) {
        bias = bt_layer_weight(
            call, (weight_spec){"bias", BERTH_SHAPE(settings->units), START_ZEROS, true});
    }
    berth_tensor *rows = berth_op_reshape(graph, x, BERTH_SHAPE(type_rows(&x->type), inputs));
    berth_tensor *product = berth_op_matmul(graph, rows, kernel, bias, BERTH_TRANSPOSE_NONE);
    berth_shape shape = x->type.shape;
    shape.dims[shape.rank - 1] = settings->units;
    return bt_activate(graph, berth_op_reshape(graph, product, shape), settings->activation);
}

const layer_class bt_layer_dense = {
    {CONFIG_LAYER, "Dense", "dense", NULL, options, sizeof(dense_settings)},
    call_dense,
};

berth_config *berth_dense(int64_t units, berth_activation_function activation) {
    berth_config *config = bt_config_create(&bt_layer_dense.base);
    berth_set_number(config, "units", (double)units);
    return bt_set_choice(config, "activation", (int)activation);
}
