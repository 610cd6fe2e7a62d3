"""Gradients of nodes. The library finds them, but for those that the user gave a rule for."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from keras_berth.engine import eager, nodes
from keras_berth.engine.graph import Type
from keras_berth.engine.library import FLOAT32
from keras_berth.engine.nodes import Node

_SUM = 0


class Rule(NamedTuple):
    inputs: Sequence[Node]
    # Gives the inputs' gradients, or None, from those of the outputs.
    backward: Callable[[list[Node]], Sequence[Node | None]]
    types: Sequence[Type]  # Of the outputs.


@contextlib.contextmanager
def recording() -> Iterator[None]:
    """Within it, a watched node that is computed still remembers what it came from."""
    nodes.state.open_gradients += 1
    try:
        yield
    finally:
        nodes.state.open_gradients -= 1


def watch(node: Node) -> Node:
    """The same values, as something to take a gradient by."""
    if 0 in node.shape:
        return node
    watched = Node("watch", node.type, (node,), (node.shape,))
    watched.is_watched = True
    return watched


def with_rule(outputs: Sequence[Node], rule: Rule) -> list[Node]:
    """The same values, whose gradients go only by the rule."""
    results = []
    for i, output in enumerate(outputs):
        result = watch(nodes.apply("stop_gradient", (output,)))
        result.rule = (rule, i)
        results.append(result)
    return results


def total(node: Node) -> Node:
    axes = tuple(range(len(node.shape)))
    return nodes.apply("reduce", (node,), _SUM, axes, len(axes), False) if axes else node


def _plain(loss: Node, by: Sequence[Node]) -> list[Node]:
    wanted = [node for node in by if 0 not in node.shape]
    whole = Node("gradients", Type(0, ()), (loss, *wanted))
    found = iter(nodes.parts_of(whole, [node.type for node in wanted]))
    return [node if 0 in node.shape else next(found) for node in by]


def _latest_rule(loss: Node, done: set[int]) -> tuple[Rule, dict[int, Node]] | None:
    """The last one on the way to the loss that is not `done`, with its outputs that are."""
    ruled = [
        node
        for node in nodes.ancestors([loss], lambda node: not node.is_watched)
        if node.rule is not None and id(node.rule[0]) not in done
    ]
    if not ruled:
        return None
    rule = ruled[-1].rule[0]
    return rule, {node.rule[1]: node for node in ruled if node.rule[0] is rule}


def _follow_rules(loss: Node) -> Node:
    """A loss with a further term for each rule's inputs, whose gradient is what the rule gives."""
    done: set[int] = set()
    while (found := _latest_rule(loss, done)) is not None:
        rule, outputs = found
        done.add(id(rule))
        known = dict(zip(outputs, _plain(loss, [*outputs.values()]), strict=True))
        upstream = [known.get(i) or nodes.constant(*t, 0) for i, t in enumerate(rule.types)]
        for x, gradient in zip(rule.inputs, rule.backward(upstream), strict=True):
            if gradient is not None and x.kind == FLOAT32:
                term = nodes.apply("multiply", (x, nodes.apply("stop_gradient", (gradient,))))
                loss = nodes.apply("add", (loss, total(term)))
    return loss


def of(loss: Node, by: Sequence[Node]) -> list[Node]:
    """Call it within `recording`. Outside a step and any other gradient, they are computed."""
    results = _plain(_follow_rules(loss), by)
    if nodes.state.open_gradients > 1 or any(node.is_traced for node in results):
        return results
    return [nodes.leaf(values) for values in eager.compute(results, through_watched=True)]
