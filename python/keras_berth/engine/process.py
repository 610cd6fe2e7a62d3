"""What keeps the library's objects safe from other threads, and from a fork."""

import concurrent.futures
import contextlib
import os
import weakref
from collections.abc import Callable, Iterator

# A forked process must leave its parent's objects alone. Each knows the generation that made it.
generation = 0
is_started = False  # Until the library is, a fork leaves the child free to use any device.
_running: set[concurrent.futures.Future[None]] = set()


def _begin_generation() -> None:
    global generation
    generation += is_started
    _running.clear()


def at_fork(**hooks: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)


at_fork(after_in_child=_begin_generation)


def release_with(owner: object, release: Callable[..., object], *arguments: object) -> None:
    """Calls that when the owner is collected, in this process only."""
    own = generation
    weakref.finalize(owner, lambda: own == generation and release(*arguments)).atexit = False


def inherited(subject: str) -> RuntimeError:
    return RuntimeError(
        f"{subject} was made before this process was forked, and cannot be used in it. "
        "Use threads, as with use_multiprocessing=False, or make the model in this process."
    )


def wait_for_steps() -> None:
    """So that a data generator which reads a weight always finds it after the step before."""
    concurrent.futures.wait(_running.copy())


@contextlib.contextmanager
def in_background() -> Iterator[Callable[[Callable[[], None]], concurrent.futures.Future[None]]]:
    """Gives a function that starts a step on another thread."""

    def start(work: Callable[[], None]) -> concurrent.futures.Future[None]:
        _running.add(future := worker.submit(work))
        future.add_done_callback(_running.discard)
        return future

    with concurrent.futures.ThreadPoolExecutor(1, "berth") as worker:
        yield start
