/* The layers that slide a window over images: Conv2D and MaxPooling2D. */
#include "model/layer.h"

static const char *const padding_names[] = {
    [BERTH_PADDING_VALID] = "valid", [BERTH_PADDING_SAME] = "same", NULL};

static bool expect_images(layer_call *call, const berth_tensor *x) {
    return bt_layer_expect_rank(call, x, 3, 3, "an image of height x width x channels");
}

static berth_window_options window_options(const int64_t strides[2], int padding) {
    berth_window_options window = berth_window_defaults();
    window.strides[0] = strides[0];
    window.strides[1] = strides[1];
    window.padding = padding;
    return window;
}

typedef struct {
    int64_t filters;
    int64_t kernel_size[2];
    int64_t strides[2];
    int64_t dilation_rate[2];
    int padding;
    int activation;
    bool use_bias;
} conv_settings;

static const option conv_options[] = {
    {OPTION(conv_settings, filters, OPTION_INTEGER), COUNT_RANGE, .required = true},
    {OPTION(conv_settings, kernel_size, OPTION_PAIR), COUNT_RANGE, .required = true},
    {OPTION(conv_settings, strides, OPTION_PAIR), COUNT_RANGE, .initial = 1},
    {OPTION(conv_settings, dilation_rate, OPTION_PAIR), COUNT_RANGE, .initial = 1},
    {OPTION(conv_settings, padding, OPTION_CHOICE), .choices = padding_names},
    {OPTION(conv_settings, activation, OPTION_CHOICE), .choices = bt_activation_names},
    {OPTION(conv_settings, use_bias, OPTION_FLAG), .initial = true},
    {0},
};

static berth_tensor *call_conv(layer_call *call, berth_tensor *x) {
    const conv_settings *settings = config_settings(call->layer->config);
    if (!expect_images(call, x)) {
        return NULL;
    }
    berth_shape shape = BERTH_SHAPE(settings->kernel_size[0], settings->kernel_size[1],
                                    type_columns(&x->type), settings->filters);
    berth_tensor *kernel =
        bt_layer_weight(call, (weight_spec){"kernel", shape, START_GLOROT_UNIFORM, true});
    berth_tensor *bias = NULL;
    if (settings->use_bias) {
        bias = bt_layer_weight(
            call, (weight_spec){"bias", BERTH_SHAPE(settings->filters), START_ZEROS, true});
    }
    berth_window_options window = window_options(settings->strides, settings->padding);
    window.dilation[0] = settings->dilation_rate[0];
    window.dilation[1] = settings->dilation_rate[1];
    berth_tensor *y = berth_op_conv2d(call->graph, x, kernel, bias, &window);
    return bt_activate(call->graph, y, settings->activation);
}

const layer_class bt_layer_conv2d = {
    {CONFIG_LAYER, "Conv2D", "conv2d", NULL, conv_options, sizeof(conv_settings)},
    call_conv,
};

berth_config *berth_conv2d(int64_t filters, int64_t kernel_size,
                           berth_activation_function activation) {
    berth_config *config = bt_config_create(&bt_layer_conv2d.base);
    berth_set_number(config, "filters", (double)filters);
    berth_set_number(config, "kernel_size", (double)kernel_size);
    return bt_set_choice(config, "activation", (int)activation);
}

typedef struct {
    int64_t pool_size[2];
    int64_t strides[2]; /* 0 until it is set, which the op takes as the pool's size. */
    int padding;
} pool_settings;

static const option pool_options[] = {
    {OPTION(pool_settings, pool_size, OPTION_PAIR), COUNT_RANGE, .initial = 2},
    {OPTION(pool_settings, strides, OPTION_PAIR), COUNT_RANGE},
    {OPTION(pool_settings, padding, OPTION_CHOICE), .choices = padding_names},
    {0},
};

static berth_tensor *call_max_pool(layer_call *call, berth_tensor *x) {
    const pool_settings *settings = config_settings(call->layer->config);
    if (!expect_images(call, x)) {
        return NULL;
    }
    berth_window_options window = window_options(settings->strides, settings->padding);
    return berth_op_max_pool2d(call->graph, x, settings->pool_size[0], settings->pool_size[1],
                               &window);
}

const layer_class bt_layer_max_pooling2d = {
    {CONFIG_LAYER, "MaxPooling2D", "max_pooling2d", "MaxPool2D", pool_options,
     sizeof(pool_settings)},
    call_max_pool,
};

berth_config *berth_max_pooling2d(int64_t pool_size) {
    return berth_set_number(bt_config_create(&bt_layer_max_pooling2d.base), "pool_size",
                            (double)pool_size);
}
