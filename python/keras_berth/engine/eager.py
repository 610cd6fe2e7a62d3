"""Outside a step, ops run when a value is read. Their programs are kept for the next time."""

import collections
import threading
from collections.abc import Hashable, Sequence

import numpy as np

from keras_berth.engine import nodes, placement, process
from keras_berth.engine.nodes import Node
from keras_berth.engine.program import Listing, Program
from keras_berth.engine.storage import NUMPY_TYPES, Storage, Values

# Enough for a loop that updates each weight of a large model by itself.
_MOST_PROGRAMS = 1024
# A program has memory for its results, so large ones would soon fill the device.
_MOST_KEPT_ELEMENTS = 1 << 26


class _Cache:
    """The latest programs. One goes with any storage that it reads, which it would keep alive."""

    def __init__(self) -> None:
        self.start_afresh()

    def start_afresh(self) -> None:
        self.lock = threading.RLock()
        self._programs: collections.OrderedDict[Hashable, Program] = collections.OrderedDict()
        self._sizes: dict[Hashable, int] = {}
        self._keys: dict[int, set[Hashable]] = {}
        self._elements = 0

    def find(self, listing: Listing, elements: int, device: str | None) -> Program:
        handles = tuple(storage.handle for storage in listing.storages)
        key = (handles, device, listing.outputs, tuple(listing.instructions))
        program = self._programs.get(key)
        if program is not None:
            self._programs.move_to_end(key)
            return program
        program = self._programs[key] = Program("eager", listing, device, expected_runs=1)
        self._sizes[key] = elements
        self._elements += elements
        for storage in listing.storages:
            self._keys_of(storage).add(key)
        while len(self._programs) > 1 and (
            len(self._programs) > _MOST_PROGRAMS or self._elements > _MOST_KEPT_ELEMENTS
        ):
            self._drop(next(iter(self._programs)))
        return program

    def _keys_of(self, storage: Storage) -> set[Hashable]:
        if storage.handle not in self._keys:
            process.release_with(storage, self._forget, storage.handle)
        return self._keys.setdefault(storage.handle, set())

    def _drop(self, key: Hashable) -> None:
        self._programs.pop(key, None)
        self._elements -= self._sizes.pop(key, 0)
        for handle in key[0]:  # type: ignore[index]
            self._keys.get(handle, set()).discard(key)

    def _forget(self, handle: int) -> None:
        with self.lock:
            for key in self._keys.pop(handle):
                self._drop(key)


_cache = _Cache()
process.at_fork(after_in_child=_cache.start_afresh)


def _known(node: Node) -> Values | None:
    """Its values, if no op need run for them."""
    if node.values is not None:
        return node.values
    if node.op == "storage":
        storage: Storage = node.attributes[0]
        return storage.read()
    if node.op == "constant":
        with np.errstate(over="ignore"):
            return np.full(node.shape, float(node.attributes[2]), NUMPY_TYPES[node.kind])
    return None


def compute(wanted: Sequence[Node], through_watched: bool = False) -> list[Values]:
    """The nodes' values, which must not be changed. Gradients go `through_watched` nodes."""

    def is_input(node: Node) -> bool:
        return node.values is not None and not (through_watched and node.is_watched)

    results = [_known(node) for node in wanted]
    missing = {node for node, values in zip(wanted, results, strict=True) if values is None}
    if missing:
        needed = nodes.ancestors(missing, is_input)
        # What a tensor still stands for would otherwise be worked out again for it.
        outputs = [
            node
            for node in needed
            if node in missing or (node.holders > 0 and node.inputs and node.values is None)
        ]
        _run(outputs, Listing(outputs, is_input), sum(map(nodes.size_of, needed)))
    return [
        node.values if values is None else values  # type: ignore[misc]
        for node, values in zip(wanted, results, strict=True)
    ]


def _run(outputs: list[Node], listing: Listing, elements: int) -> None:
    # Sizes that a step works out while it is traced are no work for a GPU.
    device = placement.device() if nodes.state.trace is None else placement.host()
    if listing.storages:
        process.wait_for_steps()
    with _cache.lock:
        program = _cache.find(listing, elements, device)
        for i, node in enumerate(listing.inputs):
            assert node.values is not None
            program.write(i, node.values)
        program.run()
        results = [program.read(i, *node.type) for i, node in enumerate(outputs)]
    for node, values in zip(outputs, results, strict=True):
        node.settle(values)
