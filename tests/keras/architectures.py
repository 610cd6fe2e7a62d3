"""Draws random Functional models from all the deterministic layers."""

import random

import keras
import numpy as np
from case import bits, classes, draw_case, numbers, unwrap
from cases.layers import ACTIVATIONS
from keras import layers as kl

SAMPLES = 6
IDS = 7
LARGEST_SIDE = 12  # Layers that enlarge an image are not drawn beyond this.


def pick(*choices):
    return random.choice(choices)


def flip():
    return pick(False, True)


def width():
    return random.randint(3, 6)


def last_step():
    return {"activation": random.choice(ACTIVATIONS) if flip() else None, "use_bias": flip()}


def window(shape, paddings=("valid", "same")):
    """A kernel that fits in `shape`, with strides or a dilation but, as Keras demands, not both."""
    sides = shape[:-1]
    step = pick("strides", "dilation_rate") if min(sides) >= 5 else "strides"
    kernel = [random.randint(1, min(3, side)) for side in sides]
    return {"kernel_size": kernel, "padding": pick(*paddings), step: pick(1, 1, 2), **last_step()}


def convolution(layer, shape, *paddings):
    groups = pick(1, 1, *(n for n in (2, 3) if shape[-1] % n == 0))
    return layer(groups * pick(3, 4), groups=groups, **window(shape, ("valid", "same", *paddings)))


def pooling(layer, shape):
    size = [random.randint(min(2, side), min(3, side)) for side in shape[:-1]]
    return layer(size, pick(None, 1, 2), pick("valid", "same"))


def recurrent(**options):
    layer, own = pick((kl.LSTM, {}), (kl.GRU, {"reset_after": flip()}), (kl.SimpleRNN, {}))
    activation = pick("tanh", "relu")
    return layer(width(), activation, use_bias=flip(), return_sequences=True, **own, **options)


def axis(shape):
    return random.randint(1, len(shape))


def edges(shape, most):
    return [(random.randint(0, most(side)), random.randint(0, most(side))) for side in shape[:-1]]


def on_itself(layer):
    return lambda x: layer(x, x, use_causal_mask=flip())


def as_pair(layer, **flags):
    return lambda x: layer([x, x], **flags)


# Each of these draws a layer for a sample's shape.
KEEP_SHAPE = [
    lambda s: kl.BatchNormalization(pick(-1, axis(s)), 0.9, center=flip(), scale=flip()),
    lambda s: kl.LayerNormalization(center=flip(), scale=flip()),
    lambda s: kl.LayerNormalization(rms_scaling=True),
    lambda s: kl.GroupNormalization(1, axis(s), center=flip(), scale=flip()),
    lambda s: kl.RMSNormalization(),
    lambda s: kl.UnitNormalization(),
    lambda s: kl.Normalization(pick(None, axis(s)), invert=flip()),
    lambda s: kl.Rescaling(random.uniform(0.5, 1.5), random.uniform(-1, 1)),
    lambda s: kl.Activation(random.choice(ACTIVATIONS)),
    lambda s: kl.ReLU(pick(None, 1.5), pick(0, 0.2), pick(0, 0.3)),
    lambda s: kl.LeakyReLU(random.random()),
    lambda s: kl.PReLU(shared_axes=pick(None, [axis(s)])),
    lambda s: kl.ELU(random.random()),
    lambda s: kl.Softmax(),
    lambda s: kl.Dense(s[-1], **last_step()),
]
SEQUENCES = [
    lambda s: convolution(kl.Conv1D, s, "causal"),
    lambda s: convolution(kl.Conv1D, s, "causal"),
    lambda s: pooling(kl.MaxPooling1D, s),
    lambda s: pooling(kl.AveragePooling1D, s),
    lambda s: kl.Reshape((-1, 1, s[-1])),
    lambda s: kl.EinsumDense("abc,bcd->abd", (s[0], width()), bias_axes=pick(None, "d", "bd")),
    lambda s: on_itself(kl.MultiHeadAttention(pick(1, 2), width(), use_bias=flip())),
    lambda s: on_itself(kl.GroupQueryAttention(width(), 4, pick(1, 2), use_gate=flip())),
    lambda s: as_pair(kl.Attention(flip(), pick("dot", "concat")), use_causal_mask=flip()),
    lambda s: as_pair(kl.AdditiveAttention(flip())),
    lambda s: as_pair(kl.Dot(1, normalize=True)),
    lambda s: kl.DepthwiseConv1D(depth_multiplier=pick(1, 2), **window(s)),
    lambda s: kl.SeparableConv1D(width(), **window(s)),
    lambda s: kl.Cropping1D(*edges(s, lambda side: side // 4)),
    lambda s: recurrent(go_backwards=flip()),
    lambda s: kl.Bidirectional(recurrent(), pick("concat", "sum", "mul", "ave")),
    lambda s: kl.TimeDistributed(kl.Dense(width(), **last_step())),
]
IMAGES = [
    lambda s: convolution(kl.Conv2D, s),
    lambda s: convolution(kl.Conv2D, s),
    lambda s: kl.DepthwiseConv2D(depth_multiplier=pick(1, 2), **window(s)),
    lambda s: kl.SeparableConv2D(width(), depth_multiplier=pick(1, 2), **window(s)),
    lambda s: pooling(kl.MaxPooling2D, s),
    lambda s: pooling(kl.AveragePooling2D, s),
    lambda s: kl.Cropping2D(edges(s, lambda side: side // 4)),
    lambda s: kl.Permute((2, 1, 3)),
    lambda s: kl.Resizing(width(), width(), pick("bilinear", "bicubic"), antialias=flip()),
    lambda s: kl.CenterCrop(width(), width(), pick("channels_last", "channels_first")),
]
VOLUMES = [
    lambda s: kl.Conv3D(width(), **window(s) | {"dilation_rate": 1}),
    lambda s: pooling(kl.AveragePooling3D, s),
    lambda s: pooling(kl.MaxPooling3D, s),
    lambda s: kl.Cropping3D(edges(s, lambda side: side // 3)),
]
ENLARGE_SEQUENCES = [
    lambda s: kl.Conv1DTranspose(width(), pick(2, 3), pick(1, 2), pick("valid", "same")),
    lambda s: kl.UpSampling1D(2),
    lambda s: kl.ZeroPadding1D(*edges(s, lambda side: 2)),
]
ENLARGE_VOLUMES = [
    lambda s: kl.Conv3DTranspose(width(), pick(2, 3), (2, 1, 1), pick("valid", "same")),
    lambda s: kl.UpSampling3D((2, 1, 1)),
    lambda s: kl.ZeroPadding3D(edges(s, lambda side: 1)),
]
ENLARGE = [
    lambda s: kl.Conv2DTranspose(width(), pick(2, 3), pick(1, 2), pick("valid", "same")),
    lambda s: kl.UpSampling2D((pick(1, 2), 2), interpolation=pick("nearest", "bilinear")),
    lambda s: kl.ZeroPadding2D(edges(s, lambda side: 2)),
]
TO_VECTOR = {
    2: [kl.Flatten, kl.GlobalMaxPooling1D, kl.GlobalAveragePooling1D],
    3: [kl.Flatten, kl.GlobalMaxPooling2D, kl.GlobalAveragePooling2D],
    4: [kl.Flatten, kl.GlobalMaxPooling3D, kl.GlobalAveragePooling3D],
}
MERGES = [kl.Add, kl.Subtract, kl.Multiply, kl.Average, kl.Concatenate]


def single(x, depth):
    shape = x.shape[1:]
    spatial = {
        1: [lambda s: kl.Dense(width(), **last_step())],
        2: SEQUENCES + (ENLARGE_SEQUENCES if shape[0] <= LARGEST_SIDE else []),
        3: IMAGES + (ENLARGE if max(shape[:2]) <= LARGEST_SIDE else []),
        4: VOLUMES + (ENLARGE_VOLUMES if max(shape[:3]) <= LARGEST_SIDE / 2 else []),
    }[len(shape)]
    return random.choice(pick(spatial, spatial, KEEP_SHAPE))(shape)(x)


def conform(x, shape):
    """Projects `x` to the shape of another branch."""
    if x.shape[:-1] == shape[:-1]:
        return x if x.shape == shape else kl.Dense(shape[-1])(x)
    narrow = kl.Dense(width())(kl.Flatten()(x))
    return kl.Reshape(shape[1:])(kl.Dense(int(np.prod(shape[1:])))(narrow))


def join(x, y):
    return random.choice(MERGES)()([x, conform(y, x.shape)])


def branched(x, depth):
    return join(chain(x, depth + 1), pick(lambda: x, lambda: chain(x, depth + 1))())


def shared(x, depth):
    layer = random.choice(KEEP_SHAPE)(x.shape[1:])
    return layer(kl.Dense(x.shape[-1], "tanh")(layer(x)))


def nested(x, depth):
    """None is called with training=False, which Keras 3.16 lets leak into all later layers."""
    start = keras.Input(x.shape[1:])
    inner = keras.Model(start, chain(start, depth + 1))
    inner.trainable = pick(True, True, False)
    return inner(x)


def chain(x, depth=0):
    parts = [single] * 4 + ([branched, branched, shared, nested] if depth < 2 else [])
    for _ in range(random.randint(3, 5) if depth == 0 else random.randint(1, 2)):
        x = random.choice(parts)(x, depth)
    return x


def draw_input():
    """An input, its samples, and the value that the layers start from."""
    image = (random.randint(5, 9), random.randint(5, 9), width())
    shape = pick(image, image, (11, width()), (9,), (4, 3, 5, 2))
    x = keras.Input(shape)
    if len(shape) == 1:
        ids = np.random.randint(IDS, size=(SAMPLES, *shape)).astype("int32")
        return x, ids, kl.Embedding(IDS, width())(x)
    return x, np.random.normal(size=(SAMPLES, *shape)).round(2).astype("float32"), x


def draw_output(x):
    """An output, its loss, and what draws its targets."""
    if len(x.shape) > 2:
        x = random.choice(TO_VECTOR[len(x.shape) - 1])()(x)
    activation, loss, targets = pick(
        ("softmax", "sparse_categorical_crossentropy", classes),
        ("sigmoid", "binary_crossentropy", bits),
        (None, pick("mse", "huber"), numbers),
    )
    return kl.Dense(width(), activation)(single(x, 0)), loss, targets


def draw_architecture():
    """A case that takes one step of SGD."""
    inputs, samples, starts = zip(*(draw_input() for _ in range(pick(1, 1, 2))), strict=True)
    trunk = chain(starts[0])
    for other in starts[1:]:
        trunk = join(trunk, chain(other, 1))
    ends = [trunk, chain(trunk, 1)][: pick(1, 1, 2)]
    outputs, losses, targets = zip(*map(draw_output, ends), strict=True)
    return draw_case(
        keras.Model(unwrap(inputs), unwrap(outputs)),
        targets,
        inputs=list(samples),
        samples=SAMPLES,
        loss=unwrap(losses),
        fit={"epochs": 1, "batch_size": SAMPLES, "changes": "whole"},
    )
