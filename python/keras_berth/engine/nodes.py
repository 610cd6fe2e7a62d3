"""The ops that have been asked for and have not run, as a graph in Python."""

import contextlib
import itertools
import math
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from keras_berth.engine import graph
from keras_berth.engine.graph import Type
from keras_berth.engine.library import FLOAT32
from keras_berth.engine.storage import NUMPY_TYPES, Storage, Values, type_of


class _State(threading.local):
    def __init__(self) -> None:
        self.layer = ""  # That of the nodes that are made from now on.
        self.open_gradients = 0
        self.branch: _Branch | None = None
        self.variables_made = 0
        # While a step is traced, the value that each storage has reached in it.
        self.trace: dict[Storage, Node] | None = None


state = _State()
_serials = itertools.count()


@contextlib.contextmanager
def in_layer(name: str) -> Iterator[None]:
    """The ledger files the ops of a step that are made within it under that name."""
    outer, state.layer = state.layer, name if state.trace is not None else state.layer
    try:
        yield
    finally:
        state.layer = outer


class Node:
    """An op on other nodes; or a leaf, whose op is "values", "storage" or "placeholder"."""

    __slots__ = (
        "__weakref__",
        "attributes",
        "depth",
        "holders",
        "inputs",
        "is_traced",
        "is_watched",
        "layer",
        "op",
        "rule",
        "serial",
        "type",
        "values",
    )

    def __init__(
        self,
        op: str,
        result: Type,
        inputs: tuple["Node | None", ...] = (),
        attributes: tuple[Any, ...] = (),
    ) -> None:
        self.op, self.type, self.inputs, self.attributes = op, result, inputs, attributes
        self.serial = next(_serials)
        self.layer = state.layer
        self.values: Values | None = None  # Once they are known.
        self.rule: Any = None  # A gradient that the user gave.
        self.holders = 0  # The tensors that stand for it, whose values may yet be asked for.
        self.is_traced = False  # Whether it has values only in a run of a step.
        self.is_watched = False  # Whether a gradient may be taken through it.
        self.depth = 0
        for x in inputs:
            if x is not None:
                self.is_traced |= x.is_traced
                self.is_watched |= x.is_watched
                self.depth = max(self.depth, x.depth + 1)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.type.shape

    @property
    def kind(self) -> int:
        return self.type.kind

    def detach(self, values: Values) -> None:
        """Becomes a leaf, so that what it came from can be freed."""
        self.op, self.inputs, self.attributes, self.values = "values", (), (), values
        self.is_watched, self.depth, self.rule = False, 0, None

    def settle(self, values: Values) -> None:
        if self.is_watched and state.open_gradients > 0:
            self.values = values
        else:
            self.detach(values)


def leaf(values: Values) -> Node:
    """It takes over the array."""
    node = Node("values", type_of(values))
    node.values = values
    return node


def constant(kind: int, shape: tuple[int, ...], value: float) -> Node:
    if 0 in shape:
        return leaf(np.empty(shape, NUMPY_TYPES[kind]))
    # As text, a NaN equals itself and -0.0 differs from 0.0, as the cache of programs needs.
    return Node("constant", Type(kind, shape), (), (kind, shape, repr(float(value))))


def placeholder(result: Type, name: str = "input") -> Node:
    if 0 in result.shape:
        return constant(*result, 0)
    node = Node("placeholder", result, (), (name,))
    node.is_traced = True
    return node


class _Branch(NamedTuple):
    truth: Node
    first_serial: int
    guarded: dict[Node, Node]
    outer: "_Branch | None"


@contextlib.contextmanager
def _within(branch: _Branch | None) -> Iterator[None]:
    outer, state.branch = state.branch, branch
    try:
        yield
    finally:
        state.branch = outer


def in_branch(truth: Node) -> contextlib.AbstractContextManager[None]:
    """No gradient leaves the ops that are made within it, not even a NaN, unless `truth` holds."""
    return _within(_Branch(truth, next(_serials), {}, state.branch))


def _guarded(x: Node | None) -> Node | None:
    branch = state.branch
    if (
        branch is None
        or x is None
        or not x.is_watched
        or x.serial > branch.first_serial
        or x.kind != FLOAT32
    ):
        return x
    if x not in branch.guarded:
        with _within(branch.outer):
            branch.guarded[x] = apply("select", (branch.truth, x, apply("stop_gradient", (x,))))
    return branch.guarded[x]


def apply(op: str, inputs: Iterable[Node | None], *attributes: Any) -> Node:  # noqa: ANN401
    inputs = tuple(inputs if state.branch is None else map(_guarded, inputs))
    types = tuple([None if x is None else x.type for x in inputs])
    return Node(op, graph.infer(op, types, attributes), inputs, attributes)


def parts_of(whole: Node, types: Iterable[Type]) -> list[Node]:
    return [Node("part", result, (whole,), (i,)) for i, result in enumerate(types)]


def apply_several(op: str, inputs: Iterable[Node | None], *attributes: Any) -> list[Node]:  # noqa: ANN401
    """For an op that has several results."""
    inputs = tuple(inputs if state.branch is None else map(_guarded, inputs))
    types = graph.infer(op, tuple(x and x.type for x in inputs), attributes)
    return parts_of(Node(op, Type(0, ()), inputs, attributes), types)


def current(storage: Storage) -> Node:
    """The value that a storage has now."""
    if state.trace is not None:
        if storage not in state.trace:
            state.trace[storage] = Node("storage", storage.type, (), (storage,))
            state.trace[storage].is_traced = True
        return state.trace[storage]
    node: Node | None = storage.reader() if storage.reader else None
    if node is None:
        node = Node("storage", storage.type, (), (storage,))
        storage.reader = weakref.ref(node)
    return node


def ancestors(roots: Iterable[Node], is_leaf: Callable[[Node], bool]) -> list[Node]:
    """Those nodes and all that they come from, in the order in which they were made."""
    found = set(roots)
    waiting = list(found)
    while waiting:
        node = waiting.pop()
        if not is_leaf(node):
            for x in node.inputs:
                if x is not None and x not in found:
                    found.add(x)
                    waiting.append(x)
    return sorted(found, key=lambda node: node.serial)


def size_of(node: Node) -> int:
    return math.prod(node.shape)
