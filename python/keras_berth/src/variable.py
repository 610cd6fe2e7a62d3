"""Keras's variables, each of which keeps its value in a storage."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from keras.src.backend.common.stateless_scope import get_stateless_scope
from keras.src.backend.common.variables import Variable as KerasVariable

from keras_berth.engine import nodes, placement, step
from keras_berth.engine.storage import Storage, Values
from keras_berth.src import dtypes
from keras_berth.src.tensor import Operand, Option, Tensor, convert, node_as


class Variable(KerasVariable):
    _storage: Storage | None = None
    # What stands for it while a gradient by it is taken; or its only value, if it has no elements.
    _stand_in: Tensor | None = None
    _watched: Tensor | None = None

    def __init__(self, *arguments: Any, **options: Any) -> None:  # noqa: ANN401
        with step.tracing(None):
            super().__init__(*arguments, **options)

    @property
    def _value(self) -> Tensor | None:
        if self._stand_in is not None or self._storage is None:
            return self._stand_in
        return Tensor(nodes.current(self._storage), dtypes.canonical(self._dtype))

    @_value.setter
    def _value(self, value: Operand) -> None:
        if value is not None:
            (self._initialize if self._storage is None else self._direct_assign)(value)

    def _stored(self, value: Operand) -> Values:
        name = dtypes.canonical(self._dtype)
        return dtypes.stored(convert(value, name).values(f"Setting {self.path}"), name)

    def _initialize_with_initializer(self, initializer: Operand) -> None:
        # First values are the same on every device, and are not worth a GPU's compiling.
        with step.tracing(None), placement.on_device(placement.host()):
            super()._initialize_with_initializer(initializer)

    def _initialize(self, value: Operand) -> None:
        values = self._stored(value)
        nodes.state.variables_made += 1
        if values.size == 0:
            self._stand_in = convert(values, self._dtype)
        else:
            self._storage = Storage(self.path, values)

    def _direct_assign(self, value: Operand) -> None:
        if self._storage is None:
            self._initialize(value)
            return
        if nodes.state.trace is not None:
            nodes.state.trace[self._storage] = node_as(value, dtypes.canonical(self._dtype))
        else:
            self._storage.write(self._stored(value))
        self._follow_assignment()

    def _follow_assignment(self) -> None:
        """As under TensorFlow, uses of the new value still count for the variable's gradient."""
        self._stand_in = None
        if self._watched is not None and (value := self._value) is not None:
            fixed = Tensor(nodes.apply("stop_gradient", (value.node,)), value.type_name)
            still = Tensor(nodes.apply("stop_gradient", (self._watched.node,)), value.type_name)
            self._stand_in = fixed + (self._watched - still)

    def _convert_to_tensor(self, value: Operand, dtype: Option = None) -> Tensor:
        return convert(value, dtype)

    def __array__(self, dtype: Option = None, copy: bool | None = None) -> Values:
        return np.asarray(self.value, dtype)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_storage": None, "_watched": None, "_stand_in": self._value}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _stand_in=None)
        self._value = state["_stand_in"]

    @contextlib.contextmanager
    def standing_for(self, tensor: Tensor) -> Iterator[None]:
        """Within it the variable gives that tensor, which a gradient is to be taken by."""
        scope = get_stateless_scope()
        mapping = scope.state_mapping if scope and id(self) in scope.state_mapping else {}
        outer, mapped = self._stand_in, mapping.get(id(self))
        watched = self._watched
        self._stand_in = self._watched = mapping[id(self)] = tensor
        try:
            yield
        finally:
            self._watched = watched
            if self._stand_in is tensor:
                self._stand_in = outer
            else:
                self._follow_assignment()
            if mapping[id(self)] is tensor:
                mapping[id(self)] = mapped
