"""Normalizing over a batch, or within a sample."""

import math

from keras_berth.engine import nodes
from keras_berth.src.ops import numpy
from keras_berth.src.ops.numpy.elementwise import on_floats
from keras_berth.src.tensor import Operand, Option, Tensor, axes_of, convert, float_type, node_as


def moments(
    x: Operand, axes: Option, keepdims: bool = False, synchronized: bool = False
) -> tuple[Tensor, Tensor]:
    x = convert(x, float_type(x))
    reduced = axes_of(axes, x.ndim)
    kept = [axis for axis in range(x.ndim) if axis not in reduced]
    if len(kept) != 1 or x.size == 0 or not reduced:
        return numpy.mean(x, axes, keepdims), numpy.var(x, axes, keepdims)
    found = nodes.apply_several("moments", (numpy.moveaxis(x, kept[0], -1).node,))
    shape = [n if i in kept else 1 for i, n in enumerate(x.shape) if keepdims or i in kept]
    mean, variance = (numpy.reshape(Tensor(node, x.type_name), shape) for node in found)
    return mean, variance


def batch_normalization(
    x: Operand,
    mean: Operand,
    variance: Operand,
    axis: int,
    offset: Operand = None,
    scale: Operand = None,
    epsilon: Operand = 1e-3,
) -> Tensor:
    name = float_type(x, mean)
    x = numpy.moveaxis(convert(x, name), axis, -1)
    given = (mean, variance, 1 if scale is None else scale, 0 if offset is None else offset)
    vectors = [numpy.broadcast_to(numpy.ravel(convert(v, name)), x.shape[-1:]) for v in given]
    if x.size == 0 or x.ndim < 2 or not isinstance(epsilon, float):
        mean, variance, scale, offset = vectors
        y = (x - mean) * on_floats("rsqrt")(variance + epsilon) * scale + offset
    else:
        y = Tensor(nodes.apply("batch_norm", (x.node, *(v.node for v in vectors)), epsilon), name)
    return numpy.moveaxis(y, -1, axis)


def _within_samples(
    op: str, x: Operand, weights: tuple[Operand, ...], axis: Option, epsilon: float
) -> Tensor:
    """Each weight has the shape of the axes, or broadcasts to that."""
    x = convert(x)
    if x.size == 0:
        return convert(x)
    given = numpy.expand_dims(x, 0) if x.ndim == 0 else x
    axes = sorted(axes_of(axis, given.ndim))
    last = range(given.ndim - len(axes), given.ndim)
    rows = numpy.moveaxis(given, axes, last)
    shape = rows.shape[last[0] :]

    def vector(weight: Operand) -> nodes.Node:
        weight = convert(weight)
        spread = weight if weight.size == math.prod(shape) else numpy.broadcast_to(weight, shape)
        return node_as(numpy.ravel(spread), "float32")

    flat = numpy.reshape(rows, (*rows.shape[: last[0]], math.prod(shape)))
    inputs = (flat.node, *(None if weight is None else vector(weight) for weight in weights))
    y = Tensor(nodes.apply(op, inputs, float(epsilon)), x.type_name)
    return numpy.moveaxis(numpy.reshape(y, rows.shape), last, axes)


def layer_normalization(
    x: Operand, gamma: Operand, beta: Operand, axis: Option, epsilon: float
) -> Tensor:
    gamma = 1.0 if gamma is None and beta is not None else gamma
    return _within_samples("layer_norm", x, (gamma, beta), axis, epsilon)


def rms_normalization(x: Operand, scale: Operand, axis: Option, epsilon: float) -> Tensor:
    """Keras broadcasts the scale from the last axis, whichever axes are normalized."""
    x = convert(x)
    is_last = axes_of(axis, max(x.ndim, 1)) == (max(x.ndim, 1) - 1,)
    if scale is None or (is_last and convert(scale).shape == x.shape[-1:]):
        return _within_samples("rms_norm", x, (scale,), axis, epsilon)
    return numpy.multiply(_within_samples("rms_norm", x, (None,), axis, epsilon), scale)
