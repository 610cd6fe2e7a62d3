/** @file
 * Configs: descriptions of layers, optimizers, losses and metrics, in Keras's names and defaults.
 *
 * A config is handed to the call that uses it, which owns it from then on, even if it fails.
 * Setters return their config, so that they nest, and a mistake is reported by that call:
 *
 *     berth_model_add(model, berth_set_text(berth_conv2d(32, 3, BERTH_RELU), "padding", "same"));
 *
 * Each constructor lists its options and their defaults. Every layer also has `name`.
 */
#ifndef BERTH_CONFIG_H
#define BERTH_CONFIG_H

#include "berth/base.h"

BERTH_BEGIN_DECLARATIONS

/** A class and its options. It belongs to no context. A constructor never returns NULL: running out
 * of memory is one more mistake that is reported later. */
typedef struct berth_config berth_config;

/** A config with its defaults, by Keras's class name ("Conv2D") or short name ("adam", "mse"). */
BERTH_API berth_config *berth_config_create(const char *class_name);

/** Releases a config that was never handed on. */
BERTH_API void berth_config_destroy(berth_config *config);

/** Sets a numeric option. For an option that is a pair it sets both halves. */
BERTH_API berth_config *berth_set_number(berth_config *config, const char *name, double value);

/** Sets an option that has a vertical and a horizontal value. */
BERTH_API berth_config *berth_set_pair(berth_config *config, const char *name, int64_t vertical,
                                       int64_t horizontal);

/** Sets an option that is true or false. */
BERTH_API berth_config *berth_set_flag(berth_config *config, const char *name, bool value);

/** Sets an option that is a name or a choice of words. */
BERTH_API berth_config *berth_set_text(berth_config *config, const char *name, const char *value);

/** A layer's last step. As text these are "linear", "relu", "sigmoid", "tanh" and "softmax". */
typedef enum berth_activation_function {
    BERTH_LINEAR = 0,
    BERTH_RELU = 1,
    BERTH_SIGMOID = 2,
    BERTH_TANH = 3,
    BERTH_SOFTMAX = 4
} berth_activation_function;

/** `Dense`, over the last axis: `units`, `activation`, `use_bias` (true). */
BERTH_API berth_config *berth_dense(int64_t units, berth_activation_function activation);

/** `Conv2D`: `filters`, `kernel_size`, `activation`, `strides` (1), `dilation_rate` (1),
 * `padding` ("valid", or "same"), `use_bias` (true). */
BERTH_API berth_config *berth_conv2d(int64_t filters, int64_t kernel_size,
                                     berth_activation_function activation);

/** `MaxPooling2D`: `pool_size`, `strides` (the pool's size), `padding` ("valid", or "same"). */
BERTH_API berth_config *berth_max_pooling2d(int64_t pool_size);

/** `Flatten`. */
BERTH_API berth_config *berth_flatten(void);

/** `Dropout`: `rate`, from 0 up to but not including 1. It acts only in training. */
BERTH_API berth_config *berth_dropout(double rate);

/** `BatchNormalization`, over the last axis: `momentum` (0.99), `epsilon` (0.001), `center`
 * (true), `scale` (true). */
BERTH_API berth_config *berth_batch_normalization(void);

/** `Activation`: `activation`. */
BERTH_API berth_config *berth_activation(berth_activation_function activation);

/** `SGD`: `learning_rate`, `momentum` (0), `nesterov` (false). */
BERTH_API berth_config *berth_sgd(double learning_rate);

/** `Adam`: `learning_rate`, `beta_1` (0.9), `beta_2` (0.999), `epsilon` (1e-7), `amsgrad`
 * (false). */
BERTH_API berth_config *berth_adam(double learning_rate);

/** The loss `SparseCategoricalCrossentropy`, for class numbers: `from_logits` (false). */
BERTH_API berth_config *berth_sparse_categorical_crossentropy(void);

/** The loss `MeanSquaredError`. */
BERTH_API berth_config *berth_mean_squared_error(void);

/** The metric "accuracy": the share of samples whose highest score is at their class number. */
BERTH_API berth_config *berth_accuracy(void);

/** The metric `RootMeanSquaredError`. */
BERTH_API berth_config *berth_root_mean_squared_error(void);

BERTH_END_DECLARATIONS

#endif
