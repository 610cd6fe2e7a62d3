"""Tensors that are made from sizes and numbers."""

import numpy as np
from keras.src.backend import config

from keras_berth.engine import nodes
from keras_berth.src import dtypes
from keras_berth.src.host import on_host
from keras_berth.src.ops.numpy.elementwise import power, where
from keras_berth.src.ops.numpy.layout import broadcast_to, expand_dims, moveaxis, reshape
from keras_berth.src.tensor import Operand, Option, Tensor, common_type, convert, sizes, whole


def array(x: Operand, dtype: Option = None) -> Tensor:
    return convert(x, dtype)


def copy(x: Operand) -> Tensor:
    x = convert(x)
    return Tensor(x.node, x.type_name)


def full(shape: Option, fill_value: Operand, dtype: Option = None) -> Tensor:
    return broadcast_to(convert(fill_value, dtype or config.floatx()), shape)


def _filled(shape: Option, value: int, dtype: Option) -> Tensor:
    name = dtypes.canonical(dtype or config.floatx())
    shape = sizes(shape)
    if min(shape, default=0) < 0:
        raise ValueError(f"A size cannot be negative, but got the shape {shape}.")
    return Tensor(nodes.constant(dtypes.kind_of(name), shape, value), name)


def zeros(shape: Option, dtype: Option = None) -> Tensor:
    return _filled(shape, 0, dtype)


def ones(shape: Option, dtype: Option = None) -> Tensor:
    return _filled(shape, 1, dtype)


empty = zeros


def full_like(x: Operand, fill_value: Operand, dtype: Option = None) -> Tensor:
    x = convert(x)
    return full(x.shape, fill_value, dtype or x.type_name)


def zeros_like(x: Operand, dtype: Option = None) -> Tensor:
    return full_like(x, 0, dtype)


def ones_like(x: Operand, dtype: Option = None) -> Tensor:
    return full_like(x, 1, dtype)


def arange(
    start: Operand, stop: Operand = None, step: Operand = None, dtype: Option = None
) -> Tensor:
    given = [x for x in (start, stop, step) if x is not None]
    bounds = [x.item() if isinstance(x, Tensor) else x for x in (start, stop, step)]
    return convert(np.arange(*bounds), dtype or common_type(*given))


def linspace(
    start: Operand,
    stop: Operand,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Option = None,
    axis: int = 0,
) -> Operand:
    num = whole(num)
    first, last = convert(start, "float32"), convert(stop, "float32")
    shares = np.linspace(0, 1, num, endpoint=endpoint)
    result = expand_dims(first, -1) * convert(1 - shares) + expand_dims(last, -1) * convert(shares)
    result = convert(moveaxis(result, -1, axis), dtype or config.floatx())
    return (result, (last - first) / float(num - endpoint)) if retstep else result


def logspace(
    start: Operand,
    stop: Operand,
    num: int = 50,
    endpoint: bool = True,
    base: Operand = 10,
    dtype: Option = None,
    axis: int = 0,
) -> Tensor:
    exponents = linspace(start, stop, num, endpoint, dtype="float32", axis=axis)
    return convert(power(base, exponents), dtype or config.floatx())


def _key_distances(rows: Option, columns: Option) -> Tensor:
    """How far each element of a matrix lies to the right of the diagonal."""
    width = arange(whole(rows if columns is None else columns))
    return convert(width - reshape(arange(whole(rows)), (whole(rows), 1)))


def eye(N: Option, M: Option = None, k: Operand = 0, dtype: Option = None) -> Tensor:
    if any(dtypes.is_float(common_type(x)) for x in (N, M, k) if x is not None):
        raise TypeError(f"eye takes whole numbers, but got N={N}, M={M} and k={k}.")
    return convert(_key_distances(N, M) == k, dtype or config.floatx())


def identity(n: Option, dtype: Option = None) -> Tensor:
    return eye(n, dtype=dtype)


def tri(N: Option, M: Option = None, k: Operand = 0, dtype: Option = None) -> Tensor:
    return convert(_key_distances(N, M) <= k, dtype or config.floatx())


def tril(x: Operand, k: Operand = 0) -> Tensor:
    x = convert(x)
    return where(_key_distances(*x.shape[-2:]) <= k, x, zeros((), x.type_name))


def triu(x: Operand, k: Operand = 0) -> Tensor:
    x = convert(x)
    return where(_key_distances(*x.shape[-2:]) >= k, x, zeros((), x.type_name))


def meshgrid(*x: Operand, indexing: str = "xy") -> list[Tensor]:
    lines = [reshape(line, -1) for line in x]
    axes = list(range(len(lines)))
    if indexing == "xy" and len(lines) > 1:
        axes[:2] = 1, 0
    shape = [lines[axis].size for axis in axes]
    return [
        broadcast_to(reshape(line, [-1 if i == axis else 1 for i in range(len(axes))]), shape)
        for line, axis in zip(lines, axes, strict=True)
    ]


def vander(x: Operand, N: Option = None, increasing: bool = False) -> Tensor:
    x = convert(x)
    exponents = np.arange(x.size if N is None else whole(N))[:: 1 if increasing else -1]
    return power(expand_dims(x, -1), convert(exponents, x.type_name))


bartlett, kaiser = on_host("bartlett", np.bartlett), on_host("kaiser", np.kaiser)
view = on_host("view", lambda x, dtype=None: np.asarray(x).view(dtype or x.dtype))
