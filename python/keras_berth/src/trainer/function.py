"""A model's step as a function of a batch, which is traced for each kind of batch."""

import collections
import threading
import warnings
import weakref
from collections.abc import Callable, Hashable, Sequence

from keras.src import tree
from keras.src.utils import io_utils

from keras_berth.engine import nodes, placement, step
from keras_berth.engine.nodes import Node
from keras_berth.engine.storage import Storage, Values, type_of
from keras_berth.engine.tracing_error import TracingError
from keras_berth.src import dtypes
from keras_berth.src.tensor import Operand, Tensor, convert
from keras_berth.src.trainer.batches import Column, columns_of, like, marked, outline_of

# As the library's own models do for their sizes of batch. Programs share their scratch memory.
_MOST_STEPS = 64


def trace_method(
    method: Callable[[Operand], Operand], make_batch: Callable[[], Operand]
) -> tuple[Operand, dict[Storage, Node]]:
    """Its results, and the values that it leaves in the variables."""
    trace: dict[Storage, Node] = {}
    with step.tracing(trace):
        results = method(make_batch())
        return tree.map_structure(
            lambda x: convert(x) if hasattr(x, "dtype") else x, results
        ), trace


def nodes_of(results: Operand) -> list[Node]:
    return [x.node for x in tree.flatten(results) if isinstance(x, Tensor)]


class Traced:
    """A step, with the structure of its results."""

    def __init__(self, compiled: step.Step, results: Operand, builds: bool) -> None:
        self.step = compiled
        # A step that made variables may also set their first values, and so must run only once.
        self.builds = builds
        self._names = [x.type_name for x in tree.flatten(results) if isinstance(x, Tensor)]
        self._form = tree.map_structure(lambda x: Tensor if isinstance(x, Tensor) else x, results)

    def results(self) -> Operand:
        """Those of its last run, as arrays."""
        found = map(dtypes.restored, self.step.read(), self._names)
        flat = [next(found) if x is Tensor else x for x in tree.flatten(self._form)]
        return tree.pack_sequence_as(self._form, flat)


class StepFunction:
    def __init__(self, model: Operand, name: str, method: str) -> None:
        self._model: Callable[[], Operand] = weakref.ref(model)
        self._name, self._method = name, method
        self._steps: collections.OrderedDict[Hashable, Traced] = collections.OrderedDict()
        self._chosen: str | None = None  # Later steps follow the first, or weights would travel.
        self._expected_runs = 1
        self._variables: list[int] = []
        self._announced = ""
        self._lock = threading.RLock()  # Threads that predict share a step's inputs and outputs.
        self._cannot_be_traced = False
        self.announces = False  # Whether to say where it runs, when that changes.
        self.latest_batch: Operand = None  # The first of the latest job, as symbolic tensors.

    @property
    def is_eager(self) -> bool:
        return self._cannot_be_traced or bool(self._model().run_eagerly)

    @property
    def is_traceable(self) -> bool:
        """Whether Keras takes every layer to be."""
        return not self.is_eager and all(x.supports_jit for x in self._model()._flatten_layers())

    def _settle_on_eager(self) -> bool:
        """After a TracingError: whether Keras knows of a layer that cannot be compiled."""
        layers = self._model()._flatten_layers()
        names = [
            each.name for each in layers if not each.supports_jit and not hasattr(each, "layers")
        ]
        if names:
            self._cannot_be_traced = True
            warnings.warn(
                f"The layer {names[0]} cannot be traced, so the model runs op by op, which is "
                "much slower. Apply that layer to the data instead, outside the model.",
                stacklevel=2,
            )
        return self._cannot_be_traced

    def _expect(self, runs: int) -> None:
        """A long job is worth a GPU's start, even if an earlier short one was not."""
        if runs > 8 * self._expected_runs and self._chosen is not None:
            self._steps.clear()
            self._chosen = None
        self._expected_runs = max(runs, self._expected_runs)

    def begin_job(self, runs: int) -> None:
        """Steps are traced again if a layer has been frozen, thawed or added since."""
        self._expect(runs)
        variables = [id(v) * (1 if v.trainable else -1) for v in self._model().variables]
        if variables != self._variables:
            self._steps.clear()
        self._variables, self.latest_batch = variables, None

    def trace(self, make_batch: Callable[[], Operand], placeholders: Sequence[Node] = ()) -> Traced:
        made = nodes.state.variables_made
        results, trace = trace_method(getattr(self._model(), self._method), make_batch)
        chooses = placement.is_automatic()
        named = placement.devices() if self._name == "train" else placement.device()
        device = self._chosen if chooses else named
        compiled = step.Step(
            self._name, placeholders, nodes_of(results), trace, device, self._expected_runs
        )
        if self.announces and self._announced != (named or compiled.device):
            self._announced = named or compiled.device
            io_utils.print_msg(f"Berth: {compiled.decision}")
        self._chosen = compiled.device if chooses else self._chosen
        return Traced(compiled, results, nodes.state.variables_made > made)

    def load(self, batch: Operand) -> tuple[Traced, list[Values]]:
        """The step for such a batch, and the arrays to write to it."""
        columns = columns_of(batch)
        if self.latest_batch is None:
            self.latest_batch = outline_of(batch, columns)
        types = [type_of(column.values) for column in columns]
        form = repr(tree.map_structure(lambda x: x is None, batch))
        key = (form, placement.devices(), *types, *(column.name for column in columns))
        if key not in self._steps:
            inputs = [nodes.placeholder(each, f"batch_{i}") for i, each in enumerate(types)]
            self._steps[key] = self.trace(
                lambda: marked(like(batch, [*map(Column.tensor, columns, inputs)])), inputs
            )
            if len(self._steps) > _MOST_STEPS:
                self._steps.popitem(last=False)
        self._steps.move_to_end(key)
        traced = self._steps.pop(key) if self._steps[key].builds else self._steps[key]
        return traced, [column.values for column in columns]

    def _run(self, batch: Operand) -> Operand:
        if self.is_eager or nodes.state.trace is not None:
            tensors = tree.map_structure(convert, batch, none_is_leaf=False)
            return getattr(self._model(), self._method)(tensors)
        with self._lock:
            traced, arrays = self.load(batch)
            traced.step.write(arrays)
            traced.step.prepare()
            traced.step.run()
            return traced.results()

    def __call__(self, batches: Sequence[Operand]) -> Operand:
        """Runs a step on each, and gives the last one's results."""
        results: Operand = {}
        for batch in batches:
            try:
                results = self._run(batch)
            except TracingError:
                if self.is_eager or not self._settle_on_eager():
                    raise
                results = self._run(batch)
        return results
