"""Averages and quantiles."""

import math
from collections.abc import Callable

from keras.src.backend.common.backend_utils import vectorize_impl

from keras_berth.src.ops.numpy import elementwise, reductions
from keras_berth.src.ops.numpy.indexing import sort
from keras_berth.src.ops.numpy.layout import (
    along,
    broadcast_to,
    diff,
    expand_dims,
    moveaxis,
    picked,
    reshape,
)
from keras_berth.src.tensor import Operand, Option, Tensor, axes_of, convert, float_type


def average(x: Operand, axis: Option = None, weights: Operand = None) -> Tensor:
    if weights is None:
        return reductions.mean(x, axis)
    name = float_type(x, weights)
    x, weights = convert(x, name), convert(weights, name)
    if weights.ndim < x.ndim:
        axes = axes_of(axis, x.ndim)
        weights = reshape(weights, [n if i in axes else 1 for i, n in enumerate(x.shape)])
    weights = broadcast_to(weights, x.shape)
    return elementwise.divide(reductions.sum(x * weights, axis), reductions.sum(weights, axis))


def quantile(
    x: Operand, q: Operand, axis: Option = None, method: str = "linear", keepdims: bool = False
) -> Tensor:
    x, shares = convert(x, float_type(x)), convert(q, "float32")
    axes = axes_of(axis, x.ndim)
    kept = [1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes]
    length = math.prod(x.shape[i] for i in axes)
    lines = sort(reshape(moveaxis(x, axes, range(len(axes))), (length, -1)), 0)
    place = shares * (length - 1)
    low, high = elementwise.floor(place), elementwise.ceil(place)
    rise = {
        "linear": place - low,
        "lower": 0.0,
        "higher": 1.0,
        "midpoint": 0.5,
        "nearest": elementwise.round(place) - low,
    }[method]
    below, above = picked(lines, low, 0), picked(lines, high, 0)
    result = below + (above - below) * expand_dims(rise, -1)
    result = elementwise.where(elementwise.isnan(along(lines, 0, -1, None))[0], math.nan, result)
    return convert(reshape(result, (*shares.shape, *kept)), x.type_name)


def percentile(
    x: Operand, q: Operand, axis: Option = None, method: str = "linear", keepdims: bool = False
) -> Tensor:
    return quantile(x, elementwise.divide(q, 100), axis, method, keepdims)


def median(x: Operand, axis: Option = None, keepdims: bool = False) -> Tensor:
    return quantile(x, 0.5, axis, "linear", keepdims)


def trapezoid(y: Operand, x: Operand = None, dx: Operand = 1.0, axis: int = -1) -> Tensor:
    y = moveaxis(convert(y, float_type(y)), axis, -1)
    if x is not None:
        dx = diff(moveaxis(x, axis, -1) if convert(x).ndim > 1 else x)
    return reductions.sum((along(y, -1, 1, None) + along(y, -1, None, -1)) * dx / 2, -1)


def vectorize(
    pyfunc: Callable[..., Operand], *, excluded: Option = None, signature: str | None = None
) -> Operand:
    return vectorize_impl(pyfunc, _mapped, excluded=excluded, signature=signature)


def _mapped(function: Callable[..., Operand], in_axes: Option) -> Callable[..., Operand]:
    from keras_berth.src.ops.core import map as map_rows

    def run(*arguments: Operand) -> Operand:
        places = [i for i, axis in enumerate(in_axes) if axis is not None]

        def on_rows(rows: list[Operand]) -> Operand:
            given = dict(zip(places, rows, strict=True))
            return function(*(given.get(i, x) for i, x in enumerate(arguments)))

        return map_rows(on_rows, [arguments[i] for i in places])

    return run
