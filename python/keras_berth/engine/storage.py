"""Values that last between programs, on whichever device used them last."""

import ctypes
import weakref
from ctypes import POINTER, c_char_p, c_size_t, c_void_p
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from keras_berth.engine import library, process
from keras_berth.engine.graph import Type
from keras_berth.engine.library import FLOAT32, INT32, UINT8, checked, function

Values = NDArray[Any]

NUMPY_TYPES: dict[int, Any] = {FLOAT32: np.float32, INT32: np.int32, UINT8: np.uint8}
_KINDS = {np.dtype(dtype): kind for kind, dtype in NUMPY_TYPES.items()}

_create = checked("variable_create", c_void_p, c_char_p, c_void_p, POINTER(c_void_p))
_destroy = function("variable_destroy", None, c_void_p)
_read = checked("variable_read", c_void_p, c_void_p, c_size_t)
_write = checked("variable_write", c_void_p, c_void_p, c_size_t)

# A forked process gets a copy of variables up to this size, such as an augmentation layer's seeds.
_MOST_CARRIED_BYTES = 256
_small: "weakref.WeakSet[Storage]" = weakref.WeakSet()


def type_of(values: Values) -> Type:
    return Type(_KINDS[values.dtype], values.shape)


class Reader(Protocol):
    def detach(self, values: Values) -> None:
        """Goes on with these, since the storage is about to change."""


class Storage:
    """A berth_variable. Programs change it in place, so a reader first gets its own copy."""

    def __init__(self, name: str, values: Values) -> None:
        self.type, self._name = type_of(values), name
        self.reader: weakref.ref[Any] | None = None
        self._carried: Values | None = None
        self._create(values)
        if values.nbytes <= _MOST_CARRIED_BYTES:
            _small.add(self)

    def _create(self, values: Values) -> None:
        handle = c_void_p()
        values = np.ascontiguousarray(values)
        # Zeros take no memory until they are used, and most of an optimizer's state starts so.
        data = values.ctypes.data if values.view(np.uint8).any() else None
        array = library.Array(data, self.type.kind, library.shape_of(self.type.shape))
        _create(library.context(), self._name.encode(), ctypes.byref(array), ctypes.byref(handle))
        self._handle, self._generation = handle.value or 0, process.generation
        process.release_with(self, _destroy, self._handle)

    @property
    def handle(self) -> int:
        if self._generation != process.generation:
            if self._carried is None:
                raise process.inherited(f"The variable {self._name}")
            self._create(self._carried)
        return self._handle

    def read(self) -> Values:
        process.wait_for_steps()
        values = np.empty(self.type.shape, NUMPY_TYPES[self.type.kind])
        _read(self.handle, values.ctypes.data, values.nbytes)
        return values

    def prepare_to_change(self) -> None:
        reader: Reader | None = self.reader() if self.reader else None
        if reader is not None:
            reader.detach(self.read())
        self.reader = None

    def write(self, values: Values) -> None:
        process.wait_for_steps()
        self.prepare_to_change()
        values = np.ascontiguousarray(values)
        _write(self.handle, values.ctypes.data, values.nbytes)


def _carry_small() -> None:
    for storage in list(_small):
        storage._carried = storage.read()


process.at_fork(before=_carry_small)
