/* Builds the built-in models, through the public API. */
#include "cli/common/networks.h"

#include <stdio.h>

enum { CLASSES = 10, VGG_BLOCKS = 5, RESNET_STAGES = 4 };

static berth_config *same(berth_config *layer) {
    return berth_set_text(layer, "padding", "same");
}

/* Flattens, then adds hidden layers of the widths up to a 0. */
static berth_model *add_hidden(berth_model *model, const int64_t *widths) {
    berth_model_add(model, berth_flatten());
    for (; *widths != 0; widths++) {
        berth_model_add(model, berth_dense(*widths, BERTH_RELU));
    }
    return model;
}

static berth_model *add_classes(berth_model *model) {
    berth_model_add(model, berth_dense(CLASSES, BERTH_SOFTMAX));
    return model;
}

#define ADD_HEAD(model, ...) add_classes(add_hidden(model, (const int64_t[]){__VA_ARGS__, 0}))

berth_model *build_mlp_small(berth_context *context, berth_shape input) {
    return ADD_HEAD(berth_sequential(context, input), 128);
}

berth_model *build_mlp_deep(berth_context *context, berth_shape input) {
    return ADD_HEAD(berth_sequential(context, input), 2048, 4096, 2048);
}

berth_model *build_mlp_wide(berth_context *context, berth_shape input) {
    return ADD_HEAD(berth_sequential(context, input), 4096, 4096, 4096, 4096);
}

berth_model *build_tabular(berth_context *context, berth_shape input) {
    berth_model *model = berth_sequential(context, input);
    berth_model_add(model, berth_dense(256, BERTH_LINEAR));
    berth_model_add(model, berth_batch_normalization());
    berth_model_add(model, berth_activation(BERTH_RELU));
    berth_model_add(model, berth_dropout(0.2));
    berth_model_add(model, berth_dense(128, BERTH_LINEAR));
    berth_model_add(model, berth_batch_normalization());
    berth_model_add(model, berth_activation(BERTH_RELU));
    berth_model_add(model, berth_dense(20, BERTH_TANH));
    return model;
}

berth_model *build_cnn_small(berth_context *context, berth_shape input) {
    berth_model *model = berth_sequential(context, input);
    berth_model_add(model, berth_conv2d(32, 3, BERTH_RELU));
    berth_model_add(model, berth_max_pooling2d(2));
    berth_model_add(model, berth_conv2d(32, 2, BERTH_RELU));
    berth_model_add(model, berth_max_pooling2d(2));
    return ADD_HEAD(model, 500);
}

berth_model *build_cnn_medium(berth_context *context, berth_shape input) {
    berth_model *model = berth_sequential(context, input);
    for (int64_t filters = 32; filters <= 64; filters *= 2) {
        berth_model_add(model, same(berth_conv2d(filters, 5, BERTH_RELU)));
        berth_model_add(model, same(berth_max_pooling2d(2)));
    }
    add_hidden(model, (const int64_t[]){1024, 0});
    berth_model_add(model, berth_dropout(0.4));
    return add_classes(model);
}

static berth_model *add_vgg_blocks(berth_model *model, const int depths[VGG_BLOCKS]) {
    static const int64_t filters[VGG_BLOCKS] = {64, 128, 256, 512, 512};
    for (int block = 0; block < VGG_BLOCKS; block++) {
        for (int i = 0; i < depths[block]; i++) {
            berth_model_add(model, same(berth_conv2d(filters[block], 3, BERTH_RELU)));
        }
        berth_model_add(model, berth_max_pooling2d(2));
    }
    return model;
}

berth_model *build_vgg13(berth_context *context, berth_shape input) {
    static const int depths[VGG_BLOCKS] = {2, 2, 2, 2, 2};
    return ADD_HEAD(add_vgg_blocks(berth_sequential(context, input), depths), 256, 128);
}

berth_model *build_vgg19(berth_context *context, berth_shape input) {
    static const int depths[VGG_BLOCKS] = {2, 2, 4, 4, 4};
    return ADD_HEAD(add_vgg_blocks(berth_sequential(context, input), depths), 4096, 4096);
}

static berth_value *fire(berth_model *model, berth_value *x, int64_t squeezed) {
    x = berth_model_apply(model, berth_conv2d(squeezed, 1, BERTH_RELU), x);
    berth_value *sides[2];
    sides[0] = berth_model_apply(model, berth_conv2d(4 * squeezed, 1, BERTH_RELU), x);
    sides[1] = berth_model_apply(model, same(berth_conv2d(4 * squeezed, 3, BERTH_RELU)), x);
    return berth_model_merge(model, berth_concatenate(-1), sides, 2);
}

berth_model *build_squeezenet(berth_context *context, berth_shape input) {
    /* The width to which each fire module squeezes, or 0 for a pooling. */
    static const int64_t steps[] = {0, 16, 16, 32, 0, 32, 48, 48, 64, 0, 64};
    berth_model *model = berth_functional(context);
    berth_value *x = berth_model_input(model, NULL, input);
    x = berth_model_apply(model, same(berth_conv2d(96, 3, BERTH_RELU)), x);
    for (size_t i = 0; i < sizeof steps / sizeof steps[0]; i++) {
        x = steps[i] == 0 ? berth_model_apply(model, berth_max_pooling2d(2), x)
                          : fire(model, x, steps[i]);
    }
    x = berth_model_apply(model, berth_dropout(0.5), x);
    x = berth_model_apply(model, berth_conv2d(CLASSES, 1, BERTH_LINEAR), x);
    x = berth_model_apply(model, berth_global_average_pooling2d(), x);
    x = berth_model_apply(model, berth_activation(BERTH_SOFTMAX), x);
    berth_model_set_outputs(model, &x, 1);
    return model;
}

/* ResNet's layers have the names that keras.applications gives them. */
typedef struct {
    berth_model *model;
    char prefix[48];
} resnet;

static berth_config *named(const resnet *self, const char *part, const char *suffix,
                           berth_config *layer) {
    char name[sizeof self->prefix + 16];
    snprintf(name, sizeof name, "%s%s_%s", self->prefix, part, suffix);
    return berth_set_text(layer, "name", name);
}

static berth_value *conv_norm(const resnet *self, const char *part, berth_config *conv,
                              berth_value *x) {
    berth_config *norm = berth_set_number(berth_batch_normalization(), "epsilon", 1.001e-5);
    x = berth_model_apply(self->model, named(self, part, "conv", conv), x);
    return berth_model_apply(self->model, named(self, part, "bn", norm), x);
}

static berth_value *rectify(const resnet *self, const char *part, const char *suffix,
                            berth_value *x) {
    return berth_model_apply(self->model, named(self, part, suffix, berth_activation(BERTH_RELU)),
                             x);
}

static berth_config *strided(int64_t filters, int64_t size, int64_t stride) {
    return berth_set_number(berth_conv2d(filters, size, BERTH_LINEAR), "strides", (double)stride);
}

static berth_value *bottleneck(const resnet *self, berth_value *x, int64_t filters, int64_t stride,
                               bool projects) {
    berth_value *sides[2];
    sides[0] = projects ? conv_norm(self, "_0", strided(4 * filters, 1, stride), x) : x;
    x = rectify(self, "_1", "relu", conv_norm(self, "_1", strided(filters, 1, stride), x));
    x = rectify(self, "_2", "relu", conv_norm(self, "_2", same(strided(filters, 3, 1)), x));
    sides[1] = conv_norm(self, "_3", strided(4 * filters, 1, 1), x);
    x = berth_model_merge(self->model, named(self, "", "add", berth_add()), sides, 2);
    return rectify(self, "", "out", x);
}

berth_model *build_resnet50(berth_context *context, berth_shape input) {
    static const int blocks[RESNET_STAGES] = {3, 4, 6, 3};
    berth_model *model = berth_functional(context);
    resnet self = {model, ""};
    berth_value *x = berth_model_input(model, NULL, input);
    x = berth_model_apply(model, named(&self, "conv1", "pad", berth_zero_padding2d(3)), x);
    x = rectify(&self, "conv1", "relu", conv_norm(&self, "conv1", strided(64, 7, 2), x));
    x = berth_model_apply(model, named(&self, "pool1", "pad", berth_zero_padding2d(1)), x);
    berth_config *pool = berth_set_number(berth_max_pooling2d(3), "strides", 2);
    x = berth_model_apply(model, named(&self, "pool1", "pool", pool), x);
    for (int stage = 0; stage < RESNET_STAGES; stage++) {
        for (int block = 0; block < blocks[stage]; block++) {
            snprintf(self.prefix, sizeof self.prefix, "conv%d_block%d", stage + 2, block + 1);
            x = bottleneck(&self, x, (int64_t)64 << stage, stage > 0 && block == 0 ? 2 : 1,
                           block == 0);
        }
    }
    x = berth_model_apply(model,
                          berth_set_text(berth_global_average_pooling2d(), "name", "avg_pool"), x);
    x = berth_model_apply(
        model, berth_set_text(berth_dense(CLASSES, BERTH_SOFTMAX), "name", "predictions"), x);
    berth_model_set_outputs(model, &x, 1);
    return model;
}

berth_model *build_lstm_small(berth_context *context, berth_shape input) {
    berth_model *model = berth_sequential(context, input);
    berth_model_add(model, berth_set_flag(berth_lstm(64), "return_sequences", true));
    berth_model_add(model, berth_lstm(64));
    return add_classes(model);
}

static berth_value *add_and_normalize(berth_model *model, berth_value *x, berth_value *branch) {
    berth_value *sum = berth_model_merge(model, berth_add(), (berth_value *[]){x, branch}, 2);
    return berth_model_apply(model, berth_layer_normalization(), sum);
}

berth_model *build_transformer_small(berth_context *context, berth_shape input) {
    enum { BLOCKS = 2, HEADS = 4, HEAD_SIZE = 16, FEED_FORWARD = 128 };
    berth_model *model = berth_functional(context);
    berth_value *x = berth_model_input(model, NULL, input);
    int64_t width = input.rank > 0 ? input.dims[input.rank - 1] : 1;
    for (int block = 0; block < BLOCKS; block++) {
        berth_value *branch = berth_model_merge(model, berth_multi_head_attention(HEADS, HEAD_SIZE),
                                                (berth_value *[]){x, x}, 2);
        x = add_and_normalize(model, x, branch);
        branch = berth_model_apply(model, berth_dense(FEED_FORWARD, BERTH_RELU), x);
        branch = berth_model_apply(model, berth_dense(width, BERTH_LINEAR), branch);
        x = add_and_normalize(model, x, branch);
    }
    x = berth_model_apply(model, berth_global_average_pooling1d(), x);
    x = berth_model_apply(model, berth_dense(CLASSES, BERTH_SOFTMAX), x);
    berth_model_set_outputs(model, &x, 1);
    return model;
}
