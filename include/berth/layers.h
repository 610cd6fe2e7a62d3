/** @file
 * The configs of layers, with their initializers, regularizers and constraints.
 *
 * Every layer also has `name`, `trainable` (true) and `activity_regularizer` (none). A weight W
 * has `W_initializer` and, if it is trained, `W_regularizer` and `W_constraint` (none):
 * `kernel_initializer`, for one.
 * Kernels start as "glorot_uniform", and the rest as in Keras. Axes are counted with the batch as
 * axis 0, or from the end if negative. Images are height x width x channels, and sequences are
 * steps x channels, and volumes are depth x height x width x channels. As in Keras, the layers that
 * convolve, pool, pad, crop, enlarge, flatten or augment those have `data_format` ("channels_last",
 * or "channels_first"), but for `Cropping1D`, `UpSampling1D` and `SpatialDropout1D`.
 *
 * A layer's other forms, such as `Cropping1D` or `Conv3DTranspose`, have the same options and come
 * from berth_config_from_class(). So do `AlphaDropout`, `GaussianDropout`, `ThresholdedReLU` and
 * `ActivityRegularization`.
 *
 * For files from earlier versions of Keras, every layer has `activity_reduction`
 * ("sum_over_batch_size", or "sum") and `penalized_if_frozen` (false), and `BatchNormalization` has
 * `moving_variance_ddof` (none). docs/keras.md describes them.
 */
#ifndef BERTH_LAYERS_H
#define BERTH_LAYERS_H

#include "berth/config.h"
#include "berth/tensor.h"

BERTH_BEGIN_DECLARATIONS

/** A layer's last step. As text each is its name in lower case, such as "hard_sigmoid".
 * There is also "keras2_hard_sigmoid", which is x / 5 + 1 / 2, held between 0 and 1. */
typedef enum berth_activation_function {
    BERTH_LINEAR = 0,
    BERTH_RELU = 1,
    BERTH_SIGMOID = 2,
    BERTH_TANH = 3,
    BERTH_SOFTMAX = 4,
    BERTH_RELU6 = 5,
    BERTH_LEAKY_RELU = 6, /**< With a slope of 0.2. */
    BERTH_ELU = 7,
    BERTH_SELU = 8,
    BERTH_GELU = 9,
    BERTH_SILU = 10,
    BERTH_SOFTPLUS = 11,
    BERTH_HARD_SIGMOID = 12,
    BERTH_HARD_SILU = 13,
    BERTH_LOG_SOFTMAX = 14,
    BERTH_MISH = 15,
    BERTH_CELU = 16,
    BERTH_EXPONENTIAL = 17,
    BERTH_GLU = 18, /**< The first half of the last axis, times the sigmoid of the second. */
    BERTH_HARD_SHRINK = 19,
    BERTH_HARD_TANH = 20,
    BERTH_LOG_SIGMOID = 21,
    BERTH_SOFT_SHRINK = 22,
    BERTH_SOFTSIGN = 23,
    BERTH_SPARSE_PLUS = 24,
    BERTH_SPARSE_SIGMOID = 25,
    BERTH_SPARSEMAX = 26,
    BERTH_SQUAREPLUS = 27,
    BERTH_TANH_SHRINK = 28
} berth_activation_function;

/** Stands for a size that the data decides, as Keras's `None` does: in an input's shape, and in
 * the shapes that follow from it. No weight may depend on such a size. */
#define BERTH_OPEN_SIZE (-1)

/** `InputLayer`: `shape`, which is one sample's and may have open sizes; `dtype` ("float32"; or
 * "float64", "int32", "int64" or "uint8", the last three of which drop fractions); and `open_axes`
 * (none), further axes that take any size, and whose sizes in `shape` are only the usual ones. */
BERTH_API berth_config *berth_input(berth_shape shape);

/** `Dense`, over the last axis: `units`, `activation`, `use_bias` (true). Weights: `kernel`,
 * `bias`. */
BERTH_API berth_config *berth_dense(int64_t units, berth_activation_function activation);

/** `Embedding`, which turns each id below `input_dim` into `output_dim` values. An id that a layer
 * computed gives NaNs if it is out of range. With `mask_zero` (false) the places of the id 0 are
 * masked. Weights: `embeddings`. */
BERTH_API berth_config *berth_embedding(int64_t input_dim, int64_t output_dim);

/** `Masking`, which masks each place whose values along the last axis all equal `mask_value`, and
 * makes those 0. docs/keras.md says what later layers, losses and metrics do with a mask. */
BERTH_API berth_config *berth_masking(double mask_value);

/** `TimeDistributed`, which applies its `layer` to each step of a sample, and takes over that
 * config. It has that layer's weights, under names such as "layer/kernel". */
BERTH_API berth_config *berth_time_distributed(berth_config *layer);

/** `LSTM`, on sequences of steps x features: `units`, `activation` ("tanh"), `recurrent_activation`
 * ("sigmoid"), `use_bias` and `unit_forget_bias` (true), `dropout` and `recurrent_dropout` (0), and
 * the flags `return_sequences`, `return_state`, `go_backwards`, `zero_output_for_mask` and
 * `stateful`, which needs a `state_batch_size`. A call may give `initial_state`, a list of its two
 * states. Weights: `cell/kernel`, `cell/recurrent`, `cell/bias`. */
BERTH_API berth_config *berth_lstm(int64_t units);

/** `GRU`, which has one state, and `reset_after` (true) in place of `unit_forget_bias`. */
BERTH_API berth_config *berth_gru(int64_t units);

/** `SimpleRNN`, which has one state and no gates. */
BERTH_API berth_config *berth_simple_rnn(int64_t units);

/** `Bidirectional`, which runs one of those three each way, and takes over that config:
 * `merge_mode` ("concat", or "sum", "mul", "ave" or none), `backward_layer` (none, for the same
 * options). Weights: those of the layer, under "forward_layer/" and "backward_layer/". */
BERTH_API berth_config *berth_bidirectional(berth_config *layer);

/** `Conv2D`: `filters`, `kernel_size`, `activation`, `strides` (1), `dilation_rate` (1), `groups`
 * (1), `padding` ("valid", or "same"), `use_bias` (true). Weights: `kernel`, `bias`. */
BERTH_API berth_config *berth_conv2d(int64_t filters, int64_t kernel_size,
                                     berth_activation_function activation);

/** `Conv1D`: the same for sequences, where `padding` may also be "causal". */
BERTH_API berth_config *berth_conv1d(int64_t filters, int64_t kernel_size,
                                     berth_activation_function activation);

/** `Conv3D`: as `Conv2D`, for volumes. */
BERTH_API berth_config *berth_conv3d(int64_t filters, int64_t kernel_size,
                                     berth_activation_function activation);

/** `DepthwiseConv2D`: as `Conv2D`, with `depth_multiplier` (1) in place of `filters` and `groups`.
 * Weights: `depthwise`, `bias`. */
BERTH_API berth_config *berth_depthwise_conv2d(int64_t kernel_size,
                                               berth_activation_function activation);

/** `SeparableConv2D`: as `DepthwiseConv2D`, with `filters`. Weights: `depthwise`, `pointwise`,
 * `bias`. */
BERTH_API berth_config *berth_separable_conv2d(int64_t filters, int64_t kernel_size,
                                               berth_activation_function activation);

/** `Conv2DTranspose`: as `Conv2D`, with `output_padding` (none) in place of `groups`. */
BERTH_API berth_config *berth_conv2d_transpose(int64_t filters, int64_t kernel_size,
                                               berth_activation_function activation);

/** `MaxPooling2D`: `pool_size`, `strides` (the pool's size), `padding` ("valid", or "same"). */
BERTH_API berth_config *berth_max_pooling2d(int64_t pool_size);
/** `MaxPooling1D`, with the same options. */
BERTH_API berth_config *berth_max_pooling1d(int64_t pool_size);
/** `MaxPooling3D`, with the same options. */
BERTH_API berth_config *berth_max_pooling3d(int64_t pool_size);
/** `AveragePooling2D`, with the same options. */
BERTH_API berth_config *berth_average_pooling2d(int64_t pool_size);
/** `AveragePooling1D`, with the same options. */
BERTH_API berth_config *berth_average_pooling1d(int64_t pool_size);

/** `GlobalMaxPooling2D`: `keepdims` (false). */
BERTH_API berth_config *berth_global_max_pooling2d(void);
/** `GlobalMaxPooling1D`: `keepdims` (false). */
BERTH_API berth_config *berth_global_max_pooling1d(void);
/** `GlobalAveragePooling2D`: `keepdims` (false). */
BERTH_API berth_config *berth_global_average_pooling2d(void);
/** `GlobalAveragePooling1D`: `keepdims` (false). */
BERTH_API berth_config *berth_global_average_pooling1d(void);
/** `GlobalAveragePooling3D`: `keepdims` (false). */
BERTH_API berth_config *berth_global_average_pooling3d(void);

/** `BatchNormalization`: `axis` (-1), `momentum` (0.99), `epsilon` (0.001), `center` (true),
 * `scale` (true), `synchronized` (false). Weights: `gamma`, `beta`, `moving_mean`,
 * `moving_variance`. Unless it is trainable it uses its moving statistics in training too. */
BERTH_API berth_config *berth_batch_normalization(void);

/** `LayerNormalization`: `axis` (-1; or a list), `epsilon` (0.001), `center` (true), `scale`
 * (true), `rms_scaling` (false). Weights: `gamma`, `beta`. */
BERTH_API berth_config *berth_layer_normalization(void);

/** `GroupNormalization`: `groups` (-1 for one of each channel), `axis` (-1), `epsilon` (0.001),
 * `center` (true), `scale` (true). Weights: `gamma`, `beta`. */
BERTH_API berth_config *berth_group_normalization(int64_t groups);

/** `RMSNormalization`: `axis` (-1; or a list of the last few), `epsilon` (1e-6). Weights: `scale`.
 */
BERTH_API berth_config *berth_rms_normalization(void);

/** `UnitNormalization`, which divides by the Euclidean norm: `axis` (-1; or a list). */
BERTH_API berth_config *berth_unit_normalization(void);

/** `MultiHeadAttention`: `num_heads`, `key_dim`, `value_dim`, `dropout` (0), `use_bias` (true),
 * `use_gate` (false), `output_shape`, `attention_axes`, `sliding_window`, `seed`. It is called on a
 * `query`, a `value` and perhaps a `key`, and berth_layer_apply_with() adds an `attention_mask` and
 * the flags `use_causal_mask` and `return_attention_scores`. Weights: `query_dense/kernel`,
 * `query_dense/bias`, and the same for `key`, `_gate`, `value` and `output`. */
BERTH_API berth_config *berth_multi_head_attention(int64_t num_heads, int64_t key_dim);

/** `Attention`, on a list of a query, a value and perhaps a key, and with the same flags:
 * `use_scale` (false), `score_mode` ("dot" or "concat"), `dropout` (0), `seed`. Weights: `scale`,
 * `concat_score_weight`. */
BERTH_API berth_config *berth_attention(void);

/** `AdditiveAttention`, which is called in the same way: `use_scale` (true), `dropout` (0), `seed`.
 * Weights: `scale`. */
BERTH_API berth_config *berth_additive_attention(void);

/** `EinsumDense`: `equation`, such as "abc,cd->abd"; `output_shape`, without the batch or an
 * ellipsis, in which BERTH_OPEN_SIZE is the input's size; `bias_axes` (none), `activation`.
 * Weights: `kernel`, `bias`. */
BERTH_API berth_config *berth_einsum_dense(const char *equation, berth_shape output_shape);

/** `Normalization`, by fixed statistics: `axis` (-1; or a list, or none), `invert` (false), `mean`
 * and `variance`. Without those two, they and a `count` are its weights: see berth_model_adapt().
 */
BERTH_API berth_config *berth_normalization(void);

/** `Rescaling`: `scale` and `offset`, each a number or a list along the last axis. */
BERTH_API berth_config *berth_rescaling(double scale, double offset);

/** `Resizing`: `height`, `width`, `interpolation` ("bilinear"; or "nearest", "bicubic", "lanczos3",
 * "lanczos5" or "area"), `antialias` (false), and either `crop_to_aspect_ratio` (false) or
 * `pad_to_aspect_ratio` (false) with `fill_value` (0). */
BERTH_API berth_config *berth_resizing(int64_t height, int64_t width);
/** `CenterCrop`: `height`, `width`. A smaller image is cut to those proportions, and enlarged. */
BERTH_API berth_config *berth_center_crop(int64_t height, int64_t width);

/** `Dropout`: `rate`, from 0 to 1; `noise_shape` (none), which has the batch's axis too, with 1
 * where a draw is shared and otherwise BERTH_OPEN_SIZE; and `seed` (none: it then comes from the
 * model's). This layer and those down to berth_random_crop() act only in training. */
BERTH_API berth_config *berth_dropout(double rate);
/** `SpatialDropout2D`, which drops whole channels: `rate`, `seed`. */
BERTH_API berth_config *berth_spatial_dropout2d(double rate);
/** `SpatialDropout1D`: the same for sequences. */
BERTH_API berth_config *berth_spatial_dropout1d(double rate);
/** `GaussianNoise`: `stddev`, `seed`. */
BERTH_API berth_config *berth_gaussian_noise(double stddev);
/** `RandomFlip`: `mode` ("horizontal", "vertical" or "horizontal_and_vertical"), `seed`. */
BERTH_API berth_config *berth_random_flip(const char *mode);
/** `RandomTranslation`: `height_factor` and `width_factor`, each a share of the image either way or
 * a list of two bounds; `fill_mode` ("reflect"; or "wrap", "nearest" or "constant"), `fill_value`
 * (0), `interpolation` ("bilinear", or "nearest"), `seed`. */
BERTH_API berth_config *berth_random_translation(double height_factor, double width_factor);
/** `RandomRotation`: `factor`, a share of a full turn either way or a list of two bounds; and the
 * other options of `RandomTranslation`. */
BERTH_API berth_config *berth_random_rotation(double factor);
/** `RandomZoom`: as `RandomTranslation`, where a positive factor zooms out. This sets
 * `height_factor`. Without a `width_factor` (none), images keep their proportions. */
BERTH_API berth_config *berth_random_zoom(double factor);
/** `RandomContrast`: `factor`, by which the contrast may rise, or a list of how far it may fall and
 * rise; `value_range` (none, which is 0 to 255), within which the result is held; `seed`. */
BERTH_API berth_config *berth_random_contrast(double factor);
/** `RandomBrightness`: `factor`, a share of the range either way or a list of two bounds;
 * `value_range` and `seed` likewise. */
BERTH_API berth_config *berth_random_brightness(double factor);
/** `RandomCrop`, which draws one place for each batch: `height`, `width`, `seed`, and
 * `at_inference` ("unchanged", as in Keras 3.16; "crop_and_resize", as in Keras 2.7 to 3.5; or
 * "slice" or "resize_and_crop"). */
BERTH_API berth_config *berth_random_crop(int64_t height, int64_t width);

/** `Flatten`. */
BERTH_API berth_config *berth_flatten(void);
/** `Reshape`: `target_shape`, in which one size may be -1. */
BERTH_API berth_config *berth_reshape(berth_shape target_shape);
/** `Permute`: `dims`, a sample's axes from 1 in their new order, as in `BERTH_SHAPE(2, 1)`. */
BERTH_API berth_config *berth_permute(berth_shape dims);
/** `RepeatVector`, which makes a sequence of `n` steps from a vector. */
BERTH_API berth_config *berth_repeat_vector(int64_t n);
/** `ZeroPadding2D`: `padding`, for each edge. */
BERTH_API berth_config *berth_zero_padding2d(int64_t padding);
/** `Cropping2D`: `cropping`, for each edge. */
BERTH_API berth_config *berth_cropping2d(int64_t cropping);
/** `UpSampling2D`: `size`, `interpolation` ("nearest", or any of `Resizing`'s). */
BERTH_API berth_config *berth_up_sampling2d(int64_t size);
/** `UpSampling1D`: `size`. */
BERTH_API berth_config *berth_up_sampling1d(int64_t size);

/** `Add`. This layer and the next four take several inputs; see berth_model_merge(). */
BERTH_API berth_config *berth_add(void);
/** `Subtract`: the first input less the second. */
BERTH_API berth_config *berth_subtract(void);
/** `Multiply`. */
BERTH_API berth_config *berth_multiply(void);
/** `Average`. */
BERTH_API berth_config *berth_average(void);
/** `Maximum`. Where inputs tie, the first gets the gradient. */
BERTH_API berth_config *berth_maximum(void);
/** `Minimum`, in the same way. */
BERTH_API berth_config *berth_minimum(void);
/** `Concatenate`: `axis`. */
BERTH_API berth_config *berth_concatenate(int axis);
/** `Dot`, of two inputs: `axes` (or a list, with one for each), `normalize` (false). */
BERTH_API berth_config *berth_dot(int axes);

/** `Activation`: `activation`. */
BERTH_API berth_config *berth_activation(berth_activation_function activation);
/** `ReLU`: `max_value` (none), `negative_slope` (0), `threshold` (0). */
BERTH_API berth_config *berth_relu(void);
/** `LeakyReLU`: `negative_slope`, which is 0.3 by default in Keras. */
BERTH_API berth_config *berth_leaky_relu(double negative_slope);
/** `PReLU`: `shared_axes` (none). Weights: `alpha`. */
BERTH_API berth_config *berth_prelu(void);
/** `ELU`: `alpha`. */
BERTH_API berth_config *berth_elu(double alpha);
/** `Softmax`: `axis` (or a list). A `mask` in its call has as many axes as its input. */
BERTH_API berth_config *berth_softmax(int axis);

/** The initializer `Constant`: `value`. Make the others by name:
 *
 * | Name | Options |
 * |---|---|
 * | "zeros", "ones" | |
 * | "glorot_", "he_" or "lecun_", then "uniform" or "normal" | `seed` |
 * | "variance_scaling" | `scale` (1), `mode` ("fan_in"), `distribution`, `seed` |
 * | "random_normal", "truncated_normal" | `mean` (0), `stddev` (0.05), `seed` |
 * | "random_uniform" | `minval` (-0.05), `maxval` (0.05), `seed` |
 * | "orthogonal" | `gain` (1), `seed` |
 * | "IdentityInitializer", or "identity" to berth_set_text() | `gain` (1) |
 */
BERTH_API berth_config *berth_constant(double value);

/** The regularizer `L1L2`, which adds `l1` * sum(|w|) + `l2` * sum(w * w) to the loss. By name
 * there are also "l1" and "l2", each with a factor of 0.01; and "orthogonal_regularizer", for a
 * weight that is a matrix: `factor` (0.01), `mode` ("rows", or "columns"). */
BERTH_API berth_config *berth_l1_l2(double l1, double l2);

/** The constraint `MaxNorm`: `max_value`, and `axis` (0; or a list, or none for all), along which
 * the weight's norms are taken. A model applies a weight's constraint after each step of training.
 * By name there are also "non_neg"; "unit_norm", with `axis`; and "min_max_norm", with `min_value`
 * (0), `max_value` (1), `rate` (1) and `axis`. */
BERTH_API berth_config *berth_max_norm(double max_value);

BERTH_END_DECLARATIONS

#endif
