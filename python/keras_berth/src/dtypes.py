"""Keras's types. Every float is computed as float32, and every whole number as int32."""

from typing import Any

import ml_dtypes
import numpy as np
from keras.src.backend.common import dtypes

from keras_berth.engine import nodes
from keras_berth.engine.library import FLOAT32, INT32
from keras_berth.engine.nodes import Node
from keras_berth.engine.storage import Values

_FLOATS = ("float32", "float16", "bfloat16", *dtypes.FLOAT8_TYPES)
_NARROW_BITS = {"int8": 8, "uint8": 8, "int16": 16, "uint16": 16}
NUMPY = {
    name: np.dtype(getattr(ml_dtypes, name, name))
    for name in (*_FLOATS, *_NARROW_BITS, "int32", "uint32", "bool")
}


def canonical(dtype: Any) -> str:  # noqa: ANN401
    """Its name, with 64 bits narrowed to 32."""
    name: str = dtypes.canonicalize_dtype(dtype)
    if name not in NUMPY:
        raise ValueError(f"Berth has no tensors of {name}.")
    return name


def is_float(name: str) -> bool:
    return name in _FLOATS


def kind_of(name: str) -> int:
    """A bool may also be held as float32, as the comparison of two floats is."""
    return FLOAT32 if name in _FLOATS else INT32


def stored(values: Values, name: str) -> Values:
    """A new array of that type's values, as the library holds them."""
    if values.dtype.kind in "iu" and values.itemsize > 4 and name == "int32":
        narrowed = values.astype(np.int32, order="C")
        if not np.array_equal(narrowed, values):
            raise OverflowError("Berth's whole numbers have 32 bits, and one of these needs more.")
        return narrowed
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = values.astype(NUMPY[name], copy=False)
        return rounded.astype(np.float32 if is_float(name) else np.int32, order="C")


def restored(values: Values, name: str) -> Values:
    """A new array of that type."""
    with np.errstate(over="ignore", invalid="ignore"):
        return values.astype(NUMPY[name])


def as_kind(node: Node, kind: int) -> Node:
    if node.kind == kind:
        return node
    if 0 in node.shape:
        return nodes.constant(kind, node.shape, 0)
    if node.op == "constant" and abs(value := float(node.attributes[2])) < 1 << 31:
        return nodes.constant(kind, node.shape, int(value))
    if node.op == "gather" and kind == FLOAT32:  # It converts as it goes.
        return nodes.apply("gather", node.inputs, kind, 1)
    return nodes.apply("cast", (node,), kind, 1)


def _with_number(op: str, node: Node, number: float) -> Node:
    return nodes.apply(op, (node, nodes.constant(node.kind, (), number)))


def wrapped(node: Node, name: str) -> Node:
    """A whole number's lowest bits, as many as its type has."""
    bits = _NARROW_BITS.get(name)
    if bits is None or 0 in node.shape:
        return node
    if name.startswith("u"):
        return _with_number("bitwise_and", node, (1 << bits) - 1)
    return _with_number("right_shift", _with_number("left_shift", node, 32 - bits), 32 - bits)


def converted(node: Node, source: str, target: str) -> Node:
    if 0 in node.shape:
        return as_kind(node, kind_of(target))
    if target == "bool":
        return node if source == "bool" else _with_number("not_equal", node, 0)
    result = as_kind(node, kind_of(target))
    if source == "uint32" and is_float(target):
        excess = nodes.apply("affine", (_with_number("less", result, 0),), 2.0**32, 0)
        return nodes.apply("add", (result, excess))
    return result if source in (target, "bool") else wrapped(result, target)
