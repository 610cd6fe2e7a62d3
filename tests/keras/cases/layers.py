"""Cases for the layers, activations, regularizers and initializers."""

import keras
import numpy as np
from case import UNEVEN_BATCHES, draw_case, unwrap
from keras import initializers, regularizers
from keras import layers as kl

# No two axes have the same size, so that mixing them up shows.
VECTOR = (5,)
SEQUENCE = (7, 4)
IMAGE = (6, 5, 2)
PATCH = (3, 4, 2)

ACTIVATIONS = [
    *("linear", "relu", "relu6", "leaky_relu", "elu", "selu", "gelu", "silu", "softplus"),
    *("sigmoid", "hard_sigmoid", "hard_silu", "mish", "tanh", "softmax", "log_softmax"),
]

# Inputs of this spread reach the corners at -3, 3 and 6.
WIDE = {"spread": 5.0, "samples": 8, "fit": {"batch_size": 4}}
ONE_STEP = {"epochs": 1, "batch_size": 4}


def stem(x, channels=None):
    """Weights whose change shows the gradient that the next layer passes back."""
    return kl.Dense(channels or x.shape[-1], use_bias=False)(x)


def side_by_side(shape, *layers, channels=None, **options):
    """Gives each layer a stem and an output of its own, so that none hides another's mistake."""
    x = keras.Input(shape)
    outputs = [layer(stem(x, channels)) for layer in layers]
    return draw_case(keras.Model(x, unwrap(outputs)), **options)


def pooling_1d(pool):
    return side_by_side(
        SEQUENCE, pool(2), pool(3, 2), pool(4, 2, "same"), pool(2, 3, "same"), channels=2
    )


def pooling_2d(pool):
    return side_by_side(
        IMAGE, pool(2), pool((3, 2), (1, 2)), pool(3, 2, "same"), pool((2, 4), (3, 1), "same")
    )


def global_pooling(pool, shape):
    return side_by_side(shape, pool(), pool(keepdims=True))


def merge(layer, *others):
    """Merges values of one shape, some of them twice, and broadcasts each shape of `others`."""
    x = keras.Input((3, 4))
    groups = [[stem(x), stem(x)]]
    if layer is not kl.Subtract:
        twice = stem(x)
        groups.append([twice, stem(x), twice])
    inputs = [keras.Input(shape) for shape in others]
    groups += [[stem(x), stem(other)] for other in inputs]
    model = keras.Model(unwrap([x, *inputs]), [layer()(group) for group in groups])
    return draw_case(model, optimizer=keras.optimizers.SGD(0.03))


def concatenate():
    x, y = keras.Input((2, 3, 2)), keras.Input((1, 3, 2))
    outputs = [
        kl.Concatenate()([stem(x, 1), x, stem(x, 3)]),
        kl.Concatenate(axis=1)([stem(y), stem(x)]),
        kl.Concatenate(axis=-2)([stem(y), stem(y)]),
    ]
    return draw_case(keras.Model([x, y], outputs))


def embedding():
    """Ids repeat within a batch, and the last is never used."""
    ids, one = keras.Input((3,), dtype="int32"), keras.Input((1,))
    outputs = [kl.Embedding(6, 4)(ids), kl.Dense(2)(kl.Embedding(4, 3)(one))]
    inputs = [
        np.array([[0, 2, 2], [2, 4, 1], [3, 3, 3], [0, 1, 3]], "int32"),
        np.array([[3], [0], [1], [1]], "float32"),
    ]
    return draw_case(keras.Model([ids, one], outputs), inputs=inputs)


def ties():
    """Max pooling gives a tie's gradient to the first, and global max pooling shares it out."""
    x = keras.Input(PATCH)
    pools = [kl.MaxPooling2D(2), kl.GlobalMaxPooling2D()]
    model = keras.Model(x, [pool(kl.Add()([x, kl.PReLU()(x)])) for pool in pools])
    case = draw_case(model, inputs=[np.full((4, *PATCH), -1, "float32")], fit=ONE_STEP)
    model.set_weights([np.full_like(alpha, 0.5) for alpha in model.get_weights()])
    return case


def slopes_at_zero():
    """A new model's biases are zero, so a black pixel lands exactly on an activation's corner."""
    layers = [
        *map(kl.Activation, ("relu", "relu6", "leaky_relu", "elu", "selu")),
        kl.ReLU(negative_slope=0.1),
        kl.ReLU(max_value=4, negative_slope=0.2),
        kl.LeakyReLU(),
        kl.ELU(0.4),
        kl.PReLU(),
    ]
    x = keras.Input((2,))
    outputs = [layer(kl.Dense(3, bias_regularizer="l1")(x)) for layer in layers]
    inputs = [np.array([[0, 0], [1, -2], [0, 0], [-1, 2]], "float32")]
    case = draw_case(keras.Model(x, outputs), inputs=inputs, fit=ONE_STEP)
    for weight in case.model.weights:
        if weight.name == "bias":
            weight.assign(np.zeros(3))
    return case


def initialized():
    """Only the configs matter here: a file's weights replace what they would draw."""
    kinds = [
        *(f"{kind}_{form}" for kind in ("glorot", "he", "lecun") for form in ("uniform", "normal")),
        initializers.VarianceScaling(2.0, "fan_avg", "untruncated_normal", seed=3),
        initializers.RandomNormal(0.1, 0.2),
        initializers.TruncatedNormal(-0.1, 0.3, seed=4),
        initializers.RandomUniform(-0.2, 0.4),
        initializers.Constant(0.25),
        "ones",
    ]
    pairs = zip(kinds[::2], kinds[1::2], strict=True)
    return side_by_side(
        (2,), *(kl.Dense(2, kernel_initializer=k, bias_initializer=b) for k, b in pairs)
    )


def regularized():
    l1, l2, both = regularizers.L1(0.05), regularizers.L2(0.1), regularizers.L1L2(0.03, 0.07)
    return side_by_side(
        PATCH,
        kl.Dense(1, kernel_regularizer=l1, bias_regularizer=l2),
        kl.Conv2D(2, 3, kernel_regularizer="l2", bias_regularizer=both),
        kl.DepthwiseConv2D(3, depthwise_regularizer=both),
        kl.SeparableConv2D(2, 3, depthwise_regularizer=l2, pointwise_regularizer="l1"),
        kl.BatchNormalization(gamma_regularizer=l2, beta_regularizer=l1),
        kl.PReLU(alpha_regularizer=l2),
    )


LAYERS = {
    "dense": lambda: side_by_side(
        VECTOR, kl.Dense(3), kl.Dense(1, use_bias=False), kl.Dense(4, "relu")
    ),
    "dense_on_images": lambda: side_by_side(PATCH, kl.Dense(3, "tanh")),
    "embedding": embedding,
    "conv1d": lambda: side_by_side(
        SEQUENCE,
        kl.Conv1D(2, 3, activation="relu"),
        kl.Conv1D(2, 4, strides=2, padding="same", use_bias=False),
        kl.Conv1D(2, 2, dilation_rate=3, padding="same"),
        kl.Conv1D(2, 3, dilation_rate=2, padding="causal"),
        kl.Conv1D(2, 3, strides=2, padding="causal"),
        kl.Conv1D(6, 3, strides=3, groups=2),
    ),
    "conv2d": lambda: side_by_side(
        IMAGE,
        kl.Conv2D(3, 3, activation="relu"),
        kl.Conv2D(2, (3, 2), strides=2, padding="same", use_bias=False),
        kl.Conv2D(2, (2, 3), strides=(3, 1)),
        kl.Conv2D(2, 1, strides=2),
        kl.Conv2D(2, (3, 2), dilation_rate=(2, 3)),
        kl.Conv2D(1, 2, dilation_rate=3, padding="same"),
    ),
    "conv2d_groups": lambda: side_by_side(
        PATCH,
        kl.Conv2D(4, 2, groups=2),
        kl.Conv2D(3, 3, strides=2, padding="same", groups=3),
        kl.Conv2D(6, 2, dilation_rate=2, groups=6),
        channels=6,
    ),
    "depthwise_conv2d": lambda: side_by_side(
        IMAGE,
        kl.DepthwiseConv2D(3, activation="relu6"),
        kl.DepthwiseConv2D((3, 2), 2, "same", depth_multiplier=2, use_bias=False),
        kl.DepthwiseConv2D((3, 2), dilation_rate=(2, 3), depth_multiplier=3),
    ),
    "separable_conv2d": lambda: side_by_side(
        IMAGE,
        kl.SeparableConv2D(3, 3, activation="tanh"),
        kl.SeparableConv2D(3, (3, 2), 2, "same", depth_multiplier=2, use_bias=False),
        kl.SeparableConv2D(1, 2, padding="same", dilation_rate=2),
    ),
    "conv2d_transpose": lambda: side_by_side(
        (2, 3, 2),
        kl.Conv2DTranspose(3, 2, activation="tanh"),
        kl.Conv2DTranspose(1, 3, 2, "same", use_bias=False),
        kl.Conv2DTranspose(1, (3, 2), (2, 1)),
        kl.Conv2DTranspose(1, (1, 2), (2, 3)),
        kl.Conv2DTranspose(1, 3, 2, output_padding=(1, 0)),
        kl.Conv2DTranspose(1, 3, 2, "same", output_padding=(0, 1)),
    ),
    # On a CPU, TensorFlow has this only through XLA.
    "conv2d_transpose_dilated": lambda: side_by_side(
        (2, 3, 2),
        kl.Conv2DTranspose(1, 2, dilation_rate=2),
        kl.Conv2DTranspose(2, (3, 2), padding="same", dilation_rate=(2, 3)),
        jit_compile=True,
    ),
    "max_pooling1d": lambda: pooling_1d(kl.MaxPooling1D),
    "max_pooling2d": lambda: pooling_2d(kl.MaxPooling2D),
    "max_pooling_ties": ties,
    "average_pooling1d": lambda: pooling_1d(kl.AveragePooling1D),
    "average_pooling2d": lambda: pooling_2d(kl.AveragePooling2D),
    "global_max_pooling1d": lambda: global_pooling(kl.GlobalMaxPooling1D, SEQUENCE),
    "global_max_pooling2d": lambda: global_pooling(kl.GlobalMaxPooling2D, PATCH),
    "global_average_pooling1d": lambda: global_pooling(kl.GlobalAveragePooling1D, SEQUENCE),
    "global_average_pooling2d": lambda: global_pooling(kl.GlobalAveragePooling2D, PATCH),
    "batch_normalization": lambda: side_by_side(
        PATCH,
        kl.BatchNormalization(),
        kl.BatchNormalization(momentum=0.6, epsilon=0.1, center=False),
        kl.BatchNormalization(axis=1, momentum=0.8, scale=False),
    ),
    "batch_normalization_on_vectors": lambda: side_by_side(
        VECTOR,
        kl.BatchNormalization(momentum=0.9),
        kl.BatchNormalization(momentum=0.9, center=False, scale=False),
        samples=8,
        fit={"batch_size": 4},
    ),
    "layer_normalization": lambda: side_by_side(
        (2, 3, 4),
        kl.LayerNormalization(),
        kl.LayerNormalization(axis=2, epsilon=0.1, center=False),
        kl.LayerNormalization(axis=[2, 3], scale=False),
        kl.LayerNormalization(axis=[1, 3]),
    ),
    "normalization": lambda: side_by_side(
        (3, 2),
        kl.Normalization(),
        kl.Normalization(axis=None),
        kl.Normalization(axis=(1, 2), invert=True),
        kl.Normalization(axis=1, mean=[0.5, -1.0, 0.2], variance=[2.0, 0.5, 1.5]),
        kl.Normalization(mean=0.3, variance=2.5, invert=True),
    ),
    "rescaling": lambda: side_by_side(
        (3, 2), kl.Rescaling(0.7), kl.Rescaling(-1.5, 0.4), kl.Rescaling([0.5, 2.0], [1.0, -0.3])
    ),
    "random": lambda: side_by_side(
        PATCH,
        kl.Dropout(0.3, seed=7),
        kl.SpatialDropout2D(0.4),
        kl.GaussianNoise(0.2),
        kl.RandomFlip("vertical"),
        kl.RandomTranslation(0.3, (-0.1, 0.4), "constant", "nearest", seed=8, fill_value=0.5),
        optimizer=keras.optimizers.Adam(0.01),
        fit={"changes": "none"},
    ),
    "flatten": lambda: side_by_side(PATCH, kl.Flatten()),
    "reshape": lambda: side_by_side(PATCH, kl.Reshape((4, 6)), kl.Reshape((2, -1, 3))),
    "permute": lambda: side_by_side(PATCH, kl.Permute((2, 1, 3)), kl.Permute((3, 1, 2))),
    "zero_padding2d": lambda: side_by_side(
        (2, 3, 2), kl.ZeroPadding2D(1), kl.ZeroPadding2D(((0, 2), (1, 0)))
    ),
    "cropping2d": lambda: side_by_side(IMAGE, kl.Cropping2D(1), kl.Cropping2D(((0, 3), (2, 1)))),
    "up_sampling2d": lambda: side_by_side(
        (2, 3, 2),
        kl.UpSampling2D((3, 1)),
        kl.UpSampling2D(2, interpolation="bilinear"),
        kl.UpSampling2D((1, 3), interpolation="bilinear"),
    ),
    "add": lambda: merge(kl.Add, (1, 4), (4,)),
    "subtract": lambda: merge(kl.Subtract, (3, 1)),
    "multiply": lambda: merge(kl.Multiply, (1, 4), (3, 1)),
    "average": lambda: merge(kl.Average, (1, 4)),
    "concatenate": concatenate,
    "activation": lambda: side_by_side(VECTOR, *map(kl.Activation, ACTIVATIONS), **WIDE),
    "activation_in_dense": lambda: side_by_side(
        (2,), *(kl.Dense(3, name) for name in ACTIVATIONS), spread=2.0
    ),
    "activation_at_zero": slopes_at_zero,
    "relu": lambda: side_by_side(
        VECTOR,
        kl.ReLU(),
        kl.ReLU(6),
        kl.ReLU(negative_slope=0.1),
        kl.ReLU(threshold=1.5),
        kl.ReLU(max_value=4, negative_slope=0.2, threshold=1),
        **WIDE,
    ),
    "leaky_relu": lambda: side_by_side(VECTOR, kl.LeakyReLU(), kl.LeakyReLU(1.5)),
    "prelu": lambda: side_by_side(
        PATCH, kl.PReLU(), kl.PReLU(shared_axes=[1, 2]), kl.PReLU(shared_axes=[2])
    ),
    "elu": lambda: side_by_side(VECTOR, kl.ELU(), kl.ELU(0.4)),
    "softmax": lambda: side_by_side(PATCH, kl.Softmax(), kl.Softmax(1), kl.Softmax(-2)),
    "initializers": initialized,
    "regularizers": regularized,
    "activity_regularizers": lambda: side_by_side(
        (3, 2),
        kl.Dense(2, "tanh", activity_regularizer=regularizers.L1(0.05)),
        kl.Conv1D(2, 2, activity_regularizer=regularizers.L1L2(0.02, 0.1)),
        kl.Activation("sigmoid", activity_regularizer=regularizers.L2(0.1)),
        samples=5,
        fit={"batch_size": 3},
        **UNEVEN_BATCHES,
    ),
}
