"""Ops that move elements, by sizes that are known when they are traced."""

import math
from collections.abc import Sequence

import numpy as np

from keras_berth.engine import nodes
from keras_berth.src.host import on_host
from keras_berth.src.ops.numpy.elementwise import where
from keras_berth.src.tensor import (
    Operand,
    Option,
    Tensor,
    axes_of,
    axis_of,
    common_type,
    convert,
    node_as,
    sizes,
    whole,
)

_OPEN = 1 << 62  # As a slice's bound, it lies beyond any axis.


def moved(op: str, x: Tensor, shape: Sequence[int], *attributes: Option) -> Tensor:
    """An op whose result has that shape, and only elements of `x`."""
    if 0 in shape:
        return Tensor(nodes.constant(x.node.kind, tuple(shape), 0), x.type_name)
    if x.node.op == "constant":
        value = float(x.node.attributes[2])
        return Tensor(nodes.constant(x.node.kind, tuple(shape), value), x.type_name)
    return Tensor(nodes.apply(op, (x.node,), *attributes), x.type_name)


def ndim(x: Operand) -> int:
    return convert(x).ndim


def size(x: Operand) -> int:
    return convert(x).size


def reshape(x: Operand, newshape: Option) -> Tensor:
    x = convert(x)
    shape = sizes(newshape)
    known = -math.prod(shape)
    if shape.count(-1) == 1 and known > 0:
        shape = tuple(x.size // known if size == -1 else size for size in shape)
    if math.prod(shape) != x.size or min(shape, default=0) < 0:
        raise ValueError(f"Cannot reshape a tensor of shape {x.shape} into shape {newshape}.")
    if shape == x.shape:
        return Tensor(x.node, x.type_name)
    return moved("reshape", x, shape, shape)


def ravel(x: Operand) -> Tensor:
    x = convert(x)
    return reshape(x, x.size)


def expand_dims(x: Operand, axis: Option) -> Tensor:
    x = convert(x)
    rank = x.ndim + len(sizes(axis))
    added, own = axes_of(axis, rank), iter(x.shape)
    return reshape(x, [1 if i in added else next(own) for i in range(rank)])


def squeeze(x: Operand, axis: Option = None) -> Tensor:
    x = convert(x)
    axes = axes_of(axis, x.ndim)
    if axis is not None and any(x.shape[i] != 1 for i in axes):
        raise ValueError(f"Cannot squeeze axis={axis} of shape {x.shape}, since its size is not 1.")
    return reshape(x, [size for i, size in enumerate(x.shape) if size != 1 or i not in axes])


def broadcast_to(x: Operand, shape: Option) -> Tensor:
    x, shape = convert(x), sizes(shape)
    if np.broadcast_shapes(x.shape, shape) != shape:
        raise ValueError(f"Cannot broadcast a tensor of shape {x.shape} to shape {shape}.")
    return (
        reshape(x, shape) if math.prod(shape) == x.size else moved("broadcast_to", x, shape, shape)
    )


def transpose(x: Operand, axes: Option = None) -> Tensor:
    x = convert(x)
    order = tuple(reversed(range(x.ndim))) if axes is None else axes_of(axes, x.ndim)
    if sorted(order) != list(range(x.ndim)):
        raise ValueError(f"The axes {axes} are no permutation of those of shape {x.shape}.")
    shape = [x.shape[axis] for axis in order]
    long = [axis for axis in order if x.shape[axis] != 1]
    return reshape(x, shape) if long == sorted(long) else moved("permute", x, shape, order, x.ndim)


def swapaxes(x: Operand, axis1: int, axis2: int) -> Tensor:
    order = list(range(ndim(x)))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return transpose(x, order)


def moveaxis(x: Operand, source: Option, destination: Option) -> Tensor:
    rank = ndim(x)
    placed = dict(zip(axes_of(destination, rank), axes_of(source, rank), strict=True))
    others = (axis for axis in range(rank) if axis not in placed.values())
    return transpose(x, [placed[i] if i in placed else next(others) for i in range(rank)])


def slice_bounds(spans: Sequence[range]) -> tuple[Option, ...]:
    """The attributes by which the library takes those indices of each axis."""
    stops = tuple(-_OPEN if span.stop < 0 else span.stop for span in spans)
    return tuple(s.start for s in spans), stops, tuple(s.step for s in spans), len(spans)


def sliced(x: Tensor, spans: Sequence[range]) -> Tensor:
    if all(span == range(size) for span, size in zip(spans, x.shape, strict=True)):
        return Tensor(x.node, x.type_name)
    return moved("slice", x, [len(span) for span in spans], *slice_bounds(spans))


def along(x: Tensor, axis: int, *bounds: int | None) -> Tensor:
    """x[start:stop:step] on one axis."""
    spans = [range(size) for size in x.shape]
    spans[axis] = spans[axis][slice(*bounds)]
    return sliced(x, spans)


def flip(x: Operand, axis: Option = None) -> Tensor:
    x = convert(x)
    axes = axes_of(axis, x.ndim)
    return sliced(x, [range(size)[:: -1 if i in axes else 1] for i, size in enumerate(x.shape)])


def rot90(array: Operand, k: int = 1, axes: Sequence[int] = (0, 1)) -> Tensor:
    result = convert(array)
    if result.ndim < 2 or len(set(axes_of(axes, result.ndim))) != 2:
        raise ValueError(f"rot90 needs two different axes, but got {axes} of {result.shape}.")
    for _ in range(k % 4):
        result = swapaxes(flip(result, axes[1]), *axes)
    return result


def concatenate(xs: Operand, axis: Option = 0) -> Tensor:
    parts = [ravel(x) if axis is None else convert(x) for x in xs]
    if not parts:
        raise ValueError("Need at least one tensor to concatenate.")
    name, axis = common_type(*parts), axis_of(axis or 0, parts[0].ndim)
    filled = [x for x in parts if x.size > 0]
    if not filled:
        shape = list(parts[0].shape)
        shape[axis] = sum(x.shape[axis] for x in parts)
        return convert(moved("concatenate", parts[0], shape), name)
    inputs = [node_as(x, name) for x in filled]
    return Tensor(inputs[0] if len(inputs) == 1 else nodes.apply("concatenate", inputs, axis), name)


def stack(x: Operand, axis: int = 0) -> Tensor:
    name = common_type(*x)
    return concatenate([expand_dims(convert(part, name), axis) for part in x], axis)


def append(x1: Operand, x2: Operand, axis: Option = None) -> Tensor:
    return concatenate([x1, x2], axis)


def _with_rank(x: Operand, rank: int) -> Tensor:
    x = convert(x)
    return reshape(x, (1,) * (rank - x.ndim) + x.shape)


def hstack(xs: Operand) -> Tensor:
    return concatenate([_with_rank(x, 1) for x in xs], 1 if ndim(xs[0]) > 1 else 0)


def vstack(xs: Operand) -> Tensor:
    return concatenate([_with_rank(x, 2) for x in xs])


def column_stack(xs: Operand) -> Tensor:
    return concatenate([reshape(x, (-1, 1)) if ndim(x) < 2 else x for x in xs], 1)


def split(x: Operand, indices_or_sections: Option, axis: int = 0) -> list[Tensor]:
    x = convert(x)
    length = x.shape[axis]
    if np.ndim(indices_or_sections) > 0:
        cuts: Sequence[int] = sizes(indices_or_sections)
    elif length % (count := whole(indices_or_sections)) == 0:
        cuts = [length // count * i for i in range(1, count)]
    else:
        raise ValueError(f"An axis of size {length} cannot be split into {count} equal parts.")
    return [along(x, axis, a, b) for a, b in zip([0, *cuts], [*cuts, length], strict=True)]


def picked(x: Tensor, places: Operand, axis: int) -> Tensor:
    """Those places of an axis, which are in range."""
    indices = node_as(places, "int32")
    if 0 in indices.shape or x.size == 0:
        return moved("take", x, (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))
    return Tensor(nodes.apply("take", (x.node, indices), axis), x.type_name)


def _spread(x: Tensor, axis: int, count: int, is_inner: bool) -> Tensor:
    """Repeats each element of an axis, or the whole axis."""
    before, after = math.prod(x.shape[: axis + is_inner]), math.prod(x.shape[axis + is_inner :])
    copies = broadcast_to(reshape(x, (before, 1, after)), (before, count, after))
    return reshape(copies, (*x.shape[:axis], x.shape[axis] * count, *x.shape[axis + 1 :]))


def repeat(x: Operand, repeats: Operand, axis: Option = None) -> Tensor:
    x = ravel(x) if axis is None else convert(x)
    axis, counts = axis_of(axis or 0, x.ndim), sizes(repeats)
    if len(counts) == 1:
        return _spread(x, axis, counts[0], True)
    return picked(x, np.repeat(np.arange(x.shape[axis]), counts), axis)


def tile(x: Operand, repeats: Option) -> Tensor:
    counts = sizes(repeats)
    result = _with_rank(x, len(counts))
    for axis, count in enumerate(counts, result.ndim - len(counts)):
        result = _spread(result, axis, count, False) if count != 1 else result
    return result


def roll(x: Operand, shift: Operand, axis: Option = None) -> Tensor:
    result = convert(x)
    if axis is None:
        return reshape(roll(ravel(result), shift, 0), result.shape)
    shifts = list(shift) if np.ndim(shift) > 0 else [shift]
    for i, along_axis in np.broadcast(range(len(shifts)), axes_of(axis, result.ndim)):
        length = result.shape[along_axis]
        places = (convert(np.arange(length)) - shifts[i]) % max(length, 1)
        result = picked(result, places, int(along_axis))
    return result


def _with_zeros(x: Tensor, widths: Sequence[Sequence[int]]) -> Tensor:
    if x.size == 0:
        shape = tuple(size + sum(pair) for size, pair in zip(x.shape, widths, strict=True))
        return Tensor(nodes.constant(x.node.kind, shape, 0), x.type_name)
    node = x.node
    if x.ndim == 4 and not any(widths[0]) and not any(widths[3]):
        return Tensor(nodes.apply("pad2d", (node,), (*widths[1], *widths[2])), x.type_name)
    for axis, pair in enumerate(widths):
        node = nodes.apply("pad", (node,), axis, *pair) if any(pair) else node
    return Tensor(node, x.type_name)


def pad(
    x: Operand, pad_width: Option, mode: str = "constant", constant_values: Operand = None
) -> Tensor:
    result = convert(x)
    widths = np.broadcast_to(np.asarray(convert(pad_width)), (result.ndim, 2)).tolist()
    if mode != "constant":
        if constant_values is not None:
            raise ValueError(
                "Argument `constant_values` can only be provided when `mode == 'constant'`. "
                f"Received: mode={mode}"
            )
        for axis, pair in enumerate(widths):
            places = np.pad(np.arange(result.shape[axis]), pair, mode)  # type: ignore[call-overload]
            result = picked(result, places, axis) if any(pair) else result
        return result
    padded = _with_zeros(result, widths)
    if constant_values is None or (type(constant_values) in (int, float) and constant_values == 0):
        return padded
    inside = _with_zeros(broadcast_to(True, result.shape), widths)
    return where(inside, padded, convert(constant_values, result.type_name))


def diff(a: Operand, n: int = 1, axis: int = -1) -> Tensor:
    x = convert(a)
    for _ in range(n):
        later, earlier = along(x, axis, 1, None), along(x, axis, None, -1)
        x = later != earlier if x.type_name == "bool" else later - earlier
    return x


def diagonal(x: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    x = moveaxis(x, (axis1, axis2), (-2, -1))
    *outer, rows, columns = x.shape
    places = np.arange(rows * columns).reshape(rows, columns).diagonal(offset)
    return picked(reshape(x, (*outer, rows * columns)), places, len(outer))


def diag(x: Operand, k: int = 0) -> Tensor:
    x = convert(x)
    if x.ndim == 2:
        return diagonal(x, k)
    return picked(_with_zeros(x, [(1, 0)]), np.diag(np.arange(1, x.size + 1), k), 0)


unique = on_host(
    "unique",
    lambda x, sorted=True, return_index=False, return_inverse=False, return_counts=False, **more: (
        _unique(x, return_index, return_inverse, return_counts, **more)
    ),
)


def _unique(
    x: Operand, *flags: bool, axis: Option = None, size: Option = None, fill_value: Option = None
) -> Operand:
    found = np.unique(x, *flags, axis=axis, equal_nan=False)  # type: ignore[call-overload]
    parts = list(found) if any(flags) else [found]
    names = [name for name, flag in zip("virc", (True, *flags), strict=True) if flag]
    for i, name in enumerate(names if size is not None else []):
        if name != "r":
            line = np.moveaxis(parts[i], axis or 0, 0)[:size] if name == "v" else parts[i][:size]
            filler = {"v": fill_value or 0, "i": 1, "c": 0}[name]
            widths = [(0, size - len(line))] + [(0, 0)] * (line.ndim - 1)
            line = np.pad(line, widths, constant_values=filler)
            parts[i] = np.moveaxis(line, 0, axis or 0) if name == "v" else line
    return parts if any(flags) else parts[0]
