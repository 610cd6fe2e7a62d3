/* The list of every class that a config can name. */
#include "model/layer.h"
#include "model/objective.h"
#include "model/optimizer.h"

const config_class *const bt_config_classes[] = {
    &bt_layer_activation.base,
    &bt_layer_batch_normalization.base,
    &bt_layer_conv2d.base,
    &bt_layer_dense.base,
    &bt_layer_dropout.base,
    &bt_layer_flatten.base,
    &bt_layer_max_pooling2d.base,
    &bt_optimizer_adam.base,
    &bt_optimizer_sgd.base,
    &bt_loss_mean_squared_error.base,
    &bt_loss_sparse_categorical_crossentropy.base,
    &bt_metric_accuracy.base,
    &bt_metric_root_mean_squared_error.base,
    NULL,
};
