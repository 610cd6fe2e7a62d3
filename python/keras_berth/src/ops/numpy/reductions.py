"""Sums, extremes and their kin, over any axes."""

import enum
import math

from keras_berth.engine import nodes
from keras_berth.src import dtypes
from keras_berth.src.ops.numpy.elementwise import (
    in_signed_order,
    maximum,
    minimum,
    not_equal,
    sqrt,
    square,
)
from keras_berth.src.ops.numpy.layout import diagonal, ravel
from keras_berth.src.tensor import (
    Operand,
    Option,
    Tensor,
    axes_of,
    axis_of,
    convert,
    float_type,
    node_as,
)


class _Reduction(enum.IntEnum):
    """berth_reduction."""

    SUM, MEAN, MAX, MIN, PRODUCT, ANY, ALL, ARGMAX, ARGMIN = range(9)


_OF_NOTHING = {
    _Reduction.SUM: 0,
    _Reduction.MEAN: math.nan,
    _Reduction.PRODUCT: 1,
    _Reduction.ANY: 0,
    _Reduction.ALL: 1,
}


def _reduce(
    how: _Reduction, x: Tensor, axis: Option, keepdims: bool, name: str, initial: Option = None
) -> Tensor:
    axes = tuple(sorted(axes_of(axis, x.ndim)))
    if x.size > 0:
        orders = how.name.endswith(("MAX", "MIN"))
        x = in_signed_order(x) if orders else x
        node = nodes.apply("reduce", (x.node,), int(how), axes, len(axes), bool(keepdims))
        return in_signed_order(Tensor(node, name)) if orders else Tensor(node, name)
    shape = [1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes]
    value = _OF_NOTHING.get(how, initial)
    if value is None and 0 not in shape:
        raise ValueError(f"Cannot compute the {how.name.lower()} of an empty tensor.")
    return Tensor(nodes.constant(dtypes.kind_of(name), tuple(shape), value or 0), name)


def _widened(x: Operand, dtype: Option = None) -> Tensor:
    """As NumPy does, a sum of small whole numbers has more bits."""
    x = convert(x, dtype)
    if dtype is not None or dtypes.is_float(x.type_name):
        return convert(x)
    name = "uint32" if x.type_name.startswith("uint") else "int32"
    return Tensor(node_as(x, name), name)


def sum(x: Operand, axis: Option = None, keepdims: bool = False) -> Tensor:
    x = _widened(x)
    return _reduce(_Reduction.SUM, x, axis, keepdims, x.type_name)


def prod(x: Operand, axis: Option = None, keepdims: bool = False, dtype: Option = None) -> Tensor:
    x = _widened(x, dtype)
    return _reduce(_Reduction.PRODUCT, x, axis, keepdims, x.type_name)


def mean(x: Operand, axis: Option = None, keepdims: bool = False) -> Tensor:
    x = convert(x, float_type(x))
    return _reduce(_Reduction.MEAN, x, axis, keepdims, x.type_name)


def max(x: Operand, axis: Option = None, keepdims: bool = False, initial: Option = None) -> Tensor:
    x = convert(x)
    found = _reduce(_Reduction.MAX, x, axis, keepdims, x.type_name, initial)
    return found if initial is None else maximum(found, convert(initial, x.type_name))


def min(x: Operand, axis: Option = None, keepdims: bool = False, initial: Option = None) -> Tensor:
    x = convert(x)
    found = _reduce(_Reduction.MIN, x, axis, keepdims, x.type_name, initial)
    return found if initial is None else minimum(found, convert(initial, x.type_name))


def ptp(x: Operand, axis: Option = None, keepdims: bool = False) -> Tensor:
    return convert(max(x, axis, keepdims) - min(x, axis, keepdims))


def any(x: Operand, axis: Option = None, keepdims: bool = False) -> Tensor:
    return _reduce(_Reduction.ANY, convert(x), axis, keepdims, "bool")


def all(x: Operand, axis: Option = None, keepdims: bool = False) -> Tensor:
    return _reduce(_Reduction.ALL, convert(x), axis, keepdims, "bool")


def argmax(x: Operand, axis: Option = None, keepdims: bool = False) -> Tensor:
    return _reduce(_Reduction.ARGMAX, convert(x), axis, keepdims, "int32")


def argmin(x: Operand, axis: Option = None, keepdims: bool = False) -> Tensor:
    return _reduce(_Reduction.ARGMIN, convert(x), axis, keepdims, "int32")


def count_nonzero(x: Operand, axis: Option = None) -> Tensor:
    return sum(not_equal(x, 0), axis)


def var(x: Operand, axis: Option = None, keepdims: bool = False) -> Tensor:
    x = convert(x)
    return mean(square(x - mean(x, axis, keepdims=True)), axis, keepdims)


def std(x: Operand, axis: Option = None, keepdims: bool = False) -> Tensor:
    return sqrt(var(x, axis, keepdims))


def trace(x: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    return sum(diagonal(x, offset, axis1, axis2), -1)


def _running(op: str, x: Operand, axis: Option, dtype: Option) -> Tensor:
    x = convert(ravel(x) if axis is None else x, dtype)
    name = "int32" if x.type_name == "bool" else x.type_name
    if x.size == 0:
        return convert(x, name)
    node = nodes.apply(op, (node_as(x, name),), axis_of(axis or 0, x.ndim), False, False)
    return Tensor(dtypes.wrapped(node, name), name)


def cumsum(x: Operand, axis: Option = None, dtype: Option = None) -> Tensor:
    return _running("cumsum", x, axis, dtype)


def cumprod(x: Operand, axis: Option = None, dtype: Option = None) -> Tensor:
    return _running("cumprod", x, axis, dtype)
