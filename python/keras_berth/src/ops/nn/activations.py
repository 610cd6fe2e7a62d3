"""Activation functions."""

import math

from keras_berth.src.ops import numpy
from keras_berth.src.ops.numpy.elementwise import on_floats
from keras_berth.src.tensor import Operand, Option, Tensor, axis_of, convert, float_type

sigmoid, silu, softplus = on_floats("sigmoid"), on_floats("silu"), on_floats("softplus")
hard_sigmoid, hard_silu = on_floats("hard_sigmoid"), on_floats("hard_silu")
selu, tanh = on_floats("selu"), numpy.tanh


def _floats(x: Operand) -> Tensor:
    return convert(x, float_type(x))


def relu(x: Operand) -> Tensor:
    x = convert(x)
    return on_floats("relu")(x) if float_type(x) == x.type_name else numpy.maximum(x, 0)


def relu6(x: Operand) -> Tensor:
    x = convert(x)
    return on_floats("relu6")(x) if float_type(x) == x.type_name else numpy.clip(x, 0, 6)


def leaky_relu(x: Operand, negative_slope: Operand = 0.2) -> Tensor:
    """Its gradient at 0 is 1, as under JAX, where the library's op has TensorFlow's."""
    x = _floats(x)
    return numpy.where(x >= 0, x, x * negative_slope)


def elu(x: Operand, alpha: Operand = 1.0) -> Tensor:
    if isinstance(alpha, int | float) and alpha >= 0:
        return on_floats("elu", alpha)(x)
    x = _floats(x)
    return numpy.where(x > 0, x, numpy.expm1(numpy.minimum(x, 0)) * alpha)


def celu(x: Operand, alpha: Operand = 1.0) -> Tensor:
    return numpy.multiply(elu(numpy.divide(x, alpha)), alpha)


def gelu(x: Operand, approximate: bool = True) -> Tensor:
    x = _floats(x)
    if not approximate:
        return on_floats("gelu")(x)
    return numpy.multiply(x, sigmoid(x * (1 + 0.044715 * x * x) * math.sqrt(8 / math.pi)))


def glu(x: Operand, axis: int = -1) -> Tensor:
    x = _floats(x)
    if x.shape[axis_of(axis, x.ndim)] % 2:
        raise ValueError(f"axis size must be divisible by 2. Received: x.shape={x.shape}")
    values, gates = numpy.split(x, 2, axis)
    return numpy.multiply(values, sigmoid(gates))


def log_sigmoid(x: Operand) -> Tensor:
    return numpy.negative(softplus(-_floats(x)))


def softsign(x: Operand) -> Tensor:
    return numpy.divide(x, numpy.absolute(_floats(x)) + 1)


def tanh_shrink(x: Operand) -> Tensor:
    return numpy.subtract(x, tanh(x))


def hard_tanh(x: Operand) -> Tensor:
    return numpy.clip(x, -1, 1)


def sparse_sigmoid(x: Operand) -> Tensor:
    return numpy.clip(_floats(x) * 0.5 + 0.5, 0, 1)


def sparse_plus(x: Operand) -> Tensor:
    x = _floats(x)
    return numpy.where(x <= -1, 0, numpy.where(x >= 1, x, numpy.square(x + 1) / 4))


def hard_shrink(x: Operand, threshold: Operand = 0.5) -> Tensor:
    return numpy.where(numpy.absolute(x) > threshold, x, 0.0)


def soft_shrink(x: Operand, threshold: Operand = 0.5) -> Tensor:
    return numpy.where(numpy.absolute(x) > threshold, x - numpy.sign(x) * threshold, 0.0)


def threshold(x: Operand, threshold: Operand, default_value: Operand) -> Tensor:
    return numpy.where(numpy.greater(x, threshold), x, default_value)


def _on_rows(op: str, x: Operand, axis: Option) -> Tensor:
    x = _floats(x)
    if axis is None or x.ndim == 0:
        return numpy.reshape(on_floats(op)(numpy.ravel(x)), x.shape)
    return numpy.moveaxis(on_floats(op)(numpy.moveaxis(x, axis, -1)), -1, axis)


def softmax(x: Operand, axis: Option = -1) -> Tensor:
    return _on_rows("softmax", x, axis)


def log_softmax(x: Operand, axis: Option = -1) -> Tensor:
    return _on_rows("log_softmax", x, axis)


def sparsemax(x: Operand, axis: int = -1) -> Tensor:
    """The threshold is the largest of the means of the top k, each less 1 / k."""
    rows = numpy.moveaxis(_floats(x), axis, -1)
    counts = numpy.arange(1, rows.shape[-1] + 1, dtype=rows.dtype)
    means = (numpy.cumsum(-numpy.sort(-rows), -1) - 1) / counts
    return numpy.moveaxis(relu(rows - numpy.max(means, -1, keepdims=True)), -1, axis)
