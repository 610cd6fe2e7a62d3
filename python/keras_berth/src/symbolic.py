"""Finds the shapes and types of a function's results, by tracing it."""

from collections.abc import Callable
from typing import Any

from keras.src import tree
from keras.src.backend.common.keras_tensor import KerasTensor
from keras.src.backend.common.stateless_scope import StatelessScope
from keras.src.backend.common.symbolic_scope import SymbolicScope

from keras_berth.engine import nodes, step
from keras_berth.engine.graph import Type
from keras_berth.engine.tracing_error import TracingError
from keras_berth.src import dtypes
from keras_berth.src.tensor import Operand, Tensor

# Two that share no factor with a likely size. What differs between their results is open too.
_OPEN_SIZES = (101, 103)


def _call(function: Callable[..., Any], given: Operand, open_size: int, with_ones: bool) -> Operand:
    def stand_in(x: Operand) -> Operand:
        if not isinstance(x, KerasTensor):
            return x
        name = dtypes.canonical(x.dtype)
        shape = tuple(open_size if size is None else size for size in x.shape)
        held = Type(dtypes.kind_of(name), shape)
        return Tensor(nodes.constant(*held, 1) if with_ones else nodes.placeholder(held), name)

    arguments, options = tree.map_structure(stand_in, given)
    with StatelessScope(), SymbolicScope(), step.tracing(None if with_ones else {}):
        return function(*arguments, **options)


def _trace(function: Callable[..., Any], given: Operand, open_size: int) -> Operand:
    """A function that reads values can still run eagerly, so it is tried on ones."""
    try:
        return _call(function, given, open_size, with_ones=False)
    except TracingError:
        return _call(function, given, open_size, with_ones=True)


def _describe(x: Operand, other: Operand) -> Operand:
    if not isinstance(x, Tensor):
        return x
    shape = [a if a == b else None for a, b in zip(x.shape, other.shape, strict=True)]
    return KerasTensor(shape, x.type_name)


def compute_output_spec(
    function: Callable[..., Any], /, *arguments: Operand, **options: Operand
) -> Operand:
    given = (arguments, options)
    is_open = any(isinstance(x, KerasTensor) and None in x.shape for x in tree.flatten(given))
    first = _trace(function, given, _OPEN_SIZES[0])
    second = _trace(function, given, _OPEN_SIZES[1]) if is_open else first
    return tree.map_structure(_describe, first, second)
