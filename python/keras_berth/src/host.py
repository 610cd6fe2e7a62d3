"""The ops that NumPy runs, since their shapes depend on values or they are no tensor work."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from keras.src import tree
from keras.src.backend.common.variables import Variable

from keras_berth.engine import nodes
from keras_berth.engine.library import UnsupportedError
from keras_berth.src import dtypes
from keras_berth.src.tensor import Operand, Tensor, convert


def on_host(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Such an op raises within a step, and where a gradient would have to pass it."""

    def read(x: Operand) -> Operand:
        if not isinstance(x, Tensor | Variable):
            return x
        tensor = convert(x)
        values = tensor.values(f"keras.ops.{name}", "Call it outside the model")
        if not dtypes.is_float(tensor.type_name):
            return values
        if tensor.node.is_watched and nodes.state.open_gradients > 0:
            raise UnsupportedError(
                f"keras.ops.{name} has no gradient on Berth. Give it keras.ops.stop_gradient(x)."
            )
        return values.astype(np.float32)

    @functools.wraps(function)
    def op(*arguments: Operand, **options: Operand) -> Operand:
        arguments, options = tree.map_structure(read, (arguments, options))
        result = function(*arguments, **options)
        return tuple(map(convert, result)) if isinstance(result, tuple | list) else convert(result)

    return op
