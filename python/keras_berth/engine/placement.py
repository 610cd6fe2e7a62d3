"""Which device a program is given. None leaves the choice to the library."""

import contextlib
import ctypes
import functools
import re
import threading
from collections.abc import Iterator
from ctypes import c_char_p, c_void_p

from keras_berth.engine import library, process

_find = library.checked("context_find_device", c_void_p, c_char_p, c_void_p)


class _Scope(threading.local):
    device: str | None = None


_scope = _Scope()
_named: str | None = None


def _is_settled(name: str | None) -> bool:
    """Whether the name, or else BERTH_DEVICE, leaves no choice. A missing device raises."""
    found = c_void_p()
    _find(library.context(), name and name.encode(), ctypes.byref(found))
    return found.value is not None


def spelled(name: str) -> str:
    """Keras numbers the only CPU and the best GPU with a 0."""
    return name.lower().removesuffix(":0") if name.lower() in ("cpu:0", "gpu:0") else name


def set_device(name: str | None) -> None:
    """Runs later work on "cpu", "gpu", "vulkan:1" or the like.

    Several, as in "vulkan:0+cpu", share each training batch. With "auto", Berth chooses.
    """
    global _named
    if not isinstance(name, str | None):
        raise TypeError(f'A device is named by a string such as "gpu", but got {name!r}.')
    name = name and spelled(name)
    _is_settled(name)
    _named = None if name == "auto" else name


def devices() -> str | None:
    """Those that share a batch. A GPU's driver does not outlive a fork."""
    return "cpu" if process.generation > 0 else _scope.device or _named


def device() -> str | None:
    """The first of those, which does all other work."""
    names = devices()
    return names and re.split("[+@]", names)[0]


def is_automatic() -> bool:
    return devices() is None and not _is_settled(None)


@functools.cache
def host() -> str | None:
    """For work that is not worth a GPU's compiling: the CPU, unless that is hidden."""
    with contextlib.suppress(library.DeviceError):
        return "cpu" if _is_settled("cpu") else None
    return None


@contextlib.contextmanager
def on_device(name: str | None) -> Iterator[None]:
    outer, _scope.device = _scope.device, name
    try:
        yield
    finally:
        _scope.device = outer
