"""Ops that move elements, by places that are tensors."""

import math
from collections.abc import Sequence

import numpy as np
from keras.src.backend.common.variables import Variable

from keras_berth.engine import nodes
from keras_berth.src import dtypes
from keras_berth.src.ops.numpy.elementwise import in_signed_order, nonzero, where
from keras_berth.src.ops.numpy.layout import (
    broadcast_to,
    expand_dims,
    moveaxis,
    moved,
    picked,
    ravel,
    reshape,
    sliced,
    transpose,
)
from keras_berth.src.tensor import Operand, Option, Tensor, axis_of, convert, node_as, sizes

_ADD, _REPLACE = 0, 1


def _marked(result: Tensor, indices: Tensor, length: int) -> Tensor:
    """A float from beyond the axis is NaN, so that a wrong id cannot pass unseen."""
    if not dtypes.is_float(result.type_name):
        return result
    return where((indices >= -length) & (indices < length), result, math.nan)


def take(x: Operand, indices: Operand, axis: Option = None) -> Tensor:
    x = ravel(x) if axis is None else convert(x)
    axis, places = axis_of(axis or 0, x.ndim), convert(indices, "int32")
    spread = reshape(places, places.shape + (1,) * (x.ndim - axis - 1))
    return _marked(picked(x, places, axis), spread, x.shape[axis])


def take_along_axis(x: Operand, indices: Operand, axis: Option = None) -> Tensor:
    x = ravel(x) if axis is None else convert(x)
    axis, places = axis_of(axis or 0, x.ndim), convert(indices, "int32")
    if places.size == 0:
        return moved("take_along_axis", x, places.shape)
    found = Tensor(nodes.apply("take_along_axis", (x.node, places.node), axis), x.type_name)
    return _marked(found, places, x.shape[axis])


def scatter_rows(x: Tensor, rows: Operand, updates: Operand, adds: bool) -> Tensor:
    """Sends each of `updates` to a place on the first axis. One beyond it is passed over."""
    places = reshape(convert(rows, "int32"), (-1, 1))
    if places.size == 0 or x.size == 0:
        return x
    table = node_as(reshape(x, (len(x), -1)), x.type_name)
    values = node_as(reshape(updates, (len(places), -1)), x.type_name)
    node = nodes.apply("scatter", (table, places.node, values), 0, _ADD if adds else _REPLACE)
    return reshape(Tensor(node, x.type_name), x.shape)


def flat_places(indices: Sequence[Tensor], shape: Sequence[int]) -> Tensor:
    """One place for an index on each axis. If any of those is out of range, so is that."""
    place, is_inside = convert(0), convert(True)
    for index, length in zip(indices, shape, strict=True):
        index = convert(index, "int32")
        is_inside = is_inside & (index >= -length) & (index < length)
        place = place * length + where(index < 0, index + length, index)
    return where(is_inside, place, math.prod(shape))


def _spell_out(key: Option, rank: int) -> list[Operand]:
    """An item for each axis, beside None for a new one. Arrays become tensors of places."""
    items: list[Operand] = []
    for item in key if isinstance(key, tuple) else (key,):
        if isinstance(item, list | tuple | np.ndarray | Tensor | Variable):
            item = convert(item)
            items += nonzero(item) if item.type_name == "bool" else [item]
        else:
            items.append(item)
    ellipses = [i for i, item in enumerate(items) if item is Ellipsis]
    missing = rank - sum(item is not None for item in items) + len(ellipses)
    if missing < 0 or len(ellipses) > 1:
        raise IndexError(f"Too many indices for a tensor with {rank} axes: {key}.")
    at = ellipses[0] if ellipses else len(items)
    return [*items[:at], *[slice(None)] * missing, *items[at + 1 :]]


def _span(item: Option, length: int) -> range:
    if isinstance(item, Tensor):
        return range(length)
    found: int | range = range(length)[item]
    return found if isinstance(found, range) else range(found, found + 1)


def get_item(x: Operand, key: Option) -> Tensor:
    """NumPy's x[key]."""
    x = convert(x)
    items = _spell_out(key, x.ndim)
    has_arrays = any(isinstance(item, Tensor) for item in items)
    given = [item for item in items if item is not None]
    spans = [_span(item, length) for item, length in zip(given, x.shape, strict=True)]
    lengths = iter(map(len, spans))
    shape = [1 if item is None else next(lengths) for item in items]
    picks = [i for i, item in enumerate(items) if not (item is None or isinstance(item, slice))]
    rest = [i for i in range(len(items)) if i not in picks]
    if not has_arrays:
        return reshape(sliced(x, spans), [shape[i] for i in rest])
    indices = [items[i] if isinstance(items[i], Tensor) else convert(0) for i in picks]
    x = transpose(reshape(sliced(x, spans), shape), picks + rest)
    table = reshape(x, (math.prod(x.shape[: len(picks)]), *x.shape[len(picks) :]))
    places = flat_places(indices, x.shape[: len(picks)])
    # The arrays' axes take their place if they are neighbours, and otherwise come first.
    first = picks[0] if picks[-1] - picks[0] < len(picks) else 0
    return moveaxis(take(table, places, 0), range(places.ndim), range(first, first + places.ndim))


def argsort(x: Operand, axis: Option = -1) -> Tensor:
    x = ravel(x) if axis is None or convert(x).ndim == 0 else convert(x)
    if x.size == 0:
        return convert(x, "int32")
    return Tensor(
        nodes.apply("argsort", (in_signed_order(x).node,), -1 if axis is None else axis, False),
        "int32",
    )


def sort(x: Operand, axis: Option = -1) -> Tensor:
    return take_along_axis(x, argsort(x, axis), axis)


def searchsorted(sorted_sequence: Operand, values: Operand, side: str = "left") -> Tensor:
    """A binary search of all the values at once."""
    line, values = convert(sorted_sequence), convert(values)
    if line.ndim != 1:
        raise ValueError(f"searchsorted needs a vector to search, but got shape {line.shape}.")
    count = broadcast_to(0, values.shape)
    for bit in reversed(range(line.size.bit_length())):
        trial = count + (1 << bit)
        last = picked(line, trial - 1, 0)
        is_before = ~(last >= values) if side == "left" else ~(last > values)
        count = where(is_before & (trial <= line.size), trial, count)
    return count


def digitize(x: Operand, bins: Operand) -> Tensor:
    return searchsorted(bins, x, "right")


def isin(x1: Operand, x2: Operand, assume_unique: bool = False, invert: bool = False) -> Tensor:
    found: Tensor = (expand_dims(x1, -1) == ravel(x2)).any(axis=-1)
    return ~found if invert else found


def unravel_index(indices: Operand, shape: Option) -> tuple[Tensor, ...]:
    places, shape = convert(indices), sizes(shape)
    return tuple(places // math.prod(shape[i + 1 :]) % size for i, size in enumerate(shape))


def bincount(
    x: Operand, weights: Operand = None, minlength: int = 0, sparse: bool = False
) -> Tensor:
    """Within a step the result has `minlength` places, since it cannot depend on values."""
    if sparse:
        raise ValueError("Berth has no sparse tensors.")
    x = convert(x, "int32")
    length = minlength
    if x.size > 0 and not (x.node.is_traced and minlength > 0):
        length = max(minlength, int(x.values("bincount", "Give it a minlength").max()) + 1)
    terms = broadcast_to(1 if weights is None else weights, x.shape)
    terms = convert(terms, "int32") if terms.type_name == "bool" else terms
    lines = math.prod(x.shape[:-1])
    offsets = convert(np.arange(lines).reshape(*x.shape[:-1], 1) * length)
    places = where((x >= 0) & (x < length), x + offsets, lines * length)
    zeros = broadcast_to(convert(0, terms.type_name), lines * length)
    return reshape(scatter_rows(zeros, places, terms, adds=True), (*x.shape[:-1], length))
