"""Runs a step over an epoch's batches. Python is entered only as often as a callback needs."""

import concurrent.futures
import time
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np
from keras.src import tree
from keras.src.trainers.data_adapters import array_data_adapter, array_slicing
from keras.src.trainers.epoch_iterator import EpochIterator

from keras_berth.engine import nodes, process
from keras_berth.engine.library import INT32
from keras_berth.engine.storage import Storage
from keras_berth.src import dtypes
from keras_berth.src.tensor import Operand, Tensor, convert
from keras_berth.src.trainer.batches import columns_of, fingerprint, like, mark, outline_of
from keras_berth.src.trainer.function import StepFunction, Traced

# Often enough for a progress bar and for Ctrl-C, and rarely enough that the wait costs nothing.
_WINDOW_SECONDS = 0.1
# Fewer steps do not repay the tracing of a step that is tied to its data.
_FEWEST_RESIDENT_STEPS = 64


class Hooks(Protocol):
    @property
    def see_each_step(self) -> bool: ...

    @property
    def may_change_data(self) -> bool: ...

    def begin(self, step: int) -> None: ...

    def end(self, step: int, logs: Operand) -> bool:
        """Returns whether to go on."""


class Epochs(Protocol):
    def run(self, hooks: Hooks) -> Operand:
        """Runs the next epoch, and gives its last step's results."""


def _is_traceable(function: Callable[..., Operand]) -> bool:
    """A user may have put a function of their own in the place of Berth's."""
    return isinstance(function, StepFunction) and function.is_traceable


class Streamed:
    """Any data that Keras can iterate. The next batch is fetched while the device works."""

    def __init__(self, function: StepFunction, iterator: EpochIterator) -> None:
        self._function, self._iterator = function, iterator

    def run(self, hooks: Hooks) -> Operand:
        if hooks.see_each_step or not _is_traceable(self._function):
            return self._run_in_turn(hooks)
        with process.in_background() as start:
            return self._run_ahead(hooks, start)

    def _run_in_turn(self, hooks: Hooks) -> Operand:
        logs: Operand = {}
        for first, last, batches in self._iterator:
            hooks.begin(first)
            logs = self._function(batches)
            if not hooks.end(last, logs):
                break
        return logs

    def _run_ahead(
        self, hooks: Hooks, start: Callable[..., concurrent.futures.Future[None]]
    ) -> Operand:
        """The user's code stays on this thread, and the steps are on another."""
        running: concurrent.futures.Future[None] | None = None
        traced: Traced | None = None
        last, due = 0, 0.0
        for _, last, batches in self._iterator:
            for batch in batches:
                if running is not None and traced is not None and traced.builds:
                    running.result()
                traced, arrays = self._function.load(batch)
                if running is not None:
                    running.result()
                traced.step.write(arrays)
                traced.step.prepare()
                running = start(traced.step.run)
            if running is not None and traced is not None and time.monotonic() >= due:
                running.result()
                due, running = time.monotonic() + _WINDOW_SECONDS, None
                if not hooks.end(last, traced.results()):
                    return traced.results()
        if traced is None:
            return {}
        if running is not None:
            running.result()
            hooks.end(last, traced.results())
        return traced.results()


class Resident:
    """Arrays that are uploaded once. Each step gathers its own batch, in Keras's order."""

    def __init__(self, function: StepFunction, iterator: EpochIterator) -> None:
        adapter = iterator.data_adapter
        self._function, self._group = function, iterator.steps_per_execution
        self._rows, self._size = adapter._num_samples, min(adapter.batch_size, adapter._num_samples)
        self._given = adapter._inputs
        self._fingerprint: list[int] | None = None
        data = self._read_given()
        columns = columns_of(data)
        self._form = function.latest_batch = outline_of(data, columns, self._size)
        self._names = [column.name for column in columns]
        self._tables = [Storage(f"data_{i}", column.values) for i, column in enumerate(columns)]
        self._orders = array_data_adapter.ArrayDataAdapter(
            np.arange(self._rows, dtype=np.int32),
            batch_size=self._size if adapter._shuffle == "batch" else self._rows,
            shuffle=adapter._shuffle,
        )
        self._orders._epoch = adapter._epoch
        self._order = Storage("order", np.arange(self._rows, dtype=np.int32))
        self._cursor = Storage("cursor", np.zeros((), np.int32))
        self._steps = {self._size: self._trace(self._size)}

    def _read_given(self) -> Operand:
        sliceable = array_slicing.convert_to_sliceable(self._given, target_backend="numpy")
        return tree.map_structure(lambda x: x.convert_to_numpy(x[:]), sliceable, none_is_leaf=False)

    def _follow_changes(self) -> None:
        """A callback may write to the arrays, for new sample weights or pseudo-labels."""
        found = fingerprint(self._given)
        if self._fingerprint not in (None, found):
            for table, column in zip(self._tables, columns_of(self._read_given()), strict=True):
                table.write(column.values)
        self._fingerprint = found

    def _trace(self, size: int) -> Traced:
        @nodes.in_layer("input")
        def make_batch() -> Operand:
            assert nodes.state.trace is not None
            cursor = Tensor(nodes.current(self._cursor), "int32")
            nodes.state.trace[self._cursor] = (cursor + size).node
            places = cursor + convert(np.arange(size))
            rows = nodes.apply("gather", (nodes.current(self._order), mark(places.node)), INT32, 1)
            batch = [
                Tensor(
                    nodes.apply("gather", (nodes.current(table), rows), dtypes.kind_of(name), 1),
                    name,
                )
                for table, name in zip(self._tables, self._names, strict=True)
            ]
            return like(self._form, batch)

        return self._function.trace(make_batch)

    def _run_steps(self, first: int, end: int) -> Traced:
        whole = self._rows // self._size
        parts = [(self._size, min(end, whole) - first), (self._rows % self._size, end - whole)]
        for size, count in parts:
            while count > 0:
                traced = self._steps.pop(size, None) or self._trace(size)
                traced.step.prepare()
                traced.step.run(runs := 1 if traced.builds else count)
                self._steps |= {} if traced.builds else {size: traced}
                count -= runs
        return traced

    def _windows(self, hooks: Hooks) -> Iterator[tuple[int, int]]:
        steps, first, count = -(-self._rows // self._size), 0, self._group
        while first < steps:
            start = time.monotonic()
            yield first, (first := min(first + count, steps))
            if not hooks.see_each_step:
                rate = count / max(time.monotonic() - start, 1e-6)
                count = max(min(int(rate * _WINDOW_SECONDS), 16 * count), 1)

    def run(self, hooks: Hooks) -> Operand:
        if hooks.may_change_data:
            self._follow_changes()
        self._order.write(np.concatenate([rows for (rows,) in self._batches_of_rows()]))
        self._orders.on_epoch_end()
        self._cursor.write(np.zeros((), np.int32))
        logs: Operand = {}
        for first, end in self._windows(hooks):
            hooks.begin(first)
            logs = self._run_steps(first, end).results()
            if not hooks.end(first + self._group - 1 if hooks.see_each_step else end - 1, logs):
                break
        return logs

    def _batches_of_rows(self) -> Iterator[Operand]:
        return (tree.flatten(batch) for batch in self._orders.get_numpy_iterator())


def _can_stay(function: Callable[..., Operand], iterator: EpochIterator, epochs: int) -> bool:
    adapter = iterator.data_adapter
    return (
        _is_traceable(function)
        and type(adapter) is array_data_adapter.ArrayDataAdapter
        and iterator.steps_per_epoch is None
        and adapter.num_batches * epochs >= _FEWEST_RESIDENT_STEPS
        and not any(
            hasattr(x, "toarray") or 0 in x.shape
            for x in tree.flatten(adapter._inputs)
            if x is not None
        )
    )


def plan(function: StepFunction, iterator: EpochIterator, epochs: int) -> Epochs:
    """Arrays stay on the device if they fit."""
    if isinstance(function, StepFunction):
        function.begin_job((iterator.num_batches or 1000) * epochs)
    if _can_stay(function, iterator, epochs):
        try:
            return Resident(function, iterator)
        except MemoryError:
            pass
    return Streamed(function, iterator)
