"""Loads libberth, and holds the one context of the process."""

import contextlib
import ctypes
import functools
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, TypeVar

from keras_berth.engine import process

Structure = TypeVar("Structure", bound=ctypes.Structure)

FLOAT32, INT32, UINT8 = 1, 2, 3
MAX_RANK = 8

_WARNING = 1
_CANCELLED = 7


class DeviceError(RuntimeError):
    """A device is missing, or its driver failed."""


class UnsupportedError(RuntimeError):
    """What was asked makes sense, but is beyond Berth or the device."""


_EXCEPTIONS: dict[int, type[BaseException]] = {
    3: DeviceError,
    4: UnsupportedError,
    5: MemoryError,
    6: DeviceError,
    _CANCELLED: KeyboardInterrupt,
}


def struct(name: str, /, **fields: Any) -> type[ctypes.Structure]:  # noqa: ANN401
    """A struct of the headers. It may leave out fields at the end, since each has its `size`."""
    return type(name, (ctypes.Structure,), {"_fields_": list(fields.items())})


Shape = struct("berth_shape", rank=c_int64, dims=c_int64 * MAX_RANK)
Array = struct("berth_array", data=c_void_p, dtype=c_int, shape=Shape)

_LogCallback = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)
_ActivityCallback = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)
_ContextOptions = struct(
    "berth_context_options",
    size=c_size_t,
    threads=c_int64,
    log=_LogCallback,
    log_user=c_void_p,
    deterministic=c_bool,
    cache_folder=c_char_p,
    tuning_seconds=c_double,
    memory_limit=c_uint64,
    release_log=c_void_p,
    on_activity=_ActivityCallback,
)

_FILE_NAME = {"win32": "libberth.dll", "darwin": "libberth.dylib"}.get(sys.platform, "libberth.so")
try:
    _library = ctypes.CDLL(str(Path(__file__).parents[1] / "lib" / _FILE_NAME))
except OSError as error:
    if sys.platform == "win32":
        error.add_note("It needs Microsoft's runtime: winget install Microsoft.VCRedist.2015+.x64")
    raise


def function(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:  # noqa: ANN401
    """One of the library's, by its name without the prefix. It runs without the GIL."""
    found = _library[f"berth_{name}"]
    found.restype, found.argtypes = result, parameters
    return found


def checked(name: str, *parameters: Any) -> Callable[..., None]:  # noqa: ANN401
    """The same for one that returns a status, which becomes an exception."""
    call = function(name, c_int, *parameters)
    return lambda *arguments: check(call(*arguments))


def defaults(kind: type[Structure]) -> Structure:
    options = kind()
    initialize = function(f"{kind.__name__.removeprefix('berth_')}_init", None, c_void_p, c_size_t)
    initialize(ctypes.byref(options), ctypes.sizeof(options))
    return options


def shape_of(sizes: tuple[int, ...]) -> ctypes.Structure:
    if len(sizes) > MAX_RANK:
        raise UnsupportedError(f"A tensor can have {MAX_RANK} axes, but got the shape {sizes}.")
    return Shape(len(sizes), sizes)


class _Messages(threading.local):
    """What the library has said on this thread. A callback cannot raise, so warnings wait here."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.decision = ""
        self.interrupted = False


messages = _Messages()


@_LogCallback
def _log(_: int, level: int, message: bytes) -> None:
    if level == _WARNING:
        messages.warnings.append(message.decode(errors="replace"))
    else:
        messages.decision = message.decode(errors="replace")


@_ActivityCallback
def _watch(*_: int) -> int:
    return _CANCELLED if messages.interrupted else 0


_error_message = function("error_message", c_char_p, c_void_p)


def check(status: int) -> None:
    while messages.warnings:
        warnings.warn(messages.warnings.pop(0), stacklevel=2)
    if status != 0:
        message = _error_message(context()).decode(errors="replace")
        raise _EXCEPTIONS.get(status, ValueError)(message)


@functools.cache
def context() -> int:
    process.is_started = True
    options = defaults(_ContextOptions)
    options.log, options.on_activity = _log, _watch
    options.threads = int(process.generation > 0)  # A data loader has a process for each core.
    made = c_void_p()
    status = function("context_create", c_int, c_void_p, POINTER(c_void_p))(
        ctypes.byref(options), ctypes.byref(made)
    )
    if made.value is None:
        reason = function("status_name", c_char_p, c_int)(status).decode()
        raise DeviceError(f"Berth cannot start: {'; '.join(messages.warnings) or reason}")
    return made.value


process.at_fork(after_in_child=context.cache_clear)


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """Lets Ctrl-C cancel a long call, in whose callbacks a KeyboardInterrupt would be lost."""
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: setattr(messages, "interrupted", True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if messages.interrupted:
            messages.interrupted = False
            raise KeyboardInterrupt from None
