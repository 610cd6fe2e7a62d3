"""Cases for keras.ops in a Functional model, and for the layers that are little more than one."""

import keras
import numpy as np
from case import draw_case, numbers
from keras import layers as kl
from keras import ops
from keras.optimizers import SGD
from keras.src.applications.convnext import LayerScale, StochasticDepth
from keras.src.applications.inception_resnet_v2 import CustomScaleLayer
from keras.src.ops.numpy import Amax, Amin

from cases.values import OTHERS, ids, padded


def mix(terms):
    """A sum in which no two terms could change places. It fuses, so a GPU has few kernels."""
    total = 0.0
    for place, term in enumerate(terms):
        total = total + term * ((-1) ** place * (0.3 + 0.02 * place))
    return total


def flat(values):
    return kl.Concatenate()([kl.Flatten()(value) for value in values])


def trained(x, outputs, **arguments):
    return draw_case(keras.Model(x, outputs), optimizer=SGD(0.02), **arguments)


def functions():
    x = keras.Input((4,))
    a, b = kl.Dense(3, "tanh")(x) * 0.9, kl.Dense(3, "sigmoid")(x) + 0.5
    anywhere = [ops.exp, ops.expm1, ops.sin, ops.cos, ops.tan, ops.arcsin, ops.arccos, ops.arctan]
    anywhere += [ops.sinh, ops.cosh, ops.tanh, ops.arcsinh, ops.arctanh, ops.erf, ops.square]
    anywhere += [ops.negative, ops.abs, ops.copy, ops.stop_gradient]
    positive = [ops.sqrt, ops.rsqrt, ops.reciprocal, ops.log, ops.log1p, ops.log2, ops.log10]
    pairs = [ops.power(b, a), a**2, 2**a, ops.arctan2(a, b), ops.maximum(a, 0.1), ops.minimum(a, b)]
    pairs += [ops.divide_no_nan(a, np.array([2, 0, -1], "float32")), ops.clip(a, -0.4, 0.3)]
    others = [ops.arccosh(b + 1), *(f(b) for f in positive), *pairs]
    return trained(x, flat([mix(f(a) for f in anywhere), mix(others)]))


def activations():
    x = keras.Input((4,))
    a = kl.Dense(6)(x) * 2.5
    plain = [ops.relu, ops.relu6, ops.sigmoid, ops.hard_sigmoid, ops.silu, ops.hard_silu, ops.selu]
    plain += [ops.softplus, ops.softsign, ops.log_sigmoid, ops.hard_tanh, ops.tanh_shrink]
    terms = [f(a) for f in (*plain, ops.gelu)]
    terms += [ops.gelu(a, False), ops.elu(a, 0.7), ops.celu(a, 0.6), ops.leaky_relu(a, 0.1)]
    return trained(x, mix([*terms, keras.activations.relu(a, 0.1, 2.0, 0.5)]))


def logic():
    """What jumps is applied to the data, which rounding cannot move across a jump."""
    x, y = keras.Input((4,)), keras.Input((4,), dtype="int32")
    above, some = x > 0.1, y != 0
    truths = [above, x >= 0.1, x < y, y <= 2, ops.equal(y, 3), ops.logical_not(some)]
    truths += [f(above, some) for f in (ops.logical_and, ops.logical_or, ops.logical_xor)]
    truths += [
        ops.isnan(ops.sqrt(x)),
        ops.isfinite(x / ops.cast(y, "float32")),
        ops.cast(x, "bool"),
    ]
    wholes = [y // 2, -y % 3, ops.cast(x * 3, "int32"), ops.cast(y * 100, "uint8") / 50]
    wholes += [ops.cumsum(y, 1), ops.where(some, y, -1), ops.ones_like(y), ops.zeros_like(x)]
    steps = [ops.floor(x), ops.ceil(x), ops.round(x), ops.round(x / 3, 1), ops.sign(x), x % 0.7071]
    total = mix([*(ops.cast(value, "float32") for value in truths + wholes), *steps])
    chosen = ops.where(above, kl.Dense(4)(x), total * 0.2)
    return trained(
        [x, y], kl.Dense(2)(flat([chosen, total * 0.2])), inputs=[numbers((4, 4)), ids()]
    )


def reductions():
    x = keras.Input((3, 4))
    a = kl.Dense(4, "tanh")(x)
    over_steps = [ops.sum, ops.max, ops.prod, ops.std, ops.logsumexp]
    over_both = [ops.mean, ops.min, ops.var, ops.norm]
    places = [ops.argmax(x, -1), ops.argmin(x, -1), ops.any(x > 1, -1), ops.all(x > -1, 2)]
    lines = [ops.cumsum(a, 1), ops.cumprod(a, -1), ops.softmax(a, 1), ops.log_softmax(a)]
    lines += [ops.normalize(a), ops.normalize(a, 1, order=1)]
    older = [Amax(1)(a), Amin(1)(a)]  # What amax() and amin() made in earlier versions.
    parts = [mix([*(f(a, axis=1) for f in over_steps), ops.norm(a, 1, 1), *older]), mix(lines)]
    parts += [mix(f(a, axis=(1, -1), keepdims=True) for f in over_both)]
    parts += [mix(ops.cast(value, "float32") for value in places)]
    return trained(x, flat(parts))


def layout():
    x = keras.Input((2, 3, 3))
    a = kl.Dense(4, "tanh")(x)
    turned = [ops.transpose(a, (0, 3, 1, 2)), ops.swapaxes(a, 1, -1), ops.moveaxis(a, 1, 3)]
    turned += [ops.flip(a, (1, 3)), ops.roll(a, -4, 2), ops.depth_to_space(a, 2)]
    small = ops.squeeze(ops.expand_dims(a[:, 0, 1:, ::-2], (1, -1)), 1)
    parts = [mix(ops.reshape(value, (-1, 24)) for value in turned), a[..., None, -1]]
    parts += [ops.tile(small, (1, 2, 1, 2)), ops.repeat(small, 2, 1), a[:, -1:0:-1, None, :2, 1]]
    parts += [ops.stack(ops.unstack(small, 2, 1)[::-1], -1), ops.concatenate([small, -small], 2)]
    return trained(x, flat(parts))


def indexing():
    x, y = keras.Input((3, 3)), keras.Input((4,), dtype="int32")
    a = kl.Dense(3, "tanh")(x)
    places = np.array([2, -3, 2], "int32")
    widths = ((0, 0), (2, 0), (1, 1))
    edges = [ops.pad(a, widths, mode) for mode in ("constant", "reflect", "symmetric")]
    parts = [mix([*edges, ops.pad(a, widths, constant_values=0.5)]), ops.take(a, places, -1)]
    parts += [ops.take(numbers((6, 2)), y, 0), ops.one_hot(y, 4, 1)]
    parts += [ops.take_along_axis(a, ops.expand_dims(y[:, :3] % 3, -1), 2)]
    parts += [kl.Embedding(6, 2)(y[:, -1]) * 5]
    return trained([x, y], flat(parts), inputs=[numbers((4, 3, 3)), ids()])


def products():
    x = keras.Input((2, 3))
    a, b = kl.Dense(3, "tanh")(x), kl.Dense(3, "tanh")(x)
    parts = [a @ ops.swapaxes(b, 1, 2), ops.matmul(a, numbers((3, 2)))]
    parts += [ops.matmul(numbers((2, 2)), b), ops.einsum("bij,bik->bkj", a, b)]
    return trained(x, flat([*parts, ops.einsum("...j,...j->...", a, b)]))


def preprocessing():
    """Each mode that a preprocess_input() has."""
    x = keras.Input((2, 2, 3))
    families = [
        keras.applications.resnet50,
        keras.applications.densenet,
        keras.applications.xception,
    ]
    caffe, *others = (family.preprocess_input(x) for family in families)
    pixels = np.random.randint(256, size=(4, 2, 2, 3)).astype("uint8")
    return trained(x, kl.Dense(2)(flat([caffe / 100, *others])), inputs=[pixels])


def extremes():
    x, y = keras.Input((4, 3)), keras.Input((4, 3))
    a, b = (kl.Dense(2, "tanh")(kl.Masking()(value)) for value in (x, y))
    plain = kl.Dense(2)(x)
    outputs = [kl.Identity()(kl.Maximum()([a, b])), kl.Minimum()([b, plain, a])]
    return trained([x, y], outputs, inputs=[padded(), padded(OTHERS)])


def application_layers():
    x = keras.Input((2, 3))
    branch = StochasticDepth(0.5)(LayerScale(0.1, 3)(kl.Dense(3, "tanh")(x)), training=False)
    return trained(x, CustomScaleLayer(0.7)([x, branch]))


OPERATIONS = {
    make.__name__: make
    for make in (
        functions,
        activations,
        logic,
        reductions,
        layout,
        indexing,
        products,
        preprocessing,
        extremes,
        application_layers,
    )
}
