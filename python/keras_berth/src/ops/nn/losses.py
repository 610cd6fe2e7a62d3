"""Cross-entropies, and the encodings of classes."""

import math

from keras.src.backend import config

from keras_berth.engine import nodes
from keras_berth.src.ops import numpy
from keras_berth.src.ops.nn.activations import log_sigmoid, log_softmax
from keras_berth.src.tensor import Operand, Option, Tensor, convert, float_type, node_as, whole


def one_hot(
    x: Operand, num_classes: Option, axis: int = -1, dtype: Option = None, sparse: bool = False
) -> Tensor:
    if sparse:
        raise ValueError("Berth has no sparse tensors.")
    hot = numpy.expand_dims(convert(x, "int32"), -1) == numpy.arange(whole(num_classes))
    return numpy.moveaxis(convert(hot, dtype or config.floatx()), -1, axis)


def multi_hot(
    x: Operand, num_classes: Option, axis: int = -1, dtype: Option = None, sparse: bool = False
) -> Tensor:
    x = convert(x)
    return numpy.max(one_hot(x, num_classes, axis, dtype, sparse), axis=int(x.ndim > 1))


def _check_shapes(target: Tensor, output: Tensor, expected: tuple[int, ...], rule: str) -> None:
    if target.shape != expected:
        raise ValueError(
            f"Arguments `target` and `output` must have the same shape{rule}. "
            f"Received: target.shape={target.shape}, output.shape={output.shape}"
        )


def _check_rank(output: Tensor) -> None:
    if output.ndim == 0:
        raise ValueError("Argument `output` must be at least rank 1. Received: output.shape=()")


def _held_in(probabilities: Tensor) -> Tensor:
    return numpy.clip(probabilities, config.epsilon(), 1 - config.epsilon())


def _log_shares(output: Tensor, axis: int) -> Tensor:
    return numpy.log(_held_in(output / numpy.sum(output, axis, keepdims=True)))


def categorical_crossentropy(
    target: Operand, output: Operand, from_logits: bool = False, axis: int = -1
) -> Tensor:
    target, output = convert(target), convert(output)
    _check_shapes(target, output, output.shape, "")
    _check_rank(output)
    logarithms = log_softmax(output, axis) if from_logits else _log_shares(output, axis)
    return numpy.negative(numpy.sum(target * logarithms, axis))


def sparse_categorical_crossentropy(
    target: Operand, output: Operand, from_logits: bool = False, axis: int = -1
) -> Tensor:
    labels, output = convert(target, "int32"), convert(output, float_type(output))
    _check_rank(output)
    if labels.ndim == output.ndim and labels.shape[axis] == 1:
        labels = numpy.squeeze(labels, axis)
    rows = numpy.moveaxis(output, axis, -1)
    _check_shapes(labels, output, rows.shape[:-1], " up until the last dimension")
    if labels.size == 0:
        return convert(labels, rows.type_name)
    logits = rows.node
    if not from_logits:
        logits = (rows.node.op == "softmax" and rows.node.inputs[0]) or numpy.log(
            numpy.maximum(rows, 1e-30)
        ).node
    op = nodes.apply("softmax_cross_entropy", (logits, node_as(numpy.maximum(labels, 0), "int32")))
    # Keras holds probabilities away from 0 and 1, which bounds the loss.
    bounds = -math.log1p(-config.epsilon()), -math.log(config.epsilon())
    losses = Tensor(op, rows.type_name)
    # A negative label pads, as under JAX. One that is too large gives NaN.
    return numpy.where(labels < 0, 0, losses if from_logits else numpy.clip(losses, *bounds))


def binary_crossentropy(target: Operand, output: Operand, from_logits: bool = False) -> Tensor:
    output = convert(output, float_type(output))
    target = convert(target, output.type_name)
    _check_shapes(target, output, output.shape, "")
    if from_logits:
        of_ones, of_zeros = log_sigmoid(output), log_sigmoid(-output)
    else:
        of_ones, of_zeros = numpy.log(_held_in(output)), numpy.log(1 - _held_in(output))
    return numpy.subtract((target - 1) * of_zeros, target * of_ones)


def psnr(x1: Operand, x2: Operand, max_val: Operand) -> Tensor:
    a, b = convert(x1), convert(x2)
    if a.shape != b.shape:
        raise ValueError(f"Input shapes {a.shape} and {b.shape} must match for PSNR calculation.")
    errors = numpy.mean(numpy.square(convert(a, float_type(a, b)) - b))
    return numpy.subtract(20 * numpy.log10(max_val), 10 * numpy.log10(errors))
