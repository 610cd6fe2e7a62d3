"""Matrix products, and what is written with them."""

import math

import numpy as np

from keras_berth.engine import nodes
from keras_berth.src import dtypes
from keras_berth.src.host import on_host
from keras_berth.src.ops.numpy.elementwise import multiply
from keras_berth.src.ops.numpy.layout import moveaxis, ravel, reshape, stack, transpose
from keras_berth.src.tensor import Operand, Option, Tensor, axes_of, common_type, convert, node_as

slogdet = on_host("slogdet", np.linalg.slogdet)


def _result_type(*operands: Tensor) -> str:
    name = common_type(*operands)
    return "int32" if name == "int8" and len(operands) > 1 else name


def _hollow(x: Tensor) -> Operand:
    return np.broadcast_to(np.float32(0), x.shape)


def einsum(subscripts: str, *operands: Operand, **_: Option) -> Tensor:
    tensors = [convert(x) for x in operands]
    name = _result_type(*tensors)
    if any(x.size == 0 for x in tensors):
        return convert(np.einsum(subscripts, *map(_hollow, tensors)), name)
    working = name if dtypes.is_float(name) else "int32"
    node = nodes.apply("einsum", (node_as(x, working) for x in tensors), subscripts)
    return convert(Tensor(node, working), name)


def matmul(x1: Operand, x2: Operand) -> Tensor:
    a, b = convert(x1), convert(x2)
    name = _result_type(a, b)
    if a.size == 0 or b.size == 0:
        return convert(_hollow(a) @ _hollow(b), name)
    if not dtypes.is_float(name):
        left, right = "...ij" if a.ndim > 1 else "j", "...jk" if b.ndim > 1 else "j"
        return einsum(f"{left},{right}->...{'i' * (a.ndim > 1)}{'k' * (b.ndim > 1)}", a, b)
    return Tensor(nodes.apply("batched_matmul", (node_as(a, name), node_as(b, name)), 0), name)


def tensordot(x1: Operand, x2: Operand, axes: Option = 2) -> Tensor:
    a, b = convert(x1), convert(x2)
    pair = (range(a.ndim - axes, a.ndim), range(axes)) if isinstance(axes, int) else axes
    left, right = axes_of(pair[0], a.ndim), axes_of(pair[1], b.ndim)
    if [a.shape[i] for i in left] != [b.shape[i] for i in right]:
        raise ValueError(f"The shapes {a.shape} and {b.shape} differ along the axes {axes}.")
    a = transpose(a, [*(i for i in range(a.ndim) if i not in left), *left])
    b = transpose(b, [*right, *(i for i in range(b.ndim) if i not in right)])
    rows, columns = a.shape[: a.ndim - len(left)], b.shape[len(right) :]
    terms = math.prod(b.shape[: len(right)])
    product = matmul(reshape(a, (math.prod(rows), terms)), reshape(b, (terms, math.prod(columns))))
    return convert(reshape(product, rows + columns), common_type(a, b))


def dot(x1: Operand, x2: Operand) -> Tensor:
    a, b = convert(x1), convert(x2)
    return multiply(a, b) if 0 in (a.ndim, b.ndim) else tensordot(a, b, (-1, max(b.ndim - 2, 0)))


def inner(x1: Operand, x2: Operand) -> Tensor:
    a, b = convert(x1), convert(x2)
    return multiply(a, b) if 0 in (a.ndim, b.ndim) else tensordot(a, b, (-1, -1))


def vdot(x1: Operand, x2: Operand) -> Tensor:
    return dot(ravel(x1), ravel(x2))


def outer(x1: Operand, x2: Operand) -> Tensor:
    return multiply(reshape(x1, (-1, 1)), ravel(x2))


def kron(x1: Operand, x2: Operand) -> Tensor:
    a, b = convert(x1), convert(x2)
    rank = max(a.ndim, b.ndim)
    left, right = ((1,) * (rank - x.ndim) + x.shape for x in (a, b))
    a = reshape(a, [n for size in left for n in (size, 1)])
    b = reshape(b, [n for size in right for n in (1, size)])
    return reshape(a * b, np.multiply(left, right))


def cross(
    x1: Operand, x2: Operand, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: Option = None
) -> Tensor:
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis,) * 3
    a, b = ([*moveaxis(x, along, 0), 0][:3] for x, along in ((x1, axisa), (x2, axisb)))
    parts = [a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)]
    is_planar = not isinstance(a[2], Tensor) and not isinstance(b[2], Tensor)
    return convert(parts[2]) if is_planar else stack(parts, axisc)
