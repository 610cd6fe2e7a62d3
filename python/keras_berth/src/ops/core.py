"""Converting, scattering, control flow and gradients."""

from keras.src import tree

from keras_berth.engine import nodes
from keras_berth.src import dtypes
from keras_berth.src.ops import numpy
from keras_berth.src.ops.control import (
    associative_scan,
    cond,
    fori_loop,
    map,
    scan,
    switch,
    vectorized_map,
    while_loop,
)
from keras_berth.src.ops.gradients import custom_gradient, grad, remat
from keras_berth.src.ops.numpy.indexing import flat_places, scatter_rows
from keras_berth.src.ops.numpy.layout import along, picked, slice_bounds
from keras_berth.src.tensor import Operand, Option, Tensor, convert, node_as, sizes, whole

__all__ = [
    "associative_scan",
    "cast",
    "cond",
    "convert_to_numpy",
    "convert_to_tensor",
    "custom_gradient",
    "fori_loop",
    "grad",
    "is_tensor",
    "map",
    "remat",
    "scan",
    "scatter",
    "scatter_update",
    "shape",
    "slice",
    "slice_update",
    "stop_gradient",
    "switch",
    "unstack",
    "vectorized_map",
    "while_loop",
]


def convert_to_tensor(
    x: Operand, dtype: Option = None, sparse: bool | None = None, ragged: bool | None = None
) -> Tensor:
    if sparse or ragged:
        raise ValueError(f"Berth has no {'sparse' if sparse else 'ragged'} tensors.")
    return convert(x, dtype)


def convert_to_numpy(x: Operand) -> Operand:
    import numpy as np

    return x.numpy() if isinstance(x, Tensor) else np.array(x)


def is_tensor(x: Operand) -> bool:
    return isinstance(x, Tensor)


def shape(x: Operand) -> tuple[int, ...]:
    return tuple(x.shape) if hasattr(x, "shape") else convert(x).shape


def cast(x: Operand, dtype: Option) -> Tensor:
    return convert(x, dtype)


def stop_gradient(variable: Operand) -> Operand:
    def stop(x: Operand) -> Tensor:
        x = convert(x)
        if x.size == 0 or not (x.node.is_watched or x.node.is_traced):
            return Tensor(x.node, x.type_name)
        node = nodes.apply("stop_gradient", (x.node,))
        node.is_watched = False
        return Tensor(node, x.type_name)

    return tree.map_structure(stop, variable)


def unstack(x: Operand, num: int | None = None, axis: int = 0) -> list[Tensor]:
    x = convert(x)
    return [numpy.squeeze(along(x, axis, i, i + 1), axis) for i in range(x.shape[axis])]


def reduce_rows(x: Tensor, rows: Tensor, updates: Tensor, reduction: str | None) -> Tensor:
    """Combines each of `updates` with its row of `x`. The last to replace a row wins."""
    if reduction in (None, "add"):
        return scatter_rows(x, rows, updates, adds=reduction == "add")
    combine = {"max": numpy.maximum, "min": numpy.minimum, "mul": numpy.multiply}.get(
        reduction or ""
    )
    if combine is None:
        raise ValueError(f"Unsupported reduction: {reduction}")
    # Sorted by row, each update takes in those before it, until the last of a row has them all.
    order = numpy.argsort(rows)
    rows, updates = picked(rows, order, 0), picked(updates, order, 0)
    places = numpy.arange(len(rows))
    for bit in range(max(len(rows) - 1, 0).bit_length()):
        earlier = numpy.maximum(places - (1 << bit), 0)
        joins = (picked(rows, earlier, 0) == rows) & (places >= 1 << bit)
        joins = numpy.reshape(joins, (-1,) + (1,) * (x.ndim - 1))
        updates = numpy.where(joins, combine(updates, picked(updates, earlier, 0)), updates)
    return scatter_rows(x, rows, combine(picked(x, rows, 0), updates), adds=False)


def scatter_update(
    inputs: Operand, indices: Operand, updates: Operand, reduction: str | None = None
) -> Tensor:
    x, indices = convert(inputs), convert(indices, "int32")
    depth = indices.shape[-1]
    places = flat_places(unstack(indices, axis=-1), x.shape[:depth])
    updates = numpy.broadcast_to(convert(updates, x.type_name), places.shape + x.shape[depth:])
    table, updates = (numpy.reshape(y, (-1, *x.shape[depth:])) for y in (x, updates))
    return numpy.reshape(reduce_rows(table, numpy.ravel(places), updates, reduction), x.shape)


def scatter(indices: Operand, values: Operand, shape: Option) -> Tensor:
    values = convert(values)
    return scatter_update(numpy.zeros(shape, values.type_name), indices, values, "add")


def _window(start: Operand, size: int, length: int) -> range | Tensor:
    """The places of a slice, which is moved to lie within its axis."""
    if isinstance(start, Tensor) and start.node.is_traced:
        first = numpy.clip(numpy.where(start < 0, start + length, start), 0, length - size)
        return convert(numpy.arange(size) + first, "int32")
    place = whole(start)
    place = min(max(place + length * (place < 0), 0), length - size)
    return range(place, place + size)


def slice(inputs: Operand, start_indices: Operand, shape: Option) -> Tensor:
    x = convert(inputs)
    for axis, (start, size) in enumerate(zip(start_indices, sizes(shape), strict=True)):
        places = _window(start, x.shape[axis] - whole(start) if size == -1 else size, x.shape[axis])
        if isinstance(places, range):
            x = along(x, axis, places.start, places.stop)
        else:
            x = picked(x, places, axis)
    return x


def slice_update(inputs: Operand, start_indices: Operand, updates: Operand) -> Tensor:
    x = convert(inputs)
    updates = convert(updates, x.type_name)
    windows = [_window(*each) for each in zip(start_indices, updates.shape, x.shape, strict=True)]
    spans = [window for window in windows if isinstance(window, range)]
    if len(spans) == x.ndim and updates.size > 0 and dtypes.NUMPY[x.type_name].kind != "b":
        pair = (node_as(x, x.type_name), node_as(updates, x.type_name))
        return Tensor(nodes.apply("slice_update", pair, *slice_bounds(spans)), x.type_name)
    return scatter_update(x, numpy.stack(numpy.meshgrid(*windows, indexing="ij"), -1), updates)
