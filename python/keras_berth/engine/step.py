"""A function that is traced once, and then replayed with its changes to storages."""

import contextlib
from collections.abc import Iterator, Sequence

from keras_berth.engine import eager, nodes
from keras_berth.engine.library import FLOAT32
from keras_berth.engine.nodes import Node
from keras_berth.engine.program import Listing, Program
from keras_berth.engine.storage import Storage, Values


@contextlib.contextmanager
def tracing(trace: dict[Storage, Node] | None) -> Iterator[None]:
    """Within it, storages are read from `trace` and changed only there. None suspends that."""
    outer, nodes.state.trace = nodes.state.trace, trace
    try:
        yield
    finally:
        nodes.state.trace = outer


def changes(trace: dict[Storage, Node]) -> dict[Storage, Node]:
    return {
        storage: node
        for storage, node in trace.items()
        if not (node.op == "storage" and node.is_traced and node.attributes[0] is storage)
    }


def _is_input(node: Node) -> bool:
    """A step takes a storage that was read before it began at the value of that time."""
    if node.op == "storage":
        return not node.is_traced
    return node.op == "placeholder" or (node.values is not None and not node.is_watched)


def list_step(outputs: Sequence[Node], trace: dict[Storage, Node]) -> Listing:
    kept = [node for node in outputs if 0 not in node.shape]
    return Listing(kept or [nodes.constant(FLOAT32, (), 0)], _is_input, changes(trace))


class Step:
    def __init__(
        self,
        name: str,
        placeholders: Sequence[Node],
        outputs: Sequence[Node],
        trace: dict[Storage, Node],
        device: str | None,
        expected_runs: int,
    ) -> None:
        self._types = [node.type for node in outputs]
        self._empty = {i: node.values for i, node in enumerate(outputs) if 0 in node.shape}
        listing = list_step(outputs, trace)
        self._changed = list(changes(trace))
        self._read = list(listing.storages)  # So that none goes, and takes its programs along.
        self._program = Program(name, listing, device, expected_runs)
        self.decision, self.device = self._program.decision, self._program.device
        places = {node: i for i, node in enumerate(listing.inputs)}
        self._places = [places.pop(node, None) for node in placeholders]
        for node, place in places.items():
            if node.is_traced:
                raise ValueError(
                    "The step uses a tensor that was kept from the tracing of another. "
                    "Keep what lasts between steps in a variable."
                )
            self._program.write(place, eager.compute([node])[0])

    def write(self, arrays: Sequence[Values]) -> None:
        for place, values in zip(self._places, arrays, strict=True):
            if place is not None:
                self._program.write(place, values)

    def prepare(self) -> None:
        """Call before `run`, which may then be on another thread."""
        for storage in self._changed:
            if storage.reader is not None:
                storage.prepare_to_change()

    def run(self, count: int = 1) -> None:
        self._program.run(count)

    def read(self) -> list[Values]:
        results: list[Values] = []
        place = 0
        for i, result in enumerate(self._types):
            values = self._empty.get(i)
            results.append(self._program.read(place, *result) if values is None else values)
            place += values is None
        return results
