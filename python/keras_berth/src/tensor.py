"""The tensor that Keras's ops take and give: a node, and the type that Keras sees."""

import builtins
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from keras.src.backend import config
from keras.src.backend.common import dtypes as keras_dtypes
from keras.src.backend.common.keras_tensor import KerasTensor
from keras.src.backend.common.variables import Variable

from keras_berth.engine import eager, nodes
from keras_berth.engine.library import FLOAT32
from keras_berth.engine.nodes import Node
from keras_berth.engine.storage import Values
from keras_berth.engine.tracing_error import TracingError
from keras_berth.src import dtypes

# What Keras may pass: a tensor, a variable, an array, a number or a list of those. Options such as
# axes, shapes and types come in as many forms.
Operand = Any
Option = Any

# A loop that never reads its result would otherwise keep all of its ops.
_DEEPEST = 4096


def _op(name: str, reflected: bool = False) -> Callable[..., "Tensor"]:
    def method(self: "Tensor", *others: Operand, **options: Option) -> Operand:
        from keras_berth.src.ops import numpy

        if others and isinstance(others[0], KerasTensor):
            return NotImplemented
        # NumPy's own functions call a method of their name, with these options.
        options = {
            key: value for key, value in options.items() if key != "out" or value is not None
        }
        self = convert(self, options.pop("dtype", None))
        if options.pop("ddof", 0) != 0:
            raise TypeError(f"A tensor's {name} takes no ddof; convert it with np.array() first.")
        operands = (*others, self) if reflected else (self, *others)
        return getattr(numpy, name)(*operands, **options)

    return method


def _comparison(name: str) -> Callable[..., Any]:
    compare = _op(name)
    return lambda self, other: (
        NotImplemented if other is None or isinstance(other, str) else compare(self, other)
    )


class Tensor:
    """It never changes. Its ops run when its values are read."""

    __array_priority__ = 100

    def __init__(self, node: Node, type_name: str) -> None:
        self.node, self.type_name = node, type_name
        node.holders += 1
        if node.depth > _DEEPEST and not node.is_traced and nodes.state.open_gradients == 0:
            eager.compute([node])

    def __del__(self) -> None:
        self.node.holders -= 1

    def __reduce__(self) -> tuple[Any, ...]:
        return convert, (self.numpy(), self.type_name)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.node.type.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtypes.NUMPY[self.type_name]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> "Tensor":
        return self.transpose()

    def values(self, reader: str, remedy: str = "Use keras.ops in its place") -> Values:
        """For `reader`, which is named if there are none yet."""
        if self.node.is_traced:
            raise TracingError.of(reader, remedy)
        return dtypes.restored(eager.compute([self.node])[0], self.type_name)

    def numpy(self) -> Values:
        return self.values("Converting to NumPy")

    def __array__(self, dtype: Option = None, copy: bool | None = None) -> Values:
        return np.asarray(self.numpy(), dtype)

    def __bool__(self) -> bool:
        return bool(
            self.values("Python's `if`, `while` or `bool()`", "Use keras.ops.cond or where")
        )

    def item(self) -> Operand:
        return self.values("Converting to a Python number").item()

    def tolist(self) -> Operand:
        return self.numpy().tolist()

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self) -> int:
        if dtypes.is_float(self.type_name) or self.ndim > 0:
            raise TypeError(f"An index is one whole number, but got {self.shape} of {self.dtype}.")
        return int(self.values("Using a tensor as a size", "Work the size out from shapes"))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("A tensor with no axes has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator["Tensor"]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        shown = "traced" if self.node.is_traced else np.array2string(self.numpy(), separator=", ")
        return f"Tensor({shown}, shape={self.shape}, dtype={self.type_name})"

    def __format__(self, form: str) -> str:
        return format(self.item(), form) if form else str(self)

    def __round__(self, digits: int | None = None) -> "Tensor":
        return self.round(digits or 0)

    def __pos__(self) -> "Tensor":
        return self

    def astype(self, dtype: Option) -> "Tensor":
        return convert(self, dtype)

    def reshape(self, *shape: Option) -> "Tensor":
        return _op("reshape")(self, shape[0] if len(shape) == 1 else shape)

    __hash__ = object.__hash__
    __getitem__ = _op("get_item")
    __neg__, __abs__, __invert__ = _op("negative"), _op("absolute"), _op("bitwise_invert")
    __eq__, __ne__ = _comparison("equal"), _comparison("not_equal")
    __lt__, __le__ = _op("less"), _op("less_equal")
    __gt__, __ge__ = _op("greater"), _op("greater_equal")
    __add__, __radd__ = _op("add"), _op("add", True)
    __sub__, __rsub__ = _op("subtract"), _op("subtract", True)
    __mul__, __rmul__ = _op("multiply"), _op("multiply", True)
    __truediv__, __rtruediv__ = _op("divide"), _op("divide", True)
    __floordiv__, __rfloordiv__ = _op("floor_divide"), _op("floor_divide", True)
    __mod__, __rmod__ = _op("mod"), _op("mod", True)
    __pow__, __rpow__ = _op("power"), _op("power", True)
    __matmul__, __rmatmul__ = _op("matmul"), _op("matmul", True)
    __and__, __rand__ = _op("bitwise_and"), _op("bitwise_and", True)
    __or__, __ror__ = _op("bitwise_or"), _op("bitwise_or", True)
    __xor__, __rxor__ = _op("bitwise_xor"), _op("bitwise_xor", True)
    __lshift__, __rshift__ = _op("left_shift"), _op("right_shift")
    all, any, argmax, argmin = _op("all"), _op("any"), _op("argmax"), _op("argmin")
    max, mean, min, sum = _op("max"), _op("mean"), _op("min"), _op("sum")
    flatten, round, squeeze, transpose = (
        _op("ravel"),
        _op("round"),
        _op("squeeze"),
        _op("transpose"),
    )
    std, var = _op("std"), _op("var")


def _holds_tensor(x: Operand) -> bool:
    if isinstance(x, list | tuple):
        return builtins.any(map(_holds_tensor, x))
    return isinstance(x, Tensor | Variable)


def _from_host(x: Operand, name: str | None) -> Tensor:
    values = np.asarray(x)
    if values.dtype.kind == "O":
        values = values.astype(dtypes.NUMPY[name or "float32"])
    if name is None:
        is_pythons = values.dtype == np.float64 and not hasattr(x, "dtype")
        name = dtypes.canonical(config.floatx() if is_pythons else values.dtype)
    values = dtypes.stored(values, name)
    if values.size == 1:
        return Tensor(nodes.constant(dtypes.kind_of(name), values.shape, values.item()), name)
    return Tensor(nodes.leaf(values), name)


def convert(x: Operand, dtype: Option = None) -> Tensor:
    name = None if dtype is None else dtypes.canonical(dtype)
    if isinstance(x, Variable):
        x = x.value
    if isinstance(x, Tensor):
        if name is None or name == x.type_name:
            return x
        return Tensor(dtypes.converted(x.node, x.type_name, name), name)
    if type(x) is float and name in (None, "float32") and config.floatx() == "float32":
        return Tensor(nodes.constant(FLOAT32, (), x), "float32")
    if x is None:
        raise ValueError("None cannot be converted to a tensor.")
    if _holds_tensor(x):
        from keras_berth.src.ops.numpy import stack

        return convert(stack(x), name)
    return _from_host(x, name)


def common_type(*operands: Operand) -> str:
    """Python's numbers yield to the others' types."""
    names = [type(x) if type(x) in (int, float, bool) else convert(x).type_name for x in operands]
    if builtins.all(name == "float32" or name in (int, float) for name in names) and (
        "float32" in names
    ):
        return "float32"
    return dtypes.canonical(keras_dtypes.result_type(*names))


def float_type(*operands: Operand) -> str:
    name = common_type(*operands)
    return name if dtypes.is_float(name) else dtypes.canonical(config.floatx())


def node_as(x: Operand, name: str) -> Node:
    """Its node in that type, held as others of the type are."""
    return dtypes.as_kind(convert(x, name).node, dtypes.kind_of(name))


def whole(number: Operand) -> int:
    return int(number.value if isinstance(number, Variable) else number)


def sizes(shape: Option) -> tuple[int, ...]:
    """A shape, from a size or from any sequence of them."""
    if isinstance(shape, Tensor):
        shape = shape.values("Using a tensor as a shape", "Work the shape out from shapes").tolist()
    return tuple(map(whole, shape)) if np.iterable(shape) else (whole(shape),)


def axis_of(axis: Option, rank: int) -> int:
    axis = whole(axis)
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of bounds for an array with dimension {rank}.")
    return int(axis % rank)


def axes_of(axes: Option, rank: int) -> tuple[int, ...]:
    """None stands for all."""
    return tuple(range(rank)) if axes is None else tuple(axis_of(a, rank) for a in sizes(axes))
