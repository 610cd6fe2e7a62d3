"""A batch of arrays in any structure, as the library takes it."""

import zlib
from collections.abc import Sequence

import numpy as np
from keras.src import tree
from keras.src.backend import config
from keras.src.backend.common.keras_tensor import KerasTensor

from keras_berth.engine.library import INT32, UINT8
from keras_berth.engine.nodes import Node
from keras_berth.engine.storage import Values
from keras_berth.src import dtypes
from keras_berth.src.tensor import Operand, Tensor


class Column:
    """One array of a batch or of a data set, as the library takes it. Bytes stay bytes."""

    def __init__(self, given: Operand) -> None:
        values = np.asarray(given.toarray() if hasattr(given, "toarray") else given)
        if values.dtype.kind in "SU" or (
            values.dtype == object and isinstance(values.flat[0], str | bytes)
        ):
            raise ValueError(
                "The data holds text, and Berth has no tensors of strings. Apply "
                "TextVectorization or StringLookup to the data, outside the model."
            )
        self.name = dtypes.canonical(config.floatx() if values.dtype == object else values.dtype)
        is_stored = values.dtype in (np.uint8, np.float32, np.int32)
        self.values: Values = values if is_stored else dtypes.stored(values, self.name)

    def tensor(self, node: Node) -> Tensor:
        is_bytes = node.kind == UINT8
        return Tensor(dtypes.as_kind(node, INT32) if is_bytes else node, self.name)


def columns_of(batch: Operand) -> list[Column]:
    return [Column(x) for x in tree.flatten(batch) if x is not None]


def like(batch: Operand, items: Sequence[Operand]) -> Operand:
    """The batch's structure, with those in place of its arrays."""
    given = iter(items)
    flat = [None if x is None else next(given) for x in tree.flatten(batch)]
    return tree.pack_sequence_as(batch, flat)


def outline_of(batch: Operand, columns: Sequence[Column], rows: int | None = None) -> Operand:
    """The batch as Keras's symbolic tensors; or so many of its `rows`."""
    shapes = [c.values.shape if rows is None else (rows, *c.values.shape[1:]) for c in columns]
    return like(batch, [KerasTensor(s, c.name) for s, c in zip(shapes, columns, strict=True)])


def marked(batch: Operand) -> Operand:
    """The same tensors, which several devices may then share out by their rows."""
    tensors = [x for x in tree.flatten(batch) if x is not None]
    rows = tensors[0].shape[:1]
    return like(
        batch, [Tensor(mark(x.node), x.type_name) if x.shape[:1] == rows else x for x in tensors]
    )


def mark(node: Node) -> Node:
    return Node("batch", node.type, (node,)) if node.shape and 0 not in node.shape else node


def fingerprint(arrays: Operand) -> list[int]:
    """It changes if a row does. Summing rows takes a third of the time that hashing them would."""

    def of(given: Operand) -> int:
        values = np.ascontiguousarray(given)
        values = Column(values).values if values.dtype == object else values
        words = values.reshape(len(values), -1).view(f"u{min(values.itemsize, 8)}")
        return zlib.crc32(
            words.sum(axis=1, dtype=np.promote_types(words.dtype, np.uint32)).tobytes()
        )

    return [of(x) for x in tree.flatten(arrays) if x is not None]
