"""Compiles nodes into programs, and runs those."""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, c_bool, c_char_p, c_int64, c_size_t, c_void_p

import numpy as np

from keras_berth.engine import graph, library, nodes, process
from keras_berth.engine.graph import Builder, Handle, Instruction
from keras_berth.engine.library import INT32, checked, function
from keras_berth.engine.nodes import Node
from keras_berth.engine.storage import NUMPY_TYPES, Storage, Values

_Options = library.struct(
    "berth_program_options",
    size=c_size_t,
    device=c_char_p,
    allow_fallback=c_bool,
    expected_runs=c_int64,
)
_create = checked("program_create", c_void_p, c_void_p, c_size_t, c_void_p, POINTER(c_void_p))
_destroy = function("program_destroy", None, c_void_p)
_device = function("program_device", POINTER(c_char_p), c_void_p)  # Its first field is the id.
_write = checked("program_write", c_void_p, c_void_p, c_void_p, c_size_t)
_run = checked("program_run", c_void_p, c_int64)
_read = checked("program_read", c_void_p, c_void_p, c_void_p, c_size_t)

_VIEWS = {"reshape", "stop_gradient", "watch", "batch", "einsum"}


def _snapshot(node: Node) -> Node:
    """What may be a view of a storage would see its later changes."""
    source: Node | None = node
    while source is not None and source.op in _VIEWS:
        source = source.inputs[0]
    if source is None or source.op != "storage":
        return node
    if node.kind == INT32:
        return nodes.apply("add", (node, nodes.constant(INT32, (), 0)))
    return nodes.apply("affine", (node,), 1, 0)


class Listing:
    """The instructions that give some nodes, and then some storages their new values.

    It holds none of the nodes' values, so equal listings can share a program.
    """

    def __init__(
        self,
        outputs: Sequence[Node],
        is_input: Callable[[Node], bool],
        updates: Mapping[Storage, Node] | None = None,
    ) -> None:
        updates = {storage: _snapshot(node) for storage, node in (updates or {}).items()}
        outputs = [_snapshot(node) for node in outputs] if updates else outputs
        self.instructions: list[Instruction] = []
        self.inputs: dict[Node, int] = {}
        self.storages: dict[Storage, int] = {}  # The instruction of each.
        self._places: dict[Node | None, int | None] = {None: None}
        for node in nodes.ancestors([*outputs, *updates.values()], is_input):
            self._places[node] = self._add_input(node) if is_input(node) else self._add(node)
        for storage, node in updates.items():
            places = (self._add_storage(storage, node.layer), self._places[node])
            self.instructions.append(Instruction("assign", places, (), node.layer))
        self.outputs = tuple(self._places[node] or 0 for node in outputs)

    def add_to(self, handle: c_void_p) -> tuple[list[Handle], list[Handle]]:
        """Builds it in a graph, and gives the tensors of its inputs and of its outputs."""
        tensors = Builder(handle, [each.handle for each in self.storages]).add(self.instructions)
        return [tensors[i] for i in self.inputs.values()], [tensors[i] for i in self.outputs]

    def _append(self, instruction: Instruction) -> int:
        self.instructions.append(instruction)
        return len(self.instructions) - 1

    def _add_input(self, node: Node) -> int:
        name = node.attributes[0] if node.op == "placeholder" else "constant"
        self.inputs[node] = self._append(Instruction("input", (), (name, *node.type), node.layer))
        return self.inputs[node]

    def _add_storage(self, storage: Storage, layer: str) -> int:
        if storage not in self.storages:
            instruction = Instruction("variable", (), (len(self.storages),), layer)
            self.storages[storage] = self._append(instruction)
        return self.storages[storage]

    def _add(self, node: Node) -> int:
        if node.op == "storage":
            return self._add_storage(node.attributes[0], node.layer)
        places = tuple([self._places[x] for x in node.inputs])
        return self._append(Instruction(node.op, places, node.attributes, node.layer))


class Program:
    """A berth_program. Its inputs and outputs are in the listing's order."""

    def __init__(self, name: str, listing: Listing, device: str | None, expected_runs: int) -> None:
        options = library.defaults(_Options)
        options.device, options.expected_runs = device and device.encode(), expected_runs
        self._own, self._generation = c_void_p(), process.generation
        with graph.created(name) as handle:
            self._inputs, self._outputs = listing.add_to(handle)
            outputs = (c_void_p * len(self._outputs))(*self._outputs)
            arguments = (outputs, len(outputs), ctypes.byref(options), ctypes.byref(self._own))
            with library.interruptible():
                _create(handle, *arguments)
                process.release_with(self, _destroy, self._own)
        self.decision = library.messages.decision
        self.device: str = _device(self._handle)[0].decode()

    @property
    def _handle(self) -> c_void_p:
        if self._generation != process.generation:
            raise process.inherited("The model")
        return self._own

    def write(self, index: int, values: Values) -> None:
        values = np.ascontiguousarray(values)
        _write(self._handle, self._inputs[index], values.ctypes.data, values.nbytes)

    def run(self, count: int = 1) -> None:
        """It may return before the device has ended."""
        _run(self._handle, count)

    def read(self, index: int, kind: int, shape: tuple[int, ...]) -> Values:
        values = np.empty(shape, NUMPY_TYPES[kind])
        _read(self._handle, self._outputs[index], values.ctypes.data, values.nbytes)
        return values
